//! Several tries side by side, each in a private copy of the workspace. The first that passes is kept.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;
use zizou_providers::{Message, Tier};
use zizou_tools::ToolKind;

use super::TurnContext;
use super::repair::{self, Terms};
use super::task::StepEnd;
use crate::attempt::Attempt;
use crate::call::Call;
use crate::changes::Mark;
use crate::dispatch::{Advice, Hook, HookContext};
use crate::event::{Event, Origin};
use crate::log::Log;
use crate::outcome::Status;
use crate::private_copy::PrivateCopy;
use crate::stop::Stop;

/// What a try is called where it is shown as a call.
const TRY: &str = "try";

/// A try that has ended.
struct FinishedTry {
    attempt: Attempt,
    copy: PrivateCopy,
    ended: Result<StepEnd, Stop>,
}

/// Runs the rung's tries, and leaves `attempt` as if it had made the one that passed, or else the last that failed.
/// `None` if the tries must be made one after another instead.
pub(super) async fn run(turn: &TurnContext, terms: Terms<'_>, attempt: &mut Attempt) -> Option<Result<StepEnd, Stop>> {
    // A local model serves one request at a time, and a person should not be asked everything several times over.
    if turn.ladder.tries < 2 || turn.models.main.info().tier == Tier::Local || !turn.is_unattended {
        return None;
    }
    turn.project_check.take_baseline(&turn.services.dispatcher, &turn.builder(attempt), attempt).await;
    let log = &turn.services.log;
    let copies = PrivateCopy::several(&attempt.workspace, turn.ladder.tries).await;
    let copies = copies.inspect_err(|error| log.notice(format!("the tries go one after another: {error}"))).ok()?;

    let thread = &attempt.thread;
    let start = |(number, copy): (usize, PrivateCopy)| {
        let own = Attempt { is_in_copy: true, ..Attempt::new(thread.detached(), Arc::clone(copy.workspace())) };
        make_try(turn, Terms { start: Mark::default(), ..terms }, number, own, copy)
    };
    let mut running: FuturesUnordered<_> = (1..).zip(copies).map(start).collect();
    let mut kept: Option<FinishedTry> = None;
    while let Some(finished) = running.next().await {
        match finished.ended {
            Err(Stop::NeedsWorkspace(call)) => {
                log.notice(format!("the tries go one after another, since `{call}` cannot be made in a copy"));
                return None;
            }
            Ok(StepEnd::Done) => {
                kept = Some(finished);
                break;
            }
            Err(_) if kept.is_some() => {}
            _ => kept = Some(finished),
        }
    }
    drop(running);
    Some(adopt(turn, terms, kept?, attempt).await)
}

async fn make_try(
    turn: &TurnContext,
    terms: Terms<'_>,
    number: usize,
    mut attempt: Attempt,
    copy: PrivateCopy,
) -> FinishedTry {
    let mut shown = ShownTry::begin(turn, number);
    let mut services = turn.services.for_subagent(&shown.task, &format!("{TRY} {number}"));
    services.dispatcher = services.dispatcher.for_another_workspace();
    services.dispatcher.hooks.insert(0, Arc::new(StayInCopy));
    let project_check = Arc::new(turn.project_check.detached());
    attempt.thread.note_text("<note>Commands start in the project's root. Name files by relative paths.</note>");
    let ended = repair::run(&TurnContext { services, project_check, ..turn.clone() }, terms, &mut attempt).await;
    (shown.status, shown.problem) = match &ended {
        Ok(StepEnd::Done) => (Status::Done, String::new()),
        Ok(end) => (Status::Failed, end.clone().problem().unwrap_or_default()),
        Err(stop) => (Status::Failed, stop.to_string()),
    };
    FinishedTry { attempt, copy, ended }
}

/// Brings a try's files and conversation into the real ones.
async fn adopt(
    turn: &TurnContext,
    terms: Terms<'_>,
    kept: FinishedTry,
    attempt: &mut Attempt,
) -> Result<StepEnd, Stop> {
    let builder = turn.builder(attempt);
    let changes = kept.attempt.changes.all();
    let workspace = Arc::clone(&attempt.workspace);
    let landing = async { kept.copy.land(&changes, &workspace) };
    let landed = turn.services.dispatcher.hooks_for(&builder, attempt).track(landing).await;
    landed.map_err(|error| Stop::Limit(format!("the try's changes could not be brought in: {error}")))?;
    attempt.changes.add_evidence_of(&kept.attempt.changes);
    attempt.thread.restore(kept.attempt.thread);

    let answer = attempt.thread.messages().last().filter(|last| matches!(last, Message::Assistant(_)));
    let answer = answer.map(Message::text).unwrap_or_default();
    turn.services.log.emit(Event::Message { text: answer.trim().to_owned() });
    if changes.is_empty() || !matches!(kept.ended, Ok(StepEnd::Done)) {
        return kept.ended;
    }
    let verdict = turn.checks(&builder, terms.standard).confirm(&terms.work(&answer, attempt), attempt).await;
    Ok(if verdict.passed { StepEnd::Done } else { StepEnd::Unverified(verdict.reason) })
}

/// Stops a try before it does something that would happen once for each try, or be lost with its copy.
struct StayInCopy;

#[async_trait]
impl Hook for StayInCopy {
    async fn before_call(&self, call: &Call, context: &mut HookContext<'_>) -> Advice {
        let is_elsewhere = |file: &std::path::PathBuf| !context.root().join(file).starts_with(context.root());
        if call.outlasts_undo() || (call.writes() && call.files.iter().any(is_elsewhere)) {
            return Advice::stop(Stop::NeedsWorkspace(call.title()));
        }
        Advice::default()
    }
}

/// Shows a try as a call with a subagent's work in it. Dropping it ends the call, so that a beaten try ends too.
struct ShownTry {
    task: String,
    model: String,
    status: Status,
    problem: String,
    began: Instant,
    log: Log,
}

impl ShownTry {
    fn begin(turn: &TurnContext, number: usize) -> Self {
        let (log, task) = (turn.services.log.clone(), format!("{TRY}_{:08x}", fastrand::u32(..)));
        log.emit(Event::ToolStarted {
            id: task.clone(),
            name: TRY.to_owned(),
            kind: ToolKind::Subagent,
            subject: format!("{TRY} {number} of {}", turn.ladder.tries),
            arguments: Value::Null,
            origin: Origin::Harness,
        });
        let model = turn.models.main.info().id.clone();
        let problem = "it was stopped before its end".to_owned();
        Self { task, model, status: Status::Cancelled, problem, began: Instant::now(), log }
    }
}

impl Drop for ShownTry {
    fn drop(&mut self) {
        self.log.emit(Event::ToolFinished {
            id: self.task.clone(),
            name: TRY.to_owned(),
            ok: self.status == Status::Done,
            output: self.problem.clone(),
            milliseconds: self.began.elapsed().as_millis() as u64,
            files: Vec::new(),
            extent: None,
            tests_failed: false,
        });
        self.log.emit(Event::Tried { task: self.task.clone(), model: self.model.clone(), status: self.status });
    }
}
