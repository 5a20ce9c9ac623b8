//! What a call really did to the disk.

use std::collections::HashSet;
use std::io;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use zizou_journal::{ChangeSet, FileChange, Tracker};
use zizou_tools::{Access, Trust, Workspace, sandbox_is_available};

use super::{DELETE_FILE, Dispatcher, EDIT_FILE, Ending, Vetted, WRITE_FILE};

/// The warnings that have been given, since each is given once.
#[derive(Default)]
pub(super) struct Warnings {
    no_sandbox: bool,
    no_snapshot: bool,
}

/// Which of the changes that happen during a call are taken to be its doing.
pub(super) enum Claim {
    All,
    /// Nobody is watching a command that the harness began, and the user may go on editing meanwhile.
    Only(HashSet<PathBuf>),
}

impl Claim {
    fn compare(&self, tracker: &mut Tracker) -> io::Result<()> {
        match self {
            Self::All => tracker.compare(),
            Self::Only(paths) => tracker.compare_where(|path| paths.contains(path)),
        }
    }
}

/// Compares the workspace with its snapshot if the call is cancelled, so that undo still covers it.
struct CompareOnCancel(Option<(Arc<Workspace>, Claim)>);

impl Drop for CompareOnCancel {
    fn drop(&mut self) {
        if let Some((workspace, claim)) = &self.0 {
            let _ = claim.compare(&mut workspace.tracker());
        }
    }
}

impl Dispatcher {
    pub(super) async fn run_observed(
        &mut self,
        vetted: &Vetted,
        trust: Trust,
        claim: Claim,
    ) -> (Ending, Duration, ChangeSet) {
        let is_unconfined = trust == Trust::Unattended && matches!(vetted.access, Access::Command(_));
        if is_unconfined && !sandbox_is_available() && !mem::replace(&mut self.warned_of.no_sandbox, true) {
            self.reporter.notice("this system has no sandbox, so commands run with all of your rights");
        }
        let name = &vetted.call.name;
        let tracks_itself =
            [WRITE_FILE, EDIT_FILE, DELETE_FILE].contains(&name.as_str()) && !self.replaced.contains(name);
        let only_reads = trust == Trust::ReadOnly || matches!(vetted.access, Access::Read(_));
        let needs_snapshot = !tracks_itself && !only_reads;
        if needs_snapshot {
            self.is_snapshotting = true;
            self.track(Tracker::snapshot).await;
            self.is_snapshotting = false;
        }

        let mut pending = CompareOnCancel(needs_snapshot.then(|| (Arc::clone(&self.workspace), claim)));
        let (ending, took, mut changes) = self.run(vetted, trust).await;
        self.changes.extend(&changes);
        if let Some((_, claim)) = pending.0.take() {
            self.track(move |tracker| claim.compare(tracker)).await;
        }
        changes.extend(&self.collect_changes());
        (ending, took, changes)
    }

    /// Closes the calls that a cancellation cut short, with what they had changed by then.
    pub(crate) fn abandon_calls(&mut self) {
        let changes = if mem::take(&mut self.is_snapshotting) { ChangeSet::default() } else { self.collect_changes() };
        let mut files = self.describe(&changes);
        for (id, name) in self.reporter.unfinished_calls() {
            let (output, files) = ("CANCELLED".to_owned(), mem::take(&mut files));
            self.reporter.emit(crate::Event::ToolFinished { id, name, ok: false, output, milliseconds: 0, files });
        }
    }

    /// Each changed file. A secret has no diff, since events are saved and sent on.
    pub(crate) fn describe(&self, changes: &ChangeSet) -> Vec<FileChange> {
        let mut files = if changes.is_empty() { Vec::new() } else { self.workspace.tracker().describe(changes) };
        for file in &mut files {
            if self.workspace.is_private(&self.workspace.root().join(&file.path)) {
                file.diff = "(a likely secret, so not shown)\n".to_owned();
            }
            file.diff = self.reporter.redacted(&file.diff);
        }
        files
    }

    fn collect_changes(&mut self) -> ChangeSet {
        let changes = self.workspace.tracker().take_changes();
        self.changes.extend(&changes);
        changes
    }

    /// Runs a walk of the whole workspace where it cannot hold up the screen.
    async fn track(&mut self, walk: impl FnOnce(&mut Tracker) -> io::Result<()> + Send + 'static) {
        let workspace = Arc::clone(&self.workspace);
        let walked = tokio::task::spawn_blocking(move || walk(&mut workspace.tracker())).await;
        if let Err(error) = walked.unwrap_or_else(|crash| Err(io::Error::other(crash)))
            && !mem::replace(&mut self.warned_of.no_snapshot, true)
        {
            self.reporter.notice(format!("undo does not cover all that commands change: {error}"));
        }
    }
}
