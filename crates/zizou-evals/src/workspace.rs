//! The private folder that one run works in, and its grading.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use zizou_agent::journal::{FileChange, Tracker};
use zizou_agent::tools::{Ending, Shell, Surroundings, Trust};

use crate::error::{At, EvalError};
use crate::git::Repository;
use crate::lending::{lend_dependencies, lend_generated, put_workspace_first};
use crate::task::{Evidence, InsidePath, Solved, Source};
use crate::test_files::restore_tests;
use crate::test_run::{TestRun, tail};
use crate::{Project, Task};

/// Makes the workspaces of one suite, each out of the others' sight.
pub(crate) struct WorkspaceFactory {
    folder: TempDir,
    project: PathBuf,
    surroundings: Surroundings,
    shares_builds: bool,
}

/// The files of one run of a task. They are deleted when this is dropped.
pub(crate) struct TaskWorkspace {
    /// Holds the workspace, and beside it what the agent must not see.
    folder: TempDir,
    pub(crate) root: PathBuf,
    pub(crate) surroundings: Surroundings,
    repository: Option<Repository>,
    tracker: Tracker,
    /// The first text of the files whose changes count whatever the ignore rules say.
    watched: Vec<(InsidePath, Option<String>)>,
}

impl WorkspaceFactory {
    pub(crate) fn new(project: &Project, task_folders: &[PathBuf]) -> Result<Self, EvalError> {
        let temporary = std::env::temp_dir().canonicalize().at(&std::env::temp_dir())?;
        let folder = TempDir::with_prefix_in("zizou-eval-", &temporary).at(&temporary)?;
        let mut surroundings = project.settings().surroundings.clone();
        // In a shared build folder, one run could test another's code.
        surroundings.variables.remove(OsStr::new("CARGO_TARGET_DIR"));
        surroundings.added.clear();
        // Hiding the home folder would hide the user's toolchains too.
        let holds_home = |path: &Path| surroundings.home.as_ref().is_some_and(|home| home.starts_with(path));
        let private = [project.root(), folder.path()].into_iter().chain(task_folders.iter().map(PathBuf::as_path));
        let private: Vec<_> = private.filter(|path| !holds_home(path)).map(Path::to_owned).collect();
        surroundings.hidden.extend(private);
        Ok(Self { folder, project: project.root().to_owned(), surroundings, shares_builds: false })
    }

    /// Lets the workspaces share Cargo's build folder. They must then be used one at a time.
    pub(crate) fn share_builds(mut self) -> Result<Self, EvalError> {
        let builds = self.folder.path().join("builds");
        fs::create_dir(&builds).at(&builds)?;
        self.surroundings.variables.insert("CARGO_TARGET_DIR".into(), builds.clone().into());
        self.surroundings.writable.push(builds);
        self.shares_builds = true;
        Ok(self)
    }

    /// The programs that the task needs and that are not on the PATH.
    pub(crate) fn missing_programs<'t>(&self, task: &'t Task) -> Vec<&'t str> {
        let path = self.surroundings.variables.get(OsStr::new("PATH"));
        let is_installed = |program: &&str| which::which_in(program, path, &self.project).is_ok();
        task.requires.iter().map(String::as_str).filter(|program| !is_installed(program)).collect()
    }

    pub(crate) fn repository(&self, source: &Source) -> Result<Repository, EvalError> {
        let mut places =
            source.repository.iter().chain([&self.project]).filter_map(|path| path.canonicalize().ok()).map(Repository);
        places.find(|repository| repository.has(&source.base) && repository.has(&source.fix)).ok_or_else(|| {
            EvalError::Unfit(format!(
                "commit {} is not here; run in the repository that it was mined from, with its whole history",
                source.fix
            ))
        })
    }

    /// A workspace as the task begins.
    pub(crate) async fn prepare(&self, task: &Task) -> Result<TaskWorkspace, EvalError> {
        let workspace = self.lay_out(task)?;
        match workspace.set_up(task).await? {
            Some(failure) => Err(EvalError::Unfit(format!("{}: {failure}", task.id()))),
            None => Ok(workspace),
        }
    }

    /// A workspace with the task's files, whose set-up step has not run.
    pub(crate) fn lay_out(&self, task: &Task) -> Result<TaskWorkspace, EvalError> {
        // A compiler reuses its work only for files at the same path.
        let random_letters = if self.shares_builds { 0 } else { 6 };
        let folder = tempfile::Builder::new().prefix("run-").rand_bytes(random_letters).tempdir_in(self.folder.path());
        let folder = folder.at(self.folder.path())?;
        let root = folder.path().join("workspace");
        fs::create_dir(&root).at(&root)?;
        let mut surroundings = self.surroundings.clone();
        let mut repository = None;
        if let Some(source) = &task.source {
            let origin = repository.insert(self.repository(source)?);
            let tree = origin.tree(&source.base)?;
            origin.export(&tree, &root)?;
            surroundings.hidden.push(origin.0.clone());
            lend_generated(&origin.0, &root, &source.generated)?;
            // A set-up step installs for itself, and must not write through a link into the project.
            if task.setup.is_none() {
                let manifests = tree.iter().map(|entry| entry.path.as_path());
                let packages: Vec<_> =
                    manifests.filter(|path| path.ends_with("package.json")).filter_map(Path::parent).collect();
                lend_dependencies(&origin.0, &root, &packages, &mut surroundings).at(&root)?;
            }
        }
        if task.source.is_some() || task.setup.is_some() {
            put_workspace_first(&root, &mut surroundings).at(&root)?;
        }
        task.fixture.iter().try_for_each(|(path, text)| path.write(&root, text).at(path.as_path()))?;
        let tracker = Tracker::new(&root, &folder.path().join("before"), "grader");
        let rules =
            InsidePath::try_from(PathBuf::from(".gitignore")).ok().filter(|path| !task.fixture.contains_key(path));
        let watched = task.fixture.keys().chain(&rules).map(|path| (path.clone(), None)).collect();
        Ok(TaskWorkspace { folder, root, surroundings, repository, tracker, watched })
    }
}

