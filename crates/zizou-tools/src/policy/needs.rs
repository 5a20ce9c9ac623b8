//! What a command line needs approval for.

use std::path::PathBuf;

use super::read_only::{Paths, is_read_only};
use super::script::{Script, Word};
use crate::{Access, Decision, Policy, Trust, Workspace};

/// A line that could be in more folders than this is asked about.
const MAX_FOLDERS: usize = 8;

/// The parts of a line that are not plainly read-only.
pub(super) struct Needs {
    pub(super) commands: Vec<Vec<Word>>,
    pub(super) writes: Vec<PathBuf>,
}

impl Needs {
    pub(super) fn of(script: &Script, workspace: &Workspace) -> Option<Self> {
        let mut place = Place { workspace, folders: vec![workspace.root().to_owned()] };
        let (moves, others): (Vec<_>, Vec<_>) =
            script.commands.iter().partition(|words| words[0].literal() == Some("cd"));
        for command in moves {
            let [_, Word::Literal(folder)] = &command[..] else { return None };
            // `cd` reads `..` by name, and not by where a link leads.
            if folder.starts_with('-') || folder.contains("..") || !place.is_open(folder) {
                return None;
            }
            place.folders.extend(place.candidates(folder).collect::<Vec<_>>());
            if place.folders.len() > MAX_FOLDERS {
                return None;
            }
        }
        script.reads.iter().all(|path| place.is_open(path)).then(|| Self {
            commands: others.into_iter().filter(|command| !is_read_only(command, &place)).cloned().collect(),
            writes: script.writes.iter().flat_map(|path| place.candidates(path)).collect(),
        })
    }
}

/// Every folder that a line could be in, since any `cd` in it may fail or be skipped.
struct Place<'a> {
    workspace: &'a Workspace,
    folders: Vec<PathBuf>,
}

impl Place<'_> {
    fn candidates<'s>(&'s self, path: &'s str) -> impl Iterator<Item = PathBuf> + 's {
        self.folders.iter().map(move |folder| folder.join(path))
    }
}

impl Paths for Place<'_> {
    fn is_open(&self, path: &str) -> bool {
        let may_read = |path| Policy::default().decide(&Access::Read(path), self.workspace);
        self.candidates(path).all(|path| may_read(path) == Decision::Allow(Trust::ReadOnly))
    }

    fn is_folder(&self, path: &str) -> bool {
        self.candidates(path).any(|path| path.is_dir())
    }

    fn is_file(&self, path: &str) -> bool {
        !self.is_folder(path) && self.candidates(path).any(|path| path.is_file())
    }
}
