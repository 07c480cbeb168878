//! Temperature, top-k, top-p, min-p and the draw, without sorting.
//!
//! Each filter keeps the tokens from some [`Rank`] upwards, so all that it needs is a bound.
//! Min-p's is a fixed distance below the best score, and top-k's comes from a selection. Top-p's
//! would need a sort, so [`Filters::draw`] never looks for it. It draws from all tokens, and then
//! checks that those above the drawn one weigh less than `p`. If they do not, the drawn token and
//! all below it are outside, and it draws again from those above.
//!
//! # Invariants
//!
//! - Each round draws from a superset of what top-p keeps, in proportion to the weights, and
//!   accepts only a token that top-p keeps. The result therefore has exactly top-p's distribution.
//! - No bound excludes the best token, so every round has something to draw.
//!
//! # Example
//!
//! Take the probabilities .5, .3, .15 and .05, and `top_p` 0.7. Suppose that the first round draws
//! the third token. Those above it weigh .8, so it is outside. The second round draws from the
//! first two tokens, and accepts either, since at most .5 lies above them.

use std::f64::consts::LOG2_E;

use rand::Rng;

use super::distribution::Distribution;
use super::rank::Rank;
use super::scores::Scores;
use super::simd::Softmax;

/// A probability that is below `top_p` or `min_p` by less than this share still reaches it. Logits
/// are `f32`, so a sum that is exact on paper may fall just short.
const ROUNDING: f64 = 1e-6;

/// A token that is `2^NEGLIGIBLE` times less likely than the best gets no weight, since a 53-bit
/// random number could not pick it anyway. Rounding the bound may double this exponent, which is
/// still within the range of `exp2`.
const NEGLIGIBLE: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Filters {
    pub(super) temperature: f32,
    pub(super) top_k: usize,
    pub(super) top_p: f32,
    pub(super) min_p: f32,
}

/// The filters, worked out for one row.
struct RowFilter {
    softmax: Softmax,
    /// The bound of top-k and min-p together.
    kept: Rank,
    /// The bound below which weights are negligible.
    significant: Rank,
    /// Top-p keeps a token if those that rank higher weigh less than this.
    nucleus: f64,
    /// The last bound weighed, and its total.
    weighed: Option<(Rank, f64)>,
}

impl RowFilter {
    fn weigh(&mut self, scores: &mut Scores, bound: Rank) -> f64 {
        let bound = bound.max(self.significant);
        match self.weighed {
            Some((last, total)) if last == bound => total,
            _ => self.weighed.insert((bound, scores.weigh(self.softmax, bound))).1,
        }
    }

    /// The bound that keeps exactly what all the filters keep, found by bisection. Only
    /// [`Filters::distribution`] needs it.
    fn edge(&mut self, scores: &mut Scores, best: usize) -> Rank {
        if self.weigh(scores, self.kept) < self.nucleus {
            return self.kept;
        }
        // High bounds skip most blocks, so the search steps down from the top before it bisects.
        let (mut edge, mut too_high) = (self.kept.max(self.significant), scores.rank(best).above());
        let Softmax { max, scale } = self.softmax;
        let mut steps = [4.0, 8.0, 12.0, 16.0].map(|n| Rank::at_least(max - n / scale)).into_iter();
        while let Some(middle) =
            steps.find(|&step| edge < step && step < too_high).or_else(|| edge.halfway_to(too_high))
        {
            if self.weigh(scores, middle) >= self.nucleus {
                edge = middle;
            } else {
                too_high = middle;
            }
        }
        edge
    }
}

impl Filters {
    fn is_greedy(&self) -> bool {
        self.temperature == 0.0 || self.top_k == 1 || self.top_p == 0.0
    }

    /// The temperature, clamped so that it and its inverse are far from the limits of `f32`.
    fn divisor(&self) -> f64 {
        f64::from(self.temperature).clamp(1e-30, 1e30)
    }

    fn bounds(&self, scores: &mut Scores, max: f32) -> RowFilter {
        let temperature = self.divisor();
        let below_max = |gap: f64| {
            // Rounded up: the gap may be narrower than the one between two floats near `max`.
            let nearest = (f64::from(max) - gap) as f32;
            let is_too_far = f64::from(max) - f64::from(nearest) > gap;
            Rank::at_least(if is_too_far { nearest.next_up() } else { nearest })
        };
        let scale = (LOG2_E / temperature) as f32;
        let mut bounds = RowFilter {
            softmax: Softmax { max, scale },
            kept: Rank::at_least(f32::MIN),
            significant: below_max(NEGLIGIBLE / f64::from(scale)),
            nucleus: f64::INFINITY,
            weighed: None,
        };
        if self.top_k > 0 {
            bounds.kept = scores.keep_highest(self.top_k);
        }
        if self.top_p < 1.0 {
            let total = bounds.weigh(scores, bounds.kept);
            bounds.nucleus = total * f64::from(self.top_p) * (1.0 - ROUNDING);
        }
        if self.min_p > 0.0 {
            let gap = temperature * (ROUNDING - f64::from(self.min_p).ln());
            bounds.kept = bounds.kept.max(below_max(gap));
        }
        bounds
    }

    /// Draws a position, in about `1 + ln(1 / top_p)` rounds however flat the logits are. `best` is
    /// the position of the highest score.
    pub(super) fn draw(&self, scores: &mut Scores, best: usize, random: &mut impl Rng) -> usize {
        if self.is_greedy() {
            return best;
        }
        let mut bounds = self.bounds(scores, scores.score(best));
        let mut bound = bounds.kept.max(bounds.significant);
        let mut total = bounds.weigh(scores, bound);
        loop {
            let fraction = (random.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
            let drawn = scores.position_at(bounds.softmax, bound, total * fraction);
            if drawn == best || total < bounds.nucleus {
                return drawn;
            }
            bound = scores.rank(drawn).above();
            match scores.weigh_unless_below(bounds.nucleus, total, bound) {
                Some(above) => total = above,
                None => return drawn,
            }
        }
    }

    /// What [`draw`](Self::draw) draws from.
    pub(super) fn distribution(&self, scores: &mut Scores, best: usize) -> Distribution {
        if self.is_greedy() {
            return Distribution { entries: vec![(scores.token(best), 0.0)] };
        }
        let max = scores.score(best);
        let mut bounds = self.bounds(scores, max);
        let edge = bounds.edge(scores, best);
        let log_total = bounds.weigh(scores, edge).ln();
        let entries = scores.kept(edge).map(|position| {
            let gap = f64::from(scores.score(position)) - f64::from(max);
            (scores.token(position), (gap / self.divisor() - log_total) as f32)
        });
        Distribution { entries: entries.filter(|(_, log)| log.is_finite()).collect() }
    }
}
