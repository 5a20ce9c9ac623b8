//! What commands, hooks and MCP servers have in common as child processes.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;

/// A child that leads its own process group. Dropping it kills the whole group, unless the child has been waited for.
pub(crate) struct GroupLeader(pub(crate) Child);

impl Drop for GroupLeader {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// The code that a shell would report: the exit code, or 128 plus the signal that killed the process.
pub(crate) fn exit_code_of(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}
