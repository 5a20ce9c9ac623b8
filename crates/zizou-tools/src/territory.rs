//! Where a session may go: its folders, and the files in them that are kept from the model.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Rule;
use crate::repository::Repository;
use crate::rules::{Anchors, FileUse, PathRules};
use crate::secrets::{holds_private_key, is_secret};

/// What lies around a workspace. Every path is absolute and holds no links.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Surroundings {
    /// The whole environment of every command.
    pub variables: BTreeMap<OsString, OsString>,
    /// The user's home folder, where the package caches are.
    pub home: Option<PathBuf>,
    /// Further folders that count as the workspace.
    pub added: Vec<PathBuf>,
    /// Further folders that a sandboxed command can write to, such as a build cache. Undo does not cover them.
    pub writable: Vec<PathBuf>,
    /// Folders that a sandboxed command can neither read nor write.
    pub hidden: Vec<PathBuf>,
    /// Further folders that can be read unasked, even inside the hidden ones.
    pub readable: Vec<PathBuf>,
    /// What is refused, whatever is allowed or approved.
    pub deny: Vec<Rule>,
    /// What a person must approve each time, whatever is allowed.
    pub ask: Vec<Rule>,
}

impl fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").field("added", &self.added).field("hidden", &self.hidden).finish_non_exhaustive()
    }
}

/// A workspace's surroundings, worked out once. The file tools, the policy and the sandbox all go by it.
#[derive(Debug)]
pub(crate) struct Territory {
    pub(crate) root: PathBuf,
    pub(crate) around: Surroundings,
    pub(crate) repository: Option<Repository>,
    /// The folders that can be read unasked: the repository or else the root, and the added ones.
    pub(crate) areas: Vec<PathBuf>,
    pub(crate) denied: PathRules,
    pub(crate) asked: PathRules,
}

impl Territory {
    pub(crate) fn new(root: &Path, around: Surroundings) -> Self {
        let home = around.home.as_deref();
        // A workspace inside a hidden folder has no claim on a repository that it happens to lie in.
        let is_in_sight =
            |found: &Repository| found.top == root || !around.hidden.iter().any(|hidden| root.starts_with(hidden));
        let repository = Repository::around(root, home).filter(is_in_sight);
        let mut areas = vec![repository.as_ref().map_or(root, |found| &found.top).to_owned()];
        areas.extend_from_slice(&around.added);
        let anchors = Anchors { root, home, areas: &areas };
        let denied = PathRules::new(&around.deny, &anchors);
        let asked = PathRules::new(&around.ask, &anchors);
        Self { root: root.to_owned(), around, repository, areas, denied, asked }
    }

    /// Whether a real path is in the workspace or a folder added to it.
    pub(crate) fn contains(&self, real: &Path) -> bool {
        real.starts_with(&self.root) || self.around.added.iter().any(|added| real.starts_with(added))
    }

    /// Whether a real path is in the workspace, an added folder or the rest of the repository.
    pub(crate) fn surrounds(&self, real: &Path) -> bool {
        self.areas.iter().any(|area| real.starts_with(area))
    }

    /// Whether a real path is in one of the further folders that can be read.
    pub(crate) fn is_readable(&self, real: &Path) -> bool {
        self.around.readable.iter().any(|folder| real.starts_with(folder))
    }

    /// The folders on the `PATH` whose contents the project does not decide.
    pub(crate) fn foreign_path(&self) -> Vec<PathBuf> {
        let path = self.around.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let is_in_project =
            |folder: &Path| self.surrounds(folder) || folder.canonicalize().is_ok_and(|real| self.surrounds(&real));
        std::env::split_paths(&path).filter(|folder| folder.is_absolute() && !is_in_project(folder)).collect()
    }

    pub(crate) fn is_denied(&self, path: &Path) -> bool {
        self.denied.against(path, FileUse::Read).is_some()
    }

    /// Whether a real path must not be shown unasked.
    pub(crate) fn is_private(&self, real: &Path) -> bool {
        self.is_private_by_name(real) || holds_private_key(real)
    }

    /// Whether a path is private, as far as can be told without opening the file.
    pub(crate) fn is_private_by_name(&self, path: &Path) -> bool {
        let is_hidden = |hidden: &PathBuf| {
            let mut exceptions = self.around.readable.iter().filter(|folder| folder.starts_with(hidden));
            path.starts_with(hidden) && !self.root.starts_with(hidden) && !exceptions.any(|open| path.starts_with(open))
        };
        is_secret(path.strip_prefix(&self.root).unwrap_or(path))
            || self.around.hidden.iter().any(is_hidden)
            || self.is_denied(path)
            || self.asked.against(path, FileUse::Read).is_some()
    }
}
