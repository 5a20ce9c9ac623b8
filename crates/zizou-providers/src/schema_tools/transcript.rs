//! A conversation with its calls and results as plain messages.
//!
//! Each call is shown as the exchange that would have made it, so the prompt only grows at its end.

use serde_json::{Value, json};

use super::block::Block;
use super::menu::{FINISH, SUMMARY};
use crate::{Message, Part, ToolCall, ToolSpec};

pub(super) fn in_plain_text(history: &[Message], tools: &[ToolSpec]) -> Vec<Message> {
    let mut messages = Vec::new();
    let mut calls: &[ToolCall] = &[];
    for message in history {
        match message {
            Message::User(parts) => add_user(&mut messages, parts.clone()),
            Message::Assistant(said) if said.calls.is_empty() => {
                messages.push(Message::assistant(call_json(FINISH, &json!({SUMMARY: said.text}))));
            }
            // One reply holds one call, so each waits to be shown beside its result.
            Message::Assistant(said) => calls = &said.calls,
            Message::Results(results) => {
                for (call, result) in calls.iter().zip(results) {
                    messages.extend(exchange(call, tools));
                    let outcome = if result.is_error { "failed" } else { "gave" };
                    let text = format!("{} {outcome}:\n{}", result.name, result.content());
                    add_user(&mut messages, vec![Part::Text(text)]);
                }
            }
        }
    }
    messages
}

pub(super) fn call_json(name: &str, arguments: &Value) -> String {
    json!({"name": name, "arguments": arguments}).to_string()
}

fn exchange(call: &ToolCall, tools: &[ToolSpec]) -> Vec<Message> {
    let mut arguments = call.arguments_object();
    let written = Block::of(call, tools).and_then(|block| {
        let text = arguments.as_object_mut()?.shift_remove(block.argument)?;
        Some((block, text.as_str()?.to_owned()))
    });
    let mut messages = vec![Message::assistant(call_json(&call.name, &arguments))];
    if let Some((block, text)) = written {
        let fence = block.fence_around(&text);
        messages.push(Message::user(block.question(&fence)));
        let lines = text.strip_suffix('\n').unwrap_or(&text);
        messages.push(Message::assistant(format!("{}{lines}\n{fence}", block.opening(&fence))));
    }
    messages
}

/// Many chat templates refuse two user messages in a row.
fn add_user(messages: &mut Vec<Message>, parts: Vec<Part>) {
    match messages.last_mut() {
        Some(Message::User(earlier)) => earlier.extend(parts),
        _ => messages.push(Message::User(parts)),
    }
}
