//! Tool calls in the built-in formats.

use maskwright::{Grammar, KeyOrder, Reasoning, ToolChoice, ToolFormat, Tools};
use serde_json::json;

use crate::{check, check_with, vocabulary};

const ADD: &str =
    "<tool_call>\n{\"name\": \"add\", \"arguments\": {\"b\": 2, \"a\": 1}}\n</tool_call>";
const NOW: &str = "<tool_call>\n{\"name\": \"now\", \"arguments\": {}}\n</tool_call>";

/// A turn in each format, and the control tokens of its model.
pub const TURNS: [(&str, &[&str], &str); 4] = [
    (
        "hermes",
        &["<tool_call>", "</tool_call>"],
        "<think>Hm</think>\n\nOne <b>moment.<tool_call>\n{\"name\": \"add\", \"arguments\": {\"a\": 1}}\n</tool_call>",
    ),
    (
        "qwen3-coder",
        &["<think>", "</think>"],
        "<tool_call>\n<function=now>\n</function>\n</tool_call>\n<tool_call>\n<function=add>\n<parameter=a>\n1\n</parameter>\n</function>\n</tool_call>",
    ),
    (
        "llama3",
        &["<|python_tag|>"],
        "<|python_tag|>{\"name\": \"add\", \"parameters\": {\"a\": 1}}; {\"name\": \"now\", \"parameters\": {}}",
    ),
    (
        "harmony",
        &[
            "<|channel|>",
            "<|message|>",
            "<|end|>",
            "<|start|>",
            "<|constrain|>",
            "<|call|>",
            "<|return|>",
        ],
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>commentary to=functions.add <|constrain|>json<|message|>{\"a\":1}<|call|>",
    ),
];

pub fn list() -> String {
    let parameters = json!({"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a"]});
    let add = json!({"name": "add", "description": "<tool_call>", "parameters": parameters});
    json!([{"type": "function", "function": add}, {"type": "function", "name": "now"}]).to_string()
}

fn build(format: &str, tools: Tools) -> maskwright::Result<Grammar> {
    Grammar::from_tools(&tools, &ToolFormat::named(format)?)
}

fn hermes(set: impl FnOnce(Tools) -> Tools) -> Grammar {
    build("hermes", set(Tools::new(list()))).unwrap()
}

#[test]
fn each_format_takes_its_models_turn() {
    for (format, controls, text) in TURNS {
        let grammar = build(format, Tools::new(list()).reasoning(Reasoning::Optional)).unwrap();
        for known in [vocabulary(&[], &[]), vocabulary(controls, &[])] {
            check_with(
                &grammar,
                &known,
                &[text],
                &[&text.replace("add", "sub"), &text.replace('1', "true")],
            );
        }
    }
    let answer = "<|channel|>final<|message|>Hi<|return|>";
    check(&build("harmony", Tools::new(list())).unwrap(), &[answer], &["Hi", TURNS[3].2]);
}

