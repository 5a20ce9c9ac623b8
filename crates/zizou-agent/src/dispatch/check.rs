//! Commands that the harness runs itself: the project's `check`, and those that the user asks for.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use zizou_journal::ChangeSet;
use zizou_providers::{ToolCall, ToolResult};
use zizou_tools::Trust;

use super::{Claim, Dispatcher, Ending, RUN_BASH};
use crate::Origin;

const TIMEOUT_SECONDS: u64 = 900;

/// The project's `check` command.
pub(crate) struct Check {
    command: String,
    baseline: Baseline,
}

/// How the command ended before the session's first change. Once it has passed, it is green.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Baseline {
    #[default]
    Untaken,
    Green,
    Red,
}

pub(crate) enum CheckResult {
    Passed,
    /// It passed before the session's changes, or since.
    Broke(String),
    /// It failed before them too.
    StillRed(String),
}

impl Check {
    pub(crate) fn new(command: String) -> Self {
        Self { command, baseline: Baseline::Untaken }
    }

    /// After an undo or a redo, nothing is known of how it would end.
    pub(crate) fn forget_baseline(&mut self) {
        self.baseline = Baseline::Untaken;
    }
}

impl Dispatcher {
    /// Runs the command, unless its baseline is known.
    pub(crate) async fn take_baseline(&mut self) -> Baseline {
        if self.check.as_ref().is_some_and(|check| check.baseline == Baseline::Untaken) {
            self.run_check().await;
        }
        self.check.as_ref().map(|check| check.baseline).unwrap_or_default()
    }

    /// Takes over a baseline from an earlier process.
    pub(crate) fn restore_baseline(&mut self, baseline: Baseline) {
        if let Some(check) = self.check.as_mut().filter(|check| check.baseline == Baseline::Untaken) {
            check.baseline = baseline;
        }
    }

    /// `None` if there is no such command, or it is not allowed to run.
    pub(crate) async fn run_check(&mut self) -> Option<CheckResult> {
        let command = self.check.as_ref()?.command.clone();
        let Some(result) = self.run_command(&command, None).await else {
            self.reporter.notice(format!("`{command}` was not approved, so this session is verified without it"));
            self.check = None;
            return None;
        };
        let check = self.check.as_mut()?;
        let report = format!("`{command}` fails:\n{}", result.output);
        let (baseline, found) = match check.baseline {
            _ if !result.is_error => (Baseline::Green, CheckResult::Passed),
            Baseline::Green => (Baseline::Green, CheckResult::Broke(report)),
            Baseline::Red | Baseline::Untaken => (Baseline::Red, CheckResult::StillRed(report)),
        };
        check.baseline = baseline;
        Some(found)
    }

    /// Runs `command` with this trust, else under the usual permissions. `None` if it was refused.
    pub(crate) async fn run_command(&mut self, command: &str, trust: Option<Trust>) -> Option<ToolResult> {
        self.run_within(command, trust, TIMEOUT_SECONDS).await
    }

    /// Runs `command` under the usual permissions, for at most so many seconds.
    pub(crate) async fn run_briefly(&mut self, command: &str, seconds: u64) -> Option<ToolResult> {
        self.run_within(command, None, seconds).await
    }

    async fn run_within(&mut self, command: &str, trust: Option<Trust>, seconds: u64) -> Option<ToolResult> {
        let call = ToolCall::new(RUN_BASH, json!({"command": command, "timeout_seconds": seconds}));
        let vetted = self.vet(&call).ok()?;
        self.announce(&call, command, Origin::Harness);
        let (permitted, claim) = match trust {
            Some(trust) => (Ok(trust), Claim::All),
            None => {
                (self.permit(&vetted, false).await, Claim::Only(self.changes.files().map(Path::to_owned).collect()))
            }
        };
        let (ending, took, changes) = match permitted {
            Ok(trust) => self.run_observed(&vetted, trust, claim).await,
            Err(ending) => (ending, Duration::ZERO, ChangeSet::default()),
        };
        let was_refused = matches!(ending, Ending::Refused(_));
        Some(self.conclude(&call, ending, took, &changes)).filter(|_| !was_refused)
    }
}
