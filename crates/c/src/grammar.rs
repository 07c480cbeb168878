//! Grammars from their texts.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{Grammar, GrammarOptions};

use crate::arguments::{buffer, copy_out, given, text, text_list};
use crate::options::mw_grammar_options;
use crate::status::{Result, c_string, free, handle, mw_status, status};

/// A parsed and checked grammar, independent of any vocabulary.
pub struct mw_grammar(pub(crate) Grammar);

pub(crate) fn with_options(
    options: Option<&mw_grammar_options>,
    build: impl FnOnce(&GrammarOptions) -> Result<Grammar>,
) -> Option<Box<mw_grammar>> {
    handle(|| build(options.map_or(&GrammarOptions::new(), |options| &options.0)).map(mw_grammar))
}

/// The JSON texts that satisfy a JSON Schema. The schema "true" gives any JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_json_schema(
    schema: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the text.
        Ok(Grammar::from_json_schema_with(unsafe { text(schema, length, "schema") }?, options)?)
    })
}

/// The texts that a regex matches as a whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_regex(
    regex: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the text.
        Ok(Grammar::from_regex_with(unsafe { text(regex, length, "regex") }?, options)?)
    })
}

/// The texts of the rule `root` in a GBNF grammar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_gbnf(
    grammar: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the text.
        Ok(Grammar::from_gbnf_with(unsafe { text(grammar, length, "grammar") }?, options)?)
    })
}

/// The texts of the rule `start` in a Lark grammar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_lark(
    grammar: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the text.
        Ok(Grammar::from_lark_with(unsafe { text(grammar, length, "grammar") }?, options)?)
    })
}

/// The texts of a structural tag, in either of XGrammar's forms.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_structural_tag(
    tag: *const c_char,
    length: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the text.
        Ok(Grammar::from_structural_tag_with(unsafe { text(tag, length, "tag") }?, options)?)
    })
}

/// Exactly one of these texts. No character in them has a special meaning.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_from_choices(
    choices: *const *const c_char,
    lengths: *const usize,
    count: usize,
    options: Option<&mw_grammar_options>,
) -> Option<Box<mw_grammar>> {
    with_options(options, |options| {
        // SAFETY: the caller vouches for the list.
        let choices = unsafe { text_list(choices, lengths, count, "choices") }?;
        Ok(Grammar::from_choices_with(choices, options)?)
    })
}

/// Copies the warnings, one a line, and a NUL. `count` includes the NUL, and is set even if
/// `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_warnings(
    grammar: Option<&mw_grammar>,
    lines: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let lines = unsafe { buffer(lines.cast::<u8>(), capacity, "lines") }?;
        let warnings = given(grammar, "grammar")?.0.warnings();
        let line = |warning: &maskwright::Warning| warning.to_string().replace('\n', "\\n") + "\n";
        let text = c_string(&warnings.iter().map(line).collect::<String>());
        copy_out(text.as_bytes_with_nul(), lines, count)
    })
}

/// Frees a grammar.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_free(grammar: Option<Box<mw_grammar>>) {
    free(grammar)
}
