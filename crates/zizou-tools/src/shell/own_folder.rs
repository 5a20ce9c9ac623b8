//! A command's own temporary folder.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::runtime::Handle;

/// It is removed once it is dropped, on another thread, so that the command's result does not wait for the disk.
#[derive(Debug)]
pub(super) struct OwnFolder(PathBuf);

impl OwnFolder {
    /// Whatever is left of it goes with `scratch`, at the session's end.
    pub(super) fn create_in(scratch: &Path) -> io::Result<Self> {
        Ok(Self(TempDir::with_prefix_in("call-", scratch)?.keep()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for OwnFolder {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn_blocking(|| std::fs::remove_dir_all(path));
        }
    }
}
