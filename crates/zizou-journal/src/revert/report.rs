//! What an undo tells the user and the model.

use std::collections::HashSet;
use std::fmt;
use std::io;

use jiff::Timestamp;
use serde::Serialize;

use crate::diff::FileChange;
use crate::history::{Direction, MAX_STEPS};

/// A list in words names this many files and counts the rest, since it may go to the model.
const MAX_NAMED: usize = 40;
const MAX_TITLE_CHARS: usize = 300;

/// What an undo or a redo did. As text it names the first few files, and the fields hold them all.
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
    /// The deleted files that had appeared while a command ran. The user may have made them meanwhile.
    pub appeared: Vec<String>,
    /// Where it put the files that were in its way and too large to keep.
    pub set_aside: Vec<String>,
    /// Whether this only says what would happen.
    pub is_preview: bool,
}

impl fmt::Display for Reverted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match (self.direction, self.is_preview) {
            (Direction::Undo, false) => "Undid",
            (Direction::Redo, false) => "Redid",
            (Direction::Undo, true) => "Would undo",
            (Direction::Redo, true) => "Would redo",
        };
        write!(f, "{verb}: {:.MAX_TITLE_CHARS$}", self.title)?;
        let appeared: HashSet<_> = self.appeared.iter().collect();
        let remark = |path| if appeared.contains(path) { ", which appeared while a command ran" } else { "" };
        list(f, self.files.iter().map(|file| format!("{file}{}", remark(&file.path))))?;
        list(
            f,
            self.not_kept.iter().map(|path| format!("left {path}: too large, too old, or moved from an ignored place")),
        )?;
        list(f, self.set_aside.iter().map(|path| format!("a file too large to keep was moved to {path}")))?;
        if !appeared.is_empty() {
            write!(f, "\nIf you made one of those files yourself, `zizou restore PATH` brings it back.")?;
        }
        Ok(())
    }
}

/// The files that one undo, redo or rollback removed or overwrote, and that can be restored.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Removed {
    /// Counts up through a session.
    pub number: u32,
    /// When.
    pub at: Timestamp,
    /// What removed them, as in `undo of Fix the tests`.
    pub reason: String,
    /// Relative to the workspace, if they are inside.
    pub files: Vec<String>,
}

impl fmt::Display for Removed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {:.MAX_TITLE_CHARS$}", self.number, self.reason)?;
        list(f, self.files.iter())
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
    #[error("nothing was changed, because of later changes to {}; add --force to overwrite them", in_words(.0))]
    Conflict(Vec<String>),
    /// These files changed while another session's command ran too, while only a background job ran, or after a kill.
    /// Nothing was touched.
    #[error(
        "nothing was changed, because {} may not be this session's work: only a background job was running, \
         another Zizou was running a command too, or this one had been killed; add --force to undo that as well",
        in_words(.0)
    )]
    Doubtful(Vec<String>),
    /// The record names a path that the session cannot have changed. Nothing was touched.
    #[error("nothing was changed, because {0} is outside the workspace or behind a link; put it right by hand")]
    OutOfBounds(String),
    /// The step that the mark was in has ended, or has been undone. Nothing was touched.
    #[error("nothing was changed, because the step to roll back has ended or been undone")]
    StaleMark,
    /// A rollback could not put these files back. Nothing was touched.
    #[error("nothing was changed, because {} is too large or too old to be kept, or came from an ignored place", in_words(.0))]
    NotKept(Vec<String>),
    /// A command has run since the mark without a snapshot. Nothing was touched.
    #[error("nothing was changed, because a command has run that undo does not cover")]
    Uncovered,
    /// Some of the steps to undo are no longer in the record. Nothing was touched.
    #[error("nothing was changed, because only the last {MAX_STEPS} steps are kept; add --force to undo those")]
    TooOld,
    /// No undo removed this path, or its contents are no longer kept. Nothing was touched.
    #[error("nothing was changed, because no removed version of {0} is kept; `zizou restore` lists those that are")]
    NotRemoved(String),
    /// A file could not be put back. Every file is whole, and a second try finishes the job.
    #[error("stopped at {path}: {source}. Every file is whole; put that right and try again")]
    #[non_exhaustive]
    Stopped {
        /// The file.
        path: String,
        /// Why.
        source: io::Error,
    },
    /// The record could not be read or saved.
    #[error(transparent)]
    Stack(#[from] io::Error),
}

fn list(f: &mut fmt::Formatter<'_>, lines: impl ExactSizeIterator<Item = impl fmt::Display>) -> fmt::Result {
    let unnamed = lines.len().saturating_sub(MAX_NAMED);
    lines.take(MAX_NAMED).try_for_each(|line| write!(f, "\n  {line}"))?;
    if unnamed > 0 { write!(f, "\n  and {unnamed} more") } else { Ok(()) }
}

fn in_words(paths: &[String]) -> String {
    match paths.split_at_checked(MAX_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => paths.join(", "),
    }
}
