//! Structured output for language models.
//!
//! A [`Grammar`] and a [`Vocabulary`] make a [`CompiledGrammar`]. Each request takes a [`Matcher`]
//! from it, which gives the mask of the tokens that may come next.

mod automata;
mod budget;
mod engine;
mod error;
#[cfg(feature = "fuzz")]
mod fuzz;
#[cfg(feature = "generate")]
mod generate;
mod limits;
mod matcher;
mod sampling;
mod support;
mod syntax;
mod vocab;

pub use engine::bans::{BanList, Bans};
pub use error::{Error, ErrorKind, Place, Result, Warning};
#[cfg(feature = "fuzz")]
pub use fuzz::TextGenerator;
#[cfg(feature = "generate")]
pub use generate::{
    Explanation, Extractor, GenerateOptions, Generation, LanguageModel, Match, ModelError, Output,
    Pattern, Quote, Quotes, Step, StopReason, generate, generate_batch,
};
pub use limits::Limits;
pub use matcher::{CacheStats, CompileCache, CompiledGrammar, Matcher, MatcherOptions};
pub use sampling::{
    BatchRow, Distribution, LogitProcessor, Sampler, SamplerOptions, apply_mask, sample_batch,
    simd_path,
};
pub use support::cancel::Cancellation;
pub use syntax::compose::{Reasoning, ToolChoice, ToolFormat, Tools};
pub use syntax::grammar::{Grammar, GrammarKind};
pub use syntax::options::{GrammarOptions, KeyOrder, Whitespace};
pub use vocab::{Token, TokenId, TokenMask, Vocabulary};

/// Runs the examples of the README and the manual as tests.
#[cfg(doctest)]
#[doc = concat!(
    include_str!("../README.md"),
    include_str!("../docs/bans.md"),
    include_str!("../docs/decoding.md"),
    include_str!("../docs/extraction.md"),
    include_str!("../docs/fuzzing.md"),
    include_str!("../docs/grammars.md"),
    include_str!("../docs/json-schema.md"),
    include_str!("../docs/limits.md"),
    include_str!("../docs/sampling.md"),
    include_str!("../docs/tool-calls.md"),
    include_str!("../docs/vocabularies.md"),
)]
struct Manual;
