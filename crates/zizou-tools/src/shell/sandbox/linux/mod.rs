//! The sandbox of Linux.
//!
//! Landlock decides which folders a command can read and write, and needs no privilege. Namespaces add what it cannot
//! say: holes inside a folder, and a network of one's own. Some systems bar them, so a seccomp filter makes read-only
//! confinement whole without them.

mod access;
mod mounts;
mod namespaces;
mod syscalls;
mod system;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use landlock::RulesetCreated;
use mounts::Mounts;
use namespaces::{Entry, OwnNetwork};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use seccompiler::BpfProgram;
use system::System;

use super::Sandbox;
use crate::Confinement;
use crate::shell::limits::Limits;
use crate::shell::process::detached;

/// What root needs to work on other users' files and servers. The rest would let it undo the sandbox.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

#[derive(Debug)]
pub(super) struct Linux {
    system: System,
    /// A session's commands share a network, so that one can reach the server that another started.
    offline: OnceLock<Arc<OwnNetwork>>,
    with_proxy: OnceLock<Arc<OwnNetwork>>,
}

impl Linux {
    /// `None` where the kernel has no Landlock.
    pub(super) fn new() -> Option<Self> {
        Some(Self::on(System::detect()?))
    }

    fn on(system: System) -> Self {
        Self { system, offline: OnceLock::new(), with_proxy: OnceLock::new() }
    }

    fn entry(&self, confinement: Confinement) -> io::Result<Entry> {
        let network = match confinement {
            Confinement::Registries => self.with_proxy.get(),
            Confinement::Offline if self.offline.get().is_none() => {
                let (network, _) = OwnNetwork::create()?;
                Some(self.offline.get_or_init(|| Arc::new(network)))
            }
            Confinement::Offline => self.offline.get(),
            _ => return Ok(Entry::fresh()),
        };
        Ok(Entry::Join(Arc::clone(network.ok_or_else(|| io::Error::other("its proxy is not running"))?)))
    }
}

impl Sandbox for Linux {
    fn description(&self) -> &'static str {
        match self.system.has_namespaces {
            true => "Landlock and namespaces",
            false => "Landlock alone, since this system bars user namespaces; some limits cannot be enforced",
        }
    }

    fn command(&self, program: &str, limits: &Limits) -> io::Result<Command> {
        let is_confined = limits.confinement != Confinement::Unconfined;
        let mut command = detached(program);
        if !is_confined && !self.system.has_namespaces {
            return Ok(command);
        }
        // A mask works by its mode, unless it is a read-only command's stand-in.
        let has_sealed_mask = limits.masks.iter().any(|mask| mask.stand_in.is_none())
            || (limits.confinement != Confinement::ReadOnly && !limits.masks.is_empty());
        let mut steps = Steps {
            namespaces: match self.system.has_namespaces {
                true => Some((self.entry(limits.confinement)?, Mounts::plan(limits)?)),
                false => None,
            },
            capabilities: match has_sealed_mask && self.system.has_namespaces {
                true => KEPT_CAPABILITIES,
                false => KEPT_CAPABILITIES | CapabilitySet::DAC_OVERRIDE,
            },
            ruleset: is_confined.then(|| access::ruleset(limits, self.system)).transpose().map_err(io::Error::other)?,
            filter: syscalls::filter(limits.confinement, self.system).map_err(io::Error::other)?,
        };
        #[allow(unsafe_code, reason = "a process can only confine itself, between fork and exec")]
        // SAFETY: the steps only make system calls with what was prepared above. They take no lock and allocate nothing.
        unsafe {
            command.pre_exec(move || steps.take())
        };
        Ok(command)
    }

    fn listen(&self) -> io::Result<TcpListener> {
        if !self.system.has_namespaces {
            return TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        }
        let (network, listener) = OwnNetwork::create()?;
        self.with_proxy.set(Arc::new(network)).map_err(|_| io::ErrorKind::AlreadyExists)?;
        Ok(listener)
    }

    fn shows_stand_ins(&self) -> bool {
        self.system.has_namespaces
    }

    fn gaps(&self, limits: &Limits) -> Vec<&'static str> {
        let confinement = limits.confinement;
        if self.system.has_namespaces || confinement == Confinement::ReadOnly {
            return Vec::new();
        }
        let gaps = [
            (
                !limits.masks.is_empty(),
                "this system bars namespaces, so a command that may write can read denied files",
            ),
            (
                !limits.frozen.is_empty(),
                "this system bars namespaces, so a command can change git's hooks and configuration, and files that a rule denies",
            ),
            (confinement == Confinement::Offline, "this system bars namespaces, so commands have no loopback either"),
            (
                confinement == Confinement::Registries,
                match self.system.limits_ports {
                    true => {
                        "this system bars namespaces, so commands can reach the proxy's port on any host, and none of their own servers"
                    }
                    false => "this system bars namespaces, so a command that ignores the proxy can reach any host",
                },
            ),
        ];
        gaps.into_iter().filter_map(|(applies, gap)| applies.then_some(gap)).collect()
    }
}

/// What a process does to confine itself for good.
struct Steps {
    namespaces: Option<(Entry, Mounts)>,
    capabilities: CapabilitySet,
    ruleset: Option<RulesetCreated>,
    filter: Option<BpfProgram>,
}

impl Steps {
    fn take(&mut self) -> io::Result<()> {
        if let Some((entry, mounts)) = &mut self.namespaces {
            entry.enter()?;
            mounts.make()?;
        }
        let mut held = capabilities(None)?;
        held.permitted &= self.capabilities;
        held.effective &= self.capabilities;
        held.inheritable = CapabilitySet::empty();
        set_capabilities(None, held)?;
        // Without this, root would get them all back with the next program.
        set_no_new_privs(true)?;
        if let Some(ruleset) = self.ruleset.take() {
            ruleset.restrict_self().map_err(|_| io::Error::last_os_error())?;
        }
        self.filter
            .iter()
            .try_for_each(|filter| seccompiler::apply_filter(filter))
            .map_err(|_| io::Error::last_os_error())
    }
}

#[cfg(test)]
mod tests;