#[test]
fn llama_has_no_call_outside_the_list() {
    let spellings = [
        r#"{"name": "add", "parameters": {"a": 1}}"#,
        r#"{"name":"add","arguments":{"a":1}}"#,
        r#"{"type": "function", "name": "add", "parameters": {"a": 1}}"#,
        "{\n    \"type\": \"function\",\n    \"name\": \"add\",\n    \"parameters\": {\n        \"a\": 1\n    }\n}",
    ];
    let (first, grammar) = (spellings[0], build("llama3", Tools::new(list())).unwrap());
    let unchecked = [
        r#"{ "name" : "sub", "parameters": {}}"#,
        r#"{"parameters": {}, "name": "sub"}"#,
        r#"{"n\u0061me": "sub", "parameters": {}}"#,
        r#"{'name': 'sub', 'parameters': {}}"#,
        r#"So <¦|python_tag|>{"parameters": {}, "name": "sub"}"#,
        &format!(r#"{first}; {{"parameters": {{}}, "name": "sub"}}"#),
        &format!("{{<|python_tag|>{first}"),
        &format!(r#"{{"parameters": {{}}, "a": {first}"#),
        // A parser would find no call in these.
        &format!("{first} and so on"),
        &format!("{first}; <|python_tag|>{first}"),
    ];
    for known in [vocabulary(&[], &[]), vocabulary(&["<|python_tag|>"], &[])] {
        check_with(&grammar, &known, &["A {set} of \"name\"s", r#"{"sum": 3}"#], &unchecked);
        for before in ["", "<|python_tag|>", "So <|python_tag|>", &format!("{first}; ")] {
            for call in spellings.map(|call| format!("{before}{call}")) {
                let wrong = [call.replace("add", "sub"), call.replace('1', "true")];
                check_with(&grammar, &known, &[&call], &[&wrong[0], &wrong[1]]);
            }
        }
    }
}

#[test]
fn harmony_takes_every_header() {
    let grammar = build("harmony", Tools::new(list())).unwrap();
    for channel in ["<|channel|>commentary", "<|channel|>analysis", "<|channel|>final"] {
        for start in [format!("{channel} to=functions.add"), format!(" to=functions.add{channel}")]
        {
            for content_type in ["", " json", "<|constrain|>json", " <|constrain|>json"] {
                let call = format!("{start}{content_type}<|message|>{{\"a\":1}}<|call|>");
                let wrong = [call.replace("add", "adder"), call.replace('1', "true")];
                check_with(
                    &grammar,
                    &vocabulary(TURNS[3].1, &[]),
                    &[&call],
                    &[&wrong[0], &wrong[1]],
                );
            }
        }
    }
}

#[test]
fn no_call_hides_in_reasoning_a_string_or_a_spelled_marker() {
    let list = r#"[{"name": "say", "parameters": {"additionalProperties": {"type": "string"}}}]"#;
    let tools = Tools::new(list).reasoning(Reasoning::Optional);
    let known = vocabulary(&["<tool_call>", "</tool_call>"], &[]);
    let say = |text| {
        format!("<function=say>\n<parameter=a>\n{text}\n</parameter>\n</function>\n</tool_call>")
    };
    check_with(
        &build("qwen3-coder", tools.clone()).unwrap(),
        &known,
        &[&say("<b>x</b>"), &format!("So <tool_call>\n{}", say("x"))],
        &[
            &say("x").replace("say", "rm"),
            &say("<function=rm>"),
            &say("</function>"),
            &say("< parameter =b>"),
            "<think><¦tool_call></think>",
        ],
    );
    let responding = tools.clone().response_schema(r#"{"type": "string"}"#);
    check(&build("qwen3-coder", responding).unwrap(), &["\"<b>\""], &["\"<function=rm>\""]);
    let spelled = NOW.replacen('<', "<¦", 1);
    let thought = format!("<think>{spelled}</think>").replace("\n</tool_call>", "");
    check_with(
        &build("hermes", tools).unwrap(),
        &known,
        &["<think><tool></think>"],
        &[&spelled.replace("\n</tool_call>", ""), &thought],
    );
}

/// The file is `llama3.json` as the first release had it.
#[test]
fn a_stored_format_keeps_its_meaning() {
    let stored = r#"{
      "triggers": ["{\"name\": ", "<|python_tag|>"],
      "call": {
        "begin": [
          "{\"name\": $JSON_NAME, \"parameters\": ",
          "<|python_tag|>{\"name\": $JSON_NAME, \"parameters\": "
        ],
        "end": "}"
      },
      "arguments": "json",
      "separator": ["; ", ";", "\n"]
    }"#;
    let format = ToolFormat::from_json(stored).unwrap();
    let now = r#"{"name": "now", "parameters": {}}"#;
    check(
        &Grammar::from_tools(&Tools::new(list()), &format).unwrap(),
        &[&format!("So {now} and <|python_tag|>{now}."), r#"{"name":"x"}"#],
        &[&now.replace("now", "x")],
    );
}

#[test]
fn the_choice_and_parallel_calls() {
    let (both, chatty) = (&format!("{ADD}\n{NOW}"), &format!("So: {ADD}"));
    check(
        &hermes(|tools| tools),
        &["", "Hi", ADD, both, chatty],
        &[&NOW.replace("{}", "{\"a\":1}"), &ADD.replace("{\"b\": 2, \"a\": 1}", "3")],
    );
    check(&hermes(|tools| tools.parallel(false)), &["Hi", chatty], &[both]);
    check(&hermes(|tools| tools.choice(ToolChoice::Required)), &[NOW, both], &["", "Hi", chatty]);
    check(&hermes(|tools| tools.choice(ToolChoice::Required).parallel(false)), &[NOW], &[both]);
    check(
        &hermes(|tools| tools.choice(ToolChoice::Named("add".into()))),
        &[ADD],
        &[NOW, &format!("{ADD}\n{ADD}")],
    );
    check(&hermes(|tools| tools.choice(ToolChoice::None)), &["Hi"], &[ADD]);
    check(&hermes(|tools| tools.argument_order(KeyOrder::Declared)), &[NOW], &[ADD]);
    check(
        &hermes(|tools| tools.response_schema(r#"{"type": "array"}"#)),
        &["[1]", both],
        &["Hi", "{}", chatty],
    );
}

#[test]
fn reasoning_and_its_cap() {
    let thought = "<think>abc</think>\n\nHi";
    check(&hermes(|tools| tools), &["Hi"], &[thought]);
    check(&hermes(|tools| tools.reasoning(Reasoning::Required)), &[thought], &["Hi", "<think>abc"]);
    check(&hermes(|tools| tools.reasoning(Reasoning::Begun)), &["abc</think>Hi"], &["Hi"]);
    let capped = hermes(|tools| tools.reasoning(Reasoning::Optional).reasoning_tokens(3));
    check(
        &capped,
        &["Hi", thought],
        &["<think>abcd</think>", "<think></think><think>abcd</think>"],
    );
}

#[test]
fn a_tools_name_stays_text() {
    let named = |format, name: &str| {
        build(format, Tools::new(json!([{"name": name}]).to_string()).choice(ToolChoice::Required))
            .unwrap()
    };
    check(
        &named("hermes", "a\"b.*$NAME"),
        &[&NOW.replace("now", "a\\\"b.*$NAME")],
        &[&NOW.replace("now", "a\"b.*$NAME")],
    );
    let call = |name| {
        format!(
            "<|channel|>commentary to=functions.{name} <|constrain|>json<|message|>{{}}<|call|>"
        )
    };
    check_with(
        &named("harmony", "<|end|>"),
        &vocabulary(TURNS[3].1, &[]),
        &[&call("<¦|end|>")],
        &[&call("<|end|>")],
    );
}

#[test]
fn a_format_is_data() {
    let text = r#"{"triggers": ["CALL "], "call": {"begin": "CALL $NAME", "end": ";"}, "arguments": "gemma"}"#;
    let grammar =
        Grammar::from_tools(&Tools::new(list()), &ToolFormat::from_json(text).unwrap()).unwrap();
    check(&grammar, &["So CALL add{a:1}; done"], &["CALL add{};"]);
    for (from, to, message) in [
        ("$NAME", "x", "has no $NAME"),
        ("[\"CALL", "[\"GO", "no trigger"),
        ("\"end", "\"stop", "unknown field `stop`"),
        ("{", r#"{"text_excludes": ["a("], "#, "\"a(\": "),
        ("{", r#"{"string_excludes": ["a*"], "#, "cannot match the empty text"),
    ] {
        let error = ToolFormat::from_json(&text.replacen(from, to, 1)).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn bad_requests_get_clear_errors() {
    for (tools, message) in [
        (Tools::new(list()).choice(ToolChoice::Named("sub".into())), "no tool is named \"sub\""),
        (Tools::new("[]").choice(ToolChoice::Required), "there are no tools"),
        (Tools::new(r#"[{"name": "a"}, {"name": "a"}]"#), "at /1: an earlier tool is also named"),
        (Tools::new(r#"{"tools": [{"type": "function"}]}"#), "at /tools/0: the tool has no name"),
        (
            Tools::new(r#"[{"function": {"name": "a", "parameters": {"type": 1}}}]"#),
            "at /0/function/parameters/type:",
        ),
        (Tools::new(list()).reasoning(Reasoning::Required), "no markers for reasoning"),
    ] {
        let error = build("llama3", tools).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn a_model_may_make_up_an_index_or_an_id_where_its_format_has_one() {
    let required = |format| build(format, Tools::new(list()).choice(ToolChoice::Required)).unwrap();
    let kimi = |index: &str| {
        format!(
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.now:{index}\
             <|tool_call_argument_begin|>{{}}<|tool_call_end|><|tool_calls_section_end|>"
        )
    };
    let [zero, twelve, none, padded] = ["0", "12", "", "01"].map(kimi);
    check(&required("kimi-k2"), &[&zero, &twelve], &[&none, &padded]);
    check(
        &required("mistral-v11"),
        &["[TOOL_CALLS]now[CALL_ID]a1B2c3D4e[ARGS]{}[TOOL_CALLS]now[ARGS]{}"],
        &["[TOOL_CALLS]now[CALL_ID]a1B2[ARGS]{}", "[TOOL_CALLS]now[CALL_ID]$ID[ARGS]{}"],
    );
    for (fields, words) in [
        (r#""call": {"begin": "$NAME:$INDEX"}"#, "only in `before_arguments` and `call.end`"),
        (r#""call": {"begin": "$NAME"}, "call_id": "$NAME""#, "ids would repeat"),
    ] {
        let error = ToolFormat::from_json(&format!(r#"{{{fields}, "arguments": "json"}}"#));
        assert!(error.unwrap_err().to_string().contains(words));
    }
}

#[test]
fn each_built_in_format_knows_its_name_and_its_file() {
    for name in ToolFormat::names() {
        let format = ToolFormat::named(name).unwrap();
        assert_eq!(format.name(), Some(if name == "qwen3" { "hermes" } else { name }));
        assert_eq!(ToolFormat::from_json(format.json()).unwrap(), format);
    }
}
