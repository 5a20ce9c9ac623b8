//! What this kernel, and its administrator, allow.

use std::sync::OnceLock;

use landlock::{ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetError, Scope};

use super::mounts;
use super::namespaces::OwnNetwork;

#[derive(Clone, Copy, Debug)]
pub(super) struct System {
    pub(super) has_namespaces: bool,
    /// Landlock, from Linux 6.7.
    pub(super) limits_ports: bool,
    /// From 6.12, along with abstract sockets.
    pub(super) limits_signals: bool,
    /// From 7.1.
    pub(super) limits_socket_files: bool,
}

impl System {
    pub(super) fn detect() -> Option<Self> {
        static FOUND: OnceLock<Option<System>> = OnceLock::new();
        *FOUND.get_or_init(|| {
            has(|rules| rules.handle_access(AccessFs::from_all(ABI::V1))).then(|| Self {
                // Ubuntu lets a process make a namespace and then do nothing in it, so only trying tells.
                has_namespaces: OwnNetwork::create_and(mounts::make_all_read_only).is_ok(),
                limits_ports: has(|rules| rules.handle_access(AccessNet::ConnectTcp)),
                limits_signals: has(|rules| rules.scope(Scope::Signal)),
                limits_socket_files: has(|rules| rules.handle_access(AccessFs::ResolveUnix)),
            })
        })
    }
}

fn has(feature: impl FnOnce(Ruleset) -> Result<Ruleset, RulesetError>) -> bool {
    feature(Ruleset::default().set_compatibility(CompatLevel::HardRequirement)).and_then(Ruleset::create).is_ok()
}
