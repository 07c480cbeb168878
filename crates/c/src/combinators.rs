//! Grammars from other grammars.

use std::ffi::c_char;

use maskwright::Grammar;

use crate::arguments::{array, given, terminated, text, text_list};
use crate::grammar::mw_grammar;
use crate::status::{Result, handle};

unsafe fn parts(grammars: *const Option<&mw_grammar>, count: usize) -> Result<Vec<Grammar>> {
    // SAFETY: the caller vouches for the array.
    let grammars = unsafe { array(grammars, count, "grammars") }?;
    let part =
        |index: usize| Ok(given(grammars[index], format_args!("grammars[{index}]"))?.0.clone());
    (0..count).map(part).collect()
}

/// Exactly this text. It never matches a control token.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_literal(
    literal: *const c_char,
    length: usize,
) -> Option<Box<mw_grammar>> {
    // SAFETY: the caller vouches for the text.
    handle(|| Ok(mw_grammar(Grammar::literal(unsafe { text(literal, length, "literal") }?))))
}

/// The control token of this name, or else the one token with this text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_control_token(name: *const c_char) -> Option<Box<mw_grammar>> {
    // SAFETY: the caller vouches for the name.
    handle(|| Ok(mw_grammar(Grammar::control_token(unsafe { terminated(name, "name") }?))))
}

/// Any text up to the first `marker`, and that marker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_text_until(
    marker: *const c_char,
    length: usize,
) -> Option<Box<mw_grammar>> {
    // SAFETY: the caller vouches for the text.
    handle(|| Ok(mw_grammar(Grammar::text_until(unsafe { text(marker, length, "marker") }?)?)))
}

/// Any text, in which each trigger is followed by a text of its grammar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_triggered(
    triggers: *const *const c_char,
    lengths: *const usize,
    grammars: *const Option<&mw_grammar>,
    count: usize,
) -> Option<Box<mw_grammar>> {
    handle(|| {
        // SAFETY: the caller vouches for both lists.
        let (triggers, parts) =
            unsafe { (text_list(triggers, lengths, count, "triggers")?, parts(grammars, count)?) };
        Ok(mw_grammar(Grammar::triggered(triggers.into_iter().zip(parts))?))
    })
}

/// A text of each grammar, one after the other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_sequence(
    grammars: *const Option<&mw_grammar>,
    count: usize,
) -> Option<Box<mw_grammar>> {
    // SAFETY: the caller vouches for the array.
    handle(|| Ok(mw_grammar(Grammar::sequence(unsafe { parts(grammars, count) }?)?)))
}

/// A text of any one of the grammars.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_choice(
    grammars: *const Option<&mw_grammar>,
    count: usize,
) -> Option<Box<mw_grammar>> {
    // SAFETY: the caller vouches for the array.
    handle(|| Ok(mw_grammar(Grammar::choice(unsafe { parts(grammars, count) }?)?)))
}

/// From `min` to `max` texts of the grammar. UINT64_MAX is no upper bound.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_repeat(
    grammar: Option<&mw_grammar>,
    min: u64,
    max: u64,
) -> Option<Box<mw_grammar>> {
    let max = (max != u64::MAX).then_some(max);
    handle(|| Ok(mw_grammar(given(grammar, "grammar")?.0.repeat(min, max)?)))
}

/// The texts of both grammars, which must be regular.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_intersection(
    first: Option<&mw_grammar>,
    second: Option<&mw_grammar>,
) -> Option<Box<mw_grammar>> {
    handle(|| Ok(mw_grammar(given(first, "first")?.0.intersection(&given(second, "second")?.0)?)))
}

/// All texts but those of the grammar, which must be regular.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_complement(grammar: Option<&mw_grammar>) -> Option<Box<mw_grammar>> {
    handle(|| Ok(mw_grammar(given(grammar, "grammar")?.0.complement()?)))
}
