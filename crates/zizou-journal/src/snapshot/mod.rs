//! The state of a whole folder, kept up to date at about the cost of `git status`.
//!
//! A refresh stats every known entry, reads only those whose stamp moved, and lists only the
//! folders whose own stamp moved.

mod baseline;
mod listing;
mod scan;
mod watched_folder;

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
pub(crate) use watched_folder::WatchedFolder;

use self::listing::{Listing, visible_names};
use self::scan::Scan;
use crate::blobs::BlobId;
use crate::change_set::{Cause, ChangeSet, Transition};
use crate::git::{TrackedFiles, is_checkout};
use crate::path_state::PathState;
use crate::project::Project;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// By path from the root.
    folders: BTreeMap<OsString, Listing>,
    tracked: TrackedFiles,
    /// How many entries have changed since it was cached.
    #[serde(skip)]
    uncached: usize,
    /// The folders that have changed since it was saved as a baseline.
    #[serde(skip)]
    unsaved: HashSet<OsString>,
    /// When it was last refreshed, as the time since the epoch.
    #[serde(skip)]
    refreshed: Duration,
}

/// How a refresh ended, if it saw the whole folder.
enum Refreshed {
    Kept,
    /// Some contents were only hashed, and this is why.
    NotKept(io::Error),
}

impl Snapshot {
    /// What was at `path`, unless it is ignored.
    pub(crate) fn state_at(&self, path: &Path) -> Option<PathState> {
        match self.parent_of(path).and_then(|(listing, name)| listing.entries.get(name)) {
            Some(entry) => Some(entry.state),
            None => (!self.was_ignored(path)).then_some(PathState::Absent),
        }
    }

    fn blobs(&self) -> HashSet<BlobId> {
        let entries = self.folders.values().flat_map(|listing| listing.entries.values());
        entries.filter_map(|entry| entry.state.blob()).collect()
    }

    /// Catches up with the disk, adding to `changes` as it goes, so that a failure keeps what was found.
    fn refresh(&mut self, root: &Path, project: &Project, changes: &mut ChangeSet) -> io::Result<Refreshed> {
        let mut scan = Scan::new(root, &project.blobs, self.refreshed);
        self.refreshed = scan.now;
        self.folders.entry(OsString::new()).or_default();
        let folders = self.folders.par_iter_mut();
        let checked: Vec<_> =
            folders.map(|(folder, listing)| (folder, scan.check(Path::new(folder), listing))).collect();

        let mut stale = HashSet::new();
        for (folder, checked) in checked {
            if checked.needs_listing {
                stale.extend(Path::new(folder).ancestors().map(Path::to_owned));
            }
            if !checked.changes.is_empty() {
                self.unsaved.insert(folder.clone());
            }
            scan.vacated.extend(checked.vacated);
            for (path, before, after) in checked.changes {
                changes.add(path, Transition { before, after, cause: Cause::Command });
            }
        }
        let index_has_changed = self.tracked.refresh(root.ancestors().find(|above| is_checkout(above)));
        if index_has_changed || changes.files().any(|path| path.ends_with(".gitignore")) {
            stale.extend(self.folders.keys().map(PathBuf::from));
        }
        if !stale.is_empty() {
            self.list_again(&scan, project, &stale, changes)?;
        }
        self.uncached += changes.0.len();
        Ok(scan.into_failure().map_or(Refreshed::Kept, Refreshed::NotKept))
    }

    fn list_again(
        &mut self,
        scan: &Scan<'_>,
        project: &Project,
        stale: &HashSet<PathBuf>,
        changes: &mut ChangeSet,
    ) -> io::Result<()> {
        let is_unchanged = |folder: &Path| self.folders.contains_key(folder.as_os_str()) && !stale.contains(folder);
        let listed = visible_names(scan.root, &project.state, &mut self.tracked, is_unchanged)?;

        let mut new = Vec::new();
        for (folder, names) in &listed {
            let entries = self.folders.get(folder.as_os_str()).map(|listing| &listing.entries);
            let unknown =
                names.visible.iter().filter(|name| entries.is_none_or(|entries| !entries.contains_key(*name)));
            new.extend(unknown.map(|name| folder.join(name)));
        }
        let captured = scan.capture_all(&new)?;
        for (path, entry) in new.into_iter().zip(captured) {
            if !self.was_ignored(&path) {
                let before = if scan.was_moved_in(&path) { PathState::Elsewhere } else { PathState::Absent };
                changes.add(path.clone(), Transition { before, after: entry.state, cause: Cause::Command });
            }
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                self.folders.entry(folder.into()).or_default().entries.insert(name.to_owned(), entry);
            }
        }

        for (folder, names) in listed {
            let listing = self.folders.entry(folder.clone().into()).or_default();
            listing.entries.retain(|name, _| names.visible.contains(name));
            listing.ignored = names.ignored;
            listing.is_closed = names.is_closed;
            self.unsaved.insert(folder.into());
        }
        self.drop_orphans();
        Ok(())
    }

    fn was_ignored(&self, path: &Path) -> bool {
        let mut above = path.ancestors().filter_map(|path| self.parent_of(path));
        above.any(|(listing, name)| listing.is_closed || listing.ignored.contains(name))
    }

    fn parent_of<'p>(&self, path: &'p Path) -> Option<(&Listing, &'p OsStr)> {
        Some((self.folders.get(path.parent()?.as_os_str())?, path.file_name()?))
    }

    /// Forgets folders that are gone or ignored. A parent sorts before its children.
    fn drop_orphans(&mut self) {
        for (folder, listing) in mem::take(&mut self.folders) {
            let entry = self.parent_of(Path::new(&folder)).and_then(|(listing, name)| listing.entries.get(name));
            if folder.is_empty() || entry.is_some_and(|entry| entry.state.is_folder()) {
                self.folders.insert(folder, listing);
            }
        }
    }
}
