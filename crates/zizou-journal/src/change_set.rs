//! The net effect of some changes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::state::State;

/// Paths, each with what was there before and after. Paths inside the workspace are relative to it.
///
/// [`Tracker::describe`](crate::Tracker::describe) turns a set into diffs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Stored>", into = "Vec<Stored>")]
pub struct ChangeSet(pub(crate) BTreeMap<PathBuf, Transition>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Transition {
    pub(crate) before: State,
    pub(crate) after: State,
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
            self.add(path.clone(), change.before, change.after);
        }
    }

    pub(crate) fn add(&mut self, path: PathBuf, before: State, after: State) {
        match self.0.entry(path) {
            Entry::Occupied(known) if known.get().before == after => drop(known.remove()),
            Entry::Occupied(mut known) => known.get_mut().after = after,
            Entry::Vacant(_) if before == after => {}
            Entry::Vacant(new) => drop(new.insert(Transition { before, after })),
        }
    }

    /// Whether `later` found every file as these changes left it.
    pub(crate) fn leads_to(&self, later: &Self) -> bool {
        later.0.iter().all(|(path, change)| self.0.get(path).is_none_or(|earlier| earlier.after == change.before))
    }

    pub(crate) fn reversed(&self) -> Self {
        let reverse = |change: &Transition| Transition { before: change.after, after: change.before };
        Self(self.0.iter().map(|(path, change)| (path.clone(), reverse(change))).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    path: StoredPath,
    before: State,
    after: State,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Vec<Stored>> for ChangeSet {
    fn from(stored: Vec<Stored>) -> Self {
        let entries = stored.into_iter().map(|Stored { path, before, after }| {
            let path = match path {
                StoredPath::Text(text) => PathBuf::from(text),
                StoredPath::Bytes(bytes) => OsString::from_vec(bytes).into(),
            };
            (path, Transition { before, after })
        });
        Self(entries.collect())
    }
}

impl From<ChangeSet> for Vec<Stored> {
    fn from(set: ChangeSet) -> Self {
        let stored = set.0.into_iter().map(|(path, Transition { before, after })| {
            let path = match path.into_os_string().into_string() {
                Ok(text) => StoredPath::Text(text),
                Err(raw) => StoredPath::Bytes(raw.into_vec()),
            };
            Stored { path, before, after }
        });
        stored.collect()
    }
}
