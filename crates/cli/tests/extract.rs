//! `maskwright extract`, with a real model.
#![cfg(feature = "model")]

mod common;

use common::{Run, maskwright};
use serde_json::{Value, json};

fn extract(flags: &[&str], files: &[(&str, &[u8])]) -> (Run, Vec<Value>) {
    let model = ["extract", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "-n", "24"];
    let run = maskwright(&[&model, flags].concat(), files);
    let lines = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (run, lines)
}

#[test]
fn bad_inputs_are_reported_and_the_rest_go_on() {
    let lines =
        "\u{feff}{\"text\": \"Due 2027-03.\"}\r\n\r\n{oops\r\n{\"body\": 1}\r\n\"No date.\"\r\n";
    let regex = r"(?<year>\d{4})-\d\d";
    let flags = ["--quote", "--regex", regex, "-p", "When?", "gone.txt", "all.jsonl"];
    let (run, records) = extract(&flags, &[("all.jsonl", lines.as_bytes())]);
    assert_eq!((run.status, records.len()), (1, 5), "{run:?}");
    let found = json!({
        "input": "all.jsonl:1", "value": "2027-03", "start": 4, "end": 11,
        "groups": {"year": "2027"}, "budget_shaped": false,
    });
    assert_eq!(records[1], found);
    for (at, words) in [(0, "cannot read"), (2, "not JSON"), (3, "\"text\""), (4, "no span")] {
        assert!(records[at]["error"].as_str().unwrap().contains(words), "{run:?}");
    }
}

#[test]
fn a_schema_can_hold_a_field_to_quotes() {
    let schema = br#"{"properties": {"who": {"type": "string", "format": "quote"}},
                      "type": "object", "required": ["who"]}"#;
    let text = "Maria is a nurse.";
    let files = [("who.json", &schema[..]), ("a.txt", text.as_bytes())];
    let (run, records) = extract(&["--schema", "who.json", "--quote", "a.txt"], &files);
    assert!(run.status == 0 && !run.stderr.contains("warning"), "{run:?}");
    assert!(text.contains(records[0]["value"]["who"].as_str().unwrap()), "{run:?}");
}

#[test]
fn broken_flags_are_named() {
    for (flags, words) in [
        ("a.txt -p Why?", "--schema"),
        ("a.txt --regex a", "--prompt"),
        ("a.txt -p Why? --regex a(", "--regex:1:2"),
    ] {
        let arguments: Vec<_> = ["extract"].into_iter().chain(flags.split(' ')).collect();
        maskwright(&arguments, &[]).assert_error(2, &[words]);
    }
}
