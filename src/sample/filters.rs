//! Temperature, top-k, top-p, min-p and the draw.
//!
//! Each filter keeps the tokens from some rank upwards, so none needs them sorted.

use std::f64::consts::LOG2_E;

use rand::Rng;

use super::distribution::Distribution;
use super::rank::Rank;
use super::scores::Scores;
use crate::simd::Softmax;

/// A probability this close below `top_p` or `min_p`, relatively, still reaches it. Logits are
/// `f32`, so a sum that is exact on paper may fall just short.
const ROUNDING: f64 = 1e-6;

/// Tokens this many halvings less likely than the best get no weight. A 53-bit random number could
/// not tell, and twice as many, which rounding the bound can make of it, are within `exp2`'s range.
const NEGLIGIBLE: f64 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Filters {
    pub(super) temperature: f32,
    pub(super) top_k: usize,
    pub(super) top_p: f32,
    pub(super) min_p: f32,
}

/// The filters, worked out for one row.
struct Bounds {
    softmax: Softmax,
    /// What top-k and min-p keep.
    kept: Rank,
    /// What has any weight.
    weighty: Rank,
    /// Top-p keeps a token if those that rank higher weigh less than this.
    nucleus: f64,
    /// The last bound weighed, and its total.
    weighed: Option<(Rank, f64)>,
}

impl Bounds {
    fn weigh(&mut self, scores: &mut Scores, bound: Rank) -> f64 {
        let bound = bound.max(self.weighty);
        match self.weighed {
            Some((last, total)) if last == bound => total,
            _ => self.weighed.insert((bound, scores.weigh(self.softmax, bound))).1,
        }
    }

    /// The bound that keeps what all the filters keep.
    fn edge(&mut self, scores: &mut Scores, best: usize) -> Rank {
        if self.weigh(scores, self.kept) < self.nucleus {
            return self.kept;
        }
        // High bounds skip most blocks, so the search steps down from the top before it bisects.
        let (mut edge, mut too_high) = (self.kept.max(self.weighty), scores.rank(best).above());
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

    /// The temperature, held where it and its inverse leave room in an `f32`.
    fn divisor(&self) -> f64 {
        f64::from(self.temperature).clamp(1e-30, 1e30)
    }

    fn bounds(&self, scores: &mut Scores, max: f32) -> Bounds {
        let temperature = self.divisor();
        let below_max = |gap: f64| {
            // Rounded up: the gap may be narrower than the one between two floats near `max`.
            let nearest = (f64::from(max) - gap) as f32;
            let is_too_far = f64::from(max) - f64::from(nearest) > gap;
            Rank::at_least(if is_too_far { nearest.next_up() } else { nearest })
        };
        let scale = (LOG2_E / temperature) as f32;
        let mut bounds = Bounds {
            softmax: Softmax { max, scale },
            kept: Rank::at_least(f32::MIN),
            weighty: below_max(NEGLIGIBLE / f64::from(scale)),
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

    /// Draws a position. `best` is that of the highest score.
    ///
    /// Top-p's edge is never sought. A token is drawn without it, and stands if it proves to be
    /// inside. If not, nothing below it is inside either, and the draw is repeated above it. That
    /// takes about `1 + ln(1 / p)` rounds however flat the logits are.
    pub(super) fn draw(&self, scores: &mut Scores, best: usize, random: &mut impl Rng) -> usize {
        if self.is_greedy() {
            return best;
        }
        let mut bounds = self.bounds(scores, scores.score(best));
        let mut bound = bounds.kept.max(bounds.weighty);
        let mut total = bounds.weigh(scores, bound);
        loop {
            let fraction = (random.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
            let drawn = scores.position_at(bounds.softmax, bound, total * fraction);
            if drawn == best || total < bounds.nucleus {
                return drawn;
            }
            bound = scores.rank(drawn).above();
            match scores.weigh_unless_below(bounds.nucleus, total, bounds.softmax, bound) {
                Some(above) => total = above,
                None => return drawn,
            }
        }
    }

    /// What [`draw`](Self::draw) draws from.
    pub(super) fn distribution(&self, scores: &mut Scores, best: usize) -> Distribution {
        if self.is_greedy() {
            return Distribution::new(vec![(scores.token(best), 0.0)]);
        }
        let max = scores.score(best);
        let mut bounds = self.bounds(scores, max);
        let edge = bounds.edge(scores, best);
        let log_total = bounds.weigh(scores, edge).ln();
        let entries = scores.kept(edge).map(|position| {
            let gap = f64::from(scores.score(position)) - f64::from(max);
            (scores.token(position), (gap / self.divisor() - log_total) as f32)
        });
        Distribution::new(entries.filter(|(_, log)| log.is_finite()).collect())
    }
}
