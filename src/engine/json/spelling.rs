//! JSON's spelling of values: turns bytes into the value machine's events.
//!
//! This layer knows whitespace, punctuation and escapes, and nothing of the schema. It reads
//! `{"\u0061":1` as the events `open`, `begin_key`, the character `a`, `end_key` and `begin_word`.
//! A number has no closing byte, so the first byte that cannot be part of it ends it.

use smallvec::SmallVec;

use super::values::{Chars, Position, Store, Thread, Values};
use crate::automata::regular::{Fed, Partial, Spelling, is_plain};
use crate::support::ByteSet;
use crate::syntax::layout::{Layout, SPACES};
use crate::syntax::schema::shapes::Shapes;

/// The bytes of numbers, null, true and false.
pub(crate) const WORD_BYTES: ByteSet = ByteSet::of(b"0123456789+-.Eaeflnrstu");

impl Layout {
    /// The whitespace that must come next.
    pub(super) fn rest_of_gap(&self, at: &Cursor) -> &[u8] {
        let gap = &self.gaps[usize::from(at.gap)];
        &gap[gap.len().saturating_sub(at.run.into())..]
    }

    /// Whether a constant may begin a character with a backslash, if the character's first byte is
    /// one of `bytes`. Constants are written without escapes where JSON allows it.
    #[inline]
    pub(super) fn may_escape(&self, bytes: ByteSet) -> bool {
        bytes.0[0] & (u64::from(u32::MAX) | 1 << b'"') != 0
            || (self.escaped_constants && bytes.0[2] | bytes.0[3] != 0)
    }
}

/// What the text expects next.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Expect {
    Value,
    ItemOrClose,
    KeyOrClose,
    Key,
    Colon,
    CommaOrClose,
    /// More of a number, null, true or false, or what follows it.
    Word,
    KeyChar,
    StringChar,
}

/// A place in a JSON text: the value machine's position, and the state of the spelling.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub(super) position: Position,
    pub(super) expect: Expect,
    /// Which of the style's gaps is being written.
    pub(super) gap: u8,
    /// The length of the run of whitespace so far, or what is left of the gap.
    pub(super) run: u16,
    pub(super) partial: Partial,
}

impl Cursor {
    /// The number of open brackets.
    pub(crate) fn depth(&self) -> u32 {
        self.position.depth
    }

    pub(crate) fn in_string(&self) -> bool {
        matches!(self.expect, Expect::KeyChar | Expect::StringChar)
    }

    /// The part of its identity that is not the value machine's.
    pub(super) fn identity(&self) -> [u32; 2] {
        let gap = if self.run == 0 { 0 } else { u32::from(self.gap) };
        [self.expect as u32 | gap << 8 | u32::from(self.run) << 16, self.partial.to_bits()]
    }
}

/// Reads JSON text into a store.
pub(super) struct JsonReader<'a> {
    pub shapes: &'a Shapes,
    pub layout: &'a Layout,
    pub store: &'a mut Store,
}

