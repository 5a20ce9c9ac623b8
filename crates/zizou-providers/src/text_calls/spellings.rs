//! How each model family spells a call.

use serde_json::{Map, Value};

use super::cursor::Cursor;
use super::literal;

/// A tool's name and its arguments.
pub(super) type Found = (String, Value);

/// Reads what follows an opening marker.
type Reader = fn(&mut Cursor<'_>) -> Option<Vec<Found>>;

pub(super) const OPENERS: &[(&str, Reader)] = &[
    ("<tool_call>", tagged),
    ("<seed:tool_call>", tagged),
    ("<tools>", wrapped),
    ("<tool>", wrapped),
    ("<tool_calls>", wrapped),
    ("<tool_use>", wrapped),
    ("<tool_code>", wrapped),
    ("<toolcall>", wrapped),
    ("<TOOLCALL>", wrapped),
    ("<function_call>", wrapped),
    ("<function-call>", wrapped),
    ("<functioncall>", wrapped),
    ("<|tool_call|>", wrapped),
    ("[TOOL_REQUEST]", wrapped),
    ("<function=", function_tag),
    ("<invoke name=\"", invoke_tag),
    ("<|python_tag|>", in_a_row),
    ("<|tool_call_start|>", json_or_python),
    ("[TOOL_CALLS]", mistral),
    ("<｜tool▁call▁begin｜>", deepseek),
    ("<|channel|>commentary to=", harmony),
    ("<|tool_call_begin|>", kimi),
    ("<|tool_call>", gemma),
];

/// Markers around calls, which say nothing themselves.
pub(super) const WRAPPERS: &[&str] = &[
    "</tool_call>",
    "</seed:tool_call>",
    "</tools>",
    "</tool>",
    "</tool_calls>",
    "</tool_use>",
    "</tool_code>",
    "</toolcall>",
    "</TOOLCALL>",
    "</function_call>",
    "</function-call>",
    "</functioncall>",
    "[END_TOOL_REQUEST]",
    "<function_calls>",
    "</function_calls>",
    "<minimax:tool_call>",
    "</minimax:tool_call>",
    "<|tool_call_end|>",
    "<|tool_calls_section_begin|>",
    "<|tool_calls_section_end|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
    "<|start|>assistant",
    "<|call|>",
    "<|eom_id|>",
    "<tool_call|>",
];

/// Calls with no marker at all, which must make up the whole text.
pub(super) fn plain(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let mut found = Vec::new();
    while cursor.peek().is_some() {
        found.extend(json_or_python(cursor)?);
        eat_separator(cursor);
    }
    Some(found)
}

/// One call, and any more in JSON that follow it.
pub(super) fn in_a_row(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let mut found = json_or_python(cursor)?;
    loop {
        let mut next = *cursor;
        eat_separator(&mut next);
        if next.peek() != Some('{') {
            return Some(found);
        }
        found.extend(from_json(next.json()?)?);
        *cursor = next;
    }
}

fn eat_separator(cursor: &mut Cursor<'_>) -> bool {
    cursor.eat(";") || cursor.eat(",")
}

/// A general tag holds calls, or the tags of calls, which are then read in their turn.
fn wrapped(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    if cursor.peek()? == '<' { Some(Vec::new()) } else { in_a_row(cursor) }
}

fn json_or_python(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let mut inside = *cursor;
    let is_list = inside.eat("[");
    if inside.peek()? == '{' {
        return from_json(cursor.json()?);
    }
    *cursor = inside;
    let mut found = Vec::new();
    loop {
        let name = cursor.word()?.to_owned();
        cursor.expect("(")?;
        found.push((name, literal::fields(cursor, ")")?));
        cursor.eat(",");
        if !is_list || cursor.eat("]") {
            return Some(found);
        }
    }
}

fn from_json(value: Value) -> Option<Vec<Found>> {
    let mut fields = match value {
        Value::Array(calls) => {
            return calls.into_iter().map(from_json).collect::<Option<Vec<_>>>().map(|all| all.concat());
        }
        Value::Object(fields) => fields,
        _ => return None,
    };
    let envelope = ["tool_calls", "tool_call", "function"]
        .into_iter()
        .find(|key| fields.get(*key).is_some_and(|inner| !inner.is_string()));
    if let Some(key) = envelope {
        return from_json(fields.remove(key)?);
    }
    // That is a tool's definition, which models sometimes repeat.
    if fields.contains_key("description") && fields.get("parameters").is_some_and(|schema| schema["type"] == "object") {
        return None;
    }
    let mut first_of = |keys: &[&str]| keys.iter().find_map(|key| fields.remove(*key));
    let name = first_of(&["name", "tool", "function"])?.as_str()?.to_owned();
    Some(vec![(name, first_of(&["arguments", "parameters", "args", "input"])?)])
}

/// Hermes puts JSON in `<tool_call>`, Qwen3 a function tag, and GLM a name with key and value tags.
fn tagged(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    if cursor.eat("<function=") {
        return function_tag(cursor);
    }
    let mut after_name = *cursor;
    let Some(name) = after_name.word().filter(|_| after_name.peek() == Some('<')) else {
        return in_a_row(cursor);
    };
    *cursor = after_name;
    let mut arguments = Map::new();
    while cursor.eat("<arg_key>") {
        let key = cursor.until("</arg_key>")?.trim();
        cursor.expect("<arg_value>")?;
        arguments.insert(key.to_owned(), cursor.until("</arg_value>")?.into());
    }
    cursor.expect("</tool_call>")?;
    one(name, arguments.into())
}

fn function_tag(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let name = cursor.until(">")?;
    let arguments = if cursor.peek()? == '{' { cursor.json()? } else { parameter_tags(cursor, "<parameter=", ">")? };
    cursor.expect("</function>")?;
    one(name, arguments)
}

fn invoke_tag(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let name = cursor.until("\">")?;
    let arguments = parameter_tags(cursor, "<parameter name=\"", "\">")?;
    cursor.expect("</invoke>")?;
    one(name, arguments)
}

fn parameter_tags(cursor: &mut Cursor<'_>, open: &str, after_key: &str) -> Option<Value> {
    let mut arguments = Map::new();
    while cursor.eat(open) {
        let key = cursor.until(after_key)?;
        let value = cursor.until("</parameter>")?;
        // One newline on each side frames the value. Any other whitespace is part of it.
        let value = value.strip_prefix('\n').map_or(value, |framed| framed.strip_suffix('\n').unwrap_or(framed));
        arguments.insert(key.to_owned(), value.into());
    }
    Some(arguments.into())
}

fn mistral(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let Some(name) = cursor.word() else { return from_json(cursor.json()?) };
    cursor.eat("[ARGS]");
    one(name, cursor.json()?)
}

fn deepseek(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let name = cursor.until("<｜tool▁sep｜>")?;
    if name != "function" {
        return one(name, cursor.json()?);
    }
    // Before V3.1, the name came second and the arguments were fenced.
    let name = cursor.word()?;
    cursor.expect("```json")?;
    let arguments = cursor.json()?;
    cursor.expect("```")?;
    one(name, arguments)
}

fn harmony(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let name = cursor.word()?;
    cursor.until("<|message|>")?;
    one(name, cursor.json()?)
}

fn kimi(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    let name = cursor.word()?;
    cursor.until("<|tool_call_argument_begin|>")?;
    one(name, cursor.json()?)
}

fn gemma(cursor: &mut Cursor<'_>) -> Option<Vec<Found>> {
    cursor.expect("call:")?;
    let name = cursor.word()?;
    cursor.expect("{")?;
    one(name, literal::fields(cursor, "}")?)
}

fn one(name: &str, arguments: Value) -> Option<Vec<Found>> {
    Some(vec![(name.trim().to_owned(), arguments)])
}
