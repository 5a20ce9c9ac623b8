use serde_json::{Value, json};

use crate::provider::Api;
use crate::wire::{Outgoing, spoken};
use crate::{Assistant, Message, Part, Tier, ToolSpec};

pub(in crate::wire) fn body(api: Api, outgoing: &Outgoing<'_>) -> Value {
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

pub(in crate::wire) fn tool(tool: &ToolSpec) -> Value {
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
    let mut message = json!({"role": "assistant", "content": spoken(said)});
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
