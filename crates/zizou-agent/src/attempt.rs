//! All that the loop changes as it runs.

use std::path::Path;
use std::sync::Arc;

use zizou_journal::{ChangeSet, FileChange};
use zizou_tools::{Context, Seen, Trust, Workspace};

use crate::call::CallRecord;
use crate::changes::Changes;
use crate::log::{Log, Thread};

pub(crate) struct Attempt {
    pub(crate) thread: Thread,
    pub(crate) workspace: Arc<Workspace>,
    /// Which files this thread has been shown. Another thread's reads do not license an overwrite here.
    pub(crate) seen: Seen,
    /// The model's calls in this step, oldest first.
    pub(crate) calls: Vec<CallRecord>,
    pub(crate) changes: Changes,
    /// Whether it is one of several that work side by side, each in a private copy of the workspace.
    pub(crate) is_in_copy: bool,
}

impl Attempt {
    pub(crate) fn new(thread: Thread, workspace: Arc<Workspace>) -> Self {
        Self {
            thread,
            workspace,
            seen: Seen::default(),
            calls: Vec::new(),
            changes: Changes::default(),
            is_in_copy: false,
        }
    }

    pub(crate) fn begin_turn(&mut self) {
        // If the last turn was dropped, its open calls have not been closed yet.
        self.thread.settle();
        self.calls.clear();
        self.changes = Changes::default();
    }

    /// An attempt with a clean history that is not saved. What it changes counts as this one's.
    pub(crate) fn child(&self) -> Self {
        let alone = Self::new(Thread::default(), Arc::clone(&self.workspace));
        Self { changes: self.changes.clone(), is_in_copy: self.is_in_copy, ..alone }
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
