//! The outcomes of extreme inputs, and that a request which passes a limit fails alone.

use std::thread;

use maskwright::{Grammar, GrammarKind, GrammarOptions, TokenId};

use crate::common::json::accepts;
use crate::common::vocabularies::single_bytes;
use crate::inputs::{EXTREMES, follow, list};
use crate::options_with;

fn bytes(text: &str) -> Vec<TokenId> {
    text.bytes().map(TokenId::from).collect()
}

#[test]
fn extreme_inputs_work_or_are_refused_on_a_small_stack() {
    let check = || {
        let vocabulary = single_bytes();
        for input in EXTREMES.iter().filter(|input| !input.is_heavy) {
            for &form in input.forms {
                let compiled = form.compile(&form.wrap((input.text)()), &vocabulary);
                let output = bytes(&form.output(&(input.output)()));
                let outcome = compiled.and_then(|compiled| follow(&compiled, &output));
                assert!(input.allows(&outcome), "{} as {form:?}: {outcome:?}", input.name);
            }
        }
    };
    thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_request_that_passes_a_limit_fails_alone() {
    let constants = list(5000, ",", |n| n);
    let costly = format!(r#"{{"properties": {{"a": {{"items": {{"enum": [{constants}]}}}}}}}}"#);
    let cases: [(_, &str, GrammarOptions, _, &str, &str); 6] = [
        (
            GrammarKind::JsonSchema,
            r#"{"uniqueItems": true}"#,
            options_with(|limits| limits.matcher_bytes = 20_000),
            "matcher_bytes",
            &format!("[{}]", list(200, ",", |n| format!("[{n}]"))),
            "[[1],[2]]",
        ),
        (
            GrammarKind::Gbnf,
            r#"root ::= "(" root ")" | "x""#,
            options_with(|limits| limits.matcher_bytes = 20_000),
            "matcher_bytes",
            &"(".repeat(2000),
            "((x))",
        ),
        (
            GrammarKind::JsonSchema,
            &costly,
            options_with(|limits| limits.step_work = 2000),
            "step_work",
            r#"{"a":[1]}"#,
            r#"{"a":1,"b":[2]}"#,
        ),
        (
            GrammarKind::JsonSchema,
            r#"{"uniqueItems": true}"#,
            options_with(|limits| limits.compared_items = 3),
            "compared_items",
            "[1,2,3,4,5]",
            r#"[1,"a",2,"b",3]"#,
        ),
        (
            GrammarKind::Lark,
            "start: %json {}",
            options_with(|limits| limits.nesting = 5),
            "nesting",
            "[[[[[[]]]]]]",
            "[[[[[]]]]]",
        ),
        (
            GrammarKind::Gbnf,
            r#"root ::= "a" | "a" root root "a"? "b"?"#,
            options_with(|limits| limits.parser_items = 300),
            "parser_items",
            &"a".repeat(2000),
            "aaab",
        ),
    ];
    for (kind, grammar, options, limit, failing, passing) in cases {
        let compiled =
            Grammar::from_text(kind, grammar, &options).unwrap().compile(&single_bytes()).unwrap();
        let (start, rest) = passing.split_at(2);
        let mut neighbour = compiled.matcher();
        assert!(bytes(start).into_iter().all(|token| neighbour.accept_token(token).unwrap()));
        for _ in 0..2 {
            let error = follow(&compiled, &bytes(failing)).expect_err(limit);
            assert_eq!(error.limit(), Some(limit));
        }
        assert!(bytes(rest).into_iter().all(|token| neighbour.accept_token(token).unwrap()));
        assert!(neighbour.is_complete() && accepts(&compiled, passing), "{limit}");
    }
}
