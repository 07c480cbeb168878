//! How much room the pieces of a completion take, in one spelling and with one vocabulary.

use std::ops::{Add, Mul};

use crate::vocab::{ByteSet, Vocabulary};

/// A bound on a text. Its sums saturate, and the greatest number stands for no bound.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: u32,
    pub tokens: u32,
    /// It may also be this many times as long as an earlier key or item.
    pub rivals: u32,
}

impl Size {
    pub const NONE: Size = Size { bytes: 0, tokens: 0, rivals: 0 };
    pub const UNBOUNDED: Size = Size { bytes: u32::MAX, tokens: u32::MAX, rivals: 0 };

    #[inline]
    fn zip(self, other: Size, join: impl Fn(u32, u32) -> u32) -> Size {
        Size {
            bytes: join(self.bytes, other.bytes),
            tokens: join(self.tokens, other.tokens),
            rivals: join(self.rivals, other.rivals),
        }
    }

    #[inline]
    pub fn max(self, other: Size) -> Size {
        self.zip(other, u32::max)
    }
}

impl Add for Size {
    type Output = Size;

    #[inline]
    fn add(self, other: Size) -> Size {
        self.zip(other, u32::saturating_add)
    }
}

impl Mul<u64> for Size {
    type Output = Size;

    #[inline]
    fn mul(self, times: u64) -> Size {
        let times = times.try_into().unwrap_or(u32::MAX);
        self.zip(Size { bytes: times, tokens: times, rivals: times }, u32::saturating_mul)
    }
}

/// How far one token of a vocabulary can go in JSON.
#[derive(Clone, Copy)]
pub(super) struct OpeningReach {
    /// The most that it opens.
    pub brackets: u32,
    /// The most bytes that it has before a quote.
    pub quoted_bytes: usize,
    /// The bytes that it can have just before a quote.
    pub before_quote: ByteSet,
    /// The most bytes that it has if it holds a whole `<tag>`.
    tagged_bytes: usize,
}

impl OpeningReach {
    fn new(vocabulary: &Vocabulary) -> Self {
        let mut reach = OpeningReach {
            brackets: 0,
            quoted_bytes: 0,
            before_quote: ByteSet::EMPTY,
            tagged_bytes: 0,
        };
        for (_, text) in vocabulary.texts() {
            // A brace that another bracket follows opens nothing.
            let opens = |&at: &usize| {
                text[at] == b'['
                    || (text[at] == b'{' && !matches!(text.get(at + 1), Some(b'{' | b'[')))
            };
            reach.brackets = reach.brackets.max((0..text.len()).filter(opens).count() as u32);
            if text.contains(&b'<') && text.contains(&b'>') {
                reach.tagged_bytes = reach.tagged_bytes.max(text.len());
            }
            for quote in (1..text.len()).filter(|&at| text[at] == b'"') {
                reach.before_quote.insert(text[quote - 1]);
                reach.quoted_bytes = reach.quoted_bytes.max(quote);
            }
        }
        reach
    }
}

/// What a spelling other than JSON's writes besides the keys, which it may repeat, and the scalars.
#[derive(Clone, Copy)]
pub(crate) struct Markers {
    /// The most bytes around one member or item.
    pub per_part: usize,
    /// Those in place of a quote.
    pub per_quote: usize,
    /// The fewest that open a container without a bracket.
    pub per_opening: usize,
}

pub(crate) struct Gauge {
    pub(super) reach: OpeningReach,
    vocabulary: Vocabulary,
    markers: Option<Markers>,
}

impl Gauge {
    /// `None` if the vocabulary lacks bytes that a completion may need.
    pub fn new(vocabulary: &Vocabulary, markers: Option<Markers>) -> Option<Self> {
        let (coverage, mut reach) = (vocabulary.coverage(), *vocabulary.table(OpeningReach::new));
        if let Some(Markers { per_opening, .. }) = markers {
            reach.brackets += 1 + (reach.tagged_bytes / per_opening) as u32;
            (reach.quoted_bytes, reach.before_quote) = (coverage.longest_token, ByteSet::ALL);
        }
        coverage.has_common_bytes.then(|| Gauge { reach, vocabulary: vocabulary.clone(), markers })
    }

    fn alike(bytes: usize) -> Size {
        let bytes = bytes.try_into().unwrap_or(u32::MAX);
        Size { bytes, tokens: bytes, rivals: 0 }
    }

    /// So many bytes of a key or a scalar.
    #[inline]
    pub(super) fn scalar(&self, bytes: usize) -> Size {
        Self::alike(bytes) * (1 + u64::from(self.markers.is_some()))
    }

    /// What a member or an item needs besides its JSON.
    #[inline]
    pub(super) fn part(&self) -> Size {
        Self::alike(self.markers.map_or(0, |markers| markers.per_part + 2 * markers.per_quote))
    }

    /// So many bytes of any JSON. A part takes at least two.
    pub(super) fn unknown(&self, bytes: usize) -> Size {
        self.scalar(bytes) + self.part() * bytes.div_ceil(2) as u64
    }

    /// All of this JSON.
    pub(super) fn text(&self, text: &[u8]) -> Size {
        match self.markers {
            None if text.len() <= 2 => Self::alike(text.len()),
            None => Size {
                tokens: self.vocabulary.greedy_tokens(text) as u32,
                ..Self::alike(text.len())
            },
            Some(Markers { per_part, per_quote, .. }) => {
                let marks = text.iter().map(|byte| match byte {
                    b',' | b'[' | b'{' => per_part,
                    b'"' => per_quote,
                    _ => 0,
                });
                self.scalar(text.len()) + Self::alike(marks.sum())
            }
        }
    }
}
