//! What is known of each file, and its cache on disk.

use std::fs;
use std::hash::{BuildHasher, Hash};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use zizou_journal::{project_folder, save_atomically};

use super::weights;
use crate::definitions;
use crate::syntax::{Language, MAX_PARSED_BYTES};

/// The format version is in the name. It is only a cache, so another version starts afresh.
const CACHE: &str = if cfg!(feature = "grammars") { "index-2" } else { "names-1" };
/// Fewer files are parsed again faster than a cache is worth keeping.
const WORTH_CACHING: usize = 20;
/// Minified code has lines longer than this on average.
const MAX_MEAN_LINE_BYTES: usize = 300;

/// Names are compared by hash, which keeps the index small.
pub(super) type NameId = u32;

pub(super) fn name_id(name: &[u8]) -> NameId {
    hash(name) as NameId
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

#[derive(Debug, Default)]
pub(super) struct Index {
    pub(super) files: Vec<File>,
    needs_weighing: bool,
    needs_saving: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct File {
    pub(super) path: String,
    stamp: u64,
    /// One line for each symbol, which begins with the number of its line in the file.
    pub(super) signatures: String,
    pub(super) symbols: Vec<Symbol>,
    /// The types and functions that it mentions, sorted.
    pub(super) mentions: Vec<NameId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Symbol {
    pub(super) name: NameId,
    pub(super) depth: u8,
    /// How far a mention of the name can be taken to mean this symbol.
    pub(super) distinctness: f32,
    pub(super) weight: f32,
}

/// Changes whenever the file does. `None` for anything but a regular file.
pub(super) fn stamp(path: &Path) -> Option<u64> {
    let found = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some(hash((found.ino(), found.len(), found.ctime(), found.ctime_nsec())))
}

impl Index {
    pub(super) fn load(root: &Path) -> Self {
        let path = root.join(".zizou/map").join(CACHE);
        let bytes = stamp(&path).and_then(|_| fs::read(path).ok()).unwrap_or_default();
        let files = bytes.split_first_chunk().filter(|(sum, body)| u64::from_le_bytes(**sum) == hash(body));
        Self {
            files: files.and_then(|(_, body)| postcard::from_bytes(body).ok()).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub(super) fn save(&mut self, root: &Path) {
        if !std::mem::take(&mut self.needs_saving) || self.files.len() < WORTH_CACHING {
            return;
        }
        self.weigh();
        let Ok(body) = postcard::to_stdvec(&self.files) else { return };
        let bytes = [&hash(body.as_slice()).to_le_bytes()[..], &body].concat();
        // In a read-only project the map still works, only without its cache.
        let _ = project_folder(root, "map").and_then(|folder| save_atomically(&folder.join(CACHE), &bytes));
    }

    /// Drops the files that have changed or gone, and returns those that must be read.
    pub(super) fn keep_current(&mut self, found: Vec<(u64, String)>) -> Vec<(u64, String)> {
        let mut found: FxHashMap<_, _> = found.into_iter().map(|(stamp, path)| (path, stamp)).collect();
        let count = self.files.len();
        self.files.retain(|file| found.get(&file.path) == Some(&file.stamp) && found.remove(&file.path).is_some());
        if self.files.len() < count {
            self.note_change();
        }
        found.into_iter().map(|(path, stamp)| (stamp, path)).collect()
    }

    pub(super) fn add(&mut self, files: Vec<File>) {
        self.files.extend(files);
        self.note_change();
    }

    fn note_change(&mut self) {
        (self.needs_weighing, self.needs_saving) = (true, true);
    }

    pub(super) fn weigh(&mut self) {
        if std::mem::take(&mut self.needs_weighing) {
            self.files.sort_by(|a, b| a.path.cmp(&b.path));
            weights::weigh(&mut self.files);
        }
    }
}

impl File {
    pub(super) fn read(root: &Path, path: &str, stamp: u64) -> Self {
        let mut file = Self { path: path.to_owned(), stamp, ..Self::default() };
        let Some(source) = handwritten_source(&root.join(path)) else { return file };
        for definition in definitions(path.as_ref(), &source) {
            file.signatures += &format!("{}: {}\n", definition.lines.start + 1, definition.signature);
            let (name, distinctness) = (name_id(definition.name.as_bytes()), weights::distinctness(path, &definition));
            file.symbols.push(Symbol { name, depth: definition.depth, distinctness, weight: 0.0 });
        }
        file.mentions = mentions(&source);
        file
    }
}

fn handwritten_source(path: &Path) -> Option<Vec<u8>> {
    Language::of(path)?;
    fs::metadata(path).ok().filter(|found| found.len() <= MAX_PARSED_BYTES as u64)?;
    let source = fs::read(path).ok()?;
    let opening = &source[..source.len().min(500)];
    let is_generated = opening.contains_str("@generated") || opening.contains_str("DO NOT EDIT");
    let is_minified = source.len() > (source.find_iter("\n").count() + 3) * MAX_MEAN_LINE_BYTES;
    (!is_generated && !is_minified).then_some(source)
}

/// Names that are called, or that look like types. Reading them off the text costs far less than walking the tree.
fn mentions(source: &[u8]) -> Vec<NameId> {
    let is_comment =
        |line: &[u8]| ["//", "# ", "* ", "/*"].iter().any(|mark| line.trim_ascii_start().starts_with_str(mark));
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let mut names = Vec::new();
    for line in source.lines().filter(|line| !is_comment(line)) {
        for piece in line.split_inclusive(|byte| !is_in_name(byte)) {
            let (name, after) = piece.split_at(piece.len() - usize::from(!piece.last().is_some_and(is_in_name)));
            if name.len() > 1
                && (after == b"(" || after == b"!" || name[0].is_ascii_uppercase() || name.ends_with(b"_t"))
            {
                names.push(name_id(name));
            }
        }
    }
    names.sort_unstable();
    names.dedup();
    names.shrink_to_fit();
    names
}
