//! Number sets against a reference that uses only big integers and `str::parse`.

use std::collections::{HashMap, HashSet};

use num_bigint::BigInt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::{Decimal, NumberKind, NumberRules, NumberSet};
use crate::error::ErrorKind;

const ALPHABET: &[u8] = b"0123456789.-+eE";

/// Rules from words such as `integer >=1 <10 *2 !*3 !=4`.
fn rules(words: &str) -> NumberRules {
    let mut rules = NumberRules::default();
    for word in words.split_whitespace() {
        let (operator, operand) = split_word(word);
        let value = || Decimal::parse(operand).unwrap();
        match operator {
            "integer" => rules.kind = NumberKind::Integer,
            "fraction" => rules.kind = NumberKind::Fraction,
            ">" | ">=" => rules.minimum.push((value(), operator == ">")),
            "<" | "<=" => rules.maximum.push((value(), operator == "<")),
            "*" => rules.multiple_of.push(value()),
            "!*" => rules.not_multiple_of.push(value()),
            _ => rules.excluded.push(value()),
        }
    }
    rules
}

fn split_word(word: &str) -> (&str, &str) {
    word.split_at(word.find(|c: char| c == '-' || c.is_ascii_digit()).unwrap_or(word.len()))
}

fn set(words: &str) -> Option<NumberSet> {
    NumberSet::new(rules(words)).unwrap()
}

/// Two numbers as integers of one scale.
fn aligned(a: &str, b: &str) -> (BigInt, BigInt) {
    let [(a, a_power), (b, b_power)] = [a, b].map(|text| {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let decimals = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits: BigInt = mantissa.replace('.', "").parse().unwrap();
        (digits, exponent.parse::<i32>().unwrap() - decimals)
    });
    let scale = |power: i32| BigInt::from(10).pow((power - a_power.min(b_power)) as u32);
    (a * scale(a_power), b * scale(b_power))
}

/// Whether the JSON number `text` keeps the rules, exactly and as a float.
fn keeps(words: &str, text: &str) -> bool {
    let is_float = text.contains(['.', 'e', 'E']);
    let float: f64 = text.parse().unwrap();
    let has_step = words.split_whitespace().any(|word| word.starts_with('*'));
    float.is_finite()
        && words.split_whitespace().all(|word| {
            let (operator, operand) = split_word(word);
            let operand = if operand.is_empty() { "1" } else { operand };
            let (value, other) = aligned(text, operand);
            let is_apart = !is_float || float != operand.parse::<f64>().unwrap();
            match operator {
                "integer" => !is_float && text != "-0",
                "fraction" => value % other != BigInt::ZERO && (has_step || float.fract() != 0.0),
                ">=" => value >= other,
                "<=" => value <= other,
                ">" => value > other && is_apart,
                "<" => value < other && is_apart,
                "*" => value % other == BigInt::ZERO,
                "!*" => value % other != BigInt::ZERO,
                _ => value != other && is_apart,
            }
        })
}

fn in_range(words: &str, text: &str) -> bool {
    words
        .split_whitespace()
        .filter(|word| word.starts_with(['<', '>']))
        .all(|word| keeps(word, text))
}

fn random_rules(rng: &mut StdRng, values: &[&str], steps: &[&str]) -> String {
    let mut words =
        vec![["", "", "integer", "integer", "fraction"].choose(rng).unwrap().to_string()];
    for _ in 0..rng.random_range(0..5) {
        let operator = *[">", ">=", ">=", "<", "<=", "<=", "*", "!*", "!="].choose(rng).unwrap();
        words.push(if operator.ends_with('*') {
            format!("{operator}{}", steps.choose(rng).unwrap())
        } else {
            let sign = if rng.random_bool(0.3) { "-" } else { "" };
            format!("{operator}{sign}{}", values.choose(rng).unwrap())
        });
    }
    words.join(" ")
}

fn small_rules(rng: &mut StdRng) -> String {
    let values =
        ["0", "0.05", "0.5", "1", "1.5", "2", "7", "9.9", "10", "12", "25", "99", "100", "255"];
    random_rules(rng, &values, &["0.01", "0.25", "0.3", "1", "1.5", "2", "3", "7", "10", "40"])
}

fn extreme_rules(rng: &mut StdRng) -> String {
    let values = "0 1 0.1 1e-7 5e-324 1e-50 65535 2147483647 4503599627370495.5 9007199254740993 \
        9223372036854775807 1e21 1e60 1.7976931348623157e308 1e400 1.00000000000000000001 \
        0.99999999999999999999 123456789012345678901234567890.123456789";
    let steps =
        "1e-8 0.01 0.5 3 1024 0.123456789 1e30 1e-45 1.00000000000000000001 999999999999999989";
    random_rules(
        rng,
        &Vec::from_iter(values.split_whitespace()),
        &Vec::from_iter(steps.split_whitespace()),
    )
}

