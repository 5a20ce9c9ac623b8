//! One attempt at a step: the loop, verification, and repairs.

use zizou_providers::Profile;

use super::task::{StepEnd, Task};
use super::{TurnContext, guided};
use crate::agent_loop;
use crate::attempt::Attempt;
use crate::changes::Mark;
use crate::checks::{Standard, Work, needed_refusal};
use crate::stop::Stop;

/// What an attempt is given, and what it is held to.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) task: Task<'a>,
    /// Where the step began.
    pub(super) start: Mark,
    pub(super) standard: Standard,
    pub(super) max_repairs: usize,
}

impl<'a> Terms<'a> {
    /// The step as it stands, of which the model has said `answer`.
    pub(super) fn work(&'a self, answer: &'a str, attempt: &Attempt) -> Work<'a> {
        Work {
            id: self.task.id(),
            goal: self.task.goal(attempt.thread.request()),
            start: self.start,
            changes: attempt.changes.since(self.start),
            answer,
            is_last: self.task.is_last(),
        }
    }
}

pub(super) async fn run(turn: &TurnContext, terms: Terms<'_>, attempt: &mut Attempt) -> Result<StepEnd, Stop> {
    let builder = turn.builder(attempt);
    let checks = turn.checks(&builder, terms.standard);
    let is_guided = builder.info().profile == Profile::Small;
    // A guided model has already drawn its drafts against the check.
    let max_repairs = if is_guided { 0 } else { terms.max_repairs };
    let mut failures: Vec<String> = Vec::new();
    loop {
        let changes_before = attempt.changes.since(terms.start);
        let answer = if is_guided {
            let goal = terms.task.goal(attempt.thread.request());
            guided::build(turn, &builder, &goal, attempt).await?
        } else {
            agent_loop::run(&turn.services, &builder, attempt).await?.into_answer()
        };
        let work = terms.work(&answer, attempt);
        if let Some(refused) = needed_refusal(&attempt.calls, !work.changes.is_empty()) {
            return Ok(StepEnd::Refused(refused.call.title()));
        }
        let has_tried = attempt.changes.count_own_files(terms.start) > 0
            || attempt.calls.iter().any(|record| record.call.means_to_change_files());
        if matches!(terms.task, Task::Whole { .. }) && !has_tried && failures.is_empty() {
            return Ok(checks.doubt_answer(&work, attempt).await.map_or(StepEnd::Done, StepEnd::Unverified));
        }

        let verdict = checks.verify(&work, attempt).await?;
        if verdict.passed {
            return Ok(StepEnd::Done);
        }
        let repair_changed_nothing = !failures.is_empty() && work.changes == changes_before;
        if repair_changed_nothing || failures.contains(&verdict.reason) || failures.len() == max_repairs {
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
