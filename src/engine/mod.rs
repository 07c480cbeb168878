//! The recognisers, which follow a text through a grammar and make its masks.
//!
//! `recognizer` is their interface, and `regex`, `json` and `cfg` are the three kinds. `bans` wraps
//! any of them, and `progress` takes one through an output token by token. A parser follows a text
//! with a `trace`, and has each value in it `report`ed.

pub(crate) mod bans;
mod cfg;
mod compiled;
pub(crate) mod completion;
mod json;
mod masks;
pub(crate) mod named_keys;
pub(crate) mod progress;
#[cfg(feature = "fuzz")]
pub(crate) mod proposal;
pub(crate) mod recognizer;
mod regex;
pub(crate) mod report;
pub(crate) mod shortcuts;
mod tables;
pub(crate) mod token_groups;

#[cfg(feature = "fuzz")]
pub(crate) use cfg::ShortestLengths;
pub(crate) use cfg::trace;
pub(crate) use compiled::{Compiled, compile};
