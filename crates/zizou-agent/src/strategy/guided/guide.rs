//! The short requests that a small model is sent, each without the conversation.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zizou_providers::{Message, Reply, Request, Window};

use super::shelf::Shelf;
use crate::caller::Streaming;
use crate::log::Thread;
use crate::role::Role;
use crate::stop::Stop;
use crate::strategy::TurnContext;

const CHOICE_WINDOW: Window = Window::Fixed(150);
const ANSWER_WINDOW: Window = Window::Fixed(600);

pub(super) struct Guide<'a> {
    pub(super) turn: &'a TurnContext,
    pub(super) role: &'a Role,
    pub(super) goal: &'a str,
    /// The end of the output of the check that earlier drafts failed.
    pub(super) failure: Option<String>,
    system: String,
    recap: String,
}

impl<'a> Guide<'a> {
    pub(super) fn new(turn: &'a TurnContext, role: &'a Role, goal: &'a str, thread: &Thread) -> Self {
        let recap = thread.recap().map(|recap| recap + "\n\n").unwrap_or_default();
        Self { turn, role, goal, failure: None, system: turn.system_prompt(include_str!("system.md")), recap }
    }

    /// The files come first, so that the server can keep them from one question to the next.
    pub(super) fn question(&self, files: &str, question: &str) -> [Message; 1] {
        [Message::user(format!("{files}{}Request: {}\n\n{question}", self.recap, self.goal))]
    }

    pub(super) fn request<'r>(&'r self, messages: &'r [Message], window: Window) -> Request<'r> {
        let mut request = Request::new(self.role.stage, &self.system, messages).at(self.role.reasoning);
        request.window = window;
        request
    }

    pub(super) async fn send(&self, request: Request<'_>, streaming: Streaming<'_>) -> Result<Reply, Stop> {
        Ok(self.turn.services.caller.call(&*self.role.model, request, streaming).await?)
    }

    /// Has the model fill in an object with these `properties`. `None` if the server did not hold it to them.
    pub(super) async fn choose<T: DeserializeOwned>(
        &self,
        system: Option<&str>,
        messages: &[Message],
        properties: Value,
    ) -> Result<Option<T>, Stop> {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let mut request = self.request(messages, CHOICE_WINDOW);
        request.system = system.unwrap_or(request.system);
        request.schema = Some(&schema);
        request.temperature = 0.0;
        Ok(serde_json::from_str(&self.send(request, Streaming::Hidden).await?.message.text).ok())
    }

    pub(super) async fn answer(&self, shelf: &Shelf) -> Result<String, Stop> {
        let messages = self.question(&shelf.shown(), "Answer briefly, from the files above.");
        let reply = self.send(self.request(&messages, ANSWER_WINDOW), Streaming::Shown).await?;
        Ok(reply.message.text.trim().to_owned())
    }
}
