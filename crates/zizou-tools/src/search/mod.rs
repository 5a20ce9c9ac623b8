//! Finding files and text. Ignored files are left out, and so is the text of likely secrets; a result names both.

mod excerpt;
mod grep;
mod names;
mod scope;
mod skipped;

use std::path::{Path, PathBuf};

pub(crate) use grep::Grep;
pub(crate) use names::{Glob, ListDir};
use zizou_journal::walker;

/// The files under `root` that are not ignored, relative to it and in no particular order.
pub fn project_files(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let root = root.to_owned();
    let entries = walker(&root, |_| true).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(move |entry| entry.path().strip_prefix(&root).ok().map(Path::to_owned))
}

/// As many lines as fit in `max_bytes`, and whether any were left out.
fn fitting(lines: impl IntoIterator<Item = String>, max_bytes: usize) -> (String, bool) {
    let mut text = String::new();
    for line in lines {
        if text.len() + line.len() > max_bytes {
            return (text, true);
        }
        text.push_str(&line);
        text.push('\n');
    }
    (text, false)
}
