//! One step, as the user and the undo record see it.

use super::task::{StepEnd, Task};
use super::{TurnContext, ladder};
use crate::attempt::Attempt;
use crate::event::Event;
use crate::log::Log;
use crate::outcome::StepStatus;
use crate::stop::Stop;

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
    let info = turn.models.main.info();
    let (model, tier) = (info.id.clone(), info.tier);
    log.emit(Event::StepStarted { id: task.id().to_owned(), title: title.clone(), number, total, tier, model });
    let mut running = RunningStep { id: task.id(), status: StepStatus::Failed, log };

    attempt.calls.clear();
    let start = attempt.changes.mark();
    match task {
        Task::OfPlan { is_resumed: true, .. } => attempt.changes.add(attempt.workspace.tracker().resume_step(&title)),
        _ => attempt.workspace.tracker().begin_step(&title),
    }
    let end = ladder::climb(turn, task, start, attempt).await?;
    running.status = end.status();
    Ok(end)
}
