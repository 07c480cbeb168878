//! Values: their events, what is shown of an unfinished one, and refused text.

use maskwright::{ErrorKind, EventKind, Grammar, GrammarOptions, Limits, MatcherOptions, TokenId};
use serde_json::{Value, json};

use crate::cases::{STYLES, tag};
use crate::{EOS, compile, read, vocabulary};

fn schema(schema: Value) -> Grammar {
    Grammar::from_json_schema(&schema.to_string()).unwrap()
}

fn styled(style: &str, schema: Value) -> Grammar {
    tag(json!({"type": "json_schema", "style": style, "json_schema": schema}))
}

/// The pointer and the text of each value, in the order in which they end.
fn spans(grammar: &Grammar, text: &str) -> Vec<(String, String)> {
    let ends =
        read(&compile(grammar), text).1.into_iter().filter(|it| it.kind() == EventKind::ValueEnd);
    ends.map(|event| (event.pointer().unwrap(), text[event.bytes()].into())).collect()
}

#[track_caller]
fn check_spans(grammar: &Grammar, text: &str, expected: &[(&str, &str)]) {
    let expected = expected
        .iter()
        .chain([&("", text)])
        .map(|&(pointer, text)| (pointer.into(), text.into()))
        .collect::<Vec<_>>();
    assert_eq!(spans(grammar, text), expected);
}

