//! Each type of node in a structural tag.

use maskwright::{ErrorKind, Grammar, Place};
use serde_json::{Value, json};

use crate::{check, check_with, tag, vocabulary};

fn text(value: &str) -> Value {
    json!({"type": "const_string", "value": value})
}

fn token(token: impl Into<Value>) -> Value {
    json!({"type": "token", "token": token.into()})
}

fn between(begin: impl Into<Value>, content: Value, end: impl Into<Value>) -> Value {
    json!({"type": "tag", "begin": begin.into(), "content": content, "end": end.into()})
}

fn two_tags() -> Value {
    let digits = json!({"type": "regex", "pattern": r"\d+"});
    json!([between("<f=a>", digits, "</f>"), between("<f=ab>", text("x"), json!(["</f>", "."]))])
}

#[test]
fn repeats_choices_and_grammars() {
    let elements = json!([
        {"type": "optional", "content": {"type": "grammar", "syntax": "lark", "grammar": "start: %json {\"const\": 1} | \"a\""}},
        {"type": "plus", "content": {"type": "or", "elements": [text("b"), text("c")]}},
        {"type": "star", "content": {"type": "grammar", "grammar": "root ::= \"(\" root? \")\""}},
        {"type": "repeat", "min": 1, "max": 2, "content": text("d")},
        {"type": "repeat", "min": 2, "max": -1, "content": text("e")},
    ]);
    let grammar = tag(json!({"type": "sequence", "elements": elements}));
    check(&grammar, &["bdee", "1bdee", "acb(())()ddeeee"], &["adee", "b(dee", "bdddee", "bde"]);
}

#[test]
fn free_text_stops_at_the_nearest_end() {
    let free = json!({"type": "any_text", "excludes": ["no"]});
    let inner = json!({"type": "sequence", "elements": [free, between("[", json!({"type": "any_text"}), "]")]});
    let grammar = tag(between("<", inner, json!([">", "|"])));
    check(&grammar, &["<n o[no>]>", "<é[]|"], &["<no[]>", "<a>[]>", "<a|[]>"]);
}

#[test]
fn free_text_is_capped_in_characters_and_tokens() {
    let capped = |key: &str| tag(between("", json!({"type": "any_text", key: 2}), "."));
    let words = vocabulary(&[], &["abc", "c."]);
    check_with(&capped("max_chars"), &words, &["éé.", "ac."], &["abc."]);
    check_with(&capped("max_tokens"), &words, &["abcabc.", "abcc."], &["abcabcx.", "xyz."]);
}

#[test]
fn triggered_tags_follow_their_flags() {
    let texts = ["hi <f", "<f=a>1</f>", "hi<f=ab>x.", "<f=a>1</f>hi", "<f=a>1</f> <f=ab>x</f>"];
    for (at_least_one, stop_after_first, fits) in [
        (false, false, [true, true, true, true, true]),
        (true, false, [false, true, false, true, true]),
        (false, true, [true, true, true, false, false]),
        (true, true, [false, true, false, false, false]),
    ] {
        let grammar = tag(json!({
            "type": "triggered_tags", "triggers": ["<f="], "tags": two_tags(), "excludes": ["no"],
            "at_least_one": at_least_one, "stop_after_first": stop_after_first,
        }));
        let those = |wanted| {
            texts.into_iter().zip(fits).filter(move |pair| pair.1 == wanted).map(|pair| pair.0)
        };
        let reject: Vec<_> = those(false).chain(["<f=b>", "<f=a>x</f>", "<f=a>1", "no"]).collect();
        check(&grammar, &those(true).collect::<Vec<_>>(), &reject);
    }
}

#[test]
fn tags_with_a_separator() {
    let list = |flag: &str| {
        tag(
            json!({"type": "tags_with_separator", "separator": ",", "tags": two_tags(), flag: true}),
        )
    };
    check(
        &list("at_least_one"),
        &["<f=ab>x.", "<f=ab>x.,<f=a>1</f>"],
        &["", "<f=ab>x.,", "<f=ab>x.<f=ab>x."],
    );
    check(&list("stop_after_first"), &["", "<f=ab>x."], &["<f=ab>x.,<f=ab>x."]);
}

#[test]
fn dispatch_on_strings_and_tokens() {
    let on_text =
        |repeats| tag(json!({"type": "dispatch", "rules": [["@", text("x")]], "loop": repeats}));
    check(&on_text(true), &["a@xb@x"], &["a@y"]);
    check(&on_text(false), &["a", "a@x"], &["a@xb"]);
    let known = vocabulary(&["<a>", "<b>"], &["word"]);
    let on_token = |repeats| {
        let rules = json!([["<a>", text("x")], [259, text("y")]]);
        tag(
            json!({"type": "token_dispatch", "rules": rules, "loop": repeats, "exclude_tokens": ["!"]}),
        )
    };
    check_with(&on_token(true), &known, &["1<b><a>xwordy2", "wor¦d"], &["<a>y", "word", "!"]);
    check_with(&on_token(false), &known, &["1<a>x"], &["<a>x1"]);
}

