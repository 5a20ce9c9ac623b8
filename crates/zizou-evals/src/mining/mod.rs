//! Tasks made from a repository's own history.

mod candidate;
mod generated;
mod head;
mod history;
mod prompt;
mod search;
mod summary;
mod test_command;
mod trial;
mod verdicts;

use std::fs;
use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet, GlobSetBuilder};
use head::HeadTrial;
use jiff::civil::Date;
use prompt::Drafter;
use search::Search;
pub use summary::{Dropped, Mined};
use test_command::ProjectTests;
use verdicts::Verdicts;
use zizou_agent::Lineup;
use zizou_agent::journal::project_folder;

use crate::error::At;
use crate::git::Repository;
use crate::project::MINED_FOLDER;
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Project, Task};

const DEFAULT_TIMEOUT: NonZeroU32 = NonZeroU32::new(300).unwrap();
const MAX_DEFAULT_JOBS: usize = 8;
/// Cargo uses several cores itself, and each job needs a build of the dependencies.
const CORES_PER_CARGO_JOB: usize = 4;

/// Looks for changes with tests that fail before the change and pass after it, twice.
#[derive(Clone, Debug)]
#[must_use]
pub struct Miner {
    project: Project,
    test_command: Option<String>,
    setup: Option<String>,
    since: Option<Date>,
    paths: Vec<String>,
    limit: usize,
    jobs: Option<usize>,
    folder: Option<PathBuf>,
    timeout: NonZeroU32,
    model: Option<Lineup>,
}

// Its model is only asked for drafts, so a panic leaves nothing half changed here.
impl UnwindSafe for Miner {}
impl RefUnwindSafe for Miner {}

impl Miner {
    /// Keeps up to 20 tasks, in `.zizou/evals/mined`, with the detected test command.
    pub fn new(project: Project) -> Self {
        Self {
            project,
            test_command: None,
            setup: None,
            since: None,
            paths: Vec::new(),
            limit: 20,
            jobs: None,
            folder: None,
            timeout: DEFAULT_TIMEOUT,
            model: None,
        }
    }

    /// Runs the tests with this command.
    pub fn test_command(self, test_command: impl Into<Option<String>>) -> Self {
        Self { test_command: test_command.into(), ..self }
    }

    /// Prepares each workspace with this command, in place of lending it the project's installed dependencies.
    pub fn setup(self, command: impl Into<Option<String>>) -> Self {
        Self { setup: command.into(), ..self }
    }

    /// Looks at nothing that was committed before this day.
    pub fn since(self, day: impl Into<Option<Date>>) -> Self {
        Self { since: day.into(), ..self }
    }

    /// Looks only at changes to a source file that matches one of these globs, or is in one of these folders.
    pub fn paths(self, globs: impl IntoIterator<Item = String>) -> Self {
        Self { paths: globs.into_iter().collect(), ..self }
    }

    /// Stops at this many tasks, those of an earlier run included.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Tries this many changes at once. The default is one for each core, and fewer with Cargo.
    pub fn jobs(self, jobs: impl Into<Option<usize>>) -> Self {
        Self { jobs: jobs.into(), ..self }
    }

    /// Writes the tasks into this folder.
    pub fn folder(self, folder: impl Into<Option<PathBuf>>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Gives each run of the tests this many seconds.
    pub fn timeout(self, seconds: NonZeroU32) -> Self {
        Self { timeout: seconds, ..self }
    }

    /// Has the main model of `lineup` draft each prompt as an issue. It is sent the change and its tests.
    pub fn model(self, lineup: impl Into<Option<Lineup>>) -> Self {
        Self { model: lineup.into(), ..self }
    }

    /// Tries the tests at HEAD, and then goes through the history, newest first. If the future is dropped, the next
    /// run goes on from there.
    pub async fn mine(&self, mut observe: impl FnMut(&Mined)) -> Result<Mined, EvalError> {
        let root = self.project.root();
        let repository = Repository(root.to_owned());
        let head = history::head(&repository)?;
        let paths = path_filter(&self.paths)?;
        let drafter = self.model.clone().map(|lineup| Drafter::new(&self.project, lineup)).transpose()?;
        let tests = ProjectTests::find(root, self.test_command.as_ref().or(self.project.settings().test.as_ref()))?;
        let tests_at_head = tests.at(&repository, &head);
        let folder = self.folder.clone().map_or_else(|| project_folder(root, MINED_FOLDER), Ok).at(root)?;
        let folder = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).at(&folder)?;
        let jobs = self.jobs.unwrap_or_else(|| default_jobs(tests_at_head.uses_cargo())).clamp(1, self.limit.max(1));
        let lanes = (0..jobs).map(|_| self.lane(&folder)).collect::<Result<Vec<_>, _>>()?;

        let mut mined = Mined {
            folder: folder.clone(),
            test_command: tests_at_head.visible(),
            testing: Some("HEAD".to_owned()),
            is_shallow: repository
                .text(&["rev-parse", "--is-shallow-repository"])
                .is_ok_and(|said| said.trim() == "true"),
            ..Mined::default()
        };
        observe(&mined);
        let mut template = Task::default();
        template.setup = self.setup.clone();
        template.budget.max_seconds = self.timeout;
        let trial = HeadTrial { workspaces: &lanes[0], template: &template, head: &head, tests: &tests_at_head };
        let findings = match trial.run(generated::groups(&repository)).await? {
            Ok(findings) => findings,
            Err(problem) => return Ok(Mined { problem: Some(problem), testing: None, ..mined }),
        };
        mined.failure_at_head = findings.failure.clone();
        mined.testing = None;
        observe(&mined);

        let recipe = self.setup.iter().chain([&tests.line]).cloned().collect::<Vec<_>>().join(" && ");
        let search = Search {
            repository: &repository,
            tests: &tests,
            findings,
            verdicts: Verdicts::open(&folder, recipe, self.timeout),
            folder,
            paths,
            setup: self.setup.clone(),
            timeout: self.timeout,
            limit: self.limit,
            drafter,
        };
        search.run(history::commits(&repository, self.since)?, lanes, &mut mined, &mut observe).await?;
        mined.testing = None;
        Ok(mined)
    }

    /// The workspaces of one parallel job, which tries one change at a time.
    fn lane(&self, folder: &Path) -> Result<WorkspaceFactory, EvalError> {
        WorkspaceFactory::new(&self.project, &[folder.to_owned()])?.share_builds()
    }
}

fn default_jobs(uses_cargo: bool) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = if uses_cargo { cores / CORES_PER_CARGO_JOB } else { cores };
    jobs.min(MAX_DEFAULT_JOBS)
}

fn path_filter(globs: &[String]) -> Result<GlobSet, EvalError> {
    let unfit = |error: globset::Error| EvalError::Unfit(format!("--path: {error}"));
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        let glob = glob.trim_start_matches("./").trim_end_matches('/');
        let glob = if matches!(glob, "" | ".") { "**" } else { glob };
        set.add(Glob::new(glob).map_err(unfit)?);
        set.add(Glob::new(&format!("{glob}/**")).map_err(unfit)?);
    }
    set.build().map_err(unfit)
}
