//! An owned mask.

use bitvec::prelude::{BitVec, Lsb0};

use super::TokenId;

/// A set of tokens: token `t` is bit `t % 32` of word `t / 32`, and 1 means allowed.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct TokenMask(BitVec<u32, Lsb0>);

impl TokenMask {
    /// A mask for `tokens` ids that allows none.
    pub fn new(tokens: usize) -> Self {
        TokenMask(BitVec::repeat(false, tokens.next_multiple_of(32)))
    }

    /// Whether `token` is allowed.
    pub fn allows(&self, token: TokenId) -> bool {
        super::bits::get(self.words(), token)
    }

    /// The number of allowed tokens.
    pub fn count(&self) -> usize {
        self.0.count_ones()
    }

    /// The allowed tokens, in ascending order.
    pub fn allowed(&self) -> impl Iterator<Item = TokenId> {
        self.0.iter_ones().map(|token| token as TokenId)
    }

    /// The words.
    pub fn words(&self) -> &[u32] {
        self.0.as_raw_slice()
    }

    /// The words, for [`Matcher::fill_mask`](crate::Matcher::fill_mask) to write.
    pub fn words_mut(&mut self) -> &mut [u32] {
        self.0.as_raw_mut_slice()
    }
}
