//! The table of targets counts the right texts. Nothing here depends on a time.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::Command;

const SCHEMAS: &str = r#"
    {"id": "a", "kind": "json_schema", "grammar": {"type": "string"}, "accept": ["\"tea\"", "\"a Cat\""], "reject": ["1"]}
    {"id": "b", "kind": "json_schema", "grammar": {"properties": {"x": {}, "y": {}}}, "accept": ["{\"y\":1,\"x\":2}"]}"#;
/// The second text does not fit its budget.
const REQUESTS: &str = r#"
    {"id": "bans-100", "kind": "regex", "grammar": "[a-z]+", "text": "tea", "bans": {"strings": ["cat"], "ignore_case": true}}
    {"id": "tight", "kind": "json_schema", "grammar": {}, "text": "[1, 2, 3]", "max_tokens": 4}"#;

#[test]
fn texts_are_left_out_or_counted_as_cut() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stalls");
    for (file, text) in [("cases/maskbench.jsonl.gz", SCHEMAS), ("field/stalls.jsonl", REQUESTS)] {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskwright-bench"));
    command.arg("stalls").arg(folder).args(["--only", "maskbench,budget,stalls"]);
    let output = command.args(["--tokenizer", "cl100k", "--llama3", "cl100k"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let text = String::from_utf8(output.stdout).unwrap();
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    for expected in [
        "2 of 2 cases compile",
        "1 valid texts without a banned word",
        "stopped: tight, text 0",
        "Targets, with U =",
        "budget and bans: valid texts cut 0 0 met",
        "stalls.jsonl: valid texts cut 1 0 MISSED",
    ] {
        assert!(text.contains(expected), "`{expected}` is not in {text}");
    }
}
