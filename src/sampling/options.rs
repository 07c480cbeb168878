//! What a caller can choose about sampling.

use std::collections::BTreeMap;

use super::adjustments::Penalties;
use super::filters::Filters;
use crate::error::{Error, ErrorKind, Result};
use crate::vocab::TokenId;

/// Settings for a [`Sampler`](crate::Sampler). The defaults draw from the model's own distribution.
///
/// [`Sampler::new`](crate::Sampler::new) checks the ranges.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SamplerOptions {
    pub(super) filters: Filters,
    pub(super) penalties: Penalties,
    pub(super) logit_bias: BTreeMap<TokenId, f32>,
    pub(super) seed: Option<u64>,
}

impl Default for SamplerOptions {
    fn default() -> Self {
        SamplerOptions {
            filters: Filters { temperature: 1.0, top_k: 0, top_p: 1.0, min_p: 0.0 },
            penalties: Penalties::NONE,
            logit_bias: BTreeMap::new(),
            seed: None,
        }
    }
}

impl SamplerOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Divides the logits. At least 0, which always takes the likeliest token. Default: 1.
    pub fn temperature(mut self, temperature: f32) -> Self {
        self.filters.temperature = temperature;
        self
    }

    /// Keeps the `k` likeliest allowed tokens. Default: 0, which keeps all.
    pub fn top_k(mut self, k: usize) -> Self {
        self.filters.top_k = k;
        self
    }

    /// Keeps the fewest tokens whose probabilities reach `p`, and at least one. From 0 to 1.
    /// Default: 1.
    pub fn top_p(mut self, p: f32) -> Self {
        self.filters.top_p = p;
        self
    }

    /// Keeps the tokens that are at least `p` times as likely as the likeliest. From 0 to 1.
    /// Default: 0.
    pub fn min_p(mut self, p: f32) -> Self {
        self.filters.min_p = p;
        self
    }

    /// Adds `bias` to the logit of `token`, in place of any earlier bias for it. It is finite, or
    /// -inf to ban the token.
    pub fn logit_bias(mut self, token: TokenId, bias: f32) -> Self {
        self.logit_bias.insert(token, bias);
        self
    }

    /// Divides the positive logits, and multiplies the negative ones, of the tokens in the prompt or
    /// the output. Above 0. Default: 1.
    pub fn repetition_penalty(mut self, penalty: f32) -> Self {
        self.penalties.repetition = penalty;
        self
    }

    /// Is taken from a token's logit once for each time that it is in the output. From -2 to 2.
    /// Default: 0.
    pub fn frequency_penalty(mut self, penalty: f32) -> Self {
        self.penalties.frequency = penalty;
        self
    }

    /// Is taken from the logit of each token that is in the output. From -2 to 2. Default: 0.
    pub fn presence_penalty(mut self, penalty: f32) -> Self {
        self.penalties.presence = penalty;
        self
    }

    /// Makes the draws repeatable. Default: a new random seed for each sampler.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        let Filters { temperature, top_p, min_p, .. } = self.filters;
        let Penalties { repetition, frequency, presence } = self.penalties;
        let above_zero = 0f32.next_up()..=f32::MAX;
        let ranges = [
            ("temperature", temperature, 0.0..=f32::MAX, "finite and at least 0"),
            ("top_p", top_p, 0.0..=1.0, "from 0 to 1"),
            ("min_p", min_p, 0.0..=1.0, "from 0 to 1"),
            ("repetition_penalty", repetition, above_zero, "finite and above 0"),
            ("frequency_penalty", frequency, -2.0..=2.0, "from -2 to 2"),
            ("presence_penalty", presence, -2.0..=2.0, "from -2 to 2"),
        ];
        let refuse = |name: &str, wanted: &str, value: f32| {
            Err(Error::new(ErrorKind::Argument, format!("{name} must be {wanted}, but is {value}")))
        };
        for (name, value, range, wanted) in ranges {
            if !range.contains(&value) {
                return refuse(name, wanted, value);
            }
        }
        for (token, &bias) in &self.logit_bias {
            if bias.is_nan() || bias == f32::INFINITY {
                return refuse(&format!("logit_bias for token {token}"), "finite or -inf", bias);
            }
        }
        Ok(())
    }
}
