//! The project's `check` command, and how it ended before the session changed anything.

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Fault, MAX_QUOTED_BYTES};
use crate::attempt::Attempt;
use crate::call::{CallRecord, CallStatus};
use crate::clip;
use crate::dispatch::{Dispatcher, Hook, HookContext, Requester};
use crate::plan::Baseline;
use crate::role::Role;

pub(crate) struct ProjectCheck {
    command: String,
    requester: Requester,
    /// `None` once the command has been refused.
    baseline: Mutex<Option<Baseline>>,
    /// Held while the baseline is taken, so that no subagent changes a file meanwhile.
    taking: tokio::sync::Mutex<()>,
}

/// The baseline is taken as late as it can be, so that a turn that only answers never waits for it.
#[async_trait]
impl Hook for ProjectCheck {
    async fn before_change(&self, context: &mut HookContext<'_>) {
        self.take_baseline(context.dispatcher, context.role, context.attempt).await;
    }
}

impl ProjectCheck {
    pub(crate) fn new(command: String, requester: Requester) -> Self {
        Self {
            command,
            requester,
            baseline: Mutex::new(Some(Baseline::Untaken)),
            taking: tokio::sync::Mutex::default(),
        }
    }

    /// After an undo or a redo, nothing is known of how the command would end.
    pub(crate) fn forget_baseline(&self) {
        if let Some(baseline) = &mut *self.baseline.lock() {
            *baseline = Baseline::Untaken;
        }
    }

    /// Takes over a baseline from an earlier process, unless this one has its own.
    pub(crate) fn restore_baseline(&self, earlier: Baseline) {
        if let Some(baseline @ Baseline::Untaken) = &mut *self.baseline.lock() {
            *baseline = earlier;
        }
    }

    /// Runs the command, unless its baseline is known.
    pub(crate) async fn take_baseline(&self, dispatcher: &Dispatcher, role: &Role, attempt: &mut Attempt) -> Baseline {
        let _taking = self.taking.lock().await;
        if self.baseline() == Some(Baseline::Untaken) {
            self.run(dispatcher, role, attempt).await;
        }
        self.baseline().unwrap_or_default()
    }

    /// Runs the command. While it is red from before the session's changes, its output is only a remark.
    pub(super) async fn judge(
        &self,
        dispatcher: &Dispatcher,
        role: &Role,
        attempt: &mut Attempt,
    ) -> Result<Option<String>, Fault> {
        let Some(record) = self.run(dispatcher, role, attempt).await else { return Ok(None) };
        if record.worked() {
            return Ok(Some("The project's check passes.".to_owned()));
        }
        let report = format!("`{}` fails:\n{}", self.command, clip::middle(&record.output, MAX_QUOTED_BYTES));
        match self.baseline() {
            Some(Baseline::Green) => Err(Fault(report)),
            _ => Ok(Some(format!("As before this step, {report}"))),
        }
    }

    fn baseline(&self) -> Option<Baseline> {
        *self.baseline.lock()
    }

    /// `None` if it is not allowed to run.
    async fn run(&self, dispatcher: &Dispatcher, role: &Role, attempt: &mut Attempt) -> Option<CallRecord> {
        let before = self.baseline()?;
        let record = dispatcher.run_command(&self.command, self.requester, role, attempt).await?;
        let after = match (record.status, before) {
            (CallStatus::Refused, _) => None,
            (CallStatus::Worked, _) | (_, Baseline::Green) => Some(Baseline::Green),
            _ => Some(Baseline::Red),
        };
        *self.baseline.lock() = after;
        if after.is_none() {
            dispatcher
                .log
                .notice(format!("`{}` was not approved, so this session is verified without it", self.command));
        }
        after.map(|_| record)
    }
}
