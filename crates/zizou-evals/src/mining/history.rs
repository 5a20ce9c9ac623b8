//! The commits that could become tasks.

use std::path::{Path, PathBuf};

use similar::{ChangeTag, TextDiff};

use super::Dropped;
use crate::EvalError;
use crate::git::Repository;
use crate::test_files::{FileRole, inline_tests};

const MAX_SOURCE_FILES: usize = 8;
const MAX_FILES: usize = 60;
const MAX_CHANGED_LINES: usize = 300;
const SUBMODULE_MODE: &str = "160000";

pub(super) struct Commit {
    pub(super) id: String,
    parents: Vec<String>,
    paths: Vec<PathBuf>,
    moves_submodule: bool,
}

/// A commit that changed source and tests together.
pub(super) struct Candidate {
    pub(super) base: String,
    pub(super) fix: String,
    pub(super) message: String,
    /// Without any inline tests.
    pub(super) sources: Vec<Edit>,
    pub(super) tests: Vec<Edit>,
    pub(super) others: Vec<PathBuf>,
}

pub(super) struct Edit {
    pub(super) path: PathBuf,
    pub(super) before: String,
    pub(super) after: String,
}

impl Edit {
    pub(super) fn between(repository: &Repository, base: &str, fix: &str, path: &Path) -> Self {
        Self { path: path.to_owned(), before: repository.file(base, path), after: repository.file(fix, path) }
    }

    fn lines(&self, tag: ChangeTag) -> String {
        let diff =
            TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&self.before, &self.after);
        diff.iter_all_changes().filter(|change| change.tag() == tag).map(|change| change.value()).collect()
    }

    pub(super) fn added(&self) -> String {
        self.lines(ChangeTag::Insert)
    }
}

/// The history of the project's folder, newest first. A rename counts as a deletion and a creation.
pub(super) fn commits(repository: &Repository) -> Result<Vec<Commit>, EvalError> {
    if let Err(error) = repository.bytes(&["rev-parse", "--verify", "HEAD"]) {
        return Err(EvalError::Unfit(format!(
            "tasks are mined from a git repository with commits, and this is none ({error})"
        )));
    }
    let log =
        repository.text(&["log", "--format=%x01%H %P", "--raw", "--no-renames", "--relative", "--no-color", "-z"])?;
    let commit = |record: &str| {
        let mut fields = record.split('\0');
        let mut ids = fields.next()?.split_whitespace().map(str::to_owned);
        let mut commit = Commit { id: ids.next()?, parents: ids.collect(), paths: Vec::new(), moves_submodule: false };
        while let (Some(modes), Some(path)) = (fields.next(), fields.next()) {
            commit.moves_submodule |= modes.split([':', ' ']).any(|mode| mode == SUBMODULE_MODE);
            commit.paths.push(path.into());
        }
        Some(commit)
    };
    Ok(log.split('\x01').filter_map(commit).collect())
}

impl Candidate {
    pub(super) fn of(repository: &Repository, commit: &Commit) -> Result<Self, Dropped> {
        let base = match commit.parents.as_slice() {
            [] => return Err(Dropped::NoParent),
            [parent] => parent,
            _ => return Err(Dropped::Merge),
        };
        let with_role = |role| commit.paths.iter().filter(move |path| FileRole::of(path) == role);
        let may_have_tests = with_role(FileRole::Test).next().is_some()
            || with_role(FileRole::Source).any(|path| inline_tests::can_be_in(path));
        match with_role(FileRole::Source).count() {
            0 => return Err(Dropped::NotSourceAndTests),
            _ if !may_have_tests => return Err(Dropped::NotSourceAndTests),
            _ if commit.moves_submodule => return Err(Dropped::Submodule),
            count if count > MAX_SOURCE_FILES || commit.paths.len() > MAX_FILES => return Err(Dropped::TooLarge),
            _ => {}
        }

        let edit = |path: &PathBuf| Edit::between(repository, base, &commit.id, path);
        let mut sources = Vec::new();
        let mut tests: Vec<_> = with_role(FileRole::Test).map(edit).collect();
        for Edit { path, before, after } in with_role(FileRole::Source).map(edit) {
            let [before, after] = [before, after].map(|text| inline_tests::split(&path, &text));
            sources.push(Edit { path: path.clone(), before: before.code, after: after.code });
            tests.push(Edit { path, before: before.tests, after: after.tests });
        }
        sources.retain(|edit| edit.before != edit.after);
        tests.retain(|edit| edit.before != edit.after);
        if sources.is_empty() || tests.is_empty() {
            return Err(Dropped::NotSourceAndTests);
        }
        let changed = |edit: &Edit| edit.added().lines().count() + edit.lines(ChangeTag::Delete).lines().count();
        if sources.iter().map(changed).sum::<usize>() > MAX_CHANGED_LINES {
            return Err(Dropped::TooLarge);
        }
        let message = repository.text(&["log", "-1", "--format=%B", &commit.id]).unwrap_or_default();
        Ok(Self {
            base: base.clone(),
            fix: commit.id.clone(),
            message,
            sources,
            tests,
            others: with_role(FileRole::Other).cloned().collect(),
        })
    }

    pub(super) fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default().trim()
    }
}
