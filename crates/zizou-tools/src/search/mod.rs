//! Finding files and text. Ignored files are left out, and so is the text of likely secrets.

mod grep;
mod names;

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
pub(crate) use grep::Grep;
pub(crate) use names::{Glob, ListDir};
use zizou_journal::walker;

use crate::ToolError;

/// The files under `root` that are not ignored, relative to it and in no particular order.
pub fn project_files(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let root = root.to_owned();
    let entries = walker(&root, |_| true).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(move |entry| entry.path().strip_prefix(&root).ok().map(Path::to_owned))
}

/// As in `.gitignore`, a pattern with no slash matches at any depth.
fn matcher(pattern: &str) -> Result<GlobMatcher, ToolError> {
    let anchored =
        if pattern.contains('/') { pattern.trim_start_matches("./").into() } else { format!("**/{pattern}") };
    let glob = GlobBuilder::new(&anchored).literal_separator(true).build();
    Ok(glob.map_err(|error| ToolError::new(format!("BAD_ARGUMENTS: {error}")))?.compile_matcher())
}

/// As many lines as fit in `max_bytes`, then `cut` if any were left out.
fn fitting(lines: impl IntoIterator<Item = String>, max_bytes: usize, cut: &str) -> String {
    let mut text = String::new();
    for line in lines {
        if text.len() + line.len() > max_bytes {
            return format!("{text}[{cut}]");
        }
        text.push_str(&line);
        text.push('\n');
    }
    text
}
