//! The switch that approves what the sandbox can contain.

use std::fmt;
use std::sync::Arc;

use zizou_tools::{Network, sandbox_is_available};

use crate::dispatch::Permissions;

/// Turns a session's auto-approval on and off, even during a turn. It displays as a sentence on its state.
#[derive(Clone)]
pub struct AutoApproval(pub(crate) Arc<Permissions>);

impl AutoApproval {
    /// What commands can reach of the network, or `None` while it is off.
    pub fn state(&self) -> Option<Network> {
        self.0.unattended_network()
    }

    /// Turns it on or off, or with `None` to what it is not. Unless the user chose a network, it keeps commands to the
    /// package registries.
    pub fn switch(&self, on: Option<bool>) {
        self.0.set_unattended(on.unwrap_or_else(|| self.state().is_none()));
    }
}

impl fmt::Display for AutoApproval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands = match self.state() {
            None => return f.write_str("Auto-approval is off."),
            Some(_) if !sandbox_is_available() => "This system has no sandbox, so commands have all of your rights.",
            Some(Network::Open) => "Commands run in the sandbox, with the whole network.",
            Some(Network::Registries) => "Commands run in the sandbox, and reach only the hosts that you allow.",
            Some(_) => "Commands run in the sandbox, with no network.",
        };
        write!(f, "Auto-approval is on for plans, edits in the workspace and commands. {commands}")
    }
}

impl fmt::Debug for AutoApproval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AutoApproval").field(&self.state()).finish()
    }
}
