//! Changes that code makes exactly, once the model has chosen one.
//!
//! A small model cannot write "nothing" in place of a function, nor find every use of a name.

mod removal;
mod rename;

use std::path::{Path, PathBuf};

pub(super) use removal::without_definition;
use serde_json::{Value, json};
use zizou_tools::Workspace;

use super::focus::Focus;
use super::wording::Wording;

/// The words after which a name says where to work, and not what to work on.
const PLACING: &str = "from in inside within of to for into at";
/// The words that may stand beside a name without changing what is meant.
const KINDS: &str = "function functions method methods class helper constant section";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Refactor {
    Rename { home: PathBuf, old: String, new: String },
    Remove { home: PathBuf, name: String },
}

impl Refactor {
    /// Those that the request and the files allow.
    pub(super) fn find(workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<Self> {
        let mut found = Vec::new();
        for home in &focus.files {
            let text = workspace.peek(home).unwrap_or_default();
            let renames = rename::asked(home, &text, wording).into_iter();
            found.extend(renames.map(|(old, new)| Self::Rename { home: home.clone(), old, new }));
            let removals = removal::asked(home, &text, wording).into_iter();
            found.extend(removals.map(|name| Self::Remove { home: home.clone(), name }));
        }
        found
    }

    /// The tool's name, and the arguments that stand for this change.
    pub(super) fn call(&self) -> (&'static str, Value) {
        match self {
            Self::Rename { old, new, .. } => ("renameSymbol", json!({"old": old, "new": new})),
            Self::Remove { name, .. } => ("removeDefinition", json!({"name": name})),
        }
    }

    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Rename { .. } => "renameSymbol(old, new): Rename a function, class or constant in every file.\n",
            Self::Remove { .. } => "removeDefinition(name): Remove a whole function, class or section.\n",
        }
    }

    /// The new text of each file that it changes.
    pub(super) fn apply(&self, workspace: &Workspace, focus: &Focus) -> Vec<(PathBuf, String)> {
        let (Self::Rename { home, old: name, .. } | Self::Remove { home, name }) = self;
        let is_method = rename::is_method(home, &workspace.peek(home).unwrap_or_default(), name);
        let mut paths = focus.users_of(workspace, name, home);
        paths.extend(focus.files.iter().filter(|path| !paths.contains(path)).cloned().collect::<Vec<_>>());
        let rewrite = |path: PathBuf| {
            let text = workspace.peek(&path).ok()?;
            // A file with a definition of its own by that name means that one.
            if path != *home && rename::declares(&path, &text, name) {
                return None;
            }
            workspace.note_shown(&path, &text);
            let new = self.rewrite(&path, &text, is_method);
            (new != text).then_some((path, new))
        };
        paths.into_iter().filter_map(rewrite).collect()
    }

    fn rewrite(&self, path: &Path, text: &str, is_method: bool) -> String {
        match self {
            Self::Rename { home, old, new } => rename::renamed(path, text, home, (old, new), is_method),
            Self::Remove { name, .. } => super::links::without_listing(&without_definition(path, text, name), name),
        }
    }
}
