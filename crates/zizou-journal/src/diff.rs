//! A change as people read it.

use std::fmt::{self, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

const MAX_DIFF_BYTES: usize = 256 << 10;
/// How long to search for the shortest diff. After that, the diff is still right but may be longer.
const PATIENCE: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 3;

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Change {
    /// It did not exist before.
    Created,
    /// Its contents or mode changed.
    Modified,
    /// It is gone.
    Deleted,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        })
    }
}

/// One changed file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Relative to the workspace, if it is inside.
    pub path: String,
    /// What happened.
    pub change: Change,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Unified hunks, or a remark in round brackets where there is no text to show.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

impl FileChange {
    /// Compares two versions of a file. `None` means that there is no file.
    pub fn between(path: impl Into<String>, before: Option<&[u8]>, after: Option<&[u8]>) -> Self {
        let change = match (before, after) {
            (None, _) => Change::Created,
            (_, None) => Change::Deleted,
            _ => Change::Modified,
        };
        let before = before.unwrap_or_default();
        let after = after.unwrap_or_default();
        if before.contains(&0) || after.contains(&0) {
            return Self::remark(path, change, "binary file");
        }
        let mut file = Self { path: path.into(), change, added: 0, removed: 0, diff: String::new() };
        file.compare(&String::from_utf8_lossy(before), &String::from_utf8_lossy(after));
        file
    }

    pub(crate) fn remark(path: impl Into<String>, change: Change, remark: &str) -> Self {
        Self { path: path.into(), change, added: 0, removed: 0, diff: format!("({remark})\n") }
    }

    fn compare(&mut self, before: &str, after: &str) {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
        let mut is_cut = false;
        for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
            if !is_cut {
                let _ = writeln!(self.diff, "{}", hunk.header());
            }
            for line in hunk.iter_changes() {
                self.added += usize::from(line.tag() == ChangeTag::Insert);
                self.removed += usize::from(line.tag() == ChangeTag::Delete);
                is_cut |= self.diff.len() + line.value().len() > MAX_DIFF_BYTES;
                if !is_cut {
                    let _ = writeln!(self.diff, "{}{}", line.tag(), line.value().trim_end_matches(['\r', '\n']));
                }
            }
        }
        if is_cut {
            self.diff.push_str("(the rest of the diff is too long to show)\n");
        }
    }
}

impl fmt::Display for FileChange {
    /// As in `modified src/tax.py (+1 -1)`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (+{} -{})", self.change, self.path, self.added, self.removed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_and_shown_without_their_endings() {
        let file = FileChange::between("a", Some(b"one\r\ntwo\r\n"), Some(b"one\r\n2\r\n3"));
        assert_eq!(file.to_string(), "modified a (+2 -1)");
        assert_eq!(file.diff, "@@ -1,2 +1,3 @@\n one\n-two\n+2\n+3\n");
    }

    #[test]
    fn a_huge_diff_is_cut_but_counted_whole() {
        let file = FileChange::between("a", None, Some("line\n".repeat(100_000).as_bytes()));
        assert_eq!(file.added, 100_000);
        assert!(file.diff.len() < MAX_DIFF_BYTES + 100);
    }
}
