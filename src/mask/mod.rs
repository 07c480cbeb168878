//! Token masks, and the precomputed ones that grammars share.

pub(crate) mod bits;
mod cache;
pub(crate) mod classes;
mod lock;
mod text;
mod token_mask;

pub(crate) use cache::StateCache;
pub(crate) use text::{Encoding, TextMasks, TokenReader, Write};
pub use token_mask::TokenMask;
