//! How much a call read or found.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a call read or found. It displays as a few words for the call's row on a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Extent {
    /// The lines from `first` to `last`, counting from 1, of a file that has `total`.
    #[non_exhaustive]
    Lines { first: usize, last: usize, total: usize },
    /// A search found `count` lines in `files`. If it `is_cut`, it stopped there.
    #[non_exhaustive]
    Matches { count: usize, files: usize, is_cut: bool },
    /// A listing has `count` names. If it `is_cut`, it stopped there.
    #[non_exhaustive]
    Names { count: usize, is_cut: bool },
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Lines { first: 1, last: 1, total: 1 } => f.write_str("1 line"),
            Self::Lines { first: 1, last, total } if last == total => write!(f, "{total} lines"),
            Self::Lines { first, last, total } => write!(f, "lines {first}-{last} of {total}"),
            Self::Matches { count: 0, .. } => f.write_str("no match"),
            Self::Matches { count: 1, .. } => f.write_str("1 match"),
            Self::Matches { count, is_cut: true, .. } => write!(f, "{count} or more matches"),
            Self::Matches { count, files: 1, .. } => write!(f, "{count} matches in 1 file"),
            Self::Matches { count, files, .. } => write!(f, "{count} matches in {files} files"),
            Self::Names { count: 0, .. } => f.write_str("nothing"),
            Self::Names { count: 1, .. } => f.write_str("1 name"),
            Self::Names { count, is_cut: true } => write!(f, "{count} or more names"),
            Self::Names { count, .. } => write!(f, "{count} names"),
        }
    }
}
