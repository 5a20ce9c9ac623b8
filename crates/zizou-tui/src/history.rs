//! What the user has typed in this project before.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zizou_agent::journal::{private_folder, project_id, save_atomically};

const FORMAT: u32 = 1;
const KEPT_LINES: usize = 500;
const MAX_LINE_BYTES: usize = 20_000;

#[derive(Serialize, Deserialize)]
struct Line {
    format: u32,
    text: String,
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

pub(crate) struct HistoryFile(PathBuf);

impl HistoryFile {
    pub(crate) fn of(state_folder: &Path, workspace: &Path) -> Self {
        Self(state_folder.join("history").join(format!("{}.jsonl", project_id(state_folder, workspace))))
    }

    /// The latest lines, oldest first.
    ///
    /// A file of more than twice [`KEPT_LINES`] is cut back, unless a newer Zizou has written to it.
    pub(crate) fn load(&self) -> Vec<String> {
        let bytes = fs::read(&self.0).unwrap_or_default();
        let all: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let latest = &all[all.len().saturating_sub(KEPT_LINES)..];
        let is_newer = |line: &[u8]| serde_json::from_slice(line).is_ok_and(|Version { format }| format > FORMAT);
        if all.len() > 2 * KEPT_LINES && !all.iter().any(|line| is_newer(line)) {
            // If this fails, the next start tries again.
            let _ = save_atomically(&self.0, &latest.concat());
        }
        let lines = latest.iter().filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        lines.filter(|line| line.format <= FORMAT).map(|line| line.text).collect()
    }

    pub(crate) fn append(&self, text: String) -> io::Result<()> {
        if text.len() > MAX_LINE_BYTES {
            return Ok(());
        }
        self.0.parent().map(private_folder).transpose()?;
        let line = serde_json::to_string(&Line { format: FORMAT, text })? + "\n";
        OpenOptions::new().create(true).append(true).open(&self.0)?.write_all(line.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use zizou_testkit::Folder;

    use super::*;

    #[test]
    fn format_1_is_read_and_a_newer_one_is_left_as_it_is() {
        let stored = "{\"format\":2,\"words\":[]}\n".repeat(2_000) + "{\"format\":1,\"text\":\"Fix it\"}\n";
        let folder = Folder::with(&[("history", &stored)]);
        assert_eq!(HistoryFile(folder.join("history")).load(), ["Fix it"]);
        assert_eq!(folder.read("history"), Some(stored));
    }

    #[test]
    fn lines_come_back_and_the_file_stays_bounded() {
        let folder = Folder::empty();
        let file = HistoryFile::of(folder.path(), "/project".as_ref());
        (0..1_001).for_each(|number| file.append(format!("line\n{number}")).unwrap());
        assert_eq!(file.load().last().unwrap(), "line\n1000");
        assert_eq!(fs::read_to_string(&file.0).unwrap().lines().count(), KEPT_LINES);
    }
}
