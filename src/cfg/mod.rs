//! Context-free grammars.
//!
//! A front end (`gbnf`, `lark`) writes [`Rules`], and [`CfgSource`] makes them a grammar: `simplify`
//! turns what recursion it can into `loops`, and `lower` builds a `network` of automata whose
//! terminals are the regular parts that `merge` picks. The `machine` follows that with a `thread`
//! for each terminal under way and a graph of `stacks`, and `masks` reads both.

mod bound;
mod embed;
mod ending;
mod escaped;
mod free_text;
mod gbnf;
mod json;
mod lark;
mod loops;
mod lower;
mod machine;
mod markup;
mod masks;
mod merge;
mod network;
mod proposal;
mod regular;
mod rules;
mod scanner;
mod simplify;
mod snapshot;
mod source;
mod stacks;
mod thread;
mod tokens;

pub(crate) use embed::Embed;
pub(crate) use free_text::{Atom, Search, SpanCount};
pub(crate) use gbnf::read_gbnf;
pub(crate) use lark::read_lark;
pub(crate) use masks::prepare;
pub(crate) use rules::{Expr, Rules};
pub(crate) use source::CfgSource;
pub(crate) use tokens::{TokenName, TokenSet};
