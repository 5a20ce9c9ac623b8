//! A copy of the workspace, in which an attempt can work without being seen.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use zizou_journal::{ChangeSet, walker_with_ignored};
use zizou_tools::{Workspace, project_files};

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 200 << 20;
/// Installed dependencies are ignored by git and needed by the tests. A copy links to them.
const LENT_FOLDERS: [&str; 4] = ["node_modules", ".venv", "venv", "vendor"];
/// With these, and the original's objects, git can show a copy's history and its changes.
const GIT_FILES: [&str; 3] = ["HEAD", "index", "packed-refs"];

/// It is removed when dropped.
pub(crate) struct PrivateCopy {
    workspace: Arc<Workspace>,
    _folder: TempDir,
}

impl PrivateCopy {
    /// Makes `count` copies of `original`, without the files that the model may not see.
    pub(crate) async fn several(original: &Arc<Workspace>, count: usize) -> io::Result<Vec<Self>> {
        let original = Arc::clone(original);
        let copy = move || {
            let files = files_to_copy(&original)?;
            (0..count).map(|_| Self::of(&original, &files)).collect()
        };
        tokio::task::spawn_blocking(copy).await?
    }

    pub(crate) fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    /// Makes `changes`, which were made in this copy, in `original`. A file that has changed there stops all of them.
    pub(crate) fn land(&self, changes: &ChangeSet, original: &Workspace) -> io::Result<()> {
        for path in changes.files() {
            let real = original.root().join(path);
            let is_inside = |folder: &Path| original.resolve(folder).is_ok_and(|found| found == folder);
            if !path.is_relative() || !real.parent().is_some_and(is_inside) {
                return Err(io::Error::other(format!("{} is outside the workspace or behind a link", path.display())));
            }
            if contents(&real) != self.workspace.tracker().contents_before(changes, path) {
                return Err(io::Error::other(format!("{} has changed meanwhile", path.display())));
            }
        }
        changes.files().try_for_each(|path| {
            let (from, to) = (self.workspace.root().join(path), original.root().join(path));
            let found = from.symlink_metadata().ok().filter(|found| !found.is_dir());
            if to.is_symlink() || (to.is_file() && !found.as_ref().is_some_and(fs::Metadata::is_file)) {
                original.tracker().remove(&to)?;
            }
            match found {
                Some(found) if found.is_file() => {
                    original.tracker().write(&to, &fs::read(&from)?)?;
                    fs::set_permissions(&to, found.permissions())
                }
                Some(_) => copy_entry(&from, &to),
                None => Ok(()),
            }
        })
    }

    fn of(original: &Workspace, files: &[PathBuf]) -> io::Result<Self> {
        let folder = TempDir::new()?;
        let (from, to) = (original.root(), folder.path().join("work"));
        fs::create_dir(&to)?;
        files.iter().try_for_each(|path| copy_entry(&from.join(path), &to.join(path)))?;
        for name in LENT_FOLDERS.into_iter().filter(|name| from.join(name).is_dir() && !to.join(name).exists()) {
            symlink(from.join(name), to.join(name))?;
        }
        if from.join(".git/objects").is_dir() {
            borrow_history(&from.join(".git"), &to.join(".git"))?;
        }
        let mut surroundings = original.surroundings().clone();
        surroundings.added.clear();
        let workspace = Workspace::open(&to, &folder.path().join("state"), "try", surroundings)?;
        Ok(Self { workspace: Arc::new(workspace), _folder: folder })
    }
}

fn files_to_copy(original: &Workspace) -> io::Result<Vec<PathBuf>> {
    let root = original.root();
    if original.git_head().is_some() && !root.join(".git").exists() {
        return Err(io::Error::other("the workspace is only a part of its repository"));
    }
    let visible = project_files(root).filter(|path| !original.is_private(&root.join(path)));
    let files: Vec<_> = visible.take(MAX_FILES + 1).collect();
    let bytes: u64 = files.iter().filter_map(|path| root.join(path).symlink_metadata().ok()).map(|it| it.len()).sum();
    if files.len() > MAX_FILES || bytes > MAX_BYTES {
        let limit = format!("{MAX_FILES} files or {} MB", MAX_BYTES >> 20);
        return Err(io::Error::other(format!("the workspace has over {limit}, which is too much to copy")));
    }
    Ok(files)
}

fn borrow_history(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.join("objects/info"))?;
    fs::create_dir(to.join("refs"))?;
    fs::write(to.join("objects/info/alternates"), from.join("objects").as_os_str().as_encoded_bytes())?;
    let refs = walker_with_ignored(&from.join("refs"), |_| true).build().flatten().map(|entry| entry.into_path());
    for file in GIT_FILES.map(|name| from.join(name)).into_iter().chain(refs).filter(|path| path.is_file()) {
        copy_entry(&file, &to.join(file.strip_prefix(from).map_err(io::Error::other)?))?;
    }
    Ok(())
}

/// Copies a file or a link. Anything else is left out.
fn copy_entry(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map(fs::create_dir_all).transpose()?;
    match fs::read_link(from) {
        Ok(target) => symlink(target, to),
        Err(_) if from.is_file() => fs::copy(from, to).map(drop),
        Err(_) => Ok(()),
    }
}

/// What undo keeps of a path: a file's bytes, or a link's target.
fn contents(real: &Path) -> Option<Vec<u8>> {
    match fs::read_link(real) {
        Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
        Err(_) => real.is_file().then(|| fs::read(real).ok())?,
    }
}
