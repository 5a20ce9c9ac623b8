//! Why a call may run, and what its commands can reach. These are two separate questions.

/// Why a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// It only reads.
    ReadOnly,
    /// The session runs unattended.
    Unattended,
    /// A person approved it, now or by a rule.
    Approved,
}

/// What a call's commands can reach. The sandbox enforces it, where the system has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Confinement {
    /// They can write nothing but the session's temporary files.
    ReadOnly,
    /// They can write to the workspace, temporary folders and package caches.
    Workspace,
    /// They have all of the user's rights.
    Unconfined,
}

/// The confinement that goes with a trust, where no other is chosen.
impl From<Trust> for Confinement {
    fn from(trust: Trust) -> Self {
        match trust {
            Trust::ReadOnly => Self::ReadOnly,
            Trust::Unattended => Self::Workspace,
            Trust::Approved => Self::Unconfined,
        }
    }
}
