//! Token masks, and the precomputed ones that grammars share.

pub(crate) mod bits;
mod text;
mod token_mask;

pub(crate) use text::{Encoding, TextMasks};
pub use token_mask::TokenMask;
