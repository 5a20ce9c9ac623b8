//! How much of which files the model has been shown.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

/// For each real path, the version that one conversation was shown and how much of it. Clones share the record.
#[derive(Clone, Debug, Default)]
pub struct Seen(Arc<Mutex<HashMap<PathBuf, (blake3::Hash, Portion)>>>);

#[derive(Clone, Copy, Debug)]
enum Portion {
    /// So many lines from the top, with no gaps.
    Lines(usize),
    Whole,
}

/// What the model knows of a file as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Knowledge {
    Nothing,
    Part,
    Outdated,
    Whole,
}

impl Seen {
    /// Forgets every file, once their text has left the conversation.
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// A record that starts as this one is now, and is not shared with it.
    #[must_use]
    pub fn detached(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())))
    }

    pub(crate) fn note_whole(&self, real: &Path, bytes: &[u8]) {
        self.0.lock().insert(real.to_owned(), (blake3::hash(bytes), Portion::Whole));
    }

    /// Notes that the model was shown `lines` of the file, which has `total`.
    pub(crate) fn note_page(&self, real: &Path, bytes: &[u8], lines: Range<usize>, total: usize) {
        let version = blake3::hash(bytes);
        let mut files = self.0.lock();
        let earlier = match files.get(real).filter(|(shown, _)| *shown == version) {
            Some((_, Portion::Whole)) => return,
            Some((_, Portion::Lines(count))) => *count,
            None => 0,
        };
        let count = if lines.start <= earlier { earlier.max(lines.end) } else { earlier };
        let portion = if count >= total { Portion::Whole } else { Portion::Lines(count) };
        files.insert(real.to_owned(), (version, portion));
    }

    pub(crate) fn knowledge(&self, real: &Path, bytes: &[u8]) -> Knowledge {
        match self.0.lock().get(real) {
            None => Knowledge::Nothing,
            Some((version, _)) if *version != blake3::hash(bytes) => Knowledge::Outdated,
            Some((_, Portion::Whole)) => Knowledge::Whole,
            Some((_, Portion::Lines(_))) => Knowledge::Part,
        }
    }
}
