//! Going back to an earlier prompt.

use std::fmt;
use std::io;

use serde::Serialize;
use zizou_journal::{RevertError, Reverted};
use zizou_tools::Workspace;

use crate::clip;
use crate::log::{History, SessionFile};

/// What a rewind takes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rewind {
    /// The conversation and the files.
    #[default]
    Both,
    /// The conversation alone.
    Talk,
    /// The files alone.
    Files,
}

/// What a rewind did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rewound {
    /// The earliest prompt that was taken back.
    pub prompt: String,
    /// What was to be taken back.
    pub what: Rewind,
    /// What changed on disk, if anything did.
    pub files: Option<Reverted>,
}

/// A rewind did not happen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RewindError {
    #[error("this conversation has no prompt to go back to")]
    NoPrompt,
    #[error("this conversation can go back by 1 to {0} prompts")]
    OutOfRange(usize),
    #[error("this conversation has not been rewound")]
    NotRewound,
    #[error(transparent)]
    Files(#[from] RevertError),
    #[error("the session's file cannot be used: {0}")]
    Io(#[from] io::Error),
}

/// Goes back to before the prompt that is `turns` from the end. Returns the conversation too, if that has changed.
pub(crate) fn rewind(
    file: &mut SessionFile,
    workspace: &Workspace,
    turns: usize,
    what: Rewind,
    force: bool,
) -> Result<(Rewound, Option<History>), RewindError> {
    let past = file.turns()?;
    let gone = past.len().checked_sub(turns).map_or(&[][..], |first| &past[first..]);
    let Some(first) = gone.first() else {
        return Err(if past.is_empty() { RewindError::NoPrompt } else { RewindError::OutOfRange(past.len()) });
    };
    // The files go first, since only they can refuse.
    let names: Vec<_> = gone.iter().map(|turn| &turn.name).collect();
    let mut tracker = workspace.tracker();
    let files = match (what != Rewind::Talk).then(|| tracker.undo_turns(&names, force)) {
        None | Some(Err(RevertError::Nothing(_))) => None,
        Some(Err(error)) => return Err(error.into()),
        Some(Ok(mut reverted)) => {
            workspace.hide_private_diffs(&mut reverted.files);
            Some(reverted)
        }
    };
    if what == Rewind::Both {
        // The model will know nothing of those steps, so it must not hear that they were undone.
        tracker.take_reverts()?;
    }
    let history = (what != Rewind::Files).then(|| file.go_to(first.before)).transpose()?;
    Ok((Rewound { prompt: first.prompt.clone(), what, files }, history))
}

/// Returns to the conversation that the last rewind left.
pub(crate) fn cancel(file: &mut SessionFile) -> Result<History, RewindError> {
    let left = file.abandoned_head()?.ok_or(RewindError::NotRewound)?;
    Ok(file.go_to(Some(left))?)
}

impl fmt::Display for Rewound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.what {
            Rewind::Both => "Went",
            Rewind::Talk => "The conversation went",
            Rewind::Files => "The files went",
        };
        write!(f, "{what} back to before \"{}\".", clip::title(&self.prompt))?;
        match &self.files {
            Some(reverted) => write!(f, "\n{reverted}"),
            None => write!(f, " No file changed."),
        }
    }
}
