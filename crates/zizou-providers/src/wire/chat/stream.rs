use serde_json::{Value, json};
use zizou_ledger::Decimal;

use crate::http::classify;
use crate::wire::{Decoder, append, declined, ended_early, items, say, split_prompt, text, think};
use crate::{Delta, ErrorKind, ModelError, Reply, Sink, ToolCall};

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

#[derive(Default)]
pub(in crate::wire) struct Stream {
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
        let (index, id, function) = (fragment["index"].as_u64(), text(&fragment["id"]), &fragment["function"]);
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
        items(&delta["reasoning_details"]).for_each(|detail| self.extend_detail(detail));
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
