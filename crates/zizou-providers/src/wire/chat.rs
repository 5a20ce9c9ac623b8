//! Chat Completions, as Groq, OpenRouter, most other providers and self-hosted servers speak it.

use serde_json::{Map, Value, json};

use super::{
    Decoder, Outgoing, append, charge, declined, emit_call_progress, emit_reasoning, emit_text, ended_early, items,
    ran_past_context, split_prompt, text, text_to_send,
};
use crate::failure::classify;
use crate::{Assistant, Delta, ErrorKind, Message, ModelError, Part, Reply, Sink, Tier, ToolCall, ToolSpec};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
/// Signatures and the like, which a server puts on a message or a call and wants back in the same place.
pub(super) const OPAQUE_FIELDS: &[&str] = &[
    "extra_content",
    "encrypted_content",
    "provider_specific_fields",
    "reasoning_opaque",
    "reasoning_signature",
    "thinking_blocks",
    "thought_signature",
];

pub(super) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
    let mut body = json!({
        "model": outgoing.model,
        "stream": true,
        "stream_options": {"include_usage": true},
        "max_tokens": request.window.tokens(),
        "temperature": outgoing.temperature(),
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "response_format": request.schema.map(format),
        "stop": request.stop.map(|stop| [stop]),
    });
    body["messages"] = messages(outgoing).into();
    let dialect = outgoing.dialect;
    match dialect.nested_effort {
        true => body["reasoning"] = outgoing.effort().map(|effort| json!({"effort": effort})).into(),
        false => body["reasoning_effort"] = outgoing.effort().into(),
    }
    if dialect.marks_cache_for.as_ref().is_some_and(|vendor| outgoing.model.starts_with(vendor)) {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    body
}

pub(super) fn tool(tool: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
}

fn messages(outgoing: &Outgoing<'_>) -> Vec<Value> {
    let request = outgoing.request;
    let mut messages = Vec::with_capacity(request.messages.len() + 2);
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in request.messages {
        match message {
            Message::User(parts) => messages.push(json!({"role": "user", "content": user(outgoing, parts)})),
            Message::Assistant(said) => messages.push(assistant(outgoing, said)),
            Message::Results(results) => messages.extend(
                results
                    .iter()
                    .map(|result| json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content()})),
            ),
        }
    }
    // Hosted models may refuse a conversation that ends with their own turn.
    if let Some(prefill) = request.prefill.filter(|_| outgoing.info.tier == Tier::Local) {
        messages.push(json!({"role": "assistant", "content": prefill}));
    }
    messages
}

/// A plain string wherever that will do, since not every server takes a list of parts.
fn user(outgoing: &Outgoing<'_>, parts: &[Part]) -> Value {
    let parts = outgoing.parts(parts);
    if let Some(texts) = parts.iter().map(|part| part.as_text()).collect::<Option<Vec<_>>>() {
        return texts.join("\n\n").into();
    }
    let encode = |part: &Part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{media_type};base64,{data}")}})
        }
    };
    parts.iter().map(|part| encode(part)).collect()
}

fn assistant(outgoing: &Outgoing<'_>, said: &Assistant) -> Value {
    let mut message = json!({"role": "assistant", "content": text_to_send(said)});
    if !said.calls.is_empty() {
        let calls = said.calls.iter().map(|call| {
            let function = json!({"name": call.portable_name(), "arguments": call.arguments_object().to_string()});
            json!({"id": call.id, "type": "function", "function": function})
        });
        message["tool_calls"] = calls.collect();
    }
    // Whatever else the server sent goes back under the name that it came in.
    for (field, content) in outgoing.native(said).and_then(Value::as_object).into_iter().flatten() {
        if field != "tool_calls" {
            message[field] = content.clone();
            continue;
        }
        let calls = message.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten();
        for (call, opaque) in calls.zip(items(content)) {
            for (field, content) in opaque.as_object().into_iter().flatten() {
                call[field] = content.clone();
            }
        }
    }
    message
}

