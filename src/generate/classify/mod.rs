//! Chooses a label for each text.
//!
//! Masks choose a label a token at a time, so the first token decides, and a small model mostly
//! takes the same one. Here each whole label is scored instead. Its probability is then divided by
//! its *prior*, the probability that the model gives it whatever the text says.
//!
//! The prior of a text alone is that of a text with no content. In a batch it moves towards the
//! mean over the batch, which is the better estimate. The empty text always keeps a share, or a
//! batch in which every text has the same label would have that label divided away.

mod labels;
mod scorer;

use super::{ChatMessage, Extractor, LanguageModel, common_prefix};
use crate::error::{Error, ErrorKind, Result};
use crate::vocab::TokenId;
pub use labels::Labels;
use scorer::{Scorer, log_sum_exp};

/// The start of the model's answer, which is written for it.
const OPENING: &str = "The best label for this text is \"";
const NO_CONTENT: &str = "N/A";
/// In the prior, the empty text counts as this many texts, and has at least this share.
const EMPTY_TEXTS: f64 = 3.0;
const LEAST_EMPTY_SHARE: f64 = 0.2;
/// Keeps the ratio of two impossible labels a number.
const LOWEST_SCORE: f64 = -1e4;

/// Options for [`Extractor::classify`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClassifyOptions {
    instruction: Option<String>,
    independent: bool,
}

impl ClassifyOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// What the labels are about, such as "What is the writer's mood?". Default: nothing.
    pub fn instruction(mut self, text: impl Into<String>) -> Self {
        self.instruction = Some(text.into());
        self
    }

    /// Gives each text the result that it would have alone. Default: off, so the other texts of the
    /// call help to find the model's bias.
    pub fn independent(mut self, independent: bool) -> Self {
        self.independent = independent;
        self
    }
}

/// The label of one text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classification {
    /// The likeliest label. Ties go to the earlier one.
    pub label: String,
    /// Its probability.
    pub confidence: f64,
    /// That of each label, in the labels' order. They sum to 1.
    pub probabilities: Vec<f64>,
    /// Whether the other texts of the call had a part in it.
    pub depends_on_batch: bool,
}

/// Log-probabilities that sum to 1.
fn normalised(scores: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let scores = scores.map(|score| score.max(LOWEST_SCORE));
    let total = log_sum_exp(scores.clone());
    scores.map(|score| score - total).collect()
}

/// The prior of each label, as a logarithm.
fn batch_prior(empty: &[f64], texts: &[&Vec<f64>]) -> Vec<f64> {
    let count = texts.len() as f64;
    let share = (EMPTY_TEXTS / (EMPTY_TEXTS + count)).max(LEAST_EMPTY_SHARE);
    let priors = empty.iter().enumerate().map(|(label, empty)| {
        let others = texts.iter().map(|text| text[label] + ((1.0 - share) / count).ln());
        log_sum_exp(others.chain([empty + share.ln()]))
    });
    priors.collect()
}

impl<M: LanguageModel> Extractor<M> {
    /// The label of each text. Nothing is drawn, so the [`options`](Self::options) have no part.
    ///
    /// # Errors
    ///
    /// A text has its own error if it is blank, if it is too long for the model's context, or if the
    /// model fails on it. The whole call fails if the labels alone cannot be scored.
    ///
    /// ```
    /// # use maskwright::*;
    /// # fn ask(extractor: &mut Extractor<impl LanguageModel>) -> Result<()> {
    /// let labels = Labels::new(["billing", "bug", "praise"])?;
    /// let texts = ["I was charged twice.", "It crashes on start."];
    /// for result in extractor.classify(&labels, &texts, &ClassifyOptions::new())? {
    ///     println!("{}", result?.label);
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn classify(
        &mut self,
        labels: &Labels,
        texts: &[impl AsRef<str>],
        options: &ClassifyOptions,
    ) -> Result<Vec<Result<Classification>>> {
        self.last_output = None;
        let mut scorer = Scorer::new(self.model.vocabulary(), OPENING, &labels.shown)?;
        let instruction = options.instruction.as_ref().map(|it| format!("{}\n", it.trim()));
        let (instruction, listing) = (instruction.unwrap_or_default(), labels.listing());
        let task = format!("{instruction}Classify the text with one of these labels:{listing}");
        let empty_prompt = self.label_prompt(&task, NO_CONTENT)?;
        let shared = common_prefix(&empty_prompt, &self.label_prompt(&task, "a")?);
        let empty = normalised(scorer.scores(&mut self.model, &empty_prompt, shared)?.into_iter());

        let scored = texts.iter().map(|text| {
            let text = text.as_ref().trim();
            if text.is_empty() {
                return Err(Error::new(ErrorKind::Argument, "the text is empty"));
            }
            let prompt = self.label_prompt(&task, text)?;
            let scores = scorer.scores(&mut self.model, &prompt, shared)?;
            if scores.iter().all(|&score| score == f64::NEG_INFINITY) {
                return Err(Error::new(ErrorKind::NoToken, "the model gives no label a chance"));
            }
            Ok(normalised(scores.into_iter()))
        });
        let scored = Vec::from_iter(scored);

        let batch = Vec::from_iter(scored.iter().flatten());
        let depends_on_batch = !options.independent && batch.len() > 1;
        let prior = if depends_on_batch { batch_prior(&empty, &batch) } else { empty };
        let decide = |scores: Vec<f64>| {
            let calibrated = normalised(scores.iter().zip(&prior).map(|(own, prior)| own - prior));
            let probabilities = Vec::from_iter(calibrated.into_iter().map(f64::exp));
            let confidence = probabilities.iter().copied().fold(0.0, f64::max);
            let best = probabilities.iter().position(|&it| it == confidence).unwrap_or(0);
            let label = labels.names()[best].clone();
            Classification { label, confidence, probabilities, depends_on_batch }
        };
        Ok(scored.into_iter().map(|scores| scores.map(decide)).collect())
    }

    fn label_prompt(&mut self, task: &str, text: &str) -> Result<Vec<TokenId>> {
        let text = text.replace("\r\n", "\n");
        let mut prompt = self.prompt_of([ChatMessage::user(format!("{task}\n\nText: {text}"))])?;
        prompt.extend(self.model.vocabulary().encode(b"", OPENING.as_bytes()));
        if prompt.is_empty() {
            return Err(Error::new(ErrorKind::Argument, "the prompt has no token"));
        }
        Ok(prompt)
    }
}
