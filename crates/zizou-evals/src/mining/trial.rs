//! Running a change's tests on both of its sides, twice, to learn which of them can grade it.

use std::collections::BTreeMap;

use zizou_agent::tools::Ending;

use super::Dropped;
use crate::task::{Assertion, NamedTests};
use crate::test_files::{Edit, inline_tests};
use crate::test_results::{Outcome, TestResults};
use crate::test_run::{TestRun, tail};
use crate::workspace::{TaskWorkspace, WorkspaceFactory};
use crate::{EvalError, Task};

/// Stands for all the tests of a runner that names none.
const WHOLE_COMMAND: &str = "the test command";

const MAX_CASES: usize = 500;

pub(super) struct Trial<'a> {
    pub(super) workspaces: &'a WorkspaceFactory,
    /// Its budget is the time for each command.
    pub(super) task: &'a Task,
    pub(super) command: &'a str,
    pub(super) has_names: bool,
    pub(super) sources: &'a [Edit],
}

pub(super) enum Grading {
    Named(NamedTests),
    ByStatus(Assertion),
}

/// Why a trial gave no task.
pub(super) enum Rejection {
    /// With the output that shows it.
    Dropped(Dropped, String),
    Error(EvalError),
}

impl From<EvalError> for Rejection {
    fn from(error: EvalError) -> Self {
        Self::Error(error)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
}

impl Trial<'_> {
    /// Each side's two runs share a workspace, so that its code is built once.
    pub(super) async fn run(&self) -> Result<Grading, Rejection> {
        let workspace = self.lay_out(Side::Before).await?;
        let before = self.run_tests(&workspace).await?;
        if before.is_green() {
            return Err(Rejection::Dropped(Dropped::PassedBefore, tally(&before)));
        }
        let before_again = self.run_tests(&workspace).await?;
        drop(workspace);

        let workspace = self.lay_out(Side::After).await?;
        let after = self.run_tests(&workspace).await?;
        if after.results.passed().all(|name| before.results.has_passed(name)) {
            return Err(why_nothing_was_mended(&before, &after));
        }
        let after_again = self.run_tests(&workspace).await?;

        let (mut mended, kept) =
            mended_and_kept([&before.results, &before_again.results], [&after.results, &after_again.results]);
        if mended.is_empty() {
            let failed = if after_again.is_green() { &before } else { &after_again };
            return Err(Rejection::Dropped(Dropped::Flaky, failed.first_failure()));
        }
        mended.retain(|name| !is_part_of_source(name, self.sources));
        if mended.is_empty() {
            return Err(Rejection::Dropped(Dropped::NotSourceAndTests, "its tests are part of its source".to_owned()));
        }
        let command = self.command.to_owned();
        Ok(if self.has_names {
            Grading::Named(NamedTests { command, mended: sample_cases(mended), kept: sample_cases(kept) })
        } else {
            Grading::ByStatus(Assertion::CommandSucceeds(command))
        })
    }

    /// The workspace as grading finds it, after an agent that did nothing or one that did what the commit did.
    async fn lay_out(&self, side: Side) -> Result<TaskWorkspace, Rejection> {
        let workspace = self.workspaces.lay_out(self.task)?;
        if side == Side::After {
            workspace.solve(self.task)?;
        }
        workspace.put_tests_back(self.task)?;
        match workspace.set_up(self.task).await? {
            Some(failure) => Err(Rejection::Dropped(Dropped::SetUpFailed, failure)),
            None => Ok(workspace),
        }
    }

    async fn run_tests(&self, workspace: &TaskWorkspace) -> Result<TestRun, Rejection> {
        let mut run = workspace.run_tests(self.command, self.task.budget.time()).await?;
        if run.timed_out() {
            return Err(Rejection::Dropped(Dropped::TimedOut, tail(&run.output)));
        }
        if !self.has_names {
            let outcome =
                if run.ending == Ending::Exited(0) { Outcome::Passed } else { Outcome::Failed(String::new()) };
            run.results = TestResults::default();
            run.results.add(WHOLE_COMMAND.to_owned(), outcome);
        }
        Ok(run)
    }
}

/// The tests that the change mended, and those that passed throughout. One that wavered is in neither.
fn mended_and_kept(before: [&TestResults; 2], after: [&TestResults; 2]) -> (Vec<String>, Vec<String>) {
    let mut mended = Vec::new();
    let mut kept = Vec::new();
    for name in after[0].passed().filter(|name| after[1].has_passed(name)) {
        match before.map(|results| results.has_passed(name)) {
            [false, false] => mended.push(name.to_owned()),
            [true, true] => kept.push(name.to_owned()),
            _ => {}
        }
    }
    (mended, kept)
}

/// A test that is run for every code point would make a task of many megabytes, so its cases are sampled evenly.
fn sample_cases(names: Vec<String>) -> Vec<String> {
    let mut by_test: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for name in names {
        let without_parameters = name.split('[').next().unwrap_or_default();
        let without_numbers = without_parameters.replace(|c| matches!(c, '0'..='9' | 'A'..='F'), "");
        by_test.entry(without_numbers).or_default().push(name);
    }
    let sample = |cases: Vec<String>| {
        let step = cases.len().div_ceil(MAX_CASES);
        cases.into_iter().step_by(step)
    };
    by_test.into_values().flat_map(sample).collect()
}

/// A Rust test that could not be split from the code around it is not put back, so no agent could pass it.
fn is_part_of_source(test: &str, sources: &[Edit]) -> bool {
    let opening = format!("fn {}()", test.rsplit([':', ' ']).next().unwrap_or_default());
    sources.iter().any(|edit| inline_tests::can_be_in(&edit.path) && edit.added().contains(&opening))
}

fn why_nothing_was_mended(before: &TestRun, after: &TestRun) -> Rejection {
    if after.is_green() {
        Rejection::Dropped(Dropped::PassedBefore, tally(before))
    } else {
        Rejection::Dropped(Dropped::FailedAfter, after.first_failure())
    }
}

fn tally(run: &TestRun) -> String {
    format!("{} passed, and {} failed", run.results.passed().count(), run.results.failed().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cases_of_a_generated_test_are_sampled_and_no_other_test_is_lost() {
        let generated = (0..60_000).map(|point| format!("encodes U+{point:04X}"));
        let names = sample_cases(generated.chain((0..MAX_CASES).map(|case| format!("test_sum[{case}x]"))).collect());
        let count = |start| names.iter().filter(|name| name.starts_with(start)).count();
        assert_eq!([count("encodes"), count("test_sum")], [MAX_CASES; 2]);
    }

    #[test]
    fn only_tests_that_behaved_alike_twice_are_graded() {
        let passing = |names: &str| {
            let mut results = TestResults::default();
            for name in names.split(' ') {
                results.add(name.to_owned(), Outcome::Passed);
            }
            results
        };
        let before = [passing("steady broken early"), passing("steady broken")];
        let after = [passing("steady fixed early late"), passing("steady fixed early")];
        let (mended, kept) = mended_and_kept(before.each_ref(), after.each_ref());
        assert_eq!((mended, kept), (vec!["fixed".to_owned()], vec!["steady".to_owned()]));
    }
}
