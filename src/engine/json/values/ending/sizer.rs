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

use crate::engine::completion::LengthBound;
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
}

impl OpeningReach {
    fn new(vocabulary: &Vocabulary) -> Self {
        let mut reach =
            OpeningReach { brackets: 0, commas: 0, quoted_bytes: 0, before_quote: ByteSet::EMPTY };
        for (_, text) in vocabulary.texts() {
            // A brace that another bracket follows opens nothing.
            let opens = |&at: &usize| {
                text[at] == b'['
                    || (text[at] == b'{' && !matches!(text.get(at + 1), Some(b'{' | b'[')))
            };
            reach.brackets = reach.brackets.max((0..text.len()).filter(opens).count() as u32);
            reach.commas =
                reach.commas.max(text.iter().filter(|&&byte| byte == b',').count() as u32);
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
    /// What stands before a member or an item, and after it.
    pub opening: LengthBound,
    pub closing: LengthBound,
    /// What stands in place of a quote.
    pub quote: LengthBound,
    /// The bytes of the longest marker.
    pub longest: usize,
    /// Whether a token's brackets can open containers, and how many more its markers can open.
    pub has_brackets: bool,
    pub marked_openings: u32,
}

impl From<LengthBound> for Size {
    fn from(LengthBound { bytes, tokens }: LengthBound) -> Self {
        Size { bytes: bytes as u32, tokens: tokens as u32, forbidden: 0 }
    }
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
        if let Some(Markers { has_brackets, marked_openings, .. }) = markers {
            reach.brackets = reach.brackets * u32::from(has_brackets) + marked_openings;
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
        let has_elements = self.markers.is_some_and(|markers| markers.opening.bytes > 0);
        Self::bytewise(bytes) * (1 + u64::from(has_elements))
    }

    fn marker(&self, pick: fn(Markers) -> LengthBound) -> Size {
        self.markers.map_or(Size::NONE, |markers| pick(markers).into())
    }

    /// The markers that a member or an item needs besides its JSON. Plain JSON has none.
    #[inline]
    pub(super) fn part_markers(&self) -> Size {
        self.marker(|it| it.opening) + self.closing_markers() + self.marker(|it| it.quote) * 2
    }

    /// Those that it still needs once its value has begun, but for a string's quotes.
    pub(super) fn closing_markers(&self) -> Size {
        self.marker(|it| it.closing)
    }

    /// What one token can leave half written: `bytes` of JSON, or the markers before a value. The rest
    /// of a marker may take a token for each byte.
    #[inline]
    pub(super) fn half_written(&self, bytes: usize) -> Size {
        let Some(markers) = self.markers else { return Self::bytewise(bytes) };
        Self::bytewise(bytes.max(markers.longest))
            + Size::from(markers.opening)
            + Size::from(markers.quote) * 2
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
            Some(Markers { opening, closing, quote, .. }) => {
                let marks = text.iter().map(|byte| match byte {
                    b',' | b'[' | b'{' => Size::from(opening) + closing.into(),
                    b'"' => quote.into(),
                    _ => Size::NONE,
                });
                marks.fold(self.scalar(text.len()), Size::add)
            }
        }
    }
}
