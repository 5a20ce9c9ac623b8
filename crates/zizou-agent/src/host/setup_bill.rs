//! The bill of a set-up, as `zizou setup` and `/setup` show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use zizou_ledger::{Cost, compact_count};
use zizou_providers::ScriptedModel;

use super::CommandError;
use crate::agent::Agent;
use crate::clip;
use crate::equipment::Account;
use crate::lineup::Lineup;
use crate::session::Session;
use crate::settings::Settings;
use crate::setup::{Kind, Part, State};
use crate::weights::{OWN_PARTS, listings, weigh};

const HEADING: [&str; 7] = ["kind", "name", "state", "tokens", "cost", "used", "source"];
const MAX_SOURCE_BYTES: usize = 36;
const UNFINISHED_MAP: &str = "the project is still being indexed, so this is the most that it can take";

/// Each part of a set-up with its state, its weight in every request, and what it has cost in this project.
#[derive(Clone, Debug, Serialize)]
pub struct SetupBill {
    parts: Vec<Row>,
    /// Of all the parts together.
    tokens: u64,
}

#[derive(Clone, Debug, Serialize)]
struct Row {
    id: String,
    kind: Kind,
    name: String,
    source: String,
    state: State,
    /// An estimate.
    tokens: u64,
    /// How many past requests have carried it.
    requests: u64,
    /// An estimate of what it came to in those.
    cost: Cost,
    /// `None` for what is in force without being called.
    uses: Option<u64>,
    remarks: Vec<String>,
}

impl SetupBill {
    /// The bill for a new session in `workspace`. It starts the trusted servers, to weigh their tools.
    pub async fn of(workspace: &Path, settings: &Settings) -> Result<Self, CommandError> {
        // No call is made, so with no provider at hand any model will do to size the prompt.
        let lineup = settings.lineup().await.unwrap_or_else(|_| Lineup::new(ScriptedModel::new()));
        let builder = Agent::builder(workspace).ledger(Default::default()).journal(Default::default());
        let mut session = builder.settings(settings).lineup(lineup).build().map_err(CommandError::new)?;
        session.warm_up();
        session.servers.join(&[], &session.services.log).await;
        Self::of_session(&mut session)
    }

    pub(super) fn of_session(session: &mut Session) -> Result<Self, CommandError> {
        session.servers.catch_up();
        let (setup, turn) = (session.setup(), session.turn_context(0));
        let model = session.lineup().main.info();
        let map_tokens = session.briefing.map_tokens(session.budget(), model);
        let is_map_unfinished = map_tokens > 0 && !session.briefing.has_whole_map();
        let weights = weigh(&setup, &turn, &turn.builder(&session.attempt), map_tokens);
        let accounts = session.equipment.accounts.all().map_err(CommandError::new)?;
        let listings = listings(&setup, &turn);

        // Instructions are read afresh for every prompt.
        let conventions = session.briefing.conventions(model).into_iter().map(|convention| convention.part);
        let mut parts: Vec<_> = OWN_PARTS.into_iter().map(|(kind, name)| Part::built_in(kind, name)).collect();
        let is_current = |part: &&Part| part.kind != Kind::Instructions || part.name != part.source;
        parts.extend(conventions.chain(setup.parts().iter().filter(is_current).cloned()));

        let row = |part: Part| {
            let id = part.id();
            let is_active = part.state == State::Active;
            let Account { requests, cost, uses } = accounts.get(&id).copied().filter(|_| is_active).unwrap_or_default();
            let is_called = matches!(part.kind, Kind::Skill | Kind::Command | Kind::Agent | Kind::Hook | Kind::Mcp);
            let tokens = weights.get(&id).copied().filter(|_| is_active).unwrap_or(0);
            let Part { kind, name, source, state, mut remarks, .. } = part;
            let listing = listings.iter().find(|(listed, _)| is_active && *listed == id);
            remarks.extend(listing.and_then(|(_, listing)| listing.shortfall()).map(str::to_owned));
            remarks.extend(session.servers.absence(&name).filter(|_| is_active && kind == Kind::Mcp));
            remarks.extend((kind == Kind::Map && is_map_unfinished).then(|| UNFINISHED_MAP.to_owned()));
            Row { id, kind, name, source, state, tokens, requests, cost, uses: is_called.then_some(uses), remarks }
        };
        let mut parts: Vec<_> = parts.into_iter().map(row).collect();
        parts.sort_by_key(|row| (row.kind, Reverse(row.tokens)));
        Ok(Self { tokens: parts.iter().map(|row| row.tokens).sum(), parts })
    }

