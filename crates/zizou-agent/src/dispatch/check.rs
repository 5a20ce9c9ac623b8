//! Commands that the harness runs itself: the project's `check`, and those that the user asks for.

use std::time::Duration;

use serde_json::json;
use zizou_journal::ChangeSet;
use zizou_providers::{ToolCall, ToolResult};
use zizou_tools::Trust;

use super::{Dispatcher, Ending, RUN_BASH};
use crate::Origin;

const TIMEOUT_SECONDS: u64 = 900;

/// The project's `check` command.
pub(crate) struct Check {
    command: String,
    baseline: Baseline,
    /// How the command last ended, which becomes the baseline when the turn does.
    latest: Baseline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Baseline {
    Untaken,
    Green,
    Red,
}

pub(crate) enum CheckResult {
    Passed,
    /// It passed before the turn's changes.
    Broke(String),
    /// It failed before them too.
    StillRed(String),
}

impl Check {
    pub(crate) fn new(command: String) -> Self {
        Self { command, baseline: Baseline::Untaken, latest: Baseline::Untaken }
    }

    /// After an undo or a redo, nothing is known of how it would end.
    pub(crate) fn forget_baseline(&mut self) {
        (self.baseline, self.latest) = (Baseline::Untaken, Baseline::Untaken);
    }

    pub(crate) fn begin_turn(&mut self) {
        self.baseline = self.latest;
    }
}

impl Dispatcher {
    pub(super) async fn take_baseline(&mut self) {
        if self.check.as_ref().is_some_and(|check| check.baseline == Baseline::Untaken) {
            self.run_check().await;
            if let Some(check) = &mut self.check {
                check.baseline = check.latest;
            }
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
        check.latest = if result.is_error { Baseline::Red } else { Baseline::Green };
        let report = format!("`{command}` fails:\n{}", result.output);
        Some(match check.baseline {
            _ if !result.is_error => CheckResult::Passed,
            Baseline::Green => CheckResult::Broke(report),
            Baseline::Red | Baseline::Untaken => CheckResult::StillRed(report),
        })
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
        self.announce(&call, Origin::Harness);
        let permitted = match trust {
            Some(trust) => Ok(trust),
            None => self.permit(&vetted, false).await,
        };
        let (ending, took, changes) = match permitted {
            Ok(trust) => self.run_observed(&vetted, trust).await,
            Err(ending) => (ending, Duration::ZERO, ChangeSet::default()),
        };
        let was_refused = matches!(ending, Ending::Refused(_));
        Some(self.conclude(&call, ending, took, &changes)).filter(|_| !was_refused)
    }
}
