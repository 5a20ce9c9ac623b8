//! What every stage works with.

use std::sync::Arc;

use zizou_ledger::Stage;
use zizou_providers::{Assistant, CallError, ErrorKind, Message, Part, ToolSpec, rescue_calls};

use crate::context::{Briefing, Pressure, compact};
use crate::dispatch::Dispatcher;
use crate::models::{Models, Voice};
use crate::outcome::Stop;
use crate::reporter::Reporter;
use crate::thread::Thread;
use crate::{Approver, Event, Origin, Remote};

pub(crate) struct Harness {
    pub(crate) models: Models,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) briefing: Briefing,
    pub(crate) approver: Arc<dyn Approver>,
    pub(crate) reporter: Reporter,
    pub(crate) remote: Remote,
}

/// What a model said, and where any calls in it came from.
pub(crate) struct Said {
    pub(crate) message: Assistant,
    pub(crate) origin: Origin,
}

impl Harness {
    /// The thread's next reply by native tool calling, or `None` if the model has none.
    pub(crate) async fn native_reply(
        &mut self,
        thread: &mut Thread,
        stage: Stage,
        role: &str,
        tools: &[ToolSpec],
    ) -> Result<Option<Said>, Stop> {
        let system = self.briefing.system_prompt(role);
        let mut dropped_reasoning = false;
        while self.models.has_native_tools() {
            let fixed_tokens = self.request_tokens(&system, tools);
            compact(self, thread, fixed_tokens, Pressure::IfNeeded).await?;
            let mut request = self.models.request(stage, &system, thread.messages());
            request.tools = tools;
            let error = match self.models.ask(request, Voice::Aloud).await {
                Ok(reply) => {
                    let counted = reply.tokens.map_or(0, |tokens| tokens.prompt());
                    thread.uncounted_tokens = counted.saturating_sub(request.estimated_tokens());
                    return Ok(Some(with_written_calls(reply.message, tools)));
                }
                Err(CallError::Model(error)) => error,
                Err(cap) => return Err(cap.into()),
            };
            match error.kind {
                ErrorKind::NoTools => self.models.give_up_native_tools(),
                ErrorKind::StaleReasoning if !dropped_reasoning => {
                    dropped_reasoning = true;
                    thread.rewrite(|_, anchor| anchor);
                }
                ErrorKind::ContextOverflow if compact(self, thread, fixed_tokens, Pressure::Refused).await? => {}
                _ => return Err(Stop::Provider(error)),
            }
        }
        Ok(None)
    }

    /// Enters a reply in the thread and the event stream.
    pub(crate) fn record(&self, thread: &mut Thread, message: &Assistant) {
        self.reporter.emit(Event::Message { text: message.text.trim().to_owned() });
        if !message.text.trim().is_empty() || !message.calls.is_empty() {
            thread.push(Message::Assistant(message.clone()));
        }
    }

    /// Closes a round of calls, and adds what came up meanwhile: a folder's conventions, or the user's words.
    pub(crate) fn end_round(&mut self, thread: &mut Thread) {
        thread.settle();
        for path in self.dispatcher.take_visited() {
            if let Some(conventions) = self.briefing.conventions_near(&path) {
                thread.push(Message::user(conventions));
            }
        }
        for text in self.remote.take_queued() {
            self.reporter.emit(Event::Prompt { text: text.clone() });
            let mut parts = self.briefing.attachments(&text, &self.models);
            parts.push(Part::Text(text.clone()));
            thread.amend(&text, parts);
        }
    }

    fn request_tokens(&self, system: &str, tools: &[ToolSpec]) -> u64 {
        let mut request = self.models.request(Stage::Build, system, &[]);
        request.tools = tools;
        request.estimated_tokens() + request.window.tokens().min(self.models.info().context / 4)
    }
}

fn with_written_calls(message: Assistant, tools: &[ToolSpec]) -> Said {
    match message.calls.is_empty().then(|| rescue_calls(&message.text, tools)).flatten() {
        Some(rescued) => Said { message: Assistant::new(rescued.text, rescued.calls), origin: Origin::Fallback },
        None => Said { message, origin: Origin::Model },
    }
}
