//! Ollama's native chat API, the only one of its APIs that can set the context window.

use serde_json::{Value, json};

use super::{Decoder, Outgoing, chat, drop_unset, emit_reasoning, emit_text, ended_early, items, split_prompt, text};
use crate::{Assistant, Delta, Message, ModelError, Part, Reply, Sink, ToolCall};

pub(super) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let mut options = json!({
        // Always the same: a change makes the server load the model again.
        "num_ctx": outgoing.info.context,
        "num_predict": request.window.tokens(),
        "temperature": outgoing.temperature(),
        "stop": request.stop.map(|stop| [stop]),
    });
    drop_unset(&mut options);
    let mut body = json!({
        "model": outgoing.model,
        "stream": true,
        // Otherwise a long prompt silently loses its oldest messages, the user's request among them.
        "truncate": false,
        "options": options,
        "think": outgoing.effort(),
        "format": request.schema,
        "tools": request.tools.iter().map(chat::tool).collect::<Value>(),
    });
    body["messages"] = messages(outgoing).into();
    body
}

fn messages(outgoing: &Outgoing<'_>) -> Vec<Value> {
    let request = outgoing.request;
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    for message in request.messages {
        match message {
            Message::User(parts) => messages.push(user(outgoing, parts)),
            Message::Assistant(said) => messages.push(assistant(outgoing, said)),
            Message::Results(results) => messages.extend(results.iter().map(|result| {
                json!({"role": "tool", "tool_name": result.name, "tool_call_id": result.call_id, "content": result.content()})
            })),
        }
    }
    messages.extend(request.prefill.map(|prefill| json!({"role": "assistant", "content": prefill})));
    for message in &mut messages {
        drop_unset(message);
    }
    messages
}

fn user(outgoing: &Outgoing<'_>, parts: &[Part]) -> Value {
    let parts = outgoing.parts(parts);
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for part in &parts {
        match part.as_ref() {
            Part::Text(text) => texts.push(text.as_str()),
            Part::Image { data, .. } => images.push(data),
        }
    }
    json!({"role": "user", "content": texts.join("\n\n"), "images": images})
}

fn assistant(outgoing: &Outgoing<'_>, said: &Assistant) -> Value {
    let calls = said.calls.iter().map(
        |call| json!({"id": call.id, "function": {"name": call.portable_name(), "arguments": call.arguments_object()}}),
    );
    json!({
        "role": "assistant",
        "content": said.text,
        "thinking": outgoing.native(said),
        "tool_calls": calls.collect::<Value>(),
    })
}

#[derive(Default)]
pub(super) struct Stream {
    reply: Reply,
    thinking: String,
    ended: bool,
}

impl Decoder for Stream {
    fn read(&mut self, line: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        let message = &line["message"];
        self.thinking.push_str(text(&message["thinking"]));
        emit_reasoning(text(&message["thinking"]), sink);
        emit_text(&mut self.reply.message.text, text(&message["content"]), sink);
        for call in items(&message["tool_calls"]) {
            let function = &call["function"];
            let call = ToolCall::received(call["id"].as_str(), text(&function["name"]), function["arguments"].clone());
            self.reply.message.calls.push(call);
            sink(Delta::Call);
        }
        if line["done"] == true {
            let output = line["eval_count"].as_u64().unwrap_or(0);
            self.reply.tokens =
                split_prompt(&line["prompt_eval_count"], &line["prompt_eval_cached_count"], &Value::Null, output);
            self.reply.truncated = line["done_reason"] == "length";
            self.ended = true;
        }
        Ok(self.ended)
    }

    fn parts(&self) -> usize {
        self.reply.message.calls.len()
    }

    fn finish(self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        if !self.ended {
            return Err(ended_early());
        }
        Ok((self.reply, (!self.thinking.is_empty()).then_some(self.thinking.into())))
    }
}
