//! The masks of near steps, in which most tokens are judged by a bound or by another of their group.

use maskwright::{
    BanList, Cancellation, CompiledGrammar, ErrorKind, Grammar, MatcherOptions, TokenId, Vocabulary,
};
use serde_json::{Value, json};

use crate::budget::needed;
use crate::common::vocabularies::{bytes_and, real};
use crate::{byte_tokens, feed};

const WORDS: &str = "florid| Florid|flor|id|ab|x1|10|25|199|,\"|\",|.\",|\", \"|\":|\":\"|\": \"/| \"$|\"}|)\"}|\
    },| },\n|\n  |  |],\"|[{\"|{\"|\\n|\\u00|é|na|me\"|name|a\",\"|\"]|, 1|.5";

fn vocabulary() -> Vocabulary {
    let words = WORDS.split('|').map(str::as_bytes).chain([&b"a\xc3"[..], b"\xe2\x82"]);
    bytes_and(&Vec::from_iter(words))
}

/// Each schema, with a valid text.
fn samples() -> Vec<(Value, &'static str)> {
    let (text, letters) = (json!({"type": "string"}), json!({"pattern": "^[ a-zA-Z]+a$"}));
    let owner = json!({"properties": {"name": text, "id": text}, "additionalProperties": false});
    vec![
        (
            json!({"properties": {"name": text, "n": {"minimum": 19, "maximum": 250}}, "required": ["n"]}),
            r#"{"name": "é\n", "n": 25.5, "nam": [1, {}], "x": 1}"#,
        ),
        (json!({"items": {"type": "string", "allOf": [letters]}}), r#"["in floridxa", "aa"]"#),
        (
            json!({"properties": {"a": text, "b": {"enum": ["zebra", "antelope"]}}, "required": ["b"]}),
            r#"{"a": "x1", "b": "antelope"}"#,
        ),
        (json!({"type": "string", "minLength": 9}), r#""to florid lands""#),
        (
            json!({"patternProperties": {"^ab.+$": {"type": "integer"}}, "minProperties": 3}),
            r#"{"abc": 10, "ab": "", "abcd": 199}"#,
        ),
        (
            json!({"type": "array", "uniqueItems": true, "items": owner}),
            r#"[{"name": "ab"}, {"name": "ab", "id": ""}, {"name": "abx1"}]"#,
        ),
        (json!({"uniqueItems": true, "minItems": 3, "items": text}), r#"["a", "", "ab"]"#),
    ]
}

fn compile(schema: &Value, vocabulary: &Vocabulary) -> CompiledGrammar {
    Grammar::from_json_schema(&schema.to_string()).unwrap().compile(vocabulary).unwrap()
}

/// A schema inside a Lark grammar takes none of JSON's shortcuts.
#[test]
fn the_shortcuts_lose_no_token_and_admit_none_without_a_way_to_end() {
    let vocabulary = vocabulary();
    let bans = BanList::new().strings(["florida", "zebra"]).ignore_case(true);
    let bans = [None, Some(bans.compile(&vocabulary).unwrap())];
    for ((schema, text), bans) in samples().iter().flat_map(|it| bans.iter().map(move |b| (it, b)))
    {
        let plain = Grammar::from_lark(&format!("start: %json {schema}")).unwrap();
        let both = [compile(schema, &vocabulary), plain.compile(&vocabulary).unwrap()];
        let (tokens, validator) = (byte_tokens(text), jsonschema::validator_for(schema).unwrap());
        for (length, room) in (0..tokens.len()).flat_map(|at| [3, 5, 9, 16].map(|it| (at, it))) {
            let options = MatcherOptions::new().max_tokens(length + room);
            let options = bans.iter().cloned().fold(options, MatcherOptions::bans);
            let [Some(mut matcher), Some(mut reference)] = both.each_ref().map(|compiled| {
                let mut matcher = compiled.matcher_with(&options).ok()?;
                let accepts = |&token: &TokenId| matcher.accept_token(token).unwrap();
                tokens[..length].iter().all(accepts).then_some(matcher)
            }) else {
                continue;
            };
            let so_far = text.as_bytes()[..length].escape_ascii();
            let place = format!("{schema}, after `{so_far}`, with room for {room}");
            let mask = matcher.mask().unwrap();
            let lost = reference.mask().unwrap().allowed().find(|&token| !mask.allows(token));
            assert_eq!(lost, None, "{place}");
            for token in mask
                .allowed()
                .filter(|&token| token > 256 && (token as usize + length).is_multiple_of(8))
            {
                let (mut fork, mut output) = (matcher.fork(), text.as_bytes()[..length].to_vec());
                let mut next = token;
                while fork.accept_token(next).unwrap() && !fork.is_finished() {
                    output.extend(vocabulary.text(next).unwrap());
                    next = fork.mask().unwrap().allowed().last().unwrap();
                }
                assert!(fork.is_finished() && fork.accepted_tokens() <= length + room, "{place}");
                assert!(validator.is_valid(&serde_json::from_slice(&output).unwrap()), "{place}");
            }
        }
    }
}

#[test]
fn a_token_is_refused_if_only_the_way_around_a_ban_is_too_long() {
    let vocabulary = vocabulary();
    let florid = (0..).find(|&token| vocabulary.text(token) == Some(b"florid")).unwrap();
    let compiled = compile(&json!({"type": "string", "pattern": "^[b-z]+(a|-{20})$"}), &vocabulary);
    let bans = BanList::new().regex("florid[a-z]").compile(&vocabulary).unwrap();
    for (max_tokens, is_allowed) in [(23, false), (24, true)] {
        let options = MatcherOptions::new().max_tokens(max_tokens).bans(bans.clone());
        let mut matcher = compiled.matcher_with(&options).unwrap();
        feed(&mut matcher, &byte_tokens("\""));
        assert_eq!(matcher.mask().unwrap().allows(florid), is_allowed, "{max_tokens}");
    }
}

/// This style writes each key twice, so every token of a key has a plan of its own.
#[test]
fn a_mask_that_runs_out_of_work_is_the_same_however_it_is_reached() {
    let vocabulary = real("smollm2");
    let schema = json!({"type": "object", "minProperties": 1});
    let tag = json!({"format": {"type": "json_schema", "style": "minimax_m3_xml", "json_schema": schema}});
    let compiled = Grammar::from_structural_tag(&tag.to_string()).unwrap().compile(&vocabulary);
    let compiled = compiled.unwrap();
    let mut matcher = compiled.matcher().max_tokens(needed(&compiled) + 30).unwrap();
    let mut free = compiled.matcher();
    let byte = |byte: u8| (0..).find(|&token| vocabulary.text(token) == Some(&[byte])).unwrap();
    let start = b"]<]minimax[>[<k".map(byte);
    feed(&mut matcher, &start);
    feed(&mut free, &start);
    let mask = matcher.mask().unwrap();
    assert!(mask.count() > 100 && mask.count() < free.mask().unwrap().count() / 2);
    assert!(matcher.fork().mask().unwrap() == mask);
    matcher.rollback(1).unwrap();
    feed(&mut matcher, &[byte(b'k')]);
    assert!(matcher.mask().unwrap() == mask);
    let left_out = free.mask().unwrap().allowed().find(|&token| !mask.allows(token)).unwrap();
    assert!(!matcher.accept_token(left_out).unwrap());
}

#[test]
fn a_new_budget_can_be_cancelled_and_leaves_nothing_behind() {
    let branches =
        |first| Vec::from_iter((first..first + 12).map(|n| json!({"required": [format!("k{n}")]})));
    let properties =
        (0..10).map(|n| (format!("p{n}"), json!({"type": "object", "oneOf": branches(n)})));
    let properties = serde_json::Map::from_iter(properties);
    let schema = json!({"type": "object", "properties": properties, "required": ["p0", "p9"]});
    let (vocabulary, options) = (vocabulary(), MatcherOptions::new().max_tokens(500));
    let expected = needed(&compile(&schema, &vocabulary));
    for looks in [0, 2, 5] {
        let (compiled, count) =
            (compile(&schema, &vocabulary), std::sync::atomic::AtomicU32::new(0));
        let late = move || count.fetch_add(1, std::sync::atomic::Ordering::Relaxed) >= looks;
        let error = Cancellation::when(late).run(|| compiled.matcher_with(&options)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert_eq!(needed(&compiled), expected);
    }
}

#[test]
fn a_budget_takes_another_branch_if_the_shortest_requires_a_banned_key() {
    let branch = |name: &str, keys: [&str; 2]| {
        let texts =
            serde_json::Map::from_iter(keys.map(|key| (key.into(), json!({"type": "string"}))));
        let arguments = json!({"type": "object", "properties": texts, "required": keys});
        json!({"type": "object", "properties": {name: arguments}, "required": [name], "additionalProperties": false})
    };
    let schema =
        json!({"anyOf": [branch("a", ["text", "zebra"]), branch("b", ["first", "second"])]});
    let vocabulary = vocabulary();
    let bans = BanList::new().strings(["zebra"]).compile(&vocabulary).unwrap();
    let text = r#"{"b":{"first":"","second":""}}"#;
    let options = MatcherOptions::new().bans(bans).max_tokens(text.len() + 1);
    feed(&mut compile(&schema, &vocabulary).matcher_with(&options).unwrap(), &byte_tokens(text));
}
