//! Kernels that read a token mask.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16, mask32x16, u32x16};

use super::{BLOCK, Block, Kernels, LANES};

const BLOCK_WORDS: usize = BLOCK / 32;

type BlockMask = [u32; BLOCK_WORDS];

impl Kernels {
    /// Writes -inf over the logits that `mask` does not allow or does not reach.
    pub(crate) fn apply_mask(self, logits: &mut [f32], mask: &[u32]) {
        dispatch!(self.level, simd => apply_mask(simd, logits, mask));
    }

    /// Copies `logits` as scores, and notes each block's maximum. What is masked, NaN or past the
    /// end becomes -inf, and +inf becomes the largest finite number.
    pub(crate) fn load(
        self,
        logits: &[f32],
        mask: Option<&[u32]>,
        blocks: &mut [Block],
        maxima: &mut [f32],
    ) {
        dispatch!(self.level, simd => load(simd, logits, mask, blocks, maxima));
    }

    /// The number of set bits.
    pub(crate) fn count_allowed(self, mask: &[u32]) -> usize {
        dispatch!(self.level, _ => count_allowed(mask))
    }

    /// Appends the positions of the set bits, in ascending order.
    pub(crate) fn list_allowed(self, mask: &[u32], tokens: &mut Vec<u32>) {
        dispatch!(self.level, simd => list_allowed(simd, mask, tokens));
    }
}

#[inline(always)]
fn block_mask(mask: &[u32], block: usize) -> BlockMask {
    let rest = mask.get(block * BLOCK_WORDS..).unwrap_or_default();
    match rest.first_chunk() {
        Some(words) => *words,
        None => std::array::from_fn(|word| rest.get(word).copied().unwrap_or(0)),
    }
}

#[inline(always)]
fn lanes_allowed<S: Simd>(simd: S, mask: &BlockMask, vector: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, u64::from(mask[vector / 2] >> (vector % 2 * LANES)))
}

#[inline(always)]
fn apply_mask<S: Simd>(simd: S, logits: &mut [f32], mask: &[u32]) {
    let banned = f32x16::splat(simd, f32::NEG_INFINITY);
    // If the compiler sees that a lane is stored back unchanged, it emits masked stores, which are
    // several times slower on AMD processors before Zen 4.
    let zero = std::hint::black_box(0u32);
    let (blocks, tail) = logits.as_chunks_mut::<BLOCK>();
    for (block, logits) in blocks.iter_mut().enumerate() {
        let mask = block_mask(mask, block);
        if mask == [0; BLOCK_WORDS] {
            logits.as_chunks_mut::<LANES>().0.iter_mut().for_each(|out| banned.store_array(out));
        } else if mask != [u32::MAX; BLOCK_WORDS] {
            for (vector, logits) in logits.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let values = f32x16::load_array_ref(simd, logits);
                let values = f32x16::from_bits(values.to_bits() | zero);
                lanes_allowed(simd, &mask, vector).select(values, banned).store_array(logits);
            }
        }
    }
    let mask = block_mask(mask, blocks.len());
    for (at, logit) in tail.iter_mut().enumerate() {
        if mask[at / 32] >> (at % 32) & 1 == 0 {
            *logit = f32::NEG_INFINITY;
        }
    }
}

#[inline(always)]
fn load<S: Simd>(
    simd: S,
    logits: &[f32],
    mask: Option<&[u32]>,
    blocks: &mut [Block],
    maxima: &mut [f32],
) {
    let (whole, tail) = logits.as_chunks::<BLOCK>();
    let mask_of = |block| mask.map_or([u32::MAX; BLOCK_WORDS], |mask| block_mask(mask, block));
    for (block, ((logits, scores), max)) in
        whole.iter().zip(&mut *blocks).zip(&mut *maxima).enumerate()
    {
        *max = load_block(simd, logits, &mask_of(block), scores);
    }
    if !tail.is_empty() {
        let (mut padded, last) = (Block::EMPTY.0, whole.len());
        padded[..tail.len()].copy_from_slice(tail);
        maxima[last] = load_block(simd, &padded, &mask_of(last), &mut blocks[last]);
    }
}

#[inline(always)]
fn load_block<S: Simd>(simd: S, logits: &[f32; BLOCK], mask: &BlockMask, out: &mut Block) -> f32 {
    let banned = f32x16::splat(simd, f32::NEG_INFINITY);
    let mut max = banned;
    let (logits, outs) = (logits.as_chunks::<LANES>().0, out.0.as_chunks_mut::<LANES>().0);
    for vector in 0..BLOCK / LANES {
        let values = f32x16::load_array_ref(simd, &logits[vector]);
        // A maximum with -inf would let a signalling NaN through on AVX-512 and NEON.
        let is_number = values.simd_eq(values);
        let scores = (lanes_allowed(simd, mask, vector) & is_number).select(values, banned);
        scores.store_array(&mut outs[vector]);
        max = max.max(scores);
    }
    let max = max.reduce_max();
    if max == f32::INFINITY {
        out.0.iter_mut().for_each(|score| *score = score.min(f32::MAX));
        return f32::MAX;
    }
    max
}

#[inline(always)]
fn count_allowed(mask: &[u32]) -> usize {
    let (pairs, odd) = mask.as_chunks::<2>();
    let mut count = odd.first().map_or(0, |word| word.count_ones() as usize);
    for &[low, high] in pairs {
        count += (u64::from(high) << 32 | u64::from(low)).count_ones() as usize;
    }
    count
}

#[inline(always)]
fn list_allowed<S: Simd>(simd: S, mask: &[u32], tokens: &mut Vec<u32>) {
    // Finding the words in use 64 at a time leaves few branches to mispredict.
    let (groups, tail) = mask.as_chunks::<64>();
    let mut padded = [0; 64];
    padded[..tail.len()].copy_from_slice(tail);
    for (group, words) in groups.iter().chain([&padded]).enumerate() {
        let mut in_use = 0;
        for (vector, words) in words.as_chunks::<LANES>().0.iter().enumerate() {
            let unused = u32x16::load_array_ref(simd, words).simd_eq(0);
            in_use |= (!unused).to_bitmask() << (vector * LANES);
        }
        while in_use != 0 {
            let word = in_use.trailing_zeros() as usize;
            let (first, mut bits) = ((group * 64 + word) as u32 * 32, words[word]);
            while bits != 0 {
                tokens.push(first + bits.trailing_zeros());
                bits &= bits - 1;
            }
            in_use &= in_use - 1;
        }
    }
}