#[derive(Default)]
pub(super) struct Stream {
    reply: Reply,
    calls: Vec<PartialCall>,
    /// The reasoning's text, and the field that it came in.
    reasoning: Option<(&'static str, String)>,
    /// OpenRouter's signed form of the reasoning.
    details: Vec<Value>,
    /// The reasoning's text, where it came as parts of the content.
    thinking_parts: String,
    opaque: Map<String, Value>,
    ending: Option<Ending>,
    done: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    opaque: Map<String, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Whole,
    Cut,
    Overflowed,
    Filtered,
    Failed,
}

impl Ending {
    fn of(reason: &str) -> Self {
        match reason.to_lowercase().as_str() {
            "length" | "max_tokens" | "max_output_tokens" | "model_length" => Self::Cut,
            "model_context_window_exceeded" => Self::Overflowed,
            "content_filter" | "refusal" | "safety" | "sensitive" | "prohibited_content" => Self::Filtered,
            "error" | "network_error" | "insufficient_system_resource" | "abort" | "aborted" | "timeout" => {
                Self::Failed
            }
            _ => Self::Whole,
        }
    }
}

impl Stream {
    fn count(&mut self, event: &Value, sink: &mut Sink<'_>) {
        let places = [&event["usage"], &event["x_groq"]["usage"], &event["choices"][0]["usage"]];
        let Some(usage) = places.into_iter().find(|usage| usage.is_object()) else { return };
        let details = &usage["prompt_tokens_details"];
        let places = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
        let cached = places.into_iter().find(|count| count.is_u64()).unwrap_or(&event["timings"]["cache_n"]);
        let count = |field: &str| usage[field].as_u64().unwrap_or(0);
        // Some servers leave reasoning out of the completion, and only the total shows it.
        let output = count("completion_tokens").max(count("total_tokens").saturating_sub(count("prompt_tokens")));
        if let Some(tokens) = split_prompt(&usage["prompt_tokens"], cached, &details["cache_write_tokens"], output) {
            self.reply.tokens = Some(tokens);
            sink(Delta::Usage(tokens));
        }
        self.reply.reported_cost = charge(usage).or(self.reply.reported_cost);
    }

    /// Mistral sends a list of parts, with its reasoning among them.
    fn extend_content(&mut self, content: &Value, sink: &mut Sink<'_>) {
        emit_text(&mut self.reply.message.text, text(content), sink);
        for part in items(content) {
            emit_text(&mut self.reply.message.text, text(&part["text"]), sink);
            let pieces = items(&part["thinking"]).map(|piece| &piece["text"]).chain([&part["thinking"]]);
            for piece in pieces.map(text) {
                self.thinking_parts.push_str(piece);
                emit_reasoning(piece, sink);
            }
        }
    }

    /// What must go back with the message, as fields to lay over it.
    fn native(&mut self) -> Map<String, Value> {
        let mut native = std::mem::take(&mut self.opaque);
        // The plain text of signed reasoning only repeats it.
        if let Some((field, reasoning)) = self.reasoning.take().filter(|_| self.details.is_empty()) {
            native.insert(field.to_owned(), reasoning.into());
        }
        self.details.retain(|detail| !lacks_signature(detail));
        if !self.details.is_empty() {
            native.insert("reasoning_details".to_owned(), std::mem::take(&mut self.details).into());
        }
        if !self.thinking_parts.is_empty() {
            let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": self.thinking_parts}]});
            let answer = text_to_send(&self.reply.message).map(|text| json!({"type": "text", "text": text}));
            native.insert("content".to_owned(), [thinking].into_iter().chain(answer).collect());
        }
        if self.calls.iter().any(|call| !call.opaque.is_empty()) {
            native.insert("tool_calls".to_owned(), self.calls.iter().map(|call| call.opaque.clone()).collect());
        }
        native
    }

    /// Servers leave out `index`, give every call index 0, or leave out `id`; any of these works.
    fn extend_call(&mut self, fragment: &Value, sink: &mut Sink<'_>) {
        let index = fragment["index"].as_u64();
        let id = text(&fragment["id"]);
        let function = &fragment["function"];
        let name = text(&function["name"]);
        let same_index = self.calls.iter().rposition(|call| index.is_none() || call.index == index);
        let continued = same_index.filter(|&position| {
            let call = &self.calls[position];
            let other_id = !id.is_empty() && !call.id.is_empty() && id != call.id;
            let named_again = id.is_empty() && !name.is_empty() && !call.name.is_empty() && is_json(&call.arguments);
            !other_id && !named_again
        });
        let position = continued.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(given);
            }
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(piece) => call.arguments.push_str(piece),
            whole => call.arguments = whole.to_string(),
        }
        keep_opaque(fragment, &mut call.opaque);
        emit_call_progress(if continued.is_some() { text(&function["arguments"]) } else { name }, sink);
    }

    fn extend_detail(&mut self, detail: &Value) {
        let field = match text(&detail["type"]) {
            "reasoning.text" => "text",
            "reasoning.summary" => "summary",
            _ => return self.details.push(detail.clone()),
        };
        match self.details.last_mut().filter(|last| last["type"] == detail["type"] && last["index"] == detail["index"])
        {
            Some(last) => {
                append(&mut last[field], text(&detail[field]));
                for late in ["signature", "format"].into_iter().filter(|late| !text(&detail[late]).is_empty()) {
                    last[late] = detail[late].clone();
                }
            }
            None => self.details.push(detail.clone()),
        }
    }
}

