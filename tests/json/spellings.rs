//! The spellings that the contract allows, and the options that change them.

use maskwright::{ErrorKind, Grammar, GrammarOptions, Whitespace};

use crate::{check, check_with};

#[test]
fn whitespace_is_capped_and_stays_inside_the_value() {
    let run = " \n\t\r".repeat(16);
    check(
        "true",
        &[
            &format!("[{run}1{run},{run}2]"),
            &format!("[{run}| 1]"),
            "| 1",
            "1| ",
            "[]|\n",
            "[1 |2]",
        ],
    );
    check_with(
        "true",
        &GrammarOptions::new().whitespace(Whitespace::UpTo(1)),
        &["[ 1 ]", "[ | 1]"],
    );
    check_with(
        "true",
        &GrammarOptions::new().whitespace(Whitespace::Compact),
        &[r#"{"a":[1," "]}"#, "[1,| 2]"],
    );
}

#[test]
fn fixed_separators_are_the_only_whitespace() {
    let separators = |comma: &str| {
        GrammarOptions::new()
            .whitespace(Whitespace::Separators { comma: comma.into(), colon: ": ".into() })
    };
    check_with(
        "true",
        &separators(", "),
        &[r#"{"a": [1, 2], "b": 3}"#, "[1,|2]", "[1, | 2]", "[| 1]", r#"{"a":|1}"#],
    );
    let error = Grammar::any_json(&separators("; ")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument);
    assert!(error.to_string().contains("\"; \""), "{error}");
}

#[test]
fn strings_take_every_escape_but_no_lone_surrogate() {
    check(
        r#"{"type": "string"}"#,
        &[
            r#""\"\\\/\b\f\n\r\t\u00E9\ud83d\ude00é""#,
            r#""\ud83d|""#,
            r#""\ud|e00""#,
            r#""\|x41""#,
            "\"|\n\"",
        ],
    );
    check(r#"{"type": "string", "maxLength": 1}"#, &[r#""\ud83d\ude00""#, r#""😀|a""#]);
}

#[test]
fn constants_have_their_plain_spelling() {
    let schema = r#"{"enum": ["é/\n\u001f", 1.50, 1e-7, 2]}"#;
    check(
        schema,
        &[
            r#""é/\n\u001f""#,
            r#""|\u00e9"#,
            r#""é|\/"#,
            r#""é/\|u000a"#,
            "1.5",
            "1.50",
            "1e-7",
            "1e-07",
            "2|.0",
        ],
    );
    let escaped = GrammarOptions::new().escaped_constants(true);
    check_with(schema, &escaped, &[r#""\u00E9/\n\u001f""#, r#""é/\n\u001f""#, r#""\u00e9|\u002f"#]);
    check_with(r#"{"required": ["😀"], "maxProperties": 1}"#, &escaped, &[r#"{"\ud83d\ude00":1}"#]);
}

#[test]
fn integers_have_no_fraction() {
    check(r#"{"type": "integer"}"#, &["-12", "1|.0", "1|e2", "0|1", "-|0"]);
    check(r#"{"type": "integer", "enum": [1.0]}"#, &["1", "1|.0"]);
    check(r#"{"type": "integer", "const": 1e21}"#, &["1000000000000000000000", "1|e+21"]);
}

#[test]
fn closed_objects_keep_the_keys_of_all_merged_branches() {
    let closed = GrammarOptions::new().closed_objects(true);
    let merged = r#"{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}], "required": ["c"],
        "if": {"required": ["a"]}, "then": {"properties": {"d": {}}}}"#;
    check_with(merged, &closed, &[r#"{"a":{"free":1},"b":1,"c":1,"d":1}"#, r#"{"c":1,"|e":1}"#]);
    check_with(
        r#"{"properties": {"a": {}}, "additionalProperties": true}"#,
        &closed,
        &[r#"{"a":1,"e":1}"#],
    );
}

#[test]
fn conditions_and_earlier_items_narrow_no_spelling() {
    check(r#"{"type": "number", "if": {"const": 0}, "else": {"minimum": 1}}"#, &["0.0", "0.|5"]);
    check(
        r#"{"type": "number", "if": {"type": "integer"}, "then": {"minimum": 1}}"#,
        &["2.0", "0.0|"],
    );
    check(r#"{"type": "integer", "if": {"type": "integer"}, "then": {"minimum": 1}}"#, &["2|.0"]);
    check(r#"{"contains": {"const": 1}}"#, &["[1.0]"]);
    let sets = [
        r#"[{"a":"\u00e9"},{"a":"\u00e9","b":""}]"#,
        r#"[{"x":1,"y":1},{"x":1.0,"y":2}]"#,
        "[[1],[1.0|]]",
    ];
    check(r#"{"uniqueItems": true}"#, &sets);
    let draft_4 = r#"{"$schema": "http://json-schema.org/draft-04/schema#", "not": {"not": {"type": "integer"}}}"#;
    check(draft_4, &["2|.0"]);
}

#[test]
fn closing_covers_empty_properties_and_keeps_what_contains_seeks() {
    let closed = GrammarOptions::new().closed_objects(true);
    check_with(r#"{"type": "object", "properties": {}}"#, &closed, &["{}", r#"{|"a":1}"#]);
    let seeks = r#"{"items": {"type": "object", "properties": {"z": {}}}, "contains": {"properties": {"a": {}}, "required": ["a"]}}"#;
    check_with(seeks, &closed, &[r#"[{"z":1},{"z":1,"a":1}]"#, r#"[{"z":1}|]"#]);
}

#[test]
fn any_json_object_is_an_object() {
    let grammar = Grammar::any_json_object(&GrammarOptions::new()).unwrap();
    let compiled = grammar.compile(&crate::common::vocabularies::single_bytes()).unwrap();
    assert_eq!(compiled.matcher().mask().unwrap().allowed().collect::<Vec<_>>(), [u32::from(b'{')]);
    assert!(crate::common::json::accepts(&compiled, r#"{"a": [1, {"b": null}]}"#));
}
