//! The mask benchmark gives both engines the same work. Nothing here depends on a time.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

#[test]
fn only_cases_that_both_pass_are_measured_token_by_token() {
    // Each digit run is one token. The last case is mislabelled, so neither engine passes it.
    let cases = r#"
        {"id": "a", "kind": "json_schema", "grammar": {"type": "integer"}, "accept": ["1", "2"], "reject": ["x"]}
        {"id": "b", "kind": "regex", "grammar": "[0-9]{3}", "accept": ["123"]}
        {"id": "c", "kind": "regex", "grammar": "[0-9]{3}", "reject": ["123"]}"#;
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::write(folder.join("masks.jsonl"), cases).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskwright-bench"));
    let arguments = ["masks", "masks.jsonl", "--tokenizer", "cl100k", "--json", "masks.json"];
    let output = command.args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let report: Value =
        serde_json::from_slice(&fs::read(folder.join("masks.json")).unwrap()).unwrap();
    for (pointer, count) in [
        ("/outcomes/maskwright/pass", 2),
        ("/outcomes/llguidance/pass", 2),
        ("/outcomes/llguidance/wrong_accept", 1),
        ("/all_texts/first_mask/samples", 2),
        ("/all_texts/step/samples", 7),
        ("/first_text_alone/step/samples", 4),
    ] {
        assert_eq!(report.pointer(pointer), Some(&count.into()), "{pointer}");
    }
}