#[test]
fn each_value_has_its_pointer_and_its_span() {
    check_spans(
        &schema(json!(true)),
        r#"{"a/b~": [1.50, "é\n", {}], "": null }"#,
        &[
            ("/a~1b~0/0", "1.50"),
            ("/a~1b~0/1", r#""é\n""#),
            ("/a~1b~0/2", "{}"),
            ("/a~1b~0", r#"[1.50, "é\n", {}]"#),
            ("/", "null"),
        ],
    );
    check_spans(
        &styled(
            "qwen_xml",
            json!({"properties": {"n": {"type": "integer"}, "b": {"type": "boolean"}}}),
        ),
        "<parameter=n>\n7\n</parameter>\n<parameter=b>True</parameter><parameter=s>\n\"x</\n\n</parameter>",
        &[("/n", "7"), ("/b", "True"), ("/s", "\"x</\n")],
    );
    check_spans(
        &styled("gemma", json!({})),
        "{a:[<|\"|>x<|\"|>,-1]}",
        &[("/a/0", "x"), ("/a/1", "-1"), ("/a", "[<|\"|>x<|\"|>,-1]")],
    );
}

#[test]
fn the_value_so_far_has_no_half_number_key_or_constant() {
    let grammar = schema(json!({"properties": {"e": {"enum": ["red", "reddish"]}}}));
    let mut parser = compile(&grammar).parser().unwrap();
    assert_eq!(parser.json(), None);
    for (piece, expected) in [
        (&b"{\"e"[..], "{}"),
        (b"\":\"red", "{}"),
        (b"\",\"n\":", r#"{"e":"red"}"#),
        (b"12", r#"{"e":"red"}"#),
        (b",\"l\":[tru", r#"{"e":"red","n":12,"l":[]}"#),
        (b"e,\"", r#"{"e":"red","n":12,"l":[true,""]}"#),
        (b"a\xc3", r#"{"e":"red","n":12,"l":[true,"a"]}"#),
        (b"\xa9\\ud83d", r#"{"e":"red","n":12,"l":[true,"aé"]}"#),
        (b"\\ude00\\", r#"{"e":"red","n":12,"l":[true,"aé😀"]}"#),
    ] {
        parser.feed_text(piece).unwrap();
        assert_eq!(parser.json().unwrap(), expected);
    }
}

#[test]
fn a_number_at_the_top_level_waits_for_the_end() {
    let mut parser = compile(&schema(json!({"type": "integer"}))).parser().unwrap();
    assert_eq!(
        (parser.feed_text("12345678901234567890123").unwrap().len(), parser.json()),
        (0, None)
    );
    assert_eq!(parser.feed(&[EOS]).unwrap().len(), 2);
    assert_eq!(parser.json().unwrap(), "12345678901234567890123");
    parser.rollback(1).unwrap();
    assert!(parser.json().is_none() && !parser.is_finished());
}

#[test]
fn the_schema_says_whether_seven_is_a_string() {
    for (member, expected) in [
        (json!({"type": "integer"}), json!(7)),
        (json!({"type": "string"}), json!("7")),
        (json!({"type": ["string", "integer"], "maxLength": 3}), json!(7)),
        (json!({"enum": ["7", 77]}), json!("7")),
        (json!({}), json!("7")),
    ] {
        let grammar = styled("qwen_xml", json!({"properties": {"v": member}}));
        let (parser, _) = read(&compile(&grammar), "<parameter=v>\n7\n</parameter>");
        assert_eq!(parser.value().unwrap().unwrap(), json!({"v": expected}), "{member}");
    }
}

#[test]
fn no_elements_are_the_empty_object() {
    for style in STYLES.iter().filter(|style| style.name != "gemma") {
        assert_eq!(
            read(&compile(&style.grammar(&json!({"type": "object"}))), "").0.json().unwrap(),
            "{}"
        );
    }
}

#[test]
fn a_schema_inside_another_grammar_is_streamed() {
    let grammar =
        Grammar::from_lark("start: item+\nitem: \"(\" item \")\" | %json {\"type\": \"string\"}")
            .unwrap();
    let mut parser = compile(&grammar).parser().unwrap();
    parser.feed_text("((\"ab").unwrap();
    assert_eq!(parser.json().unwrap(), "\"ab\"");
    parser.feed_text("\"))\"c").unwrap();
    assert_eq!(parser.json().unwrap(), "\"c\"");
}

#[test]
fn refused_text_has_its_offset_and_what_came_before_stands() {
    let compiled = compile(&schema(json!({"items": {"type": "string", "pattern": "^[aé]*$"}})));
    let text = "[\"aé\", \"aè\"]";
    let offset = text.find('è').unwrap();

    let mut parser = compiled.parser().unwrap();
    let error = parser.feed_text(text).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Refused, Some(offset)));
    assert_eq!(
        error.to_string(),
        format!("the grammar does not allow \"è\\\"]\" at byte {offset}")
    );
    let events = parser.take_events();
    assert_eq!(events, compiled.parser().unwrap().feed_text(&text[..offset]).unwrap());
    assert_eq!(parser.finish().unwrap_err().offset(), Some(offset));
    parser.feed_text("é\"]").unwrap();
    assert_eq!(parser.value().unwrap().unwrap(), json!(["aé", "aé"]));

    let mut parser = compiled.parser().unwrap();
    let error = parser.feed(&Vec::from_iter(text.bytes().map(TokenId::from))).unwrap_err();
    assert_eq!((error.offset(), parser.steps()), (Some(offset), offset + 1));
    assert_eq!(parser.take_events().len(), events.len());
    for token in [EOS, 9999] {
        assert_eq!(parser.feed(&[token]).unwrap_err().kind(), ErrorKind::Refused);
    }
    assert_eq!(parser.rollback(99).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn nothing_follows_the_end() {
    let (mut parser, _) = read(&compile(&Grammar::from_regex("a*").unwrap()), "aa");
    assert_eq!(parser.feed_text("a").unwrap_err().offset(), Some(2));
    assert_eq!(parser.feed(&[97]).unwrap_err().offset(), Some(2));
    assert_eq!(parser.feed(&[EOS]).unwrap(), []);
    assert_eq!(parser.message().content.unwrap(), "aa");
}

#[test]
fn it_takes_the_stop_tokens_and_the_leading_space_of_a_matcher() {
    let compiled = schema(json!({"type": "integer"})).compile(&vocabulary(&[], &[" 1"])).unwrap();
    let options = MatcherOptions::new().drop_leading_space(true).stop_tokens(&[b'0'.into()]);
    let mut parser = compiled.parser_with(&options).unwrap();
    let events = parser.feed(&[257, b'2'.into(), b'0'.into()]).unwrap();
    assert_eq!((events[1].text(), events[1].tokens(), parser.is_finished()), ("12", 0..2, true));
    assert!(compiled.parser().unwrap().feed(&[257]).is_err());
    assert!(compiled.parser_with(&MatcherOptions::new().stop_tokens(&[999])).is_err());
}

#[test]
fn limits_hold_and_change_nothing() {
    let mut limits = Limits::default();
    limits.matcher_bytes = 100_000;
    let compiled = compile(&Grammar::any_json(&GrammarOptions::new().limits(limits)).unwrap());
    let mut parser = compiled.parser().unwrap();
    parser.feed_text("[").unwrap();
    assert_eq!(parser.feed_text("[".repeat(600)).unwrap_err().limit(), Some("nesting"));
    assert_eq!(
        parser.feed_text(format!("\"{}", "a".repeat(200_000))).unwrap_err().limit(),
        Some("matcher_bytes")
    );
    assert_eq!(
        (parser.steps(), parser.take_events().len(), parser.json().unwrap()),
        (1, 0, "[]".into())
    );

    parser.feed_text("[".repeat(200)).unwrap();
    assert_eq!(parser.json().unwrap().len(), 402);
    assert_eq!(parser.value().unwrap_err().kind(), ErrorKind::Limit);
}
