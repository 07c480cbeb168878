//! What a budget promises for every kind of grammar.

use maskwright::{CompiledGrammar, ErrorKind, Grammar, Token, TokenId, Vocabulary};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::common::vocabularies::{bytes_and, real, single_bytes};
use crate::{byte_tokens, feed, text_of};

pub fn needed(compiled: &CompiledGrammar) -> usize {
    let error = compiled.matcher().max_tokens(0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Budget, "{error}");
    let needed = error.needed_tokens().unwrap_or_else(|| panic!("{error}"));
    assert_eq!(
        compiled.matcher().max_tokens(needed - 1).unwrap_err().needed_tokens(),
        Some(needed)
    );
    needed
}

/// A random walk, with rollbacks and forks, that must end in time.
pub fn walk(compiled: &CompiledGrammar, max_tokens: usize, seed: u64) -> String {
    let mut matcher = compiled.matcher().max_tokens(max_tokens).unwrap();
    let vocabulary = matcher.vocabulary().clone();
    let (mut random, mut tokens) = (StdRng::seed_from_u64(seed), Vec::new());
    while !matcher.is_finished() {
        let so_far = String::from_utf8_lossy(&text_of(&vocabulary, &tokens)).into_owned();
        assert!(tokens.len() < max_tokens, "{so_far}");
        let mask = matcher.mask().unwrap_or_else(|error| panic!("{so_far}: {error}"));
        for _ in 0..8 {
            let token = random.random_range(0..vocabulary.size() as TokenId);
            assert_eq!(
                matcher.count_allowed(&[token]).unwrap() == 1,
                mask.allows(token),
                "{so_far}"
            );
        }
        let allowed: Vec<_> = mask.allowed().collect();
        let is_blank = |&&token: &&TokenId| {
            vocabulary.text(token).is_some_and(|text| text.trim_ascii().is_empty())
        };
        let mut draws = (0..3).map(|_| allowed.choose(&mut random).unwrap());
        let token = *draws.find(|token| !is_blank(token)).or(allowed.last()).unwrap();
        if random.random_ratio(1, 10) {
            matcher = matcher.fork();
        }
        assert!(matcher.accept_token(token).unwrap(), "{so_far}");
        tokens.push(token);
        if tokens.len() > 2 && random.random_ratio(1, 15) {
            matcher.rollback(2).unwrap();
            tokens.truncate(tokens.len() - 2);
        }
    }
    String::from_utf8(text_of(&vocabulary, &tokens)).unwrap()
}

fn regex(regex: &str, vocabulary: &Vocabulary) -> CompiledGrammar {
    Grammar::from_regex(regex).unwrap().compile(vocabulary).unwrap()
}

#[test]
fn the_number_needed_counts_tokens() {
    assert_eq!(needed(&regex("a*", &single_bytes())), 1);
    assert_eq!(needed(&regex("(abc){4}x*", &single_bytes())), 13);
    assert_eq!(needed(&regex("(abc){4}x*", &bytes_and(&[b"abcab", b"abc"]))), 5);
    let error = regex("abc", &single_bytes()).matcher().max_tokens(3).unwrap_err();
    let expected = "max_tokens is 3, but a complete text needs 4, end-of-sequence included";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn walks_through_regexes_end_in_time() {
    let small = bytes_and(&[b"ab", b"aaaa", b"@ex", "é€".as_bytes(), b"\x82\xac!", b".com"]);
    for pattern in [r"[a-z]+@[a-z]{2,}\.(com|org)", r"(?s).{3,9}€!", r"(ab|é)*(x{20}|y)", r"\w{12}"]
    {
        let reference = regex::Regex::new(&format!("^(?:{pattern})$")).unwrap();
        for (vocabulary, seeds) in [(&small, 8), (&real("smollm2"), 1)] {
            let compiled = regex(pattern, vocabulary);
            for (times, seed) in
                [1, 2, 10].into_iter().flat_map(|n| (0..seeds).map(move |s| (n, s)))
            {
                let text = walk(&compiled, times * needed(&compiled), seed);
                assert!(reference.is_match(&text), "{pattern}: {text:?}");
            }
        }
    }
}

#[test]
fn masks_narrow_exactly_when_the_room_runs_out() {
    let compiled = regex("a*bb", &single_bytes());
    let mut matcher = compiled.matcher().max_tokens(6).unwrap();
    for _ in 0..3 {
        assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), byte_tokens("ab"));
        feed(&mut matcher, &byte_tokens("a"));
    }
    assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), byte_tokens("b"));
    assert!(!matcher.accept_token(b'a'.into()).unwrap() && !matcher.budget_shaped());
    feed(&mut matcher, &[98, 98, 256]);
    assert!(matcher.budget_shaped() && matcher.is_finished());

    matcher.rollback(4).unwrap();
    feed(&mut matcher, &[98, 98, 256]);
    assert!(!matcher.budget_shaped());
    assert_eq!(matcher.max_tokens(9).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn missing_bytes_and_a_dropped_space_are_planned_for() {
    let texts = ["a", "b", " c", " ", "c"].map(|text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new(texts.into_iter().chain([Token::Control("end".into())]), &[5]);
    let vocabulary = vocabulary.unwrap();
    let mut matcher = regex("a|bx", &vocabulary).matcher().max_tokens(1000).unwrap();
    assert_eq!(Vec::from_iter(matcher.mask().unwrap().allowed()), [0]);
    let error = regex("x", &vocabulary).matcher().max_tokens(1000).unwrap_err();
    assert_eq!((error.kind(), error.needed_tokens()), (ErrorKind::Budget, None));

    let compiled = regex("a*(b|cx)", &vocabulary);
    assert!(!compiled.matcher().max_tokens(1000).unwrap().mask().unwrap().allows(4));

    let dropping = || regex(" c", &vocabulary).matcher().drop_leading_space(true);
    assert_eq!(dropping().max_tokens(2).unwrap_err().needed_tokens(), Some(3));
    feed(&mut dropping().max_tokens(3).unwrap(), &[3, 2, 5]);
}
