//! The order of tokens: by score, and among equal scores the earlier position first.

use super::simd::Cutoff;

/// A place in that order, where greater is likelier. Used as a *bound*, it keeps the tokens that
/// rank at least as high.
///
/// It is one integer, so that ranks compare and bisect cheaply. The high half is the score, mapped
/// to an integer with the same order. The low half is the complement of [`Cutoff::ties_end`], so that
/// earlier positions rank higher.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Rank(i64);

impl Rank {
    pub(super) fn of(score: f32, position: usize) -> Self {
        Rank::from_cutoff(Cutoff { score, ties_end: position as u32 + 1 })
    }

    /// The bound that keeps every finite score of at least `score`.
    pub(super) fn at_least(score: f32) -> Self {
        Rank::from_cutoff(Cutoff { score: score.max(f32::MIN), ties_end: u32::MAX })
    }

    /// The bound that keeps only what ranks higher.
    pub(super) fn above(self) -> Self {
        Rank(self.0 + 1)
    }

    /// A rank halfway to `higher`, if there is one between the two.
    pub(super) fn halfway_to(self, higher: Rank) -> Option<Self> {
        (self.above() < higher).then(|| Rank(self.0.midpoint(higher.0)))
    }

    fn from_cutoff(cutoff: Cutoff) -> Self {
        let magnitude = i64::from(cutoff.score.abs().to_bits());
        let order = if cutoff.score.is_sign_negative() { -magnitude } else { magnitude };
        Rank(order << 32 | i64::from(!cutoff.ties_end))
    }

    pub(super) fn cutoff(self) -> Cutoff {
        let order = (self.0 >> 32) as i32;
        let magnitude = f32::from_bits(order.unsigned_abs());
        Cutoff { score: if order < 0 { -magnitude } else { magnitude }, ties_end: !(self.0 as u32) }
    }
}
