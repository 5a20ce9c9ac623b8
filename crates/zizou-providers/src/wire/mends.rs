//! The optional parts of a request, and what to send when a server refuses one.
//!
//! A refusal is matched against one table. A row applies when the error names its field and the request has that
//! field, so no row needs to know which servers it is for.

use std::ptr;

use serde_json::{Map, Value, json};

use super::{RAW_ARGUMENT, chat, items, text};
use crate::arguments::folded;
use crate::failure::UNKNOWN_FIELD;

/// A workaround for one field that a server may refuse.
#[derive(Debug)]
pub(crate) struct Mend {
    /// Where the field is in the body, with dots between the levels.
    field: &'static str,
    /// What servers call the field, besides the last part of its name.
    also_called: &'static [&'static str],
    /// If this is not empty, the error must also contain one of these phrases.
    only_if: &'static [&'static str],
    change: Change,
}

#[derive(Debug)]
enum Change {
    Drop,
    /// Drop it from every tool, message, content block and call.
    DropEverywhere,
    Rename(&'static str),
    /// The function says whether it found anything to change.
    Rewrite(fn(&mut Value) -> bool),
}

const fn on(field: &'static str, change: Change) -> Mend {
    Mend { field, also_called: &[], only_if: &[], change }
}

impl Mend {
    const fn also_called(self, also_called: &'static [&'static str]) -> Self {
        Self { also_called, ..self }
    }

    const fn only_if(self, only_if: &'static [&'static str]) -> Self {
        Self { only_if, ..self }
    }
}

/// The narrower a field and the smaller the loss, the earlier its row.
static TABLE: &[Mend] = &[
    on("max_tokens", Change::Rename("max_completion_tokens")).only_if(UNKNOWN_FIELD),
    on("max_completion_tokens", Change::Rename("max_tokens")).only_if(UNKNOWN_FIELD),
    on("stream_options", Change::Drop).also_called(&["include_usage"]),
    on("cache_control", Change::Rewrite(mark_the_last_block)),
    on("cache_control", Change::DropEverywhere).also_called(&["prompt caching"]),
    on("eager_input_streaming", Change::DropEverywhere),
    on("prompt_cache_key", Change::Drop),
    on("temperature", Change::Drop),
    on("generationConfig.temperature", Change::Drop),
    on("reasoning.summary", Change::Drop).also_called(&["summaries"]),
    on("include", Change::Drop).also_called(&["encrypted content"]),
    on("reasoning_content", Change::DropEverywhere).only_if(UNKNOWN_FIELD),
    on("reasoning_content", Change::Rewrite(fill_in_reasoning)).only_if(&["missing", "passed back", "required"]),
    on("reasoning_details", Change::DropEverywhere),
    on("reasoning_text", Change::DropEverywhere),
    on("opaque fields", Change::Rewrite(drop_opaque_fields)).also_called(chat::OPAQUE_FIELDS),
    on("reasoning_effort", Change::Drop),
    on("reasoning.effort", Change::Drop),
    on("reasoning", Change::Drop),
    on("reasoning", Change::DropEverywhere),
    on("thinking.display", Change::Drop),
    on("output_config.effort", Change::Drop).also_called(&["output_config"]),
    on("thinking", Change::Drop).also_called(&["adaptive"]),
    on("generationConfig.thinkingConfig.thinkingLevel", Change::Drop),
    on("generationConfig.thinkingConfig", Change::Drop).also_called(&["thinking", "include_thoughts"]),
    on("think", Change::Rewrite(think_without_a_level)),
    on("think", Change::Drop),
    on("truncate", Change::Drop),
    on("custom tools", Change::Rewrite(custom_tools_as_functions)).also_called(&["custom", "tool type"]),
    on("tool_call_id", Change::Rewrite(shorten_call_ids)).only_if(&["length of 9"]),
    on("role", Change::Rewrite(answer_before_the_user_speaks)).only_if(&["after role 'tool'"]),
    on("stop", Change::Drop).only_if(UNKNOWN_FIELD),
];

/// What one server is known to refuse, in the order in which that was learned.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mends(Vec<&'static Mend>);

