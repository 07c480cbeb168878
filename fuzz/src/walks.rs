//! What must hold for any grammar that compiles, with no reference for its texts.

use maskwright::{ErrorKind, Grammar, Matcher, Result, TokenId};
use rand::RngExt;

use crate::Choices;
use crate::common::reference::pick;
use crate::generate::vocabularies::FIXED;
use crate::notes::note;

/// The value, or nothing if the grammar is refused as it may be. Any other error is passed on.
pub fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    use ErrorKind::{Invalid, Unsatisfiable, Unsupported};
    match result {
        Err(error) if matches!(error.kind(), Invalid | Unsupported | Unsatisfiable) => {
            assert!(!error.cause().is_empty());
            note(format_args!("refused: {error}"));
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// The fewest tokens that `max_tokens` takes, if it takes any number.
pub fn needed_tokens(matcher: &Matcher) -> Result<Option<usize>> {
    let error = matcher.fork().max_tokens(0).expect_err("end-of-sequence is a token");
    match error.kind() {
        ErrorKind::Budget => Ok(error.needed_tokens()),
        ErrorKind::Banned => Ok(None),
        _ => Err(error),
    }
}

/// Walks a grammar that was read from text, freely and then under a budget, which shows that a text
/// can be finished. Returns the texts that were.
pub fn explore(grammar: Result<Grammar>, choices: &mut Choices) -> Result<Vec<Vec<u8>>> {
    let Some(grammar) = unless_refused(grammar)? else { return Ok(Vec::new()) };
    grammar.warnings().iter().for_each(note);
    let Some(compiled) = unless_refused(grammar.compile(&FIXED))? else { return Ok(Vec::new()) };
    note("compiled");
    let mut texts = Vec::from_iter(walk(compiled.matcher(), 24, choices)?);
    if choices.one_in(2)
        && let Some(needed) = needed_tokens(&compiled.matcher())?.filter(|&needed| needed < 60)
    {
        let budget = needed + choices.random_range(0..12);
        note(format_args!("budget: {budget}"));
        let text = walk(compiled.matcher().max_tokens(budget)?, budget, choices)?;
        texts.push(text.expect("a walk ends within its budget"));
    }
    Ok(texts)
}

/// The vocabulary has every byte, so no mask may be empty.
fn walk(mut matcher: Matcher, steps: usize, choices: &mut Choices) -> Result<Option<Vec<u8>>> {
    let mut text = Vec::new();
    for _ in 0..steps {
        let mask = matcher.mask()?;
        let allowed: Vec<_> = mask.allowed().collect();
        for _ in 0..4 {
            let other = choices.random_range(0..FIXED.size() as TokenId);
            assert_eq!(matcher.count_allowed(&[other])? == 1, mask.allows(other), "token {other}");
        }
        let token = pick(&allowed, &FIXED, choices);
        let bytes = FIXED.text(token).unwrap_or_default();
        note(format_args!("token {token} \"{}\"", bytes.escape_ascii()));
        assert!(matcher.accept_token(token)?, "an allowed token is refused");
        if matcher.is_finished() {
            return Ok(Some(text));
        }
        text.extend(bytes);
    }
    Ok(None)
}
