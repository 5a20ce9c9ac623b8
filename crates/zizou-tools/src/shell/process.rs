//! One command and everything that it starts, as a process group of its own.

use std::io;
use std::os::unix::process::CommandExt;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::capture::Capture;
use super::own_folder::OwnFolder;
use crate::child::exit_code_of;

/// How long to wait for the end of output that a child in the background may hold open for ever.
const DRAIN: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Hears of a command while someone waits for it.
pub(crate) trait Watcher: Sync {
    fn progress(&self, _last_lines: &str) {}

    /// The wait was cancelled, and this is what the command had printed.
    fn interrupted(&self, _output: String) {}
}

/// Hands over the output if it is dropped while it still has a watcher.
struct Wait<'a> {
    process: &'a Process,
    watcher: Option<&'a dyn Watcher>,
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        if let Some(watcher) = self.watcher {
            watcher.interrupted(self.process.take_output());
        }
    }
}

#[derive(Debug)]
pub(crate) struct Process {
    group: Pid,
    capture: Arc<Mutex<Capture>>,
    status: watch::Receiver<Status>,
    _tasks: JoinSet<()>,
    _own_folder: Option<Arc<OwnFolder>>,
}

/// What becomes of the processes that are still running when the shell exits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leftovers {
    Kept,
    Ended,
}

#[derive(Clone, Copy, Debug, Default)]
struct Status {
    exit_code: Option<i32>,
    output_ended: bool,
    /// After this the group's id may be another's, and must not be signalled.
    group_ended: bool,
}

impl Process {
    /// `command` must be [`detached`].
    pub(super) fn start(
        mut command: Command,
        capture: Capture,
        leftovers: Leftovers,
        own_folder: Option<Arc<OwnFolder>>,
    ) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let child = command.spawn()?;
        // It holds the pipe's other end, which must close for the output to end.
        drop(command);

        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let capture = Arc::new(Mutex::new(capture));
        let (sender, status) = watch::channel(Status::default());
        let mut tasks = JoinSet::new();
        tasks.spawn(collect(Receiver::from_owned_fd(reader.into())?, Arc::clone(&capture), sender.clone()));
        tasks.spawn(supervise(child, group, leftovers, sender));
        Ok(Self { group, capture, status, _tasks: tasks, _own_folder: own_folder })
    }

    /// Waits for the shell itself, not for what it put in the background.
    pub(super) async fn exited(&self) -> i32 {
        self.until(|status| status.exit_code.is_some()).await;
        self.exit_code().unwrap_or(-1)
    }

    /// Waits for the shell and all that it started.
    pub(crate) async fn ended(&self) {
        self.exited().await;
        while self.is_alive() {
            sleep(LOOK_EVERY).await;
        }
    }

    /// Waits for `end` for as long as `patience` lasts, and meanwhile keeps `watcher` informed.
    pub(crate) async fn follow<T>(
        &self,
        end: impl Future<Output = T>,
        patience: Duration,
        watcher: &dyn Watcher,
    ) -> Option<T> {
        let mut wait = Wait { process: self, watcher: Some(watcher) };
        let mut end = pin!(timeout(patience, end));
        let mut reported = String::new();
        loop {
            if let Ok(ended) = timeout(LOOK_EVERY, &mut end).await {
                wait.watcher.take();
                return ended.ok();
            }
            let lines = self.capture.lock().last_lines();
            if lines != reported {
                watcher.progress(&lines);
                reported = lines;
            }
        }
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.status.borrow().exit_code
    }

    pub(crate) async fn drain(&self) {
        let _ = timeout(DRAIN, self.until(|status| status.output_ended)).await;
    }

    pub(crate) fn is_alive(&self) -> bool {
        !self.status.borrow().group_ended && test_kill_process_group(self.group).is_ok()
    }

    pub(crate) async fn stop(&self) {
        self.signal(Signal::TERM);
        let _ = timeout(GRACE, self.until(|status| status.output_ended && status.exit_code.is_some())).await;
        self.signal(Signal::KILL);
    }

    /// The output since this was last called.
    pub(crate) fn take_output(&self) -> String {
        self.capture.lock().take()
    }

    async fn until(&self, condition: impl FnMut(&Status) -> bool) {
        // An error means that both tasks have ended, so there is nothing left to wait for.
        let _ = self.status.clone().wait_for(condition).await;
    }

    fn signal(&self, signal: Signal) {
        if !self.status.borrow().group_ended {
            let _ = kill_process_group(self.group, signal);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// A session of its own takes away the terminal, so `sudo` and `ssh` fail where they would hang.
#[allow(unsafe_code, reason = "the standard library has no safe way to start a session")]
pub(super) fn detached(program: &str) -> std::process::Command {
    let mut command = std::process::Command::new(program);
    // SAFETY: between fork and exec the closure only makes a system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command
}

async fn collect(mut output: Receiver, capture: Arc<Mutex<Capture>>, status: watch::Sender<Status>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = output.read(&mut buffer).await {
        capture.lock().push(&buffer[..count]);
    }
    status.send_modify(|status| status.output_ended = true);
}

async fn supervise(mut child: Child, group: Pid, leftovers: Leftovers, status: watch::Sender<Status>) {
    let code = child.wait().await.map_or(-1, exit_code_of);
    if leftovers == Leftovers::Ended {
        let _ = kill_process_group(group, Signal::KILL);
        status.send_modify(|status| status.group_ended = true);
    }
    status.send_modify(|status| status.exit_code = Some(code));
    while test_kill_process_group(group).is_ok() {
        sleep(GRACE).await;
    }
    status.send_modify(|status| status.group_ended = true);
}
