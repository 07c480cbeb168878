//! Schemas in which one thing is large: a count, a number of branches, or a number of conditions.

use rand::RngExt;
use serde_json::{Map, Value, json};

use crate::Choices;
use crate::common::schemas::Maker;

pub fn schema(choices: &mut Choices, depth: u32) -> Value {
    let part = |choices: &mut Choices| match choices.random_range(0..8) {
        0 | 1 if depth > 0 => schema(choices, depth - 1),
        2 => Maker::new(choices).schema(1, true),
        3 => json!({"type": "integer", "minimum": 1, "maximum": choices.one_of(&[9, 1000])}),
        4 => {
            json!({"type": "string", "pattern": choices.one_of(&["^[a-z]{2,}$", "cat", "^.+@.+$"])})
        }
        _ => json!({"type": choices.one_of(&["string", "number", "boolean", "object", "array"])}),
    };
    let many = choices.one_of(if depth > 0 { &[2, 3, 8, 24, 60] } else { &[2, 2, 3, 3, 8] });
    let count = choices.one_of(&[1_u64, 2, 5, 50, 10_000, 1_000_000_000]);
    let (inner, keys) = (part(choices), (0..many).map(|number| format!("k{number}")));
    let properties = Map::from_iter(keys.clone().map(|key| (key, inner.clone())));
    let mut schema = match choices.random_range(0..10) {
        0 => json!({"type": "array", "items": inner, "minItems": count}),
        1 => json!({"type": "array", "contains": inner, "minContains": count}),
        2 => json!({"type": "array", "items": inner, "contains": part(choices)}),
        3 => json!({"type": "object", "additionalProperties": inner, "minProperties": count}),
        4 => json!({"type": "object", "properties": properties, "required": Vec::from_iter(keys)}),
        5 => json!({"type": "object", "properties": properties}),
        6 => {
            let branches = keys.map(|key| json!({"required": [&key], "properties": {key: inner}}));
            json!({"type": "object", choices.one_of(&["oneOf", "anyOf"]): Vec::from_iter(branches)})
        }
        7 | 8 => {
            let has_one_tag = choices.one_in(2);
            let conditions = keys.map(|key| {
                let tag = if has_one_tag { "tag".into() } else { format!("f{key}") };
                json!({
                    "if": {"properties": {&tag: {"const": key}}, "required": [tag]},
                    "then": {"required": [&key], "properties": {"data": {"required": [key]}}},
                })
            });
            json!({"type": "object", "properties": properties, "allOf": Vec::from_iter(conditions)})
        }
        _ => json!({"type": "string", "minLength": count}),
    };
    match choices.random_range(0..4) {
        0 | 1 if schema["type"] == "array" => schema["uniqueItems"] = true.into(),
        2 if schema["type"] == "array" => schema["not"] = json!({"uniqueItems": true}),
        _ => {}
    }
    schema
}