impl Mends {
    /// The first row for each of these fields.
    pub(crate) fn of(fields: &[String]) -> Self {
        Self(fields.iter().filter_map(|field| TABLE.iter().find(|mend| mend.field == field)).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn apply(&self, body: &mut Value) {
        for mend in &self.0 {
            mend.apply(body);
        }
    }

    /// Mends the `body` that a server refused with these words, and remembers how. Returns the field, or `None` if
    /// nothing optional was at fault.
    pub(crate) fn learn(&mut self, refusal: &str, body: &mut Value) -> Option<&'static str> {
        let refusal = folded(refusal);
        let is_new = |mend: &&Mend| !self.0.iter().any(|known| ptr::eq(*known, *mend));
        let mend = TABLE.iter().filter(is_new).find(|mend| mend.is_named_in(&refusal) && mend.apply(body))?;
        self.0.push(mend);
        Some(mend.field)
    }
}

impl Mend {
    fn name(&self) -> &'static str {
        self.field.rsplit('.').next().unwrap_or_default()
    }

    fn is_named_in(&self, refusal: &str) -> bool {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| refusal.contains(&folded(phrase)));
        (says(&[self.name()]) || says(self.also_called)) && (self.only_if.is_empty() || says(self.only_if))
    }

    /// Changes `body`, and says whether there was anything to change.
    fn apply(&self, body: &mut Value) -> bool {
        match self.change {
            Change::Drop => take(body, self.field).is_some(),
            Change::DropEverywhere => drop_everywhere(body, &[self.field]),
            Change::Rename(name) => take(body, self.field).map(|value| body[name] = value).is_some(),
            Change::Rewrite(rewrite) => rewrite(body),
        }
    }
}

/// Removes a field, and any object that this leaves empty.
fn take(value: &mut Value, field: &str) -> Option<Value> {
    let fields = value.as_object_mut()?;
    let Some((outer, inner)) = field.split_once('.') else { return fields.shift_remove(field) };
    let taken = take(fields.get_mut(outer)?, inner)?;
    if fields[outer].as_object().is_some_and(Map::is_empty) {
        fields.shift_remove(outer);
    }
    Some(taken)
}

fn list<'v>(value: &'v mut Value, field: &str) -> &'v mut [Value] {
    value.get_mut(field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

fn drop_everywhere(value: &mut Value, fields: &[&str]) -> bool {
    let mut found = false;
    for level in ["tools", "system", "messages", "content", "tool_calls"] {
        for inner in list(value, level) {
            for field in fields {
                found |= take(inner, field).is_some();
            }
            found |= drop_everywhere(inner, fields);
        }
    }
    found
}

fn drop_opaque_fields(body: &mut Value) -> bool {
    drop_everywhere(body, chat::OPAQUE_FIELDS)
}

/// The older way to cache a conversation, which every gateway knows.
fn mark_the_last_block(body: &mut Value) -> bool {
    let Some(marker) = take(body, "cache_control") else { return false };
    if let Some(message) = list(body, "messages").last_mut() {
        if let Some(text) = message["content"].as_str() {
            message["content"] = json!([{"type": "text", "text": text}]);
        }
        if let Some(block) = list(message, "content").last_mut() {
            block["cache_control"] = marker;
        }
    }
    true
}

/// Some servers want reasoning beside every earlier call, even one that another model made.
fn fill_in_reasoning(body: &mut Value) -> bool {
    let lacks_it = |message: &&mut Value| message["role"] == "assistant" && message["reasoning_content"].is_null();
    let mut found = false;
    for message in list(body, "messages").iter_mut().filter(lacks_it) {
        message["reasoning_content"] = " ".into();
        found = true;
    }
    found
}

fn think_without_a_level(body: &mut Value) -> bool {
    body.get_mut("think").filter(|think| think.is_string()).map(|think| *think = true.into()).is_some()
}

fn custom_tools_as_functions(body: &mut Value) -> bool {
    let mut found = false;
    for tool in list(body, "tools").iter_mut().filter(|tool| tool["type"] == "custom") {
        let properties = json!({RAW_ARGUMENT: {"type": "string"}});
        tool["type"] = "function".into();
        tool["parameters"] = json!({"type": "object", "properties": properties, "required": [RAW_ARGUMENT]});
        tool["strict"] = false.into();
        found = true;
    }
    for item in list(body, "input") {
        if item["type"] == "custom_tool_call" {
            let arguments = json!({RAW_ARGUMENT: item["input"]}).to_string();
            let (id, name) = (&item["call_id"], &item["name"]);
            *item = json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments});
        } else if item["type"] == "custom_tool_call_output" {
            item["type"] = "function_call_output".into();
        }
    }
    found
}

