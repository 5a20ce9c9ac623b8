//! Judging a step: by code first, and then by one model call on the real diff.

mod parses;
mod project_check;
mod unmade;
mod verdict;

pub(crate) use project_check::ProjectCheck;
pub(crate) use unmade::needed_refusal;
use zizou_journal::ChangeSet;

use crate::attempt::Attempt;
use crate::event::{Event, Judge};
use crate::models::Models;
use crate::role::Role;
use crate::services::Services;
use crate::stop::Stop;

const MAX_QUOTED_BYTES: usize = 3_000;

/// A step, as it is put before the checks.
pub(crate) struct Work<'a> {
    pub(crate) id: &'a str,
    /// What it was meant to do.
    pub(crate) goal: String,
    pub(crate) changes: ChangeSet,
    /// What the model said of it.
    pub(crate) answer: &'a str,
    /// Whether no other step follows. Halfway through a plan the project's check is often red, and rightly so.
    pub(crate) is_last: bool,
}

/// Who judges a step.
pub(crate) struct Checks<'a> {
    pub(crate) services: &'a Services,
    pub(crate) models: &'a Models,
    pub(crate) builder: &'a Role,
    pub(crate) project_check: Option<&'a ProjectCheck>,
}

pub(crate) struct Verdict {
    pub(crate) passed: bool,
    pub(crate) judge: Judge,
    pub(crate) reason: String,
}

/// A fault that code has found. No model can overrule it.
struct Fault(String);

impl Checks<'_> {
    pub(crate) async fn verify(&self, work: &Work<'_>, attempt: &mut Attempt) -> Result<Verdict, Stop> {
        let verdict = match self.judge_by_code(work, attempt).await {
            Ok(remarks) => self.judge_by_model(work, &remarks, attempt).await?,
            Err(Fault(reason)) => Verdict { passed: false, judge: Judge::Code, reason },
        };
        self.services.log.emit(Event::Verified {
            id: work.id.to_owned(),
            passed: verdict.passed,
            judge: verdict.judge,
            reason: verdict.reason.clone(),
            tier: self.builder.info().tier,
        });
        Ok(verdict)
    }

    /// The first fault, or else what the model that gives the verdict should know.
    async fn judge_by_code(&self, work: &Work<'_>, attempt: &mut Attempt) -> Result<Vec<String>, Fault> {
        parses::check(&work.changes, &attempt.workspace)?;
        let mut remarks = unmade::check(&attempt.calls)?;
        if let Some(check) = self.project_check.filter(|_| work.is_last && !attempt.changes.all().is_empty()) {
            remarks.extend(check.judge(&self.services.dispatcher, self.builder, attempt).await?);
        }
        Ok(remarks)
    }
}