impl TaskWorkspace {
    /// The folder around the workspace, for journals and test reports.
    pub(crate) fn outer_folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the task's set-up step, if it has one, and returns what went wrong.
    pub(crate) async fn set_up(&self, task: &Task) -> Result<Option<String>, EvalError> {
        let Some(command) = &task.setup else { return Ok(None) };
        let shell = Shell::new(&self.root, self.surroundings.clone());
        let finished = shell.run(command, Trust::Unattended, task.budget.time()).await.at(&self.root)?;
        let failure = || format!("the set-up step `{command}` gave {}\n{}", finished.ending, tail(&finished.output));
        Ok((!finished.succeeded()).then(failure))
    }

    pub(crate) async fn run_tests(&self, command: &str, time_limit: Duration) -> Result<TestRun, EvalError> {
        TestRun::of(command, &self.root, self.outer_folder(), self.surroundings.clone(), time_limit).await
    }

    pub(crate) fn watch(&mut self) -> Result<(), EvalError> {
        for (path, before) in &mut self.watched {
            *before = path.read(&self.root);
        }
        self.tracker.snapshot().at(&self.root)
    }

    /// What has changed since [`watch`](Self::watch).
    pub(crate) fn changes(&mut self) -> Result<Vec<FileChange>, EvalError> {
        self.tracker.compare().at(&self.root)?;
        let changes = self.tracker.take_changes();
        let mut files = self.tracker.describe(&changes);
        let tracked: HashSet<_> = changes.files().collect();
        for (path, before) in self.watched.iter().filter(|(path, _)| !tracked.contains(path.as_path())) {
            let now = path.read(&self.root);
            if now != *before {
                let [before, now] = [before, &now].map(|text| text.as_ref().map(String::as_bytes));
                files.push(FileChange::between(path.to_string(), before, now));
            }
        }
        Ok(files)
    }

    pub(crate) fn solve(&self, task: &Task) -> Result<(), EvalError> {
        if let Some((repository, source)) = self.repository.as_ref().zip(task.source.as_ref()) {
            for entry in repository.tree(&source.base)? {
                entry.path.clear(&self.root).at(&self.root)?;
            }
            repository.export(&repository.tree(&source.fix)?, &self.root)?;
        }
        task.solution.iter().try_for_each(|(path, solved)| match solved {
            Solved::Text(text) => path.write(&self.root, text).at(path.as_path()),
            Solved::Deleted => path.clear(&self.root).map(drop).at(path.as_path()),
        })
    }

    /// Says what does not hold: first of the files as the agent left them, then of commands with the tests put back.
    pub(crate) async fn grade(&self, task: &Task, evidence: &Evidence) -> Result<Vec<String>, EvalError> {
        let mut failures: Vec<_> =
            task.assertions.iter().filter_map(|assertion| assertion.failure(&self.root, evidence)).collect();
        match self.put_tests_back(task) {
            // Only the agent can have taken a folder's permissions away, so the run fails instead of being lost.
            Err(EvalError::Io { path, error }) if error.kind() == io::ErrorKind::PermissionDenied => {
                failures.push(format!("the agent left {} so that the tests cannot be put back", path.display()));
                return Ok(failures);
            }
            other => other?,
        }
        // The agent's code may need building, and the tests a new dependency. Whether that worked, the tests say.
        self.set_up(task).await?;

        let shell = Shell::new(&self.root, self.surroundings.clone());
        for (command, should_succeed) in task.assertions.iter().filter_map(|assertion| assertion.command()) {
            let finished = shell.run(command, Trust::Unattended, task.budget.time()).await.at(&self.root)?;
            if matches!(finished.ending, Ending::TimedOut(_)) || finished.succeeded() != should_succeed {
                let wish = if should_succeed { "succeed" } else { "fail" };
                let message =
                    format!("`{command}` should {wish}, but gave {}\n{}", finished.ending, tail(&finished.output));
                failures.push(message.trim_end().to_owned());
            }
        }
        if let Some(tests) = &task.tests {
            let run = self.run_tests(&tests.command, task.budget.time()).await?;
            if let Some(shortfall) = tests.shortfall(&run.results) {
                let cause = shortfall.message.map_or_else(|| run.first_failure(), tail);
                failures.push(format!("{}\n{cause}", shortfall.summary));
            }
        }
        Ok(failures)
    }

    pub(crate) fn put_tests_back(&self, task: &Task) -> Result<(), EvalError> {
        if let Some((repository, source)) = self.repository.as_ref().zip(task.source.as_ref()) {
            restore_tests(repository, &source.fix, &self.root, &source.generated)?;
        }
        task.hidden.iter().try_for_each(|(path, text)| path.write(&self.root, text).at(path.as_path()))
    }
}
