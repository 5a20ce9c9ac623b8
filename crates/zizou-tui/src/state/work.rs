//! The job that the worker is on, as a fold of its events.

use std::time::{Duration, Instant};

use zizou_agent::Event;
use zizou_agent::ledger::Stage;
use zizou_agent::providers::Tier;
use zizou_agent::tools::ToolKind;

/// The job in progress. Its times leave out the waits for the user's answers.
#[derive(Debug)]
pub(crate) struct Work {
    pub(crate) label: String,
    /// How much is done, where that is known.
    pub(crate) share: Option<f64>,
    /// The step's number, the number of steps, and the tier.
    pub(crate) step: Option<(usize, usize, Tier)>,
    /// The model that has the step.
    pub(crate) model: Option<String>,
    pub(crate) since: Instant,
    /// When the command that is running began.
    pub(crate) command_since: Option<Instant>,
    /// Whether a model is at work on a prompt, and so can be steered. A command such as `/review` counts too.
    pub(crate) takes_messages: bool,
    /// What the user typed, if the work began as a prompt.
    pub(crate) prompt: Option<String>,
}

impl Work {
    pub(super) fn new(prompt: Option<String>, now: Instant) -> Self {
        Self {
            label: "Working".to_owned(),
            share: None,
            step: None,
            model: None,
            since: now,
            command_since: None,
            takes_messages: prompt.is_some(),
            prompt,
        }
    }

    pub(super) fn record(&mut self, event: &Event, now: Instant) {
        match event {
            Event::Prompt { .. } | Event::Calling { stage: Stage::Plan, .. } => self.takes_messages = true,
            Event::StepStarted { number, total, tier, model, .. } => {
                self.step = Some((*number, *total, *tier));
                self.model = Some(model.clone());
            }
            Event::HandedOn { to, tier, .. } => {
                self.step = self.step.map(|(number, total, _)| (number, total, *tier));
                self.model = Some(to.clone());
            }
            _ => {}
        }
        if let Some(label) = activity(event) {
            self.label = label;
            self.command_since = matches!(event, Event::ToolStarted { kind: ToolKind::Command, .. }).then_some(now);
        }
    }

    /// Takes a wait that has just ended off the clocks.
    pub(super) fn exclude_wait(&mut self, wait: Duration) {
        self.since += wait;
        self.command_since = self.command_since.map(|since| since + wait);
    }
}

fn activity(event: &Event) -> Option<String> {
    Some(match event {
        Event::Calling { stage: Stage::Route, .. } => "Choosing a mode".to_owned(),
        Event::Calling { stage: Stage::Plan, .. } => "Planning".to_owned(),
        Event::Calling { stage: Stage::Verify, .. } => "Verifying".to_owned(),
        Event::Calling { stage: Stage::Compact, .. } => "Summarising".to_owned(),
        Event::Calling { .. } | Event::Reasoning { .. } => "Thinking".to_owned(),
        Event::Text { .. } => "Answering".to_owned(),
        Event::Drafting { path, .. } => format!("Writing {path}"),
        Event::ToolStarted { kind, .. } => tool_activity(*kind).to_owned(),
        Event::Retrying { .. } => "Waiting to retry".to_owned(),
        _ => return None,
    })
}

fn tool_activity(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Read | ToolKind::List | ToolKind::Fetch => "Reading",
        ToolKind::Find | ToolKind::Search => "Searching",
        ToolKind::Command => "Running a command",
        ToolKind::Subagent => "Waiting for an agent",
        _ if kind.changes_files() => "Editing",
        _ => "Using a tool",
    }
}
