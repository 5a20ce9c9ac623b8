//! A tool call in the transcript, as a fold of its events.

use std::time::Duration;

use zizou_agent::host::tool_title;
use zizou_agent::journal::FileChange;
use zizou_agent::ledger::Cost;
use zizou_agent::tools::{Extent, ToolKind};
use zizou_agent::{Event, Origin};

#[derive(Debug)]
pub(crate) struct ToolUse {
    pub(crate) id: String,
    /// What people call the tool.
    pub(crate) title: String,
    pub(crate) kind: ToolKind,
    pub(crate) subject: String,
    pub(crate) origin: Origin,
    /// Whether the user ran it, and so wants to read its output.
    pub(crate) is_users: bool,
    pub(crate) stage: ToolStage,
    pub(crate) output: String,
    pub(crate) extent: Option<Extent>,
    /// What it would change while it awaits approval, and what it did change afterwards.
    pub(crate) files: Vec<FileChange>,
    /// The calls of the subagent that it started.
    pub(crate) inner: Vec<ToolUse>,
    /// What that subagent has spent.
    pub(crate) cost: Option<Cost>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolStage {
    Running,
    AwaitingApproval,
    Finished { ok: bool, took: Duration },
}

impl ToolUse {
    /// The call that `event` starts, if it starts one.
    pub(super) fn started_by(event: Event) -> Option<Self> {
        let Event::ToolStarted { id, name, kind, subject, origin, .. } = event else { return None };
        Some(Self {
            id,
            title: tool_title(kind, &name),
            kind,
            subject,
            origin,
            is_users: false,
            stage: ToolStage::Running,
            output: String::new(),
            extent: None,
            files: Vec::new(),
            inner: Vec::new(),
            cost: None,
        })
    }

    /// The id of the started call that `event` is about.
    pub(super) fn call_id_of(event: &Event) -> Option<String> {
        match event {
            Event::ToolProgress { id, .. }
            | Event::ToolFinished { id, .. }
            | Event::Subagent { task: id, .. }
            | Event::Usage { task: Some(id), .. } => Some(id.clone()),
            _ => None,
        }
    }

    /// Takes in an event that is about this call.
    pub(super) fn record(&mut self, event: Event) {
        match event {
            Event::ToolProgress { lines, .. } => self.output = lines,
            Event::ToolFinished { ok, tests_failed, output, milliseconds, files, extent, .. } => {
                let ok = ok && !tests_failed;
                self.stage = ToolStage::Finished { ok, took: Duration::from_millis(milliseconds) };
                self.output = output;
                self.files = files;
                self.extent = extent;
            }
            Event::Usage { call, .. } => self.cost = Some(self.cost.map_or(call.cost, |cost| cost.plus(call.cost))),
            Event::Subagent { event, .. } => self.record_inner(*event),
            _ => {}
        }
    }

    fn record_inner(&mut self, event: Event) {
        match &event {
            Event::Retrying { .. } => self.output = event.to_string(),
            Event::Message { .. } => self.output.clear(),
            _ => {}
        }
        match Self::call_id_of(&event) {
            Some(id) => {
                if let Some(call) = self.inner.iter_mut().rfind(|call| call.id == id) {
                    call.record(event);
                }
            }
            None => self.inner.extend(Self::started_by(event)),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(self.stage, ToolStage::Finished { .. })
    }

    /// Whether its subject names the one file that it changed.
    pub(crate) fn is_about_one_file(&self) -> bool {
        matches!(&self.files[..], [file] if self.subject.ends_with(&file.path) && self.kind != ToolKind::Command)
    }
}
