//! Budgets and forced text for context-free grammars.

use maskwright::{CompiledGrammar, Grammar};

use crate::budget::{needed, walk};
use crate::common::vocabularies::bytes_and;
use crate::{byte_tokens, feed};

const SUMS: &str = r#"
root ::= sum "=" [0-9]{2,}
sum ::= sum "+" term | term
term ::= "(" sum ")" | "[" sum "," sum "]" | [a-z]+ | "'" [^']* "'"
"#;

fn compile(grammar: &str) -> CompiledGrammar {
    let vocabulary = bytes_and(&[b"((", b"))", b"[[[", b"],", b"a+", b"')", b"=00", b"yes"]);
    Grammar::from_gbnf(grammar).unwrap().compile(&vocabulary).unwrap()
}

/// What is left of `text` after a sum.
fn after_sum(text: &str) -> Option<&str> {
    let rest = match text.split_at_checked(1)? {
        ("(", rest) => after_sum(rest)?.strip_prefix(')')?,
        ("[", rest) => after_sum(after_sum(rest)?.strip_prefix(',')?)?.strip_prefix(']')?,
        ("'", rest) => rest.split_once('\'')?.1,
        _ => Some(text.trim_start_matches(|c: char| c.is_ascii_lowercase()))
            .filter(|&r| r != text)?,
    };
    rest.strip_prefix('+').map_or(Some(rest), after_sum)
}

#[test]
fn walks_through_recursion_end_valid_and_in_time() {
    let compiled = compile(SUMS);
    assert_eq!(needed(&compiled), 3);
    for (seed, max_tokens) in (0..12).zip([3, 6, 30].into_iter().cycle()) {
        let text = walk(&compiled, max_tokens, seed);
        let number = after_sum(&text).and_then(|rest| rest.strip_prefix('='));
        assert!(
            number.is_some_and(|n| n.len() >= 2 && n.bytes().all(|b| b.is_ascii_digit())),
            "{text}"
        );
    }
}

#[test]
fn what_is_opened_must_have_room_to_close() {
    // Each `[` needs `,a]`, and the text needs `a`, `=00` and its end.
    let mut matcher = compile(SUMS).matcher().max_tokens(14).unwrap();
    assert_eq!(matcher.count_allowed(&byte_tokens("[[[[[[")).unwrap(), 3);
    let mut far_off = compile(SUMS).matcher().max_tokens(100_000).unwrap();
    feed(&mut far_off, &byte_tokens("[[[[[["));
    assert!(!far_off.budget_shaped());
}

#[test]
fn named_tokens_are_planned_and_stop_forced_text() {
    let compiled = compile(r#"root ::= "ab" (<[264]> | "no way") "!""#);
    assert_eq!(needed(&compiled), 5);
    assert_eq!(walk(&compiled, 5, 0), "abyes!");
    assert_eq!(compiled.matcher().forced_bytes().unwrap(), b"ab");
}