#[test]
fn runs_of_tokens_stop_at_the_end_token() {
    let known = vocabulary(&["<a>", "<b>", "<c>"], &["word"]);
    let inside = |content| tag(between(token("<a>"), content, token(258)));
    let run = inside(json!({"type": "any_tokens", "max_tokens": 2, "exclude_tokens": ["x"]}));
    check_with(&run, &known, &["<a><b>", "<a>word<c><b>"], &["<a>123<b>", "<a>x<b>", "<a><b><b>"]);
    check_with(
        &inside(json!({"type": "exclude_token"})),
        &known,
        &["<a>word<b>"],
        &["<a><b>", "<a><b><b>"],
    );
    let tags = [between(token("<c>"), text("x"), ".")];
    let calls =
        inside(json!({"type": "token_triggered_tags", "trigger_tokens": ["<c>"], "tags": tags}));
    check_with(&calls, &known, &["<a>1<c>x.2<c>x.<b>"], &["<a><c>y.<b>", "<a><b><b>"]);
}

#[test]
fn a_control_tokens_name_means_that_token() {
    let tags = [between("<|call|>f<|sep|>", json!({"type": "any_text"}), "<|end|>!")];
    let grammar = tag(json!({"type": "triggered_tags", "triggers": ["<|call|>"], "tags": tags}));
    let call = "a<|call|>f<|sep|>b<|end|>!c";
    check(&grammar, &[call], &["<|call|>g"]);
    let known = vocabulary(&["<|call|>", "<|sep|>", "<|end|>"], &[]);
    check_with(&grammar, &known, &[call], &["<|call|>f<¦|sep|><|end|>!", "<|call|>"]);
}

#[test]
fn the_older_form_and_saved_files() {
    let older = "\u{feff}{\"structures\": [\r\n{\"begin\": \"<a>\", \"schema\": {\"maximum\": 9007199254740993, \"type\": \"integer\"}, \"end\": \"</a>\"},\r\n{\"begin\": \"<b>\", \"schema\": \"{\\\"const\\\": 1}\", \"end\": \"</b>\"}], \"triggers\": [\"<\"]}\r\n";
    let grammar = Grammar::from_structural_tag(older).unwrap();
    check(
        &grammar,
        &["x<a>9007199254740993</a>y<b>1</b>"],
        &["<a>9007199254740994</a>", "<b>2</b>"],
    );
}

#[test]
fn a_schemas_settings_hold() {
    let schema = json!({"properties": {"a": {"type": "string"}, "b": {"enum": ["no", "yes"]}}, "required": ["a"]});
    let grammar = tag(json!({
        "type": "json_schema", "json_schema": schema, "any_order": true, "max_whitespace_cnt": 1, "excludes": ["no"],
    }));
    let reject = [
        r#"{"b":"yes"}"#,
        r#"{"a":  ""}"#,
        r#"{"a":"not"}"#,
        r#"{"a":"","b":"no"}"#,
        r#"{"a":"","no":1}"#,
    ];
    check(&grammar, &[r#"{"b": "yes", "a": "on"}"#], &reject);
}

#[test]
fn a_branch_without_a_text_is_never_entered() {
    let never = between("b", json!({"type": "json_schema", "json_schema": false}), ".");
    let grammar = tag(json!({"type": "or", "elements": [text("a"), never]}));
    let mask = grammar.compile(&vocabulary(&[], &[])).unwrap().matcher().mask().unwrap();
    assert_eq!(mask.allowed().collect::<Vec<_>>(), [u32::from(b'a')]);
    assert_eq!(
        grammar.warnings()[0].place(),
        &Place::Pointer("/format/elements/1/content/json_schema".into())
    );
    assert_eq!(
        Grammar::from_structural_tag(&never.to_string()).unwrap_err().kind(),
        ErrorKind::Unsatisfiable
    );
}

#[test]
fn errors_name_their_place() {
    let triggered = json!({"type": "triggered_tags", "triggers": ["<g"], "tags": two_tags()});
    for (format, message) in [
        (
            json!({"type": "star", "content": {"type": "text"}}),
            "at /format/content: \"text\" is not a type",
        ),
        (json!({"type": "tag", "begin": "a", "content": text("")}), "at /format: `end` is missing"),
        (triggered, "at /format/tags/0: \"<f=a>\" begins with 0 of the triggers"),
        (
            json!({"type": "json_schema", "json_schema": {"type": 3}}),
            "at /format/json_schema/type:",
        ),
        (
            json!({"type": "json_schema", "json_schema": {}, "style": "yaml"}),
            "\"yaml\" is not a style",
        ),
        (
            json!({"type": "grammar", "grammar": "root ::= x"}),
            "at /format/grammar: line 1, column 10:",
        ),
        (json!({"type": "const_string", "value": 3}), "column 42: invalid type"),
    ] {
        let error =
            Grammar::from_structural_tag(&json!({"format": format}).to_string()).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
    for key in ["content", "json_schema"] {
        let deep = format!("{{\"{key}\":").repeat(100_000) + "1" + &"}".repeat(100_000);
        let error = Grammar::from_structural_tag(&deep).unwrap_err();
        assert_eq!(error.kind(), maskwright::ErrorKind::Limit, "{error}");
    }
}
