//! What a call really did to the disk, where the tool cannot say.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_tools::{Context, Workspace};

use super::{Dispatcher, Warning};
use crate::call::Call;

/// Which of the changes that happen during a call are taken to be its doing.
pub(super) enum Claim {
    All,
    /// Only the changes to these files. The user may go on editing while a command that Zizou began is running.
    Only(HashSet<PathBuf>),
}

/// A snapshot taken ahead of a call. Dropping it cancels the comparison, so that no later edit is blamed on the call.
pub(super) struct Snapshot {
    workspace: Option<Arc<Workspace>>,
    /// Why undo would not cover the call.
    problem: Option<io::Error>,
}

impl Snapshot {
    pub(super) async fn take(workspace: &Arc<Workspace>) -> Self {
        let workspace = Arc::clone(workspace);
        // The snapshot is made on the blocking thread, so that it is dropped there if the call is cancelled meanwhile.
        let taken = tokio::task::spawn_blocking(move || {
            let problem = workspace.tracker().begin_command().err();
            Self { workspace: Some(workspace), problem }
        });
        taken.await.unwrap_or_else(|crash| Self { workspace: None, problem: Some(io::Error::other(crash)) })
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(workspace) = &self.workspace {
            workspace.tracker().call_off_command();
        }
    }
}

/// A comparison with a snapshot that is made exactly once, by whichever clone gets to it first.
#[derive(Clone)]
struct Comparison {
    due: Arc<Mutex<Option<(Snapshot, Claim)>>>,
    context: Context,
}

impl Comparison {
    fn make(&self) -> io::Result<()> {
        self.context.track(|tracker| {
            let Some((mut snapshot, claim)) = self.due.lock().take() else { return Ok(()) };
            snapshot.workspace = None;
            match claim {
                Claim::All => tracker.compare(),
                Claim::Only(paths) => tracker.compare_where(|path| paths.contains(path)),
            }
        })
    }
}

/// Undo must cover a call that is cancelled, too.
impl Drop for Comparison {
    fn drop(&mut self) {
        let _ = self.make();
    }
}

impl Dispatcher {
    /// Takes a snapshot for `call`. If that fails, the user must agree to go on without; the error is their refusal.
    pub(super) async fn snapshot_or_ask(&self, workspace: &Arc<Workspace>, call: &Call) -> Result<Snapshot, String> {
        let snapshot = Snapshot::take(workspace).await;
        let Some(problem) = snapshot.problem.as_ref().filter(|_| !self.allows_no_undo) else { return Ok(snapshot) };
        self.warn_once(
            Warning::NoSnapshot,
            format!("undo cannot cover commands, so each asks first unless you pass --allow-no-undo: {problem}"),
        );
        // What the user edits while the question is open is not the call's doing.
        drop(snapshot);
        self.permissions.obtain_without_undo(call).await?;
        Ok(Snapshot::take(workspace).await)
    }

    /// Does `work`, and adds what has changed since `snapshot` to `context`.
    pub(super) async fn observe<T>(
        &self,
        snapshot: Snapshot,
        context: &Context,
        claim: Claim,
        work: impl Future<Output = T>,
    ) -> T {
        if let Some(problem) = &snapshot.problem {
            self.warn_of_no_undo(problem);
        }
        let comparison = Comparison { due: Arc::new(Mutex::new(Some((snapshot, claim)))), context: context.clone() };
        let result = work.await;
        // A walk of the whole workspace must not hold up the screen.
        let in_background = comparison.clone();
        let compared = tokio::task::spawn_blocking(move || in_background.make()).await;
        if let Err(problem) = compared.unwrap_or_else(|crash| Err(io::Error::other(crash))) {
            self.warn_of_no_undo(&problem);
        }
        result
    }

    fn warn_of_no_undo(&self, problem: &io::Error) {
        self.warn_once(Warning::NoSnapshot, format!("undo does not cover all that commands change: {problem}"));
    }
}
