//! All that the loop changes as it runs.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_journal::{ChangeSet, FileChange};
use zizou_tools::{Context, Seen, Trust, Workspace};

use crate::call::CallRecord;
use crate::log::{Log, Thread};

pub(crate) struct Attempt {
    pub(crate) thread: Thread,
    pub(crate) workspace: Arc<Workspace>,
    /// Which files this thread has been shown. Another thread's reads do not license an overwrite here.
    pub(crate) seen: Seen,
    /// The model's calls in this step, oldest first.
    pub(crate) calls: Vec<CallRecord>,
    pub(crate) changes: Changes,
}

/// What a turn has changed on disk, call by call. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct Changes(Arc<Mutex<Vec<ChangeSet>>>);

/// A moment in a turn's [`Changes`]. The default is the turn's start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(usize);

impl Changes {
    pub(crate) fn add(&self, changes: ChangeSet) {
        if !changes.is_empty() {
            self.0.lock().push(changes);
        }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.0.lock().len())
    }

    /// The net effect of all that came after `mark`.
    pub(crate) fn since(&self, mark: Mark) -> ChangeSet {
        let mut net = ChangeSet::default();
        self.0.lock().iter().skip(mark.0).for_each(|changes| net.extend(changes));
        net
    }

    pub(crate) fn all(&self) -> ChangeSet {
        self.since(Mark::default())
    }
}

impl Attempt {
    pub(crate) fn new(thread: Thread, workspace: Arc<Workspace>) -> Self {
        Self { thread, workspace, seen: Seen::default(), calls: Vec::new(), changes: Changes::default() }
    }

    pub(crate) fn begin_turn(&mut self) {
        // A turn that was dropped had no chance to do this.
        self.thread.settle();
        self.calls.clear();
        self.changes = Changes::default();
    }

    /// An attempt with a clean history that is not saved. What it changes counts as this one's.
    pub(crate) fn child(&self) -> Self {
        Self::sharing(&self.workspace, &self.changes)
    }

    /// The same, for a caller that does not hold the parent.
    pub(crate) fn sharing(workspace: &Arc<Workspace>, changes: &Changes) -> Self {
        Self { changes: changes.clone(), ..Self::new(Thread::default(), Arc::clone(workspace)) }
    }

    /// A context for a call that only reads.
    pub(crate) fn context(&self) -> Context {
        Context::new(Arc::clone(&self.workspace), Trust::ReadOnly).with_seen(self.seen.clone())
    }

    /// Notes that the model is being shown `text` as the whole of the file at `path`.
    pub(crate) fn note_shown(&self, path: &Path, text: &str) {
        self.context().note_shown(path, text);
    }

    /// Each changed file. A secret has no diff, since events are saved and sent on.
    pub(crate) fn describe(&self, changes: &ChangeSet, log: &Log) -> Vec<FileChange> {
        // A snapshot that outlives a cancelled call may still hold the tracker.
        if changes.is_empty() {
            return Vec::new();
        }
        let mut files = self.workspace.tracker().describe(changes);
        self.workspace.hide_private_diffs(&mut files);
        for file in &mut files {
            file.diff = log.without_keys(std::mem::take(&mut file.diff));
        }
        files
    }
}
