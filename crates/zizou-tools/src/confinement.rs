//! Why a call may run, and what its commands can reach. These are two separate questions.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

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
    /// They can read the repository without its secrets, and write nothing but temporary files of their own.
    ReadOnly,
    /// As [`Workspace`](Self::Workspace), with no network but a loopback of their own.
    Offline,
    /// As [`Offline`](Self::Offline), with a proxy to the package registries.
    Registries,
    /// They can write to the workspace, its git data, temporary folders and package caches.
    Workspace,
    /// They have all of the user's rights, but for the files that a deny rule covers.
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

/// What sandboxed commands can reach of the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Network {
    /// All of it.
    #[default]
    Open,
    /// The package registries, through a proxy.
    Registries,
    /// Only a loopback of their own.
    None,
}

/// The confinement of a command that may change the workspace.
impl From<Network> for Confinement {
    fn from(network: Network) -> Self {
        match network {
            Network::Open => Self::Workspace,
            Network::Registries => Self::Registries,
            Network::None => Self::Offline,
        }
    }
}
