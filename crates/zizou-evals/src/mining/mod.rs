//! Tasks made from a repository's own history.

mod history;
mod prompt;
mod prose;
mod test_command;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use history::{Candidate, Commit};
use serde::{Deserialize, Serialize};
use zizou_agent::journal::project_folder;

use crate::error::At;
use crate::git::Repository;
use crate::task::{Assertion, Budget, Source};
use crate::validate::{grade_solved, grade_untouched};
use crate::workspace::WorkspaceFactory;
use crate::{EvalError, Project, Task};

const FORMAT: u32 = 1;
const VERDICTS: &str = ".mined.jsonl";
const MINED_TAG: &str = "mined";
const TERSE_TAG: &str = "terse";
const DEFAULT_TIMEOUT: NonZeroU32 = NonZeroU32::new(300).unwrap();

/// Looks for commits whose tests fail before the change and pass after it, twice.
#[derive(Clone, Debug)]
#[must_use]
pub struct Miner {
    project: Project,
    test_command: Option<String>,
    limit: usize,
    folder: Option<PathBuf>,
    timeout: NonZeroU32,
}

/// Why a commit did not become a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "their `Display` says it")]
pub enum Dropped {
    Merge,
    NoParent,
    NotSourceAndTests,
    Submodule,
    TooLarge,
    NoDescription,
    PassedBefore,
    FailedAfter,
    Flaky,
    TimedOut,
    Deleted,
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Merge => "a merge",
            Self::NoParent => "has no parent here",
            Self::NotSourceAndTests => "did not change source and tests together",
            Self::Submodule => "moved a submodule",
            Self::TooLarge => "too large for one prompt",
            Self::NoDescription => "its message says too little",
            Self::PassedBefore => "its tests passed before the change",
            Self::FailedAfter => "its tests failed after the change",
            Self::Flaky => "its tests gave different results",
            Self::TimedOut => "its tests ran out of time",
            Self::Deleted => "its task was deleted; use another folder to start afresh",
        })
    }
}

/// What mining has come to so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mined {
    /// Where the tasks are.
    pub folder: PathBuf,
    /// How many there are.
    pub kept: usize,
    /// How many of them had only one line to say what to do. They are tagged `terse`.
    pub terse: usize,
    /// How many commits were dropped for each reason.
    pub dropped: BTreeMap<Dropped, usize>,
    /// The commit whose tests are running now.
    pub testing: Option<String>,
    /// The output of the newest commit whose tests failed after the change.
    pub first_failure: Option<String>,
    is_shallow: bool,
}

impl fmt::Display for Mined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kept {} in {}", self.kept, self.folder.display())?;
        if self.terse > 0 {
            write!(
                f,
                "\n{:>6} of them tagged `{TERSE_TAG}`: one line says what to do, so edit those prompts",
                self.terse
            )?;
        }
        self.dropped.iter().try_for_each(|(reason, count)| write!(f, "\n{count:>6} dropped: {reason}"))?;
        match self.first_failure.as_ref().filter(|_| self.kept == 0) {
            Some(output) => write!(
                f,
                "\nInstall the project's dependencies, or give --test-command. The newest failure was:\n{output}"
            ),
            None if self.is_shallow && self.dropped.contains_key(&Dropped::NoParent) => {
                f.write_str("\nThis is a shallow clone; `git fetch --unshallow` brings the rest of its history.")
            }
            None => Ok(()),
        }
    }
}

/// What running a commit's tests showed, saved so that it need not be done again.
#[derive(Serialize, Deserialize)]
struct Verdict {
    format: u32,
    commit: String,
    command: String,
    seconds: NonZeroU32,
    dropped: Option<Dropped>,
}

impl Miner {
    /// Keeps up to 20 tasks, in `.zizou/evals/mined`, with the detected test command.
    pub fn new(project: Project) -> Self {
        Self { project, test_command: None, limit: 20, folder: None, timeout: DEFAULT_TIMEOUT }
    }

    /// Runs the tests with this command.
    pub fn test_command(self, test_command: impl Into<Option<String>>) -> Self {
        Self { test_command: test_command.into(), ..self }
    }

