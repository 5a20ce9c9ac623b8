//! The folders that a command line could be in, since any `cd` in it may fail or be skipped.

use std::path::{Path, PathBuf};

use super::decision::Caution;
use super::files::Target;
use crate::Workspace;
use crate::rules::FileUse;

/// A line that could be in more folders than this is not followed further.
const MAX_FOLDERS: usize = 16;

#[derive(Clone)]
pub(super) struct Place<'a> {
    pub(super) workspace: &'a Workspace,
    folders: Vec<PathBuf>,
}

impl<'a> Place<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, folders: vec![workspace.root().to_owned()] }
    }

    /// Notes that the line may move to `folder`, unless that makes too many.
    pub(super) fn enter(&mut self, folder: &Path) -> bool {
        let has_room = self.folders.len() * 2 <= MAX_FOLDERS;
        if has_room {
            self.folders.extend(self.candidates(folder));
            self.folders.dedup();
        }
        has_room
    }

    /// Every file that `path` could mean.
    pub(super) fn candidates(&self, path: impl AsRef<Path>) -> Vec<PathBuf> {
        self.folders.iter().map(|folder| folder.join(&path)).collect()
    }

    /// Why reading `path` would need approval, if it would.
    pub(super) fn caution(&self, path: &Path) -> Option<Caution> {
        Target::new(path, FileUse::Read, self.workspace).map_or(Some(Caution::Outside), |target| target.caution())
    }

    /// Whether the path may be looked at: it is inside the workspace and is no secret.
    pub(super) fn is_open(&self, path: &str) -> bool {
        self.candidates(path).iter().all(|path| self.caution(path).is_none())
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.candidates(path).iter().any(|path| path.is_dir())
    }
}
