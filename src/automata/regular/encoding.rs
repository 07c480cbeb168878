//! The spellings of a language's characters.

use super::partial::{Fed, Partial};

/// How a language's characters are written as bytes.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Encoding {
    Utf8,
    /// The body of a JSON string, with its escapes and without its quotes.
    JsonString,
    /// The same, but printable ASCII is never written as `\uXXXX`.
    PlainJsonString,
}

impl Encoding {
    #[inline]
    pub fn feed(self, partial: Partial, byte: u8) -> Fed {
        match self {
            Encoding::Utf8 => partial.feed_utf8(byte),
            Encoding::JsonString => partial.feed_json(byte),
            Encoding::PlainJsonString => match partial.feed_json(byte) {
                Fed::Char(c, spelling) if spelling.hides_ascii(c) => Fed::Invalid,
                fed => fed,
            },
        }
    }

    /// Whether it allows fewer ways to finish `partial` than JSON does.
    #[inline]
    pub fn narrows(self, partial: Partial) -> bool {
        self == Encoding::PlainJsonString && partial.is_escape()
    }

    /// Whether `wanted` holds for some range of the code points that `partial` can still become.
    #[inline]
    pub fn can_become(self, partial: Partial, mut wanted: impl FnMut(u32, u32) -> bool) -> bool {
        let is_wanted = |(low, high)| low <= high && wanted(low, high);
        if self.narrows(partial) {
            partial.plain_ranges().any(is_wanted)
        } else {
            partial.ranges().into_iter().any(is_wanted)
        }
    }
}
