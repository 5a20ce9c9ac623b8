//! What is at a path.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::blobs::{BlobId, BlobStore};
use crate::regular_file;

/// The largest file whose contents are kept for undo.
pub const MAX_KEPT_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PathState {
    Absent,
    File {
        contents: BlobId,
        mode: u32,
    },
    Link {
        target: BlobId,
    },
    Folder {
        mode: u32,
    },
    /// Too large to keep, unreadable, or a device, pipe or socket.
    NotKept {
        size: u64,
        modified: (i64, i64),
    },
    /// Nothing was here, and what came was moved in from a place that is not watched.
    Elsewhere,
}

impl PathState {
    /// Looks at `path` without following a link, and keeps its contents in `blobs`.
    pub(crate) fn capture(path: &Path, blobs: &BlobStore) -> io::Result<Self> {
        Self::capture_with(path, |bytes| blobs.put(bytes))
    }

    /// Like [`capture`](Self::capture), with the caller's own way to keep the contents.
    pub(crate) fn capture_with(path: &Path, keep: impl FnOnce(&[u8]) -> io::Result<BlobId>) -> io::Result<Self> {
        let found = match fs::symlink_metadata(path) {
            Ok(found) => found,
            Err(error) if is_absence(&error) => return Ok(Self::Absent),
            Err(error) => return Err(error),
        };
        let mode = found.mode() & 0o7777;
        if found.is_dir() {
            return Ok(Self::Folder { mode });
        }
        if found.is_symlink() {
            return Ok(Self::Link { target: keep(fs::read_link(path)?.as_os_str().as_encoded_bytes())? });
        }
        if found.is_file()
            && let Ok(bytes) = regular_file::read(path, MAX_KEPT_BYTES)
        {
            return Ok(Self::File { contents: keep(&bytes)?, mode });
        }
        Ok(Self::NotKept { size: found.len(), modified: (found.mtime(), found.mtime_nsec()) })
    }

    pub(crate) fn blob(self) -> Option<BlobId> {
        match self {
            Self::File { contents: id, .. } | Self::Link { target: id } => Some(id),
            _ => None,
        }
    }

    pub(crate) fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether people would call it a file.
    pub(crate) fn is_file(self) -> bool {
        !matches!(self, Self::Absent | Self::Elsewhere | Self::Folder { .. })
    }
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
