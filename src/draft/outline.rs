//! Where a text is among JSON's brackets, strings and whitespace.
//!
//! It reads the text and not the grammar, so it also finds JSON inside a tool's frame, under a GBNF
//! grammar, or in free text. Text that only looks like JSON misleads it, which costs a few guesses.

use smallvec::SmallVec;

use super::habits::hash;

/// Brackets that are nested deeper push the outermost ones out.
const MOST_DEPTH: usize = 32;
/// Stands for each key that the schema does not name, since such a key is data.
const UNNAMED: u64 = 1;

/// What the text expects next.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub(super) enum Expect {
    /// Anything: no bracket is open.
    #[default]
    Text,
    /// A container's first member, or its closing bracket.
    First,
    /// A member after a comma.
    Next,
    Colon,
    Value,
    CommaOrClose,
    /// More of a number, null, true or false, or what follows it.
    Word,
    KeyChar,
    StringChar,
}

/// A run of whitespace: some line feeds, and then some spaces or tabs.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub(super) struct Gap {
    pub lines: u8,
    pub width: u8,
    pub has_tabs: bool,
}

impl Gap {
    pub const SPACE: Gap = Gap { lines: 0, width: 1, has_tabs: false };

    pub fn to_bits(self) -> u32 {
        u32::from_le_bytes([self.lines, self.width, self.has_tabs.into(), 0])
    }

    pub fn from_bits(bits: u32) -> Self {
        let [lines, width, has_tabs, _] = bits.to_le_bytes();
        Gap { lines, width, has_tabs: has_tabs != 0 }
    }
}

/// An open bracket, or the text outside all of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Container {
    pub is_object: bool,
    /// The gap after its bracket, less the margin.
    pub opening: Gap,
    /// The indentation of the line on which it opened.
    margin: u8,
    pub commas: u8,
    /// A hash of the named keys that lead to it.
    path: u64,
    /// A hash of its latest key, or 0 before the first.
    key: u64,
}

#[derive(Clone, Default)]
pub(super) struct Outline {
    pub expect: Expect,
    pub container: Container,
    outer: SmallVec<[Container; 4]>,
    /// The whitespace since the last byte that was none.
    written: Gap,
    /// The indentation of the current line.
    margin: u8,
    is_escaped: bool,
    /// The bytes of the string or word under way.
    pub lexeme_bytes: usize,
    /// A hash of the named key under way.
    key_so_far: Option<u64>,
}

impl Outline {
    pub fn is_in_gap(&self) -> bool {
        !matches!(self.expect, Expect::Text | Expect::KeyChar | Expect::StringChar)
    }

    pub fn expects_value(&self) -> bool {
        let is_member = matches!(self.expect, Expect::First | Expect::Next);
        self.expect == Expect::Value || (is_member && !self.container.is_object)
    }

    pub fn closer(&self) -> u8 {
        if self.container.is_object { b'}' } else { b']' }
    }

    /// The point in the order of the keys: the path, the key before, and the key under way.
    pub fn order(&self) -> u64 {
        hash((self.container.path, self.container.key, self.key_so_far))
    }

    /// Reads one byte. `is_named` is `None` outside the keys that a schema names, and otherwise
    /// says whether the byte goes on with one.
    pub fn push(&mut self, byte: u8, is_named: Option<bool>) {
        self.follow_key(byte, is_named);
        match self.expect {
            Expect::KeyChar | Expect::StringChar => self.push_in_string(byte),
            _ if byte.is_ascii_whitespace() => self.push_whitespace(byte),
            _ => self.push_symbol(byte),
        }
    }

    fn follow_key(&mut self, byte: u8, is_named: Option<bool>) {
        match is_named {
            Some(true) => self.key_so_far = Some(hash((self.key_so_far, byte))),
            Some(false) => (self.container.key, self.key_so_far) = (UNNAMED, None),
            None if self.expect == Expect::KeyChar => self.container.key = UNNAMED,
            None => self.container.key = self.key_so_far.take().unwrap_or(self.container.key),
        }
    }

    fn push_in_string(&mut self, byte: u8) {
        if byte == b'"' && !self.is_escaped {
            let is_key = self.expect == Expect::KeyChar;
            self.expect = if is_key { Expect::Colon } else { Expect::CommaOrClose };
        }
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        self.lexeme_bytes += 1;
    }

