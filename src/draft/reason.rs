//! The kinds of guess.
//!
//! A [`Reason`] holds what is known when a guess is made, and no byte of a value. Each has a rate of
//! its own, so a drafter finds out by itself how far its model follows the declared order, or
//! whether it ends a name before a word in lower case. The numbers here are where the rates start.

use super::outline::Expect;
use super::source::{BREAK, Mention};

/// How well a choice is known.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Known {
    Not,
    /// It is the usual one, by this lead.
    Usual(u8),
    /// Another is the usual one, by this lead.
    Unusual(u8),
    /// This request made it the last time.
    Own,
    /// The grammar has no other.
    Only,
}

/// What a byte of the source is, or the word that begins with it.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Sort {
    Lower,
    Capital,
    Digit,
    Space,
    Quote,
    /// Punctuation that ends a sentence or a clause.
    Stop,
    Other,
    /// A line's end, or the source's.
    End,
}

/// What speaks for or against going on with a copy.
#[derive(Clone, Copy, Hash)]
pub(super) struct Copying {
    pub expect: Expect,
    /// The logarithm of the match's length.
    pub length: u8,
    pub is_from_prompt: bool,
    /// Whether the match holds all of the string or number so far.
    pub is_whole: bool,
    /// The word or byte before the point, the byte after it, and the next after a space or stop.
    pub around: [Sort; 3],
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Reason {
    /// The next byte of a key that the schema names.
    Key {
        is_first_declared: bool,
        known: Known,
    },
    /// The next byte of the gap before a symbol, or that symbol. It is `None` for a number or keyword.
    Symbol {
        expect: Expect,
        symbol: Option<u8>,
        known: Known,
        gap: Known,
        has_begun: bool,
    },
    /// What follows a number, whose source goes on with this.
    AfterNumber {
        symbol: Option<u8>,
        known: Known,
        source: Option<Sort>,
    },
    /// The next byte of a word that is being copied.
    RestOfWord {
        length: u8,
        is_first: bool,
    },
    Copy(Copying),
    /// The end of a string.
    Quote(Option<Copying>),
    EmptyString,
    /// The first byte of a value, which is the first thing in the question that is not yet used.
    Mention {
        mention: Mention,
        unused: u8,
        is_first: bool,
    },
}

impl Reason {
    pub fn prior(self) -> f32 {
        let sure = |known| match known {
            Known::Only => 0.98,
            Known::Own => 0.95,
            Known::Usual(lead) => 0.65 + 0.07 * f32::from(lead),
            Known::Unusual(_) => 0.15,
            Known::Not => 0.6,
        };
        match self {
            Reason::Key { known: Known::Not, .. } => 0.75,
            Reason::Key { known, .. } => sure(known),
            Reason::Symbol { gap: Known::Unusual(_), .. } => 0.3,
            Reason::Symbol { has_begun: true, .. } => 0.95,
            Reason::Symbol { expect: Expect::First, symbol: Some(b'}' | b']'), .. } => 0.05,
            Reason::Symbol { expect: Expect::First, gap: Known::Not, .. } => 0.4,
            Reason::Symbol { symbol: Some(b'}' | b']'), known: Known::Not, .. } => 0.35,
            Reason::Symbol { known, .. } => sure(known),
            Reason::AfterNumber { source: Some(Sort::Digit), .. } => 0.1,
            Reason::AfterNumber { symbol: Some(b'}' | b']'), known: Known::Not, .. } => 0.3,
            Reason::AfterNumber { known, .. } => 0.8 * sure(known),
            Reason::RestOfWord { is_first: false, .. } => 0.98,
            Reason::RestOfWord { length, .. } => (0.35 + 0.15 * f32::from(length)).min(0.95),
            Reason::Copy(copying) => copying.chances().0,
            Reason::Quote(copying) => copying.map_or(0.3, |it| it.chances().1),
            Reason::EmptyString => 0.03,
            Reason::Mention { mention: Mention::Name, .. } => 0.3,
            Reason::Mention { .. } => 0.6,
        }
    }
}

impl Copying {
    /// The priors for going on, and for ending the string.
    fn chances(self) -> (f32, f32) {
        let by_length = [0.05, 0.05, 0.1, 0.25, 0.5, 0.7, 0.85][usize::from(self.length)];
        match self.around {
            [_, Sort::Digit, _] if self.is_whole && self.expect == Expect::Word => (0.9, 0.0),
            [Sort::Digit, Sort::Digit, _] | [Sort::Digit, Sort::Stop, Sort::Digit]
                if self.is_whole =>
            {
                (0.85, 0.05)
            }
            [_, Sort::Lower, _] if self.length < 3 => (by_length, 0.03),
            _ if self.expect != Expect::StringChar || !self.is_whole => (by_length, 0.2),
            [Sort::Quote, ..] => (0.3 * by_length, 0.05),
            [Sort::Space, ..] | [_, Sort::Lower, _] => (0.9, 0.01),
            [_, Sort::Quote, _] => (0.8, 0.8),
            [_, Sort::Stop | Sort::End, _] => (0.15, 0.75),
            [Sort::Capital, Sort::Space, Sort::Capital] => (0.85, 0.1),
            [Sort::Capital | Sort::Digit, Sort::Space, Sort::Lower] => (0.3, 0.6),
            _ => (0.5, 0.4),
        }
    }
}

impl Sort {
    pub fn of(byte: Option<&u8>) -> Sort {
        match byte.copied().unwrap_or(BREAK) {
            b'\n' | b'\r' | BREAK => Sort::End,
            b'A'..=b'Z' => Sort::Capital,
            b'a'..=b'z' | 0x80.. => Sort::Lower,
            b'0'..=b'9' => Sort::Digit,
            b' ' => Sort::Space,
            b'"' => Sort::Quote,
            b'.' | b',' | b'?' | b'!' | b';' | b')' => Sort::Stop,
            _ => Sort::Other,
        }
    }
}

pub(super) fn logarithm(length: usize) -> u8 {
    (usize::BITS - length.min(32).leading_zeros()) as u8
}
