//! Near misses in a call's name and arguments, put right by the tool's schema.

use serde_json::{Map, Value};

use crate::ToolSpec;

/// Other agents' names for the same argument, which models trained on them fall back to.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename", "directory", "dir", "dirpath", "folder", "targetfile"]),
    ("content", &["contents", "text", "filetext", "code", "body"]),
    ("old_string", &["old", "oldstr", "oldtext", "search", "find"]),
    ("new_string", &["new", "newstr", "newtext", "replace", "replacement"]),
    ("input", &["patch", "patchtext"]),
    ("command", &["cmd", "script"]),
    ("pattern", &["query", "regex"]),
    ("glob", &["include"]),
    ("ignore_case", &["i", "caseinsensitive"]),
    ("context", &["c", "contextlines"]),
    ("url", &["uri", "link"]),
    ("timeout_seconds", &["timeout"]),
    ("dependsOn", &["dependencies", "depends", "deps"]),
    ("details", &["description"]),
];

const ENVELOPES: [&str; 3] = ["arguments", "parameters", "properties"];

impl ToolSpec {
    /// Whether `name` means this tool, ignoring letter case, separators and a namespace.
    #[doc(hidden)]
    pub fn answers_to(&self, name: &str) -> bool {
        folded(name.strip_prefix("functions.").unwrap_or(name)) == folded(&self.name)
    }

    /// Returns the arguments as the schema wants them, or a message for the model.
    ///
    /// Well-known other names for an argument, arguments wrapped in a string, a list or an envelope, and scalars of the
    /// wrong type are accepted. The text inside a string is never altered.
    #[doc(hidden)]
    pub fn normalise(&self, arguments: Value) -> Result<Value, String> {
        let arguments = match arguments {
            Value::String(text) => {
                serde_json::from_str(&text).map_err(|error| format!("the arguments are not valid JSON ({error})"))?
            }
            other => other,
        };
        let arguments = if arguments.is_null() { Value::Object(Map::new()) } else { arguments };
        fit(out_of_envelope(arguments, &self.parameters), &self.parameters, "arguments")
    }
}

/// Lower-case letters and digits only, so that `thinkingLevel`, `thinking_level` and "Thinking level" are one name.
pub(crate) fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn fit(value: Value, schema: &Value, name: &str) -> Result<Value, String> {
    let Some(wanted) = schema["type"].as_str() else { return Ok(value) };
    // The text of a JSON file may have any shape.
    let value = if name == "content" { value } else { unwrapped(value, schema) };
    let given = kind_of(&value);
    let wrong = || format!("`{name}` must be of type {wanted}, and is {given}");
    match (wanted, value) {
        ("object", Value::Object(fields)) => fit_object(fields, schema).map(Value::Object),
        ("array", Value::Array(items)) => items.into_iter().map(|item| fit(item, &schema["items"], name)).collect(),
        ("array", Value::String(text)) => {
            let items = serde_json::from_str(&text).unwrap_or_else(|_| vec![Value::String(text)]);
            fit(Value::Array(items), schema, name)
        }
        ("array", single) => fit(Value::Array(vec![single]), schema, name),
        ("string", text @ Value::String(_)) => Ok(text),
        ("string", scalar @ (Value::Number(_) | Value::Bool(_))) => Ok(scalar.to_string().into()),
        // Models often send the text of a JSON file as JSON.
        ("string", json @ Value::Object(_)) if name == "content" => Ok(json.to_string().into()),
        ("integer", Value::Number(number)) if number.is_f64() => {
            number.as_f64().map(|float| Value::from(float.ceil() as i64)).ok_or_else(wrong)
        }
        ("integer" | "number", number @ Value::Number(_)) => Ok(number),
        ("boolean", flag @ Value::Bool(_)) => Ok(flag),
        ("boolean", Value::Number(number)) if matches!(number.as_u64(), Some(0 | 1)) => {
            Ok(Value::Bool(number.as_u64() == Some(1)))
        }
        ("boolean", Value::String(text)) => match text.trim().to_lowercase().as_str() {
            "true" | "1" => Ok(Value::Bool(true)),
            "false" | "0" => Ok(Value::Bool(false)),
            _ => Err(wrong()),
        },
        (_, Value::String(text)) => match serde_json::from_str(&text) {
            Ok(Value::String(_)) | Err(_) => Err(wrong()),
            Ok(parsed) => fit(parsed, schema, name),
        },
        _ => Err(wrong()),
    }
}

/// The value inside a list of one, or inside an echo of the schema such as `{"type": "string", "value": "a"}`.
fn unwrapped(value: Value, schema: &Value) -> Value {
    let wanted = &schema["type"];
    match value {
        Value::Array(mut items) if items.len() == 1 && wanted != "array" => items.remove(0),
        Value::Object(mut fields) if wanted != "object" && fields.get("type") == Some(wanted) => {
            fields.shift_remove("value").unwrap_or(Value::Object(fields))
        }
        other => other,
    }
}

