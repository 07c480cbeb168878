//! Reading and writing the words of a mask that the caller owns.
//!
//! These are plain loops over words, which the compiler vectorises. `bitvec`'s slices allow for ends
//! that are not aligned, and check for those in each call.

use super::TokenId;

#[inline]
pub(crate) fn set(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] |= 1 << (token % 32);
}

#[inline]
pub(crate) fn set_if(mask: &mut [u32], token: TokenId, allowed: bool) {
    mask[token as usize / 32] |= u32::from(allowed) << (token % 32);
}

#[inline]
pub(crate) fn set_all(mask: &mut [u32], tokens: &[TokenId]) {
    tokens.iter().for_each(|&token| set(mask, token));
}

#[inline]
pub(crate) fn clear(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] &= !(1 << (token % 32));
}

#[inline]
pub(crate) fn clear_all(mask: &mut [u32], tokens: &[TokenId]) {
    tokens.iter().for_each(|&token| clear(mask, token));
}

/// It looks at 16 words at a time, which the compiler turns into vector instructions.
#[inline]
pub(crate) fn is_empty(mask: &[u32]) -> bool {
    mask.chunks(16).all(|words| words.iter().fold(0, |any, word| any | word) == 0)
}

#[inline]
pub(crate) fn get(mask: &[u32], token: TokenId) -> bool {
    mask.get(token as usize / 32).is_some_and(|word| word >> (token % 32) & 1 != 0)
}

/// Adds the tokens of `other` to `mask`.
#[inline]
pub(crate) fn unite(mask: &mut [u32], other: &[u32]) {
    mask.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

/// Keeps the tokens of `mask` that `other` has too.
#[inline]
pub(crate) fn intersect(mask: &mut [u32], other: &[u32]) {
    mask.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

/// Takes the tokens of `other` out of `mask`.
#[inline]
pub(crate) fn subtract(mask: &mut [u32], other: &[u32]) {
    mask.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
}

/// The set bits, in ascending order.
pub(crate) fn ones(mask: &[u32]) -> impl Iterator<Item = TokenId> {
    (0..).zip(mask).filter(|&(_, &word)| word != 0).flat_map(|(index, &word)| {
        let rest = |&word: &u32| Some(word & (word - 1)).filter(|&rest| rest != 0);
        std::iter::successors(Some(word), rest).map(move |word| 32 * index + word.trailing_zeros())
    })
}
