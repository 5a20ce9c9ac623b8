//! A lineup in use, and the short questions that its fast model answers.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use zizou_ledger::Stage;
use zizou_providers::{
    Assistant, CallError, ErrorKind, Message, Model, ModelError, Reasoning, Request, SchemaTools, Tier, ToolSpec,
    Window, rescue_calls,
};

use crate::caller::{Caller, Streaming};
use crate::event::Event;
use crate::lineup::Lineup;
use crate::stop::Stop;

/// A local model's room for a route or a verdict, and for a second try. One that runs away costs minutes.
const LOCAL_WINDOWS: [Window; 2] = [Window::Fixed(300), Window::Fixed(1_200)];

/// The failures after which the fast model is not tried again.
const LASTING: [ErrorKind; 4] = [ErrorKind::UnknownModel, ErrorKind::BadKey, ErrorKind::NoCredit, ErrorKind::Rejected];

/// Each of these can call tools, natively or through a schema.
pub(crate) struct Models {
    pub(crate) main: Arc<dyn Model>,
    /// The level that the main model works at.
    pub(crate) reasoning: Reasoning,
    fast: Mutex<Option<Arc<dyn Model>>>,
}

/// A question whose answer is the arguments of one tool.
pub(crate) struct Question<'a> {
    pub(crate) stage: Stage,
    pub(crate) system: &'a str,
    pub(crate) text: &'a str,
    pub(crate) answer: ToolSpec,
}

/// The model, with tool calls through a schema if it has none of its own.
pub(crate) fn with_tools(model: &Arc<dyn Model>) -> Arc<dyn Model> {
    Arc::new(SchemaTools::new(Arc::clone(model)))
}

impl Models {
    pub(crate) fn new(lineup: &Lineup) -> Self {
        let fast = Mutex::new(lineup.fast.as_ref().map(with_tools));
        Self { main: with_tools(&lineup.main), reasoning: lineup.reasoning, fast }
    }

    /// The same models at another level, with what has been learnt of them.
    pub(crate) fn at(&self, reasoning: Reasoning) -> Self {
        Self { main: Arc::clone(&self.main), reasoning, fast: Mutex::new(self.fast.lock().clone()) }
    }

    /// The fast model, or the main one where there is none.
    pub(crate) fn fast(&self) -> Arc<dyn Model> {
        Arc::clone(self.fast.lock().as_ref().unwrap_or(&self.main))
    }

    /// Asks the fast model, or the main one if that fails. `None` if there was no usable answer.
    pub(crate) async fn consult<T: DeserializeOwned>(
        &self,
        caller: &Caller,
        question: Question<'_>,
    ) -> Result<Option<T>, Stop> {
        let messages = [Message::user(question.text)];
        let mut request = Request::new(question.stage, question.system, &messages).at(Reasoning::Low);
        request.tools = std::slice::from_ref(&question.answer);
        request.must_call = true;

        let fast = self.fast.lock().clone();
        if let Some(fast) = fast {
            match whole_answer(caller, &*fast, request).await {
                Ok(message) => return Ok(read_answer(message, &question.answer)),
                Err(CallError::Model(error)) if LASTING.contains(&error.kind) => {
                    caller.log.notice(format!("the main model routes and verifies from here on: {error}"));
                    *self.fast.lock() = None;
                }
                Err(_) => {}
            }
        }
        match whole_answer(caller, &*self.main, request).await {
            Ok(message) => Ok(read_answer(message, &question.answer)),
            Err(CallError::Model(error)) => {
                caller.log.emit(Event::Unanswered { stage: question.stage, kind: error.kind, reason: error.message });
                Ok(None)
            }
            Err(cap) => Err(cap.into()),
        }
    }
}

/// A reply that was cut off is no answer.
async fn whole_answer(caller: &Caller, model: &dyn Model, mut request: Request<'_>) -> Result<Assistant, CallError> {
    let info = model.info();
    let growing = [info.window(request.reasoning)];
    for window in if info.tier == Tier::Local { &LOCAL_WINDOWS[..] } else { &growing } {
        request.window = *window;
        let reply = caller.call(model, request, Streaming::Hidden).await?;
        if !reply.truncated {
            return Ok(reply.message);
        }
    }
    let problem = format!("the answer of {} did not fit {} tokens", info.id, request.window.tokens());
    Err(ModelError::new(ErrorKind::Truncated, problem).into())
}

/// The answer may come as a call, as a call written in the text, or as the bare arguments.
fn read_answer<T: DeserializeOwned>(message: Assistant, tool: &ToolSpec) -> Option<T> {
    let written = rescue_calls(&message.text, std::slice::from_ref(tool)).map(|rescued| rescued.calls);
    let call = message.calls.into_iter().chain(written.unwrap_or_default()).find(|call| tool.answers_to(&call.name));
    let arguments = call.map_or(Value::String(message.text), |call| call.arguments);
    serde_json::from_value(tool.normalise(arguments).ok()?).ok()
}
