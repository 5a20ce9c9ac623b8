//! A tool's schema, rewritten in the part of JSON Schema that every provider takes.
//!
//! One schema that a provider refuses fails every request. So only what is known to be safe is kept, and the result may
//! allow more than the original did: the server still checks the arguments.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use crate::mcp::names;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// Providers disagree about these keywords, so they are moved into the description.
const CONSTRAINTS: [&str; 13] = [
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "default",
];
const MAX_DEPTH: usize = 12;
/// References can multiply, so this many parts are written out, and the rest allow anything.
const MAX_PARTS: usize = 600;
const MAX_DESCRIPTION_CHARS: usize = 1_000;

type Node = Map<String, Value>;

pub(super) struct Schema {
    pub(super) portable: Value,
    /// The server's name for each argument that had to be renamed.
    own_names: BTreeMap<String, String>,
}

struct Rewriter<'s> {
    root: &'s Value,
    /// The references that are being written out, since one may lead back to itself.
    open_references: Vec<&'s str>,
    parts: usize,
}

impl Schema {
    pub(super) fn rewrite(original: &Value) -> Self {
        let mut root = Rewriter { root: original, open_references: vec!["#"], parts: 0 }.rewrite(original, 0);
        // The root may hold no choice, so it takes the arguments of every branch.
        if let Some(Value::Array(branches)) = root.remove("anyOf") {
            merge(&mut root, widest(&branches));
        }
        root.insert("type".to_owned(), "object".into());
        root.remove("enum");
        root.remove("items");
        root.entry("properties").or_insert_with(|| json!({}));
        let own_names = rename_arguments(&mut root);

        let mut portable = Value::Object(root);
        drop_unknown_requirements(&mut portable);
        Self { portable, own_names }
    }

    /// The arguments, named as the server knows them.
    pub(super) fn own_arguments(&self, arguments: Value) -> Node {
        let Value::Object(arguments) = arguments else { return Node::new() };
        arguments.into_iter().map(|(name, value)| (self.own_names.get(&name).cloned().unwrap_or(name), value)).collect()
    }
}

impl<'s> Rewriter<'s> {
    fn rewrite(&mut self, original: &'s Value, depth: usize) -> Node {
        self.parts += 1;
        let mut node = plain_keywords(original);
        if depth < MAX_DEPTH && self.parts < MAX_PARTS {
            self.add_children(&mut node, original, depth + 1);
            for part in list(&original["allOf"]) {
                merge(&mut node, self.rewrite(part, depth + 1));
            }
            if let Some(reference) = original["$ref"].as_str() {
                merge(&mut node, self.follow(reference, depth + 1));
            }
        }
        let is_array = node.get("type").is_some_and(|kind| kind == "array" || list(kind).any(|kind| kind == "array"));
        if is_array {
            node.entry("items").or_insert_with(|| json!({}));
        }
        node
    }

    fn add_children(&mut self, node: &mut Node, original: &'s Value, depth: usize) {
        if let Some(properties) = original["properties"].as_object() {
            let rewritten = properties.iter().map(|(name, schema)| (name.clone(), self.rewrite(schema, depth).into()));
            node.insert("properties".to_owned(), Value::Object(rewritten.collect()));
        }
        if original["additionalProperties"].is_object() {
            node.insert(
                "additionalProperties".to_owned(),
                self.rewrite(&original["additionalProperties"], depth).into(),
            );
        }
        let positions = list(&original["prefixItems"]).chain(list(&original["items"]));
        let items = self.choice(positions.chain(Some(&original["items"]).filter(|items| items.is_object())), depth);
        if !items.is_empty() {
            node.insert("items".to_owned(), items.into());
        }
        merge(node, self.choice(list(&original["anyOf"]).chain(list(&original["oneOf"])), depth));
    }

    fn choice(&mut self, branches: impl Iterator<Item = &'s Value>, depth: usize) -> Node {
        let mut branches: Vec<_> = branches.map(|branch| self.rewrite(branch, depth)).collect();
        branches.dedup();
        match branches.len() {
            0 | 1 => branches.pop().unwrap_or_default(),
            _ => Node::from_iter([("anyOf".to_owned(), branches.into())]),
        }
    }

