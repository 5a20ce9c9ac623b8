//! Trying the tests at HEAD, to learn whether they work, what they need and how long they take.

use std::time::{Duration, Instant};

use zizou_agent::tools::Ending;

use super::generated::Group;
use super::test_command::CommitTests;
use crate::task::{InsidePath, Source};
use crate::test_run::TestRun;
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Task};

/// A suite that takes no longer is run whole for every commit, which grades more strictly.
const QUICK_SUITE: Duration = Duration::from_secs(5);
/// A suite that can be narrowed need not be seen to its end.
const TIMEOUT_IF_NARROWED: Duration = Duration::from_secs(30);

pub(super) struct Findings {
    /// The ignored files without which tests fail.
    pub(super) generated: Vec<InsidePath>,
    /// Whether each test is reported, or else only the exit status.
    pub(super) has_names: bool,
    pub(super) is_slow: bool,
    /// The first test that fails, although others pass.
    pub(super) failure: Option<String>,
}

pub(super) struct HeadTrial<'a> {
    pub(super) workspaces: &'a WorkspaceFactory,
    /// A task that supplies the set-up step and the time limit of each command.
    pub(super) template: &'a Task,
    pub(super) head: &'a str,
    pub(super) tests: &'a CommitTests<'a>,
}

struct Attempt {
    run: TestRun,
    took: Duration,
    lent: Vec<Group>,
}

/// How well a run went, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Broken,
    /// So many tests passed, and something failed.
    Partial(usize),
    /// It was still running when it was stopped.
    Slow,
    Green,
}

impl HeadTrial<'_> {
    /// The inner error is the output of a run that cannot work.
    pub(super) async fn run(&self, ignored: Vec<Group>) -> Result<Result<Findings, String>, EvalError> {
        let mut best = match self.attempt(Vec::new()).await? {
            Ok(attempt) => attempt,
            Err(failure) => return Ok(Err(failure)),
        };
        if self.health(&best.run) < Health::Slow && !ignored.is_empty() {
            best = self.with_needed_files(best, ignored).await?;
        }
        let health = self.health(&best.run);
        if health == Health::Broken {
            return Ok(Err(best.run.first_failure()));
        }
        Ok(Ok(Findings {
            generated: best.lent.concat(),
            has_names: self.tests.has_known_runner() || !best.run.results.is_empty(),
            is_slow: best.took > QUICK_SUITE,
            failure: matches!(health, Health::Partial(_)).then(|| best.run.first_failure()),
        }))
    }

    /// An ignored file may hold the newest code, and so the answers. Only those that make tests pass are lent.
    async fn with_needed_files(&self, bare: Attempt, ignored: Vec<Group>) -> Result<Attempt, EvalError> {
        let Ok(mut best) = self.attempt(ignored.clone()).await? else { return Ok(bare) };
        let reached = self.health(&best.run);
        if reached <= self.health(&bare.run) {
            // If nothing works, the failure with every file at hand is the one that the user would see.
            return Ok(if reached == Health::Broken && self.health(&bare.run) == reached { best } else { bare });
        }
        for group in ignored.iter().rev() {
            let fewer: Vec<_> = best.lent.iter().filter(|lent| *lent != group).cloned().collect();
            if !fewer.is_empty()
                && let Ok(attempt) = self.attempt(fewer).await?
                && self.health(&attempt.run) >= reached
            {
                best = attempt;
            }
        }
        Ok(best)
    }

    async fn attempt(&self, lent: Vec<Group>) -> Result<Result<Attempt, String>, EvalError> {
        let mut task = self.template.clone();
        let head = self.head.to_owned();
        task.source = Some(Source { base: head.clone(), fix: head, generated: lent.concat(), ..Source::default() });
        let workspace = self.workspaces.lay_out(&task)?;
        if let Some(failure) = workspace.set_up(&task).await? {
            return Ok(Err(failure));
        }
        let allowed = task.budget.time();
        let time_limit = if self.tests.can_be_narrowed() { allowed.min(TIMEOUT_IF_NARROWED) } else { allowed };
        let began = Instant::now();
        let run = workspace.run_tests(&self.tests.whole(), time_limit).await?;
        Ok(Ok(Attempt { run, took: began.elapsed(), lent }))
    }

    fn health(&self, run: &TestRun) -> Health {
        let is_judged_by_status = run.results.is_empty() && !self.tests.has_known_runner();
        match run.results.passed().count() {
            _ if run.is_green() || (is_judged_by_status && run.ending == Ending::Exited(0)) => Health::Green,
            _ if run.timed_out() && self.tests.can_be_narrowed() => Health::Slow,
            0 => Health::Broken,
            passed => Health::Partial(passed),
        }
    }
}
