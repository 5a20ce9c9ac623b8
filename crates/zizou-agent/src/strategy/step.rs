//! One step: the loop, verification, and repairs.

use super::TurnContext;
use crate::agent_loop;
use crate::attempt::{Attempt, Mark};
use crate::checks::{Checks, Work, needed_refusal};
use crate::clip;
use crate::event::Event;
use crate::log::{Log, UserRequest};
use crate::outcome::StepStatus;
use crate::plan::OpenPlan;
use crate::stop::Stop;

const MAX_REPAIRS: usize = 2;

/// What a step is to do.
#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    /// All that a prompt asks for.
    Whole { prompt: &'a str },
    /// One step of a plan. If `is_resumed`, an earlier turn may have done some of it.
    OfPlan { open: &'a OpenPlan, position: usize, is_resumed: bool },
}

pub(super) enum StepEnd {
    Done,
    /// Verification failed, for this reason.
    Unverified(String),
    /// This call was needed, and not allowed.
    Refused(String),
}

impl Task<'_> {
    fn id(&self) -> &str {
        match self {
            Self::Whole { .. } => "1",
            Self::OfPlan { open, position, .. } => &open.plan.steps[*position].id,
        }
    }

    fn title(&self) -> String {
        match self {
            Self::Whole { prompt } => clip::title(prompt),
            Self::OfPlan { open, position, .. } => open.plan.steps[*position].title.clone(),
        }
    }

    /// Its number from 1, and how many steps there are.
    fn place(&self) -> (usize, usize) {
        match self {
            Self::Whole { .. } => (1, 1),
            Self::OfPlan { open, position, .. } => (position + 1, open.plan.steps.len()),
        }
    }

    fn is_last(&self) -> bool {
        match self {
            Self::Whole { .. } => true,
            Self::OfPlan { open, position, .. } => {
                open.plan.steps[position + 1..].iter().all(|step| step.status.is_some())
            }
        }
    }

    /// The task in words, with whatever the user has added to it.
    fn goal(&self, request: &UserRequest) -> String {
        match self {
            Self::Whole { .. } => request.whole(),
            Self::OfPlan { open, position, .. } => {
                let text =
                    format!("{}\n(This is one step of a plan for: {})", open.plan.steps[*position], open.request);
                UserRequest { text, ..request.clone() }.whole()
            }
        }
    }
}

impl StepEnd {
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

/// Reports the end of a step when it is dropped, so that a cancelled step has one too.
struct RunningStep<'a> {
    id: &'a str,
    status: StepStatus,
    log: &'a Log,
}

impl Drop for RunningStep<'_> {
    fn drop(&mut self) {
        self.log.emit(Event::StepFinished { id: self.id.to_owned(), status: self.status });
    }
}

/// Runs the thread's current request as one undo step.
pub(super) async fn run(turn: &TurnContext, task: Task<'_>, attempt: &mut Attempt) -> Result<StepEnd, Stop> {
    let log = &turn.services.log;
    let title = task.title();
    let (number, total) = task.place();
    let tier = turn.models.main.info().tier;
    log.emit(Event::StepStarted { id: task.id().to_owned(), title: title.clone(), number, total, tier });
    let mut running = RunningStep { id: task.id(), status: StepStatus::Failed, log };

    attempt.calls.clear();
    let start = attempt.changes.mark();
    match task {
        Task::OfPlan { is_resumed: true, .. } => attempt.changes.add(attempt.workspace.tracker().resume_step(&title)),
        _ => attempt.workspace.tracker().begin_step(&title),
    }
    let end = build_and_repair(turn, task, start, attempt).await?;
    running.status = end.status();
    Ok(end)
}

async fn build_and_repair(
    turn: &TurnContext,
    task: Task<'_>,
    start: Mark,
    attempt: &mut Attempt,
) -> Result<StepEnd, Stop> {
    let builder = turn.builder(attempt);
    let project_check = turn.project_check.as_deref();
    let checks = Checks { services: &turn.services, models: &turn.models, builder: &builder, project_check };
    let mut failures: Vec<String> = Vec::new();
    loop {
        let changes_before = attempt.changes.since(start);
        let answer = agent_loop::run(&turn.services, &builder, attempt).await?.into_answer();
        let changes = attempt.changes.since(start);
        if let Some(refused) = needed_refusal(&attempt.calls, !changes.is_empty()) {
            return Ok(StepEnd::Refused(refused.call.title()));
        }
        let has_tried = !changes.is_empty() || attempt.calls.iter().any(|record| record.call.means_to_change_files());
        if matches!(task, Task::Whole { .. }) && !has_tried {
            return Ok(StepEnd::Done);
        }

        let repair_changed_nothing = !failures.is_empty() && changes == changes_before;
        let goal = task.goal(attempt.thread.request());
        let work = Work { id: task.id(), goal, changes, answer: &answer, is_last: task.is_last() };
        let verdict = checks.verify(&work, attempt).await?;
        if verdict.passed {
            return Ok(StepEnd::Done);
        }
        if repair_changed_nothing || failures.contains(&verdict.reason) || failures.len() == MAX_REPAIRS {
            return Ok(StepEnd::Unverified(verdict.reason));
        }
        attempt.thread.note_text(format!(
            "<verification-failed>\n{}\n</verification-failed>\n\
             Put this right. If it cannot or should not be done, change nothing and say why.",
            verdict.reason
        ));
        failures.push(verdict.reason);
    }
}
