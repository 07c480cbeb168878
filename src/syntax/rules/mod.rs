//! Context-free grammars, before they meet a vocabulary.
//!
//! A reader writes expressions into an `arena` of [`Rules`], and [`CfgSource`] makes them a grammar.
//! Before that, `lexing` writes into Lark's rules what its lexer would decide.
//! `simplify` drops what can never end, and turns what recursion it can into `loops`. Then `lower`
//! builds a `network` of automata, whose terminals are the regular parts that `merge` picks. A
//! parser has a network of its own, in which each `label` is kept.

mod arena;
mod copy;
mod escaped;
mod free_text;
pub(crate) mod label;
pub(crate) mod lexing;
mod loops;
mod lower;
mod merge;
pub(crate) mod network;
mod regular;
mod simplify;
mod source;
mod tokens;

pub(crate) use arena::{Expr, Rules};
pub(crate) use free_text::{Atom, Search, SpanCount};
pub(crate) use source::CfgSource;
pub(crate) use tokens::{NamedTokens, TokenName};
