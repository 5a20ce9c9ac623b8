//! The calls that a model may make next: as words, as a schema, and as it chose.

use serde_json::{Map, Value, json};

use crate::{Assistant, Profile, Request, ToolCall, ToolSpec, rescue_calls};

pub(super) const FINISH: &str = "finish";
pub(super) const SUMMARY: &str = "summary";
/// A small model left to itself may never close a string. llama.cpp refuses a limit of 2,000 or more.
const MAX_SUMMARY_CHARS: usize = 1_500;
const MAX_REASON_CHARS: usize = 200;

pub(super) struct Menu {
    /// The request's tools, and `finish` where the reply may be an answer.
    tools: Vec<ToolSpec>,
    must_call: bool,
}

pub(super) enum Choice {
    Call(ToolCall),
    Answer(String),
}

impl Menu {
    pub(super) fn new(request: &Request<'_>, profile: Profile) -> Self {
        let mut tools = request.tools.to_vec();
        let is_small = profile == Profile::Small;
        // Only words for people are limited. A command or a path that was cut short must never run.
        if !request.must_call {
            tools.push(if is_small { with_short_strings(finish(), MAX_SUMMARY_CHARS) } else { finish() });
        } else if is_small {
            tools = tools.into_iter().map(|tool| with_short_strings(tool, MAX_REASON_CHARS)).collect();
        }
        Self { tools, must_call: request.must_call }
    }

    pub(super) fn system_prompt(&self, system: &str) -> String {
        let lines: Vec<_> = self.tools.iter().map(describe).collect();
        format!("{system}\n\n{}{}", include_str!("menu.md"), lines.join("\n")).trim_start().to_owned()
    }

    pub(super) fn schema(&self) -> Value {
        match self.tools.as_slice() {
            [only] => call_schema(only),
            several => json!({"type": "object", "anyOf": several.iter().map(call_schema).collect::<Value>()}),
        }
    }

    /// A server may have ignored the schema, so other spellings of a call count, and so does plain prose.
    pub(super) fn read(&self, said: &Assistant) -> Choice {
        let rescued = || rescue_calls(&said.text, &self.tools)?.calls.into_iter().next();
        let Some(mut call) = said.calls.first().cloned().or_else(|| as_asked(&said.text)).or_else(rescued) else {
            return Choice::Answer(said.text.clone());
        };
        let Some(tool) = self.tools.iter().find(|tool| tool.answers_to(&call.name)) else { return Choice::Call(call) };
        if let Ok(arguments) = tool.normalise(call.arguments.clone()) {
            call.arguments = arguments;
        }
        if self.must_call || tool.name == FINISH {
            mark_cut_strings(&mut call.arguments, tool);
        }
        match tool.name.as_str() {
            FINISH => Choice::Answer(call.arguments[SUMMARY].as_str().unwrap_or_default().to_owned()),
            _ => Choice::Call(call),
        }
    }
}

fn finish() -> ToolSpec {
    let parameters = json!({"type": "object", "properties": {SUMMARY: {"type": "string"}}, "required": [SUMMARY]});
    ToolSpec::new(FINISH, "Stop, and give the answer or say in a few words what you did.", parameters)
}

fn as_asked(reply: &str) -> Option<ToolCall> {
    let call: Value = serde_json::from_str(reply).ok()?;
    let arguments = call.get("arguments").filter(|arguments| arguments.is_object())?;
    Some(ToolCall::new(call["name"].as_str()?, arguments.clone()))
}

/// The arguments that the JSON call carries: all but the text.
fn properties(tool: &ToolSpec) -> Map<String, Value> {
    let mut properties = tool.parameters["properties"].as_object().cloned().unwrap_or_default();
    properties.retain(|name, _| Some(name) != tool.text_argument.as_ref());
    properties
}

fn is_required(tool: &ToolSpec, name: &str) -> bool {
    tool.parameters["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
}

/// One line, such as `readFile(path, limit?): Read a file.`
fn describe(tool: &ToolSpec) -> String {
    let spell = |name: &String| if is_required(tool, name) { name.clone() } else { format!("{name}?") };
    let names: Vec<_> = properties(tool).keys().map(spell).collect();
    let line = format!("{}({}): {}", tool.name, names.join(", "), tool.description.trim());
    match &tool.text_argument {
        Some(text) => format!("{line} You are asked for the {text} after the call."),
        None => line,
    }
}

fn call_schema(tool: &ToolSpec) -> Value {
    json!({
        "type": "object",
        "properties": {"name": {"enum": [tool.name]}, "arguments": arguments_schema(tool)},
        "required": ["name", "arguments"],
        "additionalProperties": false,
    })
}

fn arguments_schema(tool: &ToolSpec) -> Value {
    // A reference counts from the root, which the tool's schema no longer is.
    if !tool.parameters["properties"].is_object() || tool.parameters.to_string().contains("\"$ref\"") {
        return json!({"type": "object"});
    }
    let properties = properties(tool);
    let required: Vec<_> = properties.keys().filter(|name| is_required(tool, name)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn with_short_strings(mut tool: ToolSpec, max_chars: usize) -> ToolSpec {
    if let Some(Value::Object(properties)) = tool.parameters.get_mut("properties") {
        for schema in properties.values_mut() {
            if schema["type"] == "string" && schema["enum"].is_null() && schema["maxLength"].is_null() {
                schema["maxLength"] = max_chars.into();
            }
        }
    }
    tool
}

/// Ends with an ellipsis each string that its limit cut off.
fn mark_cut_strings(arguments: &mut Value, tool: &ToolSpec) {
    let Some(arguments) = arguments.as_object_mut() else { return };
    for (name, value) in arguments {
        if let Value::String(text) = value
            && tool.parameters["properties"][name]["maxLength"] == text.chars().count()
        {
            text.push('…');
        }
    }
}
