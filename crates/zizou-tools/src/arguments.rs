//! A tool's arguments: one type gives both their schema and their parser.

use std::path::PathBuf;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ToolError;

/// The schema keywords that are kept. Every provider accepts these, and others would lengthen every request.
const KEYWORDS: [&str; 5] = ["type", "properties", "required", "items", "enum"];

/// The smallest JSON schema that describes `T`.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(trim)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

fn trim(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| KEYWORDS.contains(&keyword.as_str()));
    // An optional argument is left out, and never null.
    if let Some(kind) = keywords.get_mut("type")
        && let Some(first) = kind.get(0)
    {
        *kind = first.clone();
    }
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, ToolError> {
    T::deserialize(arguments).map_err(|error| ToolError::new(format!("BAD_ARGUMENTS: {error}")))
}

pub(crate) fn path_argument(arguments: &Value) -> PathBuf {
    arguments["path"].as_str().unwrap_or_default().into()
}

/// The arguments of a tool that takes one path.
#[derive(JsonSchema, serde::Deserialize)]
pub(crate) struct OnePath {
    pub(crate) path: PathBuf,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_holds_types_and_names_and_nothing_else() {
        /// Words for people.
        #[derive(JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct Arguments {
            title: PathBuf,
            limit: Option<u64>,
            #[serde(default)]
            names: Vec<String>,
        }
        let text = json!({"type": "string"});
        let properties =
            json!({"title": text, "limit": {"type": "integer"}, "names": {"type": "array", "items": text}});
        assert_eq!(
            schema_of::<Arguments>(),
            json!({"type": "object", "properties": properties, "required": ["title"]})
        );
    }
}
