//! What a turn's events add up to.

use zizou_ledger::Stage;

use crate::choices::Route;
use crate::event::{Event, Origin};
use crate::outcome::{Outcome, StepOutcome};

/// The part of an outcome that the events tell, for a turn that set out on `route`.
pub(crate) fn outcome_of(events: &[Event], route: Route) -> Outcome {
    let mut outcome = Outcome { route, ..Outcome::default() };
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
