//! Proof that a task can fail and can pass.

use std::fmt;

use zizou_agent::journal::Change;

use crate::task::Evidence;
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Project, Suite, Task};

/// What validation found of a task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Validity {
    /// It fails when nothing is done, and passes with its solution.
    Valid,
    /// It needs these programs, which are missing.
    Skipped(Vec<String>),
    /// It passes when nothing is done.
    CannotFail,
    /// Its own solution fails these checks.
    CannotPass(Vec<String>),
}

impl Validity {
    /// Whether the task was shown to be unsound.
    pub fn is_invalid(&self) -> bool {
        matches!(self, Self::CannotFail | Self::CannotPass(_))
    }
}

impl fmt::Display for Validity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Valid => f.write_str("ok"),
            Self::Skipped(programs) => write!(f, "skipped: it needs {}", programs.join(", ")),
            Self::CannotFail => f.write_str("invalid: it passes when the agent does nothing"),
            Self::CannotPass(checks) => {
                write!(f, "invalid: its solution fails\n  {}", checks.join("\n").replace('\n', "\n  "))
            }
        }
    }
}

/// Validates each task in turn, and tells `observe`. No model is called.
pub async fn validate(
    project: &Project,
    suite: &Suite,
    mut observe: impl FnMut(&Task, Validity),
) -> Result<(), EvalError> {
    let workspaces = WorkspaceFactory::new(project, &suite.folders)?.share_builds()?;
    for task in suite.tasks() {
        let missing = workspaces.missing_programs(task);
        let validity = if !missing.is_empty() {
            Validity::Skipped(missing.into_iter().map(str::to_owned).collect())
        } else if grade_untouched(&workspaces, task).await?.is_empty() {
            Validity::CannotFail
        } else {
            let failures = grade_solved(&workspaces, task).await?;
            if failures.is_empty() { Validity::Valid } else { Validity::CannotPass(failures) }
        };
        observe(task, validity);
    }
    Ok(())
}

async fn grade_untouched(workspaces: &WorkspaceFactory, task: &Task) -> Result<Vec<String>, EvalError> {
    workspaces.prepare(task).await?.grade(task, &Evidence::default()).await
}

async fn grade_solved(workspaces: &WorkspaceFactory, task: &Task) -> Result<Vec<String>, EvalError> {
    let mut workspace = workspaces.prepare(task).await?;
    workspace.watch()?;
    workspace.solve(task)?;
    let files = workspace.changes()?;
    let reference = task.reference.clone().unwrap_or_default();

    let mut created: Vec<_> =
        files.iter().filter(|file| file.change == Change::Created).map(|file| file.path.clone()).collect();
    let steps = reference.plan.as_ref().map(|plan| plan.steps.as_slice()).unwrap_or_default();
    created.sort_by_key(|path| steps.iter().position(|step| step.files.contains(path)));
    // A pinned mode is its own route.
    let route = reference.route.or(task.mode.name().parse().ok());
    workspace.grade(task, &Evidence { route, answer: reference.answer, plan: reference.plan, created, files }).await
}
