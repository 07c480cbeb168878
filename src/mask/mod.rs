//! Token masks, and the precomputed ones that grammars share.

pub(crate) mod bits;
mod token_mask;

pub use token_mask::TokenMask;
