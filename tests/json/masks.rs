//! Whole masks equal the naive reference's, and finished walks are valid.

use maskwright::{Grammar, GrammarOptions, Limits, Vocabulary, Whitespace};
use serde_json::Value;

use crate::any_order;
use crate::common::json::{crossing_tokens, validator};
use crate::common::reference::random_walks;
use crate::common::vocabularies::{ALL, bytes_and, real};

const SCHEMAS: [&str; 15] = [
    r#"{"type": "object", "properties": {"name": {"type": "string", "maxLength": 12}, "age": {"type": "integer", "minimum": 0, "maximum": 255},
        "tags": {"type": "array", "items": {"enum": ["a", "ab", "é", "\n"]}, "uniqueItems": true}}, "required": ["name", "age", "tags"]}"#,
    r#"{"type": "array", "minItems": 2, "maxItems": 3, "items": {"anyOf": [{"type": "string", "pattern": "^[a-z]{1,3}(-[0-9]+)?$"},
        {"type": "number", "exclusiveMinimum": -1, "maximum": 12.5}, {"type": "string", "format": "date"}]}}"#,
    r#"{"type": "object", "minProperties": 3}"#,
    r#"{"type": "object", "propertyNames": {"pattern": "^[ab]{1,2}$"}, "minProperties": 5, "additionalProperties": {"type": "integer"}}"#,
    r#"{"type": "array", "items": {"type": "string", "maxLength": 1}, "uniqueItems": true, "minItems": 4}"#,
    r#"{"type": "array", "items": {"anyOf": [{"type": "string", "pattern": "^a[ab]?$"}, {"type": "string", "pattern": "^ab+$"}]}, "uniqueItems": true, "minItems": 4}"#,
    r#"{"type": "array", "uniqueItems": true, "minItems": 3, "items": {"type": "object", "properties": {"a": {"type": "string", "maxLength": 1}},
        "required": ["a"], "additionalProperties": false}}"#,
    r#"{"type": "array", "contains": {"type": "string", "minLength": 2}, "maxContains": 1, "uniqueItems": true, "minItems": 2}"#,
    r##"{"type": "object", "properties": {"a": {"$ref": "#"}, "b": {"type": "array", "items": {"$ref": "#"}}}, "additionalProperties": false}"##,
    r#"{"type": "object", "patternProperties": {"^a": {"type": "string"}, "b$": {"minLength": 2}}, "minProperties": 2,
        "not": {"additionalProperties": {"type": "string"}}}"#,
    r#"{"type": "string", "minLength": 3, "not": {"enum": ["aaa", "ab\"c"]}}"#,
    r#"{"type": "array", "items": {"type": "integer", "minimum": -2, "maximum": 12}, "uniqueItems": true, "minItems": 14}"#,
    r#"{"type": "array", "items": {"type": "integer"}, "uniqueItems": true, "minItems": 12}"#,
    r#"{"type": "array", "uniqueItems": true, "minItems": 5, "items": {"type": ["integer", "null"], "multipleOf": 7,
        "anyOf": [{"minimum": 0, "maximum": 21}, {"minimum": 14, "maximum": 110}]}}"#,
    "true",
];

/// The number of walks that finished.
fn walk(
    schema: &str,
    options: &GrammarOptions,
    vocabulary: &Vocabulary,
    seeds: u64,
    tokens: usize,
) -> usize {
    let grammar = Grammar::from_json_schema_with(schema, options).unwrap();
    let validator = validator(&serde_json::from_str(schema).unwrap());
    let walks = random_walks(&grammar, vocabulary, 0..seeds, tokens);
    let finished = walks.iter().filter(|walk| walk.finished).inspect(|walk| {
        let value: Value = serde_json::from_slice(&walk.text).unwrap();
        assert!(validator.is_valid(&value), "{schema} allowed {value}");
    });
    finished.count()
}

#[test]
fn masks_are_exact_for_tokens_that_cross_boundaries() {
    let separators = Whitespace::Separators { comma: ", ".into(), colon: ": ".into() };
    let mut tiny_cache = Limits::default();
    tiny_cache.cache_bytes = 2000;
    let variants = [
        GrammarOptions::new(),
        any_order().escaped_constants(true).whitespace(Whitespace::UpTo(3)),
        GrammarOptions::new().closed_objects(true).whitespace(Whitespace::Compact),
        any_order().whitespace(separators).limits(tiny_cache),
    ];
    let vocabulary = crossing_tokens();
    for schema in SCHEMAS {
        let finished: usize =
            variants.iter().map(|options| walk(schema, options, &vocabulary, 12, 100)).sum();
        assert!(finished >= 5, "only {finished} walks finished on {schema}");
    }
}

/// Skeletons leave out whitespace and the contents of strings, wherever these cannot matter.
#[test]
fn masks_are_exact_for_every_short_run_of_quotes_and_spaces() {
    let pieces = ["\"", " ", ",", ":", "}", "1", r"\n", "\"a\""];
    let mut tokens = vec![String::new()];
    for _ in 0..4 {
        let longer = tokens.iter().flat_map(|token| pieces.map(|piece| format!("{token}{piece}")));
        tokens = longer.chain([String::new()]).collect();
    }
    tokens.retain(|token| token.len() > 1);
    let vocabulary = bytes_and(&Vec::from_iter(tokens.iter().map(String::as_bytes)));
    let mut finished = 0;
    for schema in [
        r#"{"type": "object", "additionalProperties": {"type": ["string", "integer"]}}"#,
        r#"{"type": "object", "properties": {"b": {"type": "string", "minLength": 1}, "c": {"type": "string"}}, "required": ["b", "c"]}"#,
        r#"{"type": "object", "properties": {"": false}, "additionalProperties": {"not": {"const": "\n"}}}"#,
        r#"{"type": "object", "properties": {",": false}, "additionalProperties": {"type": "string", "maxLength": 20}}"#,
        r#"{"type": "object", "patternProperties": {"^:": {"const": 1}}, "additionalProperties": {"enum": ["a", "1\n", "1,"]}}"#,
        r#"{"type": ["string", "integer"]}"#,
    ] {
        for options in [GrammarOptions::new(), any_order().whitespace(Whitespace::UpTo(2))] {
            finished += walk(schema, &options, &vocabulary, 6, 30);
        }
    }
    assert!(finished >= 12, "only {finished} walks finished");
}

#[test]
fn masks_are_exact_on_real_vocabularies() {
    let mut finished = 0;
    for (index, name) in ALL.into_iter().enumerate() {
        for schema in [SCHEMAS[0], SCHEMAS[1], SCHEMAS[2 + index]] {
            finished += walk(schema, &GrammarOptions::new(), &real(name), 1, 40);
        }
    }
    assert!(finished >= 5, "only {finished} walks finished");
}
