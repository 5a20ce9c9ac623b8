//! Landlock's rules for a command.

use std::collections::HashSet;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, NetPort, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};

use super::system::System;
use crate::Confinement;
use crate::shell::limits::Limits;

/// The newest version whose rights are all about reading and writing files.
const FILES: ABI = ABI::V3;

/// What a kernel is too old for is left out.
pub(super) fn ruleset(limits: &Limits, system: System) -> Result<RulesetCreated, RulesetError> {
    let is_read_only = limits.confinement == Confinement::ReadOnly;
    let limits_network = matches!(limits.confinement, Confinement::Offline | Confinement::Registries);
    let only_port = limits.proxy_port.filter(|_| !system.has_namespaces);

    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(FILES))?;
    if is_read_only {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    if limits_network {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket)?.handle_access(AccessFs::ResolveUnix)?;
    }
    if only_port.is_some() {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut rules = ruleset.create()?;
    if let Some(port) = only_port {
        rules = rules.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
    }

    // Leaving a file out means that nothing new beside it can be read, which only a reader can do without.
    let masks = limits.masks.iter().map(|mask| &mask.path).filter(|_| is_read_only && !system.has_namespaces);
    let holes = Holes::new(limits.hidden.iter().chain(masks).map(AsRef::as_ref));
    for path in &limits.readable {
        holes.grant(&mut rules, path, AccessFs::from_read(FILES))?;
    }
    for path in &limits.writable {
        holes.grant(&mut rules, path, AccessFs::from_all(FILES))?;
    }
    // A folder with holes in it must still be listed.
    for area in &limits.areas {
        grant(&mut rules, area, AccessFs::ReadDir.into())?;
    }
    if limits_network {
        // The sockets in the shared temporary folder are other programs', such as tmux's.
        for own in [&limits.folder, &limits.temporary] {
            grant(&mut rules, own, AccessFs::ResolveUnix.into())?;
        }
    }
    Ok(rules)
}

struct Holes<'a> {
    paths: HashSet<&'a Path>,
    parents: HashSet<&'a Path>,
}

impl<'a> Holes<'a> {
    fn new(paths: impl Iterator<Item = &'a Path>) -> Self {
        let paths: HashSet<_> = paths.collect();
        Self { parents: paths.iter().flat_map(|path| path.ancestors()).collect(), paths }
    }

    /// Landlock can only allow, so a folder with a hole in it is granted child by child.
    fn grant(&self, rules: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        if self.paths.contains(path) {
            return Ok(());
        }
        if !self.parents.contains(path) {
            return grant(rules, path, rights);
        }
        path.read_dir().into_iter().flatten().flatten().try_for_each(|child| self.grant(rules, &child.path(), rights))
    }
}

/// A path that has gone, or has become a link, is granted nothing.
fn grant(rules: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), RulesetError> {
    let handle = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    let Ok(handle) = handle else { return Ok(()) };
    let is_folder = fstat(&handle).is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_dir());
    let rights = if is_folder { rights } else { rights & AccessFs::from_file(FILES) };
    if rights.is_empty() { Ok(()) } else { rules.add_rule(PathBeneath::new(handle, rights)).map(drop) }
}