/// Every JSON number of up to four bytes, leaving out the `E` that repeats `e`.
fn short_numbers() -> Vec<String> {
    let mut texts = vec![String::new()];
    for start in 0.. {
        let Some(text) = texts.get(start).filter(|text| text.len() < 4).cloned() else { break };
        texts.extend("0123456789.-+e".chars().map(|c| format!("{text}{c}")));
    }
    texts.retain(|text| serde_json::from_str::<serde_json::Number>(text).is_ok());
    texts
}

fn completed(set: &NumberSet, text: &str) -> String {
    let mut whole = text.as_bytes().to_vec();
    set.shortest_completion(text.as_bytes(), &mut whole);
    String::from_utf8(whole).unwrap()
}

#[test]
fn short_texts_agree_with_the_reference() {
    let (mut rng, numbers) = (StdRng::seed_from_u64(1), short_numbers());
    for _ in 0..60 {
        let words = small_rules(&mut rng);
        let set = set(&words);
        let allows_prefix =
            |text: &str| set.as_ref().is_some_and(|set| set.allows_prefix(text.as_bytes()));
        let mut seen = HashSet::new();
        for text in &numbers {
            let mantissa = text.split_once('e').map(|(mantissa, _)| mantissa);
            let expected = keeps(&words, text)
                && mantissa
                    .is_none_or(|mantissa| in_range(&words, mantissa) && allows_prefix(mantissa));
            let allowed = set.as_ref().is_some_and(|set| set.allows(text.as_bytes()));
            assert_eq!(allowed, expected, "{words}: {text}");
            let Some(set) = set.as_ref().filter(|_| allowed) else { continue };
            for prefix in (0..=text.len()).map(|end| &text[..end]) {
                assert!(allows_prefix(prefix), "{words}: {prefix} of {text}");
                // The texts come in order of length, so the first is a shortest.
                if mantissa.is_none() && seen.insert(prefix) {
                    assert_eq!(completed(set, prefix).len(), text.len(), "{words}: {prefix}");
                }
            }
        }
    }
}

/// What the continuations in a fixed sample, each of at most `horizon` digits, come to.
fn behaviour(set: &NumberSet, text: &str, horizon: usize) -> Vec<(bool, bool)> {
    let sample =
        " 0 1 5 9 00 25 99 000 125 999 . .0 .5 9.9 e e- e0 e1 e-1 e9 e99 e-99 e307 e308 e-324";
    let endings =
        sample.split(' ').filter(|end| end.bytes().filter(u8::is_ascii_digit).count() <= horizon);
    let texts = endings.map(|ending| format!("{text}{ending}").into_bytes());
    texts.map(|text| (set.allows_prefix(&text), set.allows(&text))).collect()
}

fn check_prefix(words: &str, set: &NumberSet, text: &str, rng: &mut StdRng) {
    let whole = completed(set, text);
    assert!(set.allows(whole.as_bytes()) && keeps(words, &whole), "{words}: {text} to {whole}");
    for end in text.len()..=whole.len() {
        assert!(set.allows_prefix(&whole.as_bytes()[..end]), "{words}: {end} of {whole}");
    }
    let (sure, most) = set.digit_run(text.as_bytes());
    for digits in [&b"0"[..], b"9", b"0123456789"] {
        let mut extended = |count| {
            let run = (0..count).map(|_| *digits.choose(rng).unwrap());
            text.bytes().chain(run).collect::<Vec<u8>>()
        };
        assert!(set.allows_prefix(&extended(sure)), "{words}: {text} and {sure} digits");
        assert!(!set.allows_prefix(&extended(most + 1)), "{words}: {text} past {most} digits");
    }
}

#[test]
fn random_walks_meet_no_dead_end() {
    let mut rng = StdRng::seed_from_u64(2);
    for round in 0..400 {
        let words = if round % 2 == 0 { small_rules(&mut rng) } else { extreme_rules(&mut rng) };
        let Some(set) = set(&words) else { continue };
        assert!(keeps(&words, &set.example().to_string()), "{words}");
        let mut classes = HashMap::new();
        for _ in 0..6 {
            let mut text = String::new();
            let favourite = *b"009.e".choose(&mut rng).unwrap();
            while text.len() < 100 {
                check_prefix(&words, &set, &text, &mut rng);
                for horizon in [1, 3] {
                    let Some(class) = set.class(text.as_bytes(), horizon as u32) else { continue };
                    let own = behaviour(&set, &text, horizon);
                    let (other, theirs) =
                        classes.entry((class, horizon)).or_insert((text.clone(), own.clone()));
                    assert_eq!(own, *theirs, "{words}: {text} and {other}");
                }
                let with = |byte: &u8| format!("{text}{}", *byte as char);
                let next = Vec::from_iter(
                    ALPHABET.iter().map(with).filter(|t| set.allows_prefix(t.as_bytes())),
                );
                let liked =
                    Some(with(&favourite)).filter(|t| next.contains(t) && rng.random_bool(0.9));
                let Some(longer) = liked.or_else(|| next.choose(&mut rng).cloned()) else { break };
                text = longer;
            }
        }
    }
}

