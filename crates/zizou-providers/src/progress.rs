//! What the client tells its caller while a call runs.

use std::time::Duration;

use zizou_ledger::Call;

use crate::{Delta, Request};

/// What happens during a call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// This request is about to be sent.
    Sending(&'a Request<'a>),
    /// A piece of the reply arrived.
    Delta(Delta<'a>),
    /// The attempt is void, with whatever it streamed, and another follows.
    #[non_exhaustive]
    Retrying {
        /// Why.
        reason: &'a str,
        /// How long the client waits first.
        wait: Duration,
    },
    /// An attempt was entered in the ledger.
    Recorded(&'a Call),
}

pub(crate) type Observer<'a> = dyn FnMut(Progress<'_>) + Send + 'a;
