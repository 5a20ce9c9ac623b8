//! A model that says what a test tells it to.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use zizou_ledger::{Stage, Tariff, Tokens};

use crate::{Delta, ErrorKind, Message, Model, ModelError, ModelInfo, Reply, Request, Sink, Tier, ToolSpec};

/// A model with a list of replies for each stage, for testing code that uses a model.
///
/// A stage that has run out of replies fails with [`ErrorKind::Rejected`], unless the model is
/// [`strict`](Self::strict). Clones share the script and the record of requests, so keep one to inspect.
#[derive(Clone, Debug)]
pub struct ScriptedModel {
    info: ModelInfo,
    state: Arc<Mutex<Script>>,
}

#[derive(Debug, Default)]
struct Script {
    answers: BTreeMap<Stage, VecDeque<Result<Reply, ModelError>>>,
    seen: Vec<SeenRequest>,
    is_strict: bool,
    /// Kept because a runtime swallows the panic of a spawned task.
    ran_out: Option<Stage>,
}

impl Drop for Script {
    fn drop(&mut self) {
        if !self.is_strict || thread::panicking() {
            return;
        }
        if let Some(stage) = self.ran_out {
            panic!("the script ran out of replies for the {stage} stage");
        }
        self.answers.retain(|_, answers| !answers.is_empty());
        assert!(self.answers.is_empty(), "the script has replies left over: {:#?}", self.answers);
    }
}

/// A request that a [`ScriptedModel`] received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SeenRequest {
    /// What the call was for.
    pub stage: Stage,
    /// The system prompt.
    pub system: String,
    /// The conversation.
    pub messages: Vec<Message>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// The schema that the reply had to match.
    pub schema: Option<Value>,
    /// The limit on the reply, in tokens.
    pub window: u64,
    /// The text that the reply was to open with.
    pub prefill: Option<String>,
    /// The text that was to end the reply.
    pub stop: Option<String>,
}

impl SeenRequest {
    /// The text of every message.
    pub fn text(&self) -> String {
        self.messages.iter().map(Message::text).collect::<Vec<_>>().join("\n\n")
    }

    /// The text of the last message.
    pub fn last(&self) -> String {
        self.messages.last().map(Message::text).unwrap_or_default()
    }
}

impl ScriptedModel {
    /// A free, local model with native tools and nothing to say yet.
    pub fn new() -> Self {
        let info = ModelInfo { tier: Tier::Local, tariff: Some(Tariff::default()), ..ModelInfo::new("scripted:model") };
        Self { info, state: Arc::default() }
    }

    /// Like [`new`](Self::new), but the script must be used exactly.
    ///
    /// # Panics
    ///
    /// When a stage has run out of replies, and when the last clone is dropped with replies left over.
    pub fn strict() -> Self {
        let model = Self::new();
        model.state.lock().is_strict = true;
        model
    }

    /// Changes the model's limits, abilities or prices.
    #[must_use]
    pub fn with_info(mut self, change: impl FnOnce(&mut ModelInfo)) -> Self {
        change(&mut self.info);
        self
    }

    /// Adds a reply to a stage's list.
    #[must_use]
    pub fn then(self, stage: Stage, reply: Reply) -> Self {
        self.push(stage, Ok(reply));
        self
    }

    /// Adds a reply or a failure to a stage's list, on a model that is already in use.
    pub fn push(&self, stage: Stage, answer: Result<Reply, ModelError>) {
        self.state.lock().answers.entry(stage).or_default().push_back(answer);
    }

    /// The requests received so far, oldest first.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.state.lock().seen.clone()
    }
}

impl Default for ScriptedModel {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Model for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn respond(&self, request: &Request<'_>, sink: &mut Sink<'_>) -> Result<Reply, ModelError> {
        let mut script = self.state.lock();
        script.seen.push(SeenRequest {
            stage: request.stage,
            system: request.system.to_owned(),
            messages: request.messages.to_vec(),
            tools: request.tools.to_vec(),
            schema: request.schema.cloned(),
            window: request.window.tokens(),
            prefill: request.prefill.map(str::to_owned),
            stop: request.stop.map(str::to_owned),
        });
        let Some(answer) = script.answers.get_mut(&request.stage).and_then(VecDeque::pop_front) else {
            let message = format!("the script has no more replies for the {} stage", request.stage);
            script.ran_out = Some(request.stage);
            let last = request.messages.last().map(Message::text).unwrap_or_default();
            assert!(!script.is_strict, "{message}; the last message was:\n{last}");
            return Err(ModelError::new(ErrorKind::Rejected, message));
        };
        drop(script);

        let mut reply = answer?;
        if !reply.message.text.is_empty() {
            sink(Delta::Text(&reply.message.text));
        }
        let output = Message::Assistant(reply.message.clone()).estimated_tokens();
        reply.tokens.get_or_insert_with(|| Tokens::new(request.estimated_tokens(), output));
        Ok(reply)
    }
}
