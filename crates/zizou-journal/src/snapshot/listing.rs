//! Which names a snapshot covers: all that git tracks, and whatever else is not ignored.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::git::TrackedFiles;
use crate::path_state::PathState;
use crate::walk::{IgnoreRules, Purpose};

const MAX_ENTRIES: usize = 200_000;

/// What a snapshot knows of one folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub(super) stamp: Option<Stamp>,
    pub(super) entries: BTreeMap<OsString, KnownEntry>,
    /// Names that were there but ignored. If the rules later uncover one, it is not a new file.
    pub(super) ignored: HashSet<OsString>,
    /// Whether the folder could not be read. If so, a file that is found in it later may not be new.
    pub(super) is_closed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct KnownEntry {
    pub(super) inode: Option<u64>,
    pub(super) stamp: Option<Stamp>,
    pub(super) state: PathState,
}

/// While this stays the same, so do the contents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) changed: Duration,
}

/// The names in one folder.
#[derive(Default)]
pub(super) struct Names {
    pub(super) visible: HashSet<OsString>,
    pub(super) ignored: HashSet<OsString>,
    pub(super) is_closed: bool,
}

struct FolderToList {
    path: PathBuf,
    rules: IgnoreRules,
    /// It is ignored, and entered only for the tracked files in it.
    is_ignored: bool,
}

/// Lists `root` and the folders in it, by their paths from it, without entering the unchanged ones.
pub(super) fn visible_names(
    root: &Path,
    state: &Path,
    tracked: &mut TrackedFiles,
    is_unchanged: impl Fn(&Path) -> bool,
) -> io::Result<BTreeMap<PathBuf, Names>> {
    // In a home folder, the store would otherwise keep copies of its own copies.
    let state = state.canonicalize().ok();
    let mut listed = BTreeMap::new();
    let mut count = 0;
    let mut waiting =
        vec![FolderToList { path: PathBuf::new(), rules: IgnoreRules::at(root, Purpose::Undo), is_ignored: false }];
    while let Some(folder) = waiting.pop() {
        let entries = fs::read_dir(root.join(&folder.path));
        let mut names = Names { is_closed: entries.is_err(), ..Names::default() };
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            let real = entry.path();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let is_ignored = folder.is_ignored || folder.rules.ignores(&real, is_folder);
            let mut is_tracked = || folder.rules.checkout().is_some_and(|checkout| tracked.contains(checkout, &real));
            if name == ".git" || state.as_ref() == Some(&real) || (is_ignored && !is_tracked()) {
                names.ignored.insert(name);
                continue;
            }
            count += 1;
            if count > MAX_ENTRIES {
                return Err(too_large(root, &format!("{MAX_ENTRIES} files")));
            }
            if is_folder
                && let path = folder.path.join(&name)
                && !is_unchanged(&path)
            {
                waiting.push(FolderToList { path, rules: folder.rules.enter(&real), is_ignored });
            }
            names.visible.insert(name);
        }
        listed.insert(folder.path, names);
    }
    Ok(listed)
}

pub(super) fn too_large(root: &Path, limit: &str) -> io::Error {
    let problem = format!("{} holds more than {limit} that are not ignored", root.display());
    io::Error::new(io::ErrorKind::QuotaExceeded, problem)
}
