//! Bans, quotes, the generation loop and extraction, with scripted models.

mod bans;
mod chat;
mod classify;
#[path = "../common/mod.rs"]
mod common;
mod documents;
mod drafts;
mod generation;
mod quotes;
mod reader;
mod repetition;
mod typed;

use std::ops::ControlFlow;

use maskwright::{
    GenerateOptions, Generation, Grammar, LanguageModel, ModelError, Output, Result, TokenId,
    Vocabulary, generate,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const PROMPT: [TokenId; 1] = [0];

/// Scores each token by its bytes and the output so far.
type Score = Box<dyn FnMut(&[u8], Option<&[u8]>) -> f32>;

struct Scripted {
    vocabulary: Vocabulary,
    score: Score,
    context_tokens: usize,
    /// How many tokens each call read.
    reads: Vec<usize>,
}

impl Scripted {
    fn new(
        vocabulary: &Vocabulary,
        score: impl FnMut(&[u8], Option<&[u8]>) -> f32 + 'static,
    ) -> Self {
        let (vocabulary, score) = (vocabulary.clone(), Box::new(score));
        Scripted { vocabulary, score, context_tokens: usize::MAX, reads: Vec::new() }
    }

    /// Writes `text` in the longest tokens that it may, and ends after it or once it is off it.
    fn saying(vocabulary: &Vocabulary, text: &str) -> Self {
        let text = text.as_bytes().to_vec();
        Self::new(vocabulary, move |output, token| match (text.strip_prefix(output), token) {
            (Some(rest), Some(token)) if rest.starts_with(token) => 20.0 + token.len() as f32,
            (_, None) => 10.0,
            _ => 0.0,
        })
    }

    fn random(vocabulary: &Vocabulary, seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        Self::new(vocabulary, move |_, _| random.random())
    }

    fn run(&mut self, grammar: &Grammar, options: &GenerateOptions) -> Result<Output> {
        let generation = Generation::new(&grammar.compile(&self.vocabulary)?, &PROMPT, options);
        generate(self, generation, |_| ControlFlow::Continue(()))
    }
}

impl LanguageModel for Scripted {
    type Context = Vec<TokenId>;

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    fn prompt(&mut self, _: &str) -> Result<Vec<TokenId>, ModelError> {
        Ok(PROMPT.into())
    }

    fn new_context(&mut self) -> Self::Context {
        Vec::new()
    }

    fn logits(
        &mut self,
        read: &mut Vec<TokenId>,
        tokens: &[TokenId],
    ) -> Result<Vec<f32>, ModelError> {
        read.extend(tokens);
        self.reads.push(tokens.len());
        assert!(read.len() <= self.context_tokens);
        if !read.starts_with(&PROMPT) {
            return Err("not the scripted prompt".into());
        }
        let text = |&token: &TokenId| self.vocabulary.text(token);
        let output: Vec<u8> =
            read[PROMPT.len()..].iter().filter_map(text).flatten().copied().collect();
        let ids = 0..self.vocabulary.size() as TokenId;
        Ok(ids.map(|token| (self.score)(&output, text(&token))).collect())
    }
}

fn regex(regex: &str) -> Grammar {
    Grammar::from_regex(regex).unwrap()
}

fn free_text() -> Grammar {
    regex("(?s).*")
}

fn schema(schema: &str) -> Grammar {
    Grammar::from_json_schema(schema).unwrap()
}
