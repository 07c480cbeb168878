//! The sampler beside a full sort, `candle`'s sampler and one vectorised softmax pass.

use std::f32::consts::{LN_2, LOG2_E, TAU};
use std::hint::black_box;
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use anyhow::Result;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use maskwright::{Sampler, SamplerOptions, TokenId, apply_mask, simd_path};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::clock::Clock;

/// The size of Llama 3's vocabulary. It is a multiple of 32, so the baselines need no tail loop.
const TOKENS: usize = 128_256;
const TEMPERATURE: f32 = 0.8;
const TOP_P: f32 = 0.9;
const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_millis(20);

struct Inputs {
    rows: [(&'static str, Vec<f32>); 2],
    masks: [(&'static str, Vec<u32>); 2],
    context: Vec<TokenId>,
}

fn inputs(random: &mut Random) -> Inputs {
    let rows = [("realistic", realistic_logits(random)), ("flat", normal_logits(random, 0.1))];
    // The shares that are allowed inside a JSON string, and at a typical step outside one.
    let masks = [("dense", random_mask(random, 0.96)), ("sparse", random_mask(random, 0.0025))];
    let context = (0..1000).map(|_| random.random_range(0..TOKENS as u32)).collect();
    Inputs { rows, masks, context }
}

/// Writes both rows, both masks and the context, as 32-bit words in this machine's byte order.
pub fn write_inputs() -> Result<()> {
    let Inputs { rows, masks, context } = inputs(&mut Random::seed_from_u64(0));
    let logits = rows.into_iter().flat_map(|(_, row)| row).map(f32::to_bits);
    let words = logits.chain(masks.into_iter().flat_map(|(_, mask)| mask)).chain(context);
    Ok(stdout().write_all(&Vec::from_iter(words.flat_map(u32::to_ne_bytes)))?)
}

pub fn run() -> Result<()> {
    let random = &mut Random::seed_from_u64(0);
    let Inputs { rows, masks, context } = inputs(random);

    println!("{TOKENS} logits, temperature {TEMPERATURE}, top-p {TOP_P}, {} path", simd_path());
    for (row_name, logits) in &rows {
        for (mask_name, mask) in &masks {
            let times = time_samplers(logits, mask, &context, random)?;
            print_table(&format!("{row_name} logits, {mask_name} mask"), &times);
        }
    }
    for (mask_name, mask) in &masks {
        let mut logits = rows[0].1.clone();
        let mut time_with = |apply: fn(&mut [f32], &[u32])| {
            time(|| {
                apply(black_box(&mut logits), mask);
                Ok(())
            })
        };
        let times = [("ours", time_with(apply_mask)?), ("naive loop", time_with(naive_mask)?)];
        print_table(&format!("applying a {mask_name} mask"), &times);
    }
    Ok(())
}

/// For each kind of logits, the microseconds of a draw on a dense mask and of one softmax pass.
pub fn time_dense() -> Result<Vec<(&'static str, [f64; 2])>> {
    let Inputs { rows, masks: [(_, dense), _], context } = inputs(&mut Random::seed_from_u64(0));
    let both = |logits| Ok([time_ours(&options(), logits, &dense, &context)?, time_pass(logits)?]);
    rows.iter().map(|(name, logits)| both(logits).map(|times| (*name, times))).collect()
}

fn options() -> SamplerOptions {
    SamplerOptions::new().temperature(TEMPERATURE).top_p(TOP_P).seed(0)
}

fn time_ours(
    options: &SamplerOptions,
    logits: &[f32],
    mask: &[u32],
    context: &[TokenId],
) -> Result<f64> {
    let (prompt, output) = context.split_at(context.len() * 3 / 4);
    let mut sampler = Sampler::new(options, prompt)?;
    output.iter().for_each(|&token| sampler.accept(token));
    time(|| Ok(sampler.sample(black_box(logits), Some(mask))?))
}

fn time_pass(logits: &[f32]) -> Result<f64> {
    let level = Level::new();
    time(|| Ok(dispatch!(level, simd => max_and_exp_sum(simd, black_box(logits)))))
}

fn time_samplers(
    logits: &[f32],
    mask: &[u32],
    context: &[TokenId],
    random: &mut Random,
) -> Result<Vec<(&'static str, f64)>> {
    let time_ours = |options| time_ours(&options, logits, mask, context);
    let penalised = options().repetition_penalty(1.1).frequency_penalty(0.1).presence_penalty(0.1);
    // The peers get their logits already masked, so their times leave that step out.
    let mut masked = logits.to_vec();
    apply_mask(&mut masked, mask);
    let mut sorted = Vec::new();
    let full_sort = || Ok(sort_and_draw(black_box(&masked), &mut sorted, random));
    Ok(vec![
        ("ours", time_ours(options())?),
        ("ours, penalties over 1,000 tokens", time_ours(penalised)?),
        ("ours, top-k 40", time_ours(options().top_k(40))?),
        ("one max and exp-sum pass, widest path", time_pass(logits)?),
        ("softmax and a full sort", time(full_sort)?),
        #[cfg(feature = "candle")]
        ("candle", time_candle(&masked)?),
    ])
}

#[cfg(feature = "candle")]
fn time_candle(logits: &[f32]) -> Result<f64> {
    use candle_transformers::generation::LogitsProcessor;

    let logits = candle_core::Tensor::new(logits, &candle_core::Device::Cpu)?;
    let mut sampler = LogitsProcessor::new(0, Some(TEMPERATURE.into()), Some(TOP_P.into()));
    time(|| Ok(sampler.sample(&logits)?))
}

/// Microseconds a call: the median of several rounds' means, so that repeated draws count.
fn time<T>(mut call: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut means = [0.0; ROUNDS];
    for mean in &mut means {
        let (start, mut calls) = (Instant::now(), 0.0);
        let (result, elapsed) = Clock::new().time(|| {
            while start.elapsed() < ROUND || calls == 0.0 {
                black_box(call()?);
                calls += 1.0;
            }
            anyhow::Ok(())
        });
        result?;
        *mean = elapsed.as_secs_f64() * 1e6 / calls;
    }
    means.sort_by(f64::total_cmp);
    Ok(means[ROUNDS / 2])
}

/// The first of `times` is the one that the others are compared with.
fn print_table(title: &str, times: &[(&str, f64)]) {
    println!("\n{title:<42}{:>10}{:>10}", "µs", "× ours");
    for (name, micros) in times {
        println!("  {name:<40}{micros:>10.1}{:>10.2}", micros / times[0].1);
    }
}

fn normal_logits(random: &mut Random, deviation: f32) -> Vec<f32> {
    let mut normal = || {
        let (radius, turn): (f32, f32) = random.random();
        (-2.0 * (1.0 - radius).ln()).sqrt() * (turn * TAU).cos()
    };
    (0..TOKENS).map(|_| normal() * deviation).collect()
}

/// The shape of a language model's logits: a normal bulk, and a head that falls off by Zipf's law.
fn realistic_logits(random: &mut Random) -> Vec<f32> {
    let mut logits = normal_logits(random, 2.5);
    for rank in 1..=200u8 {
        logits[random.random_range(0..TOKENS)] = 20.0 - 1.3 * f32::from(rank).ln();
    }
    logits
}

fn random_mask(random: &mut Random, density: f64) -> Vec<u32> {
    let mut word = || (0..32).map(|bit| u32::from(random.random_bool(density)) << bit).sum();
    (0..TOKENS / 32).map(|_| word()).collect()
}

fn naive_mask(logits: &mut [f32], mask: &[u32]) {
    for (token, logit) in logits.iter_mut().enumerate() {
        if mask[token / 32] >> (token % 32) & 1 == 0 {
            *logit = f32::NEG_INFINITY;
        }
    }
}

fn sort_and_draw(logits: &[f32], sorted: &mut Vec<(f32, TokenId)>, random: &mut Random) -> TokenId {
    let max = logits.iter().copied().fold(f32::MIN, f32::max);
    sorted.clear();
    sorted.extend(logits.iter().map(|logit| ((logit - max) / TEMPERATURE).exp()).zip(0..));
    let total: f32 = sorted.iter().map(|&(weight, _)| weight).sum();
    sorted.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    // The first token at which the running sum reaches `target`, and that sum.
    let reach = |target: f32| {
        let mut sum = 0.0;
        let found = sorted.iter().find(|(weight, _)| {
            sum += weight;
            sum >= target
        });
        (found.unwrap_or(&sorted[0]).1, sum)
    };
    reach(reach(total * TOP_P).1 * random.random::<f32>()).0
}

/// The least that a softmax must do. Unlike the library's kernels, it is free to fuse multiplies.
#[inline(always)]
fn max_and_exp_sum<S: Simd>(simd: S, logits: &[f32]) -> f32 {
    let vectors = logits.as_chunks::<16>().0;
    let mut maxima = [f32x16::splat(simd, f32::MIN); 2];
    for [first, second] in vectors.as_chunks::<2>().0 {
        maxima[0] = maxima[0].max(f32x16::load_array_ref(simd, first));
        maxima[1] = maxima[1].max(f32x16::load_array_ref(simd, second));
    }
    let offset = -maxima[0].max(maxima[1]).reduce_max() * LOG2_E;
    let (rounder, mut sum) = ((3 << 22) as f32, f32x16::splat(simd, 0.0));
    for logits in vectors {
        let x = f32x16::load_array_ref(simd, logits).mul_add(LOG2_E, offset).max(-125.0);
        let rounded = x + rounder;
        let f = x - (rounded - rounder);
        let power = f.mul_add(0.001_333, 0.009_618).mul_add(f, 0.055_504).mul_add(f, 0.240_227);
        let power = power.mul_add(f, LN_2).mul_add(f, 1.0);
        sum += f32x16::from_bits(power.to_bits() + (rounded.to_bits() << 23));
    }
    sum.reduce_sum()
}
