//! What a turn's events add up to.

use std::mem;

use zizou_ledger::{Call, Stage, Usage};

use crate::choices::Route;
use crate::event::{Event, Origin};
use crate::outcome::{AttemptOutcome, Outcome, Status, StepOutcome, StepStatus};

/// The part of an outcome that the events tell, for a turn that set out on `route`.
pub(crate) fn outcome_of(events: &[Event], route: Route) -> Outcome {
    let mut outcome = Outcome { route, attempts: attempts(events), ..Outcome::default() };
    for event in events {
        if let Event::ToolStarted { origin, .. } = event.innermost() {
            outcome.tool_calls += u64::from(*origin != Origin::Harness);
            outcome.fallbacks += u64::from(*origin == Origin::Fallback);
        }
        match event {
            Event::Routed { route, .. } => outcome.route = *route,
            Event::Planned { .. } => outcome.route = Route::Plan,
            Event::Usage { call, .. } => {
                outcome.usage.add(call);
                if call.stage == Stage::Plan {
                    outcome.route = Route::Plan;
                }
            }
            Event::Message { text } if !text.is_empty() => outcome.text.clone_from(text),
            Event::StepFinished { id, status } => outcome.steps.push(StepOutcome { id: id.clone(), status: *status }),
            Event::Escalated { reason } => outcome.escalation = Some(*reason),
            _ => {}
        }
    }
    outcome
}

/// Each attempt at a step, with what it spent.
pub(crate) fn attempts(events: &[Event]) -> Vec<AttemptOutcome> {
    let mut ended = Vec::new();
    let mut open: Option<OpenAttempt<'_>> = None;
    for event in events {
        match (event, &mut open) {
            (Event::StepStarted { model, .. }, _) => open = Some(OpenAttempt::by(model)),
            (Event::Usage { call, task }, Some(open)) => open.calls.push((task.as_ref(), call)),
            (Event::Tried { task, model, status }, Some(open)) => {
                open.had_tries = true;
                ended.push(attempt_outcome(
                    model,
                    *status,
                    open.calls.extract_if(.., |(maker, _)| *maker == Some(task)),
                ));
            }
            (Event::HandedOn { to, .. }, Some(open)) => {
                ended.extend(mem::replace(open, OpenAttempt::by(to)).close(Status::Failed));
            }
            (Event::StepFinished { status, .. }, open) => {
                let status = if *status == StepStatus::Done { Status::Done } else { Status::Failed };
                ended.extend(open.take().and_then(|open| open.close(status)));
            }
            _ => {}
        }
    }
    ended
}

/// A call, and the task whose subagent or try made it.
type TaskCall<'e> = (Option<&'e String>, &'e Call);

struct OpenAttempt<'e> {
    model: &'e str,
    calls: Vec<TaskCall<'e>>,
    had_tries: bool,
}

impl<'e> OpenAttempt<'e> {
    fn by(model: &'e str) -> Self {
        Self { model, calls: Vec::new(), had_tries: false }
    }

    /// `None` if tries side by side did all of its work.
    fn close(self, status: Status) -> Option<AttemptOutcome> {
        (!self.had_tries || !self.calls.is_empty()).then(|| attempt_outcome(self.model, status, self.calls))
    }
}

fn attempt_outcome<'e>(model: &str, status: Status, calls: impl IntoIterator<Item = TaskCall<'e>>) -> AttemptOutcome {
    let mut usage = Usage::default();
    calls.into_iter().for_each(|(_, call)| usage.add(call));
    AttemptOutcome { model: model.to_owned(), status, usage }
}
