use serde_json::{Value, json};

use crate::wire::{Outgoing, items, spoken};
use crate::{Assistant, Message, Part, ToolSpec};

pub(in crate::wire) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let format =
        |schema| json!({"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": false}});
    let mut body = json!({
        "model": outgoing.model,
        "stream": true,
        // Otherwise the user's code stays on the server for at least 30 days.
        "store": false,
        "instructions": request.system,
        "max_output_tokens": request.window.tokens(),
        "prompt_cache_key": outgoing.binding,
        "tools": request.tools.iter().map(tool).collect::<Value>(),
        "text": request.schema.map(format),
    });
    body["input"] = request.messages.iter().flat_map(|message| input(outgoing, message)).collect();
    match outgoing.effort() {
        Some(effort) => {
            body["reasoning"] = json!({"effort": effort, "summary": "auto"});
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        None => body["temperature"] = outgoing.temperature().into(),
    }
    body
}

fn tool(tool: &ToolSpec) -> Value {
    // Left unsaid, the server makes the schema strict, and optional parameters become required.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn input(outgoing: &Outgoing<'_>, message: &Message) -> Vec<Value> {
    match message {
        Message::User(parts) => {
            let content: Value = outgoing.parts(parts).iter().map(|each| part(each)).collect();
            vec![json!({"role": "user", "content": content})]
        }
        Message::Assistant(said) => match outgoing.native(said) {
            Some(output) => items(output).cloned().collect(),
            None => assistant(said),
        },
        Message::Results(results) => results
            .iter()
            .map(
                |result| json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content()}),
            )
            .collect(),
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image { media_type, data } => {
            json!({"type": "input_image", "image_url": format!("data:{media_type};base64,{data}"), "detail": "auto"})
        }
    }
}

fn assistant(said: &Assistant) -> Vec<Value> {
    let text = spoken(said).map(|text| json!({"role": "assistant", "content": text}));
    let calls = said.calls.iter().map(|call| {
        let arguments = call.arguments_object().to_string();
        json!({"type": "function_call", "call_id": call.id, "name": call.portable_name(), "arguments": arguments})
    });
    text.into_iter().chain(calls).collect()
}
