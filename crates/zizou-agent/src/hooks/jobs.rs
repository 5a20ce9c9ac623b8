//! Adds what background jobs change to the step that started them.

use std::sync::Arc;

use async_trait::async_trait;

use crate::attempt::Attempt;
use crate::dispatch::{Advice, Answer, Hook, HookContext};

pub(crate) struct JobChanges;

#[async_trait]
impl Hook for JobChanges {
    /// Once the jobs have ended, no later change can be theirs.
    async fn before_change(&self, context: &mut HookContext<'_>) {
        if !context.attempt.workspace.is_watched_job_running() {
            stop_watching(context.attempt).await;
        }
    }

    async fn on_answer(&self, _answer: &Answer<'_>, context: &mut HookContext<'_>) -> Advice {
        if context.role.subagent.is_none() {
            stop_watching(context.attempt).await;
        }
        Advice::default()
    }
}

/// A walk of the whole workspace must not hold up the screen.
async fn stop_watching(attempt: &Attempt) {
    let workspace = Arc::clone(&attempt.workspace);
    let changes = attempt.changes.clone();
    let _ = tokio::task::spawn_blocking(move || changes.add(workspace.stop_watching_jobs())).await;
}