/// Mistral takes only ids like its own: nine letters and digits.
fn shorten_call_ids(body: &mut Value) -> bool {
    let mut found = false;
    let mut shorten = |id: Option<&mut Value>| {
        let is_fit = |id: &str| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
        if let Some(id) = id.filter(|id| !is_fit(text(id))) {
            *id = blake3::hash(text(id).as_bytes()).to_hex()[..9].into();
            found = true;
        }
    };
    for message in list(body, "messages") {
        shorten(message.get_mut("tool_call_id"));
        for call in list(message, "tool_calls") {
            shorten(call.get_mut("id"));
        }
    }
    found
}

/// Some chat templates allow only the model to speak after a tool's result.
fn answer_before_the_user_speaks(body: &mut Value) -> bool {
    let mut messages: Vec<Value> = Vec::new();
    let mut found = false;
    for message in items(&body["messages"]) {
        if message["role"] == "user" && messages.last().is_some_and(|last| last["role"] == "tool") {
            messages.push(json!({"role": "assistant", "content": "(no reply)"}));
            found = true;
        }
        messages.push(message.clone());
    }
    if found {
        body["messages"] = messages.into();
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mended(mut body: Value, refusals: &[&str]) -> Value {
        let (original, mut mends) = (body.clone(), Mends::default());
        for refusal in refusals {
            assert!(mends.learn(refusal, &mut body).is_some(), "{refusal}");
        }
        let mut next = original;
        mends.apply(&mut next);
        assert_eq!(next, body, "the next request is mended in the same way");
        body
    }

    #[test]
    fn only_the_field_that_is_named_goes() {
        let body = json!({"reasoning": {"effort": "low", "summary": "auto"}, "temperature": 0.2});
        let refusal = "You must be verified to generate reasoning summaries.";
        assert_eq!(mended(body, &[refusal]), json!({"reasoning": {"effort": "low"}, "temperature": 0.2}));

        let body = json!({"generationConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}, "maxOutputTokens": 9}});
        let refusal = "Thinking level is not supported for this model.";
        assert_eq!(mended(body, &[refusal]), json!({"generationConfig": {"maxOutputTokens": 9}}));
    }

    #[test]
    fn the_smaller_loss_is_tried_first() {
        assert_eq!(mended(json!({"think": "low"}), &["invalid think value"]), json!({"think": true}));
        assert_eq!(mended(json!({"think": "low"}), &["invalid think value", "does not support thinking"]), json!({}));

        let body = json!({"cache_control": 1, "messages": [{"content": [{"input": {"cache_control": 2}}]}]});
        let refusal = "cache_control: Extra inputs are not permitted";
        assert_eq!(mended(body.clone(), &[refusal])["messages"][0]["content"][0]["cache_control"], 1);
        assert_eq!(mended(body.clone(), &[refusal, refusal]), json!({"messages": body["messages"]}));
    }

    #[test]
    fn a_tool_loses_a_field_and_its_schema_does_not() {
        let schema = json!({"properties": {"eager_input_streaming": {}}});
        let body = json!({"tools": [{"eager_input_streaming": true, "input_schema": schema}]});
        let refusal = "tools.0.custom.eager_input_streaming: Extra inputs are not permitted";
        assert_eq!(mended(body, &[refusal]), json!({"tools": [{"input_schema": schema}]}));
    }

    #[test]
    fn a_history_is_made_fit() {
        let call = json!({"role": "assistant", "tool_calls": [{"id": "call_from_elsewhere", "extra_content": 1}]});
        let result = json!({"role": "tool", "tool_call_id": "call_from_elsewhere"});
        let refusals = [
            "Tool call id was call_from_elsewhere but must be a-z, A-Z, 0-9, with a length of 9.",
            "Unexpected role 'user' after role 'tool'",
            "The reasoning_content in the thinking mode must be passed back to the API.",
            "Unknown field extra_content",
        ];
        let messages = &mended(json!({"messages": [call, result, {"role": "user"}]}), &refusals)["messages"];
        assert_eq!(messages[0]["tool_calls"], json!([{"id": messages[1]["tool_call_id"]}]));
        assert_eq!(text(&messages[1]["tool_call_id"]).len(), 9);
        assert_eq!([&messages[0]["reasoning_content"], &messages[2]["role"]], [" ", "assistant"]);
    }

    #[test]
    fn a_server_that_refuses_everything_runs_the_table_dry() {
        let (mut body, mut mends) = (json!({"max_tokens": 1}), Mends::default());
        let refusal = "Unsupported: max_tokens, max_completion_tokens, temperature, model";
        assert_eq!(std::iter::from_fn(|| mends.learn(refusal, &mut body)).count(), 2);
    }
}
