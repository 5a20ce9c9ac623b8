//! Whether a call may run: allow, deny or ask.
//!
//! Deny rules come first, then ask rules, and then what is harmless or has been granted.

mod bearing;
mod commands;
mod decision;
mod family;
mod files;
mod grants;
mod guess;
mod matching;
mod needs;
mod place;
mod short_list;
#[cfg(test)]
mod tests;
mod web;

use std::net::IpAddr;

use commands::Line;
pub use decision::{Caution, Decision, Offer, Rights, Terms};
use files::Target;
use grants::Grants;

use crate::rules::{FileUse, Host, Scope, is_private_address};
use crate::{Access, Confinement, Effects, Network, Rule, ToolError, Trust, Workspace};

/// What a session has been allowed. Deny rules and ask rules are part of the workspace's
/// [`Surroundings`](crate::Surroundings), since search and the sandbox go by them too.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    grants: Grants,
}

impl Policy {
    /// Also allows file tools in the workspace, secrets excepted, and commands in the sandbox.
    pub fn set_unattended(&mut self, unattended: bool) {
        self.grants.unattended = unattended;
    }

    /// Whether it runs unattended.
    #[doc(hidden)]
    pub fn is_unattended(&self) -> bool {
        self.grants.unattended
    }

    /// What sandboxed commands can reach.
    pub fn network(&self) -> Network {
        self.grants.network
    }

    /// Sets what sandboxed commands can reach. Under a limit, every command is sandboxed, whoever approved it.
    pub fn set_network(&mut self, network: Network) {
        self.grants.network = network;
    }

    /// Adds a rule.
    pub fn grant(&mut self, rule: Rule) {
        if !self.grants.rules.contains(&rule) {
            self.grants.rules.push(rule);
        }
    }

    /// The rules, oldest first.
    pub fn rules(&self) -> &[Rule] {
        &self.grants.rules
    }

    /// Drops one rule.
    pub fn revoke(&mut self, rule: &Rule) {
        self.grants.rules.retain(|granted| granted != rule);
    }

    /// Drops every rule.
    pub fn clear(&mut self) {
        self.grants.rules.clear();
    }

    /// Decides on a call.
    pub fn decide(&self, access: &Access, workspace: &Workspace) -> Decision {
        match access {
            Access::Free => Decision::Allow(Trust::ReadOnly),
            Access::Read(path) => self.on_file(Target::new(path, FileUse::Read, workspace)),
            Access::Write(path) => self.on_file(Target::new(path, FileUse::Write, workspace)),
            Access::Delete(path) => self.on_file(Target::entry(path, workspace)),
            Access::Command(line) => Line::new(line, workspace).decide(&self.grants),
            Access::Web(host) => web::decide(host, &self.grants, &workspace.territory().around),
            Access::Server(name) => self.on_named(Rule(Scope::Server(name.clone())), workspace),
            Access::Tool(name) => self.on_named(Rule(Scope::Tool(name.clone())), workspace),
        }
    }

    /// Decides on a call in a mode that only reads, where no grant allows anything else.
    #[doc(hidden)]
    pub fn decide_reading(&self, access: &Access, workspace: &Workspace) -> Decision {
        let decision = match access {
            Access::Free | Access::Read(_) | Access::Web(_) => Some(self.decide(access, workspace)),
            Access::Command(line) => Line::new(line, workspace).decide_reading(),
            _ => None,
        };
        let refusal = || Decision::Deny("this mode only reads, and only the user can change the mode".to_owned());
        decision.unwrap_or_else(refusal)
    }

    /// The terms on which a call with these effects may run, or why nobody can approve it.
    #[doc(hidden)]
    pub fn judge(&self, effects: &Effects, rights: Rights, workspace: &Workspace) -> Result<Terms, String> {
        let mut terms = Terms { questions: Vec::new(), confinement: Confinement::ReadOnly };
        for access in effects.accesses() {
            let decision = match (rights, access) {
                (Rights::Change, Access::Command(line)) if effects.is_untrusted() => {
                    Line::new(line, workspace).decide_untrusted(&self.grants)
                }
                (Rights::Change, _) => self.decide(access, workspace),
                (Rights::Read, _) => self.decide_reading(access, workspace),
            };
            let trust = match decision {
                Decision::Deny(reason) => return Err(reason),
                Decision::Allow(trust) => trust,
                Decision::Ask(offer) => {
                    terms.questions.push((access.clone(), offer));
                    Trust::Approved
                }
            };
            if rights == Rights::Change {
                terms.confinement = terms.confinement.max(self.confinement(access, trust, workspace));
            }
        }
        Ok(terms)
    }

    /// Whether a fetch from `host` may go on to the `address` that its name led to. A private one takes a rule that
    /// names the address itself, or a host whose name shows that it is private.
    #[cfg_attr(not(feature = "web"), allow(dead_code, reason = "only `webFetch` connects by itself"))]
    pub(crate) fn may_connect(&self, host: &str, address: IpAddr, workspace: &Workspace) -> bool {
        let address = address.to_canonical();
        if let Decision::Deny(_) = self.decide(&Access::Web(address.to_string()), workspace) {
            return false;
        }
        let plainly_private = Host::parse(host).filter(Host::is_private);
        let mut names = plainly_private.into_iter().chain([Host::Address(address)]);
        !is_private_address(address) || names.any(|name| web::names(&self.grants, &name))
    }

    /// The sandbox for a line that may change files, unless an `unconfined` rule lifts it.
    #[doc(hidden)]
    pub fn sandbox_for(&self, line: &str, workspace: &Workspace) -> Confinement {
        match Line::new(line, workspace).is_unconfined(&self.grants) {
            true => Confinement::Unconfined,
            false => self.grants.network.into(),
        }
    }

    /// Who approved a call does not lift the sandbox of a session that runs unattended, nor a limit on the network.
    fn confinement(&self, access: &Access, trust: Trust, workspace: &Workspace) -> Confinement {
        match (access, trust) {
            (Access::Read(_) | Access::Web(_), _) | (_, Trust::ReadOnly) => Confinement::ReadOnly,
            _ if !self.grants.unattended && self.grants.network == Network::Open => Confinement::Unconfined,
            (Access::Command(line), _) => self.sandbox_for(line, workspace),
            _ => self.grants.network.into(),
        }
    }

    fn on_file(&self, target: Result<Target<'_>, ToolError>) -> Decision {
        target.map_or_else(|error| Decision::Deny(error.to_string()), |target| target.decide(&self.grants))
    }

    fn on_named(&self, rule: Rule, workspace: &Workspace) -> Decision {
        let around = &workspace.territory().around;
        if around.deny.contains(&rule) {
            Decision::denied_by(&rule)
        } else if around.ask.contains(&rule) {
            Decision::always_ask()
        } else if self.grants.rules.contains(&rule) {
            Decision::Allow(Trust::Approved)
        } else {
            Decision::Ask(Offer { target: Some(rule), ..Offer::default() })
        }
    }
}
