use super::*;

#[test]
fn keys_count_only_in_branches_that_hold() {
    let schema = r#"{"unevaluatedProperties": {"type": "null"}, "anyOf": [
        {"properties": {"a": {"const": 1}}}, {"patternProperties": {"^[ab]": {"const": 2}}},
        {"required": ["all"], "additionalProperties": true}, true]}"#;
    let valid = [r#"{"a": 1}"#, r#"{"a": 2, "b": 2}"#, r#"{"a": null}"#, r#"{"all": 1, "z": 1}"#];
    check(schema, &valid, &[r#"{"a": 1, "b": 2}"#, r#"{"a": 3}"#, r#"{"z": 1}"#]);
}

#[test]
fn conditions_and_dependencies_evaluate_keys() {
    let schema = r#"{"unevaluatedProperties": false,
        "if": {"properties": {"i": {"const": 1}}, "required": ["i"]},
        "then": {"properties": {"t": {}}}, "else": {"properties": {"e": {}}},
        "dependentSchemas": {"e": {"properties": {"d": {}}}}}"#;
    let invalid = [r#"{"i": 2}"#, r#"{"t": 0}"#, r#"{"i": 1, "e": 0}"#, r#"{"d": 0}"#];
    check(schema, &[r#"{"i": 1, "t": 0}"#, r#"{"e": 0, "d": 0}"#, "1"], &invalid);
    let older =
        r#"{"unevaluatedProperties": false, "dependencies": {"a": {"properties": {"a": {}}}}}"#;
    check(older, &["{}"], &[r#"{"a": 0}"#]);
}

#[test]
fn a_schema_still_being_read_evaluates_keys() {
    let schema = r##"{"properties": {"next": {"$ref": "#", "unevaluatedProperties": false}},
        "anyOf": [{"properties": {"a": {}}}]}"##;
    check(schema, &[r#"{"z": 0, "next": {"a": 0}}"#], &[r#"{"next": {"z": 0}}"#]);
}

#[test]
fn items_are_evaluated_by_prefixes_and_contains() {
    let body = r#""unevaluatedItems": false, "contains": {"const": 9}, "minContains": 0"#;
    let schema = format!(
        r#"{{{body}, "anyOf": [{{"prefixItems": [true]}}, {{"prefixItems": [{{"const": 1}}, true]}},
        {{"contains": {{"type": "null"}}, "minItems": 4}}]}}"#
    );
    let invalid = ["[0, 0]", "[1, 0, 0]", "[0, null]"];
    check(&schema, &["[0, 9]", "[1, 0, 9]", "[0, null, 9, null]"], &invalid);
    check(&format!("{{{DRAFT_2019}, {body}}}"), &["[]"], &["[9]"]);
}

#[test]
fn twenty_conditions_do_not_multiply() {
    for (keyword, evaluates) in [
        ("unevaluatedProperties", r#""properties": {"kN": {"const": N}}"#),
        ("unevaluatedProperties", r#""patternProperties": {"^N-": {"const": N}}"#),
        ("unevaluatedItems", r#""contains": {"const": N}"#),
    ] {
        let branch = |n: u32| format!("{{{}}}", evaluates.replace('N', &n.to_string()));
        let branches = (0..20).map(branch).collect::<Vec<_>>().join(",");
        let schema = format!(r#"{{"anyOf": [{branches}], "{keyword}": false}}"#);
        assert!(reading(&schema).terms.len() < 400);
    }
}
