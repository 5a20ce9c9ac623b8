//! A change that could become a task: what it did to the source, and what to the tests.

use std::path::Path;

use super::Dropped;
use super::history::Commit;
use crate::git::Repository;
use crate::test_files::{Edit, FileRole, SplitChange, inline_tests};

const MAX_SOURCE_FILES: usize = 8;
const MAX_FILES: usize = 60;
const MAX_CHANGED_LINES: usize = 300;

pub(super) struct Candidate {
    pub(super) base: String,
    pub(super) fix: String,
    /// What its authors wrote of it. For a merge, the title comes first and then the messages of its commits.
    pub(super) messages: Vec<String>,
    /// Without any inline tests.
    pub(super) sources: Vec<Edit>,
    pub(super) tests: Vec<Edit>,
    pub(super) others: Vec<Edit>,
    /// How many lines of source it added or removed.
    pub(super) lines: usize,
}

impl Candidate {
    pub(super) fn of(repository: &Repository, commit: &Commit) -> Result<Self, Dropped> {
        let base = match commit.parents.as_slice() {
            [] => return Err(Dropped::NoParent),
            // Off the main line, a merge only brings a branch up to date.
            [_, _, ..] if !commit.is_on_main_line => return Err(Dropped::Merge),
            [base, ..] => base,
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

        let SplitChange { sources, tests, others } = SplitChange::of(repository, base, &commit.id, &commit.paths);
        if sources.is_empty() || tests.is_empty() {
            return Err(Dropped::NotSourceAndTests);
        }
        let lines = sources.iter().map(Edit::changed_lines).sum();
        if lines > MAX_CHANGED_LINES {
            return Err(Dropped::TooLarge);
        }
        let messages = messages(repository, base, commit, &sources);
        Ok(Self { base: base.clone(), fix: commit.id.clone(), messages, sources, tests, others, lines })
    }

    pub(super) fn subject(&self) -> &str {
        self.messages.first().and_then(|message| message.lines().next()).unwrap_or_default().trim()
    }

    /// The files with changed tests that are still there afterwards.
    pub(super) fn test_files(&self) -> Vec<&Path> {
        self.tests.iter().filter(|edit| !edit.after.is_empty()).map(|edit| edit.path.as_path()).collect()
    }
}

fn messages(repository: &Repository, base: &str, commit: &Commit, sources: &[Edit]) -> Vec<String> {
    let own = repository.text(&["log", "-1", "--format=%B", &commit.id]).unwrap_or_default();
    if commit.parents.len() == 1 {
        return vec![own];
    }
    // A merge's first line is made by git or the forge, which puts the title of the pull request after it.
    let is_made_up = own.starts_with("Merge ");
    let title = if is_made_up { own.split_once('\n').map_or("", |(_, rest)| rest) } else { &own };

    let range = format!("{base}..{}", commit.id);
    let mut arguments = vec!["--literal-pathspecs", "log", "--no-merges", "--reverse", "--format=%B%x00", &range, "--"];
    arguments.extend(sources.iter().filter_map(|edit| edit.path.to_str()));
    let merged = repository.text(&arguments).unwrap_or_default();
    // Later commits of a branch answer its review, and say nothing of its aim.
    let first = merged.split('\0').next().unwrap_or_default();
    [title, first].map(str::trim).into_iter().filter(|message| !message.is_empty()).map(str::to_owned).collect()
}