impl Decoder for Stream {
    fn read(&mut self, event: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        self.count(event, sink);
        let choice = &event["choices"][0];
        if let Some(error) = [&event["x_groq"]["error"], &choice["error"]].into_iter().find(|error| !error.is_null()) {
            return Err(classify(None, error));
        }
        // A server that ignores `stream` sends the whole message at once.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            self.reasoning.get_or_insert((field, String::new())).1.push_str(text(&delta[field]));
            emit_reasoning(text(&delta[field]), sink);
        }
        for detail in items(&delta["reasoning_details"]) {
            self.extend_detail(detail);
        }
        keep_opaque(delta, &mut self.opaque);
        self.extend_content(&delta["content"], sink);
        emit_text(&mut self.reply.message.text, text(&delta["refusal"]), sink);
        for fragment in items(&delta["tool_calls"]) {
            self.extend_call(fragment, sink);
        }
        // A gateway reports a call that was cut off as `tool_calls`, and only the upstream's reason shows the cut.
        let reasons = ["finish_reason", "native_finish_reason"].map(|field| text(&choice[field]));
        for reason in reasons.into_iter().filter(|reason| !reason.is_empty()) {
            if self.ending.is_none_or(|ending| ending == Ending::Whole) {
                self.ending = Some(Ending::of(reason));
            }
        }
        // Usage comes after the finish reason.
        Ok(false)
    }

    fn saw_done(&mut self) {
        self.done = true;
    }

    fn only_repeats_truncation(&mut self, error: &Value, sink: &mut Sink<'_>) -> bool {
        self.count(error, sink);
        self.ending == Some(Ending::Cut)
    }

    fn parts(&self) -> usize {
        self.calls.len()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        match self.ending {
            None if !self.done => return Err(ended_early()),
            Some(Ending::Filtered) => return Err(declined("content filter")),
            Some(Ending::Failed) => {
                return Err(ModelError::new(ErrorKind::BrokenStream, "the reply ended in an error"));
            }
            Some(Ending::Overflowed) => {
                return Err(ran_past_context());
            }
            Some(Ending::Cut) => self.reply.truncated = true,
            // With no count to compare with the window, arguments that break off are the only sign.
            None | Some(Ending::Whole) => {
                let last = self.calls.last().filter(|_| self.reply.tokens.is_none());
                self.reply.truncated = last.is_some_and(|call| breaks_off(&call.arguments));
            }
        }
        let received = |call: &mut PartialCall| {
            ToolCall::received(Some(&call.id), &call.name, std::mem::take(&mut call.arguments).into())
        };
        self.reply.message.calls = self.calls.iter_mut().map(received).collect();
        let native = self.native();
        Ok((self.reply, (!native.is_empty()).then(|| native.into())))
    }
}

fn keep_opaque(fragment: &Value, kept: &mut Map<String, Value>) {
    for field in OPAQUE_FIELDS {
        match &fragment[field] {
            Value::Null => {}
            Value::Array(blocks) => {
                let kept = kept.entry(*field).or_insert_with(|| json!([]));
                for block in blocks {
                    join_block(kept, block);
                }
            }
            Value::String(text) if text.is_empty() => {}
            whole => drop(kept.insert((*field).to_owned(), whole.clone())),
        }
    }
}

/// A block of thinking comes in pieces, of which the last has the signature.
fn join_block(blocks: &mut Value, piece: &Value) {
    let Some(blocks) = blocks.as_array_mut() else { return };
    let is_open = |block: &&mut Value| block["type"] == "thinking" && text(&block["signature"]).is_empty();
    match blocks.last_mut().filter(is_open).filter(|_| piece["type"] == "thinking") {
        Some(open) => {
            append(&mut open["thinking"], text(&piece["thinking"]));
            open["signature"] = piece["signature"].clone();
        }
        None => blocks.push(piece.clone()),
    }
}

/// Anthropic and Google refuse reasoning that comes back unsigned.
fn lacks_signature(detail: &Value) -> bool {
    detail["type"] == "reasoning.text"
        && matches!(text(&detail["format"]), "anthropic-claude-v1" | "google-gemini-v1")
        && text(&detail["signature"]).is_empty()
}

fn is_json(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn breaks_off(json: &str) -> bool {
    !json.trim().is_empty() && serde_json::from_str::<serde::de::IgnoredAny>(json).is_err_and(|error| error.is_eof())
}
