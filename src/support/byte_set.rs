//! A set of byte values.

use std::ops::BitOrAssign;

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct ByteSet(pub [u64; 4]);

impl ByteSet {
    pub const EMPTY: Self = ByteSet([0; 4]);
    pub const ALL: Self = ByteSet([u64::MAX; 4]);
    /// The bytes that go on with a UTF-8 character.
    pub const CONTINUATIONS: Self = ByteSet([0, 0, u64::MAX, 0]);

    pub const fn of(bytes: &[u8]) -> Self {
        let (mut set, mut index) = (Self::EMPTY, 0);
        while index < bytes.len() {
            set.insert(bytes[index]);
            index += 1;
        }
        set
    }

    #[inline]
    pub const fn insert(&mut self, byte: u8) {
        self.0[byte as usize / 64] |= 1 << (byte % 64);
    }

    #[inline]
    pub const fn contains(&self, byte: u8) -> bool {
        self.0[byte as usize / 64] >> (byte % 64) & 1 != 0
    }

    #[inline]
    pub const fn remove(&mut self, byte: u8) {
        self.0[byte as usize / 64] &= !(1 << (byte % 64));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        *self == Self::EMPTY
    }

    pub fn without(self, other: Self) -> Self {
        ByteSet(std::array::from_fn(|index| self.0[index] & !other.0[index]))
    }

    /// The bytes, in ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || self.pop())
    }

    pub fn descending(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || self.last().inspect(|&byte| self.remove(byte)))
    }

    /// The highest byte.
    pub fn last(&self) -> Option<u8> {
        let index = self.0.iter().rposition(|&word| word != 0)?;
        Some((index as u32 * 64 + self.0[index].ilog2()) as u8)
    }

    /// Removes and returns the lowest byte.
    #[inline]
    pub fn pop(&mut self) -> Option<u8> {
        let index = self.0.iter().position(|&word| word != 0)?;
        let bit = self.0[index].trailing_zeros();
        self.0[index] &= self.0[index] - 1;
        Some((index as u32 * 64 + bit) as u8)
    }
}

impl BitOrAssign for ByteSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
    }
}
