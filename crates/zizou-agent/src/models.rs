//! The session's models, behind the metered client.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use zizou_ledger::{Ledger, Stage};
use zizou_providers::{
    CallError, Client, Delta, ErrorKind, Message, Model, ModelInfo, ModelName, Progress, Reasoning, Reply, Request,
    ToolCall, ToolSpec, Uncappable, Window, rescue_calls,
};

use crate::Event;
use crate::constrained;
use crate::outcome::Stop;
use crate::reporter::Reporter;

/// Room for a route or a verdict, with its reason.
const SHORT_ANSWER: Window = Window::Fixed(300);

/// The failures after which the fast model is not tried again.
const LASTING: [ErrorKind; 5] =
    [ErrorKind::UnknownModel, ErrorKind::BadKey, ErrorKind::NoCredit, ErrorKind::NoTools, ErrorKind::Rejected];

/// The models that a session uses.
#[derive(Clone)]
#[non_exhaustive]
pub struct Lineup {
    /// Plans, builds and answers.
    pub main: Arc<dyn Model>,
    /// Routes and verifies. Without one, or when it fails, the main model does.
    pub fast: Option<Arc<dyn Model>>,
    /// The level that the main model works at.
    pub reasoning: Reasoning,
    /// What the settings called the main model, and the id that this came to.
    pub(crate) chosen: Option<(ModelName, String)>,
}

impl Lineup {
    /// One model for every stage, at the default level.
    pub fn new(model: impl Model + 'static) -> Self {
        Self { main: Arc::new(model), fast: None, reasoning: Reasoning::default(), chosen: None }
    }

    /// What a resumed session should ask for, unless `main` has been replaced since.
    pub(crate) fn name(&self) -> Option<&ModelName> {
        self.chosen.as_ref().filter(|(_, id)| *id == self.main.info().id).map(|(name, _)| name)
    }
}

impl fmt::Debug for Lineup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lineup").field("main", &self.main.info().id).finish_non_exhaustive()
    }
}

/// What the user sees of a reply as it streams.
#[derive(Clone, Copy)]
pub(crate) enum Voice<'a> {
    Aloud,
    Silent,
    Drafting { path: &'a str },
}

pub(crate) struct Models {
    pub(crate) lineup: Lineup,
    pub(crate) ledger: Ledger,
    /// Replaces the reasoning level's starting window.
    window: Option<u64>,
    /// The model whose server turned out to have no native tool calling.
    found_without_tools: Option<String>,
    client: Client,
    reporter: Reporter,
}

impl Models {
    pub(crate) fn new(lineup: Lineup, ledger: Ledger, window: Option<u64>, reporter: Reporter) -> Self {
        Self { lineup, client: Client::new(ledger.clone()), ledger, window, found_without_tools: None, reporter }
    }

    pub(crate) fn info(&self) -> &ModelInfo {
        self.lineup.main.info()
    }

    pub(crate) fn check_priced(&self, lineup: &Lineup) -> Result<(), Uncappable> {
        self.client.check_priced(lineup.main.info())
    }

    pub(crate) fn has_native_tools(&self) -> bool {
        self.calls_natively(self.info())
    }

    pub(crate) fn give_up_native_tools(&mut self) {
        let id = self.info().id.clone();
        self.reporter.notice(format!("{id} has no native tool calling, so its replies are constrained by a schema"));
        self.found_without_tools = Some(id);
    }

    /// About how many bytes of text fill one `share`th of the window.
    pub(crate) fn bytes_in(&self, share: u64) -> usize {
        usize::try_from(self.info().context.saturating_mul(3) / share).unwrap_or(usize::MAX)
    }

    /// A request at the session's level.
    pub(crate) fn request<'a>(&self, stage: Stage, system: &'a str, messages: &'a [Message]) -> Request<'a> {
        let mut request = Request::new(stage, system, messages).at(self.lineup.reasoning);
        request.window = self.window.map_or(request.window, Window::Growing);
        request
    }

    pub(crate) async fn ask(&self, request: Request<'_>, voice: Voice<'_>) -> Result<Reply, CallError> {
        self.call(&*self.lineup.main, request, voice).await
    }

