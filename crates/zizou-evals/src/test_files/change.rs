//! What lies between two commits, with the tests apart from the source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{FileRole, inline_tests};
use crate::git::Repository;

/// After this, a diff is right but may be longer than it need be.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A file's text on both sides. Where it does not exist, that is empty.
pub(crate) struct Edit {
    pub(crate) path: PathBuf,
    pub(crate) before: String,
    pub(crate) after: String,
    /// The lines of `after` that are new, counted from 0.
    pub(crate) added_lines: BTreeSet<usize>,
    removed_lines: usize,
}

#[derive(Default)]
pub(crate) struct SplitChange {
    /// Without any inline tests.
    pub(crate) sources: Vec<Edit>,
    pub(crate) tests: Vec<Edit>,
    /// Documents and data.
    pub(crate) others: Vec<Edit>,
}

impl Edit {
    pub(crate) fn new(path: &Path, before: String, after: String) -> Self {
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&before, &after);
        let with_tag = |tag| diff.iter_all_changes().filter(move |change| change.tag() == tag);
        let added_lines = with_tag(ChangeTag::Insert).filter_map(|change| change.new_index()).collect();
        let removed_lines = with_tag(ChangeTag::Delete).count();
        Self { path: path.to_owned(), before, after, added_lines, removed_lines }
    }

    /// The text of the new lines.
    pub(crate) fn added(&self) -> String {
        let lines = self.after.lines().enumerate().filter(|(number, _)| self.added_lines.contains(number));
        lines.flat_map(|(_, line)| [line, "\n"]).collect()
    }

    pub(crate) fn changed_lines(&self) -> usize {
        self.added_lines.len() + self.removed_lines
    }

    pub(crate) fn unified_diff(&self) -> String {
        let name = self.path.to_string_lossy();
        let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&self.before, &self.after);
        diff.unified_diff().header(&name, &name).to_string()
    }
}

impl SplitChange {
    /// `paths` are the files that differ.
    pub(crate) fn of(repository: &Repository, base: &str, fix: &str, paths: &[PathBuf]) -> Self {
        let mut change = Self::default();
        for path in paths {
            let read = |commit| repository.file(commit, path).replace("\r\n", "\n");
            match FileRole::of(path) {
                FileRole::Source => {
                    let before = inline_tests::split(path, &read(base));
                    let after = inline_tests::split(path, &read(fix));
                    change.sources.push(Edit::new(path, before.code, after.code));
                    change.tests.push(Edit::new(path, before.tests, after.tests));
                }
                FileRole::Test => change.tests.push(Edit::new(path, read(base), read(fix))),
                FileRole::Other => change.others.push(Edit::new(path, read(base), read(fix))),
                FileRole::TestSettings => {}
            }
        }
        change.sources.retain(|edit| edit.before != edit.after);
        change.tests.retain(|edit| edit.before != edit.after);
        change
    }
}
