//! The points at which a hook is heard, and what it can say.

use async_trait::async_trait;
use zizou_tools::Output;

use super::Dispatcher;
use crate::attempt::Attempt;
use crate::call::{Call, CallStatus};
use crate::role::Role;
use crate::stop::Stop;

/// Watches the loop, and may steer it. Every default lets it go on.
#[async_trait]
pub(crate) trait Hook: Send + Sync {
    /// The model has asked for a call. To [`block`](Advice::block) it keeps it from running.
    async fn before_call(&self, _call: &Call, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }

    /// A call that may change files has been allowed, and is about to run.
    async fn before_change(&self, _context: &mut HookContext<'_>) {}

    /// A call has ended, or was not let run. `output` is what the model will be told.
    async fn after_call(
        &self,
        _call: &Call,
        _status: CallStatus,
        _output: &mut Output,
        _context: &mut HookContext<'_>,
    ) -> Advice {
        Advice::default()
    }

    /// Every call of one reply has ended.
    async fn after_round(&self, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }

    /// The model has replied without a call. To [`block`](Advice::block) that sends it back to work.
    async fn on_answer(&self, _answer: &Answer<'_>, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }
}

/// A reply that would end the model's work.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub(crate) struct Answer<'a> {
    /// What the model said.
    pub(crate) text: &'a str,
    /// How many answers hooks have sent back before this one.
    pub(crate) sent_back: usize,
}

/// What a hook can see and do.
pub(crate) struct HookContext<'a> {
    pub(crate) dispatcher: &'a Dispatcher,
    pub(crate) role: &'a Role,
    pub(crate) attempt: &'a mut Attempt,
}

/// What a hook says. The default is to go on.
#[derive(Clone, Debug, Default)]
#[must_use]
pub(crate) struct Advice {
    block: Option<String>,
    halt: Option<String>,
}

impl Advice {
    /// Keeps the thing from happening. The model is told the reason.
    pub(crate) fn block(reason: impl Into<String>) -> Self {
        Self { block: Some(reason.into()), ..Self::default() }
    }

    /// Ends the turn. The user is told the reason.
    pub(crate) fn halt(reason: impl Into<String>) -> Self {
        Self { halt: Some(reason.into()), ..Self::default() }
    }

    /// Stops the work if the hook said to, and otherwise gives its reason for blocking, if it has one.
    pub(super) fn heed(self) -> Result<Option<String>, Stop> {
        match self.halt {
            Some(reason) => Err(Stop::Limit(reason)),
            None => Ok(self.block),
        }
    }
}
