//! Chat Completions, as Groq, OpenRouter and self-hosted servers speak it.

use serde_json::{Value, json};
use zizou_ledger::Decimal;

use super::{Decoder, Outgoing, append, declined, ended_early, items, say, split_prompt, text, text_to_send, think};
use crate::failure::classify;
use crate::provider::Api;
use crate::{Assistant, Delta, ErrorKind, Message, ModelError, Part, Reply, Sink, Tier, ToolCall, ToolSpec};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

pub(super) fn body(api: Api, outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
    let mut body = json!({
        "model": outgoing.model,
        "stream": true,
        "temperature": outgoing.temperature(),
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "response_format": request.schema.map(format),
        "stop": request.stop.map(|stop| [stop]),
    });
    body["messages"] = messages(api, outgoing).into();
    let window = if api == Api::Groq { "max_completion_tokens" } else { "max_tokens" };
    body[window] = request.window.tokens().into();
    if api == Api::OpenRouter {
        body["reasoning"] = outgoing.effort().map(|effort| json!({"effort": effort})).into();
        // Other vendors cache unasked.
        if outgoing.model.starts_with("anthropic/") {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
    } else {
        body["reasoning_effort"] = outgoing.effort().into();
        // Groq always reports usage, in a field of its own.
        if api == Api::Compatible && outgoing.asks_for_usage {
            body["stream_options"] = json!({"include_usage": true});
        }
    }
    body
}

pub(super) fn tool(tool: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
}

fn messages(api: Api, outgoing: &Outgoing<'_>) -> Vec<Value> {
    let request = outgoing.request;
    let mut messages = Vec::with_capacity(request.messages.len() + 2);
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in request.messages {
        match message {
            Message::User(parts) => messages.push(json!({"role": "user", "content": user(outgoing, parts)})),
            Message::Assistant(said) => messages.push(assistant(api, outgoing, said)),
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

fn assistant(api: Api, outgoing: &Outgoing<'_>, said: &Assistant) -> Value {
    let mut message = json!({"role": "assistant", "content": text_to_send(said)});
    if !said.calls.is_empty() {
        let calls = said.calls.iter().map(|call| {
            let function = json!({"name": call.portable_name(), "arguments": call.arguments_object().to_string()});
            json!({"id": call.id, "type": "function", "function": function})
        });
        message["tool_calls"] = calls.collect();
    }
    // Reasoning goes back under the name that it came in. Groq refuses any name but its own.
    let reasoning = outgoing.native(said).and_then(Value::as_object).into_iter().flatten();
    for (field, content) in reasoning.filter(|(field, _)| api != Api::Groq || *field == "reasoning") {
        message[field] = content.clone();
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
    finish_reason: Option<String>,
    done: bool,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Stream {
    fn count(&mut self, event: &Value, sink: &mut Sink<'_>) {
        let places = [&event["usage"], &event["x_groq"]["usage"], &event["choices"][0]["usage"]];
        let Some(usage) = places.into_iter().find(|usage| usage.is_object()) else { return };
        let details = &usage["prompt_tokens_details"];
        let cached = details.get("cached_tokens").unwrap_or(&event["timings"]["cache_n"]);
        let output = usage["completion_tokens"].as_u64().unwrap_or(0);
        if let Some(tokens) = split_prompt(&usage["prompt_tokens"], cached, &details["cache_write_tokens"], output) {
            self.reply.tokens = Some(tokens);
            sink(Delta::Usage(tokens));
        }
        if let Some(charge) = dollars(&usage["cost"]) {
            // With the user's own upstream key, OpenRouter's charge is only its fee.
            let upstream =
                dollars(&usage["cost_details"]["upstream_inference_cost"]).filter(|_| usage["is_byok"] == true);
            self.reply.reported_cost = Some(charge.saturating_add(upstream.unwrap_or_default()));
        }
    }

    /// Servers leave out `index`, give every call index 0, or leave out `id`; any of these works.
    fn extend_call(&mut self, fragment: &Value) {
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
            think(text(&delta[field]), sink);
        }
        for detail in items(&delta["reasoning_details"]) {
            self.extend_detail(detail);
        }
        for field in ["content", "refusal"] {
            say(&mut self.reply.message.text, text(&delta[field]), sink);
        }
        for fragment in items(&delta["tool_calls"]) {
            self.extend_call(fragment);
            sink(Delta::Call);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        // Usage comes after the finish reason.
        Ok(false)
    }

    fn saw_done(&mut self) {
        self.done = true;
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        match self.finish_reason.as_deref() {
            None if !self.done => return Err(ended_early()),
            Some("content_filter") => return Err(declined("content filter")),
            Some("error") => return Err(ModelError::new(ErrorKind::Overloaded, "the reply ended in an error")),
            reason => self.reply.truncated = reason == Some("length"),
        }
        let calls = self.calls.drain(..);
        self.reply.message.calls =
            calls.map(|call| ToolCall::received(Some(&call.id), &call.name, call.arguments.into())).collect();

        let had_details = !self.details.is_empty();
        self.details.retain(|detail| !lacks_signature(detail));
        let native = match self.reasoning.take() {
            _ if had_details => (!self.details.is_empty()).then(|| json!({"reasoning_details": self.details})),
            Some((field, reasoning)) => Some(json!({field: reasoning})),
            None => None,
        };
        Ok((self.reply, native))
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

/// Reads the number's shortest digits, so that 0.1 is exactly 0.1.
fn dollars(amount: &Value) -> Option<Decimal> {
    amount.as_f64().filter(|amount| *amount >= 0.0)?.to_string().parse().ok()
}
