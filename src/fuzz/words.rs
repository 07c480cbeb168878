//! The structure that any text has, valid or not: words, quoted strings and brackets.

use std::ops::Range;

use crate::support::chooser::Chooser;

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of the quoted string that `text` begins with, if it is closed.
pub(super) fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += 1 + usize::from(text[at] == b'\\');
    }
    Some(at + 1)
}

/// A word, a quoted string or one other byte, with the whitespace after it.
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    /// The next token, or for an opening bracket the one after its partner.
    next: u32,
}

/// A text as *units*, each of which is a token or a pair of brackets with all that is inside.
#[derive(Default)]
pub(super) struct Words {
    /// The last one is empty, and marks the end.
    tokens: Vec<Token>,
    open: Vec<u32>,
}

impl Words {
    pub fn read(&mut self, text: &[u8]) {
        self.tokens.clear();
        self.open.clear();
        // A quote that is never closed is searched for once, or many would take quadratic time.
        let (mut at, mut can_close) = (0, [true; 2]);
        while let Some(&byte) = text.get(at) {
            let index = self.tokens.len() as u32;
            self.tokens.push(Token { start: at as u32, next: index + 1 });
            let mut length = 1;
            match byte {
                b'"' | b'\'' => {
                    let can_close = &mut can_close[usize::from(byte == b'"')];
                    let quoted = can_close.then(|| quoted_length(&text[at..])).flatten();
                    (*can_close, length) = (quoted.is_some(), quoted.unwrap_or(1));
                }
                b'(' | b'[' | b'{' => self.open.push(index),
                b')' | b']' | b'}' => {
                    if let Some(partner) = self.open.pop() {
                        self.tokens[partner as usize].next = index + 1;
                    }
                }
                _ => length = text[at..].iter().take_while(|&&it| is_word_byte(it)).count().max(1),
            }
            at += length;
            at += text[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        }
        self.tokens.push(Token { start: at as u32, next: self.tokens.len() as u32 });
    }

    /// The number of tokens.
    pub fn count(&self) -> usize {
        self.tokens.len() - 1
    }

    pub fn start(&self, token: usize) -> usize {
        self.tokens[token].start as usize
    }

    /// The token after the unit that begins at `token`.
    pub fn after(&self, token: usize) -> usize {
        self.tokens[token].next as usize
    }

    /// The bytes of so many units from `token` on.
    pub fn units(&self, token: usize, units: usize) -> Range<usize> {
        self.start(token)..self.start((0..units).fold(token, |at, _| self.after(at)))
    }
}

/// `text` with `new` in the place of `range`, and a space where two words would run together.
pub(super) fn spliced(text: &[u8], range: Range<usize>, new: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len() + new.len() + 2);
    for piece in [&text[..range.start], new, &text[range.end..]] {
        let seam = [out.last().copied(), piece.first().copied()];
        if seam.iter().all(|byte| byte.is_some_and(is_word_byte)) {
            out.push(b' ');
        }
        out.extend_from_slice(piece);
    }
    out
}

/// A short word that can be pronounced. A program often knows keywords that its grammar leaves out,
/// and most keywords are English, so this hits one far sooner than random bytes do.
pub(super) fn invented_word(rng: &mut Chooser) -> Vec<u8> {
    // Each letter comes about as often as it does in English.
    const VOWELS: &[u8] = b"eeeeeeeeaaaaaooooiiiiuuy";
    const CONSONANTS: &[u8] = b"ttttttttnnnnnnssssssrrrrrrlllllddddccccpppmmmhhffggbbwwkkvxyjqz";
    let mut is_vowel = rng.one_in(3);
    let mut word = Vec::new();
    for _ in 0..rng.one_of([2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 6]) {
        word.extend(rng.pick(if is_vowel { VOWELS } else { CONSONANTS }));
        is_vowel = if is_vowel { rng.one_in(8) } else { !rng.one_in(3) };
    }
    if rng.one_in(4) {
        word.make_ascii_uppercase();
    }
    word
}
