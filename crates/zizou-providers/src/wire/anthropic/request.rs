use serde_json::{Value, json};

use crate::wire::{Outgoing, items, spoken};
use crate::{Assistant, Message, Part, ToolResult, ToolSpec};

const SMALLEST_THINKING_BUDGET: u64 = 1_024;

pub(in crate::wire) fn body(outgoing: &Outgoing<'_>) -> Value {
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
        Some(_) if outgoing.thinking_budget => {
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
    json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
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
    let text = spoken(said).map(|text| json!({"type": "text", "text": text}));
    let calls = said.calls.iter().map(
        |call| json!({"type": "tool_use", "id": call.id, "name": call.portable_name(), "input": call.arguments_object()}),
    );
    text.into_iter().chain(calls).collect()
}

fn result(result: &ToolResult) -> Value {
    json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.content(), "is_error": result.is_error})
}
