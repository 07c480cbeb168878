//! The rows of the loop, which share each call of the model.

use std::ops::ControlFlow;
use std::time::Instant;

use super::generation::{Generation, Row};
use super::output::{Output, Step};
use super::{LanguageModel, ModelError, model_failed};
use crate::error::Result;

/// Sees each token with the index of its row.
pub(super) type RowStream<'a> = dyn FnMut(usize, &Step) -> ControlFlow<()> + 'a;

/// Generations that go on a round at a time. `C` is the model's context.
pub(super) struct Batch<C> {
    running: Vec<(usize, Row, C)>,
    results: Vec<(usize, Result<Output>)>,
}

impl<C> Batch<C> {
    /// Takes each row as far as the first token that the model has to choose.
    pub fn start<M: LanguageModel<Context = C>>(
        model: &mut M,
        generations: impl IntoIterator<Item = Generation>,
        stream: &mut RowStream,
    ) -> Self {
        let (mut results, mut running) = (Vec::new(), Vec::new());
        for (index, generation) in generations.into_iter().enumerate() {
            match generation.start(model.context_tokens(), &mut |step| stream(index, step)) {
                Ok(row) => running.push((index, row, model.new_context())),
                Err(error) => results.push((index, Err(error))),
            }
        }
        Batch { running, results }
    }

    /// Before the first round, gives rows a context that has read so many tokens of their prompt.
    pub fn skip_prefixes(
        &mut self,
        mut context_of: impl FnMut(usize) -> Result<Option<(C, usize)>, ModelError>,
    ) {
        self.running.retain_mut(|(index, row, context)| {
            let found = if row.has_stopped { Ok(None) } else { context_of(*index) };
            match found {
                Ok(Some((ready, read))) => {
                    *context = ready;
                    row.unread.drain(..read);
                }
                Ok(None) => {}
                Err(error) => {
                    self.results.push((*index, Err(model_failed(error))));
                    return false;
                }
            }
            true
        });
    }

    /// Calls the model once, unless all rows have stopped. Returns whether it did.
    pub fn round<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        stream: &mut RowStream,
    ) -> bool {
        let stopped = self.running.extract_if(.., |(_, row, _)| row.has_stopped);
        self.results.extend(stopped.map(|(index, row, _)| (index, Ok(row.into_output()))));
        let rows = self.running.len();
        if rows == 0 {
            return false;
        }
        let has_drafter = self.running.iter().any(|(_, row, _)| row.has_drafter());
        let most_tokens = if has_drafter { model.draft_tokens(rows) } else { 0 };
        self.running.iter_mut().for_each(|(_, row, _)| row.draft(most_tokens, rows));
        let began = Instant::now();
        let mut answers = self.ask(model).into_iter();
        let model_time = began.elapsed();
        self.running.retain_mut(|(index, row, context)| {
            let answer = answers.next().unwrap_or_else(|| Err("the model left out a row".into()));
            let advanced = answer.map_err(model_failed).and_then(|logits| {
                match row.advance(&logits, model_time, &mut |step| stream(*index, step))? {
                    0 => Ok(()),
                    refused => model.forget(context, refused).map_err(model_failed),
                }
            });
            advanced.map_err(|error| self.results.push((*index, Err(error)))).is_ok()
        });
        true
    }

    /// For each row, the logits before its draft and after each token of it.
    fn ask<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        let has_draft = self.running.iter().any(|(_, row, _)| row.drafted > 0);
        let rows = self.running.iter_mut();
        if has_draft {
            let rows = rows.map(|(_, row, context)| (context, &row.unread[..], row.drafted + 1));
            return model.draft_logits(rows.collect());
        }
        let rows = rows.map(|(_, row, context)| (context, &row.unread[..]));
        model.batch_logits(rows.collect()).into_iter().map(|logits| Ok(vec![logits?])).collect()
    }

    /// Each row's result, in order. A row that is still running counts as cancelled.
    pub fn finish(mut self) -> Vec<Result<Output>> {
        let running = self.running.into_iter();
        self.results.extend(running.map(|(index, row, _)| (index, Ok(row.into_output()))));
        self.results.sort_by_key(|&(index, _)| index);
        self.results.into_iter().map(|(_, result)| result).collect()
    }
}
