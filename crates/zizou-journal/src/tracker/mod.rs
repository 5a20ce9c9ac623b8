//! One session's changes to one workspace: its steps, and the writes that it makes itself.

mod commands;
mod describe;
mod undo;

use std::fs;
use std::io;
use std::mem;
use std::path::{Path, PathBuf};

pub use commands::Jobs;
pub use undo::Mark;

use self::commands::Watch;
use crate::board::{self, OwnSlot};
use crate::change_set::{ChangeSet, Span, Transition};
use crate::crash;
use crate::folders::mend_project_folder;
use crate::history::{Entry, Step, StepId, StepLabel, WatchId};
use crate::path_state::PathState;
use crate::project::{Project, ProjectLock};
use crate::record::UndoRecord;
use crate::recovery::{catch_up, lock_and_recover, outcome_of};
use crate::snapshot::WatchedFolder;
use crate::write::put_file;

/// The mode that is announced for what does not exist yet. The umask decides, and the real one is recorded afterwards.
const MODE_UNKNOWN: u32 = 0o644;

/// Records what changes in a workspace, step by step, and reverts it.
#[derive(Debug)]
pub struct Tracker {
    project: Project,
    record: UndoRecord,
    /// The workspace, and the folders that were added to it.
    folders: Vec<WatchedFolder>,
    slot: Option<OwnSlot>,
    watch: Option<Watch>,
    /// Whether a snapshot for the commands that are running has failed.
    is_watch_partial: bool,
    /// Whether the watch outlasts those commands, for the background jobs that one of them started.
    watches_jobs: bool,
    step: StepLabel,
    /// What the step has changed since its first [`Mark`].
    marked: undo::MarkedChanges,
    untaken: ChangeSet,
}

impl Tracker {
    /// Tracks `workspace`, which must be a path without links. The record and the files' contents are kept under `state`.
    pub fn new(workspace: &Path, state: &Path, session: &str) -> Self {
        let project = Project::open(workspace, state);
        Self {
            record: UndoRecord::new(&project, session),
            project,
            folders: vec![WatchedFolder::new(workspace)],
            slot: None,
            watch: None,
            is_watch_partial: false,
            watches_jobs: false,
            step: StepLabel { id: StepId::fresh(), turn: None, title: String::new() },
            marked: undo::MarkedChanges::default(),
            untaken: ChangeSet::default(),
        }
    }

    /// Has snapshots take in another folder, which must be a path without links.
    pub fn add_folder(&mut self, folder: &Path) {
        if !self.folders.iter().any(|known| folder.starts_with(known.root())) {
            self.folders.push(WatchedFolder::new(folder));
        }
    }

    /// Puts right what killed sessions left in this project, and returns the files that were half written.
    ///
    /// Their temporary files are removed, and what their commands changed joins their steps.
    pub fn mend(&self) -> Vec<PathBuf> {
        mend_project_folder(&self.project.root);
        if !self.project.folder.exists() {
            return Vec::new();
        }
        lock_and_recover(&self.project).map(|(_, mended)| mended).unwrap_or_default()
    }

    /// Counts the changes from here on as made in `turn`, a name for [`undo_turns`](Self::undo_turns).
    pub fn begin_turn(&mut self, turn: &str) {
        self.step.turn = Some(turn.to_owned());
    }

    /// Starts a step. It can be undone only if something changes.
    pub fn begin_step(&mut self, title: &str) {
        self.enter_step(StepId::fresh(), title);
    }

    /// The id of the step that changes now join.
    pub fn step_id(&self) -> StepId {
        self.step.id
    }

    /// Goes on with a step, also after a restart, and returns what it has changed so far.
    ///
    /// Only the newest step that changed something can go on. For any other, this does nothing and returns `None`.
    pub fn reopen_step(&mut self, id: StepId) -> io::Result<Option<ChangeSet>> {
        let _lock = self.lock()?;
        let done = &self.record.history().done;
        let parts = &done[done.iter().rposition(|step| step.label.id != id).map_or(0, |other| other + 1)..];
        let Some(title) = parts.first().map(|part| part.label.title.clone()) else { return Ok(None) };
        let changes = Span::of(parts.iter().map(|part| &part.changes)).changes;
        self.enter_step(id, &title);
        Ok(Some(changes))
    }

    /// Goes on with the newest step if it has this title, and returns what it has changed. Otherwise starts one.
    #[doc(hidden)]
    pub fn resume_step(&mut self, title: &str) -> ChangeSet {
        self.begin_step(title);
        let _ = self.lock();
        let begun =
            self.record.history().done.last().filter(|step| step.label.title == title).map(|step| step.label.id);
        begun.and_then(|id| self.reopen_step(id).ok().flatten()).unwrap_or_default()
    }

