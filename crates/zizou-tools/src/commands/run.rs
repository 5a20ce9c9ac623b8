//! The tool that runs a command.

use std::io;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::MAX_SECONDS;
use super::test_status::TestStatus;
use crate::arguments::parse;
use crate::rules::Host;
use crate::shell::Watcher;
use crate::{
    Access, Confinement, Context, Details, Effects, Ending, Finished, Output, Tool, ToolError, ToolKind, schema_of,
};

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;
/// Linux hands a program at most 128 kB in one argument.
const MAX_LINE_BYTES: usize = 120_000;

pub(crate) struct RunBash;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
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
        schema_of::<Arguments>()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn access(&self, arguments: &Value) -> Access {
        Access::Command(arguments["command"].as_str().unwrap_or_default().to_owned())
    }

    /// If the proxy refused some hosts the last time this line ran, the call now asks for those hosts too.
    async fn effects(&self, arguments: &Value, context: &Context) -> Result<Effects, ToolError> {
        let line = arguments["command"].as_str().unwrap_or_default();
        if line.len() > MAX_LINE_BYTES {
            return Err(ToolError::new(format!(
                "TOO_LONG: a command may have at most {MAX_LINE_BYTES} bytes; put its text in a file first"
            )));
        }
        let wanted = context.workspace.shell().hosts().wanted_by(line);
        let hosts = wanted.iter().map(|host| Access::Web(host.to_string()));
        Ok(Effects::new([self.access(arguments)].into_iter().chain(hosts)))
    }

    async fn run(&self, arguments: Value, context: &Context) -> Result<String, ToolError> {
        self.call(arguments, context).await.into_result()
    }

    async fn call(&self, arguments: Value, context: &Context) -> Output {
        match parse(&arguments) {
            Ok(arguments) => run(arguments, context)
                .await
                .unwrap_or_else(|error| Output::error(format!("NOT_STARTED: the command could not be run: {error}"))),
            Err(error) => Output::error(error.to_string()),
        }
    }
}

impl Watcher for Context {
    fn progress(&self, last_lines: &str) {
        self.report(last_lines);
    }

    fn interrupted(&self, output: String) {
        self.leave_output(output);
    }
}

async fn run(Arguments { command, timeout_seconds, background }: Arguments, context: &Context) -> io::Result<Output> {
    let shell = context.workspace.shell();
    let max_output = context.max_output / 2;
    if context.confinement != Confinement::ReadOnly {
        shell.hosts().begin(&command);
    }
    if background {
        let id = shell.start_job(&command, context.confinement, max_output).await?;
        watch_job(context);
        return Ok(Output::text(format!("Started job {id}.")));
    }

    let seconds = timeout_seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let timeout = Duration::from_secs(seconds.min(MAX_SECONDS));
    let status = TestStatus::watch(&command, context.confinement, shell);
    let line = status.as_ref().map_or(&command, |status| &status.line);
    let finished = shell.run_watched(line, context.confinement, timeout, max_output, context).await?;
    if finished.job.is_some() {
        watch_job(context);
    }

    let tests = status.and_then(|status| status.ending(finished.ending));
    let wanted = shell.hosts().wanted_by(&command);
    let details = Details::Command {
        ending: finished.ending,
        took: finished.took,
        tests,
        was_silent: finished.output.is_empty(),
        was_stopped: !wanted.is_empty()
            || (context.confinement == Confinement::ReadOnly && finished.hindrance.is_some()),
    };
    Ok(Output { is_error: !finished.succeeded(), details, ..Output::text(text_for_model(&finished, tests, &wanted)) })
}

/// Has undo cover what the call leaves running.
fn watch_job(context: &Context) {
    if context.confinement != Confinement::ReadOnly {
        context.workspace.tracker().watch_jobs();
    }
}

/// The command's output, and then whatever that does not show.
fn text_for_model(finished: &Finished, tests: Option<Ending>, wanted: &[Host]) -> String {
    let hindrance = match wanted.last() {
        Some(host) => Some(format!(
            "the sandbox kept it from {host}. If it needs that host, run the same command again to have it approved"
        )),
        None => finished.hindrance.map(str::to_owned),
    };
    let hidden_failure = tests.filter(|tests| *tests != Ending::Exited(0) && *tests != finished.ending);
    let remarks = [
        finished.job.map(|id| format!("it left processes running, as job {id}")),
        hindrance,
        hidden_failure.map(|ending| format!("the tests in it ended with {ending}")),
        (!finished.succeeded()).then(|| finished.ending.to_string()),
    ];
    let output = Some(finished.output.clone()).filter(|output| !output.is_empty());
    let remarks = remarks.into_iter().flatten().map(|remark| format!("[{remark}]"));
    output.into_iter().chain(remarks).collect::<Vec<_>>().join("\n")
}
