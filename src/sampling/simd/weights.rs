//! Kernels that compare scores and turn them into weights.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, mask32x16, u32x16};

use super::{BLOCK, Block, Kernels, LANES};

/// This many blocks are weighed before they are summed. Each sum is a chain of additions, and those of
/// several blocks can overlap.
const GROUP: usize = 16;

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

/// The weight of each score of some blocks. Those of the scores that are not kept mean nothing.
pub(crate) enum Weights<'a> {
    /// They are to be worked out, and left here.
    New(Softmax, &'a mut [Block]),
    /// They were left here under a cutoff that kept at least as much.
    Known(&'a [Block]),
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
        weights: Weights,
        cutoff: Cutoff,
        sums: &mut [f32],
    ) {
        match weights {
            Weights::New(softmax, weights) => dispatch!(self.level, simd => {
                for first in (0..maxima.len()).step_by(GROUP) {
                    let group = first..maxima.len().min(first + GROUP);
                    for block in group.clone().filter(|&block| maxima[block] >= cutoff.score) {
                        weigh(simd, &blocks[block], softmax, &mut weights[block]);
                    }
                    for block in group {
                        sums[block] = sum_kept(simd, &blocks[block], &weights[block], maxima[block], block, cutoff);
                    }
                }
            }),
            Weights::Known(weights) => dispatch!(self.level, simd => {
                let blocks = blocks.iter().zip(weights).zip(maxima).zip(sums);
                for (block, (((scores, weights), &max), sum)) in blocks.enumerate() {
                    *sum = sum_kept(simd, scores, weights, max, block, cutoff);
                }
            }),
        }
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

/// A score's exponent as a whole number, in the place of a float's exponent, and the fraction that
/// is left.
#[inline(always)]
fn split<S: Simd>(scores: f32x16<S>, by: Softmax) -> (u32x16<S>, f32x16<S>) {
    // Adding this rounds to a whole number, and leaves that number in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let x = (scores - by.max) * by.scale;
    let rounded = x + ROUNDER;
    (rounded.to_bits() << 23, x - (rounded - ROUNDER))
}

/// `2^f` for a fraction, within a few units in the last place.
#[inline(always)]
fn exp2<S: Simd>(f: f32x16<S>) -> f32x16<S> {
    // The minimax polynomial for 2^f on -0.5..=0.5, among those that are exactly 1 at 0.
    #[expect(clippy::approx_constant, reason = "the fitted slope is close to ln 2, not equal")]
    const C: [f32; 5] = [0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_513, 0.001_326_472_7];
    let square = f * f;
    (f * C[0] + 1.0) + square * ((f * C[2] + C[1]) + square * (f * C[4] + C[3]))
}

/// It takes the block through one stage at a time. The chain from a score to its weight is so long
/// that the processor would otherwise overlap few of them.
#[inline(always)]
fn weigh<S: Simd>(simd: S, scores: &Block, by: Softmax, weights: &mut Block) {
    let mut stages = [(u32x16::splat(simd, 0), f32x16::splat(simd, 0.0)); BLOCK / LANES];
    for (stage, scores) in stages.iter_mut().zip(scores.0.as_chunks::<LANES>().0) {
        *stage = split(f32x16::load_array_ref(simd, scores), by);
    }
    for ((whole, fraction), out) in stages.into_iter().zip(weights.0.as_chunks_mut::<LANES>().0) {
        f32x16::from_bits(exp2(fraction).to_bits() + whole).store_array(out);
    }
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

/// The total weight of what `cutoff` keeps of block number `block`, whose highest score is `max`.
#[inline(always)]
fn sum_kept<S: Simd>(
    simd: S,
    scores: &Block,
    weights: &Block,
    max: f32,
    block: usize,
    cutoff: Cutoff,
) -> f32 {
    // The constants give each of the two common cases a loop with a single comparison.
    match cutoff.ties_in(block) {
        _ if max < cutoff.score => 0.0,
        0 => sum(simd, scores, weights, cutoff.score, 0),
        BLOCK => sum(simd, scores, weights, cutoff.score, BLOCK),
        ties => sum(simd, scores, weights, cutoff.score, ties),
    }
}

#[inline(always)]
fn sum<S: Simd>(simd: S, scores: &Block, weights: &Block, least: f32, ties: usize) -> f32 {
    let zero = f32x16::splat(simd, 0.0);
    let mut sum = zero;
    let vectors = scores.0.as_chunks::<LANES>().0.iter().zip(weights.0.as_chunks::<LANES>().0);
    for (vector, (scores, weights)) in vectors.enumerate() {
        let kept = kept(f32x16::load_array_ref(simd, scores), vector, least, ties);
        sum += kept.select(f32x16::load_array_ref(simd, weights), zero);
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
    let mut weights = Block::EMPTY;
    weigh(simd, scores, softmax, &mut weights);
    let vectors = scores.0.as_chunks::<LANES>().0.iter().zip(weights.0.as_chunks_mut::<LANES>().0);
    for (vector, (scores, weights)) in vectors.enumerate() {
        let scores = f32x16::load_array_ref(simd, scores);
        let kept = kept(scores, vector, cutoff.score, cutoff.ties_in(block));
        let zero = f32x16::splat(simd, 0.0);
        kept.select(f32x16::load_array_ref(simd, weights), zero).store_array(weights);
    }
    weights.0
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
