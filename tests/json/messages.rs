//! Errors and warnings name their place and their cause.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Place};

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
