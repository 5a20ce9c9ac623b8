//! The changes in a repository's history. A merged pull request is one change.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::civil::Date;

use crate::EvalError;
use crate::git::Repository;

const SUBMODULE_MODE: &str = "160000";

pub(super) struct Commit {
    pub(super) id: String,
    pub(super) parents: Vec<String>,
    pub(super) date: Option<Date>,
    pub(super) subject: String,
    /// What differs from its first parent. A rename counts as a deletion and a creation.
    pub(super) paths: Vec<PathBuf>,
    pub(super) moves_submodule: bool,
    /// Whether first parents alone lead to it from the newest commit.
    pub(super) is_on_main_line: bool,
}

impl Commit {
    pub(super) fn short_id(&self) -> &str {
        &self.id[..7]
    }

    /// The commits that it merged, oldest first.
    pub(super) fn merged(&self, repository: &Repository) -> Vec<String> {
        let [base, _, ..] = self.parents.as_slice() else { return Vec::new() };
        let listed = repository.text(&["rev-list", "--reverse", &format!("{base}..{}", self.id)]).unwrap_or_default();
        listed.lines().filter(|id| *id != self.id).map(str::to_owned).collect()
    }
}

/// The id of the commit that is checked out.
pub(super) fn head(repository: &Repository) -> Result<String, EvalError> {
    let id = repository.text(&["rev-parse", "--verify", "HEAD"]).map_err(|error| {
        EvalError::Unfit(format!("tasks are mined from a git repository with commits, and this is none ({error})"))
    })?;
    Ok(id.trim().to_owned())
}

/// The history of the project's folder, newest first, and each merge before the commits that it brought.
pub(super) fn commits(repository: &Repository, since: Option<Date>) -> Result<Vec<Commit>, EvalError> {
    let since = since.map(|day| format!("--since={day} 00:00:00"));
    let mut arguments = vec!["log", "--format=%x01%H %P%x02%cs%x02%s", "--date-order", "--diff-merges=first-parent"];
    arguments.extend(["--raw", "--no-renames", "--relative", "--no-color", "-z"]);
    arguments.extend(since.as_deref());
    let mut commits: Vec<_> = repository.text(&arguments)?.split('\x01').filter_map(parse).collect();

    let first_parents: HashMap<_, _> = commits.iter().map(|commit| (&commit.id, commit.parents.first())).collect();
    let newest = commits.first().map(|commit| &commit.id);
    let main_line: HashSet<_> = std::iter::successors(newest, |id| *first_parents.get(id)?).cloned().collect();
    for commit in &mut commits {
        commit.is_on_main_line = main_line.contains(&commit.id);
    }
    Ok(commits)
}

fn parse(record: &str) -> Option<Commit> {
    let mut fields = record.split('\0');
    let mut heading = fields.next()?.splitn(3, '\x02');
    let mut ids = heading.next()?.split_whitespace().map(str::to_owned);
    let mut commit = Commit {
        id: ids.next().filter(|id| id.len() >= 40 && id.is_ascii())?,
        parents: ids.collect(),
        date: heading.next()?.parse().ok(),
        subject: heading.next()?.trim().to_owned(),
        paths: Vec::new(),
        moves_submodule: false,
        is_on_main_line: false,
    };
    while let (Some(modes), Some(path)) = (fields.next(), fields.next()) {
        commit.moves_submodule |= modes.split([':', ' ']).any(|mode| mode == SUBMODULE_MODE);
        commit.paths.push(path.into());
    }
    Some(commit)
}
