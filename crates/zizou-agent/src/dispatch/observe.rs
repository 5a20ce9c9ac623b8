//! What a call really did to the disk, where the tool cannot say.

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use zizou_tools::{Context, Workspace};

use super::{Dispatcher, Warning};

/// Which of the changes that happen during a call are taken to be its doing.
pub(super) enum Claim {
    All,
    /// Nobody is watching a command that Zizou began, and the user may go on editing meanwhile.
    Only(HashSet<PathBuf>),
}

/// A comparison with the last snapshot that is made exactly once, by whichever clone gets to it first.
#[derive(Clone)]
struct Comparison {
    claim: Arc<Mutex<Option<Claim>>>,
    context: Context,
}

impl Comparison {
    fn make(&self) -> io::Result<()> {
        self.context.track(|tracker| match self.claim.lock().take() {
            Some(Claim::All) => tracker.compare(),
            Some(Claim::Only(paths)) => tracker.compare_where(|path| paths.contains(path)),
            None => Ok(()),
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
    /// Does `work` between a snapshot and a comparison, and adds what changed to `context`.
    pub(super) async fn observe<T>(
        &self,
        workspace: &Arc<Workspace>,
        context: &Context,
        claim: Claim,
        work: impl Future<Output = T>,
    ) -> T {
        let workspace = Arc::clone(workspace);
        self.walk(move || workspace.tracker().snapshot()).await;
        let comparison = Comparison { claim: Arc::new(Mutex::new(Some(claim))), context: context.clone() };
        let result = work.await;
        let in_background = comparison.clone();
        self.walk(move || in_background.make()).await;
        result
    }

    /// Runs a walk of the whole workspace where it cannot hold up the screen.
    async fn walk(&self, walk: impl FnOnce() -> io::Result<()> + Send + 'static) {
        let walked = tokio::task::spawn_blocking(walk).await;
        if let Err(error) = walked.unwrap_or_else(|crash| Err(io::Error::other(crash))) {
            self.warn_once(Warning::NoSnapshot, format!("undo does not cover all that commands change: {error}"));
        }
    }
}
