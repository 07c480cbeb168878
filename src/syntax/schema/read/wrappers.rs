//! Texts that are sent in place of a schema: a wrapper around one, or its properties alone.
//!
//! To the specification, `{"name": "answer", "schema": {...}}` is a schema that allows any value.
//! A lenient reader takes what it holds, and any other says where that is.

use super::draft::{Holds, Keyword, holds};
use super::json::{Kind, Value};
use super::unknown_keys::is_usual;

/// The keys under which response formats and tool definitions hold their schema, or the next wrapper.
const PAYLOADS: [&str; 10] = [
    "schema",
    "json_schema",
    "response_format",
    "function",
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "responseSchema",
];

/// The innermost thing that `root` wraps, if it is a wrapper.
pub(super) fn wrapped(root: Value) -> Option<Value> {
    std::iter::successors(payload(root), |&wrapper| payload(wrapper)).last()
}

fn payload(wrapper: Value) -> Option<Value> {
    let is_schemas_own = |member: Value| match member.key() {
        "type" => !matches!(member.as_str(), Some("json_schema" | "function" | "custom")),
        key => key == "$schema" || Keyword::named(key).is_some(),
    };
    if wrapper.children().any(is_schemas_own) {
        return None;
    }
    if let Some(schemas) = openapi_schemas(wrapper) {
        return schemas.children().next().filter(|_| schemas.children().len() == 1);
    }
    if wrapper.children().len() > 1 && are_properties(wrapper) {
        return None;
    }
    let is_schema = |value: &Value| value.kind() == Kind::Object || held_json(*value).is_some();
    PAYLOADS.iter().filter_map(|key| wrapper.get(key)).find(is_schema)
}

/// The text of an object that was sent as a string.
pub(super) fn held_json<'a>(value: Value<'a>) -> Option<&'a str> {
    value.as_str().filter(|text| text.trim_start().starts_with('{'))
}

/// The named schemas of an OpenAPI file.
pub(super) fn openapi_schemas(root: Value) -> Option<Value> {
    match root.get("swagger") {
        Some(_) => root.get("definitions"),
        None => root.get("openapi").and(root.find("components/schemas")),
    }
}

pub(super) fn looks_like_a_schema(value: Value) -> bool {
    let keywords = ["$ref", "enum", "const", "anyOf", "oneOf", "allOf", "properties"];
    value.get("type").is_some_and(|name| name.kind() != Kind::Object)
        || keywords.iter().any(|key| value.get(key).is_some())
}

/// Whether `root` is what belongs under `properties`, and means nothing as a schema.
pub(super) fn are_properties(root: Value) -> bool {
    let is_property = |member: Value| {
        let takes_an_object = !matches!(holds(member.key()), Holds::Nothing)
            || matches!(member.key(), "const" | "dependentRequired");
        !takes_an_object && (looks_like_a_schema(member) || member.get("description").is_some())
    };
    root.kind() == Kind::Object
        && root.children().all(is_property)
        && root.children().any(|member| !is_usual(member.key()))
}
