//! Fast masks against naive ones, for every kind of grammar.

use maskwright::{ErrorKind, Matcher, Result, TokenId, TokenMask};

use crate::Choices;
use crate::common::reference::{Reference, assert_same, lacks_a_byte, pick, walk};
use crate::generate::grammars::grammar;
use crate::generate::vocabularies::pieces;
use crate::notes::note;
use crate::walks::unless_refused;

const STEPS: usize = 24;

/// A generated grammar with a vocabulary of pieces of its own texts.
pub fn masks(_: &[u8], choices: &mut Choices) -> Result<()> {
    let names_tokens = choices.one_in(3);
    let Some(grammar) = unless_refused(grammar(choices, names_tokens))? else { return Ok(()) };
    let Some(vocabulary) = unless_refused(pieces(&grammar, names_tokens, choices))? else {
        return Ok(());
    };
    let compiled = grammar.compile(&vocabulary)?;
    note("compiled");
    if choices.one_in(16) {
        note("precompute");
        compiled.precompute()?;
    }
    // The second walk meets stored masks.
    for _ in 0..2 {
        let drops_space = choices.one_in(4);
        note(format_args!("a walk, drops_space {drops_space}"));
        let matcher = compiled.matcher().drop_leading_space(drops_space);
        if names_tokens {
            walk_by_tokens(matcher, choices)?;
        } else {
            let reference =
                Reference::try_new(&grammar, &vocabulary)?.drop_leading_space(drops_space);
            walk(matcher, reference, choices, STEPS)?;
        }
    }
    Ok(())
}

/// Where a grammar names or counts tokens, the naive mask tries each token whole.
fn walk_by_tokens(mut matcher: Matcher, choices: &mut Choices) -> Result<()> {
    let (vocabulary, mut naive) = (matcher.vocabulary().clone(), matcher.fork());
    while !matcher.is_finished() && matcher.accepted_tokens() < STEPS {
        let mut expected = Vec::new();
        for token in 0..vocabulary.size() as TokenId {
            expected.extend((naive.count_allowed(&[token])? == 1).then_some(token));
        }
        let mut mask = TokenMask::new(vocabulary.size());
        match matcher.fill_mask(mask.words_mut()) {
            Err(error) if error.kind() == ErrorKind::NoToken => {
                assert!(expected.is_empty() && lacks_a_byte(&vocabulary), "{error}");
                break;
            }
            filled => filled?,
        }
        assert_same(&mask, &expected, &vocabulary, "here");
        let token = pick(&expected, &vocabulary, choices);
        let text = vocabulary.text(token).unwrap_or_default();
        note(format_args!("token {token} \"{}\"", text.escape_ascii()));
        assert!(matcher.accept_token(token)? && naive.accept_token(token)?);
    }
    Ok(())
}
