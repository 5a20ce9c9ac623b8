//! The subcommands that only print.

use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};
use zizou_agent::ledger::{Totals, compact_count};
use zizou_agent::tools::{RepoMap, Surroundings};
use zizou_agent::{Settings, saved_sessions};

use crate::output::{complain, say, say_json, say_table};

const BYTES_PER_TOKEN: f64 = 3.5;

pub(crate) fn sessions(settings: &Settings, workspace: &Path, as_json: bool) {
    let sessions = saved_sessions(workspace, &settings.state_folder);
    if as_json {
        return say_json(&sessions);
    }
    if sessions.is_empty() {
        return complain("This folder has no sessions yet.");
    }
    let zone = TimeZone::system();
    say_table(sessions.iter().map(|session| {
        format!(
            "{}\t{}\t{}",
            session.id,
            session.updated.to_zoned_datetime(zone.clone()).strftime("%F %R"),
            session.title
        )
    }));
}

pub(crate) fn usage(settings: &Settings, days: Option<u16>, as_json: bool) -> Result<()> {
    let today = ZonedDateTime::now().start_of_day()?;
    let since = days.map(|days| today.saturating_sub((i64::from(days) - 1).days()).timestamp());
    let spend = settings.history().spend(since, today.time_zone())?;
    if spend.damaged_lines > 0 {
        complain(format_args!("{} damaged lines of the spend history are left out", spend.damaged_lines));
    }
    if as_json {
        say_json(&spend);
        return Ok(());
    }
    let row = |name: &str, Totals { calls, tokens, cost, .. }: &Totals| {
        let counts = [tokens.prompt(), tokens.cache_read, tokens.output].map(compact_count).join("\t");
        format!("{name}\t{calls}\t{counts}\t{cost}")
    };
    let mut rows = Vec::new();
    for (grouping, groups) in spend.by.iter().filter(|(_, groups)| !groups.is_empty()) {
        rows.push(format!("{}\tcalls\tin\tcached\tout\tcost", grouping.name()));
        rows.extend(groups.iter().map(|(name, totals)| row(&format!("  {name}"), totals)));
    }
    rows.push(row("total", &spend.total));
    say_table(rows);
    Ok(())
}

pub(crate) fn map(workspace: &Path, surroundings: Surroundings, prompt: &str, tokens: u32) {
    let map = RepoMap::around(workspace, surroundings);
    map.refresh();
    map.wait();
    say(map.render(prompt, (f64::from(tokens) * BYTES_PER_TOKEN) as usize));
}
