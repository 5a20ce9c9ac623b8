use serde_json::{Value, json};

use crate::wire::{Outgoing, chat, drop_unset};
use crate::{Assistant, Message, Part};

pub(in crate::wire) fn body(outgoing: &Outgoing<'_>) -> Value {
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
        "tools": request.tools.iter().map(chat::request::tool).collect::<Value>(),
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
    messages.iter_mut().for_each(drop_unset);
    messages
}

fn user(outgoing: &Outgoing<'_>, parts: &[Part]) -> Value {
    let parts = outgoing.parts(parts);
    let (mut texts, mut images) = (Vec::new(), Vec::new());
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
