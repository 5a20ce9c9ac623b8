//! Going through the history, with several changes on trial at once.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::PathBuf;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use globset::GlobSet;

use super::candidate::Candidate;
use super::head::Findings;
use super::history::Commit;
use super::prompt::{Drafter, Prompt};
use super::summary::TERSE_TAG;
use super::test_command::ProjectTests;
use super::trial::{Grading, Rejection, Trial};
use super::verdicts::Verdicts;
use super::{Dropped, Mined};
use crate::git::Repository;
use crate::task::{Budget, Source};
use crate::test_files::FileRole;
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Task};

const MINED_TAG: &str = "mined";
const MODEL_WRITTEN_TAG: &str = "model-written";
/// After so many changes in a row whose tests do not run, the history has outlived today's dependencies.
const MAX_BROKEN_IN_A_ROW: usize = 15;

pub(super) struct Search<'a> {
    pub(super) repository: &'a Repository,
    pub(super) tests: &'a ProjectTests,
    pub(super) findings: Findings,
    pub(super) verdicts: Verdicts,
    pub(super) folder: PathBuf,
    /// If it is empty, every path counts.
    pub(super) paths: GlobSet,
    pub(super) setup: Option<String>,
    pub(super) timeout: NonZeroU32,
    pub(super) limit: usize,
    pub(super) drafter: Option<Drafter>,
}

/// A change whose tests are yet to be run.
struct Draft {
    candidate: Candidate,
    prompt: Prompt,
    /// The task so far, without its prompt and its grading.
    task: Task,
    command: String,
}

