//! Schemas as teams keep them: YAML, inline, a part of a file, or spread over files.

mod common;

use common::{Run, maskwright};

const API: &str = r##"openapi: 3.1.0
paths:
  /pets: {get: {responses: {200: {description: ok}}}}
components:
  schemas:
    Answer: &answer
      enum: [no]
    Pet:
      <<: {type: object, additionalProperties: false}
      required: [on, id]
      properties:
        on: *answer
        id: {$ref: "#/components/schemas/Id"}
    Id: {const: 7}
    Odd:
      anyOf:
        - type: boolean
        - type: string
          maxlength: 3
"##;

fn run(arguments: &[&str], files: &[(&str, &str)]) -> Run {
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
    maskwright(arguments, &files)
}

/// A text of a schema that has only one.
#[track_caller]
fn only_text(schema: &str, files: &[(&str, &str)]) -> String {
    let run = run(&["sample", "-n", "1", "--schema", schema], files);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
    run.stdout.trim().into()
}

#[test]
fn a_schema_may_be_inline_yaml_or_a_part_of_a_file() {
    assert_eq!(only_text(r#" {"const": "a#b"}"#, &[]), r#""a#b""#);
    assert_eq!(only_text("a.yml", &[("a.yml", "const: |\n  a\n")]), r#""a\n""#);
    assert_eq!(only_text("c#.json", &[("c#.json", r#"{"const": 1}"#)]), "1");
    assert_eq!(only_text("c#.json#/a~1b", &[("c#.json", r#"{"a/b": {"const": 1}}"#)]), "1");
    for saved in [API.to_owned(), format!("\u{feff}---\n{API}").replace('\n', "\r\n")] {
        let pet = only_text("my api.YAML#/components/schemas/Pet", &[("my api.YAML", &saved)]);
        assert_eq!(pet, r#"{"on":"no","id":7}"#);
    }
}

#[test]
fn references_reach_the_files_beside_a_schema() {
    let files = [
        (
            "app/a.json",
            r#"{"$ref": "../lib/my%20types.yaml#/$defs/id", "$defs": {"b": {"$ref": "gone.json"}}}"#,
        ),
        ("lib/my types.yaml", "$defs: {id: {$ref: 'one.json'}, back: {$ref: ../app/a.json}}"),
        ("lib/one.json", r#"{"const": 1}"#),
        ("app/one.json", r#"{"const": 2}"#),
        ("app/id.json", r#"{"$id": "https://example.com/x/id.json", "$ref": "one.json"}"#),
        (
            "app/uri.json",
            r#"{"$id": "https://example.com/x/uri.json", "$ref": "https://example.com/x/one.json"}"#,
        ),
        (
            "app/both.json",
            r#"{"allOf": [{"$ref": "../one.json"}, {"$ref": "one.json", "$defs": {}}]}"#,
        ),
        ("one.json", r#"{"maximum": 2}"#),
    ];
    assert_eq!(only_text("app/a.json", &files), "1");
    assert_eq!(only_text(r#"{"$ref": "app/a.json"}"#, &files), "1");
    for schema in ["app/id.json", "app/uri.json", "app/both.json#"] {
        assert_eq!(only_text(schema, &files), "2");
    }
    run(&["check", "app/both.json"], &files).assert_error(2, &["told apart", "`#`"]);
    run(&["check", "app/a.json#/$defs/b"], &files).assert_error(1, &["gone.json", "a.json:1:"]);
}

#[test]
fn faults_are_shown_in_the_file_that_has_them() {
    let files = [
        ("api.yaml", API),
        ("a.json", r#"{"$ref": "b.json"}"#),
        ("b.json", "{\n\"type\": \"person\"}"),
        ("c.json", r#"{"$ref": "d.json"}"#),
        ("d.json", "\n\n{,}"),
        ("twice.yaml", "type: string\ntype: object"),
        ("empty.yaml", "\n"),
    ];
    let check = |schema| run(&["check", schema], &files);
    for (schema, words) in [
        ("api.yaml#/components/schemas/Odd", ["`maxLength`", "api.yaml:19:"]),
        ("api.yaml", ["OpenAPI", "/components/schemas/Answer"]),
    ] {
        let run = check(schema);
        assert!(run.status == 0 && words.iter().all(|word| run.stderr.contains(word)), "{run:?}");
    }
    check("a.json").assert_error(1, &["b.json:2:"]);
    check("c.json").assert_error(1, &["d.json:3:"]);
    check("api.yaml#/nothing").assert_error(1, &["leads nowhere", "api.yaml#/nothing"]);
    check("gone.json#/a").assert_error(2, &["cannot read gone.json:"]);
    check("twice.yaml").assert_error(2, &["twice.yaml", "line 2"]);
    check("empty.yaml").assert_error(2, &["empty.yaml is empty"]);
}

#[test]
fn check_goes_on_after_a_bad_file() {
    let files = [("a.json", "{}"), ("b.json", r#"{"type": "int"}"#), ("c.regex", "c")];
    let checked = run(&["check", "a.json", "b.json", "c.regex"], &files);
    assert_eq!((checked.status, checked.stdout.as_str()), (1, "a.json: ok\nc.regex: ok\n"));
    let checked = run(&["check", "gone.json", "b.json", "--lenient"], &files);
    assert_eq!((checked.status, checked.stdout.as_str()), (2, "b.json: ok\n"));
    assert!(checked.stderr.contains("\"int\" is read as an integer"), "{checked:?}");
}

#[test]
fn a_case_has_the_options_and_shows_its_warnings() {
    let case = r#"{"id": "a", "kind": "json_schema", "options": {"lenient": true, "plain_ascii": true},
        "grammar": {"type": "str", "pattern": "a"}, "accept": ["\"a\""], "reject": ["\"\\u0061\""]}"#;
    let files = [("cases", &*case.replace('\n', ""))];
    let tested = run(&["test", "cases"], &files);
    assert!(tested.status == 0 && tested.stderr.contains("warning: a: at /type: "), "{tested:?}");
    assert!(run(&["test", "cases", "--lenient=false"], &files).stdout.starts_with("a: refused"));
}
