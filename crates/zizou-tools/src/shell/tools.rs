//! The shell as a model sees it.

use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::parse;
use crate::{Access, Context, Tool, ToolError, Trust, sandbox_is_available};

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
const MAX_TIMEOUT_SECONDS: u64 = 3_600;

pub(crate) struct RunBash;

#[derive(Deserialize)]
struct RunArguments {
    command: String,
    timeout_seconds: Option<u64>,
    #[serde(default)]
    background: bool,
}

#[async_trait]
impl Tool for RunBash {
    fn name(&self) -> &str {
        "runBash"
    }

    fn description(&self) -> &str {
        "Run a command at the project root, with no stdin. The default timeout is 120 s."
    }

    fn parameters(&self) -> Value {
        let properties = json!({
            "command": {"type": "string"},
            "timeout_seconds": {"type": "integer"},
            "background": {"type": "boolean"},
        });
        json!({"type": "object", "properties": properties, "required": ["command"]})
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Command(arguments["command"].as_str().unwrap_or_default().to_owned())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let RunArguments { command, timeout_seconds, background } = parse(&arguments)?;
        let (shell, max_output) = (context.workspace.shell(), context.max_output / 2);
        let not_started = |error| ToolError::new(format!("NOT_STARTED: bash could not be run: {error}"));
        if background {
            let id = shell.keep(shell.start(&command, context.trust, max_output).map_err(not_started)?);
            return Ok(format!("Started job {id}."));
        }

        let seconds = timeout_seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        let timeout = Duration::from_secs(seconds.min(MAX_TIMEOUT_SECONDS));
        let report = |lines: &str| context.report(lines);
        let finished = shell.run_reporting(&command, context.trust, timeout, max_output, &report).await;
        let finished = finished.map_err(not_started)?;
        let mut output = finished.output.clone();
        if let Some(id) = finished.job {
            output.push_str(&format!("\n[it left processes running, as job {id}]"));
        }
        if finished.succeeded() {
            return Ok(output);
        }
        if context.trust != Trust::Approved && output.contains("Permission denied") && sandbox_is_available() {
            output.push_str("\n[it ran in a sandbox, which can write only to the project and $TMPDIR]");
        }
        Err(ToolError::new(format!("{output}\n[{}]", finished.ending).trim_start()))
    }
}

pub(crate) struct Job;

#[derive(Deserialize)]
struct JobArguments {
    id: usize,
    #[serde(default)]
    stop: bool,
}

#[async_trait]
impl Tool for Job {
    fn name(&self) -> &str {
        "job"
    }

    fn description(&self) -> &str {
        "Read a background command's new output, or stop it."
    }

    fn parameters(&self) -> Value {
        let properties = json!({"id": {"type": "integer"}, "stop": {"type": "boolean"}});
        json!({"type": "object", "properties": properties, "required": ["id"]})
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let JobArguments { id, stop } = parse(&arguments)?;
        let job = id.checked_sub(1).and_then(|index| context.workspace.shell().jobs.lock().get(index).cloned());
        let job = job.ok_or_else(|| ToolError::new(format!("NOT_FOUND: there is no job {id}")))?;
        if stop {
            job.stop().await;
        }
        job.drain().await;
        let state = match job.exit_code() {
            _ if stop => "was stopped".to_owned(),
            Some(code) if !job.is_alive() => format!("ended with exit code {code}"),
            _ => "is running".to_owned(),
        };
        Ok(format!("{}\n[job {id} {state}]", job.take_output()).trim_start().to_owned())
    }
}
