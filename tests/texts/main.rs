//! Random texts, mutations and near misses, against the `jsonschema` and `regex` crates.

#[path = "../common/mod.rs"]
mod common;
mod grammars;
mod mixes;
mod mutations;
mod near_misses;
mod schemas;
mod shrinking;

use maskwright::{Grammar, TextGenerator};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

fn rng() -> StdRng {
    StdRng::seed_from_u64(7)
}

fn generator(grammar: maskwright::Result<Grammar>) -> TextGenerator {
    TextGenerator::new(&grammar.unwrap()).unwrap()
}

fn of_schema(schema: &Value) -> TextGenerator {
    generator(Grammar::from_json_schema(&schema.to_string()))
}

fn samples(generator: &TextGenerator, count: usize) -> Vec<String> {
    let rng = &mut rng();
    (0..count).map(|_| generator.sample(rng).unwrap()).collect()
}

#[track_caller]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn order() -> Value {
    json!({
        "type": "object",
        "properties": {
            "id": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{3,6}$"},
            "status": {"enum": ["new", "paid", "sent", "lost \"for good\"", 404, null]},
            "note": {"type": "string", "maxLength": 40},
            "lines": {"type": "array", "minItems": 1, "maxItems": 5, "items": {
                "type": "object",
                "properties": {
                    "count": {"type": "integer", "minimum": -17, "maximum": 98765},
                    "price": {"type": "number", "exclusiveMinimum": 0, "maximum": 999.75}
                },
                "required": ["count"],
                "additionalProperties": false
            }},
            "tags": {"type": "array", "uniqueItems": true, "items": {"enum": ["a", "b", "c"]}},
            "payment": {"oneOf": [
                {"type": "object", "properties": {"by": {"const": "card"}, "until": {"type": "string", "format": "date"}}, "required": ["by", "until"]},
                {"type": "object", "properties": {"by": {"const": "cash"}}, "required": ["by"]}
            ]}
        },
        "required": ["id", "lines", "status"]
    })
}

/// Between them they have every kind of keyword.
fn schemas() -> Vec<Value> {
    let node = json!({"$ref": "#"});
    vec![
        order(),
        json!({"type": "number", "exclusiveMinimum": 0.0001, "exclusiveMaximum": 0.0002}),
        json!({"type": "integer", "multipleOf": 7, "minimum": -100, "not": {"multipleOf": 2}}),
        json!({"type": "number", "multipleOf": 0.25, "maximum": -3}),
        json!({"type": "string", "minLength": 3, "maxLength": 8, "pattern": "^(ab)+[é😀]?$"}),
        json!({"type": "array", "items": {"anyOf": [{"format": "email"}, {"format": "uri"},
            {"format": "date-time"}, {"format": "ipv6"}, {"format": "uuid"}], "type": "string"}}),
        json!({"prefixItems": [{"type": "boolean"}, {"const": {"a": [1]}}], "items": false}),
        json!({"type": "array", "contains": {"const": 5}, "minContains": 2, "maxItems": 6}),
        json!({"type": "array", "uniqueItems": true, "minItems": 3, "items": {"type": "integer", "minimum": 0, "maximum": 4}}),
        json!({"type": "object", "patternProperties": {"^x-": {"type": "integer"}},
            "additionalProperties": false, "minProperties": 2, "maxProperties": 4}),
        json!({"properties": {"a": {"type": "integer"}, "b": {"type": "string"}},
            "dependentRequired": {"a": ["b"]}, "propertyNames": {"maxLength": 2}}),
        json!({"if": {"properties": {"k": {"const": 1}}, "required": ["k"]},
            "then": {"required": ["x"]}, "else": {"maxProperties": 1}}),
        json!({"oneOf": [{"type": "integer"}, {"type": "number", "minimum": 2}]}),
        json!({"not": {"enum": ["", 0, null]}}),
        json!({"anyOf": [
            {"type": "object", "properties": {"l": node, "r": node}, "required": ["l", "r"], "additionalProperties": false},
            {"type": "array", "items": node, "minItems": 3},
            {"type": "object", "properties": {"leaf": {"type": "null"}}, "required": ["leaf"], "additionalProperties": false}
        ]}),
    ]
}

const REGEXES: [&str; 7] = [
    r"[0-9]{4}-(0[1-9]|1[0-2])",
    r"[a-z]+@[a-z]+\.(com|org)",
    r"(?i)straße|\p{Greek}{2,5}",
    r"(ab|c)*d?",
    r#""([^"\\]|\\.)*""#,
    r"x{300}y{0,40}",
    r".*",
];

fn whole(regex: &str) -> regex::Regex {
    regex::Regex::new(&format!("^(?:{regex})$")).unwrap()
}
