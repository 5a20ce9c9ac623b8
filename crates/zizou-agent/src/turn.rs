//! A turn in progress, and the handle that reaches it from elsewhere.

use std::fmt;
use std::future::poll_fn;
use std::mem;
use std::sync::Arc;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::{Event, Outcome, TurnError};

/// The work on one prompt. It advances only while [`next`](Self::next) or [`outcome`](Self::outcome)
/// is awaited. Dropping it stops the work, and leaves the session fit for another prompt.
#[must_use = "a turn does nothing until it is awaited"]
pub struct Turn<'s> {
    work: MaybeDone<BoxFuture<'s, Result<Outcome, TurnError>>>,
    events: UnboundedReceiver<Event>,
}

impl<'s> Turn<'s> {
    pub(crate) fn new(work: BoxFuture<'s, Result<Outcome, TurnError>>, events: UnboundedReceiver<Event>) -> Self {
        Self { work: maybe_done(work), events }
    }

    /// The next event, or `None` once the turn is over. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        poll_fn(|context| {
            if let Ok(event) = self.events.try_recv() {
                return Poll::Ready(Some(event));
            }
            match self.work.poll_unpin(context) {
                Poll::Ready(()) => Poll::Ready(self.events.try_recv().ok()),
                Poll::Pending => self.events.poll_recv(context),
            }
        })
        .await
    }

    /// Runs the turn to its end, skipping any events that are left.
    pub async fn outcome(self) -> Result<Outcome, TurnError> {
        drop(self.events);
        match self.work {
            MaybeDone::Future(work) => work.await,
            MaybeDone::Done(outcome) => outcome,
            MaybeDone::Gone => unreachable!("the outcome is taken only here"),
        }
    }
}

impl fmt::Debug for Turn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}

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
