//! Putting files back.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path};

use serde::Serialize;

use crate::change_set::Transition;
use crate::state::State;
use crate::store::Store;
use crate::write::put_file;
use crate::{ChangeSet, FileChange};

/// Which way to move through a session's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Take back the last step.
    Undo,
    /// Apply the step that was last taken back.
    Redo,
}

impl fmt::Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Undo { "undo" } else { "redo" })
    }
}

/// What an undo or a redo did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reverted {
    /// Which it was.
    pub direction: Direction,
    /// The step's title.
    pub title: String,
    /// What it changed on disk.
    pub files: Vec<FileChange>,
    /// Files that it left: too large or too old to be kept, or moved in from a place that is not watched.
    pub not_kept: Vec<String>,
}

impl fmt::Display for Reverted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.direction == Direction::Undo { "Undid" } else { "Redid" };
        write!(f, "{verb}: {}", self.title)?;
        self.files.iter().try_for_each(|file| write!(f, "\n  {file}"))?;
        self.not_kept
            .iter()
            .try_for_each(|path| write!(f, "\n  left {path}: too large, too old, or moved from an ignored place"))
    }
}

/// An undo or a redo did not happen, or did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RevertError {
    /// There is no step to move over.
    #[error("there is nothing to {0}")]
    Nothing(Direction),
    /// These files have changed since the step, or are too large to get back. Nothing was touched.
    #[error("nothing was changed, because of later changes to {}; add --force to overwrite them", .0.join(", "))]
    Conflict(Vec<String>),
    /// The stack names a path that the session cannot have changed. Nothing was touched.
    #[error("nothing was changed, because {0} is outside the workspace or behind a link; put it right by hand")]
    OutOfBounds(String),
    /// A file could not be put back. Every file is whole, and a second try finishes the job.
    #[error("stopped at {path}: {source}. Every file is whole; put that right and try again")]
    #[non_exhaustive]
    Stopped {
        /// The file.
        path: String,
        /// Why.
        source: io::Error,
    },
    /// The stack could not be read or saved.
    #[error(transparent)]
    Stack(#[from] io::Error),
}

/// The moves that take the disk from where it is now to where `wanted` ends.
pub(crate) struct Moves {
    pub(crate) changes: ChangeSet,
    pub(crate) not_kept: Vec<String>,
}

impl Moves {
    pub(crate) fn plan(wanted: &ChangeSet, root: &Path, store: &Store, force: bool) -> Result<Self, RevertError> {
        let mut moves = Self { changes: ChangeSet::default(), not_kept: Vec::new() };
        let mut conflicts = Vec::new();
        for (path, &Transition { before: expected, after: target }) in &wanted.0 {
            let name = path.display().to_string();
            let now = match outermost_link_above(&root.join(path)) {
                _ if !is_in_bounds(path, store) => return Err(RevertError::OutOfBounds(name)),
                Some(link) if target == State::Absent || removes_link(wanted, root, link) => State::Absent,
                Some(_) => return Err(RevertError::OutOfBounds(name)),
                None => State::capture(&root.join(path), store)?,
            };
            let is_kept = target.blob().is_none_or(|id| store.get(id).is_some());
            match decide(now, expected, target, is_kept) {
                Verdict::AlreadyThere => {}
                Verdict::Leave => moves.not_kept.push(name),
                Verdict::Conflict if !force => conflicts.push(name),
                Verdict::Move | Verdict::Conflict => moves.changes.add(path.clone(), now, target),
            }
        }
        if conflicts.is_empty() { Ok(moves) } else { Err(RevertError::Conflict(conflicts)) }
    }

    pub(crate) fn make(&self, root: &Path, store: &Store) -> Result<(), RevertError> {
        let stopped = |path: &Path, source| RevertError::Stopped { path: path.display().to_string(), source };
        for (path, change) in self.changes.0.iter().rev() {
            clear(&root.join(path), *change).map_err(|error| stopped(path, error))?;
        }
        for (path, change) in &self.changes.0 {
            restore(&root.join(path), change.after, store).map_err(|error| stopped(path, error))?;
        }
        // A folder gets its mode last, since the mode may forbid filling it.
        for (path, change) in self.changes.0.iter().rev() {
            if let State::Folder { mode } = change.after {
                fs::set_permissions(root.join(path), Permissions::from_mode(mode)).map_err(|e| stopped(path, e))?;
            }
        }
        Ok(())
    }
}

/// What to do with one path.
enum Verdict {
    /// No conflict, so that a broken-off undo can be finished.
    AlreadyThere,
    /// What belongs there is not kept, or what is there would be lost for nothing.
    Leave,
    Move,
    Conflict,
}

/// `now` is at the path, the step left `expected` there, and `target` is wanted.
fn decide(now: State, expected: State, target: State, target_is_kept: bool) -> Verdict {
    match (now, target) {
        _ if now == target => Verdict::AlreadyThere,
        (State::Absent, State::Elsewhere) => Verdict::AlreadyThere,
        (_, State::NotKept { .. } | State::Elsewhere) => Verdict::Leave,
        _ if !target_is_kept => Verdict::Leave,
        (State::NotKept { .. }, _) if target.is_file() => Verdict::Conflict,
        (State::NotKept { .. }, _) => Verdict::Leave,
        _ if now == expected || ![now, expected, target].into_iter().any(State::is_file) => Verdict::Move,
        _ => Verdict::Conflict,
    }
}

fn outermost_link_above(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).filter(|above| above.is_symlink()).last()
}

fn removes_link(wanted: &ChangeSet, root: &Path, link: &Path) -> bool {
    let change = wanted.0.get(link.strip_prefix(root).unwrap_or(link));
    change.is_some_and(|change| !matches!(change.after, State::Link { .. }))
}

fn is_in_bounds(path: &Path, store: &Store) -> bool {
    if path.is_absolute() {
        return store.vouches_for(path);
    }
    path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

/// Removes what cannot simply be overwritten.
fn clear(path: &Path, change: Transition) -> io::Result<()> {
    match (change.before, change.after) {
        (State::Absent, _)
        | (State::File { .. }, State::File { .. })
        | (State::Folder { .. }, State::Folder { .. }) => Ok(()),
        (State::Folder { .. }, State::Absent) => match fs::remove_dir(path) {
            // What is still inside is not the step's.
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            removed => removed,
        },
        (State::Folder { .. }, _) => fs::remove_dir(path),
        _ => fs::remove_file(path),
    }
}

fn restore(path: &Path, state: State, store: &Store) -> io::Result<()> {
    let contents = |id| store.get(id).ok_or_else(|| io::Error::other("its contents are no longer kept"));
    if let Some(folder) = path.parent().filter(|_| state.is_file()) {
        fs::create_dir_all(folder)?;
    }
    match state {
        State::Absent | State::Elsewhere | State::NotKept { .. } => Ok(()),
        State::Folder { .. } => fs::create_dir_all(path),
        State::Link { target } => symlink(OsString::from_vec(contents(target)?), path),
        State::File { contents: id, mode } => {
            put_file(path, &contents(id)?, store)?;
            fs::set_permissions(path, Permissions::from_mode(mode))
        }
    }
}
