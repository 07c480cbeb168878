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
pub use grammar::{Kind, lark_imports, read_grammar};
pub use replay::{Outcome, Text, Verdict, replay};
pub use settings::Settings;
pub use tokenizer::Tokenizer;

/// `error` and its causes on one line, like `{error:#}`. The chain stops at an error of the engine,
/// whose text already says what its source says.
pub fn describe(error: &anyhow::Error) -> String {
    let last = error.chain().position(|cause| cause.is::<maskwright::Error>());
    let causes = error.chain().take(last.map_or(usize::MAX, |last| last + 1));
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