impl JsonReader<'_> {
    pub fn start(&mut self) -> Cursor {
        let position = Values::start(self.shapes, self.store).suspend();
        Cursor { position, expect: Expect::Value, gap: 0, run: 0, partial: Partial::NONE }
    }

    #[inline]
    pub fn values(&mut self, at: &Cursor) -> Values<'_> {
        Values::resume(self.shapes, self.store, at.position)
    }

    pub fn is_complete(&mut self, at: &Cursor) -> bool {
        at.position.depth == 0
            && match at.expect {
                Expect::Word => self.values(at).can_end_word(),
                expect => expect == Expect::CommaOrClose,
            }
    }

    #[inline]
    fn resume(&mut self, from: &Cursor) -> Transition<'_> {
        Transition { layout: self.layout, at: *from, values: self.values(from) }
    }

    #[inline]
    pub fn step(&mut self, from: &Cursor, byte: u8) -> Option<Cursor> {
        let mut step = self.resume(from);
        step.byte(byte)?;
        Some(step.suspend())
    }

    /// Steps through all of `text`. It is faster than [`step`](Self::step) on each byte, because it
    /// takes runs of plain characters at once.
    #[inline]
    pub fn read(&mut self, from: &Cursor, mut text: &[u8]) -> Option<Cursor> {
        let is_plain = |&&byte: &&u8| byte.is_ascii() && is_plain(byte);
        let mut step = self.resume(from);
        loop {
            if step.at.in_string() && step.at.partial.is_none() {
                let plain;
                (plain, text) = text.split_at(text.iter().take_while(is_plain).count());
                if !plain.is_empty() {
                    step.values.push_plain(plain)?;
                }
            }
            let Some(&byte) = text.split_off_first() else { return Some(step.suspend()) };
            step.byte(byte)?;
        }
    }

    /// The cursor after the closing quote of one text thread, whatever its string is.
    pub fn close_unread(&mut self, from: &Cursor, thread: Thread) -> Option<Cursor> {
        let mut values = self.values(from);
        values.end_unread(thread)?;
        let expect =
            if from.expect == Expect::KeyChar { Expect::Colon } else { Expect::CommaOrClose };
        Some(Cursor { position: values.suspend(), expect, ..*from })
    }

    /// A superset of the bytes that can come next.
    #[inline]
    pub fn next_bytes(&mut self, at: &Cursor) -> ByteSet {
        let mut bytes = match at.expect {
            Expect::KeyChar | Expect::StringChar if !at.partial.is_none() => return ByteSet::ALL,
            Expect::KeyChar | Expect::StringChar => {
                let (layout, mut values) = (self.layout, self.values(at));
                let mut bytes = values.next_known_bytes(false);
                if values.has_text() || layout.may_escape(bytes) {
                    bytes |= values.next_text_bytes();
                    bytes.insert(b'\\');
                }
                bytes.insert(b'"');
                return bytes;
            }
            Expect::Value => self.values(at).first_bytes(),
            Expect::ItemOrClose => const { ByteSet::of(b"]\"[{-0123456789tfn") },
            Expect::KeyOrClose => const { ByteSet::of(b"\"}") },
            Expect::Key => const { ByteSet::of(b"\"") },
            Expect::Colon => const { ByteSet::of(b":") },
            Expect::CommaOrClose => self.after_value(at),
            Expect::Word => {
                let mut bytes = self.values(at).next_word_bytes();
                bytes |= self.after_value(at);
                bytes
            }
        };
        bytes |= SPACES;
        bytes
    }

    #[inline]
    fn after_value(&mut self, at: &Cursor) -> ByteSet {
        match at.depth() {
            0 => ByteSet::EMPTY,
            _ if self.values(at).in_object() => const { ByteSet::of(b",}") },
            _ => const { ByteSet::of(b",]") },
        }
    }
}

/// A cursor while bytes are being applied to it.
struct Transition<'a> {
    layout: &'a Layout,
    at: Cursor,
    values: Values<'a>,
}

