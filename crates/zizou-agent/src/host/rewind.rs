//! Rewinding, for an open session and for a saved one.

use std::path::Path;

use zizou_tools::Workspace;

use super::commands::CommandError;
use super::opening::Resume;
use crate::agent::mend_files;
use crate::log::SessionFile;
use crate::rewind::{self, Rewind, Rewound};
use crate::session::Session;
use crate::settings::Settings;

const USAGE: &str = "/rewind takes a number of prompts, and --keep-files, --keep-talk or --force; or else --cancel";
const CANCELLED: &str = "The conversation is as it was before the rewind. Redo brings its files back, step by step.";

/// Something to do with a session's past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are as `Session::rewind` takes them")]
pub enum RewindAction {
    /// Go back to before a prompt.
    Back { turns: usize, what: Rewind, force: bool },
    /// Return to the conversation that the last rewind left.
    Cancel,
}

impl RewindAction {
    /// Reads what follows `/rewind`.
    pub fn parse(arguments: &str) -> Result<Self, CommandError> {
        let (mut turns, mut what, mut force) = (1, Rewind::Both, false);
        for word in arguments.to_lowercase().split_whitespace() {
            match word.trim_start_matches("--") {
                "cancel" => return Ok(Self::Cancel),
                "keep-files" if what == Rewind::Both => what = Rewind::Talk,
                "keep-talk" if what == Rewind::Both => what = Rewind::Files,
                "force" => force = true,
                number => turns = number.parse().map_err(|_| CommandError::new(USAGE))?,
            }
        }
        Ok(Self::Back { turns, what, force })
    }

    /// Carries it out on an open session. Returns `None` for [`Cancel`](Self::Cancel).
    pub fn run(self, session: &mut Session) -> Result<Option<Rewound>, CommandError> {
        let done = match self {
            Self::Back { turns, what, force } => session.rewind(turns, what, force).map(Some),
            Self::Cancel => session.cancel_rewind().map(|()| None),
        };
        done.map_err(CommandError::new)
    }

    /// Carries it out on a saved session, which needs no model. `notify` is told of each file that a killed process
    /// had left half written.
    pub fn run_on_saved(
        self,
        workspace: &Path,
        settings: &Settings,
        session: &Resume,
        notify: impl FnMut(String),
    ) -> Result<Option<Rewound>, CommandError> {
        let no_session = |_| CommandError::new("there is no such session in this folder, so nothing to rewind");
        let id = session.find(workspace, settings).map_err(no_session)?.id;
        let state = &settings.state_folder;
        let (mut file, _) = SessionFile::open(state, workspace, &id).map_err(CommandError::new)?;
        let done = match self {
            Self::Back { turns, what, force } => {
                let opened = Workspace::open(workspace, state, &id, settings.surroundings.clone());
                let opened = opened.map_err(CommandError::new)?;
                mend_files(&opened).into_iter().for_each(notify);
                rewind::rewind(&mut file, &opened, turns, what, force).map(|(rewound, _)| Some(rewound))
            }
            Self::Cancel => rewind::cancel(&mut file).map(|_| None),
        };
        done.map_err(CommandError::new)
    }

    /// The result of [`run`](Self::run) or [`run_on_saved`](Self::run_on_saved), in words.
    pub fn report(done: Option<&Rewound>) -> String {
        done.map_or_else(|| CANCELLED.to_owned(), Rewound::to_string)
    }
}
