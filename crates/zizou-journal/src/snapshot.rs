//! The state of a whole workspace, kept up to date at about the cost of `git status`.
//!
//! A refresh stats every known entry, reads only those whose stamp moved, and lists only the
//! folders whose own stamp moved.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::state::{State, is_absence};
use crate::store::{BlobId, Store};
use crate::{ChangeSet, MAX_KEPT_BYTES, private_folder, project_key, save_atomically, walker};

const MAX_ENTRIES: usize = 200_000;
const MAX_NEW_BYTES: u64 = 2 << 30;
/// It is only a cache, so another version starts afresh.
const CACHE_FORMAT: u32 = 1;
/// Fewer new entries than this are read again faster than the cache is written.
const WORTH_CACHING: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// By path from the workspace's root.
    folders: BTreeMap<OsString, Listing>,
    #[serde(skip)]
    uncached: usize,
    #[serde(skip)]
    refreshed: Duration,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Listing {
    stamp: Option<Stamp>,
    entries: BTreeMap<OsString, Entry>,
    /// Names that were there but ignored. If the rules later uncover one, it is not a new file.
    ignored: HashSet<OsString>,
    /// It could not be read, so nothing that turns up in it is known to be new.
    is_closed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    inode: Option<u64>,
    stamp: Option<Stamp>,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
}

impl Stamp {
    /// `None` if the entry is so fresh that another write could leave the same timestamp.
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn settled(stat: &Stat, now: Duration) -> Option<Self> {
        let changed = Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32);
        let stamp = Self { inode: stat.st_ino as u64, size: stat.st_size as u64, changed };
        is_surely_before(changed, now).then_some(stamp)
    }
}

/// Allows for the tick of the file system's clock.
fn is_surely_before(timestamp: Duration, moment: Duration) -> bool {
    let tick = Duration::from_millis(if timestamp.subsec_nanos() == 0 { 2_000 } else { 20 });
    timestamp.saturating_add(tick) < moment
}

/// What a look at one folder's known entries found.
#[derive(Default)]
struct Looked {
    changes: Vec<(PathBuf, State, State)>,
    /// The inodes of the entries that changed, which may turn up under other names.
    vacated: Vec<u64>,
    needs_listing: bool,
}

struct Scan<'a> {
    root: &'a Path,
    store: &'a Store,
    now: Duration,
    last_time: Duration,
    vacated: HashSet<u64>,
}

impl Snapshot {
    pub(crate) fn load(root: &Path, store: &Store) -> Self {
        let cached = fs::read(cache_path(root, store)).ok();
        cached.and_then(|bytes| postcard::from_bytes(&bytes).ok()).unwrap_or_default()
    }

    pub(crate) fn save_if_worthwhile(&mut self, root: &Path, store: &Store) -> io::Result<()> {
        if self.uncached < WORTH_CACHING {
            return Ok(());
        }
        self.uncached = 0;
        private_folder(&store.path(""))?;
        save_atomically(&cache_path(root, store), &postcard::to_stdvec(self).map_err(io::Error::other)?)
    }

    pub(crate) fn blobs(&self) -> HashSet<BlobId> {
        let entries = self.folders.values().flat_map(|listing| listing.entries.values());
        entries.filter_map(|entry| entry.state.blob()).collect()
    }

    /// Catches up with the disk, adding to `changes` as it goes, so that a failure keeps what was found.
    pub(crate) fn refresh(&mut self, root: &Path, store: &Store, changes: &mut ChangeSet) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let last_time = std::mem::replace(&mut self.refreshed, now);
        let mut scan = Scan { root, store, now, last_time, vacated: HashSet::new() };
        self.folders.entry(OsString::new()).or_default();
        let folders = self.folders.par_iter_mut();
        let looked = folders.map(|(folder, listing)| Ok((folder.clone(), scan.look(Path::new(folder), listing)?)));

