//! Running commands: no terminal, no keys, bounded output, and nothing left behind.

#[cfg(target_os = "linux")]
mod caches;
mod capture;
mod process;
#[cfg_attr(not(target_os = "linux"), path = "no_sandbox.rs")]
mod sandbox;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use process::Process;
use sandbox::Sandbox;
pub use sandbox::sandbox_is_available;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::time::Instant;

use crate::{Confinement, Trust};

/// The most bytes of a command's output that are kept.
pub(crate) const MAX_OUTPUT: usize = 24_000;
const REPORT_EVERY: Duration = Duration::from_millis(100);

/// Keeps programs from waiting for a person who is not there.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // Python's cache goes by size and whole seconds, so it can hide a quick one-character fix.
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

/// What lies around a workspace. Every path is absolute and holds no links.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Surroundings {
    /// The whole environment of every command.
    pub variables: BTreeMap<OsString, OsString>,
    /// The user's home folder, where the package caches are.
    pub home: Option<PathBuf>,
    /// Further folders that count as the workspace.
    pub added: Vec<PathBuf>,
    /// Further folders that a sandboxed command can write to, such as a build cache. Undo does not cover them.
    pub writable: Vec<PathBuf>,
    /// Folders that a sandboxed command can neither read nor write.
    pub hidden: Vec<PathBuf>,
    /// Folders inside the hidden ones that it can read after all.
    pub readable: Vec<PathBuf>,
}

impl fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").field("added", &self.added).field("hidden", &self.hidden).finish_non_exhaustive()
    }
}

/// Runs commands in one folder. Whatever they left running ends when it is dropped.
#[derive(Debug)]
pub struct Shell {
    folder: PathBuf,
    surroundings: Surroundings,
    jobs: Mutex<Vec<Arc<Process>>>,
    scratch: OnceLock<Option<TempDir>>,
    read_only_sandbox: OnceLock<io::Result<Option<Sandbox>>>,
    workspace_sandbox: OnceLock<io::Result<Option<Sandbox>>>,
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
    /// The job that stands for the processes it left running.
    pub(crate) job: Option<usize>,
}

impl Finished {
    /// Whether it exited with status 0.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

impl Shell {
    /// A shell in `folder`.
    pub fn new(folder: &Path, surroundings: Surroundings) -> Self {
        Self {
            folder: folder.to_owned(),
            surroundings,
            jobs: Mutex::default(),
            scratch: OnceLock::new(),
            read_only_sandbox: OnceLock::new(),
            workspace_sandbox: OnceLock::new(),
        }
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
        self.run_reporting(command, confinement, timeout, MAX_OUTPUT, &|_| {}).await
    }

    /// Starts `command` in the background, and returns the number of its job.
    pub(crate) fn start_job(&self, command: &str, confinement: Confinement, max_output: usize) -> io::Result<usize> {
        Ok(self.keep(self.start(command, confinement, max_output)?))
    }

    pub(crate) fn job(&self, number: usize) -> Option<Arc<Process>> {
        self.jobs.lock().get(number.checked_sub(1)?).cloned()
    }

    pub(crate) async fn run_reporting(
        &self,
        command: &str,
        confinement: Confinement,
        timeout: Duration,
        max_output: usize,
        report: &(dyn Fn(&str) + Sync),
    ) -> io::Result<Finished> {
        let process = self.start(command, confinement, max_output)?;
        let deadline = Instant::now() + timeout;
        let mut reported = String::new();
        let ending = loop {
            if let Ok(code) = tokio::time::timeout(REPORT_EVERY, process.exited()).await {
                break Ending::Exited(code);
            }
            if Instant::now() >= deadline {
                process.stop().await;
                break Ending::TimedOut(timeout);
            }
            let lines = process.last_lines();
            if lines != reported {
                report(&lines);
                reported = lines;
            }
        };
        process.drain().await;
        let output = process.take_output();
        let left_running = matches!(ending, Ending::Exited(_)) && process.is_alive();
        Ok(Finished { ending, output, job: left_running.then(|| self.keep(process)) })
    }

    pub(crate) fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    /// Whether `path` is in the session's own temporary folder, where long output is saved.
    pub(crate) fn is_scratch(&self, path: &Path) -> bool {
        self.scratch.get().and_then(Option::as_ref).is_some_and(|scratch| path.starts_with(scratch.path()))
    }

    fn start(&self, line: &str, confinement: Confinement, max_output: usize) -> io::Result<Process> {
        let mut command = Command::new("bash");
        command.args(["--noprofile", "--norc", "-c", line]).current_dir(&self.folder);
        command.env_clear().envs(&self.surroundings.variables).envs(UNATTENDED.iter().copied());
        command.env("PWD", &self.folder).env_remove("CDPATH").env_remove("BASH_ENV");

        let make_scratch = || TempDir::with_prefix_in("zizou-", std::env::temp_dir().canonicalize().ok()?).ok();
        let scratch = self.scratch.get_or_init(make_scratch).as_ref().map(TempDir::path);
        let mut sandbox = None;
        if confinement != Confinement::Unconfined {
            let cached =
                if confinement == Confinement::ReadOnly { &self.read_only_sandbox } else { &self.workspace_sandbox };
            command.envs(scratch.map(|scratch| ("TMPDIR", scratch)));
            sandbox = match cached.get_or_init(|| Sandbox::new(confinement, &self.folder, scratch, &self.surroundings))
            {
                Ok(sandbox) => sandbox.as_ref().map(Sandbox::try_clone).transpose()?,
                Err(error) => return Err(io::Error::other(format!("the sandbox could not be set up: {error}"))),
            };
        }
        Process::start(command, sandbox, capture::Capture::new(max_output, scratch))
    }

    fn keep(&self, process: Process) -> usize {
        let mut jobs = self.jobs.lock();
        jobs.push(Arc::new(process));
        jobs.len()
    }
}
