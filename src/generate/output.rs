//! What a generation reports.

use std::time::Duration;

use crate::vocab::{TokenId, TokenMask};

/// Why a generation stopped.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model chose to end a valid text.
    EndOfSequence,
    /// The text is valid, and the grammar or the budget allows nothing more.
    NothingMore,
    /// `max_tokens` cut the text short, which happens only without a budget.
    MaxTokens,
    /// The model's context cut the text short, which happens only without a budget.
    ContextFull,
    /// The stream's callback stopped it.
    Cancelled,
}

impl StopReason {
    /// Whether the text is whole and valid.
    pub fn is_complete(self) -> bool {
        matches!(self, StopReason::EndOfSequence | StopReason::NothingMore)
    }
}

/// A generation that has stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The text, without end-of-sequence and without a last character that was cut short. A control
    /// token that the grammar names is written by its name.
    pub text: String,
    /// Its tokens, end-of-sequence included.
    pub tokens: Vec<TokenId>,
    /// Why it stopped.
    pub stop: StopReason,
    /// Whether the budget narrowed a mask, so that the text may say less than the model would have.
    pub budget_shaped: bool,
    /// Whether [`end_repetition`](crate::GenerateOptions::end_repetition) led the text out of a loop.
    pub repetition_ended: bool,
    /// How many times the model ran. Each of the other tokens was forced or drafted.
    pub forward_passes: usize,
    /// How many drafted tokens the model checked.
    pub drafted_tokens: usize,
    /// How many of those are in the output.
    pub accepted_draft_tokens: usize,
    /// The time in the model's calls, which the rows of a batch share.
    pub model_time: Duration,
    /// The time in the matcher.
    pub mask_time: Duration,
    /// The time in the sampler.
    pub sampling_time: Duration,
    /// The time in the drafter.
    pub draft_time: Duration,
}

/// One token of a stream.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The token.
    pub token: TokenId,
    /// The whole characters that it adds to the text.
    pub text: &'a str,
    /// Whether it was written without asking the model.
    pub is_forced: bool,
    /// Present for a drawn token under [`explain`](crate::GenerateOptions::explain).
    pub explanation: Option<Explanation>,
    /// Whether the budget or the guard against repetition narrowed its mask.
    pub(super) is_narrowed: bool,
}

/// What a mask did to the model's own distribution, before any bias, penalty or temperature.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The model's likeliest token.
    pub wanted: TokenId,
    /// Its probability.
    pub wanted_probability: f32,
    /// Whether the mask left it out.
    pub is_overruled: bool,
    /// The probability of all the tokens that the mask left out.
    pub removed: f32,
    /// The probability of the token that was drawn.
    pub probability: f32,
}

impl Explanation {
    pub(super) fn new(logits: &[f32], mask: &TokenMask, drawn: TokenId) -> Option<Self> {
        let scored = || (0..).zip(logits.iter().copied()).filter(|(_, logit)| !logit.is_nan());
        let (wanted, highest) =
            scored().reduce(|best, one| if one.1 > best.1 { one } else { best })?;
        let (mut total, mut removed, mut own) = (0.0, 0.0, 0.0);
        for (token, logit) in scored() {
            let weight = if logit == highest { 1.0 } else { f64::from(logit - highest).exp() };
            total += weight;
            own += if token == drawn { weight } else { 0.0 };
            removed += if mask.allows(token) { 0.0 } else { weight };
        }
        Some(Explanation {
            wanted,
            wanted_probability: (1.0 / total) as f32,
            is_overruled: !mask.allows(wanted),
            removed: (removed / total) as f32,
            probability: (own / total) as f32,
        })
    }
}
