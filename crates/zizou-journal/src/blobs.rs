//! File contents, kept by their hash in the user's state folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::folders::{cannot_write, private_folder, save_atomically};

/// The format version is in the folder's name, so that no release trims another release's store.
const BLOBS: &str = "blobs-1";
/// What one project's store may hold beside the workspace's present contents.
const MAX_HISTORY_BYTES: u64 = 1 << 30;
/// Measuring the store means listing all of it, so trimming waits until this many bytes have been added.
const TRIM_EVERY_BYTES: u64 = 64 << 20;

/// The hash that a file's contents are stored under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct BlobId(blake3::Hash);

impl BlobId {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }
}

impl TryFrom<String> for BlobId {
    type Error = blake3::HexError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        blake3::Hash::from_hex(hex).map(Self)
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> Self {
        id.0.to_hex().to_string()
    }
}

/// One project's contents. Whoever adds or trims holds the project's lock.
#[derive(Debug)]
pub(crate) struct BlobStore {
    folder: PathBuf,
    /// The file that counts the bytes added since the last trim.
    tally: PathBuf,
    added: AtomicU64,
}

impl BlobStore {
    pub(crate) fn new(project_folder: &Path) -> Self {
        Self { folder: project_folder.join(BLOBS), tally: project_folder.join("added"), added: AtomicU64::new(0) }
    }

    pub(crate) fn put(&self, bytes: &[u8]) -> io::Result<BlobId> {
        let id = BlobId::of(bytes);
        let path = self.blob_path(id);
        // A power cut during a write can leave an empty blob, so an empty one is written again.
        if fs::metadata(&path).is_ok_and(|blob| blob.len() > 0) {
            return Ok(id);
        }
        let packed = lz4_flex::compress_prepend_size(bytes);
        if save_atomically(&path, &packed).is_err() {
            let saved = private_folder(&self.folder).and_then(|()| save_atomically(&path, &packed));
            saved.map_err(|error| cannot_write(&self.folder, &error))?;
        }
        self.added.fetch_add(packed.len() as u64, Ordering::Relaxed);
        Ok(id)
    }

    /// The contents, unless they were trimmed away or are damaged.
    pub(crate) fn get(&self, id: BlobId) -> Option<Vec<u8>> {
        let bytes = lz4_flex::decompress_size_prepended(&fs::read(self.blob_path(id)).ok()?).ok()?;
        (BlobId::of(&bytes) == id).then_some(bytes)
    }

    /// Makes sure that the contents would outlive a power cut.
    pub(crate) fn sync(&self, id: BlobId) -> io::Result<()> {
        File::open(self.blob_path(id))?.sync_all()
    }

    /// Moves contents to the back of the queue for trimming.
    pub(crate) fn touch(&self, id: BlobId) {
        // At worst they are trimmed early, and undo then names the file.
        let _ = File::open(self.blob_path(id)).and_then(|blob| blob.set_modified(SystemTime::now()));
    }

    /// Keeps the store within its bound, if enough was added to make that worth checking.
    pub(crate) fn trim_if_due(&self, in_use: impl FnOnce() -> HashSet<BlobId>) -> io::Result<()> {
        let added = self.added.swap(0, Ordering::Relaxed);
        if added == 0 {
            return Ok(());
        }
        let earlier: u64 = fs::read_to_string(&self.tally).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
        if earlier + added < TRIM_EVERY_BYTES {
            return fs::write(&self.tally, (earlier + added).to_string());
        }
        self.trim(MAX_HISTORY_BYTES, &in_use())?;
        fs::write(&self.tally, "0")
    }

    fn trim(&self, bound: u64, in_use: &HashSet<BlobId>) -> io::Result<()> {
        let mut history = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let Ok(id) = BlobId::try_from(entry.file_name().to_string_lossy().into_owned()) else {
                // A killed process left it half written.
                let _ = fs::remove_file(entry.path());
                continue;
            };
            if !in_use.contains(&id) {
                let blob = entry.metadata()?;
                history.push((blob.modified()?, blob.len(), entry.path()));
            }
        }
        history.sort();
        let mut kept = 0;
        for (_, size, path) in history.into_iter().rev() {
            kept += size;
            if kept > bound {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn blob_path(&self, id: BlobId) -> PathBuf {
        self.folder.join(id.0.to_hex().as_str())
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn trimming_drops_the_oldest_history_and_nothing_in_use() {
        let state = Folder::empty();
        let store = BlobStore::new(state.path());
        let [live, old, recent] = [b"live", b"past", b"last"].map(|bytes| store.put(bytes).unwrap());
        for id in [live, old] {
            File::open(store.blob_path(id)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        store.trim(12, &HashSet::from([live])).unwrap();
        assert_eq!([live, old, recent].map(|id| store.get(id).is_some()), [true, false, true]);
    }

    #[test]
    fn damaged_contents_are_not_handed_out() {
        let state = Folder::empty();
        let store = BlobStore::new(state.path());
        let id = store.put(b"right").unwrap();
        fs::write(store.blob_path(id), lz4_flex::compress_prepend_size(b"wrong")).unwrap();
        assert_eq!(store.get(id), None);
    }
}
