//! How long a reply may keep its reader waiting, and how large it may grow.

use std::time::Duration;

use crate::{Delta, ErrorKind, ModelError, ModelInfo, Tier};

/// About two million tokens, which no model writes in one reply.
const MAX_WORDS_BYTES: usize = 8 << 20;
const MAX_PARTS: usize = 4_096;
/// A stream takes a few hundred bytes for each token, and some formats send the whole reply again at the end.
const STREAM_BYTES: u64 = 32 << 20;
const STREAM_BYTES_PER_TOKEN: u64 = 1 << 10;

/// How long a server may go without progress, which keep-alives are not. `None` takes the default for the model's
/// tier. A hosted model that thinks gets twice as long, since it may think in silence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeouts {
    /// Before the first token: 5 minutes hosted, 30 local.
    pub first_token: Option<Duration>,
    /// Between later pieces: 5 minutes hosted, 10 local.
    pub idle: Option<Duration>,
}

/// The limits of one stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub(crate) first_token: Duration,
    pub(crate) idle: Duration,
    pub(crate) bytes: u64,
}

impl Bounds {
    pub(super) fn of_reply(timeouts: Timeouts, info: &ModelInfo, window: u64) -> Self {
        let (first_token, idle) = match info.tier {
            Tier::Local => (30, 10),
            Tier::Hosted if info.thinks => (10, 10),
            Tier::Hosted => (5, 5),
        };
        Self {
            first_token: timeouts.first_token.unwrap_or(Duration::from_mins(first_token)),
            idle: timeouts.idle.unwrap_or(Duration::from_mins(idle)),
            bytes: window.saturating_mul(STREAM_BYTES_PER_TOKEN).saturating_add(STREAM_BYTES),
        }
    }
}

/// What an event did for the reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// The event added nothing, so the timeout is not reset.
    Stalled,
    Advanced,
    Ended,
}

/// Watches a reply's pieces for progress, and for growth past the limits.
#[derive(Default)]
pub(super) struct ReplyMonitor {
    bytes_of_words: usize,
    parts: usize,
    has_advanced: bool,
}

impl ReplyMonitor {
    pub(super) fn see(&mut self, delta: Delta<'_>) {
        match delta {
            Delta::Text(words) | Delta::Reasoning(words) => {
                self.bytes_of_words += words.len();
                // Some gateways keep a connection alive with blanks.
                self.has_advanced |= !words.trim().is_empty();
            }
            Delta::Call => self.has_advanced = true,
            _ => {}
        }
    }

    /// What the pieces since the last step came to, now that the reply has this many calls and other blocks.
    pub(super) fn step(&mut self, parts: usize) -> Result<Step, ModelError> {
        if parts > MAX_PARTS {
            let problem = format!("the reply went past {MAX_PARTS} calls without ending, so it was dropped");
            return Err(ModelError::new(ErrorKind::Rejected, problem));
        }
        if self.bytes_of_words > MAX_WORDS_BYTES {
            return Err(too_large(MAX_WORDS_BYTES as u64));
        }
        // Hidden reasoning has no words, and shows only as one block after another.
        self.has_advanced |= parts > self.parts;
        self.parts = parts;
        Ok(if std::mem::take(&mut self.has_advanced) { Step::Advanced } else { Step::Stalled })
    }
}

pub(super) fn too_large(limit: u64) -> ModelError {
    let problem = format!(
        "the reply went past {} MiB without ending, so it was dropped; the server ignores the output limit",
        limit >> 20
    );
    ModelError::new(ErrorKind::Rejected, problem)
}

pub(super) fn no_progress(time_limit: Duration) -> ModelError {
    let problem = format!("the model made no progress for {time_limit:?}; [timeouts] in config.toml sets that limit");
    ModelError::new(ErrorKind::BrokenStream, problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_block_is_progress_even_without_words() {
        let mut monitor = ReplyMonitor::default();
        let steps = [0, 1, 1, 2].map(|parts| monitor.step(parts).unwrap());
        assert_eq!(steps, [Step::Stalled, Step::Advanced, Step::Stalled, Step::Advanced]);
    }
}
