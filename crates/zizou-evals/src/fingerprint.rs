//! Telling whether a project changed while a suite ran.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zizou_agent::tools::project_files;

/// In a larger folder, only this many files are compared.
const MAX_COMPARED_FILES: usize = 200_000;

/// The size and time of each of a project's files.
pub(crate) struct Fingerprint(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

impl Fingerprint {
    /// Leaves out the folders that the suite writes to itself.
    pub(crate) fn of(root: &Path, own_folders: &[PathBuf]) -> Self {
        let own: Vec<_> = own_folders.iter().filter_map(|folder| folder.strip_prefix(root).ok()).collect();
        let stamp = |path: &Path| {
            let found = root.join(path).symlink_metadata().ok()?;
            Some((found.len(), found.modified().ok()?))
        };
        let files = project_files(root).filter(|path| !own.iter().any(|own| path.starts_with(own)));
        Self(files.take(MAX_COMPARED_FILES).map(|path| (path.clone(), stamp(&path))).collect())
    }

    pub(crate) fn differences(&self, later: &Self) -> Vec<String> {
        let created = later.0.keys().filter(|path| !self.0.contains_key(*path));
        let changed = self.0.iter().filter(|(path, stamp)| later.0.get(*path) != Some(stamp)).map(|(path, _)| path);
        changed.chain(created).filter(|path| !is_own_output(path)).map(|path| path.display().to_string()).collect()
    }
}

/// Whether this process's output is redirected to a file of that name, as in `zizou-eval > log.txt`.
fn is_own_output(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr"].iter().any(|stream| fs::canonicalize(stream).is_ok_and(|file| file.ends_with(path)))
}
