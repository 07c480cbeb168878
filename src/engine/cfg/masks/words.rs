//! Gathers scattered words of a mask into a sorted list, in time that does not depend on their order.

/// It is empty between uses, and takes memory only once it has been used.
#[derive(Default)]
pub(super) struct Words {
    mask: Vec<u32>,
    /// One bit for each word of `mask` that is not zero.
    in_use: Vec<u64>,
}

impl Words {
    /// Each word's index once and in order, with all the bits that `words` have for it. The indexes
    /// are below `length`.
    pub fn merge(&mut self, length: usize, words: impl Iterator<Item = [u32; 2]>) -> Vec<[u32; 2]> {
        self.mask.resize(length, 0);
        self.in_use.resize(length.div_ceil(64), 0);
        let mut count = 0;
        words.for_each(|[at, bits]| {
            self.mask[at as usize] |= bits;
            self.in_use[at as usize / 64] |= u64::from(bits != 0) << (at % 64);
            count += 1;
        });
        let mut merged = Vec::with_capacity(length.min(count));
        for (group, in_use) in self.in_use.iter_mut().enumerate() {
            while *in_use != 0 {
                let at = group * 64 + in_use.trailing_zeros() as usize;
                merged.push([at as u32, std::mem::take(&mut self.mask[at])]);
                *in_use &= *in_use - 1;
            }
        }
        merged
    }
}
