//! Structured output for language models.
//!
//! A [`Grammar`] and a [`Vocabulary`] make a [`CompiledGrammar`]. Each request takes a [`Matcher`]
//! from it, which gives the mask of the tokens that may come next.

mod bans;
mod budget;
mod cancel;
mod cfg;
mod compile_cache;
mod compiled;
mod completion;
mod compose;
mod dice;
mod error;
mod extract;
mod generate;
mod grammar;
mod grammar_kind;
mod json;
mod limits;
mod mask;
mod matcher;
mod memory;
mod number;
mod options;
mod progress;
mod proposal;
mod quotes;
mod reading;
mod recognizer;
mod regex;
mod regular;
mod sample;
mod schema;
mod simd;
mod stack;
mod tables;
mod texts;
mod vocab;
mod work;

pub use bans::{BanList, Bans};
pub use cancel::Cancellation;
pub use compile_cache::{CacheStats, CompileCache};
pub use compiled::CompiledGrammar;
pub use compose::{Reasoning, ToolChoice, ToolFormat, Tools};
pub use error::{Error, ErrorKind, Place, Result, Warning};
pub use extract::{Extractor, Match, Pattern, Quote};
pub use generate::{
    Explanation, GenerateOptions, Generation, LanguageModel, ModelError, Output, Step, StopReason,
    generate, generate_batch,
};
pub use grammar::Grammar;
pub use grammar_kind::GrammarKind;
pub use limits::Limits;
pub use mask::TokenMask;
pub use matcher::{Matcher, MatcherOptions};
pub use options::{GrammarOptions, KeyOrder, Whitespace};
pub use quotes::Quotes;
pub use sample::{
    BatchRow, Distribution, LogitProcessor, Sampler, SamplerOptions, apply_mask, sample_batch,
};
pub use simd::simd_path;
pub use texts::TextGenerator;
pub use vocab::{Token, TokenId, Vocabulary};

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
