//! Sorted lists of strings, matched by narrowing a range.

use crate::support::memory;

/// A range of indexes that, unlike `Range`, is `Copy`. In a list of [`Literals`] it holds those
/// that start with the text so far.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) struct IndexRange {
    pub start: u32,
    pub end: u32,
}

impl IndexRange {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn indexes(self) -> std::ops::Range<u32> {
        self.start..self.end
    }

    /// The first index at which `holds` is false; it must be true before that and false after.
    #[inline]
    fn partition(self, holds: impl Fn(u32) -> bool) -> u32 {
        let IndexRange { mut start, mut end } = self;
        while start < end {
            let middle = start + (end - start) / 2;
            if holds(middle) { start = middle + 1 } else { end = middle }
        }
        start
    }
}

#[derive(Clone)]
pub(crate) struct Literals {
    text: Box<str>,
    /// Literal `i` is `text[ends[i]..ends[i + 1]]`.
    ends: Box<[u32]>,
}

impl Literals {
    /// `sorted` is in ascending order, without repeats.
    pub fn new<'a>(sorted: impl ExactSizeIterator<Item = &'a str> + Clone) -> Self {
        debug_assert!(sorted.clone().is_sorted());
        let mut text = String::with_capacity(sorted.clone().map(str::len).sum());
        let mut ends = Vec::with_capacity(sorted.len() + 1);
        ends.push(0);
        for literal in sorted {
            text.push_str(literal);
            ends.push(text.len() as u32);
        }
        Literals { text: text.into(), ends: ends.into() }
    }

    /// The texts of `keys`, which may have any order and repeats. `None` if there are none.
    pub fn sorted<'a, K: Copy>(
        keys: impl Iterator<Item = K>,
        text: impl Fn(K) -> &'a str,
    ) -> Option<Self> {
        // With its first bytes beside each key, a long list is sorted without reading all over memory.
        let start = |key| {
            let mut bytes = [0; 8];
            bytes.iter_mut().zip(text(key).bytes()).for_each(|(first, byte)| *first = byte);
            u64::from_be_bytes(bytes)
        };
        let mut keys: Vec<_> = keys.map(|key| (start(key), key)).collect();
        keys.sort_unstable_by_key(|&(start, _)| start);
        for alike in keys.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_unstable_by_key(|&(_, key)| text(key));
        }
        keys.dedup_by(|a, b| a.0 == b.0 && text(a.1) == text(b.1));
        (!keys.is_empty()).then(|| Literals::new(keys.iter().map(|&(_, key)| text(key))))
    }

    pub fn heap_bytes(&self) -> usize {
        memory::of_slice(self.text.as_bytes()) + memory::of_slice(&self.ends)
    }

    #[inline]
    pub fn all(&self) -> IndexRange {
        IndexRange { start: 0, end: self.ends.len() as u32 - 1 }
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u8] {
        let index = index as usize;
        &self.text.as_bytes()[self.ends[index] as usize..self.ends[index + 1] as usize]
    }

    /// The literal of `span` that is exactly the `depth` bytes so far.
    #[inline]
    pub fn complete(&self, span: IndexRange, depth: usize) -> Option<u32> {
        (!span.is_empty() && self.get(span.start).len() == depth).then_some(span.start)
    }

    #[inline]
    pub fn next_byte(&self, index: u32, depth: usize) -> Option<u8> {
        self.get(index).get(depth).copied()
    }

    #[inline]
    pub fn with_byte(&self, span: IndexRange, depth: usize, byte: u8) -> IndexRange {
        let start = span.partition(|index| self.next_byte(index, depth) < Some(byte));
        let end = IndexRange { start, ..span }
            .partition(|index| self.next_byte(index, depth) == Some(byte));
        IndexRange { start, end }
    }

    #[inline]
    pub fn with_bytes(&self, mut span: IndexRange, depth: usize, bytes: &[u8]) -> IndexRange {
        for (read, &byte) in bytes.iter().enumerate() {
            if span.end - span.start <= 1 {
                let mut rest = span.indexes().flat_map(|only| &self.get(only)[depth + read..]);
                let goes_on = bytes[read..].iter().all(|byte| rest.next() == Some(byte));
                return if goes_on { span } else { IndexRange::default() };
            }
            span = self.with_byte(span, depth + read, byte);
        }
        span
    }

    /// The literals of `span` whose next code point is in `low..=high`.
    pub fn with_char_in(&self, span: IndexRange, depth: usize, low: u32, high: u32) -> IndexRange {
        let next = |index: u32| {
            let (start, end) = (self.ends[index as usize], self.ends[index as usize + 1]);
            self.text.get(start as usize + depth..end as usize)?.chars().next().map(u32::from)
        };
        let start = span.partition(|index| next(index) < Some(low));
        IndexRange {
            start,
            end: IndexRange { start, ..span }.partition(|index| next(index) <= Some(high)),
        }
    }

    /// The first literal that is not below `text`.
    pub fn lower_bound(&self, text: &[u8]) -> Option<&[u8]> {
        let index = self.all().partition(|index| self.get(index) < text);
        (index < self.all().end).then(|| self.get(index))
    }

    /// Calls `visit` once with each byte that follows the first `depth` in `span`.
    #[inline]
    pub fn each_next_byte(&self, mut span: IndexRange, depth: usize, mut visit: impl FnMut(u8)) {
        while !span.is_empty() {
            let next = self.next_byte(span.start, depth);
            if let Some(byte) = next {
                visit(byte);
            }
            span.start += 1;
            span.start = span.partition(|index| self.next_byte(index, depth) == next);
        }
    }
}