#[test]
fn values_next_to_extreme_rules_agree_with_the_reference() {
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..600 {
        let words = extreme_rules(&mut rng);
        let set = set(&words);
        for operand in
            words.split_whitespace().map(|word| split_word(word).1).filter(|o| !o.is_empty())
        {
            for decimals in [0, 1, 15, 16, 17, 22] {
                let (value, unit) = aligned(operand, &format!("1e-{decimals}"));
                for offset in [-6, -1, 0, 1, 2] {
                    let units = &value / &unit + offset;
                    let text = Decimal::parse(&format!("{units}e-{decimals}")).unwrap().to_string();
                    let allows = |end| {
                        set.as_ref().is_some_and(|set| set.allows_prefix(&text.as_bytes()[..end]))
                    };
                    let expected = keeps(&words, &text);
                    if expected && text.len() <= 40 {
                        assert!((1..=text.len()).all(allows), "{words}: {text}");
                    }
                    let allowed = set.as_ref().is_some_and(|set| set.allows(text.as_bytes()));
                    assert!(
                        allowed == expected || (expected && text.len() > 40),
                        "{words}: {text}"
                    );
                }
            }
        }
    }
}

#[test]
fn spellings_follow_the_documented_rules() {
    for (words, allowed, refused) in [
        (
            "",
            "-0 -0.0 1e-7 1E+21 2.5e-07 1.7976931348623157e308 5e-324",
            "1.8e308 1e309 01 1. +1 1e",
        ),
        ("integer", "0 12", "-0 1.0 1e2"),
        ("<=1", "0.0000005 1e-7 -5e-7", "5e-7 1.1"),
        (
            "<1",
            "0.9999999999999999 0.99999999999999994",
            "0.99999999999999995 0.99999999999999999999",
        ),
        (">0", "5e-324 3e-324", "2e-324 1e-999 -0"),
        (
            "fraction",
            "1e-7 1.0000000000000002",
            "1.0 1.00000000000000000001 1.5e1 4503599627370496.5",
        ),
        ("!=0.1", "0.10000000000000002 1e-2", "0.10 1e-1 0.100000000000000001"),
        ("*0.01", "19.99 19.990 1e-2 1.5e+21", "19.999 1e-3"),
        (">=-1e999999 <=1e999999", "1e308 -3.5", "1e309"),
    ] {
        let set = set(words).unwrap();
        for (texts, expected) in [(allowed, true), (refused, false)] {
            for text in texts.split(' ') {
                assert_eq!(set.allows(text.as_bytes()), expected, "{words}: {text}");
            }
        }
    }
}

#[test]
fn finds_empty_sets_and_refuses_absurd_steps() {
    for words in [
        ">1 <1",
        "integer >1 <2",
        "fraction *2",
        "*6 !*3",
        ">=1 <=1 !=1",
        ">=1e999999",
        "*7 >7 <14",
    ] {
        assert!(set(words).is_none(), "{words}");
    }
    assert_eq!(NumberSet::new(rules("*1e-999999")).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(NumberSet::new(rules("*0")).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn digit_runs_are_tight_for_common_bounds() {
    for (words, text, expected) in [
        ("", "7", (39, 39)),
        ("", "0", (0, 0)),
        ("", "0.", (40, 40)),
        ("integer >=1", "1", (39, 39)),
        ("integer <=2147483647", "3", (8, 8)),
        ("integer >=0 <=65535", "6", (3, 4)),
        (">=0 <=100", "5", (1, 1)),
        (">=0 <=1", "0.", (40, 40)),
        (">0 <=1", "0.", (39, 40)),
        ("*0.01", "19.", (2, 40)),
    ] {
        assert_eq!(set(words).unwrap().digit_run(text.as_bytes()), expected, "{words}: {text}");
    }
}

#[test]
fn counts_distinct_values() {
    for (words, expected) in [
        ("integer >=-3 <=5", 9),
        ("integer >0 <=100 *5 !=10 !=11", 19),
        ("integer >=0 <30 !*2 !*3", 10),
        (">=-1 <=1 *0.25", 9),
        ("fraction >=-1 <=1 *0.25", 6),
        (">=0 <=0", 1),
        ("fraction", 1_000),
        ("", 1_000),
    ] {
        assert_eq!(set(words).unwrap().count(1_000), expected, "{words}");
    }
}
