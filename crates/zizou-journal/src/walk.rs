//! Which files belong to a project.

use std::path::Path;

use ignore::{DirEntry, WalkBuilder};

/// Never part of a project's own work, whether or not an ignore file says so.
const NEVER: &[&str] = &[".git", ".hg", ".jj", ".svn", ".zizou", ".venv", "__pycache__", "node_modules"];

/// Walks `root` as git would see it, in a repository or not, entering only what `keep` accepts.
pub fn walker(root: &Path, keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).require_git(in_repository).parents(in_repository);
    builder.filter_entry(move |entry| !is_foreign(entry) && keep(entry));
    builder
}

fn is_foreign(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    NEVER.iter().any(|never| name == *never) || (name == "target" && entry.path().join("CACHEDIR.TAG").exists())
}
