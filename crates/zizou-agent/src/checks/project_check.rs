//! The project's `check` command, and how it ended before the session changed anything.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use parking_lot::Mutex;
use zizou_tools::{TestCommand, runs_tests};

use super::{Fault, MAX_QUOTED_BYTES};
use crate::attempt::Attempt;
use crate::call::{CallRecord, CallStatus};
use crate::clip;
use crate::dispatch::{Dispatcher, Hook, HookContext, Requester};
use crate::plan::Baseline;
use crate::role::Role;

pub(crate) struct ProjectCheck {
    state: Mutex<State>,
    /// Held while the baseline is taken, so that no subagent changes a file meanwhile.
    taking: tokio::sync::Mutex<()>,
    root: PathBuf,
    /// The `test` of the settings.
    configured_tests: Option<String>,
}

#[derive(Clone)]
enum State {
    /// The user has chosen nothing.
    Unset {
        was_offered: bool,
    },
    /// The user wants no check, or has refused to let it run.
    Off,
    On {
        command: String,
        requester: Requester,
        baseline: Baseline,
    },
}

/// The baseline is taken as late as it can be, so that a turn that only answers never waits for it.
#[async_trait]
impl Hook for ProjectCheck {
    async fn before_change(&self, context: &mut HookContext<'_>) {
        self.take_baseline(context.dispatcher, context.role, context.attempt).await;
    }
}

impl ProjectCheck {
    pub(crate) fn unset(root: &Path, configured_tests: Option<String>) -> Self {
        let state = Mutex::new(State::Unset { was_offered: false });
        Self { state, taking: tokio::sync::Mutex::default(), root: root.to_owned(), configured_tests }
    }

    /// The same check, for a copy of the workspace, whose runs say nothing of this one.
    pub(crate) fn detached(&self) -> Self {
        Self { state: Mutex::new(self.state.lock().clone()), ..Self::unset(&self.root, self.configured_tests.clone()) }
    }

    /// An empty command turns the check off.
    pub(crate) fn set(&self, command: &str, requester: Requester) {
        *self.state.lock() = match command.trim() {
            "" => State::Off,
            command => State::On { command: command.to_owned(), requester, baseline: Baseline::Untaken },
        };
    }

    pub(crate) fn command(&self) -> Option<String> {
        if let State::On { command, .. } = &*self.state.lock() { Some(command.clone()) } else { None }
    }

    /// The command that runs the project's tests, if that is known.
    pub(crate) fn test_command(&self) -> Option<String> {
        self.configured_tests.clone().or_else(|| Some(TestCommand::detect(&self.root)?.to_string()))
    }

    /// Whether the check runs tests, and not only a linter or a compiler.
    pub(super) fn runs_tests(&self) -> bool {
        self.command().is_some_and(|command| runs_tests(&command))
    }

    /// Makes the test command the check, unless the user has chosen.
    pub(crate) fn default_to_tests(&self) {
        let is_unset = matches!(*self.state.lock(), State::Unset { .. });
        if is_unset && let Some(command) = self.test_command() {
            self.set(&command, Requester::Project);
        }
    }

    /// The test command, if the user has chosen no check and has not been offered one.
    pub(crate) fn take_offer(&self) -> Option<String> {
        let State::Unset { was_offered: was_offered @ false } = &mut *self.state.lock() else { return None };
        let command = self.test_command()?;
        *was_offered = true;
        Some(command)
    }

    pub(crate) fn baseline(&self) -> Baseline {
        if let State::On { baseline, .. } = *self.state.lock() { baseline } else { Baseline::Untaken }
    }

    pub(crate) fn set_baseline(&self, known: Baseline) {
        if let State::On { baseline, .. } = &mut *self.state.lock() {
            *baseline = known;
        }
    }

    /// After an undo or a redo, nothing is known of how the command would end.
    pub(crate) fn forget_baseline(&self) {
        self.set_baseline(Baseline::Untaken);
    }

    /// Takes over a baseline from an earlier process, unless this one has its own.
    pub(crate) fn restore_baseline(&self, earlier: Baseline) {
        if self.baseline() == Baseline::Untaken {
            self.set_baseline(earlier);
        }
    }

    /// Runs the command, unless its baseline is known.
    pub(crate) async fn take_baseline(&self, dispatcher: &Dispatcher, role: &Role, attempt: &mut Attempt) -> Baseline {
        let _taking = self.taking.lock().await;
        if self.baseline() == Baseline::Untaken
            && let Some(record) = self.try_out(dispatcher, role, attempt).await
        {
            self.set_baseline(if record.passed() { Baseline::Green } else { Baseline::Red });
        }
        self.baseline()
    }

    /// Runs the command. If it was failing before the session's changes, its output is only a remark.
    pub(super) async fn judge(
        &self,
        dispatcher: &Dispatcher,
        role: &Role,
        attempt: &mut Attempt,
    ) -> Result<Option<String>, Fault> {
        let Some(record) = self.try_out(dispatcher, role, attempt).await else { return Ok(None) };
        if record.passed() {
            self.set_baseline(Baseline::Green);
            return Ok(Some("The project's check passes.".to_owned()));
        }
        let report = format!("`{}` fails:\n{}", record.call.subject, clip::middle(&record.output, MAX_QUOTED_BYTES));
        match self.baseline() {
            Baseline::Green => Err(Fault(report)),
            _ => Ok(Some(format!("As before this step, {report}"))),
        }
    }

    /// Runs the command, and leaves the baseline as it is. `None` if there is none, or it is not allowed to run.
    pub(crate) async fn try_out(
        &self,
        dispatcher: &Dispatcher,
        role: &Role,
        attempt: &mut Attempt,
    ) -> Option<CallRecord> {
        let State::On { command, requester, .. } = self.state.lock().clone() else { return None };
        let record = dispatcher.run_command(&command, requester, role, attempt).await?;
        if record.status == CallStatus::Refused {
            *self.state.lock() = State::Off;
            dispatcher.log.notice(format!("`{command}` was not approved, so this session is verified without it"));
            return None;
        }
        Some(record)
    }
}
