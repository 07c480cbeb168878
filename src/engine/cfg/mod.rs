//! The recogniser for context-free grammars.
//!
//! The `machine` follows a network with a `thread` for each terminal under way and a graph of
//! `stacks`. `masks` reads both, and so does `ending`, which finishes a text. A schema is a terminal
//! with a recogniser of its own, which `embed` calls a guest. `bound` holds the network once it is
//! bound to a vocabulary. `trace` follows a network for a parser, and remembers the way.

mod capped;
mod compiled;
mod embed;
mod ending;
mod machine;
mod masks;
#[cfg(feature = "fuzz")]
mod proposal;
mod shared;
mod stacks;
mod thread;
pub(crate) mod trace;

pub(super) use compiled::CompiledRules;
pub(super) use masks::prepare;
#[cfg(feature = "fuzz")]
pub(crate) use proposal::ShortestLengths;
