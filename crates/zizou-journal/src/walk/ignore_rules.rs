//! The ignore rules that hold in one folder.
//!
//! The `ignore` crate would read the files itself, but with no bound: one that links to `/dev/zero` takes all memory.

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::{git, regular_file};

/// A larger ignore file is skipped, as is one that is not a regular file.
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;
/// These folders are not a project's own work, whether or not an ignore file says so.
const FOREIGN_NAMES: &[&str] = &[".git", ".hg", ".jj", ".svn", ".zizou", ".venv", "__pycache__", "node_modules"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    Search,
    /// An `.ignore` file hides from searches, and says nothing of what is worth keeping.
    Undo,
}

#[derive(Clone, Debug)]
pub(crate) struct IgnoreRules {
    purpose: Purpose,
    /// The top of the nearest checkout.
    checkout: Option<Arc<Path>>,
    /// The user's own ignore file, which holds in every checkout.
    global: Option<Arc<Path>>,
    /// From `.ignore` files, which beat git's.
    search: Stack,
    git: Stack,
}

/// Ignore files, the innermost first.
#[derive(Clone, Debug, Default)]
struct Stack(Option<Arc<(Gitignore, Stack)>>);

impl IgnoreRules {
    /// The rules in `folder`, an absolute path. Those of the folders above it count only inside a checkout.
    pub(crate) fn at(folder: &Path, purpose: Purpose) -> Self {
        let top = folder.ancestors().find(|above| git::is_checkout(above)).unwrap_or(folder);
        let global = gitconfig_excludes_path().map(Arc::from);
        let git = global.iter().fold(Stack::default(), |stack, file: &Arc<Path>| stack.with(top, file));
        let outside = Self { purpose, checkout: None, global, search: Stack::default(), git };
        let way_down: Vec<_> = folder.ancestors().take_while(|above| above.starts_with(top)).collect();
        way_down.into_iter().rev().fold(outside, |rules, folder| rules.enter(folder))
    }

    /// The rules in a folder directly inside this one.
    pub(crate) fn enter(&self, folder: &Path) -> Self {
        let mut rules = self.clone();
        if git::is_checkout(folder) {
            // A checkout inside another starts afresh.
            let outer = if self.checkout.is_some() { Stack::default() } else { rules.git };
            let files = self.global.iter().map(|file| file.to_path_buf()).chain([git::exclude_file(folder)]);
            rules.git = files.fold(outer, |stack, file: PathBuf| stack.with(folder, &file));
            rules.checkout = Some(folder.into());
        }
        rules.git = rules.git.with(folder, &folder.join(".gitignore"));
        if self.purpose == Purpose::Search {
            rules.search = rules.search.with(folder, &folder.join(".ignore"));
        }
        rules
    }

    pub(crate) fn checkout(&self) -> Option<&Path> {
        self.checkout.as_deref()
    }

    /// Whether an entry of this folder is left out.
    pub(crate) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.search.files().chain(self.git.files()).map(|file| file.matched(path, is_folder));
        is_foreign(path) || matches!(matches.find(|found| !found.is_none()), Some(Match::Ignore(_)))
    }
}

impl Stack {
    /// Adds `file`, whose patterns start from `folder`.
    fn with(self, folder: &Path, file: &Path) -> Self {
        let Ok(bytes) = regular_file::read(file, MAX_IGNORE_FILE_BYTES) else { return self };
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            // Git, too, passes over a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        match builder.build() {
            Ok(patterns) if !patterns.is_empty() => Self(Some(Arc::new((patterns, self)))),
            _ => self,
        }
    }

    fn files(&self) -> impl Iterator<Item = &Gitignore> {
        iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref()).map(|(file, _)| file)
    }
}

/// Whether `path` is version control's, a package manager's or a build's.
pub(super) fn is_foreign(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    FOREIGN_NAMES.iter().any(|foreign| name == *foreign) || (name == "target" && path.join("CACHEDIR.TAG").exists())
}
