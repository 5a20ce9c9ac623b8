//! The things that a transcript holds.

use std::time::Duration;

use zizou_agent::journal::FileChange;
use zizou_agent::ledger::Cost;
use zizou_agent::providers::Tier;
use zizou_agent::tools::{Extent, ToolKind};
use zizou_agent::{Origin, Plan};

use crate::message::Tone;

#[derive(Debug)]
pub(crate) enum Entry {
    Welcome {
        folder: String,
    },
    /// What was sent. `brief` has a label in the place of each long paste and image.
    Prompt {
        text: String,
        brief: String,
    },
    Answer(String),
    Reasoning(String),
    /// A file's text, as a model without native tools writes it.
    Drafting {
        path: String,
        text: String,
    },
    Tool(Box<ToolUse>),
    /// A plan, and the step that is running.
    Plan(Plan, Option<String>),
    Step {
        title: String,
        number: usize,
        total: usize,
        tier: Tier,
    },
    Verdict {
        passed: bool,
        reason: String,
        tier: Tier,
    },
    /// The end of a turn. `files` is `None` where none could have changed.
    Summary {
        files: Option<Vec<FileChange>>,
        cost: Cost,
        took: Duration,
    },
    Note(Tone, String),
    /// Markdown that is Zizou's own, and no answer.
    Markdown(String),
    Diff(Vec<FileChange>),
}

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
}

impl ToolUse {
    /// Whether its subject names the one file that it changed.
    pub(crate) fn is_about_one_file(&self) -> bool {
        matches!(&self.files[..], [file] if self.subject.ends_with(&file.path) && self.kind != ToolKind::Command)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ToolStage {
    Running,
    AwaitingApproval,
    Finished { ok: bool, took: Duration },
}
