//! One request's progress through a compiled grammar.

use maskwright::Matcher;

use crate::arguments::{buffer, given};
use crate::compiled::mw_compiled;
use crate::matcher_options::mw_matcher_options;
use crate::status::{Failure, free, handle, mw_status, status, value};
use crate::vocabulary::{check_id, mw_vocabulary};

/// Follows one output token by token, and says which tokens may come next.
pub struct mw_matcher(pub(crate) Matcher);

/// A matcher at the start of a new output.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_new(
    compiled: Option<&mw_compiled>,
    options: Option<&mw_matcher_options>,
) -> Option<Box<mw_matcher>> {
    handle(|| {
        let defaults = mw_matcher_options::default();
        let options = &options.unwrap_or(&defaults).0;
        Ok(mw_matcher(given(compiled, "compiled")?.0.matcher_with(options)?))
    })
}

/// A new handle to this matcher's vocabulary.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_vocabulary(
    matcher: Option<&mw_matcher>,
) -> Option<Box<mw_vocabulary>> {
    handle(|| Ok(mw_vocabulary(given(matcher, "matcher")?.0.vocabulary().clone())))
}

/// The number of 32-bit words in this matcher's masks.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_mask_words(matcher: Option<&mw_matcher>) -> usize {
    value(|| Ok(given(matcher, "matcher")?.0.vocabulary().mask_words()))
}

/// Writes the allowed tokens into `mask`, and clears the words past the vocabulary's. After
/// end-of-sequence, only end-of-sequence is allowed. If it fails, do not use the mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_mask(
    matcher: Option<&mut mw_matcher>,
    mask: *mut u32,
    words: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let mask = unsafe { buffer(mask, words, "mask") }?;
        Ok(given(matcher, "matcher")?.0.fill_mask(mask)?)
    })
}

/// Steps over `token`. Returns MW_REFUSED, and changes nothing, if it is not allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_accept(matcher: Option<&mut mw_matcher>, token: u32) -> mw_status {
    status(|| {
        let matcher = &mut given(matcher, "matcher")?.0;
        if matcher.accept_token(token)? {
            return Ok(());
        }
        check_id(matcher.vocabulary(), token)?;
        let position = matcher.accepted_tokens();
        let message = format!("token {token} is not allowed at position {position}");
        Err(Failure::new(mw_status::MW_REFUSED, &message))
    })
}

/// Takes back the last `tokens` accepted tokens.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_rollback(
    matcher: Option<&mut mw_matcher>,
    tokens: usize,
) -> mw_status {
    status(|| Ok(given(matcher, "matcher")?.0.rollback(tokens)?))
}

/// Goes back to the start.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_reset(matcher: Option<&mut mw_matcher>) -> mw_status {
    status(|| given(matcher, "matcher").map(|matcher| matcher.0.reset()))
}

/// An independent matcher at the same point, with the same tokens to roll back.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_fork(matcher: Option<&mw_matcher>) -> Option<Box<mw_matcher>> {
    handle(|| Ok(mw_matcher(given(matcher, "matcher")?.0.fork())))
}

/// Whether the text so far is valid, so that end-of-sequence is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_complete(matcher: Option<&mut mw_matcher>) -> bool {
    value(|| Ok(given(matcher, "matcher")?.0.try_is_complete()?))
}

/// Whether end-of-sequence has been accepted.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_is_finished(matcher: Option<&mw_matcher>) -> bool {
    value(|| Ok(given(matcher, "matcher")?.0.is_finished()))
}

/// The number of tokens accepted, end-of-sequence included.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_accepted_tokens(matcher: Option<&mw_matcher>) -> usize {
    value(|| Ok(given(matcher, "matcher")?.0.accepted_tokens()))
}

/// Whether some accepted token was chosen from a mask that the budget had narrowed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_budget_shaped(matcher: Option<&mw_matcher>) -> bool {
    value(|| Ok(given(matcher, "matcher")?.0.budget_shaped()))
}

/// Whether `mw_matcher_options_set_end_repetition` has led the text out of a loop.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_repetition_ended(matcher: Option<&mw_matcher>) -> bool {
    value(|| Ok(given(matcher, "matcher")?.0.repetition_ended()))
}

/// Frees a matcher.
#[unsafe(no_mangle)]
pub extern "C" fn mw_matcher_free(matcher: Option<Box<mw_matcher>>) {
    free(matcher)
}
