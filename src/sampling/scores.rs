//! The working copy of one row of logits.

use super::rank::Rank;
use super::simd::{BLOCK, Block, Cutoff, Kernels, Softmax, Weights};
use crate::vocab::{TokenId, bits};

/// A mask that allows fewer than one token in this many is quicker to list than to apply.
const SPARSE: usize = 16;
/// A mask is counted this many words at a time, so that a dense one is known as such early.
const COUNTED_WORDS: usize = 512;

/// A large top-k estimates its bound from every `STRIDE`-th score. It is prime, to avoid patterns
/// in the ids.
const STRIDE: usize = 61;

/// How many blocks [`Scores::weigh_unless_below`] weighs between two checks for an early exit.
const RUN: usize = 32;

/// The scores of the allowed tokens, in id order. A *score* is a logit after masking, and is finite
/// or -inf. A *position* is an index into the scores.
///
/// The scores are kept in blocks, each with its maximum, so that a pass can skip the blocks that
/// hold nothing above its bound.
#[derive(Default)]
pub(super) struct Scores {
    kernels: Kernels,
    blocks: Vec<Block>,
    /// The maximum of each block in use. `blocks` may be longer: it never shrinks, because growing
    /// it again would fill it twice.
    maxima: Vec<f32>,
    /// The weight of each score that was kept when they were last weighed.
    weights: Vec<Block>,
    /// Each block's weight, as last weighed.
    sums: Vec<f32>,
    /// The token at each position, under a sparse mask. If empty, positions are token ids.
    tokens: Vec<TokenId>,
    /// Scratch space for the logits of `tokens`.
    gathered: Vec<f32>,
    /// Scratch space for top-k.
    ranks: Vec<Rank>,
}

impl Scores {
    pub(super) fn load(&mut self, logits: &[f32], mask: Option<&[u32]>) {
        self.make_room(logits.len());
        let mut mask = mask.map(|mask| &mask[..mask.len().min(logits.len().div_ceil(32))]);
        let is_sparse = |mask: &mut &[u32]| {
            let counts = mask.chunks(COUNTED_WORDS).map(|words| self.kernels.count_allowed(words));
            let mut allowed = 0;
            counts.chain([0]).all(|count| {
                allowed += count;
                allowed < logits.len() / SPARSE
            })
        };
        let logits = if let Some(sparse) = mask.take_if(is_sparse) {
            self.kernels.list_allowed(sparse, &mut self.tokens);
            let within = self.tokens.partition_point(|&token| (token as usize) < logits.len());
            self.tokens.truncate(within);
            self.gathered.extend(self.tokens.iter().map(|&token| logits[token as usize]));
            &self.gathered
        } else {
            logits
        };
        let blocks = logits.len().div_ceil(BLOCK);
        self.maxima.resize(blocks, 0.0);
        self.sums.resize(blocks, 0.0);
        self.kernels.load(logits, mask, &mut self.blocks[..blocks], &mut self.maxima);
    }

    /// Empties the buffers and sizes them for any mask, so that only a longer row allocates again.
    fn make_room(&mut self, logits: usize) {
        fn empty<T>(buffer: &mut Vec<T>, room: usize) {
            buffer.clear();
            buffer.reserve(room);
        }
        let blocks = logits.div_ceil(BLOCK);
        self.blocks.resize(self.blocks.len().max(blocks), Block::EMPTY);
        self.weights.resize(self.blocks.len(), Block::EMPTY);
        empty(&mut self.maxima, blocks);
        empty(&mut self.sums, blocks);
        empty(&mut self.tokens, logits / SPARSE);
        empty(&mut self.gathered, logits / SPARSE);
        empty(&mut self.ranks, blocks * BLOCK);
    }

    /// Replaces the score of `token`, unless it is out already. `mask` is the one that was loaded.
    #[inline]
    pub(super) fn adjust(
        &mut self,
        token: TokenId,
        mask: Option<&[u32]>,
        change: impl FnOnce(f32) -> f32,
    ) {
        let position = if self.tokens.is_empty() {
            token as usize
        } else if mask.is_some_and(|mask| bits::get(mask, token))
            && let Ok(position) = self.tokens.binary_search(&token)
        {
            position
        } else {
            return;
        };
        let Some(max) = self.maxima.get_mut(position / BLOCK) else { return };
        let block = &mut self.blocks[position / BLOCK].0;
        let old = block[position % BLOCK];
        if old == f32::NEG_INFINITY {
            return;
        }
        let new = change(old);
        block[position % BLOCK] = new;
        if new > *max {
            *max = new;
        } else if old == *max {
            *max = self.kernels.max(block);
        }
    }

    /// The position of the first of the highest scores, unless every score is -inf.
    pub(super) fn best(&self) -> Option<usize> {
        let max = self.kernels.max(&self.maxima);
        let block = self.maxima.iter().position(|&score| score == max && max.is_finite())?;
        let kept =
            self.kernels.kept_scores(&self.blocks[block], block, Rank::at_least(max).cutoff());
        Some(block * BLOCK + kept.trailing_zeros() as usize)
    }

    pub(super) fn score(&self, position: usize) -> f32 {
        self.blocks[position / BLOCK].0[position % BLOCK]
    }

    pub(super) fn rank(&self, position: usize) -> Rank {
        Rank::of(self.score(position), position)
    }

    pub(super) fn token(&self, position: usize) -> TokenId {
        self.tokens.get(position).copied().unwrap_or(position as TokenId)
    }