    fn push_whitespace(&mut self, byte: u8) {
        let Gap { lines, width, .. } = self.written;
        self.written = match byte {
            b'\n' => Gap { lines: lines.saturating_add(1), ..Gap::default() },
            b' ' | b'\t' => Gap { lines, width: width.saturating_add(1), has_tabs: byte == b'\t' },
            _ => self.written,
        };
        if self.expect == Expect::Word {
            self.expect = Expect::CommaOrClose;
        }
    }

    fn push_symbol(&mut self, byte: u8) {
        if self.expect == Expect::First {
            self.container.opening = self.gap();
        }
        if self.written.lines > 0 {
            self.margin = self.written.width;
        }
        self.written = Gap::default();
        self.lexeme_bytes = if self.expect == Expect::Word { self.lexeme_bytes } else { 0 };
        self.expect = match byte {
            b'{' | b'[' => self.open(byte == b'{'),
            _ if self.expect == Expect::Text => Expect::Text,
            b'}' | b']' => {
                self.container = self.outer.pop().unwrap_or_default();
                if self.outer.is_empty() { Expect::Text } else { Expect::CommaOrClose }
            }
            b',' => {
                self.container.commas = self.container.commas.saturating_add(1);
                Expect::Next
            }
            b':' => Expect::Value,
            b'"' if self.expects_value() => Expect::StringChar,
            b'"' => Expect::KeyChar,
            _ => {
                self.lexeme_bytes += 1;
                Expect::Word
            }
        };
    }

    fn open(&mut self, is_object: bool) -> Expect {
        if self.outer.len() == MOST_DEPTH {
            self.outer.remove(1);
        }
        let Container { path, key, .. } = self.container;
        let (path, margin) = (hash((path, key, is_object)), self.margin);
        let inner = Container { is_object, margin, path, ..Container::default() };
        self.outer.push(std::mem::replace(&mut self.container, inner));
        Expect::First
    }

    /// The whitespace so far, less the container's margin, so that it holds at any depth.
    pub fn gap(&self) -> Gap {
        let margin = if self.written.lines > 0 { self.container.margin } else { 0 };
        Gap { width: self.written.width.saturating_sub(margin), ..self.written }
    }

    /// What decides the gap before `symbol`, and the gap that JSON's usual writers put there.
    pub fn gap_before(&self, symbol: Option<u8>) -> (u64, Gap) {
        let Container { is_object, opening, .. } = self.container;
        let around = self.outer.last().filter(|_| self.outer.len() > 1).map(|outer| outer.opening);
        let (place, model, usual) = match (self.expect, symbol) {
            (Expect::First, Some(b'}' | b']')) => (0, None, Gap::default()),
            (Expect::First, _) => (1, around, around.unwrap_or_default()),
            (Expect::Next, _) if opening.lines > 0 => (2, Some(opening), opening),
            (Expect::Next, _) => (2, Some(opening), Gap::SPACE),
            (Expect::Value, _) => (3, Some(opening), Gap::SPACE),
            (_, Some(b'}' | b']')) if opening.lines > 0 => {
                (4, Some(opening), Gap { lines: 1, width: 0, ..opening })
            }
            (_, Some(b'}' | b']')) => (4, Some(opening), opening),
            (Expect::Colon, _) => (5, None, Gap::default()),
            _ => (6, None, Gap::default()),
        };
        (hash((place as u8, is_object, model)), usual)
    }

    /// The next byte of `gap`, which is `None` at its end. The answer is an error if the whitespace
    /// so far does not begin it.
    pub fn next_of(&self, gap: Gap) -> Result<Option<u8>, ()> {
        let margin = if gap.lines > 0 { self.container.margin } else { 0 };
        let (written, width) = (self.written, gap.width.saturating_add(margin));
        if written.lines < gap.lines && written.width == 0 {
            return Ok(Some(b'\n'));
        } else if written.lines != gap.lines || written.width > width {
            return Err(());
        }
        Ok((written.width < width).then_some(if gap.has_tabs { b'\t' } else { b' ' }))
    }

    pub fn has_whitespace(&self) -> bool {
        self.written != Gap::default()
    }
}
