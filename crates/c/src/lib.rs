//! Maskwright's C API. `include/maskwright.h` is generated from this crate.
//!
//! Only the header is stable. The Rust items are public for tests, fuzz targets and llama-server.
//!
//! # Safety
//!
//! Every unsafe function asks the same of its caller, as the top of the header says: each pointer is
//! null or valid for its stated length until the call returns, a text without a length ends with
//! NUL, and a buffer that is written overlaps no other argument.

#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

// The header lists the functions in this order.
mod status;

mod vocabulary;

mod limits;
mod options;

mod grammar;
mod quotes;
mod tools;

mod bans;
mod cache;
mod cancellation;
mod combinators;
mod compiled;
mod matcher;
mod matcher_lookahead;
mod matcher_options;
mod parser;

mod drafter;
mod sampler;
mod sampler_options;

mod arguments;

pub use arguments::MW_NUL_TERMINATED;
pub use bans::*;
pub use cache::*;
pub use cancellation::*;
pub use combinators::*;
pub use compiled::*;
pub use drafter::*;
pub use grammar::*;
pub use limits::*;
pub use matcher::*;
pub use matcher_lookahead::*;
pub use matcher_options::*;
pub use options::*;
pub use parser::*;
pub use quotes::*;
pub use sampler::*;
pub use sampler_options::*;
pub use status::*;
pub use tools::*;
pub use vocabulary::*;
