//! Whether a failed request is worth another try, and when.

use std::time::Duration;

use crate::{ErrorKind, ModelError};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The wait before the next try, after this many retries. `None` gives up.
pub(super) fn wait(error: &ModelError, retries: u32) -> Option<Duration> {
    let allowed = match error.kind {
        // A server that is down, or a model that fumbles a call, rarely recovers on a third try.
        ErrorKind::Unreachable | ErrorKind::MalformedCall => 2,
        // Each of these tries may be billed.
        ErrorKind::BrokenStream => 5,
        // Limits are by the minute, and these waits add up to just over one.
        ErrorKind::RateLimit | ErrorKind::Overloaded => 7,
        _ => 0,
    };
    let backoff = || (FIRST_WAIT * 2u32.pow(retries)).mul_f64(1.0 + fastrand::f64() / 10.0);
    (retries < allowed).then(|| error.retry_after.unwrap_or_else(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
}

/// Adds the server's wait to the message, if that wait was too long to sit through.
pub(super) fn given_up(mut error: ModelError) -> ModelError {
    if let Some(wait) = error.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
        error.message += &format!(" (the server asks to wait {} minutes; try again then)", wait.as_secs().div_ceil(60));
    }
    error
}
