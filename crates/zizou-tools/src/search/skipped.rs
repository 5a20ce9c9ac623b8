//! What a search passed over, so that "no match" is never taken for "not there".

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use parking_lot::Mutex;

const MAX_NAMED: usize = 6;
/// Every search repeats the names, so beyond the first they get only this much room for each reason.
const MAX_NAMES_BYTES: usize = 80;
/// Nobody expects these to be searched.
const UNREMARKABLE: [&str; 6] = [".git", ".hg", ".jj", ".svn", ".zizou", "__pycache__"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Ignored,
    Link,
    Private,
    Encoding,
    Binary,
    Unreadable,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignored => "ignored (name one to search it)",
            Self::Link => "links (name one to search it)",
            Self::Private => "private (naming one asks the user)",
            Self::Encoding => "in UTF-16 or UTF-32",
            Self::Binary => "binary",
            Self::Unreadable => "unreadable",
        })
    }
}

/// It displays as one line in brackets, or as nothing.
#[derive(Default)]
pub(super) struct Skipped(Mutex<Tally>);

#[derive(Default)]
struct Tally {
    groups: BTreeMap<Reason, Group>,
    /// Whether a deny rule left anything out. The names of such files are not shown.
    has_denied: bool,
}

#[derive(Default)]
struct Group {
    count: usize,
    /// Folders before files, and then those nearest the root.
    first: BTreeSet<(bool, usize, String)>,
}

impl Skipped {
    pub(super) fn add_denied(&self) {
        self.0.lock().has_denied = true;
    }

    pub(super) fn add(&self, name: &Path, is_folder: bool, reason: Reason) {
        if is_unremarkable(name) {
            return;
        }
        let shown = format!("{}{}", name.display(), if is_folder { "/" } else { "" });
        let mut tally = self.0.lock();
        let group = tally.groups.entry(reason).or_default();
        group.count += 1;
        group.first.insert((!is_folder, name.iter().count(), shown));
        if group.first.len() > MAX_NAMED {
            group.first.pop_last();
        }
    }
}

pub(super) fn is_unremarkable(path: &Path) -> bool {
    path.file_name().is_some_and(|name| UNREMARKABLE.iter().any(|known| name == *known))
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tally = self.0.lock();
        let mut remarks: Vec<_> = tally.groups.iter().map(|(reason, group)| format!("{reason}: {group}")).collect();
        if tally.has_denied {
            remarks.push("what a deny rule covers".to_owned());
        }
        if remarks.is_empty() { Ok(()) } else { writeln!(f, "[not searched: {}]", remarks.join("; ")) }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names: Vec<_> = self.first.iter().map(|(.., name)| name.as_str()).collect();
        while names.len() > 1 && names.concat().len() > MAX_NAMES_BYTES {
            names.pop();
        }
        f.write_str(&names.join(", "))?;
        match self.count - names.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}