    /// A reference that leads nowhere allows anything, and one that leads back keeps only its type.
    fn follow(&mut self, reference: &'s str, depth: usize) -> Node {
        let Some(target) = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) else {
            return Node::new();
        };
        if self.open_references.contains(&reference) {
            return self.rewrite(target, MAX_DEPTH);
        }
        self.open_references.push(reference);
        let node = self.rewrite(target, depth);
        self.open_references.pop();
        node
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The keywords that hold no schema of their own.
fn plain_keywords(original: &Value) -> Node {
    let mut node = Node::new();
    let types = types_of(original);
    match types.as_slice() {
        [] => None,
        [only] => node.insert("type".to_owned(), (*only).into()),
        _ => node.insert("type".to_owned(), types.into()),
    };

    let mut remarks: Vec<_> = CONSTRAINTS
        .iter()
        .filter(|keyword| !original[keyword].is_null())
        .map(|keyword| format!("{keyword}: {}", original[keyword]))
        .collect();
    let values: Vec<_> = list(&original["enum"]).chain(original.get("const")).cloned().collect();
    if values.iter().any(|value| value.as_str().is_none_or(str::is_empty)) {
        remarks.insert(0, format!("one of {}", Value::from(values)));
    } else if !values.is_empty() {
        node.insert("type".to_owned(), "string".into());
        node.insert("enum".to_owned(), values.into());
    }

    let mut description = format!("{:.MAX_DESCRIPTION_CHARS$}", original["description"].as_str().unwrap_or_default());
    if !remarks.is_empty() {
        description = format!("{description} ({:.MAX_DESCRIPTION_CHARS$})", remarks.join(", "));
    }
    if !description.trim().is_empty() {
        node.insert("description".to_owned(), description.trim().into());
    }
    if original["required"].is_array() {
        node.insert("required".to_owned(), original["required"].clone());
    }
    node
}

fn types_of(original: &Value) -> Vec<&'static str> {
    let named: Vec<_> = list(&original["type"]).chain([&original["type"]]).filter_map(Value::as_str).collect();
    let is_named = |kind: &&str| named.iter().any(|name| name.eq_ignore_ascii_case(kind));
    let mut types: Vec<_> = TYPES.into_iter().filter(is_named).collect();
    if original["nullable"] == true && !types.is_empty() && !types.contains(&"null") {
        types.push("null");
    }
    types
}

/// Adds the keywords, properties and requirements of `more` that `node` lacks.
fn merge(node: &mut Node, more: Node) {
    for (keyword, value) in more {
        match (node.get_mut(&keyword), value) {
            (None, value) => drop(node.insert(keyword, value)),
            (Some(Value::Object(own)), Value::Object(properties)) if keyword == "properties" => {
                for (name, schema) in properties {
                    own.entry(name).or_insert(schema);
                }
            }
            (Some(Value::Array(own)), Value::Array(names)) if keyword == "required" => own.extend(names),
            _ => {}
        }
    }
}

/// One object that allows what any of `branches` does.
fn widest(branches: &[Value]) -> Node {
    let mut choices: BTreeMap<&String, Vec<&Value>> = BTreeMap::new();
    for (name, schema) in branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten() {
        let known = choices.entry(name).or_default();
        if !known.contains(&schema) {
            known.push(schema);
        }
    }
    let properties = choices.into_iter().map(|(name, schemas)| match schemas.as_slice() {
        [only] => (name.clone(), (*only).clone()),
        _ => (name.clone(), json!({"anyOf": schemas})),
    });
    let is_always_required =
        |name: &&Value| branches.iter().all(|branch| list(&branch["required"]).any(|own| own == *name));
    let required = branches.iter().flat_map(|branch| list(&branch["required"])).filter(is_always_required);
    Node::from_iter([
        ("properties".to_owned(), Value::Object(properties.collect())),
        ("required".to_owned(), required.cloned().collect()),
    ])
}

/// Renames arguments such as `$filter`, which Anthropic refuses, and returns each new name with the old.
fn rename_arguments(root: &mut Node) -> BTreeMap<String, String> {
    let is_portable = |name: &str| {
        (1..=names::MAX_CHARS).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let mut own_names = BTreeMap::new();
    if let Some(Value::Object(properties)) = root.get_mut("properties") {
        let mut taken: HashSet<_> = properties.keys().cloned().collect();
        for (own_name, schema) in std::mem::take(properties) {
            if is_portable(&own_name) {
                properties.insert(own_name, schema);
            } else {
                let name = names::claim(&own_name, &mut taken);
                properties.insert(name.clone(), schema);
                own_names.insert(name, own_name);
            }
        }
    }
    for required in root.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((name, _)) = own_names.iter().find(|(_, own_name)| *required == **own_name) {
            *required = name.as_str().into();
        }
    }
    own_names
}

