//! The things that a transcript holds.

use std::time::Duration;

use zizou_agent::journal::FileChange;
use zizou_agent::ledger::Cost;
use zizou_agent::providers::Tier;
use zizou_agent::{Evidence, Plan};

use super::ToolUse;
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
        evidence: Evidence,
        reason: String,
        tier: Tier,
    },
    /// Another attempt begins, on the model `to`.
    Handover {
        to: String,
        tier: Tier,
        details: String,
    },
    /// The end of a turn. `files` is `None` where none could have changed, and `evidence` where a verdict has given it.
    Summary {
        files: Option<Vec<FileChange>>,
        evidence: Option<Evidence>,
        cost: Cost,
        took: Duration,
    },
    Note(Tone, String),
    /// Markdown that is Zizou's own, and no answer.
    Markdown(String),
    Diff(Vec<FileChange>),
}
