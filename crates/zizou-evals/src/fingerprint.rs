//! Telling whether a project changed while a suite ran.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zizou_agent::tools::project_files;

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

/// The files that this process's output goes to, as in `zizou-eval > log.txt` and `zizou-eval | tee log.txt`.
fn own_outputs() -> Vec<PathBuf> {
    let mut outputs: Vec<_> = ["/dev/stdout", "/dev/stderr"].iter().flat_map(fs::canonicalize).collect();
    // Only Linux shows the pipeline. Each program in it reads a pipe that the one before it writes to.
    let processes: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    let mut pipes: Vec<_> =
        ["/proc/self/fd/1", "/proc/self/fd/2"].iter().flat_map(fs::read_link).filter(|end| is_pipe(end)).collect();
    let mut followed = 0;
    while let Some(pipe) = pipes.get(followed).cloned() {
        followed += 1;
        for reader in
            processes.iter().filter(|process| fs::read_link(process.join("fd/0")).is_ok_and(|input| input == pipe))
        {
            for target in fs::read_dir(reader.join("fd"))
                .into_iter()
                .flatten()
                .flatten()
                .flat_map(|file| fs::read_link(file.path()))
            {
                let list = if is_pipe(&target) { &mut pipes } else { &mut outputs };
                if !list.contains(&target) {
                    list.push(target);
                }
            }
        }
    }
    outputs
}

fn is_pipe(target: &Path) -> bool {
    target.as_os_str().as_encoded_bytes().starts_with(b"pipe:")
}
