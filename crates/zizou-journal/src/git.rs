//! What git knows of a folder, read from its files.
//!
//! Git itself is not run, since it would start whatever programs the repository's configuration names.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::regular_file;

const MAX_POINTER_BYTES: u64 = 8 << 10;
/// An index takes about 100 bytes a file.
const MAX_INDEX_BYTES: u64 = 256 << 20;
const MAX_PATH_BYTES: usize = 4096;
/// SHA-1 and SHA-256. An index does not say which it uses.
const HASH_SIZES: [usize; 2] = [20, 32];

/// Whether `folder` is the top of a checkout.
pub(crate) fn is_checkout(folder: &Path) -> bool {
    folder.join(".git").exists() || folder.join(".jj").exists()
}

/// The ignore file that belongs to a checkout's repository, and is not committed.
pub(crate) fn exclude_file(checkout: &Path) -> PathBuf {
    let data = data_folder(checkout);
    pointed_to(&data, "commondir", "").unwrap_or(data).join("info/exclude")
}

/// In a linked worktree or a submodule, `.git` is a file that says where the data is.
fn data_folder(checkout: &Path) -> PathBuf {
    pointed_to(checkout, ".git", "gitdir: ").unwrap_or_else(|| checkout.join(".git"))
}

fn pointed_to(folder: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = regular_file::read(&folder.join(file), MAX_POINTER_BYTES).ok()?;
    Some(folder.join(OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end())))
}

/// The files that git tracks, in each checkout that was asked about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct TrackedFiles(BTreeMap<OsString, Index>);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Index {
    stamp: Option<IndexStamp>,
    /// Sorted, and read when first needed.
    #[serde(skip)]
    paths: Option<Vec<Vec<u8>>>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct IndexStamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl TrackedFiles {
    /// Looks at the index of `checkout` and of all that were asked about, and says whether any has changed.
    pub(crate) fn refresh(&mut self, checkout: Option<&Path>) -> bool {
        if let Some(checkout) = checkout {
            self.0.entry(checkout.into()).or_default();
        }
        let mut has_changed = false;
        self.0.retain(|checkout, index| {
            let found = fs::metadata(data_folder(Path::new(checkout)).join("index")).ok();
            let stamp = found.map(|found| IndexStamp {
                inode: found.ino(),
                size: found.len(),
                changed: (found.ctime(), found.ctime_nsec()),
            });
            if stamp != index.stamp {
                *index = Index { stamp, paths: None };
                has_changed = true;
            }
            is_checkout(Path::new(checkout))
        });
        has_changed
    }

    /// Whether `path` is a file that `checkout` tracks, or a folder above one.
    pub(crate) fn contains(&mut self, checkout: &Path, path: &Path) -> bool {
        let Ok(name) = path.strip_prefix(checkout) else { return false };
        let paths = self.0.entry(checkout.into()).or_default().paths.get_or_insert_with(|| tracked_paths(checkout));
        let name = name.as_os_str().as_bytes();
        let as_folder = [name, b"/"].concat();
        let first_inside = paths.get(paths.partition_point(|path| *path < as_folder));
        first_inside.is_some_and(|path| path.starts_with(&as_folder))
            || paths.binary_search_by(|path| path.as_slice().cmp(name)).is_ok()
    }
}

fn tracked_paths(checkout: &Path) -> Vec<Vec<u8>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(data_folder(checkout)).into_iter().flatten().flatten() {
        // A split index keeps most of its entries in a shared one.
        let name = entry.file_name();
        if (name == "index" || name.as_bytes().starts_with(b"sharedindex."))
            && let Ok(index) = regular_file::read(&entry.path(), MAX_INDEX_BYTES)
        {
            paths.extend(HASH_SIZES.iter().find_map(|size| parse_index(&index, *size)).unwrap_or_default());
        }
    }
    paths.sort();
    paths
}

/// The paths in an index of version 2, 3 or 4, as `gitformat-index` describes them.
fn parse_index(index: &[u8], hash_size: usize) -> Option<Vec<Vec<u8>>> {
    const STAT_SIZE: usize = 40;
    const HAS_MORE_FLAGS: u16 = 0x4000;
    const LENGTH_MASK: u16 = 0x0fff;

    let mut rest = index.strip_prefix(b"DIRC")?;
    let version = u32::from_be_bytes(take(&mut rest)?);
    let count = u32::from_be_bytes(take(&mut rest)?);
    let mut paths: Vec<Vec<u8>> = Vec::new();
    let mut bytes_left = MAX_INDEX_BYTES;
    for _ in 0..count {
        let entry = rest;
        rest = rest.get(STAT_SIZE + hash_size..)?;
        let flags = u16::from_be_bytes(take(&mut rest)?);
        if flags & HAS_MORE_FLAGS != 0 {
            rest = rest.get(2..)?;
        }
        let mut path = Vec::new();
        if version == 4 {
            let previous = paths.last().map_or(&[][..], Vec::as_slice);
            path.extend(&previous[..previous.len().checked_sub(take_varint(&mut rest)?)?]);
        }
        let end = rest.iter().take(MAX_PATH_BYTES).position(|byte| *byte == 0)?;
        path.extend(&rest[..end]);
        if path.len().min(LENGTH_MASK.into()) != usize::from(flags & LENGTH_MASK) {
            return None;
        }
        let size = entry.len() - rest.len() + end + 1;
        rest = entry.get(if version == 4 { size } else { size.next_multiple_of(8) }..)?;
        bytes_left = bytes_left.checked_sub(path.len() as u64)?;
        paths.push(path);
    }
    Some(paths)
}

fn take<const SIZE: usize>(rest: &mut &[u8]) -> Option<[u8; SIZE]> {
    rest.split_off(..SIZE)?.try_into().ok()
}

fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let [byte] = take(rest)?;
        value = value.checked_add((byte & 0x7f).into())?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn every_kind_of_index_that_git_writes_is_read() {
        let long = format!("deep/{}", "n".repeat(200));
        for script in [
            "git init && git add .",
            "git init && git add --intent-to-add .",
            "git init && git add . && git update-index --index-version 4",
            "git init && git add . && git update-index --split-index",
            "git init --object-format=sha256 && git add .",
            "git init --separate-git-dir=\"$PWD/.git-data\" && git add a a.b deep z",
        ] {
            let folder = Folder::with(&[("a/x", ""), ("a.b", ""), (&long, ""), ("z", "")]);
            assert!(
                Command::new("sh").args(["-c", script]).current_dir(folder.path()).output().unwrap().status.success()
            );
            let mut tracked = TrackedFiles::default();
            let mut has = |name: &str| tracked.contains(folder.path(), &folder.join(name));
            assert!(["a", "a/x", "a.b", "deep", &long, "z"].into_iter().all(&mut has), "{script}");
            assert!(!["a.", "dee", "x"].into_iter().any(has), "{script}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_index_yields_no_more_than_it_holds(
            version in 2..5u32,
            count: u32,
            body in prop::collection::vec(prop_oneof![Just(0u8), any::<u8>()], 0..400),
        ) {
            let index = [&b"DIRC"[..], &version.to_be_bytes(), &(count % 4).to_be_bytes(), &body].concat();
            let paths = parse_index(&index, 20).unwrap_or_default();
            prop_assert!(paths.len() <= body.len() / 62);
        }
    }
}
