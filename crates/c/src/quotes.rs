//! Verbatim quotes from a document.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maskwright::{Limits, Quotes};

use crate::arguments::{given, terminated, text};
use crate::grammar::mw_grammar;
use crate::limits::mw_limits;
use crate::options::{mw_grammar_options, update_options};
use crate::status::{Failure, free, handle, mw_status, status};

/// The spans of one document.
pub struct mw_quotes(Quotes);

/// The spans of `document` that `regex` matches as a whole, or all if that is NULL. `limits` may be
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_quotes_new(
    document: *const c_char,
    length: usize,
    regex: *const c_char,
    limits: Option<&mw_limits>,
) -> Option<Box<mw_quotes>> {
    handle(|| {
        // SAFETY: the caller vouches for the text.
        let document = unsafe { text(document, length, "document") }?;
        // SAFETY: the caller vouches for the regex.
        let regex =
            (!regex.is_null()).then(|| unsafe { terminated(regex, "regex") }).transpose()?;
        let limits = limits.map_or_else(Limits::default, |limits| limits.0.clone());
        Ok(mw_quotes(Quotes::with_limits(document, regex, &limits)?))
    })
}

/// Finds the byte of the document at which `quote` first stands. It fails if that is not a span.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_quotes_locate(
    quotes: Option<&mw_quotes>,
    quote: *const c_char,
    length: usize,
    start: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text.
        let span = given(quotes, "quotes")?.0.locate(unsafe { text(quote, length, "quote") }?);
        let span = span.ok_or_else(|| Failure::argument("quote is none of the spans".into()))?;
        given(start, "start")?.write(span.start);
        Ok(())
    })
}

/// The grammar whose whole output is one of the spans.
#[unsafe(no_mangle)]
pub extern "C" fn mw_grammar_from_quotes(quotes: Option<&mw_quotes>) -> Option<Box<mw_grammar>> {
    handle(|| Ok(mw_grammar(given(quotes, "quotes")?.0.grammar().clone())))
}

/// Binds a `format` name to `quotes`, so that a string of that format is one of the spans.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_grammar_options_add_quote_format(
    options: Option<&mut mw_grammar_options>,
    name: *const c_char,
    quotes: Option<&mw_quotes>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the name.
        let (name, quotes) = (unsafe { terminated(name, "name") }?, given(quotes, "quotes")?);
        update_options(options, |options| options.quote_format(name, &quotes.0))
    })
}

/// Frees quotes.
#[unsafe(no_mangle)]
pub extern "C" fn mw_quotes_free(quotes: Option<Box<mw_quotes>>) {
    free(quotes)
}
