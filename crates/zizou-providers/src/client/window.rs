//! The output window: it grows when a reply is cut off, shrinks when it is refused, and recovers.

use crate::{ErrorKind, ModelError, ModelInfo, Request, Window};

const WIDENING: u64 = 8;
/// Asked for even when the prompt seems to leave no room, since its size is only estimated.
const SMALLEST: u64 = 256;
/// If this is refused too, the window is not what is wrong.
const SMALLEST_SHRUNK: u64 = 512;
const LONGEST_HOLD: u32 = 32;

/// What a session has found out about one model's window.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WindowHistory {
    /// A reply needed at least this many tokens.
    needed: u64,
    /// The model has been seen to reason, whatever the model file says.
    thinks: bool,
    /// The provider allows no more than this for now.
    allowed: Option<u64>,
    /// For how many calls `allowed` applies. This doubles each time that the provider refuses again.
    hold: u32,
    calls_held: u32,
}

/// The window of one call, over its attempts.
pub(super) struct Sizing<'a> {
    info: &'a ModelInfo,
    request: &'a Request<'a>,
    /// The largest window that the model has, and that fits beside the prompt.
    ceiling: u64,
    history: WindowHistory,
    /// The widest window that cut the reply off.
    cut_at: u64,
    was_refused: bool,
}

impl<'a> Sizing<'a> {
    pub(super) fn new(info: &'a ModelInfo, request: &'a Request<'a>, history: WindowHistory) -> Self {
        let free = info.context.saturating_sub(request.estimated_tokens());
        let ceiling = info.max_output.min(free.max(SMALLEST));
        Self { info, request, ceiling, history, cut_at: 0, was_refused: false }
    }

    pub(super) fn tokens(&self) -> u64 {
        let thinks = self.info.thinks || self.history.thinks;
        let thinking = if thinks { self.request.reasoning.room_to_think() } else { 0 };
        let wanted = match self.request.window {
            Window::Growing(tokens) => tokens.saturating_add(thinking).max(self.history.needed),
            Window::Fixed(tokens) => tokens.saturating_add(thinking),
        };
        wanted.min(self.history.allowed.unwrap_or(u64::MAX)).min(self.ceiling)
    }

    /// The reply was cut off. Says whether there is a wider window to try.
    pub(super) fn widen(&mut self, reasoned: bool) -> bool {
        self.cut_at = self.tokens();
        self.history.thinks |= reasoned;
        if matches!(self.request.window, Window::Growing(_)) {
            self.history.needed = self.history.needed.max(self.cut_at.saturating_mul(WIDENING));
        }
        // What an earlier call was refused may be allowed by now.
        if !self.was_refused {
            self.history.allowed = None;
        }
        self.tokens() > self.cut_at
    }

    /// Says whether `error` blames the window, and there is a smaller one to try.
    pub(super) fn shrink(&mut self, error: &ModelError) -> bool {
        let smaller = smaller_window(error, self.tokens()).filter(|smaller| *smaller > self.cut_at);
        if smaller.is_some() {
            self.history.allowed = smaller;
            self.was_refused = true;
        }
        smaller.is_some()
    }

    /// What the next call should know, now that this one was answered.
    pub(super) fn into_history(self) -> WindowHistory {
        let mut history = self.history;
        if self.was_refused {
            history.hold = (history.hold * 2).clamp(1, LONGEST_HOLD);
            history.calls_held = 0;
        } else if history.allowed.is_some() {
            history.calls_held += 1;
            if history.calls_held >= history.hold {
                history.allowed = None;
            }
        }
        history
    }

    /// What a refusal comes to when no smaller window is left.
    pub(super) fn refused(&self, error: ModelError) -> ModelError {
        match error.kind {
            ErrorKind::WindowRefused if self.cut_at > 0 && error.message.contains("max_") => {
                let message = format!("the reply did not fit {} tokens, and more is refused: {error}", self.cut_at);
                ModelError::new(ErrorKind::Truncated, message)
            }
            // No smaller window helped, so it is the prompt that leaves no room.
            ErrorKind::WindowRefused => ModelError { kind: ErrorKind::ContextOverflow, ..error },
            _ => error,
        }
    }

    /// The error for a reply that fits no window.
    pub(super) fn too_long(&self) -> ModelError {
        let ModelInfo { id, context, max_output, .. } = self.info;
        let window = self.cut_at;
        let prompt = self.request.estimated_tokens();
        if prompt > context / 2 && context.saturating_sub(prompt) < *max_output {
            let message = format!("the conversation leaves {id} only {window} tokens to reply in; start a new one");
            return ModelError::new(ErrorKind::ContextOverflow, message);
        }
        let message =
            format!("the reply of {id} did not fit its largest window of {window} tokens; ask for a smaller change");
        ModelError::new(ErrorKind::Truncated, message)
    }
}

/// The window to try after `error`: the largest number below this one that the message gives, and else half.
fn smaller_window(error: &ModelError, window: u64) -> Option<u64> {
    let words = error.message.split(|c: char| !c.is_alphanumeric() && c != '_');
    let numbers = words.filter_map(|word| word.parse::<u64>().ok());
    let named = numbers.clone().filter(|number| (SMALLEST_SHRUNK..window).contains(number)).max();
    let half = Some(window / 2).filter(|half| *half >= SMALLEST_SHRUNK);
    match error.kind {
        ErrorKind::WindowRefused => named.or(half),
        ErrorKind::NoCredit if error.message.contains("max_tokens") => named,
        // The server adds the window to the prompt.
        ErrorKind::ContextOverflow if numbers.clone().any(|number| number == window) => {
            let is_the_context_itself = numbers.filter(|number| *number > window).count() < 2;
            half.filter(|_| !is_the_context_itself)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ErrorKind::*;

    #[test]
    fn a_refusal_says_what_to_try() {
        let cases = [
            (WindowRefused, "max_tokens: 32000 > 8192, the most for claude-3-20240307", Some(8_192)),
            (WindowRefused, "max_tokens is too large", Some(16_000)),
            (
                NoCredit,
                "Add credits, or ask for fewer max_tokens. You asked for 32000, but can afford 1500.",
                Some(1_500),
            ),
            (NoCredit, "Add credits, or ask for fewer max_tokens. You can only afford 12.", None),
            (NoCredit, "You have used 9000 of 9000 tokens per day.", None),
            (ContextOverflow, "length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", Some(16_000)),
            (
                ContextOverflow,
                "The context is 32768, but you asked for 40000 (8000, and 32000 to complete)",
                Some(16_000),
            ),
            (ContextOverflow, "prompt is too long: 130000 tokens > 128000 maximum", None),
            (ContextOverflow, "the request (40000 tokens) exceeds the context size (32000 tokens)", None),
        ];
        for (kind, message, smaller) in cases {
            assert_eq!(smaller_window(&ModelError::new(kind, message), 32_000), smaller, "{message}");
        }
    }
}
