//! Structural tags and lists of tools.

use maskwright::{
    ErrorKind, Grammar, GrammarOptions, Reasoning, Result, ToolChoice, ToolFormat, Tools,
};
use rand::RngExt;
use serde_json::{Value, json};

use super::patterns::{Dialect, regex};
use crate::Choices;
use crate::common::rules::Rules;
use crate::common::schemas::Maker;

const STYLES: [&str; 10] = [
    "json",
    "qwen_xml",
    "minimax_xml",
    "glm_xml",
    "deepseek_xml",
    "deepseek_v4_1_xml",
    "kimi_k3_xml",
    "cohere_xml",
    "minimax_m3_xml",
    "gemma",
];

/// A schema of objects, in one of the styles.
pub fn styled(choices: &mut Choices) -> Value {
    json!({
        "type": "json_schema",
        "style": choices.one_of(&STYLES),
        "any_order": choices.one_in(2),
        "excludes": if choices.one_in(6) { vec!["ab"] } else { Vec::new() },
        "json_schema": arguments(choices),
    })
}

fn arguments(choices: &mut Choices) -> Value {
    let mut maker = Maker::new(choices);
    let mut schema = maker.root(2);
    if !schema.is_object() || schema.get("properties").is_none() {
        let member = maker.schema(1, true);
        schema = if schema.is_object() { schema } else { json!({}) };
        schema["properties"] = json!({"a": member, "b": {"type": "string"}});
    }
    schema["type"] = "object".into();
    schema
}

/// With `names_tokens`, the format may name tokens and count them.
pub fn format(choices: &mut Choices, names_tokens: bool, depth: u32) -> Value {
    let markers = ["a", "ab", "<t>", "</t>", "aa", "é", "\n", "}", "<c>", "a<c>b", "<eos>"];
    let markers = &markers[..if names_tokens { 11 } else { 8 }];
    let marker = |choices: &mut Choices| choices.one_of(markers);
    let inner = |choices: &mut Choices| format(choices, names_tokens, depth - 1);
    let tag = |choices: &mut Choices, trigger: &str| {
        let begin = [trigger, choices.one_of(&["", "a", "b>"])].concat();
        json!({"begin": begin, "content": inner(choices), "end": choices.several(1, 2, marker)})
    };
    let (first, second) = (choices.one_in(3), choices.one_in(3));
    let mut format = match choices.random_range(if depth == 0 { 0..8 } else { 6..20 }) {
        0 => json!({"type": "const_string", "value": marker(choices)}),
        1 => json!({"type": "regex", "pattern": regex(choices, Dialect::Rust, 2)}),
        2 => json!({"type": "grammar", "grammar": Rules::random(choices).text(false)}),
        3 => json!({"type": "json_schema", "json_schema": Maker::new(choices).root(1)}),
        4 if names_tokens => choices.one_of(&[
            json!({"type": "token", "token": "<c>"}),
            json!({"type": "exclude_token", "exclude_tokens": [0, 5]}),
            json!({"type": "any_tokens", "max_tokens": 2}),
            json!({"type": "any_text", "max_tokens": 3}),
        ]),
        4 | 5 => json!({"type": "any_text", "max_chars": first.then_some(4)}),
        6 => json!({"type": "any_text", "excludes": choices.several(0, 2, marker)}),
        7 => styled(choices),
        8..11 => json!({"type": "sequence", "elements": choices.several(2, 3, inner)}),
        11 => json!({"type": "or", "elements": choices.several(2, 3, inner)}),
        12 => {
            let (min, max) = choices.one_of(&[(0, -1), (1, -1), (0, 1), (2, 3), (1, 30)]);
            json!({"type": "repeat", "min": min, "max": max, "content": inner(choices)})
        }
        13 | 14 => tag(choices, "<t>"),
        15 => {
            let tags = choices.several(1, 2, |choices| tag(choices, "<t>"));
            json!({"type": "tags_with_separator", "tags": tags, "separator": marker(choices)})
        }
        16 | 17 => {
            let trigger = marker(choices);
            let tags = choices.several(1, 2, |choices| tag(choices, trigger));
            json!({"type": "triggered_tags", "triggers": [trigger], "tags": tags})
        }
        18 if names_tokens => {
            json!({"type": "token_dispatch", "rules": [["<c>", inner(choices)]], "loop": first})
        }
        _ => {
            let rules = choices.several(1, 2, |choices| json!([marker(choices), inner(choices)]));
            json!({"type": "dispatch", "rules": rules, "loop": first})
        }
    };
    if format.get("tags").is_some() {
        (format["at_least_one"], format["stop_after_first"]) = (first.into(), second.into());
    }
    format
}

pub fn tools(choices: &mut Choices) -> Tools {
    let names = &["f", "fa", "é\"<c>"][..choices.random_range(1..=3)];
    let tool = |name| json!({"type": "function", "name": name, "parameters": arguments(choices)});
    let list = Value::from_iter(names.iter().map(tool));
    settings(Tools::new(list.to_string()), choices)
}

/// Settings may name a tool that the list lacks, or reasoning that the format lacks. The turn is then
/// empty.
pub fn turn(tools: &Tools, format: &ToolFormat, options: &GrammarOptions) -> Result<Grammar> {
    match Grammar::from_tools_with(tools, format, options) {
        Err(error) if error.kind() == ErrorKind::Argument => Ok(Grammar::literal("")),
        grammar => grammar,
    }
}

/// Any choice of tool and of reasoning. The tool that may be named is `f`.
pub fn settings(tools: Tools, choices: &mut Choices) -> Tools {
    let named = ToolChoice::Named("f".into());
    let choice = choices.one_of(&[ToolChoice::Auto, ToolChoice::Required, named, ToolChoice::None]);
    let reasoning = [Reasoning::Optional, Reasoning::Required, Reasoning::Begun];
    let reasoning = if choices.one_in(2) { choices.one_of(&reasoning) } else { Reasoning::Off };
    let reasons = reasoning != Reasoning::Off;
    let mut tools = tools.choice(choice).reasoning(reasoning).parallel(choices.one_in(2));
    if reasons && choices.one_in(3) {
        tools = tools.reasoning_tokens(choices.random_range(0..4));
    }
    if choices.one_in(5) {
        tools = tools.response_schema(Maker::new(choices).root(1).to_string());
    }
    tools
}
