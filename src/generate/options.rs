//! What a caller can choose about a generation.

use crate::draft::Drafter;
use crate::engine::bans::Bans;
use crate::matcher::MatcherOptions;
use crate::sampling::SamplerOptions;

/// Options for a [`Generation`](crate::Generation).
#[derive(Clone, Debug)]
#[must_use]
pub struct GenerateOptions {
    pub(super) sampling: SamplerOptions,
    pub(super) matcher: MatcherOptions,
    pub(super) max_tokens: usize,
    pub(super) min_tokens: usize,
    pub(super) budget: bool,
    pub(super) forced_tokens: bool,
    pub(super) explain: bool,
    /// Of a JSON text, only keys are forced, so that each token of a value has a probability.
    pub(super) draws_values: bool,
    pub(super) end_repetition: Option<bool>,
    pub(super) drafter: Option<Drafter>,
}

impl Default for GenerateOptions {
    fn default() -> Self {
        GenerateOptions {
            sampling: SamplerOptions::new().temperature(0.0),
            matcher: MatcherOptions::new(),
            max_tokens: 1024,
            min_tokens: 0,
            budget: true,
            forced_tokens: true,
            explain: false,
            draws_values: false,
            end_repetition: None,
            drafter: None,
        }
    }
}

impl GenerateOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How tokens are drawn. Default: the likeliest is taken.
    pub fn sampling(mut self, sampling: SamplerOptions) -> Self {
        self.sampling = sampling;
        self
    }

    /// What the output never holds. Default: nothing.
    pub fn bans(mut self, bans: Bans) -> Self {
        self.matcher = self.matcher.bans(bans);
        self
    }

    /// The most tokens of output, end-of-sequence included. Default: 1,024.
    pub fn max_tokens(mut self, tokens: usize) -> Self {
        self.max_tokens = tokens;
        self
    }

    /// Holds back end-of-sequence for this many tokens, unless nothing else is allowed. Default: 0.
    pub fn min_tokens(mut self, tokens: usize) -> Self {
        self.min_tokens = tokens;
        self
    }

    /// Completes the text within `max_tokens` and the model's context, instead of cutting it short
    /// there. Default: on.
    pub fn budget(mut self, finish_in_time: bool) -> Self {
        self.budget = finish_in_time;
        self
    }

    /// Writes the tokens that the grammar forces without asking the model, which then reads them in
    /// one pass. Default: on.
    pub fn forced_tokens(mut self, skip_model: bool) -> Self {
        self.forced_tokens = skip_model;
        self
    }

    /// Has the model check this drafter's guesses, if it [can](crate::LanguageModel::draft_tokens).
    /// That saves forward passes and changes no token. Default: no drafts.
    pub fn drafter(mut self, drafter: Drafter) -> Self {
        self.drafter = Some(drafter);
        self
    }

    /// See [`MatcherOptions::end_repetition`]. Default: on in
    /// [`extract_from`](crate::Extractor::extract_from), and otherwise off.
    pub fn end_repetition(mut self, end: bool) -> Self {
        self.end_repetition = Some(end);
        self.matcher = self.matcher.end_repetition(end);
        self
    }

    /// Gives each drawn token an [`Explanation`](crate::Explanation). That costs a softmax over the
    /// whole vocabulary at each step. Default: off.
    pub fn explain(mut self, explain: bool) -> Self {
        self.explain = explain;
        self
    }
}
