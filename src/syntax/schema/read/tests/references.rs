use super::*;
use crate::error::ErrorKind;

#[test]
fn pointers_are_decoded() {
    let schema =
        r##"{"$defs": {"a/b~ é": [{}, {"const": 1}]}, "$ref": "#/$defs/a~1b~0%20%C3%A9/1"}"##;
    check(schema, &["1"], &["2"]);
}

#[test]
fn siblings_of_a_reference_count_from_2019() {
    let body = r##""definitions": {"a": {"minimum": 1}}, "$ref": "#/definitions/a", "maximum": 2"##;
    check(&format!("{{{DRAFT_7}, {body}}}"), &["3"], &["0"]);
    assert_eq!(warned_places(&format!("{{{DRAFT_7}, {body}}}")), ["/maximum"]);
    check(&format!("{{{DRAFT_2019}, {body}}}"), &["2"], &["0", "3"]);
}

#[test]
fn identifiers_change_the_base() {
    let schema = r##"{"$id": "https://example.com/a/root", "$ref": "../b/inner#top", "$defs": {
        "n": {"const": 1},
        "inner": {"$id": "/b/inner", "$anchor": "top", "$ref": "#/$defs/n", "$defs": {"n": {"const": 2}}}}}"##;
    check(schema, &["2"], &["1"]);
    let legacy = r##""items": {"$ref": "#n"}, "definitions": {"x": {"id": "#n", "type": "null"}}"##;
    check(&format!("{{{DRAFT_4}, {legacy}}}"), &["[null]"], &["[1]"]);
}

#[test]
fn a_careless_identifier_does_not_hide_the_roots_definitions() {
    let body = r##""definitions": {"n": {"type": "null"}},
        "items": {"id": "list of things", "items": {"$ref": "#/definitions/n"}}"##;
    check(&format!("{{{DRAFT_4}, {body}}}"), &["[[null]]"], &["[[1]]"]);
}

#[test]
fn supplied_documents_are_read_only_when_needed() {
    let options = GrammarOptions::new()
        .document("broken.json", "{")
        .document(
            "dir/a.json",
            r#"{"items": {"$ref": "b.json#/n"}, "not": {"$ref": "urn:x:empty"}}"#,
        )
        .document("dir/b.json", r#"{"n": {"type": "null"}, "bad": {"type": 1}}"#)
        .document("c.json", r#"{"$defs": {"e": {"$id": "urn:x:empty", "const": []}}}"#);
    check_with(&options, r#"{"$ref": "dir/a.json"}"#, &["[null]"], &["[1]", "[]"]);
    let error = read(r#"{"$ref": "dir/b.json#/bad"}"#, &options).err().unwrap();
    assert_eq!(error.place(), Some(&pointer("dir/b.json#/bad/type")));
    let error = read(r#"{"$ref": "broken.json"}"#, &options).err().unwrap();
    assert!(error.cause().starts_with("broken.json is not JSON"));
    assert!(refusal(r#"{"$ref": "other.json"}"#).cause().contains("not supplied"));
}

#[test]
fn the_meta_schemas_are_built_in() {
    for draft in ["draft-04", "draft-06", "draft-07", "draft/2019-09", "draft/2020-12"] {
        let schema = format!(r#"{{"$ref": "https://json-schema.org/{draft}/schema#"}}"#);
        check(&schema, &[r#"{"not": {"minLength": 1}}"#], &[r#"{"not": {"minLength": -1}}"#]);
    }
}

#[test]
fn dynamic_references_follow_the_way_in() {
    let schema = r##"{"prefixItems": [{"$ref": "nulls"}, {"$ref": "ones"}], "$defs": {
        "list": {"$id": "list", "items": {"$dynamicRef": "#T"}, "$defs": {"T": {"$dynamicAnchor": "T"}}},
        "nulls": {"$id": "nulls", "$ref": "list", "$defs": {"T": {"$dynamicAnchor": "T", "type": "null"}}},
        "ones": {"$id": "ones", "$ref": "list", "$defs": {"T": {"$dynamicAnchor": "T", "const": 1}}}}}"##;
    check(schema, &["[[null], [1]]"], &["[[1]]", "[[], [null]]"]);
    let tree = r##""$recursiveAnchor": true, "maxItems": 1, "$ref": "tree", "$defs": {
        "tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}"##;
    check(&format!("{{{DRAFT_2019}, {tree}}}"), &["[[1]]"], &["[[1, 2]]"]);
}

#[test]
fn a_cycle_must_pass_through_a_property_or_item() {
    check(r##"{"type": "array", "items": {"$ref": "#"}}"##, &["[[[]]]"], &["[[1]]"]);
    for schema in [
        r##"{"$ref": "#"}"##,
        r##"{"anyOf": [{"type": "null"}, {"not": {"$ref": "#"}}]}"##,
        r##"{"items": {"$ref": "#/$defs/a"}, "$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#"}}}"##,
        r##"{"unevaluatedItems": false, "allOf": [{"$ref": "#"}]}"##,
    ] {
        let error = refusal(schema);
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.cause().contains("lead back"), "{error}");
    }
}

#[test]
fn references_that_double_stay_linear() {
    let level = |n: usize| {
        let next = format!(r##"{{"$ref": "#/$defs/{}"}}"##, n + 1);
        format!(r#""{n}": {{"anyOf": [{next}, {{"allOf": [{next}], "minProperties": {n}}}]}},"#)
    };
    let levels: String = (0..40).map(level).collect();
    let schema = format!(
        r##"{{"$defs": {{{levels} "40": {{"properties": {{"a": {{}}}}}}}},
        "$ref": "#/$defs/0", "unevaluatedProperties": false}}"##
    );
    assert!(reading(&schema).terms.len() < 1000);
}