impl Search<'_> {
    /// No more trials are under way than tasks are wanted, so the newest are kept whichever trial ends first.
    pub(super) async fn run(
        &self,
        commits: Vec<Commit>,
        mut free_lanes: Vec<WorkspaceFactory>,
        mined: &mut Mined,
        observe: &mut impl FnMut(&Mined),
    ) -> Result<(), EvalError> {
        let mut commits = commits.into_iter();
        let mut in_merges = HashSet::new();
        let mut trials = FuturesUnordered::new();
        let mut broken_in_a_row = 0;
        loop {
            while mined.kept + trials.len() < self.limit && !free_lanes.is_empty() && !mined.gave_up {
                let Some(commit) = commits.next() else { break };
                if let Some(draft) = self.consider(&commit, &mut in_merges, mined) {
                    mined.testing = Some(draft.task.intent.clone());
                    observe(mined);
                    trials.extend(free_lanes.pop().map(|lane| self.try_out(lane, draft)));
                }
            }
            let Some((lane, draft, outcome)) = trials.next().await else { return Ok(()) };
            free_lanes.push(lane);
            match outcome {
                Ok(task) => {
                    task.write_if_absent(&self.folder)?;
                    self.verdicts.save(&draft.candidate.fix, None, "")?;
                    mined.keep(task.id(), is_terse(&task));
                    broken_in_a_row = 0;
                }
                Err(Rejection::Dropped(reason, output)) => {
                    // Another model, or another try, may write a better prompt.
                    if reason != Dropped::NoDescription {
                        self.verdicts.save(&draft.candidate.fix, Some(reason), &output)?;
                    }
                    mined.drop_commit(reason, &draft.task.intent, &output);
                    let is_broken = matches!(reason, Dropped::FailedAfter | Dropped::SetUpFailed | Dropped::TimedOut);
                    broken_in_a_row = if is_broken { broken_in_a_row + 1 } else { 0 };
                    mined.gave_up |= broken_in_a_row >= MAX_BROKEN_IN_A_ROW;
                }
                Err(Rejection::Error(error)) => return Err(error),
            }
        }
    }

    /// Counts a commit whose fate is known without running anything, and else drafts its task.
    fn consider(&self, commit: &Commit, in_merges: &mut HashSet<String>, mined: &mut Mined) -> Option<Draft> {
        let is_wanted = |path: &PathBuf| FileRole::of(path) == FileRole::Source && self.paths.is_match(path);
        let verdict = self.verdicts.earlier(&commit.id);
        let was_kept = verdict.is_some_and(|verdict| verdict.dropped.is_none());
        if (in_merges.contains(&commit.id) && !was_kept)
            || !(self.paths.is_empty() || commit.paths.iter().any(is_wanted))
        {
            return None;
        }
        let candidate = match Candidate::of(self.repository, commit) {
            Ok(candidate) => candidate,
            Err(reason) => {
                mined.drop_commit(reason, &format!("{} {}", commit.short_id(), commit.subject), "");
                return None;
            }
        };
        let merged = commit.merged(self.repository);
        // An earlier release mined a merge's commits one by one, and the same change must not be a task twice.
        if merged.iter().any(|id| self.verdicts.earlier(id).is_some_and(|verdict| verdict.dropped.is_none())) {
            return None;
        }
        in_merges.extend(merged);

        let title = format!("{} {}", commit.short_id(), candidate.subject());
        let task = Task::named(&title);
        match verdict.map(|verdict| (verdict.dropped, &verdict.output)) {
            Some((Some(reason), output)) => mined.drop_commit(reason, &title, output),
            Some((None, _)) if task.path_in(&self.folder).exists() => {
                mined.keep(task.id(), Task::read(&task.path_in(&self.folder)).is_ok_and(|task| is_terse(&task)));
            }
            Some((None, _)) => mined.drop_commit(Dropped::Deleted, &title, ""),
            None => {
                let prompt = Prompt::of(self.repository, &candidate);
                if prompt.has_request() || self.drafter.is_some() {
                    return Some(self.draft(commit, candidate, prompt, title));
                }
                mined.drop_commit(Dropped::NoDescription, &title, "");
            }
        }
        None
    }

    fn draft(&self, commit: &Commit, candidate: Candidate, prompt: Prompt, title: String) -> Draft {
        let tests = self.tests.at(self.repository, &candidate.fix);
        let is_narrowed = self.findings.is_slow && tests.can_be_narrowed();
        let command = if is_narrowed { tests.narrowed(&candidate.test_files()) } else { tests.whole() };

        let mut task = Task::named(&title);
        task.intent = title;
        task.tags = vec![MINED_TAG.to_owned()];
        task.requires = tests.programs();
        task.check = Some(self.tests.at(self.repository, &candidate.base).visible());
        task.setup = self.setup.clone();
        task.budget.max_seconds = self.timeout;
        task.source = Some(Source {
            repository: (!self.folder.starts_with(&self.repository.0)).then(|| self.repository.0.clone()),
            base: candidate.base.clone(),
            fix: candidate.fix.clone(),
            date: commit.date,
            files: Some(candidate.sources.len()),
            lines: Some(candidate.lines),
            generated: self.findings.generated.clone(),
            prompt_by: None,
        });
        Draft { candidate, prompt, task, command }
    }

    async fn try_out(
        &self,
        lane: WorkspaceFactory,
        draft: Draft,
    ) -> (WorkspaceFactory, Draft, Result<Task, Rejection>) {
        let outcome = self.complete(&lane, &draft).await;
        (lane, draft, outcome)
    }

    async fn complete(&self, workspaces: &WorkspaceFactory, draft: &Draft) -> Result<Task, Rejection> {
        let trial = Trial {
            workspaces,
            task: &draft.task,
            command: &draft.command,
            has_names: self.findings.has_names,
            sources: &draft.candidate.sources,
        };
        let grading = trial.run().await?;
        let mut task = draft.task.clone();
        task.budget = Budget::LARGE;
        match grading {
            Grading::Named(tests) => task.tests = Some(tests),
            Grading::ByStatus(assertion) => task.assertions.push(assertion),
        }

        let mut prompt = draft.prompt.clone();
        if let Some(drafter) = &self.drafter {
            let issue = drafter.write_issue(&draft.candidate).await?;
            prompt = prompt.with_issue(&issue, &draft.candidate);
            if !prompt.has_request() {
                return Err(Rejection::Dropped(Dropped::NoDescription, issue));
            }
            task.tags.push(MODEL_WRITTEN_TAG.to_owned());
            if let Some(source) = &mut task.source {
                source.prompt_by = Some(drafter.model_name().to_owned());
            }
        }
        if prompt.is_terse() {
            task.tags.push(TERSE_TAG.to_owned());
        }
        task.prompt = prompt.text(task.check.as_deref().unwrap_or_default());
        Ok(task)
    }
}

fn is_terse(task: &Task) -> bool {
    task.tags.iter().any(|tag| tag == TERSE_TAG)
}
