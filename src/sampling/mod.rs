//! From logits and a mask to a token.
//!
//! A [`Sampler`] copies the allowed logits into `scores`, applies the bias and the penalties of
//! `adjustments`, and draws through the `filters`. `processor` only masks logits, for callers that
//! have a sampler of their own.

mod adjustments;
mod batch;
mod distribution;
mod filters;
mod options;
mod processor;
mod rank;
mod sampler;
mod scores;
mod simd;

pub use batch::{BatchRow, sample_batch};
pub use distribution::Distribution;
pub use options::SamplerOptions;
pub use processor::{LogitProcessor, apply_mask};
pub use sampler::Sampler;
pub use simd::simd_path;