/// Leaves in each `required` only the names that stand beside it, and each once.
fn drop_unknown_requirements(schema: &mut Value) {
    let Value::Object(node) = schema else { return };
    if let Some(Value::Array(required)) = node.remove("required") {
        let known = node.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let kept: Vec<_> = known.filter(|name| required.iter().any(|own| own == *name)).cloned().collect();
        if !kept.is_empty() {
            node.insert("required".to_owned(), kept.into());
        }
    }
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(drop_unknown_requirements),
            ("anyOf", Value::Array(branches)) => branches.iter_mut().for_each(drop_unknown_requirements),
            ("items" | "additionalProperties", inner) => drop_unknown_requirements(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn argument(schema: Value) -> Value {
        Schema::rewrite(&json!({"properties": {"a": schema}})).portable["properties"]["a"].take()
    }

    #[test]
    fn a_plain_schema_is_kept() {
        let plain = json!({"type": "object", "required": ["a"], "properties": {
            "a": {"type": "string", "enum": ["x", "y"], "description": "Which."},
            "b": {"anyOf": [{"type": "array", "items": {"type": "integer"}}, {"type": "null"}]},
        }});
        assert_eq!(Schema::rewrite(&plain).portable, plain);
    }

    #[test]
    fn what_a_provider_may_refuse_is_rewritten() {
        for (given, rewritten) in [
            (json!({"type": "array"}), json!({"type": "array", "items": {}})),
            (json!({"type": "String", "nullable": true}), json!({"type": ["string", "null"]})),
            (json!({"type": "any", "required": true, "x-order": 1}), json!({})),
            (json!({"const": "x"}), json!({"type": "string", "enum": ["x"]})),
            (json!({"type": "integer", "enum": [1, 2]}), json!({"type": "integer", "description": "(one of [1,2])"})),
            (json!({"description": "Id.", "minimum": 1}), json!({"description": "Id. (minimum: 1)"})),
            (json!({"oneOf": [{"type": "string"}, true]}), json!({"anyOf": [{"type": "string"}, {}]})),
            (json!({"items": [{"type": "number"}, {"type": "number"}]}), json!({"items": {"type": "number"}})),
            (json!({"type": "object", "required": ["gone"]}), json!({"type": "object"})),
            (json!({"$ref": "other.json#/a"}), json!({})),
        ] {
            assert_eq!(argument(given), rewritten);
        }
    }

    #[test]
    fn references_are_written_out_until_they_lead_back() {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
        let rewritten =
            Schema::rewrite(&json!({"allOf": [{"$ref": "#/$defs/Node"}], "$defs": {"Node": node}})).portable;
        assert_eq!(rewritten, json!({"type": "object", "properties": {"next": {"type": "object"}}}));
    }

    #[test]
    fn references_that_multiply_stay_small() {
        let level = |n: usize| {
            let next = (0..10).map(|key| (key.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)})));
            (n.to_string(), json!({"properties": next.collect::<Node>()}))
        };
        let schema = json!({"$ref": "#/$defs/0", "$defs": (0..30).map(level).collect::<Node>()});
        assert!(Schema::rewrite(&schema).portable.to_string().len() < 20_000);
    }

    #[test]
    fn a_choice_at_the_root_becomes_one_object() {
        let branch = |kind: &str, own: &str| json!({"properties": {"kind": {"const": kind}, own: {}}, "required": ["kind", own]});
        let rewritten = Schema::rewrite(&json!({"oneOf": [branch("a", "x"), branch("b", "y")]})).portable;
        let kinds = json!({"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "string", "enum": ["b"]}]});
        let properties = json!({"kind": kinds, "x": {}, "y": {}});
        assert_eq!(rewritten, json!({"type": "object", "properties": properties, "required": ["kind"]}));
    }

    #[test]
    fn a_renamed_argument_reaches_the_server_by_its_own_name() {
        let schema = Schema::rewrite(&json!({"properties": {"$filter": {}, "top": {}}, "required": ["$filter"]}));
        assert_eq!(schema.portable["required"], json!(["_filter"]));
        let sent = schema.own_arguments(json!({"_filter": 1, "top": 2}));
        assert_eq!(Value::from(sent), json!({"$filter": 1, "top": 2}));
    }

    fn anything() -> impl Strategy<Value = Value> {
        let word = "type|properties|required|items|enum|const|anyOf|oneOf|allOf|\\$ref|not|array|#|#/items|a";
        let leaf = prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), word.prop_map(Value::from)];
        leaf.prop_recursive(5, 60, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((word, inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    fn assert_portable(schema: &Value) {
        for (keyword, value) in schema.as_object().unwrap() {
            match keyword.as_str() {
                "properties" => value.as_object().unwrap().values().for_each(assert_portable),
                "anyOf" => value.as_array().unwrap().iter().for_each(assert_portable),
                "items" | "additionalProperties" => assert_portable(value),
                "required" => assert!(list(value).all(|name| schema["properties"][name.as_str().unwrap()].is_object())),
                "enum" => assert!(list(value).all(Value::is_string)),
                "type" => assert!(value != "array" || schema["items"].is_object()),
                other => assert_eq!(other, "description"),
            }
        }
    }

    proptest! {
        #[test]
        fn any_json_becomes_a_portable_object(original in anything()) {
            let rewritten = Schema::rewrite(&original).portable;
            prop_assert!(rewritten["type"] == "object" && rewritten["properties"].is_object() && rewritten["anyOf"].is_null());
            assert_portable(&rewritten);
        }
    }
}
