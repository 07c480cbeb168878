//! Characters that are half read, as UTF-8 or as a JSON escape.

/// How a character of a JSON string was written.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Spelling {
    /// As `serde_json` writes it: raw, a short escape, or lower-case `\u00xx` for other controls.
    Plain,
    /// Any other `\uXXXX` form.
    Unicode,
    /// `\/`.
    Solidus,
}

impl Spelling {
    /// Whether it is `\uXXXX`, and `c` is printable ASCII.
    #[inline]
    pub fn hides_ascii(self, c: char) -> bool {
        self == Spelling::Unicode && (PRINTABLE_ASCII.0..=PRINTABLE_ASCII.1).contains(&c.into())
    }
}

/// What one more byte makes of a [`Partial`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Fed {
    Char(char, Spelling),
    Pending(Partial),
    /// The quote that ends a JSON string.
    Close,
    Invalid,
}

/// The beginning of a character. Each one can still be finished.
///
/// From the top, its bits are: a stage (8), a high surrogate's offset (12), and the bits read so far
/// (12). UTF-8 uses the last two fields as one.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Partial(u32);

/// A UTF-8 stage is `4 * (length - 1) + missing bytes`.
const LAST_UTF8: u32 = 15;
const BACKSLASH: u32 = 16;
/// After `\u`. The next three stages have one more digit each.
const HEX: u32 = 17;
const HIGH: u32 = 21;
const HIGH_BACKSLASH: u32 = 22;
/// After a high surrogate and `\u`, likewise.
const LOW_HEX: u32 = 23;

const PRINTABLE_ASCII: (u32, u32) = (0x20, 0x7E);

const NO_RANGE: (u32, u32) = (1, 0);

fn overlap(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    (a.0.max(b.0), a.1.min(b.1))
}

/// The values that begin with `prefix` and have `missing` more bits.
fn extensions(prefix: u32, missing: u32) -> (u32, u32) {
    (prefix << missing, ((prefix + 1) << missing) - 1)
}

fn finished(point: u32, spelling: Spelling) -> Fed {
    char::from_u32(point).map_or(Fed::Invalid, |c| Fed::Char(c, spelling))
}

impl Partial {
    /// Between characters.
    pub const NONE: Partial = Partial(0);

    const fn new(stage: u32, payload: u32) -> Self {
        Partial(stage << 24 | payload)
    }

    #[inline]
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Partial(bits)
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub const fn is_escape(self) -> bool {
        self.stage() >= BACKSLASH
    }

    const fn stage(self) -> u32 {
        self.0 >> 24
    }

    const fn payload(self) -> u32 {
        self.0 & 0xFF_FFFF
    }

    /// One byte of raw text.
    #[inline]
    pub fn feed_utf8(self, byte: u8) -> Fed {
        if self.is_none() && byte.is_ascii() {
            return Fed::Char(byte.into(), Spelling::Plain);
        }
        self.feed_multibyte(byte)
    }

    /// One byte of a JSON string's body.
    #[inline]
    pub fn feed_json(self, byte: u8) -> Fed {
        match byte {
            _ if self.is_escape() => self.feed_escape(byte),
            _ if !self.is_none() => self.feed_multibyte(byte),
            b'"' => Fed::Close,
            b'\\' => Fed::Pending(Partial::new(BACKSLASH, 0)),
            0..=0x1F => Fed::Invalid,
            0x20..0x80 => Fed::Char(byte.into(), Spelling::Plain),
            _ => self.feed_multibyte(byte),
        }
    }

    fn feed_multibyte(self, byte: u8) -> Fed {
        let bits = u32::from(byte);
        match (self.stage(), byte) {
            (0, 0xC2..=0xDF) => Fed::Pending(Partial::new(4 + 1, bits & 0x1F)),
            (0, 0xE0..=0xEF) => Fed::Pending(Partial::new(8 + 2, bits & 0x0F)),
            (0, 0xF0..=0xF4) => Fed::Pending(Partial::new(12 + 3, bits & 0x07)),
            (stage @ 1..=LAST_UTF8, 0x80..=0xBF) => {
                let value = self.payload() << 6 | bits & 0x3F;
                match stage % 4 {
                    1 => finished(value, Spelling::Plain),
                    _ => Partial::new(stage - 1, value).if_possible(),
                }
            }
            _ => Fed::Invalid,
        }
    }

    fn feed_escape(self, byte: u8) -> Fed {
        let plain = |c| Fed::Char(c, Spelling::Plain);
        match (self.stage(), byte) {
            (BACKSLASH, b'"' | b'\\') => plain(byte.into()),
            (BACKSLASH, b'/') => Fed::Char('/', Spelling::Solidus),
            (BACKSLASH, b'n') => plain('\n'),
            (BACKSLASH, b'r') => plain('\r'),
            (BACKSLASH, b't') => plain('\t'),
            (BACKSLASH, b'b') => plain('\u{8}'),
            (BACKSLASH, b'f') => plain('\u{C}'),
            (BACKSLASH | HIGH_BACKSLASH, b'u') | (HIGH, b'\\') => {
                Fed::Pending(Partial::new(self.stage() + 1, self.payload()))
            }
            (stage, _) if (HEX..HIGH).contains(&stage) || stage >= LOW_HEX => self.feed_hex(byte),
            _ => Fed::Invalid,
        }
    }

