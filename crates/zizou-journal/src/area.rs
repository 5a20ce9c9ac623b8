//! A folder that is compared before and after a command.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::ChangeSet;
use crate::snapshot::{Snapshot, is_too_large};
use crate::store::{BlobId, Store};

#[derive(Debug)]
pub(crate) struct Area {
    root: PathBuf,
    snapshot: Option<Snapshot>,
    /// The limit that it is past. Finding that out is slow, so it is not tried again.
    too_large: Option<String>,
}

impl Area {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), snapshot: None, too_large: None }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Notes how the folder is now.
    pub(crate) fn snapshot(&mut self, store: &Store) -> io::Result<()> {
        if let Some(limit) = &self.too_large {
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, limit.clone()));
        }
        let mut snapshot = self.snapshot.take().unwrap_or_else(|| Snapshot::load(&self.root, store));
        let refreshed = snapshot.refresh(&self.root, store, &mut ChangeSet::default());
        self.too_large = refreshed.as_ref().err().filter(|error| is_too_large(error)).map(io::Error::to_string);
        refreshed?;
        snapshot.save_if_worthwhile(&self.root, store)?;
        self.snapshot = Some(snapshot);
        Ok(())
    }

    /// What has changed since the snapshot, by paths from the folder. A failure keeps what was found.
    pub(crate) fn compare(&mut self, store: &Store) -> (ChangeSet, io::Result<()>) {
        let mut changes = ChangeSet::default();
        let Some(mut snapshot) = self.snapshot.take() else { return (changes, Ok(())) };
        let refreshed = snapshot.refresh(&self.root, store, &mut changes);
        self.snapshot = refreshed.is_ok().then_some(snapshot);
        (changes, refreshed)
    }

    /// The contents that the folder held when it was last looked at.
    pub(crate) fn blobs(&self, store: &Store) -> HashSet<BlobId> {
        self.snapshot.as_ref().map_or_else(|| Snapshot::load(&self.root, store).blobs(), Snapshot::blobs)
    }
}
