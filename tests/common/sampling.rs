//! Inputs for the sampler, and a reference that sorts.

use maskwright::{Result, Sampler, SamplerOptions, TokenId};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

const INF: f32 = f32::INFINITY;

pub fn random_mask(random: &mut impl Rng, tokens: usize, density: f64) -> Vec<u32> {
    let mut word = || (0..32).map(|bit| u32::from(random.random_bool(density)) << bit).sum();
    (0..tokens.div_ceil(32)).map(|_| word()).collect()
}

/// One call's inputs, for both the sampler and the reference.
#[derive(Clone, Debug)]
pub struct Case {
    pub logits: Vec<f32>,
    pub mask: Option<Vec<u32>>,
    pub prompt: Vec<TokenId>,
    pub output: Vec<TokenId>,
    pub bias: (TokenId, f32),
    pub repetition: f32,
    pub frequency: f32,
    pub presence: f32,
    pub temperature: f32,
    pub top_k: usize,
    pub top_p: f32,
    pub min_p: f32,
}

impl Case {
    pub fn random(random: &mut impl Rng) -> Self {
        let mut one_of = |values: &[f32]| *values.choose(random).unwrap();
        let (spread, grid) = (one_of(&[0.0, 0.3, 4.0, 30.0]), one_of(&[1.0, 4096.0]));
        let len = *[1, 7, 127, 128, 129, 700, 3001, 8300].choose(random).unwrap();
        let logits = (0..len).map(|_| match random.random_range(0..100) {
            0 => f32::NAN,
            1 => -INF,
            _ => (random.random_range(-1.0..1.0f32) * spread * grid).round() / grid,
        });
        let logits = logits.collect();
        let density = [None, Some(0.02), Some(0.5), Some(0.98)].choose(random).unwrap();
        let mask_bits = len - len / 8 + random.random_range(0..70usize);
        let mask = density.map(|density| random_mask(random, mask_bits, density));
        let mut tokens = |n| (0..n).map(|_| random.random_range(0..len as u32 + 2)).collect();
        let (prompt, output) = (tokens(len.min(800) / 4), tokens(len.min(800) / 3));
        let (biased, top_k) = (random.random_range(0..len as u32), [0, 0, 0, 1, 3, 20, 200, 5000]);
        let top_k = *top_k.choose(random).unwrap();
        let mut one_of = |values: &[f32]| *values.choose(random).unwrap();
        Case {
            logits,
            mask,
            prompt,
            output,
            bias: (biased, one_of(&[0.0, 3.0, -2.0, -INF])),
            repetition: one_of(&[1.0, 1.0, 1.3, 0.5]),
            frequency: one_of(&[0.0, 0.0, 0.5, -0.25]),
            presence: one_of(&[0.0, 0.0, 1.5, -1.0]),
            temperature: one_of(&[0.0, 0.1, 0.7, 0.7, 1.0, 1.0, 2.0, 5.0]),
            top_k,
            top_p: one_of(&[1.0, 1.0, 1.0, 0.99, 0.9, 0.9, 0.5, 0.05, 0.0]),
            min_p: one_of(&[0.0, 0.0, 0.0, 0.0, 0.01, 0.3, 1.0]),
        }
    }

    pub fn sampler(&self, seed: u64) -> Sampler {
        self.try_sampler(seed).unwrap()
    }

    pub fn try_sampler(&self, seed: u64) -> Result<Sampler> {
        let options = SamplerOptions::new()
            .logit_bias(self.bias.0, self.bias.1)
            .repetition_penalty(self.repetition)
            .frequency_penalty(self.frequency)
            .presence_penalty(self.presence)
            .temperature(self.temperature)
            .top_k(self.top_k)
            .top_p(self.top_p)
            .min_p(self.min_p)
            .seed(seed);
        let mut sampler = Sampler::new(&options, &self.prompt)?;
        self.output.iter().for_each(|&token| sampler.accept(token));
        Ok(sampler)
    }

    fn adjusted(&self, token: TokenId) -> Option<f32> {
        if let Some(mask) = &self.mask
            && mask.get(token as usize / 32)? & (1 << (token % 32)) == 0
        {
            return None;
        }
        let mut logit = self.logits[token as usize];
        if logit.is_nan() || logit == -INF || (token, -INF) == self.bias {
            return None;
        }
        let finite = |logit: f32| logit.clamp(f32::MIN, f32::MAX);
        logit = finite(logit);
        if token == self.bias.0 {
            logit = finite(logit + self.bias.1);
        }
        let count = self.output.iter().filter(|&&seen| seen == token).count();
        if count > 0 || self.prompt.contains(&token) {
            logit = if logit > 0.0 { logit / self.repetition } else { logit * self.repetition };
        }
        if count > 0 {
            logit = logit - self.frequency * count as f32 - self.presence;
        }
        Some(finite(logit))
    }

    /// The tokens that are left and their log-probabilities, likeliest first.
    pub fn reference(&self) -> Vec<(TokenId, f64)> {
        let tokens = 0..self.logits.len() as TokenId;
        let mut left: Vec<_> = tokens.filter_map(|t| Some((t, self.adjusted(t)? as f64))).collect();
        left.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap());
        let Some(&(best, max)) = left.first() else { return left };
        if self.temperature == 0.0 {
            return vec![(best, 0.0)];
        }
        let temperature = f64::from(self.temperature).clamp(1e-30, 1e30);
        left.iter_mut().for_each(|entry| entry.1 = (entry.1 - max) / temperature);
        let total = |left: &[(TokenId, f64)]| left.iter().map(|entry| entry.1.exp()).sum::<f64>();
        if self.top_k > 0 {
            left.truncate(self.top_k);
        }
        if self.top_p < 1.0 {
            let mut missing = total(&left) * self.top_p as f64 * (1.0 - 1e-6);
            let last = left.iter().position(|entry| {
                missing -= entry.1.exp();
                missing <= 0.0
            });
            left.truncate(last.unwrap() + 1);
        }
        left.retain(|entry| entry.1.exp() >= self.min_p as f64);
        let log_total = total(&left).ln();
        left.iter().map(|&(token, log_weight)| (token, log_weight - log_total)).collect()
    }
}
