//! The subcommands that only print.

use std::path::Path;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};
use serde::Serialize;
use zizou_agent::ledger::{Price, Totals, compact_count};
use zizou_agent::providers::{Effort, ModelInfo, Providers, Tier};
use zizou_agent::tools::RepoMap;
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

#[derive(Serialize)]
struct Offered {
    model: String,
    tier: Tier,
    context: u64,
    tools: bool,
    /// In dollars per million tokens.
    price: Option<Price>,
    picked_for: Vec<Effort>,
}

impl Offered {
    fn new(info: ModelInfo, providers: &Providers) -> Self {
        let (provider, model) = info.id.split_once(':').unwrap_or_default();
        let is_pick = |effort: &Effort| providers.catalog().pick(provider, *effort) == Some(model);
        let picked_for = Effort::ALL.iter().copied().filter(is_pick).collect();
        let price = info.tariff.map(|tariff| tariff.price(ZonedDateTime::now().date(), 0));
        Self { model: info.id, tier: info.tier, context: info.context, tools: info.tools, price, picked_for }
    }

    fn row(&self) -> String {
        let price =
            self.price.map_or("unknown\tunknown".to_owned(), |price| format!("{}\t{}", price.input, price.output));
        let picks: Vec<_> = self.picked_for.iter().map(|effort| effort.name()).collect();
        format!("{}\t{}\t{}\t{price}\t{}", self.model, self.tier, compact_count(self.context), picks.join(", "))
    }
}

pub(crate) async fn models(settings: &Settings, as_json: bool) {
    let (providers, mut offered) = (&settings.providers, Vec::new());
    for provider in providers.all() {
        match providers.available(provider).await {
            Ok(models) => offered.extend(models.into_iter().map(|info| Offered::new(info, providers))),
            Err(error) => complain(error),
        }
    }
    if as_json {
        return say_json(&offered);
    }
    if !offered.is_empty() {
        let heading = "model\ttier\tcontext\t$/M in\t$/M out\tpicked for".to_owned();
        say_table([heading].into_iter().chain(offered.iter().map(Offered::row)));
    }
    if let Some(date) = providers.catalog().checked().filter(|_| offered.iter().any(|model| model.tier == Tier::Hosted))
    {
        say(format_args!(
            "\nPrices were checked on {date}. Any other id of a provider's runs too, with its price unknown."
        ));
    }
}

pub(crate) fn map(workspace: &Path, prompt: &str, tokens: u32) {
    let map = RepoMap::new(workspace);
    map.refresh();
    map.wait();
    say(map.render(prompt, (f64::from(tokens) * BYTES_PER_TOKEN) as usize));
}
