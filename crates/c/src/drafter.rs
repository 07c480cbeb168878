//! Drafts for speculative decoding, made with no model.

use std::mem::MaybeUninit;

use maskwright::{Drafter, Drafts};

use crate::arguments::{array, buffer, copy_out, given};
use crate::matcher::mw_matcher;
use crate::status::{free, handle, mw_status, status};

/// Guesses the next tokens of outputs. It learns a model's whitespace and order of keys, and never
/// a value. Once it is set up, any number of threads can use it.
pub struct mw_drafter(Drafter);

/// Proposes the drafts of one request. It reads the accepted tokens from the matcher.
pub struct mw_drafts(Drafts);

/// A drafter that has learned nothing yet.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafter_new() -> Option<Box<mw_drafter>> {
    handle(|| Ok(mw_drafter(Drafter::new())))
}

/// The most tokens in a draft, up to 1,024. Default: 8.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafter_set_max_tokens(
    drafter: Option<&mut mw_drafter>,
    tokens: usize,
) -> mw_status {
    update(drafter, |drafter| drafter.max_tokens(tokens))
}

/// What one more token adds to a forward pass, as a share of a pass over one token. From 0 to 1.
/// Default: 0.1, which suits a CPU.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafter_set_token_cost(
    drafter: Option<&mut mw_drafter>,
    share: f32,
) -> mw_status {
    update(drafter, |drafter| drafter.token_cost(share))
}

fn update(
    drafter: Option<&mut mw_drafter>,
    change: impl FnOnce(Drafter) -> maskwright::Result<Drafter>,
) -> mw_status {
    status(|| {
        let drafter = &mut given(drafter, "drafter")?.0;
        *drafter = change(drafter.clone())?;
        Ok(())
    })
}

/// Frees a drafter. The drafts that it has started stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafter_free(drafter: Option<Box<mw_drafter>>) {
    free(drafter)
}

/// The drafts of one request, whose output `matcher` follows. They copy from `prompt`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_drafts_new(
    drafter: Option<&mw_drafter>,
    matcher: Option<&mw_matcher>,
    prompt: *const u32,
    count: usize,
) -> Option<Box<mw_drafts>> {
    handle(|| {
        // SAFETY: the caller vouches for the array.
        let prompt = unsafe { array(prompt, count, "prompt") }?;
        Ok(mw_drafts(given(drafter, "drafter")?.0.start(&given(matcher, "matcher")?.0, prompt)))
    })
}

/// Writes at most `capacity` tokens that are likely to come next, and sets `count`. `matcher` allows
/// them, and stays where it is. `rows` is the number of requests that share the forward pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_drafts_propose(
    drafts: Option<&mut mw_drafts>,
    matcher: Option<&mut mw_matcher>,
    rows: usize,
    tokens: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let tokens = unsafe { buffer(tokens, capacity, "tokens") }?;
        let (drafts, matcher) = (given(drafts, "drafts")?, given(matcher, "matcher")?);
        copy_out(&drafts.0.propose_in_batch(&mut matcher.0, capacity, rows)?, tokens, count)
    })
}

/// Learns from the tokens accepted since the last proposal. Call it at the end of the output.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafts_learn(
    drafts: Option<&mut mw_drafts>,
    matcher: Option<&mw_matcher>,
) -> mw_status {
    status(|| Ok(given(drafts, "drafts")?.0.learn(&given(matcher, "matcher")?.0)?))
}

/// Frees a request's drafts.
#[unsafe(no_mangle)]
pub extern "C" fn mw_drafts_free(drafts: Option<Box<mw_drafts>>) {
    free(drafts)
}
