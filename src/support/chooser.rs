//! Random choices, from a generator or from a fuzzer's bytes.

use arbitrary::Unstructured;
use rand::Rng;

/// Where choices come from.
pub(crate) trait Entropy {
    /// A number below `count`, which is at least 2. `None` once there are no more.
    fn below(&mut self, count: u32) -> Option<u32>;
}

pub(crate) struct Seeded<R>(pub R);

impl<R: Rng> Entropy for Seeded<R> {
    fn below(&mut self, count: u32) -> Option<u32> {
        Some(((u64::from(self.0.next_u32()) * u64::from(count)) >> u32::BITS) as u32)
    }
}

impl Entropy for Unstructured<'_> {
    fn below(&mut self, count: u32) -> Option<u32> {
        (!self.is_empty()).then(|| self.int_in_range(0..=count - 1).ok())?
    }
}

/// Draws random choices. Once the entropy is used up, every number is 0 and every chance fails, so
/// callers make that the choice that ends a text soonest.
pub(crate) struct Chooser<'a> {
    entropy: &'a mut dyn Entropy,
    is_spent: bool,
}

impl<'a> Chooser<'a> {
    pub fn new(entropy: &'a mut dyn Entropy) -> Self {
        Chooser { entropy, is_spent: false }
    }

    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    pub fn below(&mut self, count: usize) -> usize {
        if count < 2 {
            return 0;
        }
        let drawn = self.entropy.below(count.try_into().unwrap_or(u32::MAX));
        self.is_spent |= drawn.is_none();
        drawn.unwrap_or(0) as usize
    }

    /// True `times` times in `out_of`.
    pub fn chance(&mut self, times: usize, out_of: usize) -> bool {
        self.below(out_of) + times >= out_of
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.chance(1, count)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        options.get(self.below(options.len())).copied()
    }

    /// One of an array that is not empty.
    pub fn one_of<T: Copy, const N: usize>(&mut self, options: [T; N]) -> T {
        options[self.below(N)]
    }

    /// One of the options, each as likely as its weight.
    pub fn weighted<T: Copy>(&mut self, options: &[(usize, T)]) -> Option<T> {
        if let &[(_, only)] = options {
            return Some(only);
        }
        let (drawn, mut sum) = (self.below(options.iter().map(|option| option.0).sum()), 0);
        options.iter().find_map(|&(weight, option)| {
            sum += weight;
            (drawn < sum).then_some(option)
        })
    }

    /// A size from `least` to `most`, with each power of two about equally likely. If `most` is the
    /// smaller, it is `most`.
    pub fn size(&mut self, least: usize, most: usize) -> usize {
        let halvings = (most / least.max(1)).checked_ilog2().unwrap_or(0);
        most >> (halvings as usize - self.below(halvings as usize + 1))
    }

    /// How often in a row a chance of one in `count` comes true.
    pub fn streak(&mut self, count: usize) -> usize {
        (0..64).take_while(|_| self.one_in(count)).count()
    }
}
