//! Giving a step to one model after another, and to each several times, until an attempt passes.

use std::sync::Arc;

use zizou_journal::RevertError;
use zizou_providers::ErrorKind;
use zizou_tools::Seen;

use super::repair::{self, Terms};
use super::task::{StepEnd, Task};
use super::{TurnContext, race};
use crate::attempt::Attempt;
use crate::changes::Mark;
use crate::checks::Standard;
use crate::clip;
use crate::event::Event;
use crate::log::Thread;
use crate::models::Models;
use crate::plan::Baseline;
use crate::stop::Stop;

/// The most attempts that each model can be given at a step.
pub const MAX_TRIES: usize = 16;
const MAX_REPAIRS: usize = 2;
/// A fresh attempt does more good than a second repair.
const MAX_REPAIRS_BEFORE_ANOTHER: usize = 1;
const MAX_REASON_BYTES: usize = 600;

/// Who may take a step over from the turn's model.
#[derive(Clone)]
pub(crate) struct Ladder {
    /// The further rungs, from cheap to dear.
    pub(crate) above: Vec<Arc<Models>>,
    /// How many attempts each rung has.
    pub(crate) tries: usize,
    /// Whether even the top rung gets a lower rung's checks, so that an eval can measure it as one.
    pub(crate) judges_as_lower_rung: bool,
}

impl Ladder {
    /// Whether a failed attempt is followed by another.
    pub(crate) fn has_second_chances(&self) -> bool {
        self.is_below_top() || self.tries > 1
    }

    fn is_below_top(&self) -> bool {
        !self.above.is_empty() || self.judges_as_lower_rung
    }
}

/// Why an attempt gives way to another.
enum Failure {
    /// Its work is wrong or unfinished.
    Work(String),
    /// Its provider failed, which says nothing against the work so far.
    Provider(String),
}

impl Failure {
    fn of(ended: &Result<StepEnd, Stop>) -> Option<Self> {
        match ended {
            Ok(StepEnd::Unverified(reason)) | Err(Stop::Stuck(reason) | Stop::Failed(reason)) => {
                Some(Self::Work(reason.clone()))
            }
            Err(Stop::Provider(error)) if error.kind != ErrorKind::Declined => Some(Self::Provider(error.to_string())),
            _ => None,
        }
    }
}

pub(super) async fn climb(
    turn: &TurnContext,
    task: Task<'_>,
    start: Mark,
    attempt: &mut Attempt,
) -> Result<StepEnd, Stop> {
    let mut turn = turn.clone();
    let mut tries_left = turn.ladder.tries;
    let mut checkpoint = turn.ladder.has_second_chances().then(|| Checkpoint::take(&turn, attempt));
    loop {
        let ended = try_rung(&turn, task, start, &mut tries_left, attempt).await;
        let (Some(failure), Some(checkpoint)) = (Failure::of(&ended), &mut checkpoint) else { return ended };
        let from = turn.models.main.info().id.clone();
        if tries_left == 0 || matches!(failure, Failure::Provider(_)) {
            let Some(higher) = turn.one_rung_up() else { return ended };
            turn = higher;
            tries_left = turn.ladder.tries;
        }
        let (reason, rolled_back) = match failure {
            Failure::Provider(reason) => (reason, false),
            Failure::Work(reason) => match checkpoint.prepare_next_attempt(&reason, &turn, attempt) {
                Ok(rolled_back) => (reason, rolled_back),
                Err(error) => return Ok(StepEnd::Unverified(format!("{reason}\n{}", not_handed_on(&error)))),
            },
        };
        attempt.calls.clear();
        turn.announce_handover(from, reason, rolled_back);
    }
}

