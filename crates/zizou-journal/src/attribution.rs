//! Which of the changes that were seen during a command are the session's own.
//!
//! What another session's file tools wrote is known exactly. Two commands that run at once cannot be told apart,
//! so a change goes to the one that began last, and is marked as doubtful.

use std::io;
use std::path::{Path, PathBuf};

use crate::board::{Slot, WatchNote};
use crate::change_set::{Cause, ChangeSet, Transition};
use crate::path_state::PathState;
use crate::project::Project;
use crate::snapshot::{Snapshot, WatchedFolder};

/// What has changed in `folders` since the last look, by absolute paths. A failure keeps what was found.
pub(crate) fn observe(project: &Project, folders: &mut [WatchedFolder]) -> (ChangeSet, io::Result<()>) {
    let mut seen = ChangeSet::default();
    let mut outcome = Ok(());
    // A folder that contains an earlier one sees the same changes, so those are taken from the earlier one only.
    let mut earlier: Vec<PathBuf> = Vec::new();
    for folder in folders {
        let (found, compared) = folder.compare(project);
        outcome = outcome.and(compared);
        seen.0.extend(found.0.into_iter().filter(|(path, _)| !earlier.iter().any(|root| path.starts_with(root))));
        earlier.push(folder.root().to_owned());
    }
    (seen, outcome)
}

/// What other sessions did while one command was watched.
#[derive(Default)]
pub(crate) struct Others {
    posted: ChangeSet,
    /// The folders in which an earlier command was running already.
    shared: Vec<PathBuf>,
    /// How the commands that began later, and are still running, found their folders. The oldest is first.
    later: Vec<(PathBuf, Snapshot)>,
}

impl Others {
    pub(crate) fn during(project: &Project, slot: &Slot, note: &WatchNote) -> Self {
        let running = Slot::live(project).filter_map(|slot| Some((slot.note()?, slot)));
        let mut running: Vec<_> = running.filter(|(other, _)| other.began > note.began).collect();
        running.sort_by_key(|(other, _)| other.began);

        let mut later = Vec::new();
        for (other, slot) in &running {
            for folder in other.folders.iter().map(Path::new) {
                if note.folders.iter().any(|own| folder.starts_with(own) || Path::new(own).starts_with(folder))
                    && let Ok(snapshot) = Snapshot::load_baseline(&slot.baseline(folder))
                {
                    later.push((folder.to_owned(), snapshot));
                }
            }
        }
        Self { posted: slot.inbox(), shared: note.shared.iter().map(PathBuf::from).collect(), later }
    }

    /// The session's own part of `seen`, by the names that the record uses.
    pub(crate) fn leave_out_of(&self, seen: ChangeSet, project: &Project) -> ChangeSet {
        let mut own = ChangeSet::default();
        for (path, change) in seen.0 {
            let change = self.own_part(&path, change);
            let is_nothing = |state| matches!(state, PathState::Absent | PathState::Elsewhere);
            if !(is_nothing(change.before) && is_nothing(change.after)) {
                own.add(project.name(&path).to_owned(), change);
            }
        }
        own
    }

    fn own_part(&self, path: &Path, seen: Transition) -> Transition {
        let mut own = seen;
        if self.shared.iter().any(|folder| path.starts_with(folder)) {
            own.cause = Cause::Doubtful;
        }
        let handed_over =
            self.later.iter().find_map(|(folder, snapshot)| snapshot.state_at(path.strip_prefix(folder).ok()?));
        match self.posted.0.get(path) {
            Some(theirs) if theirs.after == seen.after => Transition { after: theirs.before, ..own },
            Some(theirs) if handed_over.is_some() => Transition { before: theirs.after, cause: Cause::Doubtful, ..own },
            Some(theirs) => Transition { before: theirs.after, ..own },
            None => Transition { after: handed_over.unwrap_or(seen.after), ..own },
        }
    }
}
