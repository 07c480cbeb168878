//! The C API, with null handles, bad UTF-8, buffers of the wrong size and numbers out of range.
//!
//! Every unsafe function here only calls the API, with pointers from [`arguments`] or from live
//! vectors, each valid for the length that goes with it.

#![allow(unsafe_op_in_unsafe_fn)]

mod arguments;
mod setup;

use std::mem::MaybeUninit;

use maskwright::Result;
use maskwright_c::*;
use rand::RngExt;

use crate::Choices;
use crate::notes::note;
use arguments::{Buffer, made, number, succeeded};

const GUARD: u32 = 0xA5A5_A5A5;

/// One request, from its vocabulary to its last token.
pub fn c_api(_: &[u8], choices: &mut Choices) -> Result<()> {
    // SAFETY: see the top of this file.
    unsafe {
        let (mut matcher, mut sampler) = (setup::matcher(choices), setup::sampler(choices));
        note(if matcher.is_some() { "compiled" } else { "no matcher" });
        for _ in 0..if matcher.is_some() { 24 } else { 3 } {
            match choices.random_range(0..8) {
                0..4 => step(&mut matcher, &mut sampler, choices),
                4 | 5 => look_ahead(&mut matcher, choices),
                6 => {
                    let (before, count) = (accepted(&matcher), number(choices) as usize);
                    let is_done = succeeded(mw_matcher_rollback(matcher.as_deref_mut(), count));
                    assert_eq!(accepted(&matcher), if is_done { before - count } else { before });
                    succeeded(mw_sampler_rollback(sampler.as_deref_mut(), count));
                }
                _ => {
                    let fork = made(mw_matcher_fork(matcher.as_deref()));
                    mw_matcher_free(std::mem::replace(&mut matcher, fork));
                    let fork = made(mw_sampler_fork(sampler.as_deref()));
                    mw_sampler_free(std::mem::replace(&mut sampler, fork));
                }
            }
        }
        mw_matcher_free(matcher);
        mw_sampler_free(sampler);
    }
    Ok(())
}

fn accepted(matcher: &Option<Box<mw_matcher>>) -> usize {
    mw_matcher_accepted_tokens(matcher.as_deref())
}

unsafe fn step(
    matcher: &mut Option<Box<mw_matcher>>,
    sampler: &mut Option<Box<mw_sampler>>,
    choices: &mut Choices,
) {
    let mut mask = Buffer::new(mw_matcher_mask_words(matcher.as_deref()), GUARD, choices);
    if !succeeded(mw_matcher_fill_mask(matcher.as_deref_mut(), mask.start(), mask.length)) {
        return;
    }
    let (mut logits, words) = (Buffer::new(40, 0.5, choices), mask.length);
    let (row, count, drawn) = (logits.start(), logits.length, &mut MaybeUninit::uninit());
    let mut shares = Buffer::empty(count, 7.0);
    let (from, bits) = (sampler.as_deref(), mask.start());
    succeeded(mw_sampler_probabilities(from, row, count, bits, words, shares.start()));
    succeeded(mw_apply_mask(row, count, bits, words));
    let status = mw_sampler_sample(sampler.as_deref_mut(), row, count, bits, words, Some(drawn));
    let is_drawn = succeeded(status) && !choices.one_in(4);
    let token = if is_drawn { drawn.assume_init() } else { number(choices) as u32 };
    let word = mask.items().get(token as usize / 32);
    let is_allowed = word.is_some_and(|word| word >> (token % 32) & 1 == 1);
    assert!(is_allowed || !is_drawn, "the masked token {token} is drawn");
    note(format_args!("token {token}"));
    let status = mw_matcher_accept(matcher.as_deref_mut(), token);
    assert!(succeeded(status) == is_allowed || status == mw_status::MW_ERROR_LIMIT, "{status:?}");
    succeeded(mw_sampler_accept(sampler.as_deref_mut(), token));
}

unsafe fn look_ahead(owned: &mut Option<Box<mw_matcher>>, choices: &mut Choices) {
    let (before, words) = (accepted(owned), mw_matcher_mask_words(owned.as_deref()));
    let tokens = choices.several(0, 4, |choices| number(choices) as u32);
    let (draft, count, result) = (tokens.as_ptr(), tokens.len(), &mut MaybeUninit::uninit());
    let mut masks = Buffer::new(words * (count + 1), GUARD, choices);
    let (matcher, result) = (owned.as_deref_mut(), (!choices.one_in(16)).then_some(result));
    succeeded(match choices.random_range(0..5) {
        0 => {
            let mut bytes = Buffer::new(4, 7, choices);
            mw_matcher_forced_bytes(matcher, bytes.start(), bytes.length, result)
        }
        1 => mw_matcher_forced_tokens(matcher, masks.start(), masks.length, result),
        2 => mw_matcher_count_allowed(matcher, draft, count, result),
        3 => {
            mw_matcher_fill_draft_masks(matcher, draft, count, masks.start(), masks.length, result)
        }
        _ => {
            let parents = choices.several(count, count, |choices| choices.random_range(-2..3));
            let mut allowed = Buffer::empty(count, 7u8);
            let (rows, length, allowed) = (masks.start(), masks.length, allowed.start().cast());
            mw_matcher_fill_tree_masks(
                matcher,
                draft,
                parents.as_ptr(),
                count,
                rows,
                length,
                allowed,
            )
        }
    });
    assert_eq!(accepted(owned), before);
}
