//! Changes that something else makes, found by comparing the workspace before and after.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use super::Tracker;
use crate::attribution::{Others, observe};
use crate::board::{self, OwnSlot, Slot, WatchNote};
use crate::change_set::Cause;
use crate::history::WatchId;

/// What has become of the background jobs that are watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jobs {
    /// Someone has been waiting for them, and they are still running.
    Awaited,
    /// They have ended.
    Ended,
    /// They go on, but the step is over.
    LeftRunning,
}

/// The commands that are running.
#[derive(Debug)]
pub(super) struct Watch {
    /// How many commands are running. It is 0 while only background jobs are watched.
    count: usize,
    /// The note that tells other sessions of the watch. It is `None` if it could not be made.
    note: Option<WatchNote>,
}

impl Tracker {
    /// Notes how the workspace is now, for [`compare`](Self::compare). What is ignored and not tracked is left out.
    ///
    /// An error means that a change might not be undone, so ask the user before running anything. A folder that is
    /// too large fails with [`io::ErrorKind::QuotaExceeded`], and the others are still noted.
    pub fn snapshot(&mut self) -> io::Result<()> {
        self.watches_jobs = false;
        self.stop_watching();
        self.begin_command()
    }

    /// Like [`snapshot`](Self::snapshot), but commands that are running stay covered. Each call needs a
    /// [`compare`](Self::compare) or a [`call_off_command`](Self::call_off_command) of its own, even one that fails.
    #[doc(hidden)]
    pub fn begin_command(&mut self) -> io::Result<()> {
        let lock = self.lock();
        let was_watching = self.watch.is_some();
        let count = self.running_commands() + 1;
        let recorded =
            if was_watching { self.record_seen(lock.is_ok(), self.likely_cause(), |_| true) } else { Ok(()) };
        // A second look would take in, unrecorded, what a running command has changed since the first.
        let has_looked = was_watching && recorded.is_ok() && !self.is_watch_partial;
        let look = |tracker: &mut Self| if has_looked { Ok(()) } else { tracker.snapshot_every_folder() };
        let watching = self.start_watching(count, lock.is_ok(), look);
        let begun = lock.and(recorded).and(watching);
        self.is_watch_partial = begun.is_err() || (was_watching && self.is_watch_partial);
        begun
    }

    /// Ends a [`begin_command`](Self::begin_command) after which nothing was run.
    #[doc(hidden)]
    pub fn call_off_command(&mut self) {
        match &mut self.watch {
            Some(watch) if watch.count > 1 || self.watches_jobs => watch.count = watch.count.saturating_sub(1),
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
        let still_running = self.running_commands().saturating_sub(1);
        let recorded = self.record_seen(lock.is_ok(), Cause::Command, counts);
        let watching = self.go_on_watching(still_running, lock.is_ok());
        let compared = lock.and(recorded).and(watching);
        if self.is_watch_partial || compared.is_err() {
            self.marked.uncovered_commands += 1;
        }
        compared
    }

    /// Keeps the watch up after the running command has returned, for the processes that it leaves in the background.
    /// It lasts until [`compare_jobs`](Self::compare_jobs) ends it, or another step begins.
    #[doc(hidden)]
    pub fn watch_jobs(&mut self) {
        self.watches_jobs = self.watch.is_some();
    }

    /// Adds what has changed since the last look to the current step, if jobs are watched.
    #[doc(hidden)]
    pub fn compare_jobs(&mut self, jobs: Jobs) -> io::Result<()> {
        if !self.watches_jobs {
            return Ok(());
        }
        let lock = self.lock();
        let count = self.running_commands();
        let cause = if jobs == Jobs::LeftRunning { self.likely_cause() } else { Cause::Command };
        let recorded = self.record_seen(lock.is_ok(), cause, |_| true);
        self.watches_jobs = jobs == Jobs::Awaited;
        let watching = self.go_on_watching(count, lock.is_ok());
        lock.and(recorded).and(watching)
    }

    /// Records what running commands have changed so far, and goes on watching. The caller holds the lock.
    pub(super) fn record_running_commands(&mut self) -> io::Result<()> {
        let Some(count) = self.watch.as_ref().map(|watch| watch.count) else { return Ok(()) };
        let recorded = self.record_seen(true, self.likely_cause(), |_| true);
        recorded.and(self.go_on_watching(count, true))
    }

    fn running_commands(&self) -> usize {
        self.watch.as_ref().map_or(0, |watch| watch.count)
    }

    /// A job that nobody waits for may be a server, which runs for long and changes little, while the user works on.
    fn likely_cause(&self) -> Cause {
        if self.running_commands() > 0 { Cause::Command } else { Cause::Doubtful }
    }

    /// Watches on from the last look, unless there is nothing left to watch.
    fn go_on_watching(&mut self, count: usize, is_locked: bool) -> io::Result<()> {
        if count == 0 && !self.watches_jobs {
            return Ok(());
        }
        self.start_watching(count, is_locked, |_| Ok(()))
    }

    pub(super) fn stop_watching(&mut self) {
        if self.watch.take().is_some()
            && let Some(slot) = &mut self.slot
        {
            slot.withdraw_note();
        }
    }

    /// The inbox opens before `look`, so that it misses nothing. The note is published once its baselines are saved.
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
        looked.and(opened.and_then(|()| self.publish_watch()))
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

    fn publish_watch(&mut self) -> io::Result<()> {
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
        own.publish_note(watch.note.insert(note))
    }

    /// Ends the watch, and adds the session's own part of what has changed to the step.
    fn record_seen(&mut self, is_locked: bool, cause: Cause, counts: impl Fn(&Path) -> bool) -> io::Result<()> {
        let (seen, observed) = observe(&self.project, &mut self.folders);
        let note = self.watch.as_ref().and_then(|watch| watch.note.as_ref());
        let others = match (&self.slot, note) {
            (Some(own), Some(note)) if !seen.is_empty() => Others::during(&self.project, &own.slot, note),
            _ => Others::default(),
        };
        let id = note.map(|note| note.id);
        let mut changes = others.leave_out_of(seen, &self.project);
        changes.0.retain(|path, _| counts(path));
        for change in changes.0.values_mut() {
            change.cause = change.cause.max(cause);
        }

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
