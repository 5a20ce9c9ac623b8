use serde_json::{Value, json};

use crate::wire::{Outgoing, drop_unset, items, spoken};
use crate::{Assistant, Message, Part, ToolResult, ToolSpec};

/// Google's stand-in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(in crate::wire) fn path(model: &str) -> String {
    let id = model.strip_prefix("models/").unwrap_or(model);
    let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
    format!("/v1beta/models/{id}:streamGenerateContent?alt=sse")
}

pub(in crate::wire) fn body(outgoing: &Outgoing<'_>) -> Value {
    let request = outgoing.request;
    let thinking = |effort: &str| json!({"thinkingLevel": effort.to_uppercase(), "includeThoughts": true});
    let mut generation = json!({
        "maxOutputTokens": request.window.tokens(),
        "temperature": outgoing.temperature(),
        "thinkingConfig": outgoing.effort().map(thinking),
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
    let text = spoken(said).map(|text| json!({"text": text}));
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
