//! Structural tags and lists of tools on the command line.

mod common;

use common::{ROOT, maskwright};

const TAG: &str = r#"{"type": "structural_tag", "format": {"type": "const_string", "value": "a"}}"#;

#[test]
fn a_json_file_may_hold_a_structural_tag() {
    let run = maskwright(&["check", "tag.json"], &[("tag.json", TAG.as_bytes())]);
    assert_eq!((run.status, run.stdout.as_str()), (0, "tag.json: ok\n"));
    let run =
        maskwright(&["check", "tag.json"], &[("tag.json", TAG.replace("const_", "").as_bytes())]);
    assert!(
        run.status == 1 && run.stderr.contains("at /format: \"string\" is not a type"),
        "{run:?}"
    );
    let case = format!(
        r#"{{"id": "a", "kind": "structural_tag", "grammar": {TAG}, "accept": ["a"], "reject": ["b"]}}"#
    );
    assert_eq!(maskwright(&["test", "cases"], &[("cases", case.as_bytes())]).status, 0);
}

#[test]
fn tools_are_checked_in_a_named_format_or_one_from_a_file() {
    let (list, file) = (
        format!("{ROOT}/grammars/weather.tools.json"),
        format!("{ROOT}/grammars/tools/harmony.json"),
    );
    let check = |flags: &[&str]| maskwright(&[&["check", "--tools", &list], flags].concat(), &[]);
    assert_eq!(check(&["--tool-format", "qwen3-coder", "--reasoning", "optional"]).status, 0);
    assert_eq!(check(&["--tool-format", &file, "--tool-choice", "get_weather"]).status, 0);
    assert!(
        check(&["--tool-format", "hermes", "--tool-choice", "x"])
            .stderr
            .contains("no tool is named")
    );
    assert!(check(&["--tool-format", "x"]).stderr.contains("the built-in ones are hermes"));
    assert_eq!(check(&[]).status, 2);
}

#[test]
fn any_list_and_any_choice_are_checked() {
    let list = br#"{"tools": [{"name": "f", "inputSchema": {}}, {"type": "web_search"}]}"#;
    let check = |choice| {
        let flags = ["--tool-format", "hermes", "--tool-choice", choice];
        maskwright(&[&["check", "--tools", "t.json"], &flags[..]].concat(), &[("t.json", list)])
    };
    let run = check(r#"{"type": "any"}"#);
    assert!(run.status == 0 && run.stderr.contains("built-in tool"), "{run:?}");
    let run = check(r#"{"type": "tool", "name": "g"}"#);
    assert!(run.status != 0 && run.stderr.contains("no tool is named \"g\""), "{run:?}");
}

#[test]
fn a_case_may_hold_tools_and_their_format() {
    let test = |fields: &str| {
        let call = r#""{\"name\": \"f\", \"parameters\": {}}""#;
        let case =
            format!(r#"{{"id": "a", "grammar": [{{"name": "g"}}], "reject": [{call}], {fields}}}"#);
        maskwright(&["test", "cases"], &[("cases", case.as_bytes())])
    };
    assert_eq!(test(r#""kind": "tools", "format": "llama3""#).status, 0);
    // In the default format, that call is free text.
    assert_eq!(test(r#""kind": "tools""#).status, 1);
    assert!(test(r#""kind": "tools", "format": "x""#).stderr.contains("not a tool format"));
    assert!(test(r#""kind": "json_schema", "format": "llama3""#).stderr.contains("only the kind"));
}

#[cfg(feature = "model")]
#[test]
fn a_model_makes_a_required_call() {
    let list = format!("{ROOT}/grammars/weather.tools.json");
    let flags = "generate --model HuggingFaceTB/SmolLM2-135M-Instruct --temp 0 --tool-format hermes \
                 --tool-choice get_weather --whitespace spaced --tools";
    let flags: Vec<_> = flags.split_whitespace().chain([&*list, "Weather in Lisbon?"]).collect();
    let run = maskwright(&flags, &[]);
    let call =
        run.stdout.strip_prefix("<tool_call>").and_then(|rest| rest.strip_suffix("</tool_call>\n"));
    let call: serde_json::Value =
        serde_json::from_str(call.unwrap_or_else(|| panic!("{run:?}"))).unwrap();
    assert!(call["name"] == "get_weather" && call["arguments"]["city"].is_string(), "{call}");
}

#[cfg(feature = "model")]
#[test]
fn the_format_is_found_and_the_message_is_printed() {
    let list = format!("{ROOT}/grammars/weather.tools.json");
    let flags = "generate --model HuggingFaceTB/SmolLM2-135M-Instruct --temp 0 --print-message \
                 --tool-choice get_weather --tools";
    let flags: Vec<_> = flags.split_whitespace().chain([&*list, "Weather in Lisbon?"]).collect();
    let run = maskwright(&flags, &[]);
    assert!(run.stderr.contains("tool format: hermes"), "{run:?}");
    let message: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let function = &message["tool_calls"][0]["function"];
    assert!(message["role"] == "assistant" && function["name"] == "get_weather", "{message}");
    assert!(function["arguments"].as_str().unwrap().contains(r#""city":"Lisbon"#), "{message}");
}

#[cfg(feature = "model")]
#[test]
fn tool_flags_beside_another_grammar_are_an_error() {
    let run = maskwright(&["generate", "--json", "--tool-choice", "required", "Hello"], &[]);
    assert!(run.status == 2 && run.stderr.contains("--tools"), "{run:?}");
}
