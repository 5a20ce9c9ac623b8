use serde_json::{Map, Value};

use crate::wire::{Decoder, append, declined, ended_early, items, say, split_prompt, text, think};
use crate::{Delta, ErrorKind, ModelError, Reply, Sink, ToolCall};

#[derive(Default)]
pub(in crate::wire) struct Stream {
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
        let (piece, is_thought) = (text(&part["text"]), part["thought"] == true);
        if let Some(call) = part.get("functionCall") {
            let call = ToolCall::received(call["id"].as_str(), text(&call["name"]), call["args"].clone());
            self.reply.message.calls.push(call);
            sink(Delta::Call);
        } else if is_thought {
            think(piece, sink);
        } else {
            say(&mut self.reply.message.text, piece, sink);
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
