//! One look at the disk: which known entries have changed, and what the new ones hold.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::listing::{KnownEntry, Listing, Stamp, too_large};
use crate::blobs::{BlobId, BlobStore};
use crate::path_state::{MAX_KEPT_BYTES, PathState, is_absence};

const MAX_NEW_BYTES: u64 = 2 << 30;

pub(super) struct Scan<'a> {
    pub(super) root: &'a Path,
    blobs: &'a BlobStore,
    pub(super) now: Duration,
    last_time: Duration,
    /// The inodes of the entries that changed, which may turn up under other names.
    pub(super) vacated: HashSet<u64>,
    /// Why some contents could not be kept.
    failure: OnceLock<io::Error>,
}

/// What a check of one folder's known entries found.
#[derive(Default)]
pub(super) struct FolderCheck {
    pub(super) changes: Vec<(PathBuf, PathState, PathState)>,
    pub(super) vacated: Vec<u64>,
    pub(super) needs_listing: bool,
}

impl<'a> Scan<'a> {
    pub(super) fn new(root: &'a Path, blobs: &'a BlobStore, last_time: Duration) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { root, blobs, now, last_time, vacated: HashSet::new(), failure: OnceLock::new() }
    }

    pub(super) fn into_failure(self) -> Option<io::Error> {
        self.failure.into_inner()
    }

    pub(super) fn check(&self, folder: &Path, listing: &mut Listing) -> FolderCheck {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let path = self.root.join(folder);
        let handle = match rustix::fs::open(&path, flags, Mode::empty()) {
            Ok(handle) => Some(handle),
            Err(error) if error == Errno::LOOP || is_absence(&error.into()) => None,
            // A folder that cannot be opened may still exist, so its files do not count as deleted.
            Err(_) => return FolderCheck { needs_listing: true, ..FolderCheck::default() },
        };
        let stamp = handle.as_ref().and_then(|handle| self.settled_stamp(&rustix::fs::fstat(handle).ok()?));
        let mut checked =
            FolderCheck { needs_listing: stamp.is_none() || stamp != listing.stamp, ..FolderCheck::default() };
        listing.stamp = stamp;
        // Through a link that has taken a folder's place, files would seem to be where they are not.
        let is_real = || fs::canonicalize(&path).is_ok_and(|real| real == path);
        let handle = handle.filter(|_| !checked.needs_listing || is_real());

        for (name, entry) in &mut listing.entries {
            let stat = match handle.as_ref().map(|at| rustix::fs::statat(at, name, AtFlags::SYMLINK_NOFOLLOW)) {
                Some(Err(error)) if !is_absence(&error.into()) => continue,
                found => found.and_then(Result::ok),
            };
            let stamp = stat.as_ref().and_then(|stat| self.settled_stamp(stat));
            if stamp.is_some() && stamp == entry.stamp {
                continue;
            }
            let state = if stat.is_some() { self.capture(&path.join(name)) } else { Some(PathState::Absent) };
            let Some(state) = state else { continue };
            if state != entry.state {
                checked.changes.push((folder.join(name), entry.state, state));
            }
            checked.vacated.extend(entry.inode);
            *entry = KnownEntry { inode: stat.map(|stat| stat.st_ino), stamp, state };
        }
        checked
    }

    /// Whether a file that is new here is the only copy of one that was somewhere unwatched.
    pub(super) fn was_moved_in(&self, path: &Path) -> bool {
        if self.last_time.is_zero() {
            return false;
        }
        let Ok(found) = fs::symlink_metadata(self.root.join(path)) else { return false };
        let born = found.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let is_old = born.is_some_and(|born| !born.is_zero() && is_surely_before(born, self.last_time));
        is_old && found.is_file() && found.nlink() == 1 && !self.vacated.contains(&found.ino())
    }

    pub(super) fn capture_all(&self, paths: &[PathBuf]) -> io::Result<Vec<KnownEntry>> {
        let stats: Vec<_> = paths.par_iter().map(|path| rustix::fs::lstat(self.root.join(path)).ok()).collect();
        let sizes = stats.iter().flatten().map(|stat| stat.st_size.unsigned_abs());
        if sizes.filter(|size| *size <= MAX_KEPT_BYTES).sum::<u64>() > MAX_NEW_BYTES {
            return Err(too_large(self.root, &format!("{} GB of files", MAX_NEW_BYTES >> 30)));
        }
        let entries = paths.par_iter().zip(stats).map(|(path, stat)| {
            match stat.and_then(|stat| Some((stat, self.capture(&self.root.join(path))?))) {
                Some((stat, state)) => KnownEntry { inode: Some(stat.st_ino), stamp: self.settled_stamp(&stat), state },
                None => KnownEntry { inode: None, stamp: None, state: PathState::Elsewhere },
            }
        });
        Ok(entries.collect())
    }

    /// With no room to keep the contents, their hash still tells what has changed.
    fn capture(&self, path: &Path) -> Option<PathState> {
        let keep = |bytes: &[u8]| {
            self.blobs.put(bytes).or_else(|error| {
                let _ = self.failure.set(error);
                Ok(BlobId::of(bytes))
            })
        };
        PathState::capture_with(path, keep).ok()
    }

    /// `None` if the entry is so fresh that another write could leave the same timestamp.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn settled_stamp(&self, stat: &Stat) -> Option<Stamp> {
        let changed = Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32);
        let stamp = Stamp { inode: stat.st_ino as u64, size: stat.st_size as u64, changed };
        is_surely_before(changed, self.now).then_some(stamp)
    }
}

/// Allows for the tick of the file system's clock.
fn is_surely_before(timestamp: Duration, moment: Duration) -> bool {
    let tick = Duration::from_millis(if timestamp.subsec_nanos() == 0 { 2_000 } else { 20 });
    timestamp.saturating_add(tick) < moment
}
