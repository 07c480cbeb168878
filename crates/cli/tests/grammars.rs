//! `maskwright test` and `maskwright check`.

mod common;

use std::fs;
use std::io::Write;

use common::{ROOT, maskwright};
use flate2::write::GzEncoder;
use serde_json::{Value, json};

const CASES: &str = r#"
{"id": "good", "kind": "regex", "grammar": "a+", "accept": ["aa"], "reject": ["", "ab"]}
{"id": "nothing", "kind": "json_schema", "grammar": false, "reject": ["1"]}
{"id": "empty", "kind": "json_schema", "grammar": false}
{"id": "broken", "kind": "regex", "grammar": "(", "reject": ["a"]}
{"id": "strict", "kind": "regex", "grammar": "one two", "accept": ["one two", "one three"]}
{"id": "early", "kind": "regex", "grammar": "one two", "accept": ["one"]}
{"id": "loose", "kind": "regex", "grammar": "a+", "accept": ["b"], "reject": ["c", "aaa"]}
"#;

#[test]
fn the_shipped_grammars_pass_their_cases_with_each_kind_of_tokenizer() {
    let files = fs::read_dir(format!("{ROOT}/grammars")).unwrap();
    let files = files.map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let files: Vec<_> = files.filter(|file| file.ends_with(".cases.jsonl")).collect();
    let ranks = format!("{ROOT}/target/vocabularies/llama3.tiktoken");
    let pieces = format!("{ROOT}/target/vocabularies/mistral.json");
    for flags in [&[][..], &["--tokenizer", &ranks], &["--tokenizer", &pieces, "--eos", "2"]] {
        let mut arguments = [&["test"], flags].concat();
        arguments.extend(files.iter().map(String::as_str));
        let run = maskwright(&arguments, &[]);
        assert!(run.status == 0 && run.stdout.starts_with("100.00% of "), "{run:?}");
    }
}

#[test]
fn failures_are_listed_with_their_place_and_summed_up() {
    let run = maskwright(&["test", "cases", "--json", "out"], &[("cases", CASES.as_bytes())]);
    assert_eq!(run.status, 1);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert!(lines[0].starts_with("empty: refused: ") && lines[1].starts_with("broken: refused: "));
    let expected = [
        "strict: wrong reject: accept[1] at byte 3, after `one`: ` three` is not allowed",
        "early: wrong reject: accept[0] at byte 3, after `one`: end-of-sequence is not allowed",
        "loose: wrong accept: reject[1] is allowed: `aaa`",
        "28.57% of 7 pass: 2 pass, 2 refused, 2 wrong reject, 1 wrong accept, 0 fault",
    ];
    assert_eq!(lines[2..], expected);

    let summary: Value =
        serde_json::from_slice(&fs::read(run.folder.path().join("out")).unwrap()).unwrap();
    assert_eq!((&summary["pass"], &summary["wrong_accept"]), (&json!(2), &json!(1)));
    assert_eq!(summary["failures"][4]["outcome"], "wrong_accept");
}

#[test]
fn gzipped_files_and_files_saved_on_windows_give_the_same_results() {
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(format!("\u{feff}{CASES}  \n").replace('\n', "\r\n").as_bytes()).unwrap();
    let run = |bytes| maskwright(&["test", "cases"], &[("cases", bytes)]).stdout;
    assert_eq!(run(&gzip.finish().unwrap()), run(CASES.as_bytes()));

    let case = br#"{"id": "a", "kind": "regex", "grammar_file": "a.regex", "accept": ["a "]}"#;
    let files = [("cases", &case[..]), ("a.regex", "\u{feff}a \r\n\r\n".as_bytes())];
    assert_eq!(maskwright(&["test", "cases"], &files).status, 0);
}

#[test]
fn blank_lines_around_a_regex_are_dropped_and_spaces_beside_it_get_a_warning() {
    let case = r#"{"id": "a", "kind": "regex", "grammar_file": "a.regex", "accept": ["é"]}"#;
    let cases = format!("{case}\r\r{case}\r");
    let files = [("cases", cases.as_bytes()), ("a.regex", "\r\n \r\né\r\n\t\r\n".as_bytes())];
    assert!(maskwright(&["test", "cases"], &files).stdout.contains("2 pass"));
    for (regex, warning) in [("a \n", "ends with whitespace"), ("\n", "is empty")] {
        let run = maskwright(&["check", "a.regex"], &[("a.regex", regex.as_bytes())]);
        assert!(run.status == 0 && run.stderr.contains(warning), "{run:?}");
    }
    let run = maskwright(&["check", "a.json"], &[("a.json", b"{\r\n\t\"title\": \"\",\r\n\r\n}")]);
    run.assert_error(1, &["line 2, column 13", "trailing comma"]);
}

#[test]
fn schemas_keep_their_key_order_and_digits_and_flags_override_options() {
    let case = r#"{"id": "order", "kind": "json_schema", "options": {"key_order": "declared"},
        "grammar": {"properties": {"z": {"maximum": 18446744073709551617}, "a": {}}},
        "accept": ["{\"z\":18446744073709551617,\"a\":1}"],
        "reject": ["{\"z\":18446744073709551618}", "{\"a\":1,\"z\":1}"]}"#;
    let cases = format!("{}{CASES}", case.replace('\n', ""));
    let run = |flags: &[&str]| {
        let arguments =
            [&["test", "cases", "--only", "ord", "--tokenizer", "cl100k"], flags].concat();
        maskwright(&arguments, &[("cases", cases.as_bytes())]).stdout
    };
    assert!(run(&[]).starts_with("100.00% of 1 pass"));
    assert!(run(&["--key-order", "any"]).starts_with("order: wrong accept: reject[1]"));
    assert!(run(&["--whitespace", "spaced"]).starts_with("order: wrong reject: accept[0]"));
}