    /// Writes a file and the folders above it. `path` is absolute and holds no links.
    ///
    /// If the change cannot be recorded, it is not made.
    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.write_with_mode(path, bytes, None)
    }

    /// Like [`write`](Self::write), and gives the file these permission bits.
    #[doc(hidden)]
    pub fn write_with_mode(&mut self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        let _lock = self.lock_for_change()?;
        let before = PathState::capture(path, &self.project.blobs)?;
        let old_mode = if let PathState::File { mode, .. } = before { mode } else { MODE_UNKNOWN };
        let after = PathState::File { contents: self.project.blobs.put(bytes)?, mode: mode.unwrap_or(old_mode) };

        let mut planned = ChangeSet::default();
        planned.add(self.project.name(path).to_owned(), Transition::written(before, after));
        for folder in path.ancestors().skip(1).take_while(|folder| !folder.exists()) {
            let made = Transition::written(PathState::Absent, PathState::Folder { mode: MODE_UNKNOWN });
            planned.add(self.project.name(folder).to_owned(), made);
        }
        self.change(planned, |project| {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            put_file(project, path, bytes, mode)
        })
    }

    /// Deletes a file or a link. `path` is absolute, and only its last part may be a link.
    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        let _lock = self.lock_for_change()?;
        let before = PathState::capture(path, &self.project.blobs)?;
        let mut planned = ChangeSet::default();
        planned.add(self.project.name(path).to_owned(), Transition::written(before, PathState::Absent));
        self.change(planned, |_| fs::remove_file(path))
    }

    /// The changes recorded since this was last called.
    pub fn take_changes(&mut self) -> ChangeSet {
        mem::take(&mut self.untaken)
    }

    /// The net effect of the session's steps that have not been undone.
    pub fn session_changes(&mut self) -> io::Result<ChangeSet> {
        let _lock = self.lock()?;
        Ok(Span::of(self.record.history().done.iter().map(|step| &step.changes)).changes)
    }

    #[cfg(test)]
    pub(crate) fn history(&self) -> &crate::history::History {
        self.record.history()
    }

    fn enter_step(&mut self, id: StepId, title: &str) {
        self.watches_jobs = false;
        self.stop_watching();
        self.step.id = id;
        title.clone_into(&mut self.step.title);
        self.marked = undo::MarkedChanges::default();
    }

    /// Locks the project, and catches up with what other processes did.
    fn lock(&mut self) -> io::Result<ProjectLock> {
        let (lock, _) = lock_and_recover(&self.project)?;
        catch_up(&self.project, &mut self.record)?;
        Ok(lock)
    }

    /// Also records what a running command has changed so far, so that the record keeps the order of events.
    fn lock_for_change(&mut self) -> io::Result<ProjectLock> {
        let lock = self.lock()?;
        self.record_running_commands()?;
        Ok(lock)
    }

    /// Announces `planned`, has `make` make it, and records what happened even if that failed.
    fn change<T, E: From<io::Error>>(
        &mut self,
        planned: ChangeSet,
        make: impl FnOnce(&Project) -> Result<T, E>,
    ) -> Result<T, E> {
        self.record.append([Entry::Writing(Step::new(self.step.clone(), planned.clone()))])?;
        self.sync_replaced_contents(&planned)?;
        board::post(&self.project, &planned);
        let made = make(&self.project);
        crash::point();
        let outcome = outcome_of(&self.project, &planned);
        board::post(&self.project, &outcome);
        let changes = outcome.without_unchanged();
        self.note_changes(&changes);
        // If this fails, the announcement stands, and the next to read the record settles it.
        let _ = self.add_to_record(changes, None);
        made
    }

    /// Makes sure that the old contents and the record would outlive a power cut.
    fn sync_replaced_contents(&self, changes: &ChangeSet) -> io::Result<()> {
        let mut replaced = changes.0.values().filter_map(|change| change.before.blob()).peekable();
        if replaced.peek().is_none() {
            return Ok(());
        }
        replaced.try_for_each(|id| self.project.blobs.sync(id))?;
        self.record.sync()
    }

    fn note_changes(&mut self, changes: &ChangeSet) {
        self.untaken.extend(changes);
        self.marked.push(changes);
    }

    fn add_to_record(&mut self, changes: ChangeSet, watch: Option<WatchId>) -> io::Result<()> {
        self.postpone_trimming(&changes);
        self.record.append([Entry::Changed { step: Step::new(self.step.clone(), changes), watch }])?;
        let in_use = || self.folders.iter().flat_map(|folder| folder.blobs(&self.project)).collect();
        // At worst the store is over its bound until the next try.
        let _ = self.project.blobs.trim_if_due(in_use);
        Ok(())
    }

    /// Moves what `changes` replaced to the back of the queue for trimming.
    fn postpone_trimming(&self, changes: &ChangeSet) {
        changes.0.values().filter_map(|change| change.before.blob()).for_each(|id| self.project.blobs.touch(id));
    }
}
