//! The right answers where features meet, each on its smallest input.

use maskwright::{
    BanList, ErrorKind, Grammar, GrammarOptions, Limits, Matcher, TokenId, ToolFormat,
};
use serde_json::json;

use crate::cases::{Markers, STYLES, two_tools};
use crate::walk::{EOS, vocabulary};

/// A control token's name in `text` is that token.
#[track_caller]
fn feed(matcher: &mut Matcher, mut text: &str) {
    let vocabulary = matcher.vocabulary().clone();
    while let Some(first) = text.chars().next() {
        let control = vocabulary.controls().find(|(_, name)| text.starts_with(name));
        let (tokens, length): (Vec<TokenId>, _) = match control {
            Some((token, name)) => (vec![token], name.len()),
            None => (first.to_string().bytes().map(TokenId::from).collect(), first.len_utf8()),
        };
        assert!(tokens.into_iter().all(|token| matcher.accept_token(token).unwrap()), "at {text}");
        text = &text[length..];
    }
}

fn matcher(grammar: &Grammar, controls: &[&str], bans: BanList) -> Matcher {
    let vocabulary = vocabulary(controls, Markers::ControlTokens);
    let matcher = grammar.compile(&vocabulary).unwrap().matcher();
    matcher.ban(&bans.compile(&vocabulary).unwrap()).unwrap()
}

#[test]
fn a_style_s_control_token_is_a_way_on() {
    let gemma = STYLES.iter().find(|style| style.name == "gemma").unwrap();
    for string in [json!({"enum": ["a", "ab"]}), json!({"type": "string", "pattern": "^a+$"})] {
        let grammar = gemma.grammar(&json!({"type": "object", "properties": {"s": string}}));
        let banned = matcher(&grammar, gemma.markers, BanList::new().strings(["zzz"]));
        let plain = grammar.compile(banned.vocabulary()).unwrap().matcher();
        for mut matcher in [plain, banned] {
            feed(&mut matcher, r#"{s:<|"|>a"#);
            assert_eq!(matcher.forced_bytes().unwrap(), b"");
            feed(&mut matcher, r#"<|"|>}<eos>"#);
        }
    }
}

#[test]
fn a_completion_with_control_tokens_goes_around_a_ban() {
    let lark = |text| Grammar::from_lark(text).unwrap();
    let hermes = Grammar::from_tools(&two_tools(), &ToolFormat::named("hermes").unwrap()).unwrap();
    let call = "<tool_call>\n{\"name\": \"horse\", \"arguments\": {\"s\":\"a\"}}\n</tool_call>";
    for (grammar, budget, text) in [
        (lark(r#"start: ("cat"|"horse") <|end|>"#), 10, "horse<|end|>"),
        (lark(r#"start: /a*/ " " ("cat"|"horse") <|end|>"#), 10, "aa horse<|end|>"),
        (lark(r#"start: ("cat" | <|end|> "horse") "!""#), 10, "<|end|>horse!"),
        (hermes, 60, call),
    ] {
        let controls = ["<|end|>", "<tool_call>", "</tool_call>"];
        let banned = matcher(&grammar, &controls, BanList::new().strings(["cat"]));
        feed(&mut banned.max_tokens(budget).unwrap(), &format!("{text}<eos>"));
    }
}

#[test]
fn a_completion_goes_around_a_banned_id() {
    let grammar = Grammar::from_json_schema(r#"{"type": "integer"}"#).unwrap();
    let banned = matcher(&grammar, &[], BanList::new().tokens([b'0'.into()]));
    feed(&mut banned.max_tokens(2).unwrap(), "7<eos>");
}

#[test]
fn a_deep_text_is_complete_and_a_limit_stays_with_its_call() {
    let grammar = "root ::= \"a\" root \"b\"? | \"c\"";
    let text = "a".repeat(40) + "c";
    let limited = |change: fn(&mut Limits)| {
        let mut limits = Limits::default();
        change(&mut limits);
        let grammar = Grammar::from_gbnf_with(grammar, &GrammarOptions::new().limits(limits));
        let mut matcher =
            grammar.unwrap().compile(&vocabulary(&[], Markers::Bytes)).unwrap().matcher();
        feed(&mut matcher, &text);
        matcher
    };
    let mut matcher = limited(|limits| limits.parser_items = 20);
    assert!(matcher.is_complete() && matcher.accept_token(EOS).unwrap());

    let mut matcher = limited(|limits| limits.step_work = 20);
    assert_eq!(matcher.try_is_complete().unwrap_err().kind(), ErrorKind::Limit);
    assert!(!matcher.is_complete());
    matcher.reset();
    feed(&mut matcher, "ac<eos>");
}

fn limited(schema: &serde_json::Value, change: fn(&mut Limits)) -> Grammar {
    let mut limits = Limits::default();
    change(&mut limits);
    let options = GrammarOptions::new().limits(limits);
    Grammar::from_json_schema_with(&schema.to_string(), &options).unwrap()
}

#[test]
fn a_limit_that_only_a_search_for_traps_meets_is_no_error() {
    let grammar = limited(&json!({"type": "array"}), |limits| limits.nesting = 3);
    let mut matcher = matcher(&grammar, &[], BanList::new().strings(["zzz"]));
    feed(&mut matcher, "[[[");
    assert!(matcher.mask().unwrap().allows(b']'.into()));
    assert_eq!(matcher.accept_token(b'['.into()).unwrap_err().limit(), Some("nesting"));
    feed(&mut matcher, "]]]<eos>");
}

#[test]
fn what_all_requests_share_is_not_built_on_one_step_s_work() {
    let schema = |number: usize| {
        let text = json!({"type": "string", "pattern": format!("^x{number}[a-c]+$")});
        let inner = json!({"type": "object", "properties": {"b": text}, "required": ["b"]});
        json!({"type": "object", "properties": {"a": inner}, "required": ["a"]})
    };
    let vocabulary = vocabulary(&[], Markers::Bytes);
    let parts = (0..30).map(|number| limited(&schema(number), |limits| limits.step_work = 3000));
    let compiled = Grammar::sequence(parts).unwrap().compile(&vocabulary).unwrap();
    compiled.matcher().max_tokens(5000).unwrap();

    let parts = [Grammar::literal("x"), limited(&schema(0), |limits| limits.step_work = 1)];
    Grammar::sequence(parts).unwrap().compile(&vocabulary).unwrap().precompute().unwrap();
}

#[test]
fn under_bans_no_control_token_follows_half_a_character() {
    let grammar = Grammar::from_gbnf(r#"root ::= !</think>* </think> "a""#).unwrap();
    let mut matcher = matcher(&grammar, &["</think>"], BanList::new().strings(["zzz"]));
    assert!(matcher.accept_token(0xc3).unwrap());
    assert!(matcher.mask().unwrap().allowed().all(|token| (0x80..0xc0).contains(&token)));
    assert!(matcher.accept_token(0xa9).unwrap());
    feed(&mut matcher, "</think>a<eos>");
}
