//! Tool turns: the message, and what is held back.

use maskwright::{CompiledGrammar, EventKind, Grammar, Reasoning, ToolChoice, ToolFormat, Tools};
use serde_json::{Value, json};

use crate::{read, vocabulary};

fn tools() -> Tools {
    let weather = json!({"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}});
    Tools::new(json!([{"name": "weather", "parameters": weather}, {"name": "now"}]).to_string())
}

fn turn(tools: &Tools, format: &str, controls: &[&str]) -> CompiledGrammar {
    let grammar = Grammar::from_tools(tools, &ToolFormat::named(format).unwrap()).unwrap();
    grammar.compile(&vocabulary(controls, &[])).unwrap()
}

fn message(compiled: &CompiledGrammar, text: &str) -> Value {
    json!(read(compiled, text).0.message())
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

#[test]
fn a_turn_is_openais_message() {
    let text = "<think>Hm.</think>\n\nLet me look.<tool_call>\n<function=weather>\n<parameter=city>\n7\n</parameter>\n\
        <parameter=days>\n7\n</parameter>\n</function>\n</tool_call><tool_call>\n<function=now>\n</function>\n</tool_call>";
    let calls =
        [call("call00000", "weather", r#"{"city":"7","days":7}"#), call("call00001", "now", "{}")];
    let expected = json!({"role": "assistant", "content": "Let me look.", "reasoning": "Hm.", "tool_calls": calls});
    for controls in [&[][..], &["<think>", "</think>", "<tool_call>", "</tool_call>"]] {
        let compiled = turn(&tools().reasoning(Reasoning::Optional), "qwen3-coder", controls);
        assert_eq!(message(&compiled, text), expected);
        assert_eq!(
            message(&compiled, "Hi"),
            json!({"role": "assistant", "content": "Hi", "reasoning": null})
        );
    }
}

#[test]
fn line_feeds_between_calls_are_no_content() {
    let one = "<tool_call>\n{\"name\": \"now\", \"arguments\": { }}\n</tool_call>";
    let found = message(&turn(&tools(), "hermes", &[]), &format!("{one}\n{one}"));
    assert_eq!(
        (&found["content"], &found["tool_calls"][1]),
        (&Value::Null, &call("call00001", "now", "{}"))
    );
}

#[test]
fn text_that_may_be_a_marker_is_held_back_and_no_longer() {
    for controls in [&[][..], &["<think>", "</think>", "<tool_call>", "</tool_call>"]] {
        let mut parser =
            turn(&tools().reasoning(Reasoning::Optional), "hermes", controls).parser().unwrap();
        for (piece, expected) in [
            ("<thi", ""),
            ("nk>a <", "a "),
            ("b <tool_c", "<b <tool_c"),
            ("</thin", ""),
            ("g></think>\n", "</thing>"),
            ("\nOk </tool_c", "Ok </tool_c"),
            ("<tool_", ""),
            ("box é<", "<tool_box é"),
            ("tool_call>\n{\"name\": \"weather\", \"arguments\": {", "weather"),
            ("\"city\": \"<tool_c", "<tool_c"),
        ] {
            let events = parser.feed_text(piece).unwrap();
            assert_eq!(String::from_iter(events.iter().map(|it| it.text())), expected, "{piece:?}");
        }
        let call = &parser.message().tool_calls[0];
        assert_eq!((&*call.arguments, call.is_complete), (r#"{"city":"<tool_c"}"#, false));
    }
}

#[test]
fn the_end_releases_what_was_held() {
    let mut parser = turn(&tools(), "hermes", &["<tool_call>"]).parser().unwrap();
    assert_eq!(parser.feed_text("a<tool").unwrap()[0].text(), "a");
    assert_eq!(parser.fork().feed(&[b'!'.into()]).unwrap()[0].text(), "<tool!");
    assert_eq!(parser.finish().unwrap()[0].text(), "<tool");
}

#[test]
fn an_id_that_the_model_writes_is_kept() {
    let required = tools().choice(ToolChoice::Required);
    for (format, text, id) in [
        ("mistral-v11", "[TOOL_CALLS]now[CALL_ID]abcDEF123[ARGS]{}", "abcDEF123"),
        (
            "mistral-v3",
            r#"[TOOL_CALLS][{"name": "now", "arguments": {}, "id": "abcDEF123"}]"#,
            "abcDEF123",
        ),
        (
            "kimi-k2",
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.now:3<|tool_call_argument_begin|>{}<|tool_call_end|><|tool_calls_section_end|>",
            "functions.now:3",
        ),
    ] {
        assert_eq!(
            message(&turn(&required, format, &[]), text)["tool_calls"],
            json!([call(id, "now", "{}")])
        );
    }
}

#[test]
fn a_response_is_a_value_and_the_content() {
    let compiled = turn(
        &tools().response_schema(r#"{"type": "array"}"#),
        "harmony",
        &["<|channel|>", "<|message|>"],
    );
    let (parser, events) = read(&compiled, "<|channel|>final<|message|>[1, 2]<|return|>");
    assert_eq!(
        (parser.message().content.unwrap(), parser.value().unwrap().unwrap()),
        ("[1,2]".into(), json!([1, 2]))
    );
    assert!(
        events.iter().all(|event| event.kind() != EventKind::Content && event.call().is_none())
    );
}

#[test]
fn a_text_that_is_both_an_answer_and_a_call_is_a_call() {
    let text = r#"So {"type": "function", "name": "now", "parameters": {}}"#;
    let found = message(&turn(&tools(), "llama3", &[]), text);
    assert_eq!(
        (&found["content"], &found["tool_calls"][0]["function"]["name"]),
        (&json!("So "), &json!("now"))
    );
}

#[test]
fn a_custom_tool_with_a_recursive_grammar_has_its_input() {
    let format = json!({"type": "grammar", "syntax": "lark", "definition": "start: \"(\" start \")\" | \"\\n\""});
    let custom =
        Tools::new(json!([{"type": "custom", "name": "nest", "format": format}]).to_string());
    let text =
        "<tool_call>\n{\"name\": \"nest\", \"arguments\": { \"input\": \"((\\n))\"}}\n</tool_call>";
    assert_eq!(
        message(&turn(&custom, "hermes", &[]), text)["tool_calls"][0],
        call("call00000", "nest", r#"{"input":"((\n))"}"#)
    );
}

#[test]
fn a_cap_on_reasoning_counts_tokens_and_not_text() {
    let compiled = turn(&tools().reasoning(Reasoning::Begun).reasoning_tokens(2), "hermes", &[]);
    assert_eq!(compiled.parser().unwrap().feed(&[97, 98, 99]).unwrap_err().offset(), Some(2));
    assert_eq!(message(&compiled, "abc</think>")["reasoning"], "abc");
}
