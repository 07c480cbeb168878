//! Limits, cancellation and caches.

mod cancelling;
#[path = "../common/mod.rs"]
mod common;
mod compile_cache;
mod eviction;
mod extremes;
mod files;
mod inputs;
mod large;
mod memory;
mod traffic;

use maskwright::{CompiledGrammar, GrammarKind, GrammarOptions, Limits, TokenMask};
use serde_json::json;

/// A grammar of each kind, and one of its texts.
const SAMPLES: [(GrammarKind, &str, &str); 5] = [
    (
        GrammarKind::JsonSchema,
        r#"{"properties": {"a": {"pattern": "^x+y$", "maxLength": 5}, "b": {"items": {"type": ["integer", "object"]}, "uniqueItems": true},
            "c": {"contains": {"enum": ["é", 2]}}, "d": {"format": "date"}}, "required": ["a"]}"#,
        r#"{"a": "xxy", "b": [1, 12, {"k": 1}, {"k": 2}], "c": [1, "é"], "d": "2024-02-29", "e": {}}"#,
    ),
    (GrammarKind::Regex, r"[a-c]{2,9}(-\d+)*é", "abca-12-3é"),
    (GrammarKind::Gbnf, r#"root ::= "[" (root ("," root)*)? "]" | [0-9]+"#, "[12,[[],3],[4]]"),
    (
        GrammarKind::Lark,
        "start: WORD (\" \" WORD)* %json {\"items\": {\"maximum\": 9}}\nWORD: /[a-z]+/",
        r#"ab a b[1, "a", 2]"#,
    ),
    (
        GrammarKind::StructuralTag,
        r#"{"type": "triggered_tags", "triggers": ["<f"], "tags": [
            {"begin": "<f>", "content": {"type": "json_schema", "json_schema": {"type": "array", "uniqueItems": true}}, "end": "</f>"},
            {"begin": "<fx>", "content": {"type": "qwen_xml_parameter", "json_schema": {"properties": {"n": {"type": "integer"}}}}, "end": "</fx>"}]}"#,
        "a <f>[1,2,[3]]</f> b <fx><parameter=n>12</parameter></fx>",
    ),
];

fn options_with(change: impl FnOnce(&mut Limits)) -> GrammarOptions {
    let mut limits = Limits::default();
    change(&mut limits);
    GrammarOptions::new().limits(limits)
}

/// The mask before each byte of `text`, and after the last.
#[track_caller]
fn masks(compiled: &CompiledGrammar, text: &str) -> Vec<TokenMask> {
    let mut matcher = compiled.matcher();
    let mut masks = vec![matcher.mask().unwrap()];
    for (at, byte) in text.bytes().enumerate() {
        assert!(matcher.accept_token(byte.into()).unwrap(), "byte {at} of {text}");
        masks.push(matcher.mask().unwrap());
    }
    assert!(matcher.is_complete(), "{text}");
    masks
}

/// A grammar with `count` regexes, each of which needs about two to the power of `bits` states.
fn hard(kind: GrammarKind, count: usize, bits: usize) -> String {
    let regexes = (0..count).map(|n| format!("(a|b)*a(a|b){{{bits}}}x{n}"));
    let each = |write: &dyn Fn(usize, String) -> String, separator| {
        Vec::from_iter(regexes.clone().enumerate().map(|(n, regex)| write(n, regex)))
            .join(separator)
    };
    match kind {
        GrammarKind::JsonSchema => {
            let property = |n, regex| format!(r#""p{n}": {}"#, json!({"pattern": regex}));
            format!(r#"{{"properties": {{{}}}}}"#, each(&property, ","))
        }
        GrammarKind::Regex => each(&|_, regex| regex, "|"),
        GrammarKind::Gbnf => {
            // Written out, because a long counted run becomes a cheap terminal of its own.
            let part = |n, _| format!(r#"[ab]* "a" {}"x{n}" root?"#, "[ab] ".repeat(bits));
            format!("root ::= {}", each(&part, " | "))
        }
        GrammarKind::Lark => {
            let terminals = each(&|n, regex| format!("T{n}: /{regex}/ & /.*/"), "\n");
            format!("start: {}\n{terminals}", each(&|n, _| format!("T{n}"), " "))
        }
        _ => {
            let element = |_, regex| json!({"type": "regex", "pattern": regex}).to_string();
            format!(r#"{{"type": "sequence", "elements": [{}]}}"#, each(&element, ","))
        }
    }
}
