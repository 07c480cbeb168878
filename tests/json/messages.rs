//! Errors and warnings name their place and their cause.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Place};
use serde_json::{Value, json};

#[track_caller]
fn unsatisfiable(schema: &str, pointer: &str, words: &[&str]) {
    let error = Grammar::from_json_schema(schema).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsatisfiable, "{error}");
    assert_eq!(error.place(), Some(&Place::Pointer(pointer.into())), "{error}");
    assert!(words.iter().all(|word| error.cause().contains(word)), "{error}");
}

#[test]
fn an_unsatisfiable_schema_names_the_keywords_that_conflict() {
    let person = r#"{"type": "object", "required": ["age"],
        "properties": {"age": {"type": "integer", "multipleOf": 2, "minimum": 18, "maximum": 12}}}"#;
    unsatisfiable(person, "/properties/age", &["minimum 18", "maximum 12"]);
    assert!(!Grammar::from_json_schema(person).unwrap_err().cause().contains("multipleOf"));
    let flags =
        r#"{"type": "array", "items": {"type": "boolean"}, "uniqueItems": true, "minItems": 3}"#;
    unsatisfiable(flags, "", &["items", "uniqueItems", "minItems 3"]);
    unsatisfiable("false", "", &["false"]);
}

#[test]
fn recursion_without_a_base_case_is_unsatisfiable() {
    let endless =
        r##"{"type": "object", "properties": {"next": {"$ref": "#"}}, "required": ["next"]}"##;
    let error = Grammar::from_json_schema(endless).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsatisfiable);
    assert!(error.cause().contains("contain itself"), "{error}");
}

#[test]
fn a_conflict_that_closing_causes_says_so() {
    let schema = r#"{"type": "object", "properties": {"a": {}}, "minProperties": 2}"#;
    let error = Grammar::from_json_schema_with(schema, &GrammarOptions::new().closed_objects(true))
        .unwrap_err();
    assert!(error.cause().contains("closed"), "{error}");
}

#[test]
fn a_property_that_can_never_be_written_is_a_warning() {
    let schema = r#"{"properties": {"fine": {}, "banned": false, "too_long": {},
        "code": {"type": "string", "minLength": 3, "maxLength": 2}}, "propertyNames": {"maxLength": 6}}"#;
    let warnings = Grammar::from_json_schema(schema).unwrap().warnings();
    let places: Vec<String> = warnings.iter().map(|warning| warning.place().to_string()).collect();
    assert_eq!(places, ["/properties/too_long", "/properties/code"]);
    assert!(warnings[1].cause().contains("minLength 3 and maxLength 2"), "{}", warnings[1]);
}

fn warnings(schema: &Value) -> Vec<String> {
    let warnings = Grammar::from_json_schema(&schema.to_string()).unwrap().warnings();
    warnings.iter().map(ToString::to_string).collect()
}

#[test]
fn a_root_that_allows_anything_says_what_was_probably_meant() {
    let schema = json!({"type": "object"});
    for (root, advice) in [
        (json!({"name": "a", "strict": true, "schema": schema}), "at /schema"),
        (json!({"name": "f", "description": "F.", "parameters": schema}), "at /parameters"),
        (json!({"name": "f", "input_schema": schema}), "at /input_schema"),
        (json!({"openapi": "3.0.0", "components": {"schemas": {"A": {}, "B": {}}}}), "/schemas/A"),
        (json!({"swagger": "2.0", "definitions": {"A": {}}}), "/definitions/A"),
        (json!({"name": {"type": "string"}, "age": {"type": "integer"}}), "under `properties`"),
        (json!({"name": "Ada", "age": 36}), "`name` is no keyword"),
        (json!({"$ref": "#/$defs/a", "$defs": {"a": {"age": 36}}}), "at /$defs/a: "),
    ] {
        let found = warnings(&root);
        assert!(found.len() == 1 && found[0].contains("allows any value"), "{root}: {found:?}");
        assert!(found[0].contains(advice), "{root}: {found:?}");
    }
    let wrapper = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": schema}});
    let error = Grammar::from_json_schema(&wrapper.to_string()).unwrap_err();
    assert!(error.cause().contains("at /json_schema/schema"), "{error}");
}

#[test]
fn a_key_that_nearly_is_a_keyword_is_a_warning() {
    for (keyword, value, keys) in [
        ("maxLength", json!(3), "maxlength max_length max-length MaxLength maxLenght maxLen max"),
        ("minimum", json!(3), "minimun Minimum minValue inclusiveMinimum"),
        (
            "additionalProperties",
            json!(false),
            "additionalproperties additionalProperty aditionalProperties",
        ),
        ("required", json!(["a"]), "require requried Required"),
        ("properties", json!({}), "propertes Properties"),
        ("anyOf", json!([{}]), "anyof any_of"),
        ("enum", json!(["a"]), "enums Enum"),
        ("items", json!({}), "item itmes"),
        ("pattern", json!("a"), "regex patern"),
        ("$ref", json!("#"), "ref"),
    ] {
        for key in keys.split(' ') {
            let found = warnings(&json!({"items": {"type": "string", key: value}}));
            let expected =
                format!("at /items/{key}: `{key}` is ignored; did you mean `{keyword}`?");
            assert_eq!(found, [expected]);
        }
    }
}

#[test]
fn a_property_outside_properties_is_a_warning() {
    let found = warnings(&json!({"items": {"type": "object", "n": {"type": "integer"}}}));
    assert_eq!(
        found,
        ["at /items/n: `n` is ignored; if it is a property, put it under `properties`"]
    );
}

#[test]
fn annotations_and_unrelated_keys_stay_quiet() {
    for schema in [
        json!({}),
        json!({"$id": "a", "title": "A", "description": "", "default": 1, "examples": [], "$defs": {}}),
        json!({"x-maxLength": 1, "x-schema": {"type": "string"}, "nullable": true, "example": 1}),
        json!({"type": "string", "name": "a", "note": {}, "tape": "a", "_format": "a", "when": {}, "readonly": true}),
        json!({"type": "string", "maxLength": 1, "maxlength": 1, "formats": {}, "require": "a"}),
        json!({"properties": {"maxlength": {}}, "default": {"maxlength": 1}}),
    ] {
        assert_eq!(warnings(&schema), [""; 0], "{schema}");
    }
}