/// The arguments themselves, if they came in the envelope of a whole call.
fn out_of_envelope(mut arguments: Value, schema: &Value) -> Value {
    let is_alone = arguments.as_object().is_some_and(|fields| fields.len() == 1);
    let is_envelope = |key: &&str| is_alone && arguments[key].is_object() && schema["properties"][key].is_null();
    match ENVELOPES.into_iter().find(is_envelope).filter(|_| schema["properties"].is_object()) {
        Some(key) => arguments[key].take(),
        None => arguments,
    }
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// Whether a value stands for none at all. A weak model fills in every argument, with `""` where it has nothing.
fn is_none(value: &Value, schema: &Value) -> bool {
    match value {
        Value::Null => !allows_null(schema),
        Value::String(text) if matches!(schema["type"].as_str(), Some("integer" | "number" | "boolean")) => {
            matches!(text.trim(), "" | "null" | "None")
        }
        _ => false,
    }
}

fn fit_object(mut given: Map<String, Value>, schema: &Value) -> Result<Map<String, Value>, String> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(given) };
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut fitted = Map::new();
    for (name, property) in properties {
        let near_miss = given.keys().find(|key| !properties.contains_key(*key) && stands_for(key, name)).cloned();
        let value = given.shift_remove(name).or_else(|| given.shift_remove(&near_miss?));
        match value.filter(|value| !is_none(value, property)) {
            Some(value) => {
                fitted.insert(name.clone(), fit(value, property, name)?);
            }
            None if required.iter().any(|key| key == name) => return Err(format!("`{name}` is missing")),
            None => {}
        }
    }
    fitted.extend(given);
    Ok(fitted)
}

fn allows_null(schema: &Value) -> bool {
    let choices = |key: &str| schema[key].as_array().into_iter().flatten();
    choices("type").any(|kind| kind == "null") || choices("anyOf").any(|choice| choice["type"] == "null")
}

fn stands_for(given: &str, name: &str) -> bool {
    let given = folded(given);
    given == folded(name) || ALIASES.iter().any(|(real, aliases)| *real == name && aliases.contains(&given.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool() -> ToolSpec {
        let properties = json!({
            "path": {"type": "string"},
            "limit": {"type": "integer"},
            "replace_all": {"type": "boolean"},
            "dependsOn": {"type": "array", "items": {"type": "string"}},
        });
        ToolSpec::new("readFile", "", json!({"type": "object", "properties": properties, "required": ["path"]}))
    }

    #[test]
    fn near_misses_are_put_right() {
        let given = json!({"file_path": "a", "limit": "20", "replaceAll": "True", "depends_on": [1, "b"]});
        let wanted = json!({"path": "a", "limit": 20, "replace_all": true, "dependsOn": ["1", "b"]});
        assert_eq!(tool().normalise(given).unwrap(), wanted);
        assert!(tool().answers_to("functions.read_file"));
    }

    #[test]
    fn only_a_file_s_content_may_be_given_as_an_object() {
        let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
        let tool = ToolSpec::new("t", "", json!({"type": "object", "properties": properties}));
        assert_eq!(tool.normalise(json!({"content": {"b": 1, "a": 2}})).unwrap()["content"], r#"{"b":1,"a":2}"#);
        assert!(tool.normalise(json!({"path": {"b": 1}})).is_err());
    }

    #[test]
    fn a_value_is_taken_out_of_its_wrapping() {
        for given in [
            json!({"path": ["a"], "replace_all": 1, "limit": ""}),
            json!({"path": {"type": "string", "value": "a"}, "replace_all": "1", "limit": "None"}),
            json!({"arguments": {"path": "a", "replace_all": true}}),
            json!([{"path": "a", "replace_all": true}]),
        ] {
            assert_eq!(tool().normalise(given).unwrap(), json!({"path": "a", "replace_all": true}));
        }
    }

    #[test]
    fn text_is_decoded_once() {
        let wrapped = json!(r#"{"path": "a\\tb", "limit": null}"#);
        assert_eq!(tool().normalise(wrapped).unwrap(), json!({"path": r"a\tb"}));
    }

    #[test]
    fn a_null_is_kept_where_the_schema_allows_one() {
        let properties = json!({"a": {"type": ["string", "null"]}, "b": {"anyOf": [{"type": "null"}]}, "c": {}});
        let tool = ToolSpec::new("t", "", json!({"type": "object", "properties": properties, "required": ["a"]}));
        assert_eq!(tool.normalise(json!({"a": null, "b": null, "c": null})).unwrap(), json!({"a": null, "b": null}));
    }

    #[test]
    fn what_cannot_be_put_right_is_named() {
        assert_eq!(
            tool().normalise(json!({"path": ["a", "b"]})).unwrap_err(),
            "`path` must be of type string, and is an array"
        );
        for none in [json!({}), json!(null), json!("null")] {
            assert_eq!(tool().normalise(none).unwrap_err(), "`path` is missing");
        }
        assert!(tool().normalise(json!({"path": "a", "limit": "many"})).unwrap_err().contains("`limit`"));
        assert!(tool().normalise(json!("{\"path\": ")).unwrap_err().contains("not valid JSON"));
    }
}
