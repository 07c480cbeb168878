//! Grammars made of other grammars: combinators, structural tags and tool calls.
//!
//! Each front end builds a tree of `part`s. What a marker means depends on the control tokens of the
//! vocabulary, so only the compile turns that tree into context-free rules (`lower`).

mod combinators;
mod free_text;
mod input;
mod lower;
mod marker;
mod part;
mod schemas;
mod source;
mod tag;
mod tools;

pub(crate) use part::{Kind, Part};
pub use tools::{Reasoning, ToolChoice, ToolFormat, Tools};
