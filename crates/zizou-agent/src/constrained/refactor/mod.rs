//! Changes that code makes exactly, once the model has chosen one.
//!
//! A small model cannot write "nothing" in place of a function, nor find every use of a name.

mod moving;
mod removal;
mod rename;
mod replacement;

use std::path::{Path, PathBuf};

pub(super) use removal::without_definition;
use serde_json::{Value, json};
use zizou_tools::Workspace;

use super::focus::Focus;
use super::links;
use super::wording::{Wording, is_spelled_as_code};

const VERBS: &str = "rename renaming remove removing delete deleting drop move moving replace replacing";
/// The words after which a name says where to work, and not what to work on.
const PLACING: &str = "from in inside within of to for into at";
/// The words that may stand beside a name without changing what is meant.
const KINDS: &str = "function functions method methods class helper constant section";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Refactor {
    Rename { home: PathBuf, old: String, new: String },
    Remove { home: PathBuf, name: String },
    Move { home: PathBuf, name: String, to: PathBuf },
    Replace { old: String, new: String },
}

impl Refactor {
    /// Those that the request and the files allow.
    pub(super) fn find(workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<Self> {
        if wording.forbids(VERBS) {
            return Vec::new();
        }
        let mut found = Self::in_files(&focus.files, workspace, focus, wording);
        // The files that are named may only use the definition.
        if found.is_empty() && focus.is_named && wording.takes_away() && !wording.says("from") {
            found = Self::in_files(&focus.guess(workspace, wording), workspace, focus, wording);
            found.retain(|found| found.definition().is_some_and(|(_, name)| is_spelled_as_code(name)));
        }
        if found.is_empty() {
            let texts: Vec<_> = focus.files.iter().filter_map(|path| workspace.peek(path).ok()).collect();
            found.extend(replacement::asked(&texts, wording).map(|(old, new)| Self::Replace { old, new }));
        }
        found
    }

    /// The file and the name of the definition that it acts on.
    pub(super) fn definition(&self) -> Option<(&Path, &str)> {
        match self {
            Self::Rename { home, old: name, .. } | Self::Remove { home, name } | Self::Move { home, name, .. } => {
                Some((home, name))
            }
            Self::Replace { .. } => None,
        }
    }

    fn in_files(files: &[PathBuf], workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<Self> {
        let mut found = Vec::new();
        for home in files {
            let text = workspace.peek(home).unwrap_or_default();
            let to = focus.new.iter().chain(&focus.files).find(|to| *to != home && to.extension() == home.extension());
            if let Some((name, to)) = moving::asked(home, &text, wording).zip(to)
                && !rename::declares(to, &workspace.peek(to).unwrap_or_default(), &name)
            {
                found.push(Self::Move { home: home.clone(), name, to: to.clone() });
            }
            let renames = rename::asked(home, &text, wording).into_iter();
            found.extend(renames.map(|(old, new)| Self::Rename { home: home.clone(), old, new }));
            let is_used_elsewhere = |name: &str| focus.users_of(workspace, name, home).iter().any(|user| user != home);
            let mut removals = removal::asked(home, &text, wording);
            if removals.is_empty() {
                removals = removal::unused(home, &text, wording, is_used_elsewhere);
            }
            let removals = removals.into_iter();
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
            Self::Replace { old, new } => ("replaceText", json!({"old": old, "new": new})),
        }
    }

    pub(super) fn description(&self) -> &'static str {
        match self {
            Self::Rename { .. } => "renameSymbol(old, new): Rename a function, class or constant in every file.\n",
            Self::Remove { .. } => "removeDefinition(name): Remove a whole function, class or section.\n",
            Self::Move { .. } => "moveDefinition(name, to): Move a function or class to another file, and import it.\n",
            Self::Replace { .. } => "replaceText(old, new): Put one text in the place of another.\n",
        }
    }

    /// The new text of each file that it changes.
    pub(super) fn apply(&self, workspace: &Workspace, focus: &Focus, wording: &Wording) -> Vec<(PathBuf, String)> {
        let shown = |path: &Path| {
            let text = workspace.peek(path).unwrap_or_default();
            workspace.note_shown(path, &text);
            text
        };
        let mut files = Vec::new();
        if let Self::Move { home, name, to } = self {
            files.extend(moving::moved(name, (home, &shown(home)), (to, &shown(to))));
        }
        let definition = self.definition();
        let is_method = definition.is_some_and(|(home, name)| rename::is_method(home, &shown(home), name));
        let mut paths = definition.map(|(home, name)| focus.users_of(workspace, name, home)).unwrap_or_default();
        paths.extend(focus.files.iter().filter(|path| !paths.contains(path)).cloned().collect::<Vec<_>>());
        paths.retain(|path| files.iter().all(|(written, _)| written != path));
        let rewrite = |path: PathBuf| {
            let text = shown(&path);
            // A file with a definition of its own by that name means that one.
            if definition.is_some_and(|(home, name)| path != *home && rename::declares(&path, &text, name)) {
                return None;
            }
            let new = self.rewrite(&path, &text, is_method, wording);
            (new != text).then_some((path, new))
        };
        files.extend(paths.into_iter().filter_map(rewrite));
        files
    }

    fn rewrite(&self, path: &Path, text: &str, is_method: bool, wording: &Wording) -> String {
        match self {
            Self::Rename { home, old, new } => rename::renamed(path, text, home, (old, new), is_method),
            Self::Remove { name, .. } => {
                let text = links::without_listing(&without_definition(path, text, name), name);
                // A call that something else is to take the place of must stay for the model to find.
                let is_replaced = wording.says("instead replace replacing inline");
                if is_replaced { text } else { removal::without_calls(path, &text, name, is_method) }
            }
            Self::Replace { old, new } => replacement::replaced(text, old, new),
            Self::Move { name, to, .. } if links::imports(text, name) => {
                links::with_import(path, &links::without_imports(text, name), name, to)
            }
            Self::Move { .. } => text.to_owned(),
        }
    }
}
