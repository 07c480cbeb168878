//! Makes requests with tools out of cases with schemas, in Hermes's format.

use maskwright_cases::{Case, Kind};
use serde_json::json;

const TRIGGER: &str = "<tool_call>";
const END: &str = "}\n</tool_call>";
const REMARK: &str = "I can help with that. First I need a few details, so I will look them up, and \
                      then I will compare the results (where a < b) and tell you what I found.\n";
/// How many of a request's tools are called, each in a text of its own.
const CALLED: usize = 4;

/// Whether a case's schema can be a tool's parameters.
pub fn is_tool(case: &Case) -> bool {
    case.kind == Kind::JsonSchema && case.accept.first().is_some_and(|text| text.starts_with('{'))
}

/// One request as a structural tag, and the same language in Lark.
pub fn request(tools: &[&Case]) -> (Case, String) {
    let head = |index: usize| format!("\n{{\"name\": \"tool_{index}\", \"arguments\": ");
    let (mut tags, mut calls) = (Vec::new(), Vec::new());
    for (index, Case { grammar, .. }) in tools.iter().enumerate() {
        let (begin, end) = (json!(TRIGGER.to_owned() + &head(index)), json!(END));
        let content = format!(r#"{{"type": "json_schema", "json_schema": {grammar}}}"#);
        tags.push(format!(r#"{{"begin": {begin}, "content": {content}, "end": {end}}}"#));
        calls.push(format!("{} %json {grammar}", json!(head(index))));
    }
    let (trigger, tags, calls) = (json!(TRIGGER), tags.join(", "), calls.join("\n  | "));
    let tag = format!(r#"{{"type": "triggered_tags", "triggers": [{trigger}], "tags": [{tags}]}}"#);
    let lark = format!(
        "start: (lead call {})* TEXT\nlead[lazy]: TEXT {trigger}\nTEXT: /(?s:.*)/\ncall: {calls}\n",
        json!(END)
    );
    let called = tools.iter().enumerate().step_by(tools.len().div_ceil(CALLED));
    let texts =
        called.map(|(index, tool)| [REMARK, TRIGGER, &head(index), &tool.accept[0], END].concat());
    let id = format!("{} tools from {}", tools.len(), tools[0].id);
    (Case::new(id, Kind::StructuralTag, tag, texts.collect()), lark)
}
