//! Google's `streamGenerateContent` API.

use serde_json::{Map, Value, json};

use super::{
    Decoder, Outgoing, append, declined, drop_unset, emit_reasoning, emit_text, ended_early, items, split_prompt, text,
    text_to_send,
};
use crate::{Assistant, Delta, ErrorKind, Message, ModelError, Part, Reply, Sink, ToolCall, ToolResult, ToolSpec};

/// Google's stand-in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let mut thinking = json!({"thinkingLevel": outgoing.effort().map(str::to_uppercase), "includeThoughts": true});
    drop_unset(&mut thinking);
    let mut generation = json!({
        "maxOutputTokens": request.window.tokens(),
        "temperature": outgoing.temperature(),
        "thinkingConfig": outgoing.info.thinks.then_some(thinking),
        "stopSequences": request.stop.map(|stop| [stop]),
        "responseMimeType": request.schema.map(|_| "application/json"),
        "responseJsonSchema": request.schema,
    });
    drop_unset(&mut generation);
    let declarations: Vec<_> = request.tools.iter().map(tool).collect();
    let mut body = json!({
        "systemInstruction": (!request.system.is_empty()).then(|| json!({"parts": [{"text": request.system}]})),
        "tools": (!declarations.is_empty()).then(|| json!([{"functionDeclarations": declarations}])),
        "generationConfig": generation,
    });
    body["contents"] = contents(outgoing).into();
    body
}

fn tool(tool: &ToolSpec) -> Value {
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
}

fn contents(outgoing: &Outgoing<'_>) -> Vec<Value> {
    let mut turns: Vec<Value> = Vec::new();
    for message in outgoing.request.messages {
        let (role, parts): (&str, Value) = match message {
            Message::User(parts) => ("user", outgoing.parts(parts).iter().map(|each| part(each)).collect()),
            Message::Assistant(said) => ("model", outgoing.native(said).cloned().unwrap_or_else(|| unsigned(said))),
            Message::Results(results) => {
                let asked = turns.last().into_iter().flat_map(|turn| items(&turn["parts"]));
                let mut ids = asked.filter_map(|part| part.get("functionCall")).map(|call| &call["id"]);
                ("user", results.iter().map(|each| response(each, ids.next())).collect())
            }
        };
        let mut turn = json!({"role": role});
        turn["parts"] = parts;
        turns.push(turn);
    }
    turns
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::Image { media_type, data } => json!({"inlineData": {"mimeType": media_type, "data": data}}),
    }
}

fn unsigned(said: &Assistant) -> Value {
    let text = text_to_send(said).map(|text| json!({"text": text}));
    let calls = said.calls.iter().enumerate().map(|(index, call)| {
        let mut part = json!({"functionCall": {"name": call.portable_name(), "args": call.arguments_object()}});
        if index == 0 {
            part["thoughtSignature"] = UNSIGNED.into();
        }
        part
    });
    text.into_iter().chain(calls).collect()
}

/// A call's id is echoed where Gemini gave one; otherwise order pairs them.
fn response(result: &ToolResult, id: Option<&Value>) -> Value {
    let field = if result.is_error { "error" } else { "output" };
    let mut response = json!({"id": id, "name": result.name, "response": {field: result.content()}});
    drop_unset(&mut response);
    json!({"functionResponse": response})
}

#[derive(Default)]
pub(super) struct Stream {
    reply: Reply,
    parts: Vec<Value>,
    counts: Map<String, Value>,
    finish_reason: Option<String>,
}

impl Stream {
    fn count(&mut self, usage: &Map<String, Value>, sink: &mut Sink<'_>) {
        let reported = usage.iter().filter(|(_, count)| count.is_u64());
        self.counts.extend(reported.map(|(field, count)| (field.clone(), count.clone())));
        let count = |field: &str| self.counts.get(field).and_then(Value::as_u64).unwrap_or(0);
        let prompt = count("promptTokenCount").saturating_add(count("toolUsePromptTokenCount"));
        // Unlike every other API, this one counts thinking apart from the output.
        let output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
        self.reply.tokens =
            split_prompt(&prompt.into(), &count("cachedContentTokenCount").into(), &Value::Null, output);
        if let Some(tokens) = self.reply.tokens {
            sink(Delta::Usage(tokens));
        }
    }

    fn take(&mut self, part: &Value, sink: &mut Sink<'_>) {
        let piece = text(&part["text"]);
        let is_thought = part["thought"] == true;
        if let Some(call) = part.get("functionCall") {
            let call = ToolCall::received(call["id"].as_str(), text(&call["name"]), call["args"].clone());
            self.reply.message.calls.push(call);
            sink(Delta::Call);
        } else if is_thought {
            emit_reasoning(piece, sink);
        } else {
            emit_text(&mut self.reply.message.text, piece, sink);
        }

        // A signed part must go back exactly as it came, even an empty one.
        let is_plain = |part: &Value| part.get("thoughtSignature").is_none() && part.get("functionCall").is_none();
        match self.parts.last_mut() {
            _ if is_plain(part) && (is_thought || piece.is_empty()) => {}
            Some(last) if is_plain(part) && is_plain(last) => append(&mut last["text"], piece),
            _ => self.parts.push(part.clone()),
        }
    }
}

impl Decoder for Stream {
    fn read(&mut self, event: &Value, sink: &mut Sink<'_>) -> Result<bool, ModelError> {
        if let Some(usage) = event["usageMetadata"].as_object() {
            self.count(usage, sink);
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            return Err(declined(reason));
        }
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            self.take(part, sink);
        }
        if let Some(reason) = candidate["finishReason"].as_str() {
            self.finish_reason = Some(reason.to_owned());
        }
        // There is no terminal event, and the counts may follow the finish reason.
        Ok(false)
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn finish(mut self: Box<Self>) -> Result<(Reply, Option<Value>), ModelError> {
        let failed = |kind, reason| Err(ModelError::new(kind, format!("the reply ended with {reason}")));
        match self.finish_reason.as_deref().ok_or_else(ended_early)? {
            "STOP" => {}
            "MAX_TOKENS" | "CONTINUATION" => self.reply.truncated = true,
            reason @ ("MALFORMED_FUNCTION_CALL"
            | "UNEXPECTED_TOOL_CALL"
            | "MALFORMED_RESPONSE"
            | "TOO_MANY_TOOL_CALLS") => {
                return failed(ErrorKind::MalformedCall, reason);
            }
            reason @ "MISSING_THOUGHT_SIGNATURE" => return failed(ErrorKind::StaleReasoning, reason),
            reason @ ("OTHER" | "FINISH_REASON_UNSPECIFIED") => return failed(ErrorKind::Rejected, reason),
            reason => return Err(declined(reason)),
        }
        let is_signed = self.parts.iter().any(|part| part.get("thoughtSignature").is_some());
        Ok((self.reply, is_signed.then_some(self.parts.into())))
    }
}
