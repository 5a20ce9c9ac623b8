//! Tasks in Harbor's layout, whose runner has the cluster back ends.

mod image;
mod script;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::At;
use crate::lending::lend_generated;
use crate::task::{Assertion, InsidePath, Solved};
use crate::test_files::{FileRole, inline_tests};
use crate::test_results::{UNITTEST_SCRIPT, UNITTEST_SCRIPT_NAME};
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Project, Suite, Task};

/// What an export came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The ids of the tasks that were written.
    pub written: Vec<String>,
    /// The ids of those that grade a route, a plan or an answer.
    pub left_out: Vec<String>,
}

/// Writes a folder in `folder` for each task that can be graded from the disk alone.
pub fn export_harbor(project: &Project, suite: &Suite, folder: &Path) -> Result<Exported, EvalError> {
    let workspaces = WorkspaceFactory::new(project, &[])?;
    let (fit, unfit): (Vec<_>, Vec<_>) =
        suite.tasks().iter().partition(|task| task.assertions.iter().all(Assertion::needs_only_the_disk));
    for task in &fit {
        let home = folder.join(task.id());
        if home.exists() {
            return Err(EvalError::Unfit(format!("{} exists already; export into an empty folder", home.display())));
        }
        export(task, &workspaces, &home)?;
    }
    let ids = |tasks: Vec<&Task>| tasks.iter().map(|task| task.id().to_owned()).collect();
    Ok(Exported { written: ids(fit), left_out: ids(unfit) })
}

fn export(task: &Task, workspaces: &WorkspaceFactory, home: &Path) -> Result<(), EvalError> {
    let [workspace, solution, hidden, inline] =
        ["environment/workspace", "solution/files", "tests/hidden", "tests/inline"].map(|name| home.join(name));
    [&workspace, &solution, &hidden, &inline]
        .into_iter()
        .try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
    let mut deleted: Vec<InsidePath> = Vec::new();

    let repository = task.source.as_ref().map(|source| workspaces.repository(source)).transpose()?;
    if let Some((source, repository)) = task.source.as_ref().zip(repository.as_ref()) {
        let base = repository.tree(&source.base)?;
        let mut fix = repository.tree(&source.fix)?;
        repository.export(&base, &workspace)?;
        lend_generated(&repository.0, &workspace.canonicalize().at(&workspace)?, &source.generated)?;
        repository.export(&fix, &solution)?;
        deleted.extend(
            base.into_iter()
                .map(|entry| entry.path)
                .filter(|path| solution.join(path.as_path()).symlink_metadata().is_err()),
        );
        for path in fix.iter().map(|entry| &entry.path).filter(|path| FileRole::of(path.as_path()) == FileRole::Source)
        {
            let tests = inline_tests::split(
                path.as_path(),
                &fs::read_to_string(solution.join(path.as_path())).unwrap_or_default(),
            )
            .tests;
            (!tests.is_empty()).then(|| path.write(&inline, tests)).transpose().at(&inline)?;
        }
        fix.retain(|entry| FileRole::of(entry.path.as_path()).is_restored());
        repository.export(&fix, &hidden)?;
    }
    task.fixture.iter().try_for_each(|(path, text)| path.write(&workspace, text)).at(&workspace)?;
    task.hidden.iter().try_for_each(|(path, text)| path.write(&hidden, text)).at(&hidden)?;
    for (path, solved) in &task.solution {
        match solved {
            Solved::Text(text) => path.write(&solution, text).at(&solution)?,
            Solved::Deleted => deleted.push(path.clone()),
        }
    }

    let write = |name: &str, text: &str, mode: u32| {
        let path = home.join(name);
        fs::write(&path, text).and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode))).at(&path)
    };
    write("instruction.md", &task.prompt, 0o644)?;
    write("task.toml", &settings(task), 0o644)?;
    let project = repository.as_ref().map(|repository| repository.0.as_path());
    write("environment/Dockerfile", &image::dockerfile(task, &workspace, project), 0o644)?;
    if let Some(tests) = &task.tests {
        let names = serde_json::json!([tests.mended.as_slice(), &tests.kept].concat());
        write("tests/graded.json", &format!("{names:#}"), 0o644)?;
        write("tests/grade.py", include_str!("grade.py"), 0o644)?;
        write(&format!("tests/{UNITTEST_SCRIPT_NAME}"), UNITTEST_SCRIPT, 0o644)?;
    }
    write("solution/solve.sh", &script::solve(&deleted), 0o755)?;
    write("tests/before.txt", &script::manifest(&workspace).at(&workspace)?, 0o644)?;
    write("tests/inline_tests.awk", include_str!("inline_tests.awk"), 0o644)?;
    write("tests/test.sh", &script::test(task), 0o755)
}

fn settings(task: &Task) -> String {
    let intent = task.intent.clone();
    let tags = task.tags.clone();
    let seconds = f64::from(task.budget.max_seconds.get());
    let settings = toml::toml! {
        version = "1.0"
        [metadata]
        intent = intent
        tags = tags
        [agent]
        timeout_sec = seconds
        [verifier]
        timeout_sec = seconds
    };
    settings.to_string()
}
