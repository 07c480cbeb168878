//! What is Gemini's alone: the keys of its tools, and the dialect of its `parameters`.
//!
//! That dialect is a subset of OpenAPI 3.0 as protocol buffers write it. For example,
//! `{"type": "ARRAY", "max_items": "3", "nullable": true}` is JSON Schema's
//! `{"type": ["array", "null"], "maxItems": 3}`.

use serde_json::{Map, Value, json};

use super::json::is_key;
use crate::error::Result;
use crate::syntax::compose::input::invalid;

const TOOL_KEYS: [&str; 13] = [
    "function_declarations",
    "code_execution",
    "computer_use",
    "enterprise_web_search",
    "exa_ai_search",
    "file_search",
    "google_maps",
    "google_search",
    "google_search_retrieval",
    "mcp_servers",
    "parallel_ai_search",
    "retrieval",
    "url_context",
];

/// The keywords that the Python SDK writes in snake case.
const CAMEL_CASE: [&str; 9] = [
    "additionalProperties",
    "anyOf",
    "maxItems",
    "maxLength",
    "maxProperties",
    "minItems",
    "minLength",
    "minProperties",
    "propertyOrdering",
];

pub(super) fn is_tool_key(key: &str) -> bool {
    TOOL_KEYS.iter().any(|name| is_key(key, name))
}

/// The JSON Schema that the `parameters` at this pointer stand for.
pub(super) fn json_schema(parameters: &str, at: &str) -> Result<String> {
    // `serde_json` refuses more than 128 levels, which bounds the recursion below.
    let mut schema =
        serde_json::from_str(parameters).map_err(|error| invalid(at, error.to_string()))?;
    translate(&mut schema);
    Ok(schema.to_string())
}

fn translate(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    for (key, mut value) in std::mem::take(keywords) {
        let key = CAMEL_CASE.into_iter().find(|name| is_key(&key, name)).unwrap_or(&key);
        match (key, &mut value) {
            ("const", _) => {}
            (_, Value::Null) => continue,
            ("type", Value::String(name)) if name == "TYPE_UNSPECIFIED" => continue,
            ("format", Value::String(name)) if name == "enum" => continue,
            ("type", Value::String(name)) => name.make_ascii_lowercase(),
            ("ref", Value::String(uri)) => *uri = uri.replacen("#/defs/", "#/$defs/", 1),
            ("items" | "additionalProperties", inner) => translate(inner),
            ("anyOf", Value::Array(all)) => all.iter_mut().for_each(translate),
            ("properties" | "defs" | "$defs", Value::Object(all)) => {
                all.values_mut().for_each(translate)
            }
            (_, bound) if key.starts_with("min") || key.starts_with("max") => unquote(bound),
            _ => {}
        }
        let key = if matches!(key, "ref" | "defs") { format!("${key}") } else { key.into() };
        keywords.insert(key, value);
    }
    // Gemini's `enum` is a list of strings, whatever the type.
    let is_numeric = keywords.get("type").is_some_and(|name| name == "integer" || name == "number");
    if is_numeric && let Some(Value::Array(constants)) = keywords.get_mut("enum") {
        constants.iter_mut().for_each(unquote);
    }
    if keywords.shift_remove("nullable") == Some(Value::Bool(true)) {
        allow_null(keywords);
    }
}

fn unquote(value: &mut Value) {
    if let Some(number) = value.as_str().and_then(|text| text.parse().ok()) {
        *value = Value::Number(number);
    }
}

fn allow_null(keywords: &mut Map<String, Value>) {
    if !keywords.contains_key("anyOf")
        && let Some(uri) = keywords.shift_remove("$ref")
    {
        keywords.insert("anyOf".into(), json!([{"$ref": uri}]));
    }
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("type", name) if name.is_string() && name != "null" => *name = json!([name, "null"]),
            ("enum", Value::Array(constants)) => constants.push(Value::Null),
            ("anyOf", Value::Array(branches)) => branches.push(json!({"type": "null"})),
            _ => {}
        }
    }
}
