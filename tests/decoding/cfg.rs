//! Budgets and forced text for context-free grammars.

use maskwright::{CompiledGrammar, Grammar, MatcherOptions};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::budget::{needed, walk};
use crate::common::vocabularies::{bytes_and, real};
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

/// A step that the bound wrongly calls a far one would allow a token after which no text ends in time.
#[test]
fn under_recursion_every_allowed_token_leaves_room_to_end() {
    let tokens: [&[u8]; 9] =
        [b"((", b"[[[", b"+([[", b"),[", b" [[(", b"a+[", b"'+[(", b"if if", b"x{if"];
    let blocks = r#"start: ("if" start "then" NAME "else" NAME | NAME ("{" start "}" "end")?)
NAME: /[a-z]+/
%ignore " ""#;
    for grammar in [Grammar::from_gbnf(SUMS), Grammar::from_lark(blocks)] {
        let compiled = grammar.unwrap().compile(&bytes_and(&tokens)).unwrap();
        for (max_tokens, drops_space) in (8..70).zip([false, true].into_iter().cycle()) {
            let options = MatcherOptions::new().max_tokens(max_tokens);
            let mut matcher =
                compiled.matcher_with(&options.drop_leading_space(drops_space)).unwrap();
            let random = &mut StdRng::seed_from_u64(max_tokens as u64);
            while !matcher.is_finished() {
                assert!(matcher.accepted_tokens() < max_tokens);
                let allowed = Vec::from_iter(matcher.mask().unwrap().allowed());
                // The tokens of several bytes open the most, and come last.
                let openers = &allowed[allowed.len().saturating_sub(5)..];
                for &token in openers {
                    let mut fork = matcher.fork();
                    assert!(fork.accept_token(token).unwrap());
                    assert!(fork.is_finished() || fork.mask().is_ok(), "{max_tokens}: {token}");
                }
                feed(&mut matcher, &[*openers.choose(random).unwrap()]);
            }
        }
    }
}

/// A near step plans for thousands of tokens, and a far one for none.
#[test]
fn under_recursion_an_ordinary_budget_is_far_off() {
    let compiled = Grammar::from_gbnf(SUMS).unwrap().compile(&real("gpt2")).unwrap();
    let work = |options: MatcherOptions| {
        let mut matcher = compiled.matcher_with(&options).unwrap();
        let before = maskwright::work_spent();
        for _ in 0..20 {
            let token = matcher.mask().unwrap().allowed().last().unwrap();
            feed(&mut matcher, &[token]);
        }
        maskwright::work_spent().wrapping_sub(before)
    };
    let budget = |tokens| MatcherOptions::new().max_tokens(tokens);
    work(budget(1_000_000));
    assert_eq!(work(budget(150)), work(budget(1_000_000)));
}

#[test]
fn named_tokens_are_planned_and_stop_forced_text() {
    let compiled = compile(r#"root ::= "ab" (<[264]> | "no way") "!""#);
    assert_eq!(needed(&compiled), 5);
    assert_eq!(walk(&compiled, 5, 0), "abyes!");
    assert_eq!(compiled.matcher().forced_bytes().unwrap(), b"ab");
}
