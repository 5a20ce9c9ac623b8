//! The ignored files of a project that its tests might need.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use zizou_agent::journal::walker_with_ignored;
use zizou_agent::tools::is_secret;

use crate::git::Repository;
use crate::task::InsidePath;

const MAX_GROUPS: usize = 12;
/// A group is copied for every run, so it must be small.
const MAX_GROUP_BYTES: u64 = 100 << 20;
/// These folders are lent in another way, or are of no use to a test.
const NEVER_FOLDERS: [&str; 6] = ["__pycache__", "coverage", "htmlcov", "node_modules", "target", "venv"];
const NEVER_EXTENSIONS: [&str; 9] = ["bak", "diff", "lock", "log", "orig", "patch", "pyc", "rej", "swp"];

/// Files that are lent together or not at all: one folder, or the loose files with one extension.
pub(super) type Group = Vec<InsidePath>;

/// Loose files come first. A folder is more often the output of a build, which holds the newest code.
pub(super) fn groups(repository: &Repository) -> Vec<Group> {
    let listed = repository.text(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]);
    let mut files: BTreeMap<OsString, Group> = BTreeMap::new();
    let mut folders: Vec<Group> = Vec::new();
    for name in listed.unwrap_or_default().split('\0') {
        let Ok(path) = InsidePath::try_from(PathBuf::from(name)) else { continue };
        let is_in_listed_folder = folders.iter().any(|folder| path.as_path().starts_with(folder[0].as_path()));
        if is_in_listed_folder || !may_be_lent(&repository.0, path.as_path()) {
            continue;
        }
        if name.ends_with('/') {
            folders.push(vec![path]);
        } else {
            files.entry(path.as_path().extension().unwrap_or_default().to_owned()).or_default().push(path);
        }
    }
    let groups = files.into_values().chain(folders);
    groups.filter(|group| is_fit_to_copy(&repository.0, group)).take(MAX_GROUPS).collect()
}

fn may_be_lent(root: &Path, path: &Path) -> bool {
    let is_excluded = |part: &std::ffi::OsStr| {
        part.as_encoded_bytes().starts_with(b".") || NEVER_FOLDERS.iter().any(|never| part == *never)
    };
    let is_litter = path.extension().is_some_and(|extension| NEVER_EXTENSIONS.iter().any(|never| extension == *never));
    let whole = root.join(path);
    let is_virtualenv = whole.join("pyvenv.cfg").exists();
    !(path.iter().any(is_excluded) || is_litter || is_virtualenv || is_secret(path) || whole.is_symlink())
}

/// Whether the group is small, and holds no secret.
fn is_fit_to_copy(root: &Path, group: &Group) -> bool {
    let walk = |path: &InsidePath| walker_with_ignored(&root.join(path.as_path()), |_| true).build();
    let mut bytes = 0;
    group.iter().flat_map(walk).flatten().all(|entry| {
        bytes += entry.metadata().map_or(0, |found| found.len());
        bytes <= MAX_GROUP_BYTES && !is_secret(entry.path())
    })
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn secrets_caches_and_litter_are_never_offered() {
        let ignored =
            ["src/_version.py", "made/table.json", "keys/id_rsa", ".env", "fix.patch", "src/__pycache__/cart.pyc"];
        let folder =
            Folder::with(&[(".gitignore", "_version.py\nmade\nkeys\n.env\n*.patch\n*.pyc\n"), ("src/cart.py", "")]);
        for name in ignored {
            folder.write(name, "text");
        }
        folder.commit("Start");
        let offered: Vec<_> =
            groups(&Repository(folder.path().to_owned())).concat().iter().map(ToString::to_string).collect();
        assert_eq!(offered, ["src/_version.py", "made"]);
    }
}
