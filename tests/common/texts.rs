//! Checks of whole texts against a grammar, byte by byte, and of a grammar's refusal.

use maskwright::{ErrorKind, Grammar, Matcher, Place, Result};

use super::vocabularies::single_bytes;

pub fn matcher(grammar: &Grammar) -> Matcher {
    grammar.compile(&single_bytes()).unwrap().matcher()
}

pub fn accepts(matcher: &mut Matcher, text: &str) -> bool {
    matcher.reset();
    text.bytes().all(|byte| matcher.accept_token(byte.into()).unwrap()) && matcher.is_complete()
}

#[track_caller]
pub fn check(grammar: &Grammar, accept: &[&str], reject: &[&str]) {
    let matcher = &mut matcher(grammar);
    for text in accept {
        assert!(accepts(matcher, text), "{text:?} is refused");
    }
    for text in reject {
        assert!(!accepts(matcher, text), "{text:?} is accepted");
    }
}

#[track_caller]
pub fn refused(
    grammar: Result<Grammar>,
    kind: ErrorKind,
    (line, column): (usize, usize),
    words: &str,
) {
    let error = grammar.unwrap_err();
    assert_eq!(
        (error.kind(), error.place()),
        (kind, Some(&Place::Text { line, column })),
        "{error}"
    );
    assert!(error.cause().contains(words), "{error}");
}
