//! Forced tokens and drafts, which look ahead and leave the matcher where it is.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use crate::arguments::{array, buffer, copy_out, given};
use crate::matcher::mw_matcher;
use crate::status::{mw_status, status};

/// Copies the bytes that every valid text has next, with no NUL after them. `count` is set even if
/// `capacity` is too small; 4,096 is always enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_forced_bytes(
    matcher: Option<&mut mw_matcher>,
    bytes: *mut c_char,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let bytes = unsafe { buffer(bytes.cast::<u8>(), capacity, "bytes") }?;
        copy_out(&given(matcher, "matcher")?.0.forced_bytes()?, bytes, count)
    })
}

/// Copies the tokens that must come next, which the caller still has to accept. `count` is set even
/// if `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_forced_tokens(
    matcher: Option<&mut mw_matcher>,
    tokens: *mut u32,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer.
        let tokens = unsafe { buffer(tokens, capacity, "tokens") }?;
        copy_out(&given(matcher, "matcher")?.0.forced_tokens()?, tokens, count)
    })
}

/// Counts the tokens from the start of `draft` that are allowed, one after the other. In any draft,
/// an id past the vocabulary is a token that is not allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_count_allowed(
    matcher: Option<&mut mw_matcher>,
    draft: *const u32,
    count: usize,
    allowed: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the array.
        let draft = unsafe { array(draft, count, "draft") }?;
        given(allowed, "allowed")?.write(given(matcher, "matcher")?.0.count_allowed(draft)?);
        Ok(())
    })
}

/// Also fills `count + 1` masks of equal length, `total_words` in all: row i is the mask after i
/// tokens of the draft. The rows past the allowed tokens are cleared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_draft_masks(
    matcher: Option<&mut mw_matcher>,
    draft: *const u32,
    count: usize,
    masks: *mut u32,
    total_words: usize,
    allowed: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        let (matcher, allowed) = (given(matcher, "matcher")?, given(allowed, "allowed")?);
        // SAFETY: the caller vouches for the array and the buffer.
        let (draft, masks) =
            unsafe { (array(draft, count, "draft")?, buffer(masks, total_words, "masks")?) };
        allowed.write(matcher.0.fill_draft_masks(draft, masks)?);
        Ok(())
    })
}

/// The same for a tree of `count` nodes. `parents[i]` is the earlier node that `tokens[i]` follows,
/// or is negative if it comes first. Row 0 is the mask before any node, and row i + 1 that after
/// node i. `allowed[i]` becomes whether node i is allowed, with all that lead to it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_matcher_fill_tree_masks(
    matcher: Option<&mut mw_matcher>,
    tokens: *const u32,
    parents: *const i32,
    count: usize,
    masks: *mut u32,
    total_words: usize,
    allowed: *mut bool,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for both arrays and both buffers.
        let (tokens, parents, masks, allowed) = unsafe {
            (
                array(tokens, count, "tokens")?,
                array(parents, count, "parents")?,
                buffer(masks, total_words, "masks")?,
                buffer(allowed.cast::<MaybeUninit<bool>>(), count, "allowed")?,
            )
        };
        let parents: Vec<_> = parents.iter().map(|&parent| usize::try_from(parent).ok()).collect();
        let verdicts = given(matcher, "matcher")?.0.fill_tree_masks(tokens, &parents, masks)?;
        for (slot, verdict) in allowed.iter_mut().zip(verdicts) {
            slot.write(verdict);
        }
        Ok(())
    })
}
