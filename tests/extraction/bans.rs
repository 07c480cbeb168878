//! Bans are checked with the `regex` crate, on the text and on what `serde_json` decodes of it.

use maskwright::{BanList, ErrorKind, GenerateOptions, Grammar, Matcher, TokenId, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex::Regex;

use crate::common::vocabularies::{bytes_and, real, single_bytes};
use crate::{Scripted, free_text, regex, schema};

const STRING: &str = r#"{"type": "string"}"#;

fn banned(grammar: &Grammar, list: &BanList, vocabulary: &Vocabulary) -> Matcher {
    let matcher = grammar.compile(vocabulary).unwrap().matcher();
    matcher.ban(&list.compile(vocabulary).unwrap()).unwrap()
}

/// How many bytes of `text` are allowed one at a time, and whether it can end after all of them.
fn replay(grammar: &Grammar, list: &BanList, text: &str) -> (usize, bool) {
    let mut matcher = banned(grammar, list, &single_bytes());
    let taken = text.bytes().take_while(|&byte| {
        let allowed = matcher.mask().unwrap().allows(byte.into());
        assert_eq!(matcher.accept_token(byte.into()).unwrap(), allowed, "{text}");
        allowed
    });
    let taken = taken.count();
    (taken, taken == text.len() && matcher.is_complete())
}

/// Every way to write `text` in a JSON string, with escapes in lower or upper case.
fn spellings(text: &str) -> Vec<String> {
    text.chars().fold(vec![String::new()], |starts, c| {
        let units = || c.to_string().encode_utf16().collect::<Vec<_>>().into_iter();
        let plain = serde_json::to_string(&c).unwrap();
        let mut ways = vec![
            plain[1..plain.len() - 1].to_owned(),
            units().map(|unit| format!("\\u{unit:04x}")).collect(),
            units().map(|unit| format!("\\u{unit:04X}")).collect(),
        ];
        ways.extend((c == '/').then(|| "\\/".into()));
        starts
            .iter()
            .flat_map(|start| ways.iter().map(move |way| format!("{start}{way}")))
            .collect()
    })
}

/// A vocabulary with every part of `text` as a token, so that all tokenisations exist.
fn with_parts_of(text: &str) -> Vocabulary {
    let sizes = 2..=text.len();
    bytes_and(&sizes.flat_map(|size| text.as_bytes().windows(size)).collect::<Vec<_>>())
}

#[test]
fn no_tokenisation_of_any_escape_reaches_a_ban() {
    let lists = [BanList::new().strings(["É/😀"]), BanList::new().regex("É/[😀-😎]")];
    let grammars = [schema(STRING), Grammar::from_gbnf(r#"root ::= "\"" [^"]* "\"""#).unwrap()];
    for spelling in spellings("é/😀") {
        let text = format!("\"{spelling}\"");
        let vocabulary = with_parts_of(&text);
        for (list, grammar) in lists.iter().flat_map(|l| grammars.iter().map(move |g| (l, g))) {
            // The matcher's state depends on the bytes alone, so each offset is visited once.
            let mut matcher = banned(grammar, &list.clone().ignore_case(true), &vocabulary);
            for offset in 0..text.len() - 1 {
                let (mask, rest) = (matcher.mask().unwrap(), &text.as_bytes()[offset..]);
                for token in mask.allowed() {
                    let Some(bytes) = vocabulary.text(token) else { continue };
                    assert!(!rest.starts_with(bytes) || bytes.len() < rest.len() - 1, "{text}");
                }
                if !matcher.accept_token(rest[0].into()).unwrap() {
                    break;
                }
            }
            assert!(matcher.accepted_tokens() < text.len() - 1, "{text}");
        }
    }
}

#[test]
fn a_model_that_pushes_towards_a_ban_never_writes_it() {
    for (seed, spelling) in (0..).zip(spellings("sé\n")) {
        let text = format!("\"{spelling}\"");
        let vocabulary = with_parts_of(&text);
        let pushing = || {
            let (text, mut random) = (text.clone().into_bytes(), StdRng::seed_from_u64(seed));
            Scripted::new(&vocabulary, move |output, token| {
                let rest = text.strip_prefix(output).zip(token);
                f32::from(rest.is_some_and(|(rest, token)| rest.starts_with(token)))
                    + random.random::<f32>()
            })
        };
        let options = GenerateOptions::new().max_tokens(30);
        assert_eq!(pushing().run(&schema(STRING), &options).unwrap().text, text);
        let options = options.bans(BanList::new().strings(["sé\n"]).compile(&vocabulary).unwrap());
        let output = pushing().run(&schema(STRING), &options).unwrap();
        let decoded: String = serde_json::from_str(&output.text).unwrap();
        assert!(decoded.starts_with("sé") && !decoded.contains("sé\n"), "{decoded}");
    }
}

#[test]
fn a_character_whose_every_completion_is_banned_is_never_begun() {
    let list = BanList::new().regex("a[0-?]").regex(r"[\u{80}-\u{BF}\u{10000}-\u{103FF}]");
    for (text, taken) in [(r#""a\u0031"#, 6), (r#""\ud800\udc00"#, 6), ("\"\u{A0}", 1)] {
        assert_eq!(replay(&schema(STRING), &list, text).0, taken, "{text}");
    }
    let strings = BanList::new().strings(('0'..='?').map(|c| format!("a{c}")));
    assert_eq!(replay(&schema(STRING), &strings, r#""a\u0031"#).0, 6);
    assert_eq!(replay(&schema(STRING), &strings, r#""b\u0031""#), (9, true));
    // Here it is the escape's own digits that are banned.
    let digits = BanList::new().regex("[0-9a-f]{4}").ignore_case(true);
    assert_eq!(replay(&schema(STRING), &digits, r#""\u0"#).0, 2);
}

#[test]
fn assertions_case_and_escapes_mean_what_the_docs_say() {
    let (free, json) = (free_text(), schema("true"));
    let word = BanList::new().regex(r"\bcat\b");
    assert_eq!(replay(&free, &word, "a cats"), (6, true));
    assert_eq!(replay(&free, &word, "a cat"), (5, false));
    assert_eq!(replay(&free, &word, "a cat.").0, 5);
    assert_eq!(replay(&json, &word, r#"{"\u0063at":1}"#).0, 10);
    let whole = BanList::new().regex("^no$");
    assert_eq!(replay(&json, &whole, r#"["not","no"]"#).0, 10);
    let kelvin = BanList::new().strings(["ok"]);
    assert_eq!(replay(&free, &kelvin, "O\u{212A}"), (4, true));
    assert_eq!(replay(&free, &kelvin.ignore_case(true), "O\u{212A}").0, 3);
    assert_eq!(replay(&free, &BanList::new().strings(["\n"]), r"C:\new"), (6, true));
    assert_eq!(replay(&json, &BanList::new().strings(["1,2"]), "[1,2]").0, 3);
}

#[test]
fn masks_on_a_real_vocabulary_agree_with_a_search_of_each_token() {
    let vocabulary = real("smollm2");
    let mut random = StdRng::seed_from_u64(1);
    let mut word = |_| (0..6).map(|_| random.random_range('a'..='z')).collect::<String>();
    let mut words: Vec<_> = (0..10_000).map(&mut word).collect();
    words.extend(["the", "ing a", "é"].map(String::from));
    let list = BanList::new().strings(&words).regex(r"\w@\w|\d{3}").tokens([300]);
    let (words, pattern): (std::collections::HashSet<_>, _) =
        (words.iter().map(String::as_bytes).collect(), Regex::new(r"\w@\w|[0-9]{3}").unwrap());
    let mut plain = free_text().compile(&vocabulary).unwrap().matcher();
    let mut matcher = banned(&free_text(), &list, &vocabulary);
    let mut text = String::new();
    for piece in ["t", "h", "ing", " ", "x", "@", " ", "1", "2"] {
        let token = (0..).find(|&id| vocabulary.text(id) == Some(piece.as_bytes())).unwrap();
        assert!(matcher.accept_token(token).unwrap() && plain.accept_token(token).unwrap());
        text += piece;
        let mask = matcher.mask().unwrap();
        for token in plain.mask().unwrap().allowed() {
            let Ok(more) = str::from_utf8(vocabulary.text(token).unwrap_or_default()) else {
                continue;
            };
            let all = text.clone() + more;
            let mut parts = [2, 3, 5, 6].into_iter().flat_map(|size| all.as_bytes().windows(size));
            let is_banned =
                token == 300 || pattern.is_match(&all) || parts.any(|p| words.contains(p));
            assert_eq!(mask.allows(token), !is_banned, "{all:?}");
        }
    }
}

#[test]
fn random_walks_meet_no_dead_end_and_masks_agree_with_steps() {
    let pieces =
        ["ab", "b\"", "\\u00", "\\u006", "\\n", "\",\"", "é", "a ", "\"a", "\\ud83d", "\"]"];
    let vocabulary = bytes_and(&pieces.map(str::as_bytes));
    let list = BanList::new().strings(["ab", "é\n", "0061"]).regex(r"\bb\b|[ -/]{3}c");
    let reference = Regex::new(r"ab|é\n|0061|\bb\b|[ -/]{3}c").unwrap();
    let strings = schema(r#"{"type": "array", "items": {"type": "string"}}"#);
    let nested =
        Grammar::from_gbnf(r#"root ::= "(" (root | [ab ])+ ")" | "<" [ab]{3} ">""#).unwrap();
    let likely = |token: &TokenId| *token >= 256 || b"ab \"\\u0612".contains(&(*token as u8));
    // A long list makes the budget share completions among the states of its strings.
    let long = list.clone().strings((0..100).map(|number| format!("never-{number}")));
    let keys = schema(r#"{"type": "object", "patternProperties": {"^[ab]+$": {"const": 0}}}"#);
    let grammars = [(free_text(), false), (strings, true), (nested, false), (keys, false)];
    for ((grammar, is_json), list) in
        grammars.iter().flat_map(|g| [(g.clone(), &list), (g.clone(), &long)])
    {
        let mut matcher = banned(&grammar, list, &vocabulary).max_tokens(24).unwrap();
        for seed in 0..8 {
            let (mut random, mut text) = (StdRng::seed_from_u64(seed), Vec::new());
            matcher.reset();
            while !matcher.is_finished() {
                let mask = matcher.mask().unwrap();
                for token in (0..vocabulary.size() as TokenId).filter(|t| likely(t) || t % 16 == 3)
                {
                    let accepted = matcher.accept_token(token).unwrap();
                    assert_eq!(accepted, mask.allows(token), "{token} after {text:?}");
                    matcher.rollback(accepted.into()).unwrap();
                }
                let all: Vec<_> = mask.allowed().collect();
                let few: Vec<_> = mask.allowed().filter(likely).collect();
                let token = *few.choose(&mut random).or(all.choose(&mut random)).unwrap();
                assert!(matcher.accept_token(token).unwrap());
                text.extend(vocabulary.text(token).unwrap_or_default());
            }
            let mut texts = vec![String::from_utf8(text).unwrap()];
            if is_json {
                texts.extend(serde_json::from_str::<Vec<String>>(&texts[0]).unwrap());
            }
            assert!(!texts.iter().any(|text| reference.is_match(text)), "{texts:?}");
        }
    }
}

#[test]
fn a_banned_choice_is_not_begun_and_a_budget_finds_another() {
    let vocabulary = single_bytes();
    let bans = BanList::new().strings(["cat"]).compile(&vocabulary).unwrap();
    let choices = Grammar::from_choices(["a cat", "one cow"]).unwrap();
    let constants = schema(r#"{"enum": ["a cat", "one cow"]}"#);
    for (grammar, wanted, written) in
        [(choices, "a cat", "one cow"), (constants, "\"a cat\"", "\"one cow\"")]
    {
        for options in [GenerateOptions::new().budget(false), GenerateOptions::new()] {
            let options = options.bans(bans.clone()).max_tokens(written.len() + 1);
            let output = Scripted::saying(&vocabulary, wanted).run(&grammar, &options);
            assert_eq!(output.unwrap().text, written);
        }
    }
}

#[test]
fn a_token_that_leaves_a_pattern_only_a_ban_is_dropped() {
    let numbers: Vec<String> = (100..1000).map(|number| number.to_string()).collect();
    let vocabulary = bytes_and(&Vec::from_iter(numbers.iter().map(String::as_bytes)));
    let code = schema(r#"{"type": "string", "pattern": "^[0-9]{3}-[0-9]$"}"#);
    let mut matcher = banned(&code, &BanList::new().strings(["0-"]), &vocabulary);
    assert!(matcher.accept_token(b'"'.into()).unwrap());
    let mask = matcher.mask().unwrap();
    for (token, number) in (257..).zip(&numbers) {
        assert_eq!(mask.allows(token), !number.ends_with('0'), "{number}");
        assert_eq!(matcher.count_allowed(&[token]).unwrap() == 1, mask.allows(token), "{number}");
    }
}

#[test]
fn a_contradiction_is_a_typed_error() {
    let vocabulary = single_bytes();
    let bans = BanList::new().strings(["cat"]).compile(&vocabulary).unwrap();
    let required = schema(r#"{"type": "object", "required": ["cat"], "maxProperties": 1}"#);
    for (grammar, wanted) in [(regex("a{100}cat"), ""), (required, r#"{"cat":1}"#)] {
        for (budget, max_tokens) in [(false, 500), (true, 500), (true, 110)] {
            let options = GenerateOptions::new().bans(bans.clone()).budget(budget);
            let output = Scripted::saying(&vocabulary, wanted)
                .run(&grammar, &options.max_tokens(max_tokens));
            assert_eq!(output.unwrap_err().kind(), ErrorKind::Banned, "{wanted} {max_tokens}");
        }
    }
}

#[test]
fn a_banned_id_is_refused_even_without_its_leading_space() {
    let vocabulary = bytes_and(&[b" a"]);
    let list = BanList::new().tokens([257]);
    for drop in [false, true] {
        let mut matcher = banned(&free_text(), &list, &vocabulary).drop_leading_space(drop);
        assert!(!matcher.mask().unwrap().allows(257) && !matcher.accept_token(257).unwrap());
    }
}

#[test]
fn bad_bans_are_named() {
    let vocabulary = single_bytes();
    for (list, words) in [
        (BanList::new().strings([""]), "empty"),
        (BanList::new().regex("a*"), "every text"),
        (BanList::new().regex("a").regex("b("), "banned regex 2"),
        (BanList::new().tokens([256]), "end-of-sequence"),
        (BanList::new().tokens([257]), "past the vocabulary"),
    ] {
        assert!(list.compile(&vocabulary).unwrap_err().to_string().contains(words), "{words}");
    }
    let bans = BanList::new().compile(&vocabulary).unwrap();
    let matcher = |vocabulary| free_text().compile(vocabulary).unwrap().matcher();
    assert!(matcher(&vocabulary).ban(&bans).unwrap().ban(&bans).is_err());
    assert!(matcher(&single_bytes()).ban(&bans).is_err());
}