/// Makes one try on the turn's rung, or all of them side by side, and counts them off.
async fn try_rung(
    turn: &TurnContext,
    task: Task<'_>,
    start: Mark,
    tries_left: &mut usize,
    attempt: &mut Attempt,
) -> Result<StepEnd, Stop> {
    let is_below_top = turn.ladder.is_below_top();
    let terms = Terms {
        task,
        start,
        standard: if is_below_top { Standard::Strict } else { Standard::Usual },
        max_repairs: if is_below_top || *tries_left > 1 { MAX_REPAIRS_BEFORE_ANOTHER } else { MAX_REPAIRS },
    };
    if *tries_left == turn.ladder.tries
        && let Some(ended) = race::run(turn, terms, attempt).await
    {
        *tries_left = 0;
        return ended;
    }
    *tries_left -= 1;
    repair::run(turn, terms, attempt).await
}

fn not_handed_on(error: &RevertError) -> String {
    let cause = match error {
        RevertError::Conflict(files) | RevertError::Doubtful(files) => {
            format!("{} changed meanwhile", clip::title(&files.join(", ")))
        }
        other => other.to_string(),
    };
    format!("No further attempt was made, because this one could not be taken back: {cause}")
}

/// The state that a fresh attempt starts from.
struct Checkpoint {
    files: zizou_journal::Mark,
    changes: Mark,
    thread: Thread,
    seen: Seen,
    baseline: Baseline,
    running_jobs: usize,
}

impl Checkpoint {
    fn take(turn: &TurnContext, attempt: &Attempt) -> Self {
        Self {
            files: attempt.workspace.tracker().mark(),
            changes: attempt.changes.mark(),
            thread: attempt.thread.detached(),
            seen: attempt.seen.detached(),
            baseline: turn.project_check.baseline(),
            running_jobs: attempt.workspace.running_jobs(),
        }
    }

    /// Readies `attempt` for the next model, after it has failed for `reason`. Returns whether it was rolled back.
    fn prepare_next_attempt(
        &mut self,
        reason: &str,
        turn: &TurnContext,
        attempt: &mut Attempt,
    ) -> Result<bool, RevertError> {
        let reason = clip::middle(reason, MAX_REASON_BYTES);
        let lasting = attempt.changes.lasting_call(self.changes).map(|call| format!("`{call}` cannot be taken back"));
        let has_job = attempt.workspace.running_jobs() > self.running_jobs;
        if let Some(why) = lasting.or_else(|| has_job.then(|| "a background job is still running".to_owned())) {
            attempt.thread.note_text(format!(
                "<handed-over>The work above failed: {reason}\nIt stays as it is, since {why}. \
                 Finish the request from there.</handed-over>"
            ));
            *self = Self::take(turn, attempt);
            return Ok(false);
        }
        let mut tracker = attempt.workspace.tracker();
        tracker.roll_back(self.files)?;
        tracker.take_changes();
        attempt.changes.go_back_to(self.changes);
        attempt.thread.restore(self.thread.clone());
        attempt.seen = self.seen.detached();
        turn.project_check.set_baseline(self.baseline);
        attempt.thread.note_text(format!(
            "<earlier-attempt>An attempt at this failed, and its changes were taken back: {reason}</earlier-attempt>"
        ));
        Ok(true)
    }
}

impl TurnContext {
    pub(super) fn one_rung_up(&self) -> Option<Self> {
        let (next, above) = self.ladder.above.split_first()?;
        let ladder = Ladder { above: above.to_vec(), ..self.ladder };
        Some(Self { ladder, ..self.on(next) })
    }

    pub(super) fn on_top_rung(&self) -> Self {
        self.on(self.ladder.above.last().unwrap_or(&self.models))
    }

    /// Says that this rung takes the work over from the model `from`.
    pub(super) fn announce_handover(&self, from: String, reason: String, rolled_back: bool) {
        let next = self.models.main.info();
        self.services.log.emit(Event::HandedOn { from, to: next.id.clone(), tier: next.tier, reason, rolled_back });
    }

    fn on(&self, models: &Arc<Models>) -> Self {
        let conventions = self.briefing.standing_conventions(models.main.info());
        Self { models: Arc::clone(models), conventions, ..self.clone() }
    }
}
