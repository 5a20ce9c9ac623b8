//! The net effect of some changes.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::path_state::PathState;

/// Paths, each with what was there before and after. Paths inside the workspace are relative to it.
///
/// [`Tracker::describe`](crate::Tracker::describe) turns a set into diffs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Stored>", into = "Vec<Stored>")]
pub struct ChangeSet(pub(crate) BTreeMap<PathBuf, Transition>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transition {
    pub(crate) before: PathState,
    pub(crate) after: PathState,
    pub(crate) cause: Cause,
}

/// How a change came to be counted as the session's, from the surest to the least sure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    /// The tracker made it.
    #[default]
    Write,
    /// It happened while one of the session's commands ran.
    Command,
    /// It happened while another session's command ran too, while only a background job ran, or after a kill.
    Doubtful,
}

impl Transition {
    pub(crate) fn written(before: PathState, after: PathState) -> Self {
        Self { before, after, cause: Cause::Write }
    }

    /// Whether what is at the path must be removed first, since the new state cannot be written over it.
    pub(crate) fn clears_first(self) -> bool {
        !matches!(
            (self.before, self.after),
            (PathState::Absent, _)
                | (PathState::File { .. }, PathState::File { .. })
                | (PathState::Folder { .. }, PathState::Folder { .. })
        )
    }

    /// Whether making this change, or breaking it off, can leave `state` at the path.
    pub(crate) fn passes_through(self, state: PathState) -> bool {
        match state {
            _ if state == self.before || state == self.after => true,
            PathState::Absent => self.clears_first(),
            PathState::Folder { .. } => self.after.is_folder(),
            PathState::File { contents, .. } => self.after.blob() == Some(contents),
            _ => false,
        }
    }
}

impl ChangeSet {
    /// The files that changed, in order. Folders are left out.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.0.iter().filter(|(_, change)| change.before.is_file() || change.after.is_file());
        files.map(|(path, _)| path.as_path())
    }

    /// Whether nothing changed, not even a folder.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds changes that came later. A path that is back where it began drops out.
    pub fn extend(&mut self, later: &Self) {
        for (path, change) in &later.0 {
            self.add(path.clone(), *change);
        }
    }

    pub(crate) fn add(&mut self, path: PathBuf, change: Transition) {
        match self.0.entry(path) {
            Entry::Occupied(known) if known.get().before == change.after => drop(known.remove()),
            Entry::Occupied(mut known) => {
                let known = known.get_mut();
                known.after = change.after;
                known.cause = known.cause.max(change.cause);
            }
            Entry::Vacant(_) if change.before == change.after => {}
            Entry::Vacant(new) => drop(new.insert(change)),
        }
    }

    pub(crate) fn without_unchanged(mut self) -> Self {
        self.0.retain(|_, change| change.before != change.after);
        self
    }

    /// The same changes, with each path inside `root` made absolute.
    pub(crate) fn under(&self, root: &Path) -> Self {
        Self(self.0.iter().map(|(path, change)| (root.join(path), *change)).collect())
    }

    /// Whether `later` found every file as these changes left it.
    pub(crate) fn leads_to(&self, later: &Self) -> bool {
        self.gaps_before(later).next().is_none()
    }

    /// The paths that something else changed between these changes and `later`.
    fn gaps_before<'a>(&self, later: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        let is_gap = |path, change: &Transition| self.0.get(path).is_some_and(|known| known.after != change.before);
        later.0.iter().filter(move |(path, change)| is_gap(*path, change)).map(|(path, _)| path)
    }

    pub(crate) fn reversed(&self) -> Self {
        let reverse = |change: &Transition| Transition { before: change.after, after: change.before, ..*change };
        Self(self.0.iter().map(|(path, change)| (path.clone(), reverse(change))).collect())
    }
}

/// Several sets of changes taken as one.
#[derive(Debug, Default)]
pub(crate) struct Span {
    pub(crate) changes: ChangeSet,
    /// The paths that something else changed between two of the sets.
    pub(crate) edited_between: BTreeSet<PathBuf>,
}

impl Span {
    pub(crate) fn of<'a>(oldest_first: impl IntoIterator<Item = &'a ChangeSet>) -> Self {
        let mut span = Self::default();
        for changes in oldest_first {
            span.edited_between.extend(span.changes.gaps_before(changes).cloned());
            span.changes.extend(changes);
        }
        span
    }

    pub(crate) fn reversed(self) -> Self {
        Self { changes: self.changes.reversed(), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    path: StoredPath,
    before: PathState,
    after: PathState,
    #[serde(default)]
    cause: Cause,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Vec<Stored>> for ChangeSet {
    fn from(stored: Vec<Stored>) -> Self {
        let entries = stored.into_iter().map(|Stored { path, before, after, cause }| {
            let path = match path {
                StoredPath::Text(text) => PathBuf::from(text),
                StoredPath::Bytes(bytes) => OsString::from_vec(bytes).into(),
            };
            (path, Transition { before, after, cause })
        });
        Self(entries.collect())
    }
}

impl From<ChangeSet> for Vec<Stored> {
    fn from(set: ChangeSet) -> Self {
        let stored = set.0.into_iter().map(|(path, Transition { before, after, cause })| {
            let path = match path.into_os_string().into_string() {
                Ok(text) => StoredPath::Text(text),
                Err(raw) => StoredPath::Bytes(raw.into_vec()),
            };
            Stored { path, before, after, cause }
        });
        stored.collect()
    }
}
