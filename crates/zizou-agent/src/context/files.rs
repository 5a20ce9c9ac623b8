//! The text of files, as a model is shown it unasked.

use std::path::{Path, PathBuf};

use zizou_tools::Workspace;

use crate::attempt::Attempt;

/// Past this many files in a row that do not fit, the room is taken to be full.
const MAX_SKIPPED_IN_A_ROW: usize = 50;

pub(super) fn delimited(path: &Path, text: &str) -> String {
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    format!("<file path={path:?}>\n{text}{newline}</file>")
}

pub(super) fn show_whole(path: &Path, text: &str, attempt: &mut Attempt) {
    attempt.note_shown(path, text);
    attempt.thread.note_text(delimited(path, text));
}

/// As many of the files as fit whole in `room` bytes, each with its text.
pub(super) fn fitting<'p>(paths: &'p [PathBuf], mut room: usize, workspace: &Workspace) -> Vec<(&'p Path, String)> {
    let mut files = Vec::new();
    let mut skipped = 0;
    for path in paths {
        let fits = workspace.root().join(path).metadata().is_ok_and(|found| found.len() < room as u64);
        match fits.then(|| workspace.peek(path).ok()).flatten() {
            Some(text) => {
                room = room.saturating_sub(delimited(path, &text).len());
                files.push((path.as_path(), text));
                skipped = 0;
            }
            None if skipped == MAX_SKIPPED_IN_A_ROW => break,
            None => skipped += 1,
        }
    }
    files
}
