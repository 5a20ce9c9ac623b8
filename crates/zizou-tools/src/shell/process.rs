//! One command and everything that it starts, as a process group of its own.

use std::io;
use std::os::unix::process::ExitStatusExt;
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
use super::sandbox::Sandbox;

/// How long to wait for the end of output that a child in the background may hold open for ever.
const DRAIN: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Process {
    group: Pid,
    capture: Arc<Mutex<Capture>>,
    status: watch::Receiver<Status>,
    _tasks: JoinSet<()>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Status {
    exit_code: Option<i32>,
    output_ended: bool,
    /// After this the group's id may be another's, and must not be signalled.
    group_ended: bool,
}

impl Process {
    pub(super) fn start(mut command: Command, sandbox: Option<Sandbox>, capture: Capture) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        detach(&mut command, sandbox);
        let child = command.spawn()?;
        // It holds the pipe's other end, which must close for the output to end.
        drop(command);

        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        let capture = Arc::new(Mutex::new(capture));
        let (sender, status) = watch::channel(Status::default());
        let mut tasks = JoinSet::new();
        tasks.spawn(collect(Receiver::from_owned_fd(reader.into())?, Arc::clone(&capture), sender.clone()));
        tasks.spawn(supervise(child, group, sender));
        Ok(Self { group, capture, status, _tasks: tasks })
    }

    /// Waits for the shell itself, not for what it put in the background.
    pub(super) async fn exited(&self) -> i32 {
        self.until(|status| status.exit_code.is_some()).await;
        self.exit_code().unwrap_or(-1)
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

    pub(super) fn last_lines(&self) -> String {
        self.capture.lock().last_lines()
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
fn detach(command: &mut Command, mut sandbox: Option<Sandbox>) {
    let in_child = move || {
        rustix::process::setsid()?;
        sandbox.take().map_or(Ok(()), Sandbox::enter)
    };
    // SAFETY: between fork and exec the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(in_child) };
}

async fn collect(mut output: Receiver, capture: Arc<Mutex<Capture>>, status: watch::Sender<Status>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = output.read(&mut buffer).await {
        capture.lock().push(&buffer[..count]);
    }
    status.send_modify(|status| status.output_ended = true);
}

async fn supervise(mut child: Child, group: Pid, status: watch::Sender<Status>) {
    let ended = child.wait().await.ok();
    let code = ended.and_then(|ended| ended.code().or(ended.signal().map(|signal| 128 + signal)));
    status.send_modify(|status| status.exit_code = Some(code.unwrap_or(-1)));
    while test_kill_process_group(group).is_ok() {
        sleep(GRACE).await;
    }
    status.send_modify(|status| status.group_ended = true);
}
