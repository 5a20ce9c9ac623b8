//! The points at which a hook is heard, and what it can say.

use std::fmt;
use std::path::Path;

use async_trait::async_trait;
use auto_impl::auto_impl;
use serde_json::Value;
use zizou_tools::Output;

use super::Dispatcher;
use super::observe::{Claim, Snapshot};
use crate::attempt::Attempt;
use crate::call::{Call, CallStatus};
use crate::role::Role;
use crate::stop::Stop;

/// Watches a session, and may steer it. Every default lets it go on.
///
/// Zizou's own guards and the user's hook scripts are hooks too. A hook hears the calls of the builder, the planner
/// and every subagent, and may be called for several subagents at once. Any method that returns [`Advice`] can
/// [`halt`](Advice::halt).
#[async_trait]
#[auto_impl(Arc, Box)]
pub trait Hook: Send + Sync {
    /// The session has come to a moment at which there is nothing to decide.
    async fn on_moment(&self, _moment: Moment, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }

    /// The user has sent a prompt. To [`block`](Advice::block) it keeps it from every model.
    async fn on_prompt(&self, _prompt: &str, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }

    /// The model has asked for a call. A hook can [`block`](Advice::block) it, [`allow`](Advice::allow) it,
    /// [`ask`](Advice::ask) about it or [change its arguments](Advice::with_arguments).
    async fn before_call(&self, _call: &Call, _context: &mut HookContext<'_>) -> Advice {
        Advice::default()
    }

    /// The user is about to be asked whether a call may run. A hook can [`allow`](Advice::allow) it or
    /// [`block`](Advice::block) it in their place.
    async fn before_question(&self, _call: &Call, _context: &mut HookContext<'_>) -> Advice {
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

/// A point in a session's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// A new session is about to handle its first prompt.
    Start,
    /// A saved session is about to handle its first prompt since it was opened again.
    Resume,
    /// A subagent is about to be given its task.
    SubagentStart,
    /// The conversation is about to be shortened.
    #[non_exhaustive]
    BeforeCompaction {
        /// Whether the user asked for that.
        was_asked: bool,
    },
    /// The conversation has been shortened.
    #[non_exhaustive]
    AfterCompaction {
        /// Whether the user asked for that.
        was_asked: bool,
    },
    /// The session is being [closed](crate::Session::close).
    End,
}

/// A reply that would end the model's work.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Answer<'a> {
    /// What the model said.
    pub text: &'a str,
    /// How many answers hooks have sent back before this one.
    pub sent_back: usize,
}

/// What a hook can see and do.
pub struct HookContext<'a> {
    pub(crate) dispatcher: &'a Dispatcher,
    pub(crate) role: &'a Role,
    pub(crate) attempt: &'a mut Attempt,
}

impl HookContext<'_> {
    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        self.attempt.workspace.root()
    }

    /// The name of the subagent that is working, if one is.
    pub fn subagent(&self) -> Option<&str> {
        self.role.subagent.as_deref()
    }

    /// Adds `text` to the next message that the model is sent.
    pub fn tell_model(&mut self, text: impl Into<String>) {
        self.attempt.thread.note_text(text);
    }

    /// Shows `text` to the user, as a notice.
    pub fn tell_user(&self, text: impl Into<String>) {
        self.dispatcher.log.notice(text);
    }

    /// Does `work`, and makes whatever changes in the workspace meanwhile a part of the step, so that verification
    /// sees it and undo covers it.
    pub async fn track<T>(&mut self, work: impl Future<Output = T>) -> T {
        let _writing = self.dispatcher.writing.lock().await;
        let context = self.attempt.context();
        let snapshot = Snapshot::take(&self.attempt.workspace).await;
        let result = self.dispatcher.observe(snapshot, &context, Claim::All, work).await;
        self.attempt.changes.add(context.changes());
        result
    }
}

impl fmt::Debug for HookContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HookContext").field("root", &self.root()).finish_non_exhaustive()
    }
}

/// What a hook says. The default is to go on.
///
/// Where hooks differ, a block beats a question, and a question beats an allowance.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Advice {
    ruling: Ruling,
    halt: Option<Stop>,
    pub(super) arguments: Option<Value>,
}

/// What hooks have said of one thing, from the weakest to the strongest.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ruling {
    #[default]
    GoOn,
    Allow,
    Ask,
    Block(String),
}

impl Advice {
    /// Keeps the thing from happening. Whoever wanted it is told the reason.
    pub fn block(reason: impl Into<String>) -> Self {
        Self { ruling: Ruling::Block(reason.into()), ..Self::default() }
    }

    /// Lets a call run without a question. Deny rules, the mode and the sandbox still hold, and the user is still
    /// asked about a call with a [`Caution`](zizou_tools::Caution), such as one that reads a secret.
    pub fn allow() -> Self {
        Self { ruling: Ruling::Allow, ..Self::default() }
    }

    /// Has the user asked about a call, even if a rule allows it.
    pub fn ask() -> Self {
        Self { ruling: Ruling::Ask, ..Self::default() }
    }

    /// Ends the turn, or the work of the subagent. The user is told the reason.
    pub fn halt(reason: impl Into<String>) -> Self {
        Self::stop(Stop::Limit(reason.into()))
    }

    /// Ends the work of a model that is getting nowhere. Another model may take it over.
    pub(crate) fn give_up(reason: &str) -> Self {
        Self::stop(Stop::Stuck(reason.to_owned()))
    }

    pub(crate) fn stop(stop: Stop) -> Self {
        Self { halt: Some(stop), ..Self::default() }
    }

    /// Runs the call with these arguments in place of the model's. Permissions are judged on the new ones.
    pub fn with_arguments(self, arguments: Value) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    /// Stops the work if the hook said to, and otherwise gives its ruling.
    pub(super) fn into_ruling(self) -> Result<Ruling, Stop> {
        match self.halt {
            Some(stop) => Err(stop),
            None => Ok(self.ruling),
        }
    }
}
