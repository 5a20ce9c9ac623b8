//! Judging a step: by code first, and then by one model call on the real diff.

mod lower_rung;
mod parses;
mod project_check;
mod test_changes;
mod unmade;
mod verdict;

pub(crate) use project_check::ProjectCheck;
use test_changes::TestChanges;
pub(crate) use unmade::needed_refusal;
use zizou_journal::ChangeSet;

use crate::attempt::Attempt;
use crate::changes::Mark;
use crate::event::{Event, Judge};
use crate::models::Models;
use crate::plan::Baseline;
use crate::role::Role;
use crate::services::Services;
use crate::stop::Stop;

const MAX_QUOTED_BYTES: usize = 3_000;

/// A step, as it is put before the checks.
pub(crate) struct Work<'a> {
    pub(crate) id: &'a str,
    /// What it was meant to do.
    pub(crate) goal: String,
    pub(crate) start: Mark,
    /// The net effect of all since `start`.
    pub(crate) changes: ChangeSet,
    /// What the model said of it.
    pub(crate) answer: &'a str,
    /// Whether no other step follows. Halfway through a plan the project's check is often red, and rightly so.
    pub(crate) is_last: bool,
}

/// All that is needed to judge a step.
pub(crate) struct Checks<'a> {
    pub(crate) services: &'a Services,
    pub(crate) models: &'a Models,
    pub(crate) builder: &'a Role,
    pub(crate) project_check: &'a ProjectCheck,
    pub(crate) standard: Standard,
}

/// How strictly a step is judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standard {
    /// Doubtful work passes, since a false alarm wastes the user's time.
    Usual,
    /// Doubtful work fails. A better model can take it over, so a false alarm costs only money.
    Strict,
}

pub(crate) struct Verdict {
    pub(crate) passed: bool,
    pub(crate) judge: Judge,
    pub(crate) reason: String,
}

/// A fault that code has found. No model can overrule it.
struct Fault(String);

impl Verdict {
    fn by_code(passed: bool, reason: impl Into<String>) -> Self {
        Self { passed, judge: Judge::Code, reason: reason.into() }
    }
}

impl Checks<'_> {
    pub(crate) async fn verify(&self, work: &Work<'_>, attempt: &mut Attempt) -> Result<Verdict, Stop> {
        let tests = TestChanges::of(&work.changes, &attempt.workspace);
        let verdict = match self.judge_by_code(work, &tests, attempt).await? {
            Ok(remarks) => self.judge_by_model(work, &remarks, attempt).await?,
            Err(Fault(reason)) => Verdict::by_code(false, reason),
        };
        if verdict.judge == Judge::Model {
            attempt.changes.add_review();
        }
        self.announce(&verdict, work, &tests, attempt);
        Ok(verdict)
    }

    /// Runs the project's check once more, on work that has passed in a private copy. The copy's tests may have run
    /// the workspace's code, as they do where a Python package is installed as editable.
    pub(crate) async fn confirm(&self, work: &Work<'_>, attempt: &mut Attempt) -> Verdict {
        let verdict = match self.run_project_check(work, attempt).await {
            Ok(_) => Verdict::by_code(true, "this try passed first"),
            Err(Fault(reason)) => Verdict::by_code(false, reason),
        };
        self.announce(&verdict, work, &TestChanges::of(&work.changes, &attempt.workspace), attempt);
        verdict
    }

    /// Why a step that tried to change nothing should not count as an answer, if it should not.
    pub(crate) async fn doubt_answer(&self, work: &Work<'_>, attempt: &mut Attempt) -> Option<String> {
        if self.standard == Standard::Usual
            || self.project_check.take_baseline(&self.services.dispatcher, self.builder, attempt).await != Baseline::Red
        {
            return None;
        }
        let verdict = Verdict::by_code(false, "nothing was changed, and the project's check fails");
        self.announce(&verdict, work, &TestChanges::default(), attempt);
        Some(verdict.reason)
    }

    /// The first fault, or else what the model that gives the verdict should know.
    async fn judge_by_code(
        &self,
        work: &Work<'_>,
        tests: &TestChanges,
        attempt: &mut Attempt,
    ) -> Result<Result<Vec<String>, Fault>, Stop> {
        let usual = async {
            parses::check(&work.changes, &attempt.workspace)?;
            let mut remarks = unmade::check(&attempt.calls)?;
            remarks.extend(self.run_project_check(work, attempt).await?);
            remarks.extend(tests.weakening().map(|how| format!("Note that {how}.")));
            Ok(remarks)
        };
        Ok(match usual.await {
            Ok(remarks) if self.standard == Standard::Strict => {
                self.strict_fault(work, tests, attempt).await?.map_or(Ok(remarks), Err)
            }
            other => other,
        })
    }

    async fn run_project_check(&self, work: &Work<'_>, attempt: &mut Attempt) -> Result<Option<String>, Fault> {
        if !work.is_last || attempt.changes.all().is_empty() {
            return Ok(None);
        }
        self.project_check.judge(&self.services.dispatcher, self.builder, attempt).await
    }

    fn announce(&self, verdict: &Verdict, work: &Work<'_>, tests: &TestChanges, attempt: &Attempt) {
        self.services.log.emit(Event::Verified {
            id: work.id.to_owned(),
            passed: verdict.passed,
            judge: verdict.judge,
            reason: verdict.reason.clone(),
            tier: self.builder.info().tier,
            evidence: attempt.changes.evidence(),
            weakened_tests: tests.weakening(),
        });
    }
}
