//! Running commands: no terminal, no keys, bounded output, and nothing left behind.

mod allow_list;
mod caches;
mod capture;
mod censor;
mod environment;
mod git;
mod jobs;
mod launcher;
mod limits;
mod own_folder;
mod process;
mod proxy;
mod registries;
mod sandbox;
mod stop;
mod survey;

use std::collections::HashSet;
use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use allow_list::AllowList;
pub(crate) use environment::is_plain_variable;
use jobs::JobList;
use launcher::{Launch, Launcher};
use parking_lot::Mutex;
pub(crate) use process::Watcher;
pub use sandbox::{sandbox_description, sandbox_is_available};
use tempfile::NamedTempFile;
use tokio::time::{Instant, timeout};

use crate::territory::Territory;
use crate::{Confinement, Surroundings, Trust};

/// The most bytes of a command's output that are kept.
pub(crate) const MAX_OUTPUT: usize = 24_000;
/// How long git may take to say what a hash stands for.
const GIT_PATIENCE: Duration = Duration::from_secs(5);

/// Runs commands in one folder. Whatever they left running ends when it is dropped.
#[derive(Debug)]
pub struct Shell {
    launcher: Arc<Launcher>,
    jobs: JobList,
    /// The lines that needed more than read-only confinement gave them.
    stopped: Mutex<HashSet<String>>,
    gaps: Mutex<Gaps>,
}

/// The limits that this system could not enforce.
#[derive(Debug, Default)]
struct Gaps {
    met: HashSet<&'static str>,
    untold: Vec<&'static str>,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// With this status; 128 plus the signal if it was killed.
    Exited(i32),
    /// It was stopped after this long.
    TimedOut(Duration),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit code {code}"),
            Self::TimedOut(after) => write!(f, "timed out after {} s", after.as_secs()),
        }
    }
}

/// A command that has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How.
    pub ending: Ending,
    /// The head and tail of both its streams, without control codes.
    pub output: String,
    /// How long it ran.
    pub took: Duration,
    /// The job that stands for the processes it left running.
    pub(crate) job: Option<usize>,
    /// What to tell the model, if the command's confinement seems to have stood in its way.
    pub(crate) hindrance: Option<&'static str>,
}

impl Finished {
    /// Whether it exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

struct Nobody;

impl Watcher for Nobody {}

impl Shell {
    /// A shell in `folder`.
    pub fn new(folder: &Path, surroundings: Surroundings) -> Self {
        Self::with(Launcher::new(Territory::new(folder, surroundings)))
    }

    fn with(launcher: Launcher) -> Self {
        Self {
            launcher: Arc::new(launcher),
            jobs: JobList::default(),
            stopped: Mutex::default(),
            gaps: Mutex::default(),
        }
    }

    /// As on a system that has no sandbox.
    #[cfg(test)]
    pub(crate) fn without_sandbox(folder: &Path, surroundings: Surroundings) -> Self {
        Self::with(Launcher::new(Territory::new(folder, surroundings)).with_sandbox(None))
    }

    /// Runs `command` with bash until it exits or `timeout` passes. Dropping the future kills it.
    pub async fn run(&self, command: &str, trust: Trust, timeout: Duration) -> io::Result<Finished> {
        self.run_confined(command, trust.into(), timeout).await
    }

    /// Like [`run`](Self::run), under this confinement.
    pub async fn run_confined(
        &self,
        command: &str,
        confinement: Confinement,
        timeout: Duration,
    ) -> io::Result<Finished> {
        self.run_watched(command, confinement, timeout, MAX_OUTPUT, &Nobody).await
    }

    /// Starts `command` in the background, and returns the number of its job.
    pub(crate) async fn start_job(
        &self,
        command: &str,
        confinement: Confinement,
        max_output: usize,
    ) -> io::Result<usize> {
        self.jobs.ensure_room()?;
        let launch = self.prepare(command, confinement).await?;
        Ok(self.jobs.add(self.launcher.start(&launch, command, max_output)?))
    }

