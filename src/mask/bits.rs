//! Single bits of a mask's words.

use crate::vocab::TokenId;

#[inline]
pub(crate) fn set(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] |= 1 << (token % 32);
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
pub(crate) fn get(mask: &[u32], token: TokenId) -> bool {
    mask.get(token as usize / 32).is_some_and(|word| word >> (token % 32) & 1 != 0)
}
