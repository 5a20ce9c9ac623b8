//! The hosts that the proxy lets commands reach. The list follows the session's grants.

use parking_lot::Mutex;

use super::registries::{self, Registry};
use crate::rules::{Host, HostPattern};
use crate::{Rule, Surroundings};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// How many refused hosts are remembered. Each one becomes a question for the user.
const MAX_WANTED: usize = 5;

#[derive(Debug)]
pub(crate) struct AllowList {
    registries: Vec<Registry>,
    denied: Vec<HostPattern>,
    asked: Vec<HostPattern>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    granted: Vec<HostPattern>,
    /// A person approved these for the latest command.
    approved: Vec<Host>,
    /// The latest command line, and the hosts that were refused since it began.
    line: String,
    wanted: Vec<Host>,
}

impl AllowList {
    pub(super) fn new(around: &Surroundings) -> Self {
        Self {
            registries: registries::named_by(around),
            denied: patterns(&around.deny),
            asked: patterns(&around.ask),
            state: Mutex::default(),
        }
    }

    /// Replaces the hosts that are open beside the registries.
    pub(crate) fn open(&self, grants: &[Rule], approved: Vec<Host>) {
        let mut state = self.state.lock();
        state.granted = patterns(grants);
        state.approved = approved;
    }

    pub(crate) fn begin(&self, line: &str) {
        let mut state = self.state.lock();
        line.trim().clone_into(&mut state.line);
        state.wanted.clear();
    }

    /// The hosts that `line` was refused, if it is the latest command. A person could approve them.
    pub(crate) fn wanted_by(&self, line: &str) -> Vec<Host> {
        let state = self.state.lock();
        if state.line != line.trim() || state.wanted.is_empty() {
            return Vec::new();
        }
        // What was approved for one run is needed for the next as well.
        [&state.approved[..], &state.wanted].concat()
    }

    /// Whether a command may connect. A refusal is noted, unless a deny rule is behind it.
    pub(super) fn admit(&self, host: &Host, port: u16) -> bool {
        let is_in = |patterns: &[HostPattern]| patterns.iter().any(|pattern| pattern.covers(host));
        if is_in(&self.denied) {
            return false;
        }
        let mut state = self.state.lock();
        let is_registry = self.registries.iter().any(|registry| registry.host == *host && registry.port == port);
        let is_listed = (is_registry || is_in(&state.granted)) && !is_in(&self.asked);
        if is_listed || state.approved.contains(host) {
            return true;
        }
        if state.wanted.len() < MAX_WANTED && !state.wanted.contains(host) {
            state.wanted.push(host.clone());
        }
        false
    }

    /// Whether the user has named this very host, which may then be a private one.
    pub(super) fn names(&self, host: &Host) -> bool {
        let state = self.state.lock();
        state.granted.iter().any(|pattern| pattern.names(host))
            || state.approved.contains(host)
            || self.registries.iter().any(|registry| registry.host == *host)
    }

    /// The names that mean a command's own loopback. One that the user has named means the user's.
    pub(super) fn direct(&self) -> Vec<&'static str> {
        LOOPBACK.into_iter().filter(|name| !Host::parse(name).is_some_and(|host| self.names(&host))).collect()
    }
}

fn patterns(rules: &[Rule]) -> Vec<HostPattern> {
    rules.iter().filter_map(Rule::hosts).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(name: &str) -> Host {
        Host::parse(name).unwrap()
    }

    #[test]
    fn a_registry_is_open_on_its_own_port_alone() {
        let variables = [("PIP_INDEX_URL".into(), "https://mirror.example/simple".into())].into();
        let list = AllowList::new(&Surroundings { variables, ..Surroundings::default() });
        assert!(list.admit(&host("mirror.example"), 443) && !list.admit(&host("mirror.example"), 22));
        assert!(!list.admit(&host("mirror.example.test"), 443));
    }

    #[test]
    fn the_latest_line_wants_what_it_was_refused_and_never_what_is_denied() {
        let (deny, ask) = (vec!["web(no.example)".parse().unwrap()], vec!["web(ask.example)".parse().unwrap()]);
        let list = AllowList::new(&Surroundings { deny, ask, ..Surroundings::default() });
        list.open(&["web(*.example)".parse().unwrap()], Vec::new());
        list.begin("install");
        let admitted = ["yes.example", "no.example", "ask.example"].map(|name| list.admit(&host(name), 443));
        assert_eq!(admitted, [true, false, false]);
        assert_eq!((list.wanted_by("install"), list.wanted_by("other")), (vec![host("ask.example")], vec![]));

        list.open(&[], list.wanted_by("install"));
        list.begin("install");
        assert!(list.admit(&host("ask.example"), 443) && list.wanted_by("install").is_empty());
        assert!(!list.admit(&host("yes.example"), 443));
        assert_eq!(list.wanted_by("install"), [host("ask.example"), host("yes.example")]);
    }
}
