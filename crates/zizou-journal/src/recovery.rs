//! Finishing the bookkeeping of a session that was killed. Whoever next locks the project does it.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::attribution::{Others, observe};
use crate::board::{self, HEARTBEAT, Slot};
use crate::change_set::{Cause, ChangeSet, Transition};
use crate::history::{Entry, Step};
use crate::path_state::PathState;
use crate::project::{Project, ProjectLock};
use crate::record::UndoRecord;
use crate::snapshot::WatchedFolder;
use crate::write::mend_broken_writes;

/// How long after its last heartbeat a session may still have been alive.
const GRACE: Duration = HEARTBEAT.saturating_mul(3);

/// Locks the project and puts right what killed sessions left. The paths are files that were half written.
pub(crate) fn lock_and_recover(project: &Project) -> io::Result<(ProjectLock, Vec<PathBuf>)> {
    let lock = project.lock()?;
    let mended = mend_broken_writes(project);
    for slot in Slot::abandoned(project) {
        // On a disk that is still full, the slot waits for the next try.
        if record_command(project, &slot).is_ok() {
            slot.remove();
        }
    }
    Ok((lock, mended))
}

/// Reads what is new in a record, and settles a write that was announced and never confirmed.
pub(crate) fn catch_up(project: &Project, record: &mut UndoRecord) -> io::Result<()> {
    record.catch_up(project)?;
    let Some(announced) = &record.history().writing else { return Ok(()) };
    let step = Step::new(announced.label.clone(), outcome_of(project, &announced.changes).without_unchanged());
    record.append([Entry::Changed { step, watch: None }])
}

/// What became of each of the `planned` changes, those that were not made included.
pub(crate) fn outcome_of(project: &Project, planned: &ChangeSet) -> ChangeSet {
    let outcome = |path: &Path, change: Transition| match PathState::capture(&project.root.join(path), &project.blobs) {
        Ok(now) if change.passes_through(now) => Transition { after: now, ..change },
        // Somebody has edited it since, which an undo will notice.
        _ => change,
    };
    ChangeSet(planned.0.iter().map(|(path, change)| (path.clone(), outcome(path, *change))).collect())
}

fn record_command(project: &Project, slot: &Slot) -> io::Result<()> {
    let Some(note) = slot.note() else { return Ok(()) };
    let mut record = UndoRecord::new(project, &note.session);
    catch_up(project, &mut record)?;
    if record.history().last_watch == Some(note.id) {
        return Ok(());
    }

    let from_baseline = |folder: &Path| {
        // The workspace may have been renamed since.
        let root = if folder == note.workspace { &project.root } else { folder };
        WatchedFolder::from_baseline(root, &slot.baseline(folder)).ok()
    };
    let mut folders: Vec<_> = note.folders.iter().filter_map(|folder| from_baseline(Path::new(folder))).collect();
    // The error is dropped, since an undo names the files whose contents could not be kept.
    let (seen, _) = observe(project, &mut folders);
    let mut changes = Others::during(project, slot, &note).leave_out_of(seen, project);

    // A command can outlive its session, but a later change is more likely the user's.
    let died = slot.last_alive()? + GRACE;
    changes.0.retain(|path, change| {
        if changed_at(&project.root.join(path)).is_none_or(|changed| changed <= died) {
            return true;
        }
        change.cause = Cause::Doubtful;
        change.before.is_file() || change.before.is_folder()
    });
    record.append([Entry::Changed { step: Step::new(note.step, changes.clone()), watch: Some(note.id) }])?;
    board::post(project, &changes);
    Ok(())
}

fn changed_at(path: &Path) -> Option<SystemTime> {
    let found = fs::symlink_metadata(path).ok()?;
    let since_epoch = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
    Some(SystemTime::UNIX_EPOCH + since_epoch)
}
