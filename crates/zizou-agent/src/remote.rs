//! The handle that reaches a turn from elsewhere.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Cancels or steers a session's turns from another task.
#[derive(Clone, Debug, Default)]
pub struct Remote(Arc<Mutex<Signals>>);

#[derive(Debug, Default)]
struct Signals {
    cancellation: CancellationToken,
    queued: Vec<String>,
}

impl Remote {
    /// Stops the current turn, if there is one. A running command is killed.
    pub fn cancel(&self) {
        self.0.lock().cancellation.cancel();
    }

    /// Queues `text`, which reaches the model after its current tool calls.
    pub fn steer(&self, text: impl Into<String>) {
        self.0.lock().queued.push(text.into());
    }

    /// Takes back the queued text that has not reached the model.
    pub fn take_queued(&self) -> Vec<String> {
        mem::take(&mut self.0.lock().queued)
    }

    pub(crate) fn begin_turn(&self) -> CancellationToken {
        let cancellation = CancellationToken::new();
        self.0.lock().cancellation = cancellation.clone();
        cancellation
    }
}