        let mut stale = HashSet::new();
        for (folder, looked) in looked.collect::<io::Result<Vec<_>>>()? {
            if looked.needs_listing {
                stale.extend(Path::new(&folder).ancestors().map(Path::to_owned));
            }
            scan.vacated.extend(looked.vacated);
            for (path, before, after) in looked.changes {
                changes.add(path, before, after);
            }
        }
        if changes.files().any(|path| path.ends_with(".gitignore")) {
            stale.extend(self.folders.keys().map(PathBuf::from));
        }
        if !stale.is_empty() {
            self.list_again(&scan, &stale, changes)?;
        }
        self.uncached += changes.0.len();
        Ok(())
    }

    fn list_again(&mut self, scan: &Scan<'_>, stale: &HashSet<PathBuf>, changes: &mut ChangeSet) -> io::Result<()> {
        let known = self.folders.keys().map(Path::new);
        let unchanged = known.filter(|folder| !stale.contains(*folder)).map(|folder| scan.root.join(folder));
        let visible = visible_names(scan.root, unchanged.collect(), scan.store.state_folder())?;

        let mut new = Vec::new();
        for (folder, names) in &visible {
            let entries = self.folders.get(folder.as_os_str()).map(|listing| &listing.entries);
            let unknown = names.iter().filter(|name| entries.is_none_or(|entries| !entries.contains_key(*name)));
            new.extend(unknown.map(|name| folder.join(name)));
        }
        let captured = scan.capture_all(&new)?;
        for (path, entry) in new.into_iter().zip(captured) {
            if !self.was_ignored(&path) {
                let before = if scan.was_moved_in(&path) { State::Elsewhere } else { State::Absent };
                changes.add(path.clone(), before, entry.state);
            }
            if let (Some(folder), Some(name)) = (path.parent(), path.file_name()) {
                self.folders.entry(folder.into()).or_default().entries.insert(name.to_owned(), entry);
            }
        }

        for (folder, names) in &visible {
            let listing = self.folders.entry(folder.into()).or_default();
            listing.entries.retain(|name, _| names.contains(name));
            let all = fs::read_dir(scan.root.join(folder));
            listing.is_closed = all.is_err();
            let all = all.into_iter().flatten().flatten();
            listing.ignored = all.map(|entry| entry.file_name()).filter(|name| !names.contains(name)).collect();
        }
        self.drop_orphans();
        Ok(())
    }

    fn was_ignored(&self, path: &Path) -> bool {
        let mut above = path.ancestors().filter_map(|path| self.parent_of(path));
        above.any(|(listing, name)| listing.is_closed || listing.ignored.contains(name))
    }

    fn parent_of<'p>(&self, path: &'p Path) -> Option<(&Listing, &'p OsStr)> {
        Some((self.folders.get(path.parent()?.as_os_str())?, path.file_name()?))
    }

    /// Forgets folders that are gone or ignored. A parent sorts before its children.
    fn drop_orphans(&mut self) {
        let folders: Vec<_> = self.folders.keys().skip(1).cloned().collect();
        for folder in folders {
            let entry = self.parent_of(Path::new(&folder)).and_then(|(listing, name)| listing.entries.get(name));
            if !entry.is_some_and(|entry| entry.state.is_folder()) {
                self.folders.remove(&folder);
            }
        }
    }
}

