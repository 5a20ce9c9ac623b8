//! Changes that code makes exactly, once the model has chosen one.
//!
//! A small model cannot write "nothing" in place of a function, nor find every use of a name.

mod moving;
mod removal;
mod rename;

use std::path::{Path, PathBuf};

pub(super) use removal::without_definition;
use serde_json::{Value, json};
use zizou_tools::Workspace;

use super::focus::Focus;
use super::links;
use super::wording::{Wording, is_spelled_as_code};

/// The words after which a name says where to work, and not what to work on.
const PLACING: &str = "from in inside within of to for into at";
/// The words that may stand beside a name without changing what is meant.
const KINDS: &str = "function functions method methods class helper constant section";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Refactor {
    Rename { home: PathBuf, old: String, new: String },
    Remove { home: PathBuf, name: String },
    Move { home: PathBuf, name: String, to: PathBuf },
}

impl Refactor {
    /// Those that the request and the files allow.
    pub(super) fn find(workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<Self> {
        let found = Self::in_files(&focus.files, workspace, focus, wording);
        // The files that are named may only use the definition.
        match found.is_empty() && focus.is_named && wording.takes_away() {
            true => {
                let mut elsewhere = Self::in_files(&focus.guess(workspace, wording), workspace, focus, wording);
                let is_code = |found: &Self| is_spelled_as_code(found.subject().1);
                elsewhere.retain(|found| is_code(found) && !wording.says("from"));
                elsewhere
            }
            false => found,
        }
    }

    fn subject(&self) -> (&Path, &str) {
        let (Self::Rename { home, old: name, .. } | Self::Remove { home, name } | Self::Move { home, name, .. }) = self;
        (home, name)
    }

    fn in_files(files: &[PathBuf], workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<Self> {
        let mut found = Vec::new();
        for home in files {
            let text = workspace.peek(home).unwrap_or_default();
            let to = focus.new.iter().chain(&focus.files).find(|to| *to != home && to.extension() == home.extension());
            if let Some((name, to)) = moving::asked(home, &text, wording).zip(to) {
                found.push(Self::Move { home: home.clone(), name, to: to.clone() });
            }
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
            Self::Move { name, to, .. } => ("moveDefinition", json!({"name": name, "to": to})),
        }
    }

    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Rename { .. } => "renameSymbol(old, new): Rename a function, class or constant in every file.\n",
            Self::Remove { .. } => "removeDefinition(name): Remove a whole function, class or section.\n",
            Self::Move { .. } => "moveDefinition(name, to): Move a function or class to another file, and import it.\n",
        }
    }

    /// The new text of each file that it changes.
    pub(super) fn apply(&self, workspace: &Workspace, focus: &Focus) -> Vec<(PathBuf, String)> {
        let (home, name) = self.subject();
        let shown = |path: &Path| {
            let text = workspace.peek(path).unwrap_or_default();
            workspace.note_shown(path, &text);
            text
        };
        let mut files = Vec::new();
        if let Self::Move { to, .. } = self {
            files.extend(moving::moved(name, (home, &shown(home)), (to, &shown(to))));
        }
        let is_method = rename::is_method(home, &shown(home), name);
        let mut paths = focus.users_of(workspace, name, home);
        paths.extend(focus.files.iter().filter(|path| !paths.contains(path)).cloned().collect::<Vec<_>>());
        paths.retain(|path| files.iter().all(|(written, _)| written != path));
        let rewrite = |path: PathBuf| {
            let text = shown(&path);
            // A file with a definition of its own by that name means that one.
            if path != *home && rename::declares(&path, &text, name) {
                return None;
            }
            let new = self.rewrite(&path, &text, is_method);
            (new != text).then_some((path, new))
        };
        files.extend(paths.into_iter().filter_map(rewrite));
        files
    }

    fn rewrite(&self, path: &Path, text: &str, is_method: bool) -> String {
        match self {
            Self::Rename { home, old, new } => rename::renamed(path, text, home, (old, new), is_method),
            Self::Remove { name, .. } => links::without_listing(&without_definition(path, text, name), name),
            Self::Move { name, to, .. } if links::imports(text, name) => {
                links::with_import(path, &links::without_imports(text, name), name, to)
            }
            Self::Move { .. } => text.to_owned(),
        }
    }
}