#[test]
fn texts_that_the_tokenizer_cannot_spell_are_counted() {
    let case =
        br#"{"id": "a", "kind": "regex", "grammar": "a*b", "accept": ["ab"], "reject": ["aa"]}"#;
    let files = [("cases", &case[..]), ("ranks", b"YQ== 0")];
    let run = maskwright(&["test", "cases", "--tokenizer", "ranks"], &files);
    assert!(
        run.stdout.starts_with("texts skipped for a byte that is not a token: 1\n100"),
        "{run:?}"
    );
}

#[test]
fn broken_case_files_and_tokenizers_are_named() {
    for (line, words) in [
        (
            r#"{"id": "a", "kind": "regex", "grammar": "a", "rejects": []}"#,
            "unknown field `rejects`",
        ),
        (r#"{"id": "a", "kind": "yaml", "grammar": "a"}"#, "unknown variant `yaml`"),
        (r#"{"id": "a", "kind": "regex", "grammar": 1}"#, "must be a string"),
        (r#"{"id": "a", "kind": "regex"}"#, "`grammar` or `grammar_file`"),
        (r#"{"id": "a", "kind": "regex", "grammar_file": "gone"}"#, "cannot read gone"),
        (r#"{"id": "a", "options": {"key_order": "sorted"}}"#, "unknown variant `sorted`"),
        ("{", "at column 1"),
    ] {
        let run = maskwright(&["test", "cases"], &[("cases", format!("\n{line}").as_bytes())]);
        run.assert_error(2, &["cases, line 2: ", words]);
    }
    let files = [("cases", CASES.as_bytes()), ("blank", b"\n"), ("bad.json", b"{\"model\": 1}")];
    let run = |arguments: &[&str]| maskwright(arguments, &files);
    run(&["test", "gone"]).assert_error(2, &["cannot read gone"]);
    run(&["test", "blank"]).assert_error(2, &["blank has no cases"]);
    run(&["test", "cases", "--only", "typo"]).assert_error(2, &["`typo`"]);
    run(&["test", "cases", "--tokenizer", "bad.json"]).assert_error(2, &["bad.json", "line 1"]);
    run(&["test", "cases", "--tokenizer", "gone.json"]).assert_error(2, &["gone.json"]);
    run(&["test", "cases", "--whitespace", "some"]).assert_error(2, &["--whitespace", "compact"]);
}

#[test]
fn check_shows_errors_and_warnings_at_their_place() {
    let check = |name, text: &str| maskwright(&["check", name], &[(name, text.as_bytes())]);
    let schema = |age| {
        format!(
            r#"{{"type": "object", "required": ["a/b"], "properties": {{{}"a/b": {age}}}}}"#,
            "\n"
        )
    };
    let run = check("s.json", &schema(r#"{"type": "integer"}"#));
    assert_eq!((run.status, &*run.stdout, &*run.stderr), (0, "s.json: ok\n", ""));

    let run = check("s.json", &schema(r#"{"type": "integer", "minimum": 18, "maximum": 12}"#));
    run.assert_error(1, &["/properties/a~1b", "s.json:2:"]);
    check("s.json", "{\n\n  \"type\" 1}").assert_error(1, &["s.json:3:"]);
    check("s.json", "").assert_error(1, &["s.json"]);
    check("r.regex", "é+(b\n").assert_error(1, &["r.regex:1:3", "é+(b"]);
    check("r.txt", "a").assert_error(2, &["--kind"]);

    let run = check("s.json", &schema(r#"{"type": "string", "format": "postcode"}"#));
    assert_eq!(run.status, 0);
    assert!(
        ["warning: ", "postcode", "s.json:2:"].iter().all(|w| run.stderr.contains(w)),
        "{run:?}"
    );
}

#[test]
fn lark_imports_are_read_from_the_grammars_folder() {
    let case = r#"{"id": "a", "kind": "lark", "grammar_file": "g/main.lark", "accept": ["<7>"]}"#;
    let files: [(&str, &[u8]); 4] = [
        ("g/main.lark", b"start: tag\n%import .lib.tags (tag)\n"),
        ("g/lib/tags.lark", b"tag: \"<\" N \">\"\n%import .digits.SEVEN -> N\n"),
        ("g/lib/digits.lark", b"SEVEN: \"7\"\n"),
        ("cases.jsonl", case.as_bytes()),
    ];
    assert!(maskwright(&["sample", "--grammar", "g/main.lark"], &files).stdout.contains("<7>"));
    assert_eq!(maskwright(&["test", "cases.jsonl"], &files).status, 0);
    maskwright(&["check", "g/main.lark"], &files[..2]).assert_error(1, &["lib/digits.lark"]);
}

#[test]
fn a_flag_chooses_the_regex_dialect() {
    let files: [(&str, &[u8]); 1] = [("tag.regex", br"\<a\>")];
    let run = maskwright(&["sample", "--regex-file", "tag.regex"], &files);
    assert!(!run.stdout.contains('<') && run.stderr.contains("regex_dialect"), "{run:?}");
    let run =
        maskwright(&["sample", "--regex-file", "tag.regex", "--regex-dialect", "python"], &files);
    assert!(run.stdout.contains("<a>") && !run.stderr.contains("warning"), "{run:?}");
}
