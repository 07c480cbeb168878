//! Budgets for structural tags, and for the styles of their arguments.

use maskwright::{CompiledGrammar, Grammar, Token, Vocabulary};
use serde_json::{Value, json};

use crate::budget::{needed, walk};
use crate::feed;

/// Token `b` is the byte `b`, 256 is end-of-sequence, and `controls` follow.
fn compile(format: Value, controls: &[&str]) -> CompiledGrammar {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>"].iter().chain(controls).map(|&name| Token::Control(name.into()));
    let vocabulary = Vocabulary::new(bytes.chain(controls), &[256]).unwrap();
    let tag = json!({"type": "structural_tag", "format": format}).to_string();
    Grammar::from_structural_tag(&tag).unwrap().compile(&vocabulary).unwrap()
}

fn styled(style: &str, controls: &[&str]) -> CompiledGrammar {
    let schema = json!({"type": "object", "required": ["s", "l"], "properties": {
        "s": {"type": "string", "pattern": "^a\""},
        "n": {"type": ["integer", "null"]},
        "l": {"type": "array", "minItems": 1, "items": {"type": "integer", "minimum": 10}},
    }});
    compile(json!({"type": "json_schema", "json_schema": schema, "style": style}), controls)
}

#[test]
fn a_tag_with_a_schema_and_markers_is_closed_in_time() {
    let call = json!({"type": "json_schema", "json_schema": {"type": "object", "required": ["a"]}});
    let format = json!({"type": "sequence", "elements": [
        {"type": "tag", "begin": "<think>", "content": {"type": "any_text"}, "end": "</think>"},
        {"type": "tag", "begin": "<call>", "content": call, "end": "</call>"},
    ]});
    let compiled = compile(format, &["<think>", "</think>"]);
    assert_eq!(needed(&compiled), 2 + r#"<call>{"a":0}</call>"#.len() + 1);
    for seed in 0..3 {
        let text = walk(&compiled, 23 + 6 * seed, seed as u64);
        let call = text.split_once("<call>").and_then(|(_, rest)| rest.strip_suffix("</call>"));
        assert!(serde_json::from_str::<Value>(call.unwrap()).unwrap().get("a").is_some(), "{text}");
    }

    let mut matcher = compiled.matcher().max_tokens(24).unwrap();
    feed(&mut matcher, &[257, b'x'.into()]);
    assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), [258]);
}

#[test]
fn each_style_has_its_shortest_text() {
    let qwen = r#"<parameter=s>a"</parameter><parameter=l>[10]</parameter>"#;
    let cohere = r#"<cofl:value name="s" type="raw">a"</cofl:value><cofl:value name="l" type="list"><cofl:value type="json">10</cofl:value></cofl:value>"#;
    for (style, shortest) in
        [("qwen_xml", qwen), ("cohere_xml", cohere), ("gemma", r#"{s:<|"|>a"<|"|>,l:[10]}"#)]
    {
        assert_eq!(needed(&styled(style, &[])), shortest.len() + 1, "{style}");
    }
}

#[test]
fn walks_in_each_style_end_in_time() {
    for (style, controls) in [
        ("qwen_xml", &[][..]),
        ("glm_xml", &["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"]),
        ("deepseek_xml", &["｜DSML｜"]),
        ("cohere_xml", &[]),
        ("kimi_k3_xml", &["<|open|>", "<|sep|>", "<|close|>"]),
        ("minimax_m3_xml", &["]<]minimax[>["]),
        ("gemma", &["<|\"|>"]),
    ] {
        let compiled = styled(style, controls);
        assert!(walk(&compiled, needed(&compiled) + 8, 1).contains("a\""), "{style}");
    }
}
