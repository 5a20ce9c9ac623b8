//! A snapshot on disk as a command found it, so that what the command changed can be worked out after a kill.
//!
//! The file is a series of frames. Each has the folders that changed since the one before, so saving costs little.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use super::Snapshot;
use super::listing::Listing;
use crate::crash;
use crate::folders::{cannot_write, save_atomically};

const SMALLEST_REWRITE_BYTES: usize = 1 << 20;

/// A baseline file that is up to date but for its snapshot's unsaved folders.
#[derive(Debug)]
pub(super) struct Baseline {
    file: File,
    /// How much may be added before the file is written afresh.
    room: usize,
}

impl Snapshot {
    /// Brings the baseline at `path` up to date, adding to `earlier` if there is one.
    pub(super) fn save_baseline(&mut self, path: &Path, earlier: Option<Baseline>) -> io::Result<Baseline> {
        let saved = match earlier.filter(|baseline| baseline.room > 0) {
            Some(baseline) => self.add_to(baseline),
            None => self.save_whole(path),
        };
        self.unsaved.clear();
        saved.map_err(|error| cannot_write(path, &error))
    }

    pub(crate) fn load_baseline(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        let mut rest = bytes.as_slice();
        let mut snapshot = Self::default();
        while let Ok(((refreshed, folders), after)) =
            postcard::take_from_bytes::<(Duration, Vec<(OsString, Listing)>)>(rest)
        {
            snapshot.refreshed = refreshed;
            snapshot.folders.extend(folders);
            rest = after;
        }
        if snapshot.folders.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("{} is damaged", path.display())));
        }
        snapshot.drop_orphans();
        Ok(snapshot)
    }

    fn save_whole(&self, path: &Path) -> io::Result<Baseline> {
        let frame = self.frame(self.folders.iter().collect())?;
        save_atomically(path, &frame)?;
        Ok(Baseline { file: File::options().append(true).open(path)?, room: frame.len().max(SMALLEST_REWRITE_BYTES) })
    }

    fn add_to(&self, mut baseline: Baseline) -> io::Result<Baseline> {
        let frame =
            self.frame(self.unsaved.iter().filter_map(|folder| self.folders.get_key_value(folder)).collect())?;
        crash::point_after(|| drop((&baseline.file).write_all(&frame[..frame.len() / 2])));
        baseline.file.write_all(&frame)?;
        baseline.room = baseline.room.saturating_sub(frame.len());
        Ok(baseline)
    }

    fn frame(&self, folders: Vec<(&OsString, &Listing)>) -> io::Result<Vec<u8>> {
        postcard::to_stdvec(&(self.refreshed, folders)).map_err(io::Error::other)
    }
}
