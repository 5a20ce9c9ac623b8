//! What a command line needs grants for, if it is to run with the right to write.

use std::path::PathBuf;

use super::place::Place;
use super::short_list::is_harmless;
use crate::Workspace;
use crate::command_line::{Script, Word};

/// The parts of a line that are not harmless whatever their confinement.
pub(super) struct Needs {
    pub(super) commands: Vec<Vec<Word>>,
    pub(super) writes: Vec<PathBuf>,
}

impl Needs {
    pub(super) fn of(script: &Script, workspace: &Workspace) -> Option<Self> {
        let mut place = Place::new(workspace);
        let (moves, others): (Vec<_>, Vec<_>) =
            script.commands.iter().partition(|words| words[0].literal() == Some("cd"));
        for command in moves {
            let [_, Word::Literal(folder)] = &command[..] else { return None };
            // `cd` reads `..` by name, and not by where a link leads.
            let is_plain = !folder.starts_with('-') && !folder.contains("..");
            if !is_plain || !place.is_open(folder) || !place.enter(folder.as_ref()) {
                return None;
            }
        }
        script.reads.iter().all(|path| place.is_open(path)).then(|| Self {
            commands: others.into_iter().filter(|command| !is_harmless(command, &place)).cloned().collect(),
            writes: script.writes.iter().flat_map(|path| place.candidates(path)).collect(),
        })
    }

    pub(super) fn is_nothing(&self) -> bool {
        self.commands.is_empty() && self.writes.is_empty()
    }
}
