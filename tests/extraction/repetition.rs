//! The guard against repetition, under a model that wants to repeat itself for ever.

use maskwright::{BanList, ErrorKind, Matcher, MatcherOptions, Token, TokenId, Vocabulary};
use serde_json::{Value, json};

use crate::{regex, schema};

const EOS: TokenId = 256;

fn vocabulary() -> Vocabulary {
    let texts = (0..=255).map(|byte| Token::Text(vec![byte]));
    let longer = ["<eos>", "\",", "\"]", "},", "so "].map(|text| Token::Text(text.into()));
    Vocabulary::new(texts.chain(longer), &[EOS]).unwrap()
}

/// Writes `start`, then `cycle` while it may, then whatever is allowed until `rest` is.
fn write(matcher: &mut Matcher, start: &str, cycle: &str, rest: &str) -> String {
    let (vocabulary, mut text) = (matcher.vocabulary().clone(), Vec::new());
    let (mut wanted, mut is_led) = (format!("{start}{}", cycle.repeat(999)).into_bytes(), false);
    let bytes = |token| vocabulary.text(token).unwrap_or_default();
    while !matcher.is_finished() {
        let mask = matcher.mask().unwrap();
        // A fork, a trial and a rollback all agree with the mask.
        assert_eq!(matcher.fork().mask().unwrap().words(), mask.words());
        for token in [b'"', b',', b']', b'a'].map(TokenId::from).into_iter().chain(EOS..EOS + 5) {
            assert_eq!(matcher.count_allowed(&[token]).unwrap() == 1, mask.allows(token));
        }
        let fitting = |wanted: &[u8]| {
            mask.allowed().filter(|&it| it != EOS && wanted.starts_with(bytes(it))).last()
        };
        if fitting(&wanted).is_none() && !is_led {
            (wanted, is_led) = (rest.into(), true);
        }
        let next = fitting(&wanted).inspect(|&token| drop(wanted.drain(..bytes(token).len())));
        let token = next.or(mask.allows(EOS).then_some(EOS)).or(mask.allowed().next()).unwrap();
        assert!(matcher.accept_token(token).unwrap() && text.len() < 900);
        text.extend(bytes(token));
    }
    String::from_utf8(text).unwrap()
}

#[test]
fn a_loop_is_closed_and_the_model_goes_on() {
    let vocabulary = vocabulary();
    let bans = BanList::new().strings(["xyz"]).compile(&vocabulary).unwrap();
    let guarded = MatcherOptions::new().end_repetition(true);
    for options in [guarded.clone(), guarded.clone().max_tokens(2000), guarded.bans(bans)] {
        for (start, cycle, item) in [
            (r#"{"a": ""#, "so ", None),
            (r#"{"a": ""#, r#"\", é"#, None),
            (r#"{"a": ["#, r#""a, b", "#, Some(json!("a, b"))),
            (r#"{"a": ["#, "12,", Some(json!(12))),
            (r#"{"a": ["#, r#"{"k": [1, 2], "l": 3},"#, Some(json!({"k": [1, 2], "l": 3}))),
        ] {
            let compiled = schema(r#"{"type": "object"}"#).compile(&vocabulary).unwrap();
            let mut matcher = compiled.matcher_with(&options).unwrap();
            let text = write(&mut matcher, start, cycle, r#", "z": 1}"#);
            let value: Value = text.parse().unwrap();
            assert!(matcher.repetition_ended() && text.len() < 200 && value["z"] == 1, "{text}");
            // No item is cut short.
            assert!(
                item.is_none_or(|item| value["a"].as_array().unwrap().iter().all(|it| *it == item))
            );
            matcher.rollback(matcher.accepted_tokens() - 5).unwrap();
            assert!(!matcher.repetition_ended());
        }
    }
}

#[test]
fn the_schema_still_holds() {
    for (shape, start, cycle) in [
        (json!({"type": "array", "minItems": 60}), "[", "0,"),
        (json!({"type": "string", "pattern": "^a+end$"}), "\"", "a"),
        (json!({"type": "array"}), "", "["),
    ] {
        let compiled = schema(&shape.to_string()).compile(&vocabulary()).unwrap();
        let mut matcher =
            compiled.matcher_with(&MatcherOptions::new().end_repetition(true)).unwrap();
        let text = write(&mut matcher, start, cycle, "");
        assert!(jsonschema::is_valid(&shape, &text.parse().unwrap()), "{text}");
        assert!(matcher.repetition_ended() && text.len() < 130, "{text}");
    }
}

#[test]
fn it_is_off_by_default_and_only_for_json() {
    let compiled = schema(r#"{"type": "string", "maxLength": 90}"#).compile(&vocabulary()).unwrap();
    assert_eq!(write(&mut compiled.matcher(), "\"", "a", "\"").len(), 92);
    let options = MatcherOptions::new().end_repetition(true);
    let refused = regex("a+").compile(&vocabulary()).unwrap().matcher_with(&options);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Argument);
}
