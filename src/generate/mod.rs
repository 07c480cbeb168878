//! The generation loop: a model, a matcher and a sampler, in turns.

mod generation;
mod options;
mod output;

use std::ops::ControlFlow;
use std::time::Instant;

use crate::error::{Error, ErrorKind, Result};
use crate::vocab::{TokenId, Vocabulary};
pub use generation::Generation;
pub use options::GenerateOptions;
pub use output::{Explanation, Output, Step, StopReason};

/// Whatever a model fails with. It becomes an error of kind [`Model`](ErrorKind::Model).
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// A model: tokens in, logits out.
pub trait LanguageModel {
    /// What the model keeps of one text, such as its attention cache.
    type Context;

    /// The model's tokens.
    fn vocabulary(&self) -> &Vocabulary;

    /// The most tokens that one context can read.
    fn context_tokens(&self) -> usize {
        usize::MAX
    }

    /// The tokens that ask the model to answer `text`.
    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError>;

    /// A context that has read nothing.
    fn new_context(&mut self) -> Self::Context;

    /// Reads `tokens` into `context`, and gives the logits for the next token.
    fn logits(
        &mut self,
        context: &mut Self::Context,
        tokens: &[TokenId],
    ) -> Result<Vec<f32>, ModelError>;

    /// [`logits`](Self::logits) for each row, in order. A model that can run rows together
    /// overrides this.
    fn batch_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId])>,
    ) -> Vec<Result<Vec<f32>, ModelError>> {
        rows.into_iter().map(|(context, tokens)| self.logits(context, tokens)).collect()
    }
}

pub(crate) fn model_failed(cause: ModelError) -> Error {
    Error::new(ErrorKind::Model, cause.to_string())
}

/// Runs one generation to its end. `stream` sees each token as it comes, and may stop it.
pub fn generate<M: LanguageModel>(
    model: &mut M,
    generation: Generation,
    mut stream: impl FnMut(&Step) -> ControlFlow<()>,
) -> Result<Output> {
    generate_batch(model, [generation], |_, step| stream(step)).remove(0)
}

/// Runs generations side by side, with one call to the model for each round. Each has its own
/// grammar, prompt and options, and one that fails or stops leaves the others as they are. `stream`
/// gets the index of the row with each token.
pub fn generate_batch<M: LanguageModel>(
    model: &mut M,
    generations: impl IntoIterator<Item = Generation>,
    mut stream: impl FnMut(usize, &Step) -> ControlFlow<()>,
) -> Vec<Result<Output>> {
    let (mut results, mut running) = (Vec::new(), Vec::new());
    for (row, generation) in generations.into_iter().enumerate() {
        let started = generation.start(model.context_tokens(), &mut |step| stream(row, step));
        match started {
            Ok(started) => running.push((row, started, model.new_context())),
            Err(error) => results.push((row, Err(error))),
        }
    }
    loop {
        let stopped = running.extract_if(.., |(_, run, _)| run.has_stopped());
        results.extend(stopped.map(|(row, run, _)| (row, Ok(run.into_output()))));
        if running.is_empty() {
            results.sort_by_key(|&(row, _)| row);
            return results.into_iter().map(|(_, result)| result).collect();
        }
        let began = Instant::now();
        let rows = running.iter_mut().map(|(_, run, context)| (context, run.unread()));
        let mut answers = model.batch_logits(rows.collect()).into_iter();
        let model_time = began.elapsed();
        running.retain_mut(|(row, run, _)| {
            let answer = answers.next().unwrap_or_else(|| Err("the model left out a row".into()));
            let advanced = answer.map_err(model_failed).and_then(|logits| {
                run.advance(&logits, model_time, &mut |step| stream(*row, step))
            });
            advanced.map_err(|error| results.push((*row, Err(error)))).is_ok()
        });
    }
}
