//! Matchers: going back, forking, sharing, and what a warm step costs.

use maskwright::{CompiledGrammar, ErrorKind, Grammar, GrammarOptions, Limits, Matcher, TokenMask};

use crate::common::json::compile;

const SCHEMA: &str = r#"{"properties": {"id": {"type": "integer", "maximum": 500}, "tags": {"items": {"type": "string"}, "uniqueItems": true},
    "day": {"format": "date"}}}"#;
const TEXT: &str = r#"{"id": 42, "tags": ["a", "ab", "é\n"], "day": "2024-02-29", "x": {"y": [1.5, null]}, "xy": 0}"#;
const EOS: u32 = 256;

fn tokens() -> Vec<u32> {
    TEXT.bytes().map(u32::from).chain([EOS]).collect()
}

/// The mask before each of `tokens`.
fn masks(matcher: &mut Matcher, tokens: &[u32]) -> Vec<TokenMask> {
    let step = |&token| {
        let mask = matcher.mask().unwrap();
        assert!(matcher.accept_token(token).unwrap());
        mask
    };
    tokens.iter().map(step).collect()
}

fn compiled() -> CompiledGrammar {
    compile(SCHEMA, &GrammarOptions::new())
}

#[test]
fn rollback_and_fork_give_the_masks_of_a_fresh_replay() {
    let (tokens, mut matcher) = (tokens(), compiled().matcher());
    let expected = masks(&mut matcher, &tokens);
    assert!(matcher.is_finished());
    for back in 1..=tokens.len() {
        let from = tokens.len() - back;
        matcher.rollback(back).unwrap();
        assert!(!matcher.is_finished());
        let mut fork = matcher.fork();
        assert_eq!(masks(&mut fork, &tokens[from..]), expected[from..]);
        assert_eq!(masks(&mut matcher, &tokens[from..]), expected[from..]);
    }
    assert_eq!(matcher.rollback(tokens.len() + 1).unwrap_err().kind(), ErrorKind::Argument);
    matcher.reset();
    assert_eq!(masks(&mut matcher, &tokens), expected);
}

#[test]
fn a_refused_token_changes_nothing() {
    let expected = masks(&mut compiled().matcher(), &tokens());
    let mut matcher = compiled().matcher();
    for (token, expected) in tokens().into_iter().zip(expected) {
        for refused in (0..300).filter(|&other| !expected.allows(other)) {
            assert!(!matcher.accept_token(refused).unwrap());
        }
        assert_eq!(masks(&mut matcher, &[token]), [expected]);
    }
}

#[test]
fn threads_and_precomputing_leave_the_masks_as_they_are() {
    let expected = masks(&mut compiled().matcher(), &tokens());
    let (shared, precomputed) = (compiled(), compiled());
    precomputed.precompute().unwrap();
    std::thread::scope(|scope| {
        for grammar in [&shared, &shared, &shared, &precomputed] {
            scope.spawn(|| assert_eq!(masks(&mut grammar.matcher(), &tokens()), expected));
        }
    });
}

#[test]
fn a_warm_step_allocates_nothing() {
    let (tokens, mut matcher) = (tokens(), compiled().matcher());
    let mut mask = masks(&mut matcher, &tokens).remove(0);
    matcher.reset();
    let counted = allocation_counter::measure(|| {
        for &token in &tokens {
            matcher.fill_mask(mask.words_mut()).unwrap();
            assert!(matcher.accept_token(token).unwrap());
        }
    });
    assert_eq!(counted.count_total, 0);
}

#[test]
fn a_grammar_that_outputs_have_grown_starts_afresh() {
    let mut limits = Limits::default();
    limits.cache_bytes = 1000;
    let schema = r#"{"items": {"type": "number"}, "uniqueItems": true}"#;
    let compiled = compile(schema, &GrammarOptions::new().limits(limits));
    let feed = |matcher: &mut Matcher, text: &str| {
        text.bytes().all(|byte| matcher.accept_token(byte.into()).unwrap())
    };
    let mut early = compiled.matcher();
    assert!(feed(&mut early, "[1,2,3,4,5,6,7,8,"));
    assert!(feed(&mut compiled.matcher(), "[8,7,1]"));
    assert!(!feed(&mut early.fork(), "7]"));
    assert!(feed(&mut early, "9]"));
}

#[test]
fn output_that_nests_too_deeply_fails_alone() {
    let compiled = Grammar::any_json(&GrammarOptions::new()).unwrap();
    let compiled = compiled.compile(&crate::common::vocabularies::single_bytes()).unwrap();
    let mut deep = compiled.matcher();
    let error = (0..100_000).find_map(|_| deep.accept_token(b'['.into()).err()).unwrap();
    assert_eq!(error.limit(), Some("nesting"));
    assert!(deep.accept_token(b']'.into()).unwrap());
    assert!(crate::common::json::accepts(&compiled, "[[]]"));
}
