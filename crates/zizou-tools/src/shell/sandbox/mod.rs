//! What holds a command to its limits, on each system that has the means.

#[cfg(target_os = "linux")]
mod linux;
mod seatbelt;

use std::fmt::Debug;
use std::io;
use std::net::TcpListener;
use std::process::Command;

use super::limits::Limits;

pub(super) trait Sandbox: Debug + Send + Sync {
    /// What it is, for people.
    fn description(&self) -> &'static str;

    /// A command that runs `program` within `limits`, in a session of its own.
    fn command(&self, program: &str, limits: &Limits) -> io::Result<Command>;

    /// Opens a port on the loopback of the commands that are kept to the registries. It is called once.
    fn listen(&self) -> io::Result<TcpListener>;

    /// Whether a mask shows its stand-in. Otherwise it only refuses.
    fn shows_stand_ins(&self) -> bool {
        false
    }

    /// Says, for people, which of `limits` this system cannot enforce.
    fn gaps(&self, limits: &Limits) -> Vec<&'static str>;
}

/// A sandbox for one session's commands.
pub(super) fn of_this_system() -> Option<Box<dyn Sandbox>> {
    #[cfg(target_os = "linux")]
    if let Some(linux) = linux::Linux::new() {
        return Some(Box::new(linux));
    }
    seatbelt::Seatbelt::new().map(|seatbelt| Box::new(seatbelt) as _)
}

/// Whether commands that no person approved can be confined on this system.
pub fn sandbox_is_available() -> bool {
    of_this_system().is_some()
}

/// What this system's sandbox is, for people.
pub fn sandbox_description() -> Option<&'static str> {
    of_this_system().map(|sandbox| sandbox.description())
}