    /// Has the fast model fill in one tool's arguments. `None` if it gave nothing usable.
    pub(crate) async fn consult(
        &mut self,
        stage: Stage,
        system: &str,
        question: &str,
        tool: &ToolSpec,
    ) -> Result<Option<Value>, Stop> {
        let messages = [Message::user(question)];
        let mut request = Request::new(stage, system, &messages).at(Reasoning::Low);
        request.window = SHORT_ANSWER;
        if let Some(fast) = self.lineup.fast.clone() {
            match self.fill_in(&*fast, request, tool).await {
                Ok(arguments) => return Ok(arguments),
                Err(CallError::Model(error)) if LASTING.contains(&error.kind) => {
                    self.reporter.notice(format!("the main model routes and verifies from here on: {error}"));
                    self.lineup.fast = None;
                }
                Err(_) => {}
            }
        }
        let main = self.lineup.main.clone();
        let mut answer = self.fill_in(&*main, request, tool).await;
        if matches!(&answer, Err(CallError::Model(error)) if error.kind == ErrorKind::NoTools) {
            self.give_up_native_tools();
            answer = self.fill_in(&*main, request, tool).await;
        }
        match answer {
            Err(CallError::Model(error)) => {
                self.reporter.emit(Event::Unanswered { stage, kind: error.kind, reason: error.message });
                Ok(None)
            }
            other => Ok(other?),
        }
    }

    async fn fill_in(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        tool: &ToolSpec,
    ) -> Result<Option<Value>, CallError> {
        let (tools, schema) = (std::slice::from_ref(tool), constrained::short_call_schema(tool));
        let mut request = request;
        let is_native = self.calls_natively(model.info());
        if is_native {
            request.tools = tools;
        } else {
            request.schema = Some(&schema);
        }
        let Reply { message, .. } = self.call(model, request, Voice::Silent).await?;
        let written = rescue_calls(&message.text, tools).map(|rescued| rescued.calls).unwrap_or_default();
        let is_wanted = |call: &ToolCall| tool.answers_to(&call.name);
        let arguments = message.calls.into_iter().chain(written).find(is_wanted).map(|call| call.arguments);
        let Ok(mut arguments) = tool.normalise(arguments.unwrap_or(Value::String(message.text))) else {
            return Ok(None);
        };
        if !is_native {
            constrained::mark_cut_texts(&mut arguments);
        }
        Ok(Some(arguments))
    }

    fn calls_natively(&self, info: &ModelInfo) -> bool {
        info.tools && self.found_without_tools.as_ref() != Some(&info.id)
    }

    async fn call(&self, model: &dyn Model, request: Request<'_>, voice: Voice<'_>) -> Result<Reply, CallError> {
        let mut observe = |progress: Progress<'_>| {
            let event = match (progress, voice) {
                (Progress::Sending(request), _) => {
                    self.reporter.log_request(&model.info().id, request);
                    Event::Calling { stage: request.stage }
                }
                (Progress::Delta(Delta::Text(text)), Voice::Aloud) => Event::Text { text: text.to_owned() },
                (Progress::Delta(Delta::Text(text)), Voice::Drafting { path }) => {
                    Event::Drafting { path: path.to_owned(), text: text.to_owned() }
                }
                (Progress::Delta(Delta::Reasoning(text)), _) => Event::Reasoning { text: text.to_owned() },
                (Progress::Delta(Delta::Warning(text)), _) => Event::Notice { text: text.to_owned() },
                (Progress::Retrying { reason, wait, .. }, _) => {
                    Event::Retrying { reason: reason.to_owned(), wait_ms: wait.as_millis() as u64 }
                }
                (Progress::Recorded(call), _) => Event::Usage { call: call.clone() },
                _ => return,
            };
            self.reporter.emit(event);
        };
        let reply = self.client.call(model, request, &mut observe).await?;
        if !matches!(voice, Voice::Aloud) {
            self.reporter.log_reply(&reply.message.text);
        }
        Ok(reply)
    }
}
