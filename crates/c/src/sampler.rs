//! From logits and a mask to a token.

use std::mem::MaybeUninit;

use maskwright::{Sampler, SamplerOptions, apply_mask};

use crate::arguments::{array, buffer, given};
use crate::sampler_options::mw_sampler_options;
use crate::status::{Result, free, handle, mw_status, status};

/// Draws one request's tokens. The order is mask, logit bias, penalties, temperature, top-k, top-p,
/// min-p, draw.
pub struct mw_sampler(Sampler);

unsafe fn optional_mask<'a>(mask: *const u32, words: usize) -> Result<Option<&'a [u32]>> {
    // SAFETY: the caller vouches for the array.
    (!mask.is_null() || words > 0).then(|| unsafe { array(mask, words, "mask") }).transpose()
}

/// Writes -INFINITY over the logits that `mask` does not allow, and over those past its bits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_apply_mask(
    logits: *mut f32,
    count: usize,
    mask: *const u32,
    words: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the buffer and the array.
        let (logits, mask) =
            unsafe { (buffer(logits, count, "logits")?, optional_mask(mask, words)?) };
        apply_mask(logits, given(mask, "mask")?);
        Ok(())
    })
}

/// A sampler for the output that follows `prompt`, which only the repetition penalty reads.
/// `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_sampler_new(
    options: Option<&mw_sampler_options>,
    prompt: *const u32,
    count: usize,
) -> Option<Box<mw_sampler>> {
    handle(|| {
        // SAFETY: the caller vouches for the array.
        let prompt = unsafe { array(prompt, count, "prompt") }?;
        let defaults = SamplerOptions::new();
        Ok(mw_sampler(Sampler::new(options.map_or(&defaults, |options| &options.0), prompt)?))
    })
}

/// Draws a token that `mask` allows; NULL with 0 words allows all. NaN counts as -INFINITY. The
/// token counts towards penalties once it is accepted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_sampler_sample(
    sampler: Option<&mut mw_sampler>,
    logits: *const f32,
    count: usize,
    mask: *const u32,
    words: usize,
    token: Option<&mut MaybeUninit<u32>>,
) -> mw_status {
    status(|| {
        let (sampler, token) = (given(sampler, "sampler")?, given(token, "token")?);
        // SAFETY: the caller vouches for both arrays.
        let (logits, mask) =
            unsafe { (array(logits, count, "logits")?, optional_mask(mask, words)?) };
        token.write(sampler.0.sample(logits, mask)?);
        Ok(())
    })
}

/// Writes the `count` probabilities with which `mw_sampler_sample` would draw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_sampler_probabilities(
    sampler: Option<&mw_sampler>,
    logits: *const f32,
    count: usize,
    mask: *const u32,
    words: usize,
    probabilities: *mut f32,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for both arrays and the buffer.
        let (logits, mask, probabilities) = unsafe {
            (
                array(logits, count, "logits")?,
                optional_mask(mask, words)?,
                buffer(probabilities, count, "probabilities")?,
            )
        };
        let distribution = given(sampler, "sampler")?.0.distribution(logits, mask)?;
        probabilities.fill(0.0);
        for (token, log_probability) in distribution.log_probabilities() {
            probabilities[token as usize] = log_probability.exp();
        }
        Ok(())
    })
}

/// Adds `token` to the output that the penalties count.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_accept(sampler: Option<&mut mw_sampler>, token: u32) -> mw_status {
    status(|| given(sampler, "sampler").map(|sampler| sampler.0.accept(token)))
}

/// Takes back the last `tokens` accepted tokens. The random stream is not rewound.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_rollback(
    sampler: Option<&mut mw_sampler>,
    tokens: usize,
) -> mw_status {
    status(|| Ok(given(sampler, "sampler")?.0.rollback(tokens)?))
}

/// An independent sampler with the same output and the same random stream.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_fork(sampler: Option<&mw_sampler>) -> Option<Box<mw_sampler>> {
    handle(|| Ok(mw_sampler(given(sampler, "sampler")?.0.clone())))
}

/// Frees a sampler.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_free(sampler: Option<Box<mw_sampler>>) {
    free(sampler)
}