impl Transition<'_> {
    #[inline]
    fn byte(&mut self, byte: u8) -> Option<()> {
        if self.at.in_string() { self.in_string(byte) } else { self.outside(byte) }
    }

    #[inline]
    fn suspend(self) -> Cursor {
        Cursor { position: self.values.suspend(), ..self.at }
    }

    #[inline]
    fn in_string(&mut self, byte: u8) -> Option<()> {
        match std::mem::replace(&mut self.at.partial, Partial::NONE).feed_json(byte) {
            Fed::Char(c, spelling) => {
                if spelling.hides_ascii(c) {
                    self.values.drop_plain_texts()?;
                }
                let escaped = self.layout.escaped_constants && !c.is_ascii();
                self.values.push_char(c, spelling == Spelling::Plain || escaped)
            }
            Fed::Pending(partial) => self.half_read(partial, byte),
            Fed::Close if self.at.expect == Expect::KeyChar => {
                self.at.expect = Expect::Colon;
                self.values.end_key()
            }
            Fed::Close => {
                self.at.expect = Expect::CommaOrClose;
                self.values.end_string()
            }
            Fed::Invalid => None,
        }
    }

    fn half_read(&mut self, partial: Partial, byte: u8) -> Option<()> {
        /// The characters whose plain spelling starts with a backslash, and with `\u`.
        const ESCAPED: &[Chars] = &[(0, 0x1f), (0x22, 0x22), (0x5c, 0x5c)];
        const ESCAPED_IN_HEX: &[Chars] = &[(0, 0x07), (0x0b, 0x0b), (0x0e, 0x1f)];
        const NOT_ASCII: Chars = (0x80, char::MAX as u32);
        self.at.partial = partial;
        let chars: SmallVec<[Chars; 2]> =
            partial.ranges().into_iter().filter(|c| c.0 <= c.1).collect();
        if !partial.is_escape() {
            return self.values.expect_char(partial, &chars);
        }
        let plain = if byte == b'\\' { ESCAPED } else { ESCAPED_IN_HEX };
        let spelled = plain.iter().chain(self.layout.escaped_constants.then_some(&NOT_ASCII));
        let both = spelled.flat_map(|a| chars.iter().map(|b| (a.0.max(b.0), a.1.min(b.1))));
        let as_constant: SmallVec<[Chars; 8]> = both.filter(|c| c.0 <= c.1).collect();
        self.values.expect_char(partial, &as_constant)
    }

    #[inline]
    fn outside(&mut self, byte: u8) -> Option<()> {
        if self.at.expect == Expect::Word {
            if WORD_BYTES.contains(byte) {
                return self.values.extend_word(byte);
            }
            self.values.end_word()?;
            self.at.expect = Expect::CommaOrClose;
        }
        if self.layout.longest_run == 0 && self.at.run > 0 {
            let gap = &self.layout.gaps[usize::from(self.at.gap)];
            let expected = gap[gap.len() - usize::from(self.at.run)];
            self.at.run -= 1;
            return (byte == expected).then_some(());
        }
        let inside = self.values.at.depth > 0;
        if SPACES.contains(byte) {
            let fits = inside && self.at.run < self.layout.longest_run;
            return fits.then(|| self.at.run += 1);
        }
        self.at.run = 0;
        self.at.expect = match (self.at.expect, byte) {
            (Expect::Value, _) => self.begin_value(byte)?,
            (Expect::KeyOrClose | Expect::Key, b'"') => {
                self.values.begin_key()?;
                Expect::KeyChar
            }
            (Expect::Colon, b':') => {
                self.begin_gap(1);
                Expect::Value
            }
            (Expect::CommaOrClose, b',') if inside => {
                self.begin_gap(0);
                if self.values.in_object() {
                    self.values.expect_key()?;
                    Expect::Key
                } else {
                    self.values.expect_item(true)?;
                    Expect::Value
                }
            }
            (Expect::KeyOrClose | Expect::ItemOrClose | Expect::CommaOrClose, b'}' | b']') => {
                (inside && self.values.in_object() == (byte == b'}'))
                    .then(|| self.values.close())??;
                Expect::CommaOrClose
            }
            (Expect::ItemOrClose, _) => {
                self.values.expect_item(false)?;
                self.begin_value(byte)?
            }
            _ => return None,
        };
        Some(())
    }

    fn begin_gap(&mut self, gap: u8) {
        (self.at.gap, self.at.run) = (gap, self.layout.gaps[usize::from(gap)].len() as u16);
    }

    fn begin_value(&mut self, byte: u8) -> Option<Expect> {
        match byte {
            b'"' => self.values.begin_string().map(|()| Expect::StringChar),
            b'{' => self.values.open(true).map(|()| Expect::KeyOrClose),
            b'[' => self.values.open(false).map(|()| Expect::ItemOrClose),
            b'-' | b'0'..=b'9' | b'n' | b't' | b'f' => {
                self.values.begin_word(byte).map(|()| Expect::Word)
            }
            _ => None,
        }
    }
}
