//! Changes that something else makes, found by comparing the workspace before and after.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::Tracker;
use crate::attribution::{Others, observe};
use crate::board::{self, OwnSlot, Slot, WatchNote};
use crate::history::WatchId;

/// The commands that are running.
#[derive(Debug)]
pub(super) struct Watch {
    count: usize,
    /// `None` if it could not be put up.
    note: Option<WatchNote>,
}

impl Tracker {
    /// Notes how the workspace is now, for [`compare`](Self::compare). What is ignored and not tracked is left out.
    ///
    /// An error means that a change might not be undone, so ask the user before running anything. A folder that is
    /// too large fails with [`io::ErrorKind::QuotaExceeded`], and the others are still noted.
    pub fn snapshot(&mut self) -> io::Result<()> {
        self.stop_watching();
        self.begin_command()
    }

    /// Like [`snapshot`](Self::snapshot), but commands that are running stay covered. Each call needs a
    /// [`compare`](Self::compare) or a [`call_off_command`](Self::call_off_command) of its own, even one that fails.
    #[doc(hidden)]
    pub fn begin_command(&mut self) -> io::Result<()> {
        let lock = self.lock();
        let count = self.watch.as_ref().map_or(0, |watch| watch.count) + 1;
        let recorded = if count > 1 { self.record_seen(lock.is_ok(), |_| true) } else { Ok(()) };
        // A second look would take in, unrecorded, what a running command has changed since the first.
        let has_looked = count > 1 && recorded.is_ok() && !self.is_watch_partial;
        let look = |tracker: &mut Self| if has_looked { Ok(()) } else { tracker.snapshot_every_folder() };
        let watching = self.start_watching(count, lock.is_ok(), look);
        let begun = lock.and(recorded).and(watching);
        self.is_watch_partial = begun.is_err() || (count > 1 && self.is_watch_partial);
        begun
    }

    /// Ends a [`begin_command`](Self::begin_command) after which nothing was run.
    #[doc(hidden)]
    pub fn call_off_command(&mut self) {
        match &mut self.watch {
            Some(watch) if watch.count > 1 => watch.count -= 1,
            _ => self.stop_watching(),
        }
    }

    /// Adds whatever changed since the last [`snapshot`](Self::snapshot) to the current step, but for what other
    /// sessions did. Even after an error, [`take_changes`](Self::take_changes) has what was found.
    pub fn compare(&mut self) -> io::Result<()> {
        self.compare_where(|_| true)
    }

    /// Like [`compare`](Self::compare), but only the changes to paths that `counts` accepts are added.
    #[doc(hidden)]
    pub fn compare_where(&mut self, counts: impl Fn(&Path) -> bool) -> io::Result<()> {
        let lock = self.lock();
        let still_running = self.watch.as_ref().map_or(0, |watch| watch.count - 1);
        let recorded = self.record_seen(lock.is_ok(), counts);
        let watching =
            if still_running > 0 { self.start_watching(still_running, lock.is_ok(), |_| Ok(())) } else { Ok(()) };
        let compared = lock.and(recorded).and(watching);
        if self.is_watch_partial || compared.is_err() {
            self.marked.uncovered_commands += 1;
        }
        compared
    }

    /// Records what running commands have changed so far, and goes on watching. The caller holds the lock.
    pub(super) fn record_running_commands(&mut self) -> io::Result<()> {
        let Some(count) = self.watch.as_ref().map(|watch| watch.count) else { return Ok(()) };
        let recorded = self.record_seen(true, |_| true);
        recorded.and(self.start_watching(count, true, |_| Ok(())))
    }

    pub(super) fn stop_watching(&mut self) {
        if self.watch.take().is_some()
            && let Some(slot) = &mut self.slot
        {
            slot.take_down();
        }
    }

    /// The inbox opens before `look`, so that it misses nothing, and the note goes up once its baselines are whole.
    fn start_watching(
        &mut self,
        count: usize,
        is_locked: bool,
        look: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.watch = Some(Watch { count, note: None });
        if !is_locked {
            // Nothing can be kept, but the changes can still be named.
            return look(self);
        }
        let opened = self.open_inbox();
        let looked = look(self);
        looked.and(opened.and_then(|()| self.put_up_note()))
    }

    fn snapshot_every_folder(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        for folder in &mut self.folders {
            outcome = outcome.and(folder.snapshot(&self.project));
        }
        outcome
    }

    fn open_inbox(&mut self) -> io::Result<()> {
        let slot = match self.slot.take().filter(OwnSlot::exists) {
            Some(slot) => slot,
            None => OwnSlot::create(&self.project)?,
        };
        self.slot.insert(slot).open_inbox()
    }

    fn put_up_note(&mut self) -> io::Result<()> {
        let (Some(own), Some(watch)) = (&mut self.slot, &mut self.watch) else { return Ok(()) };
        let mut folders = Vec::new();
        for folder in &mut self.folders {
            if folder.save_baseline(&own.slot.baseline(folder.root()))? {
                folders.push(folder.root().into());
            }
        }
        let note = WatchNote {
            id: WatchId::fresh(),
            session: self.record.session().to_owned(),
            step: self.step.clone(),
            began: SystemTime::now(),
            workspace: self.project.root.clone().into(),
            folders,
            shared: Slot::live(&self.project).filter_map(|slot| slot.note()).flat_map(|other| other.folders).collect(),
        };
        own.put_up(watch.note.insert(note))
    }

    /// Ends the watch, and adds the session's own part of what has changed to the step.
    fn record_seen(&mut self, is_locked: bool, counts: impl Fn(&Path) -> bool) -> io::Result<()> {
        let (seen, observed) = observe(&self.project, &mut self.folders);
        let note = self.watch.as_ref().and_then(|watch| watch.note.as_ref());
        let others = match (&self.slot, note) {
            (Some(own), Some(note)) if !seen.is_empty() => Others::during(&self.project, &own.slot, note),
            _ => Others::default(),
        };
        let id = note.map(|note| note.id);
        let mut changes = others.leave_out_of(seen, &self.project);
        changes.0.retain(|path, _| counts(path));

        if changes.is_empty() {
            self.stop_watching();
            return observed;
        }
        self.note_changes(&changes);
        let recorded = if is_locked { self.add_to_record(changes.clone(), id) } else { Ok(()) };
        if !is_locked || recorded.is_err() {
            // The slot is left as a killed session leaves it, so the changes are recorded once there is room.
            self.slot = None;
        }
        self.stop_watching();
        board::post(&self.project, &changes);
        recorded.and(observed)
    }
}