    /// The positions that `bound` keeps, in ascending order.
    pub(super) fn kept(&self, bound: Rank) -> impl Iterator<Item = usize> {
        let cutoff = bound.cutoff();
        let blocks = self.maxima.iter().enumerate().filter(move |&(_, &max)| max >= cutoff.score);
        blocks.flat_map(move |(block, _)| {
            let mut kept = self.kernels.kept_scores(&self.blocks[block], block, cutoff);
            std::iter::from_fn(move || {
                let at = (kept != 0).then(|| kept.trailing_zeros() as usize)?;
                kept &= kept - 1;
                Some(block * BLOCK + at)
            })
        })
    }

    /// The bound that keeps the `k` highest of the finite scores. `k` is not 0.
    pub(super) fn keep_highest(&mut self, k: usize) -> Rank {
        let (blocks, all) = (self.maxima.len(), Rank::at_least(f32::MIN));
        if k >= blocks * BLOCK {
            return all;
        }
        let mut ranks = std::mem::take(&mut self.ranks);
        let guess = if k <= blocks {
            // At least k scores reach the k-th highest block maximum, and seldom many more.
            let ends = (BLOCK - 1..).step_by(BLOCK);
            let maxima = self.maxima.iter().zip(ends).map(|(&max, end)| Rank::of(max, end));
            kth_highest(k, maxima, &mut ranks)
        } else {
            // A spaced sample, read with a margin, nearly always keeps enough.
            let sample = (0..blocks * BLOCK).step_by(STRIDE).map(|position| self.rank(position));
            kth_highest((k + k / 8) / STRIDE + 32, sample, &mut ranks)
        };
        let mut kth_from = |bound| {
            kth_highest(k, self.kept(bound).map(|position| self.rank(position)), &mut ranks)
        };
        // If the guess keeps fewer than k, all scores are searched.
        let found = guess.filter(|&guess| guess > all).and_then(&mut kth_from);
        let found = found.or_else(|| kth_from(all));
        self.ranks = ranks;
        found.unwrap_or(all)
    }

    /// The total weight of what `bound` keeps.
    pub(super) fn weigh(&mut self, softmax: Softmax, bound: Rank) -> f64 {
        let (weights, cutoff) = (Weights::New(softmax, &mut self.weights), bound.cutoff());
        self.kernels.weigh_blocks(&self.blocks, &self.maxima, weights, cutoff, &mut self.sums);
        total(&self.sums)
    }

    /// Like [`weigh`](Self::weigh), for a higher bound than the last, whose total was `before`.
    /// Gives up as soon as the new total proves to be below `least`.
    pub(super) fn weigh_unless_below(
        &mut self,
        least: f64,
        before: f64,
        bound: Rank,
    ) -> Option<f64> {
        let (mut at_most, cutoff) = (before, bound.cutoff());
        // The blocks that were weighed last are the likeliest to be in the cache.
        for start in (0..self.sums.len()).step_by(RUN).rev() {
            let run = start..self.sums.len().min(start + RUN);
            let ties_end = cutoff.ties_end.saturating_sub((start * BLOCK) as u32);
            let (blocks, maxima) = (&self.blocks[run.clone()], &self.maxima[run.clone()]);
            let (weights, sums) = (Weights::Known(&self.weights[run.clone()]), &mut self.sums[run]);
            at_most -= total(sums);
            self.kernels.weigh_blocks(blocks, maxima, weights, Cutoff { ties_end, ..cutoff }, sums);
            at_most += total(sums);
            if at_most < least {
                return None;
            }
        }
        Some(total(&self.sums)).filter(|&total| total >= least)
    }

    /// The position at which the running weight passes `weight`. The last call to
    /// [`weigh`](Self::weigh) had the same `softmax` and `bound`, and a total above 0.
    pub(super) fn position_at(&self, softmax: Softmax, bound: Rank, weight: f64) -> usize {
        let (block, rest) = locate(&self.sums, weight);
        let weights =
            self.kernels.weigh_scores(&self.blocks[block], block, softmax, bound.cutoff());
        block * BLOCK + locate(&weights, rest).0
    }
}

fn kth_highest(k: usize, ranks: impl Iterator<Item = Rank>, room: &mut Vec<Rank>) -> Option<Rank> {
    room.clear();
    ranks.for_each(|rank| room.push(rank));
    let lower = room.len().checked_sub(k)?;
    Some(*room.select_nth_unstable(lower).1)
}

/// Adds in four lanes, so that the additions overlap.
fn total(sums: &[f32]) -> f64 {
    let (fours, tail) = sums.as_chunks::<4>();
    let add = |totals: [f64; 4], sums: &[f32; 4]| -> [f64; 4] {
        std::array::from_fn(|lane| totals[lane] + f64::from(sums[lane]))
    };
    let totals = fours.iter().fold([0.0; 4], add);
    totals.into_iter().chain(tail.iter().map(|&sum| f64::from(sum))).sum()
}

/// The entry in which the running sum passes `target`, and what is left of `target` at its start.
/// If rounding carries it past the end, that is the last entry with any weight.
fn locate(weights: &[f32], mut target: f64) -> (usize, f64) {
    for (at, &weight) in weights.iter().enumerate() {
        if target < f64::from(weight) {
            return (at, target);
        }
        target -= f64::from(weight);
    }
    (weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0), f64::INFINITY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_random_number_lands_on_a_masked_token() {
        let mut mask = [0; 20];
        (200..=300).for_each(|token| bits::set(&mut mask, token));
        let mut scores = Scores::default();
        scores.load(&[0.0; 640], Some(&mask));
        let (softmax, bound) = (Softmax { max: 0.0, scale: 1.0 }, Rank::at_least(-1.0));
        let total = scores.weigh(softmax, bound);
        assert_eq!(total, 101.0);
        for (weight, position) in [(0.0, 200), (56.0, 256), (total, 300), (total * 2.0, 300)] {
            assert_eq!(scores.position_at(softmax, bound, weight), position);
        }
    }
}
