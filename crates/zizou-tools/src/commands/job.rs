//! The tool that follows a command in the background.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use zizou_journal::Jobs;

use super::MAX_SECONDS;
use crate::arguments::parse;
use crate::{Access, Context, Tool, ToolError, ToolKind, schema_of};

pub(crate) struct Job;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: usize,
    #[serde(default)]
    stop: bool,
    wait_seconds: Option<u64>,
}

#[async_trait]
impl Tool for Job {
    fn name(&self) -> &str {
        "job"
    }

    fn description(&self) -> &str {
        "Read a background command's new output, wait for its end, or stop it."
    }

    fn parameters(&self) -> Value {
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Job
    }

    fn subject(&self, arguments: &Value) -> String {
        arguments["id"].to_string()
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let Arguments { id, stop, wait_seconds } = parse(&arguments)?;
        let job = context.workspace.shell().jobs().get(id);
        let job = job.ok_or_else(|| ToolError::new(format!("NOT_FOUND: there is no job {id}")))?;
        if let Some(seconds) = wait_seconds {
            let patience = Duration::from_secs(seconds.min(MAX_SECONDS));
            job.follow(job.ended(), patience, context).await;
        }
        let was_stopped = stop && job.is_alive();
        if was_stopped {
            job.stop().await;
        }
        job.drain().await;
        context.in_background(record_changes).await?;
        let state = match job.exit_code() {
            _ if was_stopped => "was stopped".to_owned(),
            Some(code) if !job.is_alive() => format!("ended with exit code {code}"),
            _ => "is running".to_owned(),
        };
        Ok(format!("{}\n[job {id} {state}]", job.take_output()).trim_start().to_owned())
    }
}

/// Counts what the jobs have changed as this call's changes.
fn record_changes(context: &Context) -> Result<(), ToolError> {
    let jobs = if context.workspace.shell().jobs().is_watched_job_running() { Jobs::Awaited } else { Jobs::Ended };
    // The output matters more, and what cannot be recorded now is recorded once there is room.
    let _ = context.track(|tracker| tracker.compare_jobs(jobs));
    Ok(())
}
