//! Formats against the `jsonschema` crate, in both directions.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{FORMATS, Format, format, format_before_draft_7};
use crate::automata::regular::Language;

/// Formats that `jsonschema` checks only with its `idna` feature.
const NEED_IDNA: [&str; 2] = ["idn-email", "idn-hostname"];

/// A member from a walk that favours a few classes, so that it also gets to the length limits.
fn random_member(language: &Language, rng: &mut StdRng) -> String {
    let alphabet = &language.table().alphabet;
    let runs: Vec<_> = alphabet.runs(0, char::MAX.into()).collect();
    let weights: Vec<u32> =
        (0..alphabet.count()).map(|_| 1 << (3 * rng.random_range(0..4))).collect();
    let (mut state, mut text) = (language.start().unwrap(), String::new());
    for _ in 0..*[4, 12, 40, 300].choose(rng).unwrap() {
        let open: Vec<_> =
            runs.iter().filter(|run| language.step(state, run.0).is_some()).collect();
        let Ok(&&(first, last, _)) = open.choose_weighted(rng, |run| weights[run.2 as usize])
        else {
            break;
        };
        let inside = rng.random_range(first..=last);
        let c = *[first, last, inside].choose(rng).unwrap();
        state = language.step(state, c).unwrap();
        text.push(c);
    }
    language.shortest_completion(state, &mut text);
    text
}

fn mutated(text: &str, rng: &mut StdRng) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let pool: Vec<char> = text.chars().chain("0123569 .:-/@%aZ".chars()).collect();
    let start = rng.random_range(0..=chars.len());
    let end = (start + rng.random_range(0..2)).min(chars.len());
    chars.splice(start..end, pool.choose(rng).copied().filter(|_| rng.random_bool(0.8)));
    chars.into_iter().collect()
}

fn compare_with_validator(name: &str, format: &Format, draft: jsonschema::Draft) {
    let options = jsonschema::options().with_draft(draft).should_validate_formats(true);
    let validator =
        options.should_ignore_unknown_formats(false).build(&json!({ "format": name })).unwrap();
    let mut rng = StdRng::seed_from_u64(4);
    for _ in 0..1_000 {
        let member = random_member(&format.inner, &mut rng);
        assert!(format.inner.matches(&member), "{name}: {member:?}");
        let near: Vec<String> = (0..5).map(|_| mutated(&member, &mut rng)).collect();
        for text in near.iter().chain([&member]) {
            let is_valid = validator.is_valid(&json!(text));
            assert!(is_valid || !format.inner.matches(text), "{name} allows {text:?}");
            assert!(!is_valid || format.outer.matches(text), "{name} leaves out {text:?}");
        }
    }
}

#[test]
fn the_validator_lies_between_inner_and_outer() {
    for entry in FORMATS.iter().filter(|entry| !NEED_IDNA.contains(&entry.name)) {
        compare_with_validator(entry.name, entry.format(), jsonschema::Draft::Draft202012);
    }
    let early = format_before_draft_7("hostname").unwrap();
    compare_with_validator("hostname", early, jsonschema::Draft::Draft4);
}

#[test]
fn inner_lies_within_outer() {
    let limits = crate::limits::Limits::default();
    for entry in &FORMATS {
        let Format { inner, outer } = entry.format();
        for outside in outer.complement(&limits).unwrap() {
            assert!(inner.intersect(&outside, &limits).unwrap().is_empty(), "{}", entry.name);
        }
    }
}

#[test]
fn the_calendar_has_every_day_of_ten_thousand_years() {
    assert_eq!(format("date").unwrap().inner.count(u64::MAX).unwrap(), 25 * 146_097);
}

#[test]
fn subsets_hold_what_people_write() {
    for (name, allowed, refused) in [
        ("time", "05:29:60.5+05:30 18:59:60-05:00 23:59:60z", "05:29:60+05:00 12:00:60Z 12:00:00"),
        (
            "email",
            r#"a.b+c@mail.example "a\"b"@x.org me@[10.0.0.1] me@[IPv6:1::2]"#,
            "a..b@c a@-b é@c",
        ),
        ("hostname", "localhost a--b.example 3com.example", "xn--a a_b.example a.b."),
        (
            "idn-hostname",
            "münchen.example пример.рф 例え.テスト plain.example",
            "Ü.example -é a..é ab--é",
        ),
        ("idn-email", "josé@españa.example 用户@例子.广告 plain@mail.example", "é é@ é..é@a"),
        ("iri", "https://ja.example/東京?q=é#ü", "/東京 http://a/\u{E000}"),
        ("uri-template", "/users/{id}{?q,page:2}{/path*}", "/{ {a:0} {a..b}"),
        (
            "regex",
            r"^\+?[0-9]{10,15}$ ^(?=.*\d)[a-zA-Z0-9-_.]{8,}$ (a(?:b|(c+?))*)\. [^\u4e00-\u9fa5] \p{L}+",
            r"* a** ( a) [a [z-a] a{3,2} \a (?=a)* (?P<n>a) [\d-z]",
        ),
    ] {
        for (texts, expected) in [(allowed, true), (refused, false)] {
            for text in texts.split(' ') {
                assert_eq!(format(name).unwrap().inner.matches(text), expected, "{name}: {text}");
            }
        }
    }
    assert!(format_before_draft_7("hostname").unwrap().inner.matches("xn--bcher-kva.example"));
    assert!(format("password").is_none());
}
