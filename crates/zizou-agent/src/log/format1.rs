//! Reading the entries of format 1, which had no ids.

use serde::Deserialize;
use zizou_providers::{Message, ModelName};
use zizou_tools::ToolKind;

use super::entry::{Entry, Exchange};
use crate::event::{Event, Judge};
use crate::outcome::Evidence;
use crate::plan::{Baseline, OpenPlan, Plan, PlanState};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldEntry {
    Event(Event),
    Message(Message),
    Messages(Vec<Message>),
    Exchange(Exchange),
    Agenda(Option<Agenda>),
    Model(ModelName),
}

#[derive(Deserialize)]
struct Agenda {
    request: String,
    plan: Plan,
    is_confirmed: bool,
    #[serde(default)]
    is_set_aside: bool,
    #[serde(default)]
    baseline: Baseline,
}

pub(super) fn read(line: &[u8]) -> serde_json::Result<Entry> {
    Ok(match serde_json::from_slice(line)? {
        OldEntry::Event(mut event) => {
            match &mut event {
                Event::ToolStarted { name, kind, .. } => *kind = kind_of(name),
                Event::Verified { judge: Judge::Model, evidence, .. } => *evidence = Evidence::Reviewed,
                _ => {}
            }
            Entry::Event(event)
        }
        OldEntry::Message(message) => Entry::Message(message),
        OldEntry::Messages(with) => Entry::Replaced { range: 0..usize::MAX, with },
        OldEntry::Exchange(exchange) => Entry::Exchange(exchange),
        OldEntry::Agenda(agenda) => Entry::Plan(agenda.map(open_plan)),
        OldEntry::Model(name) => Entry::Model(name),
    })
}

fn open_plan(agenda: Agenda) -> OpenPlan {
    let state = match (agenda.is_set_aside, agenda.is_confirmed) {
        (true, _) => PlanState::SetAside,
        (false, true) => PlanState::Running,
        (false, false) => PlanState::Proposed,
    };
    OpenPlan { state, baseline: agenda.baseline, ..OpenPlan::proposed(agenda.request, agenda.plan) }
}

/// Format 1 stored only a tool's name. These were its tools.
fn kind_of(name: &str) -> ToolKind {
    match name {
        "readFile" => ToolKind::Read,
        "listDir" => ToolKind::List,
        "glob" => ToolKind::Find,
        "grep" => ToolKind::Search,
        "writeFile" => ToolKind::Write,
        "editFile" => ToolKind::Edit,
        "deleteFile" => ToolKind::Delete,
        "runBash" => ToolKind::Command,
        _ => ToolKind::Other,
    }
}
