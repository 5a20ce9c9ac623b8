//! The git repository around a folder, found without running git: a repository can name programs for git to run.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repository {
    /// The top of the checkout.
    pub(crate) top: PathBuf,
    /// The folders that hold its git data. A linked worktree has its own, and then the shared one.
    pub(crate) data: Vec<PathBuf>,
}

impl Repository {
    /// The repository that holds `folder`. One that holds the whole home folder, such as a repository of dotfiles,
    /// counts only if `folder` is its top, since all of a repository can be read unasked.
    pub(crate) fn around(folder: &Path, home: Option<&Path>) -> Option<Self> {
        let top = folder.ancestors().find(|top| top.join(".git/HEAD").exists() || top.join(".git").is_file())?;
        let is_too_wide = top.parent().is_none() || home.is_some_and(|home| home.starts_with(top));
        (top == folder || !is_too_wide).then(|| Self { top: top.to_owned(), data: data_of(top).unwrap_or_default() })
    }

    /// The branch that is checked out, or else the commit.
    pub(crate) fn head(&self) -> Option<String> {
        let head = text(&self.data.first()?.join("HEAD"))?;
        Some(head.trim().trim_start_matches("ref: refs/heads/").to_owned())
    }
}

/// Anyone who can write the workspace can write a `.git` file, so it is not followed into another checkout's data.
fn data_of(top: &Path) -> Option<Vec<PathBuf>> {
    let marker = top.join(".git");
    let own = if marker.is_dir() { marker.canonicalize().ok()? } else { pointee(&marker, "gitdir:")? };
    if let Some(shared) = pointee(&own.join("commondir"), "") {
        let is_linked_back = pointee(&own.join("gitdir"), "")? == marker && own.parent()?.parent()? == shared;
        return is_linked_back.then(|| vec![own, shared]);
    }
    let is_bare = || text(&own.join("config")).is_none_or(|config| config.contains("bare = true"));
    let is_unclaimed = || own.join("objects").is_dir() && !own.ends_with(".git") && !is_bare();
    (own == marker || is_unclaimed()).then(|| vec![own])
}

/// The real path that a file holds after `label`.
fn pointee(file: &Path, label: &str) -> Option<PathBuf> {
    file.parent()?.join(text(file)?.strip_prefix(label)?.trim()).canonicalize().ok()
}

fn text(file: &Path) -> Option<String> {
    let mut text = String::new();
    file.is_file().then(|| File::open(file)?.take(MAX_BYTES).read_to_string(&mut text))?.ok()?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    fn checkout() -> Folder {
        let folder = Folder::with(&[("main/web/a", "")]);
        folder.git(&["init", "-q", "main"]);
        folder.git(&["-C", "main", "commit", "-q", "--allow-empty", "-m", "First"]);
        folder
    }

    #[test]
    fn the_data_is_found_wherever_git_keeps_it() {
        let folder = checkout();
        folder.git(&["-C", "main", "worktree", "add", "-q", "../linked"]);
        folder.git(&["init", "-q", "--separate-git-dir", "store", "apart"]);
        for (start, top, data) in [
            ("main/web", "main", &["main/.git"][..]),
            ("linked", "linked", &["main/.git/worktrees/linked", "main/.git"]),
            ("apart", "apart", &["store"]),
        ] {
            let data = data.iter().map(|name| folder.join(name)).collect();
            assert_eq!(Repository::around(&folder.join(start), None), Some(Repository { top: folder.join(top), data }));
        }
    }

    #[test]
    fn a_pointer_to_what_is_not_the_checkout_s_own_is_not_followed() {
        let folder = checkout();
        folder.git(&["-C", "main", "worktree", "add", "-q", "../linked"]);
        for target in ["../main/.git", "../main/.git/worktrees/linked", "../main/web"] {
            folder.write("other/.git", format!("gitdir: {target}\n"));
            assert!(Repository::around(&folder.join("other"), None).unwrap().data.is_empty(), "{target}");
        }
    }

    #[test]
    fn a_repository_of_dotfiles_does_not_count() {
        let folder = checkout();
        assert_eq!(Repository::around(&folder.join("main/web"), Some(&folder.join("main"))), None);
    }
}