    pub(crate) fn jobs(&self) -> &JobList {
        &self.jobs
    }

    pub(crate) async fn run_watched(
        &self,
        command: &str,
        confinement: Confinement,
        timeout: Duration,
        max_output: usize,
        watcher: &dyn Watcher,
    ) -> io::Result<Finished> {
        let launch = self.prepare(command, confinement).await?;
        let process = self.launcher.start(&launch, command, max_output)?;
        let began = Instant::now();
        let exit_code = process.follow(process.exited(), timeout, watcher).await;
        let took = began.elapsed();
        let ending = exit_code.map_or(Ending::TimedOut(timeout), Ending::Exited);
        if exit_code.is_none() {
            process.stop().await;
        }
        process.drain().await;
        let output = process.take_output();
        let left_running = matches!(ending, Ending::Exited(_)) && process.is_alive();
        let hindrance = stop::explanation(&output, confinement, &launch.masked_names).filter(|_| self.has_sandbox());
        if confinement == Confinement::ReadOnly && hindrance.is_some() {
            self.stopped.lock().insert(command.trim().to_owned());
        }
        // A command that may write says "Permission denied" for many reasons, and that matters only if it failed.
        let hindrance = hindrance.filter(|_| confinement == Confinement::ReadOnly || ending != Ending::Exited(0));
        Ok(Finished { ending, output, took, job: left_running.then(|| self.jobs.add(process)), hindrance })
    }

    pub(crate) fn territory(&self) -> &Arc<Territory> {
        &self.launcher.territory
    }

    /// The hosts that commands can reach while they are kept to the registries.
    pub(crate) fn hosts(&self) -> &AllowList {
        &self.launcher.hosts
    }

    pub(crate) fn has_sandbox(&self) -> bool {
        self.launcher.sandbox().is_some()
    }

    /// Whether this line has run read-only, and was refused something.
    pub(crate) fn was_stopped(&self, line: &str) -> bool {
        self.stopped.lock().contains(line)
    }

    /// Whether a read-only command can reach a real path.
    pub(crate) fn lets_read(&self, real: &Path) -> bool {
        self.launcher.session_limits(Confinement::ReadOnly).is_ok_and(|limits| limits.lets_read(real))
    }

    /// Whether `path` is in the session's own temporary folder, where long output is saved.
    pub(crate) fn is_scratch(&self, path: &Path) -> bool {
        self.launcher.is_scratch(path)
    }

    /// A new file there, which every command can write unless it only reads.
    pub(crate) fn temporary_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.launcher.scratch()?)
    }

    /// The limits that could not be enforced on the commands so far. Each is returned once.
    pub(crate) fn take_gaps(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.gaps.lock().untold)
    }

    async fn prepare(&self, line: &str, confinement: Confinement) -> io::Result<Launch> {
        let launcher = Arc::clone(&self.launcher);
        let launch = tokio::task::spawn_blocking(move || launcher.prepare(confinement)).await??;
        self.note_gaps(&launch);
        if launch.withholds_files {
            self.refuse_nameless_objects(&launch, line).await?;
        }
        Ok(launch)
    }

    fn note_gaps(&self, launch: &Launch) {
        let Gaps { met, untold } = &mut *self.gaps.lock();
        untold.extend(launch.gaps.iter().filter(|gap| met.insert(gap)));
    }

    async fn refuse_nameless_objects(&self, launch: &Launch, line: &str) -> io::Result<()> {
        let Some(test) = git::test_for_nameless_objects(line).filter(|_| self.has_sandbox()) else { return Ok(()) };
        let process = self.launcher.start(launch, &test, MAX_OUTPUT)?;
        match timeout(GIT_PATIENCE, process.exited()).await? {
            0 => Err(io::Error::other("a hash may stand for a private file; name the file, as in `git show REV:PATH`")),
            _ => Ok(()),
        }
    }
}