    fn feed_hex(self, byte: u8) -> Fed {
        let Some(digit) = char::from(byte).to_digit(16) else { return Fed::Invalid };
        let (high, unit) = (self.payload() >> 12, (self.payload() & 0xFFF) << 4 | digit);
        match (self.stage(), unit) {
            (stage, 0xD800..=0xDBFF) if stage == HEX + 3 => {
                Fed::Pending(Partial::new(HIGH, (unit - 0xD800) << 12))
            }
            (stage, _) if stage == HEX + 3 => {
                // A control's escape can have a letter only as its last digit.
                let is_plain =
                    !byte.is_ascii_uppercase() && matches!(unit, 0..=7 | 0xB | 0xE..=0x1F);
                finished(unit, if is_plain { Spelling::Plain } else { Spelling::Unicode })
            }
            (stage, _) if stage == LOW_HEX + 3 => {
                finished(0x10000 + (high << 10 | unit & 0x3FF), Spelling::Unicode)
            }
            (stage, _) => Partial::new(stage + 1, high << 12 | unit).if_possible(),
        }
    }

    /// A number that two partial characters share only if the same bytes finish them.
    pub fn shape(self) -> u32 {
        let stage = self.stage();
        let [(lo, hi), (astral_lo, astral_hi)] = self.ranges();
        let shape = match stage {
            // A few lead bytes restrict the byte after them. Their bits are never 1.
            1..=LAST_UTF8 => {
                let size = (hi + 1).saturating_sub(lo) + (astral_hi + 1).saturating_sub(astral_lo);
                if size == 1 << (6 * (stage % 4)) { Partial::new(stage, 1) } else { self }
            }
            HEX..HIGH if astral_lo <= astral_hi && astral_lo >= 0x10000 => Partial::new(stage, 1),
            _ => Partial::new(stage, 0),
        };
        shape.0
    }

    fn if_possible(self) -> Fed {
        let is_possible = self.ranges().iter().any(|(lo, hi)| lo <= hi);
        if is_possible { Fed::Pending(self) } else { Fed::Invalid }
    }

    /// Like [`ranges`](Self::ranges), where printable ASCII may not be written as `\uXXXX`.
    pub fn plain_ranges(self) -> impl Iterator<Item = (u32, u32)> {
        let [first, second] = self.ranges();
        let [below, above] = [(0, PRINTABLE_ASCII.0 - 1), (PRINTABLE_ASCII.1 + 1, u32::MAX)];
        let short_escapes = if self.stage() == BACKSLASH { &b"\"/\\"[..] } else { &[] };
        // Only the first range can reach into ASCII.
        [overlap(first, below), overlap(first, above), second]
            .into_iter()
            .chain(short_escapes.iter().map(|&byte| (byte.into(), byte.into())))
    }

    /// The code points that it can still become. A range that is not used has `lo > hi`.
    pub fn ranges(self) -> [(u32, u32); 2] {
        let scalars = |range| [overlap(range, (0, 0xD7FF)), overlap(range, (0xE000, 0x10FFFF))];
        let (high, digits) = (self.payload() >> 12, self.payload() & 0xFFF);
        let paired = |high: u32, low: u32| 0x10000 + (high << 10 | low & 0x3FF);
        match self.stage() {
            0 | BACKSLASH | HEX => scalars((0, u32::MAX)),
            stage @ 1..=LAST_UTF8 => {
                let least = [0, 0x80, 0x800, 0x10000][stage as usize / 4];
                scalars(overlap(extensions(self.payload(), 6 * (stage % 4)), (least, u32::MAX)))
            }
            stage @ HEX..HIGH => {
                let units = extensions(digits, 4 * (HEX + 4 - stage));
                match overlap(units, (0xD800, 0xDBFF)) {
                    (lo, hi) if lo > hi => scalars(units),
                    (lo, hi) => {
                        [scalars(units)[0], (paired(lo & 0x3FF, 0), paired(hi & 0x3FF, 0x3FF))]
                    }
                }
            }
            stage => {
                let missing = 4 * (LOW_HEX + 4 - stage.max(LOW_HEX));
                match overlap(extensions(digits, missing), (0xDC00, 0xDFFF)) {
                    (lo, hi) if lo > hi => [NO_RANGE; 2],
                    (lo, hi) => [(paired(high, lo), paired(high, hi)), NO_RANGE],
                }
            }
        }
    }
}
