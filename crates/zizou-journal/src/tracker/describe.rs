//! A set of changes as diffs and contents.

use std::path::Path;

use super::Tracker;
use crate::change_set::{ChangeSet, Transition};
use crate::diff::{Change, FileChange};
use crate::path_state::PathState;

/// A command that changes more files than this has the rest listed without diffs.
const MAX_DIFFS: usize = 200;

impl Tracker {
    /// Each changed file, with its diff.
    pub fn describe(&self, changes: &ChangeSet) -> Vec<FileChange> {
        let files = changes.files().enumerate();
        files.map(|(index, path)| self.describe_file(path, changes.0[path], index < MAX_DIFFS)).collect()
    }

    /// What the file at `path` held before `changes`, if it existed and was kept.
    pub fn contents_before(&self, changes: &ChangeSet, path: &Path) -> Option<Vec<u8>> {
        self.contents(changes.0.get(path)?.before)
    }

    /// What `changes` left in the file at `path`, if it exists and was kept.
    #[doc(hidden)]
    pub fn contents_after(&self, changes: &ChangeSet, path: &Path) -> Option<Vec<u8>> {
        self.contents(changes.0.get(path)?.after)
    }

    fn contents(&self, state: PathState) -> Option<Vec<u8>> {
        self.project.blobs.get(state.blob()?)
    }

    fn describe_file(&self, path: &Path, Transition { before, after, .. }: Transition, with_diff: bool) -> FileChange {
        let path = path.to_string_lossy();
        let change = match (before.is_file(), after.is_file()) {
            (false, _) => Change::Created,
            (_, false) => Change::Deleted,
            _ => Change::Modified,
        };
        if !with_diff {
            return FileChange::remark(path, change, "too many files to show each diff");
        }
        if let (PathState::File { mode: from, .. }, PathState::File { mode: to, .. }) = (before, after)
            && before.blob() == after.blob()
        {
            return FileChange::remark(path, change, &format!("mode {from:o} to {to:o}"));
        }
        let old = self.contents(before);
        let new = self.contents(after);
        if old.is_some() != before.is_file() || new.is_some() != after.is_file() {
            return FileChange::remark(path, change, "too large to keep, or no room for it, so undo does not cover it");
        }
        FileChange::between(path, old.as_deref(), new.as_deref())
    }
}
