//! The short requests that a small model is sent, each without the conversation, and the calls made for it.

use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zizou_providers::{Assistant, Message, Reply, Request, ToolCall, Window, estimate_tokens};

use super::shelf::Shelf;
use crate::attempt::Attempt;
use crate::call::CallRecord;
use crate::caller::Streaming;
use crate::clip;
use crate::event::Origin;
use crate::log::Thread;
use crate::role::Role;
use crate::stop::Stop;
use crate::strategy::TurnContext;

const CHOICE_WINDOW: Window = Window::Fixed(150);
const ANSWER_WINDOW: Window = Window::Fixed(600);
const EXPLANATION_WINDOW: Window = Window::Fixed(90);
const MAX_GOAL_BYTES: usize = 2_000;
const MAX_FAILURE_BYTES: usize = 600;

pub(super) struct Guide<'a> {
    pub(super) turn: &'a TurnContext,
    pub(super) role: &'a Role,
    pub(super) goal: &'a str,
    /// The end of the output of the check that earlier drafts failed.
    failure: Option<String>,
    output_tokens: AtomicU64,
    system: String,
    recap: String,
}

impl<'a> Guide<'a> {
    pub(super) fn new(turn: &'a TurnContext, role: &'a Role, goal: &'a str, thread: &Thread) -> Self {
        let recap = thread.recap().map(|recap| recap + "\n\n").unwrap_or_default();
        Self {
            turn,
            role,
            goal,
            failure: None,
            output_tokens: AtomicU64::new(0),
            system: turn.system_prompt(include_str!("system.md")),
            recap,
        }
    }

    /// The files come first, so that the server can keep them from one question to the next.
    pub(super) fn question(&self, files: &str, question: &str) -> [Message; 1] {
        [Message::user(format!("{files}{}Request: {}\n\n{question}", self.recap, self.goal))]
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// What to tell the model of earlier drafts, as a paragraph.
    pub(super) fn failure(&self) -> String {
        self.failure.as_ref().map(|output| format!("An earlier try failed with:\n{output}\n\n")).unwrap_or_default()
    }

    /// About how much the model has written so far.
    pub(super) fn output_tokens(&self) -> u64 {
        self.output_tokens.load(Ordering::Relaxed)
    }

    pub(super) fn request<'r>(&'r self, messages: &'r [Message], window: Window) -> Request<'r> {
        let mut request = Request::new(self.role.stage, &self.system, messages).at(self.role.reasoning);
        request.window = window;
        request
    }

    pub(super) async fn send(&self, request: Request<'_>, streaming: Streaming<'_>) -> Result<Reply, Stop> {
        let reply = self.turn.services.caller.call(&*self.role.model, request, streaming).await?;
        self.output_tokens.fetch_add(estimate_tokens(&reply.message.text), Ordering::Relaxed);
        Ok(reply)
    }

    /// Makes `calls` in the model's name, and returns whether they all worked.
    pub(super) async fn make(&self, calls: Vec<ToolCall>, attempt: &mut Attempt) -> Result<bool, Stop> {
        let earlier = attempt.calls.len();
        if !calls.is_empty() {
            attempt.thread.push(Message::Assistant(Assistant::new("", calls.clone())));
            self.turn.services.dispatcher.dispatch(calls, Origin::Model, self.role, attempt).await?;
        }
        Ok(attempt.calls[earlier..].iter().all(CallRecord::worked))
    }

    /// Runs the project's check. Its output on a failure goes into later requests.
    pub(super) async fn fails_check(&mut self, attempt: &mut Attempt) -> bool {
        let run = self.turn.project_check.try_out(&self.turn.services.dispatcher, self.role, attempt).await;
        let failed = run.filter(|run| !run.passed());
        self.failure = failed.map(|run| clip::tail(&run.output, MAX_FAILURE_BYTES).to_owned());
        self.has_failed()
    }

    /// Has the model fill in an object with these `properties`. `None` if the server did not hold it to them.
    pub(super) async fn choose<T: DeserializeOwned>(
        &self,
        messages: &[Message],
        properties: Value,
    ) -> Result<Option<T>, Stop> {
        self.fill_in(&self.system, messages, properties).await
    }

    /// Like [`choose`](Self::choose), for the request alone. It follows `examples`, which are pairs of a request and
    /// its object in JSON.
    pub(super) async fn choose_by_example<T: DeserializeOwned>(
        &self,
        system: &str,
        examples: &str,
        properties: Value,
    ) -> Result<Option<T>, Stop> {
        let examples: Vec<(String, Value)> = serde_json::from_str(examples).unwrap_or_default();
        let exchange = |(said, object): (String, Value)| [Message::user(said), Message::assistant(object.to_string())];
        let mut messages: Vec<_> = examples.into_iter().flat_map(exchange).collect();
        messages.push(Message::user(clip::middle(self.goal, MAX_GOAL_BYTES)));
        self.fill_in(system, &messages, properties).await
    }

    async fn fill_in<T: DeserializeOwned>(
        &self,
        system: &str,
        messages: &[Message],
        properties: Value,
    ) -> Result<Option<T>, Stop> {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let mut request = self.request(messages, CHOICE_WINDOW);
        request.system = system;
        request.schema = Some(&schema);
        request.temperature = 0.0;
        Ok(serde_json::from_str(&self.send(request, Streaming::Hidden).await?.message.text).ok())
    }

    /// Has the model answer `question` in prose, and returns that exchange with `next` after it.
    pub(super) async fn explain(
        &self,
        files: &str,
        question: &str,
        temperature: f64,
        next: String,
    ) -> Result<Vec<Message>, Stop> {
        let asked = self.question(files, question);
        let mut request = self.request(&asked, EXPLANATION_WINDOW);
        (request.temperature, request.stop) = (temperature, Some("```"));
        let explanation = self.send(request, Streaming::Hidden).await?.message.text;
        Ok([&asked[..], &[Message::assistant(explanation.trim()), Message::user(next)]].concat())
    }

    pub(super) async fn answer(&self, shelf: &Shelf) -> Result<String, Stop> {
        let messages = self.question(&shelf.shown(), "Answer briefly, from the files above.");
        let reply = self.send(self.request(&messages, ANSWER_WINDOW), Streaming::Shown).await?;
        Ok(reply.message.text.trim().to_owned())
    }
}
