//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use zizou_ledger::Tokens;

use super::{
    Decoder, Outgoing, Thinking, append, charge, declined, emit_call_progress, emit_reasoning, emit_text, ended_early,
    items, ran_past_context, text, text_to_send,
};
use crate::{Assistant, Delta, ErrorKind, Message, ModelError, Part, Reply, Sink, ToolCall, ToolResult, ToolSpec};

const SMALLEST_THINKING_BUDGET: u64 = 1_024;

pub(super) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let window = request.window.tokens();
    let system = Some(request.system).filter(|system| !system.trim().is_empty());
    let mut body = json!({
        "model": outgoing.model,
        "max_tokens": window,
        "stream": true,
        // One marker keeps the tools and system prompt for other sessions; the other follows the conversation.
        "system": system.map(|text| json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}])),
        "cache_control": {"type": "ephemeral"},
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "stop_sequences": request.stop.map(|stop| [stop]),
    });
    body["messages"] = messages(outgoing);
    match outgoing.effort() {
        _ if outgoing.info.thinks && *outgoing.thinking == Thinking::Budget => {
            let budget = request.reasoning.room_to_think().min(window * 4 / 5);
            if budget >= SMALLEST_THINKING_BUDGET {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
            }
        }
        Some(effort) => {
            body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            body["output_config"]["effort"] = effort.into();
        }
        None => body["temperature"] = outgoing.temperature().into(),
    }
    if let Some(schema) = request.schema {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    body
}

fn tool(tool: &ToolSpec) -> Value {
    let mut described = json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
    // Otherwise a whole file arrives at once, after minutes that look like a stalled stream.
    if tool.text_argument.is_some() {
        described["eager_input_streaming"] = true.into();
    }
    described
}

fn messages(outgoing: &Outgoing<'_>) -> Value {
    let encode = |message: &Message| {
        let (role, content): (&str, Value) = match message {
            Message::User(parts) => ("user", outgoing.parts(parts).iter().map(|each| part(each)).collect()),
            Message::Assistant(said) => ("assistant", assistant(outgoing, said)),
            Message::Results(results) => ("user", results.iter().map(result).collect()),
        };
        let mut message = json!({"role": role});
        message["content"] = content;
        message
    };
    outgoing.request.messages.iter().map(encode).collect()
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}})
        }
    }
}

fn assistant(outgoing: &Outgoing<'_>, said: &Assistant) -> Value {
    if let Some(blocks) = outgoing.native(said) {
        return items(blocks).cloned().collect();
    }
    let text = text_to_send(said).map(|text| json!({"type": "text", "text": text}));
    let calls = said.calls.iter().map(
        |call| json!({"type": "tool_use", "id": call.id, "name": call.portable_name(), "input": call.arguments_object()}),
    );
    text.into_iter().chain(calls).collect()
}

fn result(result: &ToolResult) -> Value {
    json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.content(), "is_error": result.is_error})
}

#[derive(Default)]
pub(super) struct Stream {
    reply: Reply,
    blocks: BTreeMap<u64, Block>,
    stop: Value,
    ended: bool,
}

#[derive(Default)]
struct Block {
    content: Value,
    arguments: String,
}

impl Stream {
    /// Counts are running totals, and a later event may leave some out.
    fn count(&mut self, usage: &Value, sink: &mut Sink<'_>) {
        if self.reply.tokens.is_none() && !usage["input_tokens"].is_u64() {
            return;
        }
        let known = self.reply.tokens.unwrap_or_default();
        let latest = |field: &str, known: u64| usage[field].as_u64().unwrap_or(known);
        let tokens = Tokens::new(latest("input_tokens", known.input), latest("output_tokens", known.output))
            .with_cache_read(latest("cache_read_input_tokens", known.cache_read))
            .with_cache_write(latest("cache_creation_input_tokens", known.cache_write));
        self.reply.tokens = Some(tokens);
        self.reply.reported_cost = charge(usage);
        sink(Delta::Usage(tokens));
    }

    fn extend(&mut self, index: u64, delta: &Value, sink: &mut Sink<'_>) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        match text(&delta["type"]) {
            "text_delta" => {
                append(&mut block.content["text"], text(&delta["text"]));
                emit_text(&mut self.reply.message.text, text(&delta["text"]), sink);
            }
            "thinking_delta" => {
                append(&mut block.content["thinking"], text(&delta["thinking"]));
                emit_reasoning(text(&delta["thinking"]), sink);
            }
            "signature_delta" => block.content["signature"] = delta["signature"].clone(),
            "input_json_delta" => {
                block.arguments.push_str(text(&delta["partial_json"]));
                emit_call_progress(text(&delta["partial_json"]), sink);
            }
            _ => {}
        }
    }
}

impl Decoder for Stream {
    fn read(&mut self, event: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"], sink),
            "content_block_start" if event["content_block"].is_object() => {
                let content = event["content_block"].clone();
                emit_text(&mut self.reply.message.text, text(&content["text"]), sink);
                self.blocks.insert(index, Block { content, arguments: String::new() });
            }
            "content_block_delta" => self.extend(index, &event["delta"], sink),
            "message_delta" => {
                self.stop = event["delta"].clone();
                self.count(&event["usage"], sink);
                // The opening count alone would price the whole reply as one token.
                if !event["usage"]["output_tokens"].is_u64() {
                    self.reply.tokens = None;
                }
            }
            "message_stop" => self.ended = true,
            _ => {}
        }
        Ok(self.ended)
    }

    fn parts(&self) -> usize {
        self.blocks.len()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        match text(&self.stop["stop_reason"]) {
            _ if !self.ended => return Err(ended_early()),
            "refusal" => {
                let declined = declined(self.stop["stop_details"]["explanation"].as_str().unwrap_or("refusal"));
                // A refusal before any output has counts, but no charge.
                let is_unbilled = self.blocks.is_empty() && self.reply.reported_cost.is_none();
                return Err(ModelError { is_unbilled, ..declined });
            }
            "schema_enforcement_failed" => {
                return Err(ModelError::new(ErrorKind::MalformedCall, "the reply did not match its schema"));
            }
            "model_context_window_exceeded" => {
                return Err(ran_past_context());
            }
            reason => self.reply.truncated = reason == "max_tokens",
        }

        let mut replay = Vec::new();
        let mut has_reasoning = false;
        let mut has_answer = false;
        for Block { content, arguments } in self.blocks.into_values() {
            match text(&content["type"]) {
                "thinking" if text(&content["signature"]).is_empty() => {}
                "thinking" | "redacted_thinking" => {
                    has_reasoning = true;
                    replay.push(content);
                }
                "text" if !text(&content["text"]).trim().is_empty() => {
                    has_answer = true;
                    replay.push(json!({"type": "text", "text": content["text"]}));
                }
                "tool_use" => {
                    let arguments = if arguments.is_empty() { content["input"].clone() } else { arguments.into() };
                    let call = ToolCall::received(content["id"].as_str(), text(&content["name"]), arguments);
                    let name = call.portable_name();
                    let input = call.arguments_object();
                    has_answer = true;
                    replay.push(json!({"type": "tool_use", "id": call.id, "name": name, "input": input}));
                    self.reply.message.calls.push(call);
                }
                _ => {}
            }
        }
        Ok((self.reply, (has_reasoning && has_answer).then(|| replay.into())))
    }
}
