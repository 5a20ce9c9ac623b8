//! A workspace, and the place in the state folder where its undo data is kept.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use crate::blobs::BlobStore;
use crate::folders::{cannot_write, private_folder};
use crate::project_id::project_id;

/// How long to wait for the lock. Another process may be taking its first snapshot of a large workspace.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);
const LOCK_POLL: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(crate) struct Project {
    pub(crate) id: String,
    pub(crate) root: PathBuf,
    /// The user's state folder, which all projects share.
    pub(crate) state: PathBuf,
    /// This project's part of it.
    pub(crate) folder: PathBuf,
    pub(crate) blobs: BlobStore,
}

/// Held while a session writes to the project, scans it or uses its record. A kill releases it.
#[derive(Debug)]
pub(crate) struct ProjectLock(File);

impl Project {
    pub(crate) fn open(root: &Path, state: &Path) -> Self {
        let id = project_id(state, root);
        let folder = state.join("undo").join(&id);
        Self { id, root: root.to_owned(), state: state.to_owned(), blobs: BlobStore::new(&folder), folder }
    }

    /// A real path as it is recorded: relative if it is inside, so that it follows a rename.
    pub(crate) fn name<'p>(&self, real: &'p Path) -> &'p Path {
        real.strip_prefix(&self.root).unwrap_or(real)
    }

    pub(crate) fn lock(&self) -> io::Result<ProjectLock> {
        let open = || File::options().create(true).append(true).open(self.folder.join("lock"));
        let file = open().or_else(|_| private_folder(&self.folder).and_then(|()| open()));
        let file = file.map_err(|error| cannot_write(&self.folder, &error))?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(ProjectLock(file)),
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_PATIENCE => thread::sleep(LOCK_POLL),
                Err(TryLockError::WouldBlock) => {
                    let problem = "another Zizou is holding this project's undo record; resume it or end it";
                    return Err(io::Error::new(io::ErrorKind::TimedOut, problem));
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for ProjectLock {
    fn drop(&mut self) {
        // Closing the file would not release the lock while a newly forked child still shares it.
        let _ = self.0.unlock();
    }
}