    /// Stops at this many tasks, those of an earlier run included.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Writes the tasks into this folder.
    pub fn folder(self, folder: impl Into<Option<PathBuf>>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Gives each run of the tests this many seconds.
    pub fn timeout(self, seconds: NonZeroU32) -> Self {
        Self { timeout: seconds, ..self }
    }

    /// Goes through the history, newest first. If the future is dropped, the next run goes on from there.
    pub async fn mine(&self, mut observe: impl FnMut(&Mined)) -> Result<Mined, EvalError> {
        let root = self.project.root();
        let repository = Repository(root.to_owned());
        let commits = history::commits(&repository)?;
        let tests =
            test_command::Tests::find(root, self.test_command.as_ref().or(self.project.settings().test.as_ref()))?;
        let folder = self.folder.clone().map_or_else(|| project_folder(root, "evals/mined"), Ok).at(root)?;
        let folder = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).at(&folder)?;
        let workspaces = WorkspaceFactory::new(&self.project, std::slice::from_ref(&folder))?.share_builds()?;
        let known = read_verdicts(&folder.join(VERDICTS), self.timeout);

        let is_shallow =
            repository.text(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|said| said.trim() == "true");
        let mut mined = Mined { folder, is_shallow, ..Mined::default() };
        for commit in commits {
            if mined.kept >= self.limit {
                break;
            }
            let drafted = self.task_for(&repository, &commit, &tests, &mined.folder);
            let is_terse = drafted.as_ref().is_ok_and(|(task, _)| task.tags.iter().any(|tag| tag == TERSE_TAG));
            let dropped = match drafted {
                Err(dropped) => Some(dropped),
                Ok((task, command)) => match known.get(&(commit.id.clone(), command.clone())) {
                    Some(None) if task.path_in(&mined.folder).exists() => None,
                    Some(None) => Some(Dropped::Deleted),
                    Some(Some(dropped)) if *dropped != Dropped::FailedAfter || mined.kept > 0 => Some(*dropped),
                    // While nothing has worked, the cause may be a dependency that has been installed since.
                    _ => {
                        observe(&Mined { testing: Some(task.intent.clone()), ..mined.clone() });
                        let dropped = self.try_out(&workspaces, &task, &mut mined).await?;
                        save_verdict(
                            &mined.folder,
                            &Verdict { format: FORMAT, commit: commit.id, command, seconds: self.timeout, dropped },
                        )?;
                        dropped
                    }
                },
            };
            match dropped {
                Some(reason) => *mined.dropped.entry(reason).or_default() += 1,
                None => {
                    mined.kept += 1;
                    mined.terse += usize::from(is_terse);
                }
            }
        }
        Ok(mined)
    }

    fn task_for(
        &self,
        repository: &Repository,
        commit: &Commit,
        tests: &test_command::Tests,
        folder: &Path,
    ) -> Result<(Task, String), Dropped> {
        let candidate = Candidate::of(repository, commit)?;
        let command = tests.command_for(repository, &candidate);
        let mut task = Task::named(&format!("{} {}", &commit.id[..7], candidate.subject()));
        let prompt = prompt::write(repository, &candidate).ok_or(Dropped::NoDescription)?;
        task.prompt = prompt.text;
        task.intent = format!("{} {}", &commit.id[..7], candidate.subject());
        task.tags = [MINED_TAG].into_iter().chain(prompt.is_terse.then_some(TERSE_TAG)).map(str::to_owned).collect();
        task.requires = tests.program().into_iter().collect();
        task.budget = Budget::LARGE;
        task.assertions = vec![Assertion::CommandSucceeds(command.clone())];
        let is_at_home = folder.starts_with(self.project.root());
        task.source = Some(Source {
            repository: (!is_at_home).then(|| repository.0.clone()),
            base: candidate.base,
            fix: commit.id.clone(),
        });
        Ok((task, command))
    }

    /// Runs the tests on both sides of the change, twice, and writes the task if they behave.
    async fn try_out(
        &self,
        workspaces: &WorkspaceFactory,
        task: &Task,
        mined: &mut Mined,
    ) -> Result<Option<Dropped>, EvalError> {
        let mut trial = task.clone();
        trial.budget.max_seconds = self.timeout;
        for is_repeat in [false, true] {
            let unless_flaky = |reason| Some(if is_repeat { Dropped::Flaky } else { reason });
            match grade_untouched(workspaces, &trial).await?.pop() {
                None => return Ok(unless_flaky(Dropped::PassedBefore)),
                Some(failure) if failure.timed_out => return Ok(Some(Dropped::TimedOut)),
                Some(_) => {}
            }
            match grade_solved(workspaces, &trial).await?.pop() {
                Some(failure) if failure.timed_out => return Ok(Some(Dropped::TimedOut)),
                Some(failure) => {
                    mined.first_failure.get_or_insert(failure.message);
                    return Ok(unless_flaky(Dropped::FailedAfter));
                }
                None => {}
            }
        }
        task.write_if_absent(&mined.folder)?;
        Ok(None)
    }
}

/// Tests that ran out of time are tried again when there is more of it.
fn read_verdicts(path: &Path, seconds: NonZeroU32) -> BTreeMap<(String, String), Option<Dropped>> {
    let saved = fs::read_to_string(path).unwrap_or_default();
    let verdicts = saved.lines().filter_map(|line| serde_json::from_str::<Verdict>(line).ok());
    verdicts
        .filter(|verdict| verdict.format == FORMAT)
        .filter(|verdict| verdict.dropped != Some(Dropped::TimedOut) || verdict.seconds >= seconds)
        .map(|verdict| ((verdict.commit, verdict.command), verdict.dropped))
        .collect()
}

fn save_verdict(folder: &Path, verdict: &Verdict) -> Result<(), EvalError> {
    let path = folder.join(VERDICTS);
    let line = format!("\n{}", serde_json::to_string(verdict).unwrap_or_default());
    File::options().append(true).create(true).open(&path).and_then(|mut file| file.write_all(line.as_bytes())).at(&path)
}
