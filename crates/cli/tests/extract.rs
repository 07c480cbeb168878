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

#[test]
fn no_flag_is_silently_ignored() {
    let schema = r#"{"type":"string"}"#;
    for (flags, words) in [
        (&["--schema", schema, "--quote"][..], "--grounded"),
        (&["--schema", schema, "--independent"], "--independent"),
        (&["--schema", schema, "--resume"], "--output"),
        (&["--choice", "a", "--top-k", "1"], "--top-k"),
        (&["--choice", "a", "--ban", "a"], "--ban"),
        (&["--choice", "a", "--grounded"], "--grounded"),
        (&["--choice", "a", "--choice", "a"], "twice"),
        (&["--regex", "a", "-p", "?", "--confidence"], "--confidence"),
    ] {
        let run = maskwright(&[&["extract", "a.txt"], flags].concat(), &[]);
        assert!(run.status == 2 && run.stderr.contains(words), "{run:?}");
    }
}

/// Each document has one span that matches, so the model is never asked.
const FORCED: [&str; 5] = ["--quote", "--regex", r"=\d", "-p", "?"];

#[test]
fn rows_of_every_kind_keep_their_ids() {
    let files = [
        ("in/a.csv", "\u{feff}id;body\r\n\r\n007;\"one\r\n=1\"\r\n;\r\nx;=2\r\ny\r\n".as_bytes()),
        ("in/more/b.json", br#"[{"id": 12345678901234567890123, "body": "=3"}, "=4"]"#),
        ("in/more/c.txt", b"=5"),
        ("in/.hidden", b"=6"),
        ("in/z.csv", b"text\n=7"),
    ];
    let (run, records) = extract(&[&FORCED[..], &["--field", "body", "in"]].concat(), &files);
    let found = records
        .iter()
        .map(|it| json!([it["input"].as_str().unwrap().replace('\\', "/"), it["value"]]));
    let expected = json!([
        ["in/a.csv:3", "=1"],
        ["in/a.csv:6", "=2"],
        ["in/a.csv:7", null],
        ["in/more/b.json:1", "=3"],
        ["in/more/b.json:2", "=4"],
        ["in/more/c.txt", "=5"],
        ["in/z.csv", null],
    ]);
    assert_eq!(found.collect::<Value>(), expected, "{run:?}");
    assert!(records[0]["id"] == "007" && run.stdout.contains(r#""id":12345678901234567890123"#));
    assert!(
        run.stderr.contains("no column \"body\"") && run.stderr.contains("--field has no effect")
    );
}

#[test]
fn an_interrupted_output_is_resumed_and_its_cells_stay_text() {
    let rows = ("a.csv", &b"id,text\n\"@a\nb\",=1\nc,=2\n"[..]);
    let csv = "input,id,value,start,end,groups,budget_shaped,error\n\
               a.csv:2,\"'@a\nb\",'=1,0,2,{},false,\na.csv:4,c,'=2,0,2,{},false,\n";
    let run = |name, earlier: &str, flags: &[&str]| {
        let flags = [&FORCED[..], &["a.csv", "-o", name], flags].concat();
        let (run, _) = extract(&flags, &[rows, (name, earlier.as_bytes())]);
        (run.status, std::fs::read_to_string(run.folder.path().join(name)).unwrap())
    };
    let cut = &csv[..csv.find("b\"").unwrap()];
    assert_eq!(run("out.csv", cut, &["--resume"]), (0, csv.into()));
    // What is there stays as it is.
    let first = "{\"input\":\"a.csv:2\",\"id\":\"@a\\nb\",\"value\":\"earlier\"}\n";
    let (status, text) = run("out", &format!("{first}{{\"input\":\"a."), &["--resume"]);
    assert!(
        status == 0 && text.strip_prefix(first).unwrap().parse::<Value>().unwrap()["value"] == "=2"
    );
    assert_eq!(run("out", first, &[]), (2, first.into()));
    for other in [&first.replace(":2", ":3"), "notes"] {
        assert_eq!(run("out", other, &["--resume"]), (2, other.into()));
    }
}

#[test]
fn labels_and_grounded_fields_have_confidences() {
    let files = [("a.txt", &b"Maria lives in Oslo."[..])];
    let model = ["extract", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "a.txt"];
    let run = maskwright(
        &[&model[..], &["--choice", "people", "--choice", "math", "--confidence"]].concat(),
        &files,
    );
    let record: Value = run.stdout.parse().unwrap();
    assert_eq!(record["probabilities"][record["value"].as_str().unwrap()], record["confidence"]);

    let schema = r#"{"type": "object", "properties": {"city": {"type": "string"}}}"#;
    let (run, records) = extract(&["--schema", schema, "--grounded", "a.txt"], &files);
    let field = &records[0]["fields"]["/city"];
    assert_eq!(records[0]["value"], json!({"city": "Oslo"}), "{run:?}");
    assert!(field["start"] == 15 && field["confidence"].as_f64().unwrap() > 0.03, "{run:?}");
}
