//! Undo, redo and restore, for an open session and for a saved one.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use zizou_journal::{Direction, FileChange, Removed, RevertError, Reverted, Tracker};
use zizou_tools::Workspace;

use super::commands::CommandError;
use super::opening::Resume;
use crate::agent::mend_files;
use crate::log::{SavedSession, saved_sessions};
use crate::session::Session;
use crate::settings::Settings;

/// Something to do with a session's undo record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are as the tracker's methods take them")]
pub enum UndoAction {
    /// Undo or redo one step.
    Revert { direction: Direction, force: bool },
    /// Say what that would do.
    Preview { direction: Direction, force: bool },
    /// Bring back files that were removed. With no paths, list them.
    Restore { paths: Vec<PathBuf>, from: Option<u32> },
}

/// What an [`UndoAction`] came to.
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the types say it")]
pub enum UndoReport {
    Reverted(Reverted),
    Removed { removed: Vec<Removed> },
    Restored { files: Vec<FileChange> },
}

impl UndoAction {
    /// Carries it out on an open session.
    pub fn run(&self, session: &mut Session) -> Result<UndoReport, CommandError> {
        session.project_check.forget_baseline();
        self.run_on(&session.attempt.workspace).map_err(CommandError::new)
    }

    fn run_on(&self, workspace: &Workspace) -> Result<UndoReport, RevertError> {
        let mut tracker = workspace.tracker();
        let mut report = match self {
            Self::Revert { direction, force } => UndoReport::Reverted(tracker.revert(*direction, *force)?),
            Self::Preview { direction, force } => UndoReport::Reverted(tracker.preview(*direction, *force)?),
            Self::Restore { paths, .. } if paths.is_empty() => UndoReport::Removed { removed: tracker.removed()? },
            Self::Restore { paths, from } => UndoReport::Restored { files: tracker.restore(paths, *from)? },
        };
        if let UndoReport::Reverted(Reverted { files, .. }) | UndoReport::Restored { files } = &mut report {
            workspace.hide_private_diffs(files);
        }
        Ok(report)
    }
}

/// Carries out `action` on a saved session, which needs no model. `notify` is told of each file that a killed process
/// had left half written.
pub fn undo_saved(
    workspace: &Path,
    settings: &Settings,
    session: &Resume,
    action: &UndoAction,
    mut notify: impl FnMut(String),
) -> Result<UndoReport, CommandError> {
    let saved = session.find(workspace, settings).map_err(|_| {
        CommandError::new("there is no such session in this folder, so nothing to undo, redo or restore")
    })?;
    let opened = Workspace::open(workspace, &settings.state_folder, &saved.id, settings.surroundings.clone());
    let opened = opened.map_err(CommandError::new)?;
    for notice in mend_files(&opened) {
        notify(notice);
    }
    action.run_on(&opened).map_err(|error| match error {
        RevertError::Nothing(direction) => match latest_with_a_step(workspace, &settings.state_folder, direction) {
            Some(SavedSession { id, title, .. }) => CommandError::new(format!(
                "{error} in session {}, but there is in \"{title}\": run `zizou {direction} --resume {id}`",
                saved.id
            )),
            None => CommandError::new(error),
        },
        _ => CommandError::new(error),
    })
}

fn latest_with_a_step(workspace: &Path, state: &Path, direction: Direction) -> Option<SavedSession> {
    let mut sessions = saved_sessions(workspace, state).into_iter();
    sessions.find(|saved| Tracker::new(workspace, state, &saved.id).has_step(direction).unwrap_or(false))
}

impl fmt::Display for UndoReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reverted(reverted) => reverted.fmt(f),
            Self::Removed { removed } if removed.is_empty() => write!(f, "No undo has removed a file in this session."),
            Self::Removed { removed } => {
                removed.iter().try_for_each(|removal| writeln!(f, "{removal}"))?;
                write!(f, "Name a file or a folder to bring it back.")
            }
            Self::Restored { files } if files.is_empty() => write!(f, "Those files are back already."),
            Self::Restored { files } => {
                write!(f, "Restored:")?;
                files.iter().try_for_each(|file| write!(f, "\n  {file}"))
            }
        }
    }
}
