//! Putting a commit's tests back, for grading.

use std::collections::BTreeSet;
use std::path::Path;

use super::inline_tests;
use crate::EvalError;
use crate::error::At;
use crate::git::{Repository, TreeEntry};
use crate::task::InsidePath;
use zizou_agent::tools::file_role::FileRole;

/// Makes the tests under `root`, and their settings, exactly those of the commit `fix`.
pub(crate) fn restore_tests(
    repository: &Repository,
    fix: &str,
    root: &Path,
    generated: &[InsidePath],
) -> Result<(), EvalError> {
    // What a build made is not in the commit, and must stay.
    let is_made =
        |path: &Path| path.ends_with("Cargo.lock") || generated.iter().any(|made| path.starts_with(made.as_path()));
    let is_replaced = |path: &InsidePath| FileRole::of(path.as_path()).is_restored() && !is_made(path.as_path());
    for path in InsidePath::all_under(root).into_iter().filter(is_replaced) {
        path.clear(root).at(path.as_path())?;
    }
    let mut entries = repository.tree(fix)?;
    restore_inline_tests(repository, fix, &entries, root)?;
    entries.retain(|entry| FileRole::of(entry.path.as_path()).is_restored());
    repository.export(&entries, root)
}

fn restore_inline_tests(
    repository: &Repository,
    fix: &str,
    entries: &[TreeEntry],
    root: &Path,
) -> Result<(), EvalError> {
    let found =
        repository.text(&["grep", "-lzE", inline_tests::OPENING_PATTERN, fix, "--", "*.rs"]).unwrap_or_default();
    let with_tests: BTreeSet<_> =
        found.split('\0').filter_map(|found| Some(Path::new(found.split_once(':')?.1))).collect();
    let has_tests =
        |path: &&InsidePath| with_tests.contains(path.as_path()) && FileRole::of(path.as_path()) == FileRole::Source;
    for path in entries.iter().map(|entry| &entry.path).filter(has_tests) {
        let tests = inline_tests::split(path.as_path(), &repository.file(fix, path.as_path())).tests;
        let code = inline_tests::split(path.as_path(), &path.read(root).unwrap_or_default()).code;
        path.write(root, format!("{code}\n{tests}")).at(path.as_path())?;
    }
    Ok(())
}
