//! Structured output for language models.
//!
//! A [`Grammar`] and a [`Vocabulary`] make a [`CompiledGrammar`]. Each request takes a [`Matcher`] from
//! it, which gives the mask of the tokens that may come next. A [`Sampler`] draws one of those.
//!
//! ```
//! use maskwright::{Grammar, MatcherOptions, Sampler, SamplerOptions, Token, Vocabulary};
//!
//! // A real one comes from `Vocabulary::from_file`.
//! let tokens = ["[", "]", ",", "true", "false", "<eos>"].map(|text| Token::Text(text.into()));
//! let vocabulary = Vocabulary::new(tokens, &[5])?;
//! let schema = r#"{"type": "array", "items": {"type": "boolean"}, "minItems": 2}"#;
//! let compiled = Grammar::from_json_schema(schema)?.compile(&vocabulary)?;
//!
//! let mut matcher = compiled.matcher_with(&MatcherOptions::new().max_tokens(10))?;
//! let (mut sampler, mut text) = (Sampler::new(&SamplerOptions::new().seed(1), &[])?, Vec::new());
//! while !matcher.is_finished() {
//!     let logits = [0.0; 6]; // from your model
//!     let token = sampler.sample(&logits, Some(matcher.mask()?.words()))?;
//!     matcher.accept_token(token)?;
//!     sampler.accept(token);
//!     text.extend_from_slice(vocabulary.text(token).unwrap_or_default());
//! }
//! assert!(serde_json::from_slice::<Vec<bool>>(&text).is_ok_and(|list| list.len() >= 2));
//! # Ok::<(), maskwright::Error>(())
//! ```
//!
//! # Errors
//!
//! No input makes a call panic. An [`Error`] has a [kind](ErrorKind), a cause and, where there is one, the
//! [`Place`] in the grammar. A grammar that cannot be enforced, or that no text satisfies, is refused when
//! it is made. Time and memory are bounded by [`Limits`].
//!
//! # Features
//!
//! The first two are on by default.
//!
//! | Feature | What it adds |
//! | --- | --- |
//! | `generate` | The loop over a model: `generate`, `Extractor` and `Quotes` |
//! | `fuzz` | `TextGenerator`, which writes random texts of a grammar, and `fuzz_grammar!` |
//! | `proptest` | `TextGenerator` as a strategy of `proptest` |

mod automata;
mod budget;
mod draft;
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

pub use automata::regular::RegexDialect;
pub use draft::{Drafter, Drafts};
pub use engine::bans::{BanList, Bans};
pub use error::{Error, ErrorKind, Place, Result, Warning};
#[cfg(feature = "proptest")]
pub use fuzz::TextTree;
#[cfg(feature = "fuzz")]
pub use fuzz::{Mutator, TextGenerator};
#[cfg(feature = "generate")]
pub use generate::{
    Chat, ChatMessage, ChatTemplate, ChatTurn, Explanation, Extractor, GenerateOptions, Generation,
    LanguageModel, Match, ModelError, Output, Pattern, Quote, Quotes, Step, StopReason, Stream,
    generate, generate_batch,
};
#[cfg(feature = "generate")]
pub use generate::{
    Classification, ClassifyOptions, ExtractOptions, Extraction, Field, Labels, describe_fields,
};
pub use limits::Limits;
pub use matcher::{AssistantMessage, Capture, Event, EventKind, Parser, ToolCall, ValueType};
pub use matcher::{CacheStats, CompileCache, CompiledGrammar, Matcher, MatcherOptions};
pub use sampling::{
    BatchRow, Distribution, LogitProcessor, Sampler, SamplerOptions, apply_mask, sample_batch,
    simd_path,
};
pub use support::cancel::Cancellation;
pub use support::work::work_spent;
pub use syntax::compose::{Reasoning, ToolChoice, ToolFormat, Tools};
pub use syntax::grammar::{Grammar, GrammarKind};
pub use syntax::options::{GrammarOptions, KeyOrder, Whitespace};
pub use vocab::{Token, TokenId, TokenMask, Vocabulary};

/// Runs the examples of the README and the manual as tests.
#[cfg(doctest)]
#[doc = concat!(
    include_str!("../README.md"),
    include_str!("../docs/bans.md"),
    include_str!("../docs/chat.md"),
    include_str!("../docs/decoding.md"),
    include_str!("../docs/drafts.md"),
    include_str!("../docs/extraction.md"),
    include_str!("../docs/fuzzing.md"),
    include_str!("../docs/grammars.md"),
    include_str!("../docs/json-schema.md"),
    include_str!("../docs/limits.md"),
    include_str!("../docs/parsing.md"),
    include_str!("../docs/regexes.md"),
    include_str!("../docs/sampling.md"),
    include_str!("../docs/tool-calls.md"),
    include_str!("../docs/vocabularies.md"),
)]
struct Manual;
