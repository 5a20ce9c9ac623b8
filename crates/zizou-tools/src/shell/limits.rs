//! What one command may touch, in terms that any system's sandbox can take.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::caches::package_caches;
use crate::Confinement;
use crate::system::{PROGRAM_PATHS, SECRET_PATHS, SHARED_PATHS};
use crate::territory::Territory;

/// What git would run, or take its orders from, when the user next calls it.
const GIT_CONTROLS: [&str; 5] = ["commondir", "config", "config.worktree", "gitdir", "hooks"];

#[derive(Clone, Debug)]
pub(super) struct Limits {
    pub(super) confinement: Confinement,
    /// Where the command starts.
    pub(super) folder: PathBuf,
    /// The repository and the added folders.
    pub(super) areas: Vec<PathBuf>,
    /// Its temporary folder.
    pub(super) temporary: PathBuf,
    pub(super) readable: Vec<PathBuf>,
    /// These are readable too.
    pub(super) writable: Vec<PathBuf>,
    /// Left out of the readable and writable folders that hold them.
    pub(super) hidden: Vec<PathBuf>,
    /// Files and folders that cannot be changed, even in a writable folder.
    pub(super) frozen: Vec<PathBuf>,
    /// What can be neither read nor changed, wherever it is.
    pub(super) masks: Vec<Mask>,
    /// Where the proxy listens on loopback.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "elsewhere all of loopback is open"))]
    pub(super) proxy_port: Option<u16>,
}

#[derive(Clone, Debug)]
pub(super) struct Mask {
    pub(super) path: PathBuf,
    /// What to show in its place, such as a blank file of the same size and age.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux can swap a file"))]
    pub(super) stand_in: Option<PathBuf>,
}

impl Limits {
    /// The limits that hold for a whole session. Links are resolved once, here, so that one command cannot widen the
    /// next one's limits by putting a link in the place of a folder.
    pub(super) fn new(confinement: Confinement, territory: &Territory, scratch: &Path) -> Self {
        let mut limits = Self {
            confinement,
            folder: territory.root.clone(),
            areas: territory.areas.clone(),
            temporary: scratch.to_owned(),
            readable: Vec::new(),
            writable: Vec::new(),
            hidden: Vec::new(),
            frozen: Vec::new(),
            masks: Vec::new(),
            proxy_port: None,
        };
        match confinement {
            Confinement::Unconfined => return limits,
            Confinement::ReadOnly => limits.open_for_reading(territory),
            _ => limits.open_for_changes(territory),
        }
        let around = &territory.around;
        limits.readable.extend(territory.areas.iter().chain(&around.readable).chain(&around.writable).cloned());
        limits.readable = real_paths(limits.readable);
        limits.writable = real_paths(limits.writable);
        // One that does not exist yet counts too: a key may be stored while the session runs.
        limits.hidden.extend(around.hidden.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone())));
        limits
    }

    fn open_for_reading(&mut self, territory: &Territory) {
        let home = territory.around.home.as_ref();
        self.readable.extend(paths(PROGRAM_PATHS).chain(program_folders(territory)).chain([self.temporary.clone()]));
        self.readable.extend(territory.repository.iter().flat_map(|repository| repository.data.clone()));
        self.writable.push("/dev/null".into());
        self.hidden = real_paths(paths(SECRET_PATHS).collect());
        // It may lie in one of the system's folders.
        self.hidden.extend(home.filter(|home| !territory.surrounds(home)).cloned());
    }

    fn open_for_changes(&mut self, territory: &Territory) {
        let around = &territory.around;
        self.readable.push("/".into());
        self.writable.extend([territory.root.clone(), self.temporary.clone()]);
        self.writable.extend(paths(SHARED_PATHS).chain(package_caches(&territory.root, around)));
        self.writable.extend(around.added.iter().chain(&around.writable).cloned());
        let Some(repository) = &territory.repository else { return };
        self.writable.extend_from_slice(&repository.data);
        self.frozen.extend(Some(repository.top.join(".git")).filter(|marker| marker.is_file()));
        if let Some(shared) = repository.data.last() {
            // Only what exists can be frozen.
            let _ = fs::create_dir(shared.join("hooks"));
            add_git_controls(shared, &mut self.frozen);
        }
    }

    /// The folders above what is frozen or masked. Renaming one would take a file out from under its rule.
    pub(super) fn pinned(&self) -> BTreeSet<&Path> {
        let guarded = self.frozen.iter().chain(self.masks.iter().map(|mask| &mask.path));
        let is_movable = |folder: &&Path| self.changeable().iter().any(|root| folder.starts_with(root));
        guarded.flat_map(|path| path.ancestors().skip(1)).filter(is_movable).collect()
    }

    /// The folders in which the command is expected to make changes.
    pub(super) fn changeable(&self) -> &[PathBuf] {
        if self.confinement == Confinement::Unconfined { &self.areas } else { &self.writable }
    }

    /// Whether the command can read a real path, masks aside.
    pub(super) fn lets_read(&self, real: &Path) -> bool {
        let nearest = |paths: &[PathBuf]| paths.iter().filter(|path| real.starts_with(path)).max().cloned();
        nearest(&self.readable).max(nearest(&self.writable)) > nearest(&self.hidden)
    }
}

/// Those of a git folder, and of the submodules and worktrees that it keeps.
fn add_git_controls(folder: &Path, controls: &mut Vec<PathBuf>) {
    let subfolders = |parent: &Path| -> Vec<PathBuf> {
        let entries = parent.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()).collect()
    };
    let below = if folder.join("HEAD").exists() {
        controls.extend(real_paths(GIT_CONTROLS.map(|name| folder.join(name)).into()));
        [subfolders(&folder.join("modules")), subfolders(&folder.join("worktrees"))].concat()
    } else {
        // A submodule's name may have slashes.
        subfolders(folder)
    };
    below.iter().for_each(|inner| add_git_controls(inner, controls));
}

/// The folders on the `PATH`, and the libraries beside them.
fn program_folders(territory: &Territory) -> Vec<PathBuf> {
    let around = &territory.around;
    let folders = territory.foreign_path().into_iter();
    let with_libraries = |folder: PathBuf| {
        let libraries = ["lib", "lib64", "libexec"].map(|name| folder.with_file_name(name));
        [folder].into_iter().chain(libraries)
    };
    let mut folders = real_paths(folders.flat_map(with_libraries).collect());
    folders.retain(|folder| folder.parent().is_some() && !around.home.iter().any(|home| home.starts_with(folder)));
    folders.retain(|folder| !around.hidden.iter().any(|hidden| folder.starts_with(hidden)));
    folders
}

fn paths(list: &str) -> impl Iterator<Item = PathBuf> {
    list.split_whitespace().map(PathBuf::from)
}

/// Those that exist, each once and with no links.
fn real_paths(paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut real: Vec<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    real.sort();
    real.dedup();
    real
}
