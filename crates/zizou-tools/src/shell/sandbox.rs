//! Landlock rules for commands that no person approved.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};

use super::Surroundings;
use super::caches::package_caches;
use crate::Confinement;

/// The newest version whose rights are all about reading and writing files.
const VERSION: ABI = ABI::V3;

const SHARED: &[&str] =
    &["/tmp", "/var/tmp", "/dev/zero", "/dev/full", "/dev/shm", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// Whether commands that no person approved can be confined on this system.
pub fn sandbox_is_available() -> bool {
    let required = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    required.handle_access(AccessFs::from_all(ABI::V1)).and_then(Ruleset::create).is_ok()
}

#[derive(Debug)]
pub(super) struct Sandbox(RulesetCreated);

impl Sandbox {
    /// `None` where the kernel has no Landlock.
    pub(super) fn new(
        confinement: Confinement,
        folder: &Path,
        scratch: Option<&Path>,
        around: &Surroundings,
    ) -> io::Result<Option<Self>> {
        if !sandbox_is_available() {
            return Ok(None);
        }
        let mut writable: Vec<PathBuf> =
            scratch.into_iter().chain([Path::new("/dev/null")]).map(Path::to_owned).collect();
        if confinement != Confinement::ReadOnly {
            writable.push(folder.to_owned());
            writable.extend(SHARED.iter().map(PathBuf::from));
            writable.extend(package_caches(folder, around));
            writable.extend(around.added.iter().chain(&around.writable).cloned());
        }
        // One that does not exist yet counts too: a key may be stored while the session runs.
        let hidden: Vec<_> =
            around.hidden.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone())).collect();

        let build = || {
            let mut rules = Ruleset::default().handle_access(AccessFs::from_all(VERSION))?.create()?;
            for path in around
                .readable
                .iter()
                .chain(&around.added)
                .chain(&around.writable)
                .map(PathBuf::as_path)
                .chain([folder, Path::new("/")])
            {
                grant(&mut rules, path, AccessFs::from_read(VERSION), &hidden)?;
            }
            for path in writable.iter().filter_map(|path| path.canonicalize().ok()) {
                grant(&mut rules, &path, AccessFs::from_all(VERSION), &hidden)?;
            }
            // A workspace such as the home folder holds hidden folders, and must still be listed.
            grant(&mut rules, folder, AccessFs::ReadDir.into(), &[])?;
            Ok::<_, RulesetError>(rules)
        };
        build().map(|rules| Some(Self(rules))).map_err(io::Error::other)
    }

    pub(super) fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// Confines the calling process for good. It runs between fork and exec, so it must not allocate.
    pub(super) fn enter(self) -> io::Result<()> {
        self.0.restrict_self().map(drop).map_err(|_| io::ErrorKind::PermissionDenied.into())
    }
}

/// Landlock can only allow, so a folder with something hidden inside is granted child by child.
fn grant(
    rules: &mut RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
    hidden: &[PathBuf],
) -> Result<(), RulesetError> {
    if hidden.iter().any(|hidden| hidden == path) {
        return Ok(());
    }
    if hidden.iter().any(|hidden| hidden.starts_with(path)) {
        let children = path.read_dir().into_iter().flatten().flatten().map(|child| child.path());
        return children.filter(|child| !child.is_symlink()).try_for_each(|child| grant(rules, &child, rights, hidden));
    }
    let Ok(handle) = PathFd::new(path) else { return Ok(()) };
    let rights = if path.is_dir() { rights } else { rights & AccessFs::from_file(VERSION) };
    rules.add_rule(PathBeneath::new(handle, rights)).map(drop)
}
