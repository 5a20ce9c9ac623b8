//! Decisions on hosts.

use super::decision::{Caution, Decision, Offer};
use super::grants::Grants;
use crate::rules::{Host, HostPattern, Scope};
use crate::{Network, Rule, Surroundings, Trust};

pub(super) fn decide(given: &str, grants: &Grants, around: &Surroundings) -> Decision {
    let Some(host) = Host::parse(given) else { return Decision::Deny(format!("`{given}` is not a host")) };
    let covers = |rule: &&Rule| rule.hosts().is_some_and(|hosts| hosts.covers(&host));
    if let Some(rule) = around.deny.iter().find(covers) {
        return Decision::denied_by(rule);
    }
    if around.ask.iter().any(|rule| covers(&rule)) {
        return Decision::always_ask();
    }
    let is_public = !host.is_private();
    if names(grants, &host) || (is_public && grants.rules.iter().any(|rule| covers(&rule))) {
        return Decision::Allow(Trust::Approved);
    }
    // A sandboxed command could fetch it anyway.
    if is_public && grants.unattended && grants.network == Network::Open {
        return Decision::Allow(Trust::Unattended);
    }
    let target = Some(Rule(Scope::Web(HostPattern::Exactly(host))));
    Decision::Ask(Offer { target, wider: Vec::new(), caution: (!is_public).then_some(Caution::PrivateHost) })
}

pub(super) fn names(grants: &Grants, host: &Host) -> bool {
    grants.rules.iter().filter_map(Rule::hosts).any(|hosts| hosts.names(host))
}
