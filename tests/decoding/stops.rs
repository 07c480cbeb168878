//! A request's own stop tokens.

use maskwright::{BanList, ErrorKind, Grammar, Matcher, Token, TokenId, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::common::reference::Reference;
use crate::common::vocabularies::bytes_and;
use crate::{byte_tokens, feed, text_of};

const WORDS: [&[u8]; 7] = [b"ab", b"abab", b"\"}", b"\":", b"a\n", b"\nb", b"{\""];
/// A line feed, `a`, `abab` and `"}`.
const STOPS: [TokenId; 4] = [10, 97, 258, 259];

fn grammars() -> [Grammar; 4] {
    let schema = r#"{"properties": {"ab": {"type": "string", "maxLength": 6}}, "type": "object",
        "required": ["ab"], "additionalProperties": false}"#;
    [
        Grammar::from_regex(r"(ab){2,}\nb[a-c\n]*"),
        Grammar::from_regex(r"[a-c]*"),
        Grammar::from_json_schema(schema),
        Grammar::from_gbnf(r#"root ::= "abab" | "(" root ")" root?"#),
    ]
    .map(Result::unwrap)
}

fn allowed(matcher: &mut Matcher) -> Vec<TokenId> {
    matcher.mask().unwrap().allowed().collect()
}

/// Every way of asking agrees with `mask`.
fn assert_consistent(matcher: &mut Matcher, mask: &[TokenId]) {
    for token in 0..matcher.vocabulary().size() as TokenId {
        assert_eq!(matcher.count_allowed(&[token]).unwrap() == 1, mask.contains(&token), "{token}");
    }
    let forced = matcher.forced_tokens().unwrap();
    assert_eq!(matcher.count_allowed(&forced).unwrap(), forced.len());
    assert!(forced.iter().all(|token| !STOPS.contains(token)));
}

#[test]
fn masks_are_those_of_a_vocabulary_with_these_end_of_sequence_ids() {
    let vocabulary = bytes_and(&WORDS);
    let tokens = (0..vocabulary.size() as TokenId)
        .map(|token| Token::Text(vocabulary.text(token).unwrap_or(b"<eos>").to_vec()));
    let ending = Vocabulary::new(tokens, &[&STOPS[..], &[256]].concat()).unwrap();
    for grammar in grammars() {
        let compiled = grammar.compile(&vocabulary).unwrap();
        for seed in 0..6 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut matcher = compiled.matcher().stop_tokens(&STOPS).unwrap();
            let mut reference = Reference::new(&grammar, &ending);
            // A neighbour without stop tokens shares the stored masks.
            let (mut plain, mut plain_reference) =
                (compiled.matcher(), Reference::new(&grammar, &vocabulary));
            for _ in 0..24 {
                let expected = reference.allowed();
                assert_eq!(allowed(&mut plain), plain_reference.allowed());
                if expected.is_empty() {
                    assert_eq!(matcher.mask().unwrap_err().kind(), ErrorKind::NoToken);
                    break;
                }
                assert_eq!(allowed(&mut matcher), expected);
                assert_consistent(&mut matcher, &expected);
                let token = *expected.choose(&mut random).unwrap();
                feed(&mut matcher, &[token]);
                assert_eq!(matcher.is_finished(), ending.text(token).is_none());
                if matcher.is_finished() {
                    assert_eq!(allowed(&mut matcher), ending.eos_ids());
                    matcher.rollback(1).unwrap();
                    matcher = matcher.fork();
                    continue;
                }
                feed(&mut plain, &[token]);
                reference.accept(token);
                plain_reference.accept(token);
            }
        }
    }
}

#[test]
fn budgets_and_bans_hold_in_any_order() {
    let vocabulary = bytes_and(&WORDS);
    let bans = BanList::new().strings(["cc"]).compile(&vocabulary).unwrap();
    for (grammar, seed) in grammars().iter().flat_map(|one| (0..12).map(move |seed| (one, seed))) {
        let mut random = StdRng::seed_from_u64(seed);
        let stops = if seed < 6 { &STOPS[..] } else { &STOPS[2..] };
        let compiled = grammar.compile(&vocabulary).unwrap();
        let stopping = || compiled.matcher().stop_tokens(stops).unwrap();
        let needed = stopping().max_tokens(0).unwrap_err().needed_tokens().unwrap();
        let budget = needed + random.random_range(0..8);
        let matcher = match seed % 2 {
            0 => stopping().ban(&bans).unwrap().max_tokens(budget),
            _ => compiled
                .matcher()
                .max_tokens(budget)
                .unwrap()
                .ban(&bans)
                .unwrap()
                .stop_tokens(stops),
        };
        let (mut matcher, mut tokens) = (matcher.unwrap(), Vec::new());
        while !matcher.is_finished() {
            let mask = allowed(&mut matcher);
            assert!(stops.iter().all(|stop| mask.contains(stop) == matcher.is_complete()));
            if seed < 6 {
                assert_consistent(&mut matcher, &mask);
            }
            tokens.push(*mask.choose(&mut random).unwrap());
            feed(&mut matcher, &tokens[tokens.len() - 1..]);
        }
        assert!(tokens.len() <= budget);
        tokens.pop();
        let mut reference = Reference::new(grammar, &vocabulary);
        tokens.iter().for_each(|&token| _ = reference.accept(token));
        assert!(reference.allowed().contains(&256));
        assert!(!text_of(&vocabulary, &tokens).windows(2).any(|pair| pair == b"cc"));
    }
}

#[test]
fn a_budget_counts_the_tokens_that_are_left() {
    let compiled = Grammar::from_regex("abab").unwrap().compile(&bytes_and(&WORDS)).unwrap();
    let needed = |stops: &[TokenId]| {
        let matcher = compiled.matcher().stop_tokens(stops).unwrap();
        matcher.max_tokens(0).unwrap_err().needed_tokens()
    };
    let counts = [&[][..], &[258], &[257, 258], &[97, 257, 258]].map(needed);
    assert_eq!(counts, [Some(2), Some(3), Some(5), None]);
}

#[test]
fn a_stop_token_that_the_grammar_names_must_complete_it() {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>", "<call>"].map(|name| Token::Control(name.into()));
    let vocabulary = Vocabulary::new(bytes.chain(controls), &[256]).unwrap();
    let matcher = |grammar| {
        let compiled = Grammar::from_lark(grammar).unwrap().compile(&vocabulary).unwrap();
        compiled.matcher().stop_tokens(&[257]).unwrap()
    };
    let mut named = matcher(r#"start: "f" <call>"#).max_tokens(2).unwrap();
    feed(&mut named, &byte_tokens("f"));
    assert_eq!(allowed(&mut named), [257]);
    feed(&mut named, &[257]);
    assert!(named.is_finished());
    assert_eq!(allowed(&mut matcher(r#"start: (<call> | "a") "b""#)), byte_tokens("a"));
}

#[test]
fn bad_arguments_are_refused() {
    let compiled = Grammar::from_regex("a*").unwrap().compile(&bytes_and(&[])).unwrap();
    let error = compiled.matcher().stop_tokens(&[257]).unwrap_err();
    assert_eq!(error.to_string(), "stop token 257 is past the vocabulary's 257 tokens");
    let mut matcher = compiled.matcher();
    feed(&mut matcher, &[97]);
    assert_eq!(matcher.stop_tokens(&[98]).unwrap_err().kind(), ErrorKind::Argument);
}
