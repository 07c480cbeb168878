//! Runs a chat model on the CPU with candle: tokens in, logits out.
//!
//! A [`Model`] is a [`maskwright::LanguageModel`], so it runs in [`maskwright::Extractor`] and
//! [`maskwright::generate`]. It can also be driven by hand:
//!
//! ```no_run
//! use maskwright::{Grammar, Sampler, SamplerOptions};
//! use maskwright_candle::{Message, Model, ModelFiles};
//!
//! let files = ModelFiles::open("HuggingFaceTB/SmolLM2-360M-Instruct")?;
//! let mut model = Model::load(&files, &[])?;
//! let mut matcher = Grammar::from_regex(r"\d{4}")?.compile(model.vocabulary())?.matcher();
//! let mut input = model.chat_prompt(&[Message::user("When did people first land on the Moon?")])?;
//! let mut sampler = Sampler::new(&SamplerOptions::new(), &input)?;
//! while !matcher.is_finished() {
//!     let token = sampler.sample(&model.forward(&input)?, Some(matcher.mask()?.words()))?;
//!     matcher.accept_token(token)?;
//!     sampler.accept(token);
//!     input = vec![token];
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chat;
mod error;
mod files;
mod gguf;
mod hub;
mod model;
mod network;
mod rows;
mod template;

pub use chat::{Message, Turn};
pub use error::{Error, Result};
pub use files::ModelFiles;
pub use model::{Context, Model};
pub use template::Template;
