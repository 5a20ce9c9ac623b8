//! What a session has spent, as `/cost` shows it.

use std::collections::{BTreeMap, HashMap};
use std::io;

use jiff::Timestamp;
use zizou_ledger::{Call, Cost, Totals, Usage, compact_count};
use zizou_providers::ModelInfo;

use crate::cache::billing_date;
use crate::event::Event;
use crate::outcome::{AttemptOutcome, Status};
use crate::session::Session;
use crate::tally;

/// Only the latest attempts and misses are listed.
const MAX_LISTED: usize = 20;

/// A fold of a session's events.
#[derive(Clone, Debug, Default)]
pub struct Bill {
    usage: Usage,
}

impl Bill {
    /// Counts whatever the event says was spent.
    pub fn record(&mut self, event: &Event) {
        if let Event::Usage { call, .. } = event {
            self.add(call);
        }
    }

    /// Counts a call that is no part of the conversation.
    pub fn add(&mut self, call: &Call) {
        self.usage.add(call);
    }

    /// The totals.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// A table by stage.
    pub fn to_markdown(&self) -> String {
        let stages = self.usage.stages.iter().map(|(stage, totals)| (stage.name().to_owned(), *totals));
        table("stage", stages.chain([("**all**".to_owned(), self.usage.total())]))
    }
}

/// The session's spend as Markdown, that of rewound turns included. The ledger is shared with the host's other
/// sessions, so it is read from the log.
pub(super) fn explain(session: &Session) -> io::Result<String> {
    let events = session.services.log.with_file(|file| file.all_events())?;
    let mut bill = Bill::default();
    events.iter().for_each(|event| bill.record(event));
    let attempts = tally::attempts(&events);
    let top = session.ladder().skip(1).last().map(|lineup| lineup.main.info());
    let sections = [
        Some(bill.to_markdown()),
        by_model(&events),
        by_attempt(&attempts),
        by_subagent(&events),
        misses(&events),
        top.and_then(|top| top_alone(top, &bill.usage, &attempts)),
    ];
    Ok(sections.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

fn by_model(events: &[Event]) -> Option<String> {
    let mut models = BTreeMap::<_, Totals>::new();
    for event in events {
        if let Event::Usage { call, .. } = event {
            models.entry(code(&call.model)).or_default().add(call);
        }
    }
    (!models.is_empty()).then(|| table("model", models))
}

fn by_attempt(attempts: &[AttemptOutcome]) -> Option<String> {
    let row = |(number, attempt): (usize, &AttemptOutcome)| {
        (format!("{number}. {} {}", code(&attempt.model), attempt.status), attempt.usage.total())
    };
    let rows = (1..).zip(attempts).skip(attempts.len().saturating_sub(MAX_LISTED)).map(row);
    attempts.iter().any(|attempt| attempt.status != Status::Done).then(|| table("attempt", rows))
}

fn by_subagent(events: &[Event]) -> Option<String> {
    let names: HashMap<_, _> = events
        .iter()
        .filter_map(|event| if let Event::Subagent { task, name, .. } = event { Some((task, name)) } else { None })
        .collect();
    let mut subagents = BTreeMap::<_, Totals>::new();
    for event in events {
        if let Event::Usage { call, task: Some(task) } = event {
            subagents.entry(code(names.get(task).unwrap_or(&task))).or_default().add(call);
        }
    }
    (!subagents.is_empty()).then(|| table("subagent", subagents))
}

fn misses(events: &[Event]) -> Option<String> {
    let mut calls = 0;
    let mut lines = Vec::new();
    for event in events {
        match event.innermost() {
            Event::Usage { .. } => calls += 1,
            miss @ Event::CacheMissed { .. } => lines.push(format!("- In call {calls}, {miss}.\n")),
            _ => {}
        }
    }
    let unlisted = lines.len().saturating_sub(MAX_LISTED);
    let earlier = if unlisted > 0 { format!("- There were {unlisted} earlier misses.\n") } else { String::new() };
    (!lines.is_empty()).then(|| format!("Cache misses:\n\n{earlier}{}", lines[unlisted..].concat()))
}

/// Prices the attempts that were kept as if `top` had made them, with the same tokens, and leaves the others out.
fn top_alone(top: &ModelInfo, usage: &Usage, attempts: &[AttemptOutcome]) -> Option<String> {
    let price = top.tariff.as_ref()?.price(billing_date(Timestamp::now()), 0);
    let mut estimate = usage.cost.usd()?;
    for attempt in attempts.iter().filter(|attempt| attempt.model != top.id) {
        estimate -= attempt.usage.cost.usd()?;
        if attempt.status == Status::Done {
            estimate += price.of(attempt.usage.tokens);
        }
    }
    Some(format!(
        "The ladder has cost {}. {} alone would have cost ~{}, if it had used as many tokens.\n",
        usage.cost,
        code(&top.id),
        Cost::Exact(estimate)
    ))
}

fn table(subject: &str, rows: impl IntoIterator<Item = (String, Totals)>) -> String {
    let rows = rows.into_iter().map(|(name, Totals { calls, tokens, cost, .. })| {
        let [sent, cached, received] = [tokens.prompt(), tokens.cache_read, tokens.output].map(compact_count);
        format!("|{name}|{calls}|{sent}|{cached}|{received}|{cost}|\n")
    });
    format!("|{subject}|calls|in|cached|out|cost|\n|-|-:|-:|-:|-:|-:|\n{}", rows.collect::<String>())
}

/// A name from a file or a provider, as text in a cell of a table.
fn code(name: &str) -> String {
    format!("`{}`", name.replace(['`', '|', '\n'], " "))
}
