//! How a turn ended.

use std::fmt;

use serde::{Deserialize, Serialize};
use zizou_journal::FileChange;
use zizou_ledger::Usage;
use zizou_providers::{ModelError, named};

use crate::Route;

/// A Build step that touches more files than this should have been a plan.
const MAX_FILES_IN_ONE_STEP: usize = 3;

/// What a turn came to.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// The last answer, or the plan if that was not run.
    pub text: String,
    /// Why it failed or stopped, with the fix where there is one.
    pub problem: Option<String>,
    /// The session's id.
    pub session: String,
    /// The way that it took.
    pub route: Route,
    /// Why Plan mode was offered, if it was.
    pub escalation: Option<Escalation>,
    /// The steps that ended, in running order.
    pub steps: Vec<StepOutcome>,
    /// What changed on disk.
    pub files: Vec<FileChange>,
    /// The evidence that those changes are right, if there are any changes.
    pub evidence: Option<Evidence>,
    /// Each model's attempt at a step, in order. A step has several only on a ladder, or with several tries.
    pub attempts: Vec<AttemptOutcome>,
    /// The tool calls that the model made.
    pub tool_calls: u64,
    /// How many of those were rescued from text.
    pub fallbacks: u64,
    /// The turn's model calls.
    pub usage: Usage,
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It did what was asked, as far as verification can tell.
    #[default]
    Done,
    /// A plan was made and not run.
    Planned,
    /// Verification failed, or a needed action was refused.
    Failed,
    /// A cap on spend or rounds was reached.
    Limit,
    /// The provider failed. Only a [`TurnError`] holds such an outcome.
    Error,
    /// The user stopped it.
    Cancelled,
}
named!(Status {
    Done => "done", Planned => "planned", Failed => "failed", Limit => "limit", Error => "error", Cancelled => "cancelled",
});

/// The evidence that a change is right. Code works it out from what ran after the last file changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// The project's check or a test command ran, and succeeded.
    TestsPassed,
    /// The last run of either failed, which may be what the user wanted.
    TestsFailed,
    /// A model read the diff, and no test ran.
    Reviewed,
    /// None of these.
    #[default]
    Unchecked,
}

impl Evidence {
    /// The words of its badge.
    pub fn label(self) -> &'static str {
        match self {
            Self::TestsPassed => "tests passed",
            Self::TestsFailed => "tests failed",
            Self::Reviewed => "reviewed",
            Self::Unchecked => "unchecked",
        }
    }
}

/// One model's attempt at one step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AttemptOutcome {
    /// The model, as `provider:model`.
    pub model: String,
    /// `Done`, `Failed`, or `Cancelled` for a try that another had beaten.
    pub status: Status,
    /// Its model calls, those that verified it included.
    pub usage: Usage,
}

/// A step that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepOutcome {
    /// Its id in the plan. A Build turn's only step is `1`.
    pub id: String,
    /// How it ended.
    pub status: StepStatus,
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepStatus {
    /// It passed verification, or was an answer.
    Done,
    /// It failed verification, or it was stopped before its end.
    Failed,
    /// It never ran, because a step that it depends on failed.
    Blocked,
}
named!(StepStatus { Done => "done", Failed => "failed", Blocked => "blocked" });

/// Why a Build step led to an offer of Plan mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Escalation {
    /// It touched more than three files.
    Files,
    /// Its verification failed.
    Verification,
}

impl Escalation {
    pub(crate) fn decide(files_touched: usize, verification_failed: bool) -> Option<Self> {
        if verification_failed {
            return Some(Self::Verification);
        }
        (files_touched > MAX_FILES_IN_ONE_STEP).then_some(Self::Files)
    }
}

impl fmt::Display for Escalation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Files => write!(f, "this step touched more than {MAX_FILES_IN_ONE_STEP} files"),
            Self::Verification => f.write_str("this step failed verification"),
        }
    }
}

/// The provider failed, after any retries. The session can go on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct TurnError {
    /// The failure.
    pub error: ModelError,
    /// What the turn had done and spent by then.
    pub outcome: Box<Outcome>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escalation_needs_four_files_or_a_failure() {
        assert_eq!(Escalation::decide(3, false), None);
        assert_eq!(Escalation::decide(4, false), Some(Escalation::Files));
        assert_eq!(Escalation::decide(4, true), Some(Escalation::Verification));
    }
}
