//! Telling whether a project changed while a suite ran.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zizou_agent::tools::project_files;

use crate::system::own_outputs;

/// In a larger folder, only this many files are compared.
const MAX_COMPARED_FILES: usize = 200_000;

/// The size and time of each of a project's files.
pub(crate) struct Fingerprint {
    root: PathBuf,
    files: BTreeMap<PathBuf, Option<(u64, SystemTime)>>,
}

impl Fingerprint {
    /// Leaves out the folders that the suite writes to itself.
    pub(crate) fn of(root: &Path, own_folders: &[PathBuf]) -> Self {
        let own: Vec<_> = own_folders.iter().filter_map(|folder| folder.strip_prefix(root).ok()).collect();
        let stamp = |path: &Path| {
            let found = root.join(path).symlink_metadata().ok()?;
            Some((found.len(), found.modified().ok()?))
        };
        let files = project_files(root).filter(|path| !own.iter().any(|own| path.starts_with(own)));
        let files = files.take(MAX_COMPARED_FILES).map(|path| (path.clone(), stamp(&path))).collect();
        Self { root: root.to_owned(), files }
    }

    pub(crate) fn differences(&self, later: &Self) -> Vec<String> {
        let created = later.files.keys().filter(|path| !self.files.contains_key(*path));
        let changed =
            self.files.iter().filter(|(path, stamp)| later.files.get(*path) != Some(stamp)).map(|(path, _)| path);
        let outputs = own_outputs();
        let by_others = changed.chain(created).filter(|path| !outputs.contains(&self.root.join(path)));
        by_others.map(|path| path.display().to_string()).collect()
    }
}
