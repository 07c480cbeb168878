//! Converts the pieces of a completion into upper bounds on bytes and tokens.
//!
//! A vocabulary has a sizer only if it has a token for each byte that a completion may need. A text
//! can then always be spelled a byte at a time, so its bytes bound its tokens. A known text is
//! counted by its greedy spelling, which is tighter. Spellings of pieces join into a spelling of
//! the whole, so the bounds of pieces can be added.
//!
//! Tool-call markup has more bytes than JSON. Each piece is then rounded up by the longest
//! [`Markers`] that could stand around it, and scalars count twice because a key may be repeated.

use std::ops::{Add, Mul};

use crate::support::ByteSet;
use crate::vocab::Vocabulary;

/// An upper bound on the length of a text. Sums saturate, and `u32::MAX` stands for no bound.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub bytes: u32,
    pub tokens: u32,
    /// The text may have to repeat an earlier key or item in order to differ from it. It needs this
    /// many more bytes for each byte of the longest such string, which only a request knows.
    pub forbidden: u32,
}

impl Size {
    pub const NONE: Size = Size { bytes: 0, tokens: 0, forbidden: 0 };
    pub const UNBOUNDED: Size = Size { bytes: u32::MAX, tokens: u32::MAX, forbidden: 0 };

    #[inline]
    fn zip(self, other: Size, join: impl Fn(u32, u32) -> u32) -> Size {
        Size {
            bytes: join(self.bytes, other.bytes),
            tokens: join(self.tokens, other.tokens),
            forbidden: join(self.forbidden, other.forbidden),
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
        self.zip(Size { bytes: times, tokens: times, forbidden: times }, u32::saturating_mul)
    }
}

/// How far one token of a vocabulary can go into JSON values that it begins.
///
/// `Reach` measures the other direction: how far a token can get out of open values. The two share
/// no field. They stay apart because every request needs `Reach`, and only a request with a budget
/// should pay for this pass over the vocabulary.
#[derive(Clone, Copy)]
pub(super) struct OpeningReach {
    /// The most brackets that one token opens.
    pub brackets: u32,
    /// The most commas that one token has.
    pub commas: u32,
    /// The most bytes that a token has before a quote.
    pub quoted_bytes: usize,
    /// The bytes that some token has just before a quote.
    pub before_quote: ByteSet,
    /// The length of the longest token that may hold a whole `<tag>`.
    tagged_bytes: usize,
}

impl OpeningReach {
    fn new(vocabulary: &Vocabulary) -> Self {
        let mut reach = OpeningReach {
            brackets: 0,
            commas: 0,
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
            reach.commas =
                reach.commas.max(text.iter().filter(|&&byte| byte == b',').count() as u32);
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
    /// The most bytes that stand in place of a quote.
    pub per_quote: usize,
    /// The fewest bytes that open a container without a bracket.
    pub per_opening: usize,
}

/// Measures texts for one vocabulary and one notation.
pub(crate) struct TextSizer {
    pub(super) reach: OpeningReach,
    vocabulary: Vocabulary,
    markers: Option<Markers>,
}

impl TextSizer {
    /// `None` if the vocabulary lacks bytes that a completion may need.
    pub fn new(vocabulary: &Vocabulary, markers: Option<Markers>) -> Option<Self> {
        let (coverage, mut reach) = (vocabulary.coverage(), *vocabulary.table(OpeningReach::new));
        if let Some(Markers { per_opening, .. }) = markers {
            reach.brackets += 1 + (reach.tagged_bytes / per_opening) as u32;
            (reach.quoted_bytes, reach.before_quote) = (coverage.longest_token, ByteSet::ALL);
        }
        coverage.has_common_bytes.then(|| TextSizer {
            reach,
            vocabulary: vocabulary.clone(),
            markers,
        })
    }

    /// A text that may take a token for each byte.
    fn bytewise(bytes: usize) -> Size {
        let bytes = bytes.try_into().unwrap_or(u32::MAX);
        Size { bytes, tokens: bytes, forbidden: 0 }
    }

    /// A bound on `bytes` bytes of a key or a scalar.
    #[inline]
    pub(super) fn scalar(&self, bytes: usize) -> Size {
        Self::bytewise(bytes) * (1 + u64::from(self.markers.is_some()))
    }

    /// The markers that a member or an item needs besides its JSON. Plain JSON has none.
    #[inline]
    pub(super) fn part_markers(&self) -> Size {
        Self::bytewise(self.markers.map_or(0, |markers| markers.per_part + 2 * markers.per_quote))
    }

    /// A bound on `bytes` bytes of any JSON, in which a member or an item takes at least two.
    pub(super) fn unknown(&self, bytes: usize) -> Size {
        self.scalar(bytes) + self.part_markers() * bytes.div_ceil(2) as u64
    }

    /// A bound on a known JSON text.
    pub(super) fn text(&self, text: &[u8]) -> Size {
        match self.markers {
            None if text.len() <= 2 => Self::bytewise(text.len()),
            None => Size {
                tokens: self.vocabulary.greedy_tokens(text) as u32,
                ..Self::bytewise(text.len())
            },
            Some(Markers { per_part, per_quote, .. }) => {
                let marks = text.iter().map(|byte| match byte {
                    b',' | b'[' | b'{' => per_part,
                    b'"' => per_quote,
                    _ => 0,
                });
                self.scalar(text.len()) + Self::bytewise(marks.sum())
            }
        }
    }
}
