//! A turn in progress.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, MaybeDone, maybe_done};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::event::Event;
use crate::outcome::{Outcome, TurnError};

/// The work on one prompt. It advances only while [`next`](Self::next) or [`outcome`](Self::outcome)
/// is awaited. Dropping it stops the work, and leaves the session fit for another prompt.
#[must_use = "a turn does nothing until it is awaited"]
pub struct Turn<'s> {
    work: MaybeDone<BoxFuture<'s, Result<Outcome, TurnError>>>,
    events: UnboundedReceiver<Event>,
    cancellation: CancellationToken,
}

impl<'s> Turn<'s> {
    pub(crate) fn new(
        work: BoxFuture<'s, Result<Outcome, TurnError>>,
        events: UnboundedReceiver<Event>,
        cancellation: CancellationToken,
    ) -> Self {
        Self { work: maybe_done(work), events, cancellation }
    }

    /// Runs the turn to its end, passing each event to `show`. It is cancelled when `stop` is ready, even if that
    /// was so before it began.
    pub async fn follow(
        mut self,
        stop: impl Future<Output = ()>,
        mut show: impl FnMut(Event),
    ) -> Result<Outcome, TurnError> {
        let cancellation = self.cancellation.clone();
        let mut stop = pin!(stop);
        loop {
            tokio::select! {
                biased;
                () = &mut stop, if !cancellation.is_cancelled() => cancellation.cancel(),
                event = self.next() => match event {
                    Some(event) => show(event),
                    None => return self.outcome().await,
                },
            }
        }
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
