//! Kernels that compare scores and turn them into weights.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, mask32x16};

use super::{BLOCK, Block, Kernels, LANES};

/// Keeps the scores above `score`, and those equal to it at positions before `ties_end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cutoff {
    pub(crate) score: f32,
    pub(crate) ties_end: u32,
}

impl Cutoff {
    /// How many positions at the start of `block` are kept if their score equals `self.score`.
    #[inline(always)]
    fn ties_in(self, block: usize) -> usize {
        (self.ties_end as usize).saturating_sub(block * BLOCK).min(BLOCK)
    }
}

/// Gives a score the weight `2^((score - max) * scale)`. The exponent of every kept score must lie
/// in `-125..=0`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Softmax {
    pub(crate) max: f32,
    pub(crate) scale: f32,
}

impl Kernels {
    /// The highest of `scores`, none of which is NaN.
    pub(crate) fn max(self, scores: &[f32]) -> f32 {
        dispatch!(self.level, simd => max(simd, scores))
    }

    /// Writes to `sums`, for each block, the total weight of the scores that `cutoff` keeps.
    pub(crate) fn weigh_blocks(
        self,
        blocks: &[Block],
        maxima: &[f32],
        softmax: Softmax,
        cutoff: Cutoff,
        sums: &mut [f32],
    ) {
        dispatch!(self.level, simd => weigh_blocks(simd, blocks, maxima, softmax, cutoff, sums));
    }

    /// The weight of each score of block number `block`, or 0 where `cutoff` drops it.
    pub(crate) fn weigh_scores(
        self,
        scores: &Block,
        block: usize,
        softmax: Softmax,
        cutoff: Cutoff,
    ) -> [f32; BLOCK] {
        dispatch!(self.level, simd => weigh_scores(simd, scores, block, softmax, cutoff))
    }

    /// One bit for each score of block number `block` that `cutoff` keeps.
    pub(crate) fn kept_scores(self, scores: &Block, block: usize, cutoff: Cutoff) -> u128 {
        dispatch!(self.level, simd => kept_scores(simd, scores, block, cutoff))
    }
}

#[inline(always)]
fn max<S: Simd>(simd: S, scores: &[f32]) -> f32 {
    let (vectors, tail) = scores.as_chunks::<LANES>();
    let mut max = f32x16::splat(simd, f32::NEG_INFINITY);
    for scores in vectors {
        max = max.max(f32x16::load_array_ref(simd, scores));
    }
    tail.iter().copied().fold(max.reduce_max(), f32::max)
}

/// `2^x`, within a few units in the last place.
#[inline(always)]
fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // The minimax polynomial for 2^f on -0.5..=0.5, among those that are exactly 1 at 0.
    #[expect(clippy::approx_constant, reason = "the fitted slope is close to ln 2, not equal")]
    const C: [f32; 5] = [0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_513, 0.001_326_472_7];
    let rounded = x + ROUNDER;
    let f = x - (rounded - ROUNDER);
    let square = f * f;
    let power = (f * C[0] + 1.0) + square * ((f * C[2] + C[1]) + square * (f * C[4] + C[3]));
    f32x16::from_bits(power.to_bits() + (rounded.to_bits() << 23))
}

#[inline(always)]
fn weigh<S: Simd>(simd: S, scores: f32x16<S>, kept: mask32x16<S>, by: Softmax) -> f32x16<S> {
    kept.select(exp2((scores - by.max) * by.scale), f32x16::splat(simd, 0.0))
}

/// The lanes that are kept in the `vector`-th vector of a block: those above `least`, and those
/// equal to it among the block's first `ties` positions.
#[inline(always)]
fn kept<S: Simd>(scores: f32x16<S>, vector: usize, least: f32, ties: usize) -> mask32x16<S> {
    match ties {
        0 => scores.simd_gt(least),
        BLOCK => scores.simd_ge(least),
        _ => {
            let lanes = ties.saturating_sub(vector * LANES).min(LANES);
            let early = mask32x16::from_bitmask(scores.simd, (1 << lanes) - 1);
            scores.simd_gt(least) | (scores.simd_eq(least) & early)
        }
    }
}

#[inline(always)]
fn weigh_blocks<S: Simd>(
    simd: S,
    blocks: &[Block],
    maxima: &[f32],
    softmax: Softmax,
    cutoff: Cutoff,
    sums: &mut [f32],
) {
    for (block, ((scores, &max), sum)) in blocks.iter().zip(maxima).zip(sums).enumerate() {
        if max < cutoff.score {
            *sum = 0.0;
            continue;
        }
        // The constants give each of the two common cases a loop with a single comparison.
        *sum = match cutoff.ties_in(block) {
            0 => weigh_block(simd, scores, softmax, cutoff.score, 0),
            BLOCK => weigh_block(simd, scores, softmax, cutoff.score, BLOCK),
            ties => weigh_block(simd, scores, softmax, cutoff.score, ties),
        };
    }
}

#[inline(always)]
fn weigh_block<S: Simd>(simd: S, scores: &Block, by: Softmax, least: f32, ties: usize) -> f32 {
    let mut sum = f32x16::splat(simd, 0.0);
    for (vector, scores) in scores.0.as_chunks::<LANES>().0.iter().enumerate() {
        let scores = f32x16::load_array_ref(simd, scores);
        sum += weigh(simd, scores, kept(scores, vector, least, ties), by);
    }
    let (low, high) = simd.split_f32x16(sum);
    let (low, high) = simd.split_f32x8(low + high);
    let [a, b, c, d] = (low + high).to_array();
    (a + c) + (b + d)
}

#[inline(always)]
fn weigh_scores<S: Simd>(
    simd: S,
    scores: &Block,
    block: usize,
    softmax: Softmax,
    cutoff: Cutoff,
) -> [f32; BLOCK] {
    let mut weights = scores.0;
    for (vector, lanes) in weights.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let scores = f32x16::load_array_ref(simd, lanes);
        let kept = kept(scores, vector, cutoff.score, cutoff.ties_in(block));
        weigh(simd, scores, kept, softmax).store_array(lanes);
    }
    weights
}

#[inline(always)]
fn kept_scores<S: Simd>(simd: S, scores: &Block, block: usize, cutoff: Cutoff) -> u128 {
    let mut bits = 0;
    for (vector, scores) in scores.0.as_chunks::<LANES>().0.iter().enumerate() {
        let scores = f32x16::load_array_ref(simd, scores);
        let kept = kept(scores, vector, cutoff.score, cutoff.ties_in(block));
        bits |= u128::from(kept.to_bitmask()) << (vector * LANES);
    }
    bits
}
