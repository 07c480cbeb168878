//! Captures of Lark, GBNF, tags and regexes.

use maskwright::{ErrorKind, Grammar, TokenId};
use serde_json::json;

use crate::cases::tag;
use crate::{compile, read, vocabulary};

#[track_caller]
fn check(grammar: &Grammar, text: &str, expected: &[(&str, &str)]) {
    let (mut parser, _) = read(&compile(grammar), text);
    let found = parser.captures().unwrap();
    assert!(found.iter().all(|capture| text[capture.bytes()] == capture.text()));
    assert_eq!(Vec::from_iter(found.iter().map(|it| (it.name(), &text[it.bytes()]))), expected);
}

fn lark(text: &str) -> Grammar {
    Grammar::from_lark(text).unwrap()
}

#[test]
fn rules_are_captured_without_the_text_that_is_ignored() {
    let grammar = lark(
        r#"start: pair ("," pair)*
        pair[capture]: key "=" value
        key[capture="k"]: /[a-z]+/
        value[capture]: /[0-9]+/ | %json {"type": "array"}
        %ignore " ""#,
    );
    let expected = [
        ("pair", "ab = 12"),
        ("k", "ab"),
        ("value", "12"),
        ("pair", "c=[1, 2]"),
        ("k", "c"),
        ("value", "[1, 2]"),
    ];
    check(&grammar, "ab = 12 , c=[1, 2] ", &expected);
}

#[test]
fn a_capture_may_recur_at_either_end() {
    let left = lark("start: sum\nsum[capture]: sum \"+\" N | N\nN: /[0-9]/");
    check(&left, "1+2+3", &[("sum", "1+2+3"), ("sum", "1+2"), ("sum", "1")]);
    let right = lark("start: list\nlist[capture]: N \",\" list | N\nN: /[0-9]/");
    check(&right, "1,2,3", &[("list", "1,2,3"), ("list", "2,3"), ("list", "3")]);
}

#[test]
fn later_text_decides_what_was_captured() {
    let grammar = lark(
        "start: e\ne: pair | group | \"x\"\npair[capture]: \"(\" e \",\" e \")\"\ngroup[capture]: \"(\" e \")\"",
    );
    check(&grammar, "((x),x)", &[("pair", "((x),x)"), ("group", "(x)")]);
    let deep = format!("{}x{}", "(".repeat(200), ",x))".repeat(100));
    assert_eq!(read(&compile(&grammar), &deep).0.captures().unwrap().len(), 200);

    let shared = lark(
        "start: a rest \"1\" | b rest \"2\"\na[capture]: \"x\"\nb[capture]: \"x\"\nrest: \"(\" rest? \")\"",
    );
    check(&shared, "x(())1", &[("a", "x")]);
    check(&shared, "x(())2", &[("b", "x")]);
}

#[test]
fn an_empty_capture_is_listed_and_an_absent_one_is_not() {
    let grammar = lark(
        "start: sign \"1\" unit? tail\nsign[capture]: \"-\"?\nunit[capture]: \"m\"\ntail[capture]: /!*/",
    );
    check(&grammar, "1", &[("sign", ""), ("tail", "")]);
    check(&grammar, "-1m!", &[("sign", "-"), ("unit", "m"), ("tail", "!")]);
}

#[test]
fn a_suffix_is_no_part_of_its_capture() {
    let grammar = lark(
        "start: thought \"!\"\nthought[capture, suffix=/<\\/[a-z]+>/, stop_capture=\"end\"]: /(?s).*/",
    );
    check(&grammar, "a </ b</think>!", &[("thought", "a </ b"), ("end", "</think>")]);
}

#[test]
fn captures_pass_through_indentation() {
    let grammar = lark(
        r#"start: statement+
        statement: name _NL | name ":" _NL _INDENT statement+ _DEDENT
        name[capture]: /[a-z]+/
        _NL: /(\r?\n[\t ]*)+/
        %declare _INDENT _DEDENT
        %ignore " ""#,
    );
    check(
        &grammar,
        "a :\n  bc\n  d\ne\n",
        &[("name", "a"), ("name", "bc"), ("name", "d"), ("name", "e")],
    );
}

#[test]
fn in_gbnf_an_earlier_part_takes_all_that_it_can() {
    let grammar = Grammar::from_gbnf(
        "root ::= a b\na[capture] ::= [xy]+\nb[capture=\"rest\", max_chars=3] ::= [yz]+",
    )
    .unwrap();
    check(&grammar, "xyyz", &[("a", "xyy"), ("rest", "z")]);
}

#[test]
fn a_tag_captures_its_content() {
    let thought = json!({"type": "tag", "begin": "<think>", "content": {"type": "any_text"}, "end": "</think>"});
    let date = json!({"begin": "<date>", "content": {"type": "regex", "pattern": r"(?<year>\d{4})-\d\d"}, "end": "</date>"});
    let dates = json!({"type": "triggered_tags", "triggers": ["<date"], "tags": [date]});
    let grammar = tag(json!({"type": "sequence", "elements": [thought, dates]}));
    check(
        &grammar,
        "<think>a<b</think>In <date>2027-03</date>.",
        &[("<think>", "a<b"), ("<date>", "2027-03"), ("year", "2027")],
    );
    check(&grammar, "<think></think>", &[("<think>", "")]);
}

#[test]
fn a_tag_between_tokens_is_found_in_text_too() {
    let token = |name| json!({"type": "token", "token": name});
    let call =
        json!({"begin": token("<a>"), "content": {"type": "any_tokens"}, "end": token("</a>")});
    let grammar =
        tag(json!({"type": "token_triggered_tags", "trigger_tokens": ["<a>"], "tags": [call]}));
    for vocabulary in
        [vocabulary(&["<a>", "</a>"], &["bc"]), vocabulary(&[], &["<a>", "</a>", "bc"])]
    {
        let compiled = grammar.compile(&vocabulary).unwrap();
        assert_eq!(read(&compiled, "x<a>bc<</a>y").0.captures().unwrap()[0].text(), "bc<");
        let mut parser = compiled.parser().unwrap();
        parser.feed(&[b'x'.into(), 257, 259, TokenId::from(b'<'), 258]).unwrap();
        let captures = parser.captures().unwrap();
        assert_eq!(
            (captures[0].name(), captures[0].bytes(), captures[0].tokens()),
            ("<a>", 4..7, 2..4)
        );
    }
}

#[test]
fn a_regex_has_its_named_groups_also_as_a_part() {
    let regex = Grammar::from_regex(r"(?<key>\w+)=(?<number>\d+)?(?P<rest>.*?);").unwrap();
    check(&regex, "a=;", &[("key", "a"), ("rest", "")]);
    check(
        &regex.repeat(2, Some(2)).unwrap(),
        "a=1;b=x;",
        &[("key", "a"), ("number", "1"), ("rest", ""), ("key", "b"), ("rest", "x")],
    );

    let (mut parser, _) = read(&compile(&Grammar::from_regex("(?<a>x)(?=y)y").unwrap()), "xy");
    assert_eq!(parser.captures().unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn an_unfinished_text_has_the_captures_that_are_complete() {
    let mut parser =
        compile(&lark("start: (word \",\")+ \".\"\nword[capture]: /[a-z]+/")).parser().unwrap();
    parser.feed_text("a,bc,d").unwrap();
    assert_eq!(
        Vec::from_iter(parser.captures().unwrap().iter().map(|it| it.bytes())),
        [0..1, 2..4]
    );
    parser.feed_text("e,.").unwrap();
    assert_eq!(parser.captures().unwrap()[2].text(), "de");
}
