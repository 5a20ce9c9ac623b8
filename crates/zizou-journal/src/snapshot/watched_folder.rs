//! A folder that is compared before and after a command.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::baseline::Baseline;
use super::{Refreshed, Snapshot};
use crate::blobs::BlobId;
use crate::change_set::ChangeSet;
use crate::folders::{project_key, save_atomically};
use crate::project::Project;

/// It is only a cache, so another version starts afresh.
const CACHE_FORMAT: u32 = 2;
/// Fewer new entries than this are read again faster than the cache is written.
const WORTH_CACHING: usize = 100;

#[derive(Debug)]
pub(crate) struct WatchedFolder {
    root: PathBuf,
    snapshot: Option<Snapshot>,
    /// Whether the store lacks some of the snapshot's contents. Such a snapshot can only name changes.
    lacks_contents: bool,
    baseline: Option<Baseline>,
    /// The message that says which size limit the folder exceeds. Finding that out is slow, so it is done once.
    too_large: Option<String>,
}

impl WatchedFolder {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), snapshot: None, lacks_contents: false, baseline: None, too_large: None }
    }

    /// The folder as a killed process last saw it.
    pub(crate) fn from_baseline(root: &Path, baseline: &Path) -> io::Result<Self> {
        Ok(Self { snapshot: Some(Snapshot::load_baseline(baseline)?), ..Self::new(root) })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Notes how the folder is now.
    pub(crate) fn snapshot(&mut self, project: &Project) -> io::Result<()> {
        if let Some(limit) = &self.too_large {
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, limit.clone()));
        }
        if self.snapshot.is_none() || self.lacks_contents {
            *self = Self { snapshot: Some(self.load_cache(project)), ..Self::new(&self.root) };
        }
        self.refresh(project, &mut ChangeSet::default())?;
        // Without the cache, the next start only reads the files again.
        let _ = self.save_cache(project);
        Ok(())
    }

    /// What has changed since the last look, by absolute paths. A failure keeps what was found.
    pub(crate) fn compare(&mut self, project: &Project) -> (ChangeSet, io::Result<()>) {
        let mut changes = ChangeSet::default();
        let refreshed = self.refresh(project, &mut changes);
        (changes.under(&self.root), refreshed)
    }

    /// Saves the snapshot at `path`, and says whether there was one.
    pub(crate) fn save_baseline(&mut self, path: &Path) -> io::Result<bool> {
        let Some(snapshot) = &mut self.snapshot else { return Ok(false) };
        let earlier = self.baseline.take().filter(|_| path.exists());
        self.baseline = Some(snapshot.save_baseline(path, earlier)?);
        Ok(true)
    }

    /// The contents that the folder held when it was last looked at.
    pub(crate) fn blobs(&self, project: &Project) -> HashSet<BlobId> {
        self.snapshot.as_ref().map_or_else(|| self.load_cache(project).blobs(), Snapshot::blobs)
    }

    fn refresh(&mut self, project: &Project, changes: &mut ChangeSet) -> io::Result<()> {
        let Some(snapshot) = &mut self.snapshot else { return Ok(()) };
        match snapshot.refresh(&self.root, project, changes) {
            Ok(Refreshed::Kept) => Ok(()),
            Ok(Refreshed::NotKept(error)) => {
                self.lacks_contents = true;
                Err(error)
            }
            Err(too_large) => {
                *self = Self { too_large: Some(too_large.to_string()), ..Self::new(&self.root) };
                Err(too_large)
            }
        }
    }

    fn load_cache(&self, project: &Project) -> Snapshot {
        let cached = fs::read(self.cache_path(project)).ok();
        cached.and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
    }

    fn save_cache(&mut self, project: &Project) -> io::Result<()> {
        let Some(snapshot) = self.snapshot.as_mut().filter(|snapshot| snapshot.uncached >= WORTH_CACHING) else {
            return Ok(());
        };
        snapshot.uncached = 0;
        let bytes = postcard::to_stdvec(snapshot).map_err(io::Error::other)?;
        save_atomically(&self.cache_path(project), &bytes)
    }

    fn cache_path(&self, project: &Project) -> PathBuf {
        project.folder.join(format!("snapshot-{CACHE_FORMAT}-{}", project_key(project.name(&self.root))))
    }
}
