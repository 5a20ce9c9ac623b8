//! The shell as a model sees it.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::arguments::parse;
use crate::{
    Access, Confinement, Context, Details, Output, Tool, ToolError, ToolKind, sandbox_is_available, schema_of,
};

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
const MAX_TIMEOUT_SECONDS: u64 = 3_600;

pub(crate) struct RunBash;

#[derive(Deserialize, JsonSchema)]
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
        schema_of::<RunArguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Command(arguments["command"].as_str().unwrap_or_default().to_owned())
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        run_bash(&arguments, context).await.unwrap_or_else(|error| Output::error(error.to_string()))
    }
}

async fn run_bash(arguments: &Value, context: &Context) -> Result<Output, ToolError> {
    let RunArguments { command, timeout_seconds, background } = parse(arguments)?;
    let shell = context.workspace.shell();
    let max_output = context.max_output / 2;
    let not_started = |error| ToolError::new(format!("NOT_STARTED: bash could not be run: {error}"));
    if background {
        let id = shell.start_job(&command, context.confinement, max_output).map_err(not_started)?;
        return Ok(Output::text(format!("Started job {id}.")));
    }

    let seconds = timeout_seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let timeout = Duration::from_secs(seconds.min(MAX_TIMEOUT_SECONDS));
    let report = |lines: &str| context.report(lines);
    let finished = shell.run_reporting(&command, context.confinement, timeout, max_output, &report).await;
    let finished = finished.map_err(not_started)?;

    let mut text = finished.output.clone();
    if let Some(id) = finished.job {
        text += &format!("\n[it left processes running, as job {id}]");
    }
    if !finished.succeeded() {
        if context.confinement == Confinement::Workspace && text.contains("Permission denied") && sandbox_is_available()
        {
            text += "\n[it ran in a sandbox, which can write only to the project and $TMPDIR]";
        }
        text = format!("{text}\n[{}]", finished.ending).trim_start().to_owned();
    }
    let details = Details::Command { ending: finished.ending, was_silent: finished.output.is_empty() };
    Ok(Output { is_error: !finished.succeeded(), details, ..Output::text(text) })
}

pub(crate) struct Job;

#[derive(Deserialize, JsonSchema)]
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
        schema_of::<JobArguments>()
    }

    fn access(&self, _arguments: &Value) -> Access {
        Access::Free
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        let JobArguments { id, stop } = parse(&arguments)?;
        let job = context.workspace.shell().job(id);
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
