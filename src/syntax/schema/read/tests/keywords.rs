use super::*;
use crate::error::ErrorKind;
use crate::syntax::schema::read::{constant, read_with_places};
use crate::syntax::schema::term::{Node, Term, Terms};

#[test]
fn bounds_are_exact_in_both_spellings() {
    check(r#"{"minimum": 1, "exclusiveMinimum": true}"#, &["1.0000000000000000000001"], &["1"]);
    check(r#"{"maximum": 1, "exclusiveMaximum": false}"#, &["1", r#""x""#], &["2"]);
    check(r#"{"exclusiveMaximum": 0.3, "multipleOf": 0.1}"#, &["0.2"], &["0.3", "0.15"]);
    check(r#"{"minLength": 2.0, "maxLength": 1e30}"#, &[r#""éé""#], &[r#""é""#]);
}

#[test]
fn constants_compare_by_value() {
    let schema = r#"{"enum": [1.0, "a", null, [1, [true]], {"k": {}}]}"#;
    let invalid = ["true", "[1]", "[1, [true], 2]", "{}", r#"{"k": {}, "l": 1}"#];
    check(schema, &["1", r#""a""#, "null", "[1, [true]]", r#"{"k": {}}"#], &invalid);
    let mut terms = Terms::new();
    let term = constant(&mut terms, "[false]").unwrap();
    let evaluator = Evaluator::new(&terms, false);
    assert!(evaluator.accepts(term, "[false]") && !evaluator.accepts(term, "[0]"));
}

#[test]
fn additional_properties_skips_declared_and_matched_keys() {
    let schema = r#"{"additionalProperties": {"type": "null"}, "properties": {"ab": {"minimum": 1}},
        "patternProperties": {"^a": {"maximum": 2}, "z$": true}, "propertyNames": {"maxLength": 2}}"#;
    let invalid = [r#"{"ab": 3}"#, r#"{"ab": 0}"#, r#"{"b": 1}"#, r#"{"bbb": null}"#];
    check(schema, &[r#"{"ab": 1, "a": 0, "z": 9, "b": null}"#, "7"], &invalid);
}

#[test]
fn dependencies_constrain_only_objects_with_the_key() {
    let schema = r#"{"dependencies": {"a": ["b"], "c": false}}"#;
    check(schema, &["{}", "1", r#"{"a": 1, "b": 1}"#], &[r#"{"a": 1}"#, r#"{"c": 1}"#]);
}

#[test]
fn tuples_have_two_spellings() {
    for schema in [
        r#"{"items": {"type": "null"}, "prefixItems": [{"const": 1}]}"#,
        r#"{"additionalItems": {"type": "null"}, "items": [{"const": 1}]}"#,
    ] {
        check(schema, &["[]", "[1]", "[1, null]"], &["[null]", "[1, 1]"]);
    }
    check(r#"{"items": {}, "additionalItems": false}"#, &["[1]"], &[]);
    check(r#"{"contains": {"const": 1}, "maxContains": 1}"#, &["[2, 1]"], &["[]", "[1, 1]"]);
}

#[test]
fn a_keyword_outside_its_draft_is_ignored_with_a_warning() {
    let schema = format!(r#"{{{DRAFT_4}, "const": 1, "if": true, "then": false}}"#);
    check(&schema, &["2"], &[]);
    assert_eq!(warned_places(&schema), ["/const", "/if"]);
    let nested = format!(r#"{{"items": {{{DRAFT_7}, "contains": false, "minContains": 0}}}}"#);
    check(&nested, &[], &["[[]]"]);
    assert_eq!(warned_places(r#"{"$schema": "urn:mine", "const": 1}"#), ["/$schema"]);
}

#[test]
fn nullable_needs_its_option() {
    let schema = r#"{"type": "string", "nullable": true}"#;
    check(schema, &[], &["null"]);
    check_with(&GrammarOptions::new().nullable(true), schema, &["null"], &["1"]);
}

#[test]
fn numeric_formats_narrow_without_changing_the_meaning() {
    check(r#"{"format": "uint8"}"#, &["0", "255", r#""x""#], &["-1", "256", "1.5"]);
    check(r#"{"format": "int8"}"#, &["-128", "127"], &["-129", "128"]);
    let largest = u128::MAX.to_string();
    check(r#"{"format": "uint128"}"#, &[&largest], &["4e38"]);
    check(r#"{"format": "float"}"#, &["-3.4e38", "0.5"], &["3.5e38"]);
    check(r#"{"not": {"format": "uint8"}}"#, &[], &["256"]);
}

#[test]
fn standard_formats_are_asserted_in_every_draft() {
    let schema = format!(r#"{{{DRAFT_4}, "format": "date"}}"#);
    check(&schema, &[r#""2024-02-29""#, "1"], &[r#""2023-02-29""#]);
    let Reading { terms, root, .. } = reading(r#"{"format": "regex"}"#);
    assert!(matches!(terms.node(root), Node::Between { .. }));
}

#[test]
fn other_formats_are_bound_by_the_caller_or_warned_of() {
    let schema = r#"{"format": "sku"}"#;
    assert_eq!(warned_places(schema), ["/format"]);
    let options = GrammarOptions::new().format("sku", "[A-Z]{2}");
    check_with(&options, schema, &[r#""AB""#], &[r#""ABC""#]);
}

#[test]
fn a_malformed_keyword_is_refused_at_its_place() {
    for (schema, place) in [
        (r#"{"properties": {"a/b": {"type": ["null", "text"]}}}"#, "/properties/a~1b/type/1"),
        (r#"{"anyOf": [{}, 1]}"#, "/anyOf/1"),
        (r#"{"minItems": -1}"#, "/minItems"),
        (r#"{"multipleOf": 0}"#, "/multipleOf"),
        (r#"{"patternProperties": {"(": false}}"#, "/patternProperties/("),
        (r#"{"items": {"required": true}}"#, "/items/required"),
        ("[]", ""),
    ] {
        let error = refusal(schema);
        assert_eq!((error.kind(), error.place()), (ErrorKind::Invalid, Some(&pointer(place))));
    }
    check(r#"{"$defs": {"unused": {"type": 1, "$ref": "gone"}}}"#, &["1"], &[]);
}

#[test]
fn parts_keep_document_order() {
    let schema = r##"{"$ref": "#/$defs/b", "properties": {"a": {}},
        "$defs": {"b": {"properties": {"z": {}, "b": {}}}}}"##;
    let Reading { terms, root, .. } = reading(schema);
    let Node::All(parts) = terms.node(root) else { panic!("not a conjunction") };
    let keys = parts.iter().flat_map(|&part| match terms.node(part) {
        Node::Properties(all) => all.declared().iter().map(|&(name, _)| terms.text(name)),
        other => panic!("{other:?}"),
    });
    assert_eq!(keys.collect::<Vec<_>>(), ["z", "b", "a"]);
}

#[test]
fn an_open_object_says_so_only_where_objects_are_closed() {
    for schema in [r#"{"additionalProperties": true}"#, r#"{"unevaluatedProperties": {}}"#] {
        assert_eq!(reading(schema).root, Term::ANY);
        let closed = read(schema, &GrammarOptions::new().closed_objects(true)).unwrap();
        assert!(matches!(closed.terms.node(closed.root), Node::Members { .. }));
    }
}

#[test]
fn places_label_each_keyword() {
    let schema =
        r##"{"properties": {"age": {"minimum": 18, "allOf": [{"items": {"$ref": "#"}}]}}}"##;
    let reading = read_with_places(schema, &GrammarOptions::new()).unwrap();
    let all = &reading.subschemas;
    let age = &all[all[reading.root_subschema].properties[0].1];
    assert_eq!(age.pointer, "/properties/age");
    assert_eq!(
        age.keywords.iter().map(|(label, _)| label).collect::<Vec<_>>(),
        ["minimum 18", "allOf"]
    );
    assert_eq!(all[all[age.in_place[0]].items[0]].in_place, [reading.root_subschema]);
    assert_eq!(all[reading.root_subschema].term, reading.root);
}