impl Scan<'_> {
    fn look(&self, folder: &Path, listing: &mut Listing) -> io::Result<Looked> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let path = self.root.join(folder);
        let handle = match rustix::fs::open(&path, flags, Mode::empty()) {
            Ok(handle) => Some(handle),
            Err(error) if error == Errno::LOOP || is_absence(&error.into()) => None,
            // What cannot be seen has not been deleted.
            Err(_) => return Ok(Looked { needs_listing: true, ..Looked::default() }),
        };
        let stamp = handle.as_ref().and_then(|handle| Stamp::settled(&rustix::fs::fstat(handle).ok()?, self.now));
        let mut looked = Looked { needs_listing: stamp.is_none() || stamp != listing.stamp, ..Looked::default() };
        listing.stamp = stamp;
        // Through a link that has taken a folder's place, files would seem to be where they are not.
        let is_real = || fs::canonicalize(&path).is_ok_and(|real| real == path);
        let handle = handle.filter(|_| !looked.needs_listing || is_real());

        for (name, entry) in &mut listing.entries {
            let stat = match handle.as_ref().map(|at| rustix::fs::statat(at, name, AtFlags::SYMLINK_NOFOLLOW)) {
                Some(Err(error)) if !is_absence(&error.into()) => continue,
                found => found.and_then(Result::ok),
            };
            let stamp = stat.as_ref().and_then(|stat| Stamp::settled(stat, self.now));
            if stamp.is_some() && stamp == entry.stamp {
                continue;
            }
            let state = if stat.is_some() { State::capture(&path.join(name), self.store)? } else { State::Absent };
            if state != entry.state {
                looked.changes.push((folder.join(name), entry.state, state));
            }
            looked.vacated.extend(entry.inode);
            *entry = Entry { inode: stat.map(|stat| stat.st_ino), stamp, state };
        }
        Ok(looked)
    }

    /// Whether a file that is new here is the only copy of one that was somewhere unwatched.
    fn was_moved_in(&self, path: &Path) -> bool {
        if self.last_time.is_zero() {
            return false;
        }
        let Ok(found) = fs::symlink_metadata(self.root.join(path)) else { return false };
        let born = found.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        let is_old = born.is_some_and(|born| !born.is_zero() && is_surely_before(born, self.last_time));
        is_old && found.is_file() && found.nlink() == 1 && !self.vacated.contains(&found.ino())
    }

    fn capture_all(&self, paths: &[PathBuf]) -> io::Result<Vec<Entry>> {
        let stats: Vec<_> = paths.par_iter().map(|path| rustix::fs::lstat(self.root.join(path)).ok()).collect();
        let sizes = stats.iter().flatten().map(|stat| stat.st_size.unsigned_abs());
        if sizes.filter(|size| *size <= MAX_KEPT_BYTES).sum::<u64>() > MAX_NEW_BYTES {
            return Err(too_large(self.root, &format!("{} GB of files", MAX_NEW_BYTES >> 30)));
        }
        let entries = paths.par_iter().zip(stats).map(|(path, stat)| {
            let Some(stat) = stat else { return Ok(Entry { inode: None, stamp: None, state: State::Elsewhere }) };
            let state = State::capture(&self.root.join(path), self.store)?;
            Ok(Entry { inode: Some(stat.st_ino), stamp: Stamp::settled(&stat, self.now), state })
        });
        entries.collect()
    }
}

/// The names that are not ignored in each folder, without entering the `unchanged` ones.
fn visible_names(
    root: &Path,
    unchanged: HashSet<PathBuf>,
    state: &Path,
) -> io::Result<BTreeMap<PathBuf, HashSet<OsString>>> {
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
    let mut visible: BTreeMap<PathBuf, HashSet<OsString>> = BTreeMap::new();
    let mut skipped = unchanged.clone();
    // In a home folder, the store would otherwise keep copies of its own copies.
    skipped.extend(state.canonicalize());
    // An `.ignore` file hides from searches, and says nothing of what is worth keeping.
    let walk = walker(root, move |entry| !skipped.contains(entry.path())).ignore(false).build().flatten();
    for (count, entry) in walk.enumerate() {
        if count > MAX_ENTRIES {
            return Err(too_large(root, &format!("{MAX_ENTRIES} files")));
        }
        let path = relative(entry.path());
        if let Some(folder) = path.parent().and_then(|folder| visible.get_mut(folder)) {
            folder.insert(entry.file_name().to_owned());
        }
        if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            visible.insert(path, HashSet::new());
        }
    }
    for folder in unchanged.iter().map(|folder| relative(folder)) {
        if let (Some(names), Some(name)) = (folder.parent().and_then(|up| visible.get_mut(up)), folder.file_name()) {
            names.insert(name.to_owned());
        }
    }
    Ok(visible)
}

pub(crate) fn is_too_large(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::QuotaExceeded && error.raw_os_error().is_none()
}

fn too_large(root: &Path, limit: &str) -> io::Error {
    let problem = format!("{} holds more than {limit} that are not ignored", root.display());
    io::Error::new(io::ErrorKind::QuotaExceeded, problem)
}

fn cache_path(root: &Path, store: &Store) -> PathBuf {
    store.path(&format!("snapshot-{CACHE_FORMAT}-{}", project_key(root)))
}
