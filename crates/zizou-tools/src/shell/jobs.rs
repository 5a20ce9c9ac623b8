//! The commands that go on in the background.

use std::io;
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;

use super::process::Process;

const MAX_RUNNING: usize = 32;

/// Each is known by its number, from 1.
#[derive(Debug, Default)]
pub(crate) struct JobList(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    all: Vec<Arc<Process>>,
    /// Undo watches the jobs from this position on.
    first_watched: usize,
}

impl JobList {
    pub(crate) fn get(&self, number: usize) -> Option<Arc<Process>> {
        self.0.lock().all.get(number.checked_sub(1)?).cloned()
    }

    /// Whether a job that began since [`stop_watching`](Self::stop_watching) is still running.
    pub(crate) fn is_watched_job_running(&self) -> bool {
        let state = self.0.lock();
        state.all[state.first_watched..].iter().any(|job| job.is_alive())
    }

    /// Says whether a watched job is still running. `None` if no job was watched.
    pub(crate) fn stop_watching(&self) -> Option<bool> {
        let State { all, first_watched } = &mut *self.0.lock();
        let watched = &all[mem::replace(first_watched, all.len())..];
        (!watched.is_empty()).then(|| watched.iter().any(|job| job.is_alive()))
    }

    pub(crate) fn running(&self) -> usize {
        self.0.lock().all.iter().filter(|job| job.is_alive()).count()
    }

    pub(super) fn add(&self, process: Process) -> usize {
        let mut state = self.0.lock();
        state.all.push(Arc::new(process));
        state.all.len()
    }

    pub(super) fn ensure_room(&self) -> io::Result<()> {
        if self.running() >= MAX_RUNNING {
            return Err(io::Error::other(format!("at most {MAX_RUNNING} jobs can run at once; stop one first")));
        }
        Ok(())
    }
}
