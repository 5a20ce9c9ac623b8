//! What a running tool is given.

use std::collections::HashSet;
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use zizou_journal::{ChangeSet, Tracker};

use crate::{Confinement, Effects, Extent, Finished, Policy, Seen, ToolError, Trust, Workspace, shell};

/// What one call is given.
#[derive(Clone)]
pub struct Context {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) confinement: Confinement,
    pub(crate) max_output: usize,
    pub(crate) seen: Seen,
    /// The session's policy, with which `webFetch` judges the hosts that a page redirects to.
    #[cfg_attr(not(feature = "web"), allow(dead_code))]
    pub(crate) policy: Arc<Policy>,
    call_id: String,
    /// What the call was allowed to touch, if anyone has judged it.
    allowed: Option<Arc<Effects>>,
    progress: Arc<dyn Fn(&str) + Send + Sync>,
    record: Arc<Mutex<Record>>,
    unfinished_output: Arc<Mutex<String>>,
}

#[derive(Default)]
struct Record {
    changes: ChangeSet,
    extent: Option<Extent>,
    is_abandoned: bool,
}

impl Context {
    /// The most bytes in a tool's output, whatever the model's window.
    #[doc(hidden)]
    pub const MAX_OUTPUT: usize = 2 * shell::MAX_OUTPUT;

    /// A context for a call that is trusted this far, with the confinement that goes with that.
    pub fn new(workspace: Arc<Workspace>, trust: Trust) -> Self {
        Self {
            seen: workspace.seen(),
            workspace,
            confinement: trust.into(),
            max_output: Self::MAX_OUTPUT,
            policy: Arc::default(),
            call_id: String::new(),
            allowed: None,
            progress: Arc::new(|_| {}),
            record: Arc::default(),
            unfinished_output: Arc::default(),
        }
    }

    /// Sets what the call's commands can reach.
    #[must_use]
    pub fn with_confinement(self, confinement: Confinement) -> Self {
        Self { confinement, ..self }
    }

    /// Lowers the most bytes that a tool should return.
    #[must_use]
    pub fn with_max_output(self, bytes: usize) -> Self {
        Self { max_output: bytes.min(Self::MAX_OUTPUT), ..self }
    }

    /// Sets who hears of [`report`](Self::report)s.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(progress), ..self }
    }

    /// Uses one conversation's record of what it has read, in place of the workspace's.
    #[doc(hidden)]
    #[must_use]
    pub fn with_seen(self, seen: Seen) -> Self {
        Self { seen, ..self }
    }

    /// Keeps the built-in tools to the files that were approved, even if the project has changed since.
    #[doc(hidden)]
    #[must_use]
    pub fn with_allowed(self, effects: Effects) -> Self {
        Self { allowed: Some(Arc::new(effects)), ..self }
    }

    /// Sets what the session has been allowed, which decides on a web page's redirects.
    #[doc(hidden)]
    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy: Arc::new(policy), ..self }
    }

    /// Sets the id of the call.
    #[doc(hidden)]
    #[must_use]
    pub fn with_call_id(self, id: &str) -> Self {
        Self { call_id: id.to_owned(), ..self }
    }

    /// The id of the call, as in its events.
    #[doc(hidden)]
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The workspace's root folder.
    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// The file that the policy took `path` to mean: from the root or `~`, and through any links.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf, ToolError> {
        self.workspace.resolve(path.as_ref())
    }

    /// Runs a command in the session's shell, under the call's [`Confinement`].
    pub async fn run_command(&self, command: &str, timeout: Duration) -> Result<Finished, ToolError> {
        self.workspace.shell().run_confined(command, self.confinement, timeout).await.map_err(ToolError::new)
    }

    /// The most bytes that the tool should return. The middle of a longer output is cut.
    pub fn max_output(&self) -> usize {
        self.max_output
    }

    /// Shows the user a few lines on how the call is going, in place of the last report.
    pub fn report(&self, lines: &str) {
        (self.progress)(lines);
    }

    /// What the call's command had printed when the call was cancelled.
    #[doc(hidden)]
    pub fn take_unfinished_output(&self) -> String {
        std::mem::take(&mut self.unfinished_output.lock())
    }

    pub(crate) fn leave_output(&self, output: String) {
        *self.unfinished_output.lock() = output;
    }

    /// How much the call has read or found, if it has said.
    #[doc(hidden)]
    pub fn extent(&self) -> Option<Extent> {
        self.record.lock().extent
    }

    pub(crate) fn note_extent(&self, extent: Extent) {
        self.record.lock().extent = Some(extent);
    }

    /// What the call has changed so far.
    #[doc(hidden)]
    pub fn changes(&self) -> ChangeSet {
        self.record.lock().changes.clone()
    }

    /// Lets `work` use the undo tracker, and counts what it records as this call's changes.
    #[doc(hidden)]
    pub fn track<T>(&self, work: impl FnOnce(&mut Tracker) -> io::Result<T>) -> io::Result<T> {
        let mut record = self.record.lock();
        if record.is_abandoned {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let mut tracker = self.workspace.tracker();
        let outcome = work(&mut tracker);
        record.changes.extend(&tracker.take_changes());
        outcome
    }

    /// Waits for a write that is under way, stops any later one, and returns what the call has changed.
    #[doc(hidden)]
    pub fn abandon(&self) -> ChangeSet {
        let mut record = self.record.lock();
        record.is_abandoned = true;
        record.changes.clone()
    }

    /// Notes that the model was shown `text` as the whole of the file at `path`, if that is still so.
    #[doc(hidden)]
    pub fn note_shown(&self, path: &Path, text: &str) {
        self.workspace.note_shown_in(&self.seen, path, text);
    }

    /// The real paths that were approved, if anyone has judged the call.
    pub(crate) fn allowed_files(&self) -> Option<HashSet<PathBuf>> {
        let paths = self.allowed.as_ref()?.accesses().iter().filter_map(|access| access.path());
        Some(
            paths
                .flat_map(|path| [self.workspace.resolve(path), self.workspace.resolve_entry(path)])
                .flatten()
                .collect(),
        )
    }

    /// Runs `work` where it cannot hold up other calls or the screen.
    pub(crate) async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, ToolError> + Send + 'static,
    ) -> Result<T, ToolError> {
        let context = self.clone();
        tokio::task::spawn_blocking(move || work(&context)).await.map_err(ToolError::new)?
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Context");
        fields.field("root", &self.root()).field("confinement", &self.confinement).finish_non_exhaustive()
    }
}
