//! What a caller can choose about sampling.

use std::mem;

use maskwright::SamplerOptions;

use crate::arguments::given;
use crate::status::{free, handle, mw_status, status};

/// Settings for samplers. `mw_sampler_new` checks their ranges.
pub struct mw_sampler_options(pub(crate) SamplerOptions);

fn update(
    options: Option<&mut mw_sampler_options>,
    change: impl FnOnce(SamplerOptions) -> SamplerOptions,
) -> mw_status {
    status(|| {
        let options = &mut given(options, "options")?.0;
        *options = change(mem::take(options));
        Ok(())
    })
}

/// The defaults, which draw from the model's own distribution.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_new() -> Option<Box<mw_sampler_options>> {
    handle(|| Ok(mw_sampler_options(SamplerOptions::new())))
}

/// Divides the logits. At least 0, which always takes the likeliest token. Default: 1.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_temperature(
    options: Option<&mut mw_sampler_options>,
    temperature: f32,
) -> mw_status {
    update(options, |options| options.temperature(temperature))
}

/// Keeps the `k` likeliest allowed tokens. Default: 0, which keeps all.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_top_k(
    options: Option<&mut mw_sampler_options>,
    k: usize,
) -> mw_status {
    update(options, |options| options.top_k(k))
}

/// Keeps the fewest tokens whose probabilities reach `p`. From 0 to 1. Default: 1.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_top_p(
    options: Option<&mut mw_sampler_options>,
    p: f32,
) -> mw_status {
    update(options, |options| options.top_p(p))
}

/// Keeps the tokens that are at least `p` times as likely as the best. From 0 to 1. Default: 0.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_min_p(
    options: Option<&mut mw_sampler_options>,
    p: f32,
) -> mw_status {
    update(options, |options| options.min_p(p))
}

/// Adds `bias`, which is finite or -INFINITY, to the logit of `token`.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_logit_bias(
    options: Option<&mut mw_sampler_options>,
    token: u32,
    bias: f32,
) -> mw_status {
    update(options, |options| options.logit_bias(token, bias))
}

/// Scales down the tokens of the prompt and the output. Above 0. Default: 1.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_repetition_penalty(
    options: Option<&mut mw_sampler_options>,
    penalty: f32,
) -> mw_status {
    update(options, |options| options.repetition_penalty(penalty))
}

/// Is taken from a logit for each time that its token is in the output. From -2 to 2. Default: 0.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_frequency_penalty(
    options: Option<&mut mw_sampler_options>,
    penalty: f32,
) -> mw_status {
    update(options, |options| options.frequency_penalty(penalty))
}

/// Is taken from the logit of each token that is in the output. From -2 to 2. Default: 0.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_presence_penalty(
    options: Option<&mut mw_sampler_options>,
    penalty: f32,
) -> mw_status {
    update(options, |options| options.presence_penalty(penalty))
}

/// Makes the draws repeatable. Default: a new random seed for each sampler.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_set_seed(
    options: Option<&mut mw_sampler_options>,
    seed: u64,
) -> mw_status {
    update(options, |options| options.seed(seed))
}

/// Frees options.
#[unsafe(no_mangle)]
pub extern "C" fn mw_sampler_options_free(options: Option<Box<mw_sampler_options>>) {
    free(options)
}
