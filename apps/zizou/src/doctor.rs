//! `zizou doctor`: what works, and how to fix what does not.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use zizou_agent::Settings;
use zizou_agent::journal::{private_folder, save_atomically};
use zizou_agent::providers::{Client, Delta, Finding, ModelName, Progress, probe};
use zizou_agent::tools::sandbox_description;

use crate::flags::Flags;
use crate::output::say;

#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn report(&mut self, subject: &str, finding: Result<impl Display, impl Display>) {
        match finding {
            Ok(state) => say(format_args!("ok       {subject}: {state}")),
            Err(problem) => {
                self.problems += 1;
                say(format_args!("problem  {subject}: {problem}"));
            }
        }
    }
}

fn note(subject: &str, remark: impl Display) {
    say(format_args!("note     {subject}: {remark}"));
}

pub(crate) async fn run(flags: &Flags, workspace: &Path) -> ExitCode {
    let mut findings = Findings::default();
    let settings = flags.settings(workspace).await;
    findings.report("configuration", settings.as_ref().map(|settings| settings.config_folder.display()));
    if let Ok(settings) = settings {
        findings.report("state", try_writing(&settings.state_folder));
        check_providers(&settings, &mut findings).await;
        for server in crate::mcp::servers(&settings.setup(workspace), &settings) {
            let tools = server.connect(workspace, &settings.surroundings).await;
            findings.report(server.name(), tools.map(|tools| format!("an MCP server with {} tools", tools.len())));
        }
        findings.report("model", settings.lineup().await.map(|lineup| lineup.main.info().id.clone()));
    }
    let bash = std::process::Command::new("bash").args(["-c", "true"]).output();
    findings.report(
        "shell",
        bash.map(|_| "bash").map_err(|error| format!("{error}; install bash, and put it on the PATH")),
    );
    match sandbox_description() {
        Some(sandbox) => findings.report("sandbox", Ok::<_, String>(sandbox)),
        None => {
            note("sandbox", "none here, so --yes runs commands unconfined; it needs Linux 5.13 with Landlock enabled")
        }
    }
    ExitCode::from(u8::from(findings.problems > 0))
}

/// `--live`: real calls to `model`, or else to the configured one. They count as spend.
pub(crate) async fn live(flags: &Flags, workspace: &Path, model: Option<&ModelName>) -> anyhow::Result<ExitCode> {
    let mut settings = flags.settings(workspace).await?;
    if let Some(model) = model {
        settings.model = Some(model.clone());
    }
    let model = settings.lineup().await?.main;
    let mut findings = Findings::default();
    say(format_args!("Trying {} [{}]", model.info().id, model.info().tier));

    let mut show = |progress: Progress<'_>| match progress {
        Progress::Retrying { reason, wait, .. } => note("retry", format_args!("in {wait:.1?}, after {reason}")),
        Progress::Delta(Delta::Warning(warning)) => note("request", warning),
        _ => {}
    };
    match probe(&Client::new(settings.ledger(workspace)), model, &mut show).await {
        Ok(found) => {
            for (ability, finding) in found {
                match finding {
                    Finding::Works(evidence) => findings.report(ability, Ok::<_, String>(evidence)),
                    Finding::Unproven(why) => note(ability, why),
                    Finding::Fails(why) => findings.report(ability, Err::<String, _>(why)),
                }
            }
        }
        Err(error) => findings.report("call", Err::<String, _>(error)),
    }
    Ok(ExitCode::from(u8::from(findings.problems > 0)))
}

fn try_writing(folder: &Path) -> Result<String, String> {
    let probe = folder.join(".probe");
    let written = private_folder(folder)
        .and_then(|()| save_atomically(&probe, b"probe"))
        .and_then(|()| std::fs::remove_file(probe));
    match written {
        Ok(()) => Ok(folder.display().to_string()),
        Err(error) => {
            Err(format!("cannot write in {}: {error}; set XDG_STATE_HOME to a folder of yours", folder.display()))
        }
    }
}

async fn check_providers(settings: &Settings, findings: &mut Findings) {
    for provider in settings.providers.all() {
        let source = provider.key().and(provider.key_source());
        match settings.providers.check(provider).await {
            // Few people use every provider, so one that is not set up is no problem.
            Err(error) if !provider.is_ready() || provider.name() == "ollama" => note(provider.name(), error),
            checked => {
                let state = source.map_or("running".to_owned(), |source| format!("accepts the key from {source}"));
                findings.report(provider.name(), checked.map(|()| state));
            }
        }
    }
}