    /// The cells of a table, with its heading first and its total last.
    pub fn table(&self) -> Vec<[String; 7]> {
        let charged = self.parts.iter().filter(|row| row.requests > 0).map(|row| row.cost);
        let cost = charged.reduce(Cost::plus).map(estimate).unwrap_or_default();
        let total = ["all", "", "", &tokens(self.tokens), &cost, "", ""].map(str::to_owned);
        [HEADING.map(str::to_owned)].into_iter().chain(self.parts.iter().map(Row::cells)).chain([total]).collect()
    }

    /// What there is to say beside the table. Parts with the same remark share a line.
    pub fn notes(&self) -> Vec<String> {
        let mut remarks: Vec<(&str, Vec<&str>)> = Vec::new();
        for (row, remark) in self.parts.iter().flat_map(|row| row.remarks.iter().map(move |remark| (row, remark))) {
            match remarks.iter_mut().find(|(earlier, _)| earlier == remark) {
                Some((_, ids)) => ids.push(&row.id),
                None => remarks.push((remark, vec![&row.id])),
            }
        }
        let line = |(remark, ids): (&str, Vec<&str>)| match ids.len() {
            ..=3 => format!("{}: {remark}", ids.join(", ")),
            count => format!("{} and {} more: {remark}", ids[..2].join(", "), count - 2),
        };
        let mut notes: Vec<_> = remarks.into_iter().map(line).collect();

        let mut by_kind: BTreeMap<Kind, u64> = BTreeMap::new();
        for row in self.parts.iter().filter(|row| row.tokens > 0) {
            *by_kind.entry(row.kind).or_default() += row.tokens;
        }
        let sums: Vec<_> = by_kind.into_iter().map(|(kind, count)| format!("{kind} {}", tokens(count))).collect();
        notes.push(format!("Tokens in every request, by kind: {}.", sums.join(", ")));

        let idle = self.parts.iter().filter(|row| row.requests > 0 && row.uses == Some(0) && row.tokens > 0);
        let (count, idle_tokens) = idle.fold((0, 0), |(count, tokens), row| (count + 1, tokens + row.tokens));
        if count > 0 {
            notes
                .push(format!("Never used here: {count} of the parts, with {} tokens a request.", tokens(idle_tokens)));
        }
        notes.push("Cost and uses are this project's so far.".to_owned());
        notes
    }

    /// The table and the notes.
    pub fn to_markdown(&self) -> String {
        let line = |cells: &[String; 7]| format!("|{}|", cells.each_ref().map(|cell| escaped(cell)).join("|"));
        let mut lines: Vec<_> = self.table().iter().map(line).collect();
        lines.insert(1, "|-|-|-|-:|-:|-:|-|".to_owned());
        lines.push(String::new());
        lines.extend(self.notes().iter().map(|note| format!("- {}", escaped(note))));
        lines.join("\n")
    }
}

impl Row {
    fn cells(&self) -> [String; 7] {
        let cost = if self.requests > 0 { estimate(self.cost) } else { String::new() };
        let uses = self.uses.filter(|_| self.state == State::Active).map(|uses| uses.to_string()).unwrap_or_default();
        let source = self.short_source();
        let cells = [self.kind.name(), &self.name, self.state.name(), &tokens(self.tokens), &cost, &uses, &source];
        cells.map(|cell| clip::title(&cell.replace('\t', " ")))
    }

    /// As much of the source as adds to the name. The JSON has it whole.
    fn short_source(&self) -> String {
        let source = match (self.kind, self.state) {
            _ if self.source == self.name => "",
            // The file of such a part bears its name.
            (Kind::Skill | Kind::Command | Kind::Agent, State::Active) if self.source.contains('/') => {
                self.source.rsplit_once('/').map_or(&*self.source, |(folder, _)| folder)
            }
            _ => &self.source,
        };
        match clip::tail(source, MAX_SOURCE_BYTES) {
            end if end.len() < source.len() => format!("…{end}"),
            _ => source.to_owned(),
        }
    }
}

fn tokens(count: u64) -> String {
    if count == 0 { "0".to_owned() } else { format!("~{}", compact_count(count)) }
}

fn estimate(cost: Cost) -> String {
    match cost {
        Cost::Exact(usd) if !usd.is_zero() => format!("~{cost}"),
        _ => cost.to_string(),
    }
}

/// A name comes from a file, and must not become markup.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if "\\`*_[]<>|~&#".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(if letter == '\n' { ' ' } else { letter });
    }
    escaped
}
