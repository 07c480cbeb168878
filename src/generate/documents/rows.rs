//! Runs questions as the rows of a batch, and reads what they share only once.

use std::ops::ControlFlow;

use super::answer::Evidence;
use crate::error::{Error, Result};
use crate::generate::batch::Batch;
use crate::generate::{GenerateOptions, Generation, LanguageModel, ModelError, Output, Step};
use crate::matcher::{CompiledGrammar, Event, EventKind, MatcherOptions, Parser, ValueType};
use crate::vocab::TokenId;

/// These bound the memory of the contexts that are alive together.
pub(super) const MOST_ROWS: usize = 16;
pub(super) const MOST_TOKENS: usize = 1 << 14;

/// Contexts that have read the start of a prompt: that of all documents, and then the latest one's.
pub(super) struct Prefixes<C> {
    /// What every prompt begins with.
    common: Vec<TokenId>,
    read: Vec<(Vec<TokenId>, C)>,
    /// Until the model has declined a copy.
    has_copies: bool,
}

impl<C> Prefixes<C> {
    pub fn new(common: &[TokenId]) -> Self {
        Prefixes { common: common.into(), read: Vec::new(), has_copies: true }
    }

    /// A context that has read a start of `prompt`, and the length of that start. If `is_shared`,
    /// other rows have the same prompt, so all but its last token is kept for them.
    fn context<M: LanguageModel<Context = C>>(
        &mut self,
        model: &mut M,
        prompt: &[TokenId],
        is_shared: bool,
    ) -> Result<Option<(C, usize)>, ModelError> {
        let most = &prompt[..prompt.len().saturating_sub(1)];
        if !self.has_copies || !most.starts_with(&self.common) {
            return Ok(None);
        }
        self.read.retain(|(tokens, _)| most.starts_with(tokens));
        for length in [self.common.len(), if is_shared { most.len() } else { 0 }] {
            let read = self.read.last().map_or(0, |(tokens, _)| tokens.len());
            if read < length {
                let empty = model.new_context();
                let copy = model.copy_context(self.read.last().map_or(&empty, |last| &last.1));
                let Some(mut context) = copy else {
                    self.has_copies = false;
                    return Ok(None);
                };
                model.logits(&mut context, &prompt[read..length])?;
                self.read.push((prompt[..length].into(), context));
            }
        }
        Ok(self.read.last().and_then(|(tokens, it)| Some((model.copy_context(it)?, tokens.len()))))
    }
}

/// One question about one text, and what the model has written for it.
pub(super) struct Row<'a> {
    prompt: &'a [TokenId],
    grammar: CompiledGrammar,
    parser: Parser,
    /// The row stops after this many members of the top object. With 0 it runs to its end.
    members: usize,
    /// It also stops at a less likely token of a member that is a scalar, which is then absent.
    least: f64,
    depth: usize,
    is_in_scalar: bool,
    pub is_doubtful: bool,
    pub is_whole: bool,
    pub events: Vec<Event>,
    pub evidence: Vec<Evidence>,
    failure: Option<Error>,
}

impl<'a> Row<'a> {
    pub fn new(
        prompt: &'a [TokenId],
        grammar: &CompiledGrammar,
        members: usize,
        least: f64,
    ) -> Result<Self> {
        let drops_space = grammar.vocabulary.drops_leading_space();
        let parser = grammar.parser_with(&MatcherOptions::new().drop_leading_space(drops_space))?;
        let (depth, is_in_scalar, is_doubtful, is_whole, events, evidence, failure) =
            Default::default();
        let grammar = grammar.clone();
        Ok(Row {
            prompt,
            grammar,
            parser,
            members,
            least,
            depth,
            is_in_scalar,
            is_doubtful,
            is_whole,
            events,
            evidence,
            failure,
        })
    }

    fn follow(&mut self, step: &Step) -> ControlFlow<()> {
        let evidence = Evidence::of(step);
        self.evidence.push(evidence);
        let events = self.parser.feed(&[step.token]).unwrap_or_else(|error| {
            self.failure = Some(error);
            Vec::new()
        });
        for event in events {
            if event.kind() == EventKind::ValueBegin {
                self.depth += 1;
                self.is_in_scalar = self.depth == 2
                    && !matches!(event.value_type(), Some(ValueType::Array | ValueType::Object));
            } else if event.kind() == EventKind::ValueEnd {
                (self.depth, self.is_in_scalar) = (self.depth.saturating_sub(1), false);
                if self.depth == 1 && self.members > 0 {
                    self.members -= 1;
                    self.is_whole = self.members == 0;
                }
            }
            self.events.push(event);
            if self.is_whole {
                return ControlFlow::Break(());
            }
        }
        self.is_doubtful = self.is_in_scalar && evidence.probability < self.least;
        match self.is_doubtful || self.failure.is_some() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }
}

/// How many of the first `lengths` fit in one batch. It is at least one.
pub(super) fn batch_size(lengths: impl Iterator<Item = usize>) -> usize {
    let totals = lengths.take(MOST_ROWS).scan(0, |total, length| {
        *total += length;
        Some(*total)
    });
    totals.take_while(|&total| total <= MOST_TOKENS).count().max(1)
}

/// Each row's output. One that is not an error has its members, or is doubtful.
pub(super) fn run<M: LanguageModel>(
    model: &mut M,
    prefixes: &mut Prefixes<M::Context>,
    rows: &mut [Row],
    options: &GenerateOptions,
) -> Vec<Result<Output>> {
    let prompts = Vec::from_iter(rows.iter().map(|row| row.prompt));
    let mut outputs = Vec::new();
    while outputs.len() < rows.len() {
        let first = outputs.len();
        let rows = &mut rows[first..][..batch_size(prompts[first..].iter().map(|it| it.len()))];
        let generations = rows.iter().map(|row| Generation::new(&row.grammar, row.prompt, options));
        let generations = Vec::from_iter(generations);
        let mut stream = |index: usize, step: &Step| rows[index].follow(step);
        let mut batch = Batch::start(model, generations, &mut stream);
        batch.skip_prefixes(|index| {
            let prompt = prompts[first + index];
            prefixes.context(model, prompt, prompts.get(first + index + 1) == Some(&prompt))
        });
        while batch.round(model, &mut stream) {}
        outputs.extend(batch.finish().into_iter().zip(rows).map(|(output, row)| {
            let output = row.failure.take().map_or(output, Err)?;
            if !row.is_whole && !row.is_doubtful {
                output.whole_text()?;
            }
            Ok(output)
        }));
    }
    outputs
}
