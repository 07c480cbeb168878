//! Logit bias and penalties: the changes that single tokens get.

use super::options::SamplerOptions;
use super::scores::Scores;
use crate::vocab::TokenId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Penalties {
    pub(super) repetition: f32,
    pub(super) frequency: f32,
    pub(super) presence: f32,
}

impl Penalties {
    pub(super) const NONE: Self = Penalties { repetition: 1.0, frequency: 0.0, presence: 0.0 };

    fn apply(&self, score: f32, count: u32) -> f32 {
        // Signs are unpredictable, so both halves are computed instead of branching on one.
        let score = score.max(0.0) / self.repetition + score.min(0.0) * self.repetition;
        let score = score - self.frequency * count as f32 - self.presence * count.min(1) as f32;
        score.clamp(f32::MIN, f32::MAX)
    }
}

/// A token that is in the prompt or the output.
#[derive(Clone, Debug)]
struct Seen {
    token: TokenId,
    /// How often it is in the output.
    count: u32,
    in_prompt: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Adjustments {
    /// Sorted by token.
    biases: Vec<(TokenId, f32)>,
    penalties: Penalties,
    /// Sorted by token, and empty without penalties.
    seen: Vec<Seen>,
}

impl Adjustments {
    pub(super) fn new(options: &SamplerOptions, prompt: &[TokenId]) -> Self {
        let (biases, penalties) = (&options.logit_bias, options.penalties);
        let mut prompt = if penalties.repetition == 1.0 { Vec::new() } else { prompt.to_vec() };
        prompt.sort_unstable();
        prompt.dedup();
        Adjustments {
            biases: biases.iter().map(|(&token, &bias)| (token, bias)).collect(),
            penalties,
            seen: prompt.iter().map(|&token| Seen { token, count: 0, in_prompt: true }).collect(),
        }
    }

    pub(super) fn last_biased_token(&self) -> Option<TokenId> {
        self.biases.last().map(|&(token, _)| token)
    }

    pub(super) fn count(&mut self, token: TokenId) {
        if self.penalties == Penalties::NONE {
            return;
        }
        match self.seen.binary_search_by_key(&token, |seen| seen.token) {
            Ok(at) => self.seen[at].count += 1,
            Err(at) => self.seen.insert(at, Seen { token, count: 1, in_prompt: false }),
        }
    }

    /// Undoes one [`count`](Self::count) of `token`.
    pub(super) fn uncount(&mut self, token: TokenId) {
        let Ok(at) = self.seen.binary_search_by_key(&token, |seen| seen.token) else { return };
        let seen = &mut self.seen[at];
        seen.count -= 1;
        if seen.count == 0 && !seen.in_prompt {
            self.seen.remove(at);
        }
    }

    pub(super) fn apply(&self, scores: &mut Scores, mask: Option<&[u32]>) {
        for &(token, bias) in &self.biases {
            let lowest = bias.min(f32::MIN);
            scores.adjust(token, mask, |score| (score + bias).clamp(lowest, f32::MAX));
        }
        for seen in &self.seen {
            scores.adjust(seen.token, mask, |score| self.penalties.apply(score, seen.count));
        }
    }
}
