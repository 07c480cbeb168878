//! A fuzzer's bytes as a random number generator, so that the generators of the tests serve here.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hasher};

use rand::rand_core::utils::fill_bytes_via_next_word;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng, TryRng};

/// Each draw takes one byte, so a mutation changes one choice. When the bytes run out, the draws are
/// pseudo-random.
pub struct Choices<'a> {
    bytes: &'a [u8],
    last: u8,
    rest: Xoshiro256PlusPlus,
}

impl<'a> Choices<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(bytes);
        Choices { bytes, last: 0, rest: Xoshiro256PlusPlus::seed_from_u64(hasher.finish()) }
    }

    /// For a target that reads the bytes as a text.
    pub(crate) fn skip_bytes(&mut self) {
        self.bytes = &[];
    }

    pub(crate) fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random_range(0..options.len())].clone()
    }

    pub(crate) fn one_in(&mut self, times: u32) -> bool {
        self.random_ratio(1, times)
    }

    pub(crate) fn several<T>(
        &mut self,
        least: usize,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.random_range(least..=most)).map(|_| make(self)).collect()
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.next_u64().to_be_bytes()[0]
    }
}

impl TryRng for Choices<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    /// `rand` picks from a range by the top bits. The others matter only in a range of over 256.
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let Some(&byte) = self.bytes.split_off_first() else { return Ok(self.rest.next_u64()) };
        let pair = u16::from_be_bytes([std::mem::replace(&mut self.last, byte), byte]);
        Ok(u64::from(byte) << 56 | u64::from(pair).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 8)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}
