//! `zizou -p`: one turn, with the answer on stdout and progress on stderr.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use zizou_agent::host::{Host, OpenError, Response, start_lines, tool_title};
use zizou_agent::ledger::compact_count;
use zizou_agent::providers::SetupError;
use zizou_agent::tools::{Access, Caution, Rule};
use zizou_agent::{Approval, Approver, Event, Outcome, Permission, Route, Status, async_trait};

use crate::flags::Flags;
use crate::output::{complain, say, say_json};
use crate::piped;

#[derive(Serialize)]
#[serde(tag = "type", rename = "result")]
struct ResultLine<'a> {
    #[serde(flatten)]
    outcome: &'a Outcome,
}

/// Refuses everything, and tells the user how to allow it next time.
struct RefusingApprover;

#[async_trait]
impl Approver for RefusingApprover {
    async fn approve(&self, permission: &Permission) -> Approval {
        let is_contained = matches!(permission.access, Access::Write(_) | Access::Delete(_) | Access::Command(_));
        let yes = (is_contained && permission.offer.caution.is_none()).then(|| "--yes".to_owned());
        let no_undo = (permission.offer.caution == Some(Caution::NoUndo)).then(|| "--allow-no-undo".to_owned());
        let flags: Vec<_> =
            yes.or(no_undo).into_iter().chain(permission.offer.target.as_ref().and_then(allow_flag)).collect();
        let fix = if flags.is_empty() { "use the chat".to_owned() } else { format!("pass {}", flags.join(" or ")) };
        complain(format_args!("  nobody is here to approve it; {fix}"));
        Approval::Refuse(None)
    }
}

/// The `--allow` flag for `rule`. It is quoted, since the rule holds a model's words and people paste it into a shell.
fn allow_flag(rule: &Rule) -> Option<String> {
    Some(format!("--allow {}", shlex::try_quote(&rule.to_string()).ok()?))
}

pub(crate) async fn run(flags: &Flags, workspace: &Path) -> Result<ExitCode> {
    let mut settings = flags.settings(workspace).await?;
    let prompt = read_prompt(flags).await?;
    let mut session = match Host::default().open(workspace, &mut settings, &flags.opening(), RefusingApprover).await {
        Err(OpenError::Model(SetupError::Server(error))) => {
            let mut outcome = Outcome::default();
            outcome.status = Status::Error;
            outcome.problem = Some(error.to_string());
            return Ok(conclude(&outcome, flags.json));
        }
        other => other?,
    };

    start_lines(&session.setup(), "zizou ").iter().for_each(complain);

    let id = session.id().to_owned();
    let turn = match session.send(&prompt, &mut settings)? {
        Response::Turn(turn) => turn,
        Response::Text(text) | Response::Markdown(text) => return Ok(answer(id, text, flags.json)),
        Response::Diff(files) => {
            let diffs = files.iter().map(|file| format!("{file}\n{}", file.diff));
            return Ok(answer(id, diffs.collect(), flags.json));
        }
    };
    let mut progress = Progress::default();
    let show = |event| if flags.json { say_json(&event) } else { progress.show(&event) };
    let outcome = turn.follow(any_signal()?, show).await.unwrap_or_else(|failure| *failure.outcome);
    let code = conclude(&outcome, flags.json);
    if let Some(journal) = session.journal_path() {
        complain(format_args!("journal: {}", journal.display()));
    }
    session.close().await;
    Ok(code)
}

async fn read_prompt(flags: &Flags) -> Result<String> {
    let piped = piped::read().await?;
    let parts = [flags.print.as_deref(), flags.prompt.as_deref(), Some(piped.as_str())];
    let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.trim().is_empty()).collect();
    ensure!(!parts.is_empty(), "there is no prompt; give one after -p, or pipe one in");
    Ok(parts.join("\n\n"))
}

fn any_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Prints the answer of a command that needed no turn.
fn answer(session: String, text: String, as_json: bool) -> ExitCode {
    let mut outcome = Outcome::default();
    outcome.session = session;
    outcome.text = text;
    if as_json {
        say_json(&ResultLine { outcome: &outcome })
    } else {
        say(outcome.text)
    }
    ExitCode::SUCCESS
}

/// Shows events on stderr.
#[derive(Default)]
struct Progress {
    /// The latest reply. If no call follows it, it is the answer, which goes to stdout.
    reply: Option<String>,
}

impl Progress {
    fn show(&mut self, event: &Event) {
        match event {
            Event::Message { text, .. } => self.reply = Some(text.clone()).filter(|text| !text.is_empty()),
            Event::ToolStarted { name, kind, subject, .. } => {
                if let Some(reply) = self.reply.take() {
                    complain(reply);
                }
                complain(format_args!("  {} {}", tool_title(*kind, name), first_line(subject)));
            }
            Event::ToolFinished { tests_failed: true, .. } => complain("    its tests failed"),
            Event::ToolFinished { ok: true, .. } | Event::Prompt { .. } | Event::Usage { .. } => {}
            Event::ToolFinished { output, .. } => complain(format_args!("    failed: {}", first_line(output))),
            Event::Subagent { name: agent, event, .. } => match &**event {
                Event::ToolStarted { name, kind, subject, .. } => {
                    complain(format_args!("    {agent}: {} {}", tool_title(*kind, name), first_line(subject)));
                }
                Event::Retrying { .. } => complain(format_args!("    {agent}: {event}")),
                _ => {}
            },
            Event::CheckOffered { command, .. } => {
                complain(format_args!("no test ran; to run `{command}` after every change: zizou -p /check"));
            }
            Event::Planned { plan, .. } => complain(format_args!("planned {} steps", plan.steps.len())),
            Event::StepFinished { status: zizou_agent::StepStatus::Done, .. } => {}
            Event::CacheMissed { .. } | Event::Tried { .. } => {}
            _ if event.is_transient() => {}
            _ => complain(event),
        }
    }
}

fn first_line(text: &str) -> String {
    format!("{:.200}", text.trim_start().lines().next().unwrap_or_default())
}

fn conclude(outcome: &Outcome, as_json: bool) -> ExitCode {
    if as_json {
        say_json(&ResultLine { outcome });
    } else {
        if !outcome.text.is_empty() {
            say(&outcome.text);
        }
        summarise(outcome);
    }
    if let Some(problem) = &outcome.problem {
        complain(format_args!("zizou: {problem}"));
    }
    ExitCode::from(match outcome.status {
        Status::Done | Status::Planned => 0,
        Status::Error => 3,
        Status::Cancelled => 130,
        _ => 1,
    })
}

fn summarise(Outcome { status, route, files, evidence, usage, .. }: &Outcome) {
    files.iter().for_each(complain);
    if *status == Status::Planned {
        complain("to run this plan: zizou --continue --yes -p continue");
    } else if files.is_empty() && matches!(route, Route::Build | Route::Plan) {
        complain("no files changed");
    }
    let (sent, received) = (compact_count(usage.tokens.prompt()), compact_count(usage.tokens.output));
    let badge = evidence.map(|evidence| format!(" · {}", evidence.label())).unwrap_or_default();
    complain(format_args!(
        "{status}{badge} · calls {} · in {sent} · out {received} · cost {}",
        usage.calls, usage.cost
    ));
}
