//! One step: rounds of tool calls, verification, and repairs.

use zizou_ledger::Stage;
use zizou_providers::Message;

use super::verify::{Verdict, verify};
use crate::constrained::Guide;
use crate::dispatch::{Setback, Watch};
use crate::harness::Harness;
use crate::outcome::Stop;
use crate::thread::Thread;
use crate::{Event, Plan, Step, StepStatus, clip};

const MAX_ROUNDS: usize = 150;
const MAX_REPAIRS: usize = 2;

/// What a step is to do.
pub(crate) struct Task {
    /// The user's words.
    pub(crate) request: String,
    /// The part of them that this is, in a plan.
    pub(crate) step: Option<Step>,
    pub(super) title: String,
    pub(super) id: String,
    number: usize,
    total: usize,
    /// Whether no other step follows.
    pub(super) is_last: bool,
    /// Whether an earlier turn may have done some of it.
    pub(super) is_resumed: bool,
    /// Whether it was routed to chat.
    pub(crate) is_small_talk: bool,
}

impl Task {
    pub(super) fn whole(request: &str) -> Self {
        let (title, id) = (clip::title(request), "1".to_owned());
        Self {
            request: request.to_owned(),
            step: None,
            title,
            id,
            number: 1,
            total: 1,
            is_last: true,
            is_resumed: false,
            is_small_talk: false,
        }
    }

    pub(super) fn step(request: &str, plan: &Plan, position: usize) -> Self {
        let step = &plan.steps[position];
        Self {
            request: request.to_owned(),
            step: Some(step.clone()),
            title: step.title.clone(),
            id: step.id.clone(),
            number: position + 1,
            total: plan.steps.len(),
            is_last: plan.steps[position + 1..].iter().all(|later| later.status.is_some()),
            is_resumed: false,
            is_small_talk: false,
        }
    }
}

/// How a step ended.
pub(super) enum Finish {
    Done,
    Unverified(String),
    Refused(String),
}

impl Finish {
    pub(super) fn status(&self) -> StepStatus {
        if matches!(self, Self::Done) { StepStatus::Done } else { StepStatus::Failed }
    }

    pub(super) fn problem(self) -> Option<String> {
        match self {
            Self::Done => None,
            Self::Unverified(reason) => Some(format!("verification failed: {reason}")),
            Self::Refused(call) => Some(format!("`{call}` was needed and not allowed")),
        }
    }
}

/// Runs the thread's current request as one undo step. Also returns how many files it touched.
pub(super) async fn build_step(
    harness: &mut Harness,
    thread: &mut Thread,
    task: &Task,
) -> Result<(Finish, usize), Stop> {
    let Task { id, title, number, total, .. } = task;
    let tier = harness.models.info().tier;
    harness.reporter.emit(Event::StepStarted {
        id: id.clone(),
        title: title.clone(),
        number: *number,
        total: *total,
        tier,
    });
    let mut watch = Watch::default();
    match task.is_resumed {
        true => watch.changes = harness.dispatcher.workspace.tracker().resume_step(title),
        false => harness.dispatcher.workspace.tracker().begin_step(title),
    }
    let finish = build_and_repair(harness, thread, task, &mut watch).await;
    let status = finish.as_ref().map_or(StepStatus::Failed, Finish::status);
    harness.reporter.emit(Event::StepFinished { id: id.clone(), status });
    Ok((finish?, watch.changes.files().count()))
}

async fn build_and_repair(
    harness: &mut Harness,
    thread: &mut Thread,
    task: &Task,
    watch: &mut Watch,
) -> Result<Finish, Stop> {
    let mut guide = Guide::default();
    let mut failures: Vec<String> = Vec::new();
    loop {
        let changes_before = watch.changes.clone();
        let answer = guided_rounds(harness, thread, task, watch, &mut guide).await?;
        match &watch.setback {
            Some(Setback::RefusedWrite(call)) => return Ok(Finish::Refused(call.clone())),
            Some(Setback::RefusedCommand(call)) if watch.changes.is_empty() => {
                return Ok(Finish::Refused(call.clone()));
            }
            _ if task.step.is_none() && !watch.tried_to_write && watch.changes.is_empty() => return Ok(Finish::Done),
            _ => {}
        }
        let Verdict::Failed(reason) = verify(harness, task, thread, watch, &answer).await? else {
            return Ok(Finish::Done);
        };
        let is_repeat = failures.contains(&reason) || (!failures.is_empty() && watch.changes == changes_before);
        if is_repeat || failures.len() == MAX_REPAIRS {
            return Ok(Finish::Unverified(reason));
        }
        thread.push(Message::user(format!(
            "<verification-failed>\n{reason}\n</verification-failed>\n\
             Put this right. If it cannot or should not be done, change nothing and say why."
        )));
        guide.repair(&reason);
        failures.push(reason);
    }
}

/// Lets the model work until it replies without a call, and returns that reply.
pub(super) async fn converse(
    harness: &mut Harness,
    thread: &mut Thread,
    task: &Task,
    watch: &mut Watch,
) -> Result<String, Stop> {
    guided_rounds(harness, thread, task, watch, &mut Guide::default()).await
}

async fn guided_rounds(
    harness: &mut Harness,
    thread: &mut Thread,
    task: &Task,
    watch: &mut Watch,
    guide: &mut Guide,
) -> Result<String, Stop> {
    let tools = harness.dispatcher.specs();
    let mut was_silent = false;
    for _ in 0..MAX_ROUNDS {
        let said = match harness.native_reply(thread, Stage::Build, include_str!("build.md"), &tools).await? {
            Some(said) => said,
            None => guide.next_move(harness, thread, task, watch).await?,
        };
        harness.record(thread, &said.message);
        if said.message.calls.is_empty() {
            // Some models have nothing to add to a change. With no change, silence is no answer.
            if !said.message.text.trim().is_empty() || watch.tried_to_write || !watch.changes.is_empty() {
                return Ok(said.message.text);
            }
            if std::mem::replace(&mut was_silent, true) {
                return Err(Stop::Limit("the model gave an empty reply twice; try again, or use another".to_owned()));
            }
            thread.push(Message::user("Your reply was empty. Go on with the work, or give your answer."));
            continue;
        }
        harness.dispatcher.dispatch(&said.message.calls, said.origin, watch, thread).await;
        harness.end_round(thread);
        if watch.is_stuck() {
            return Err(Stop::Limit(
                "the model kept repeating the same calls; reword the request, or use another".to_owned(),
            ));
        }
    }
    Err(Stop::Limit(format!("the step reached its limit of {MAX_ROUNDS} rounds; say `continue` to go on")))
}
