//! Which files belong to a project.

mod ignore_rules;

use std::collections::HashMap;
use std::path::Path;

use ignore::{DirEntry, WalkBuilder};
use ignore_rules::is_foreign;
pub(crate) use ignore_rules::{IgnoreRules, Purpose};
use parking_lot::RwLock;

/// Walks `root` as git would see it, in a repository or not, entering only what `keep` accepts.
///
/// The ignore rules are applied in the builder's filter. Its own, which read without a bound, must stay off.
pub fn walker(root: &Path, keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
    walker_reporting(root, keep, |_| {})
}

/// Like [`walker`], and it tells `on_ignored` of each entry that the ignore rules leave out.
#[doc(hidden)]
pub fn walker_reporting(
    root: &Path,
    keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static,
    on_ignored: impl Fn(&DirEntry) + Send + Sync + 'static,
) -> WalkBuilder {
    let given_root = root.to_owned();
    let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let rules_by_folder =
        RwLock::new(HashMap::from([(real_root.clone(), IgnoreRules::at(&real_root, Purpose::Search))]));
    unfiltered(root, move |entry| {
        let path = real_root.join(entry.path().strip_prefix(&given_root).unwrap_or(entry.path()));
        let Some(rules) = path.parent().and_then(|folder| rules_by_folder.read().get(folder).cloned()) else {
            return keep(entry);
        };
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if rules.ignores(&path, is_folder) {
            on_ignored(entry);
            return false;
        }
        if !keep(entry) {
            return false;
        }
        if is_folder {
            let inside = rules.enter(&path);
            rules_by_folder.write().insert(path, inside);
        }
        true
    })
}

/// Like [`walker`], but it reads no ignore file. Folders such as `.git` and `node_modules` are still left out.
pub fn walker_with_ignored(root: &Path, keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
    unfiltered(root, move |entry| !is_foreign(entry.path()) && keep(entry))
}

fn unfiltered(root: &Path, keep: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.standard_filters(false).filter_entry(keep);
    builder
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use zizou_testkit::Folder;

    use super::*;

    fn files(root: &Path) -> Vec<String> {
        let entries = walker(root, |_| true).build().flatten().filter(|entry| entry.path().is_file());
        let names = entries.map(|entry| entry.path().strip_prefix(root).unwrap().display().to_string());
        let mut names: Vec<_> = names.filter(|name| !name.ends_with("ignore")).collect();
        names.sort();
        names
    }

    #[test]
    fn inner_rules_beat_outer_ones_and_a_nested_checkout_starts_afresh() {
        let folder = Folder::with(&[
            (".git/info/exclude", "private\n"),
            (".gitignore", "\u{feff}*.log\r\n/top\r\nout/\r\n"),
            (".ignore", "hidden\n!shown.log\n"),
            ("src/.gitignore", "!kept.log\n"),
            ("nested/.git/HEAD", ""),
        ]);
        let names =
            ["a.log", "shown.log", "top", "out/a", "private", "src/top", "src/a.log", "src/kept.log", "src/hidden"];
        names.into_iter().chain(["nested/a.log", "node_modules/a"]).for_each(|name| folder.write(name, ""));
        assert_eq!(files(folder.path()), ["nested/a.log", "shown.log", "src/kept.log", "src/top"]);
        assert_eq!(files(&folder.join("src")), ["kept.log", "top"]);
    }

    #[test]
    fn rules_above_the_root_count_only_in_a_checkout() {
        let folder = Folder::with(&[(".gitignore", "*\n"), ("project/a", "")]);
        assert_eq!(files(&folder.join("project")), ["a"]);
    }

    #[test]
    fn an_ignore_file_that_is_a_device_a_pipe_or_huge_is_skipped() {
        let folder = Folder::with(&[("src/a", ""), ("huge/b", ""), (".git/info/attributes", ""), ("rules", "c\n")]);
        for name in [".ignore", "src/.gitignore", ".git/info/exclude", ".git/commondir"] {
            symlink("/dev/zero", folder.join(name)).unwrap();
        }
        assert!(Command::new("mkfifo").arg(folder.join(".gitignore")).status().unwrap().success());
        folder.write("huge/.gitignore", "b\n".repeat(1 << 20));
        symlink("../rules", folder.join("src/.ignore")).unwrap();
        folder.write("src/c", "");
        assert_eq!(files(folder.path()), ["huge/b", "rules", "src/a"]);
        assert_eq!(files(&folder.join("src")), ["a"]);
    }
}
