//! Conformance cases: grammars with texts that they must accept and reject.
//!
//! `maskwright test` and the benchmark both read cases and replay them with this crate. It serves
//! only those, so any release may change its items.

mod case;
mod engine;
mod grammar;
mod replay;
mod settings;
mod tokenizer;

pub use case::{Case, read_cases};
pub use engine::{Engine, Maskwright, Stop};
pub use grammar::{Kind, read_grammar};
pub use replay::{Outcome, Text, Verdict, replay};
pub use settings::Settings;
pub use tokenizer::Tokenizer;
