//! One request's prompt and output, from which a draft copies.
//!
//! It is searched as bytes, since a word has other tokens after a quote than after a space. The
//! index is LZ77's: each position is chained to the one before that has the same hash. In a word
//! that hash stops at the word's start and ignores case, so `"Pa` finds ` paris`.

use std::ops::Range;

use super::habits::hash;

/// Stands for a control token. No UTF-8 has this byte, and nothing is copied across it.
pub(super) const BREAK: u8 = 0xff;
/// A search tries the latest positions with its hash, up to this many.
const MOST_TRIES: usize = 16;
/// A longer match says no more.
const LONGEST_MATCH: usize = 32;
/// The question is looked for in this much of the prompt's end.
const LONGEST_QUESTION: usize = 1024;

pub(super) struct Source {
    /// The prompt, the accepted output, and for a moment the draft.
    pub text: Vec<u8>,
    pub prompt_bytes: usize,
    /// The numbers, names and quoted phrases of the prompt's question, by where they begin.
    pub mentions: Vec<(usize, Mention)>,
    /// For each hash, the latest position that follows it, or 0.
    latest: Vec<u32>,
    /// For each position that is in the index, the one before it with its hash, or 0.
    earlier: Vec<u32>,
}

/// What a question mentions, and a value is therefore likely to begin with.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Mention {
    Number,
    /// A capital letter inside a sentence.
    Name,
    Quoted,
}

/// A place in the source that the end of the text repeats.
#[derive(Clone, Copy)]
pub(super) struct Match {
    /// The position of the byte that would be copied next.
    pub next: usize,
    /// How many bytes before it agree.
    pub length: usize,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || (0x80..BREAK).contains(&byte)
}

impl Source {
    pub fn new(prompt: Vec<u8>) -> Self {
        let latest = vec![0; prompt.len().clamp(1 << 11, 1 << 18).next_power_of_two()];
        let (prompt_bytes, mentions) = (prompt.len(), mentions(&prompt));
        let mut source = Source { text: prompt, prompt_bytes, mentions, latest, earlier: vec![0] };
        source.index();
        source
    }

    /// Adds to the index each position that has a byte to copy.
    pub fn index(&mut self) {
        for position in self.earlier.len()..self.text.len().min(u32::MAX as usize) {
            let slot = self.slot(position);
            self.earlier.push(std::mem::replace(&mut self.latest[slot], position as u32));
        }
    }

    /// Takes the output out of the text and the index.
    pub fn forget_output(&mut self) {
        for position in (self.prompt_bytes.max(1)..self.earlier.len()).rev() {
            let slot = self.slot(position);
            self.latest[slot] = self.earlier[position];
        }
        self.earlier.truncate(self.prompt_bytes.max(1));
        self.text.truncate(self.prompt_bytes);
    }

    /// How many bytes before `position` make its hash.
    #[inline]
    fn hashed_bytes(&self, position: usize) -> usize {
        let last = self.text[..position].iter().rev().take(4);
        let word = last.take_while(|&&byte| is_word_byte(byte)).count();
        if word > 0 { word } else { position.min(3) }
    }

    #[inline]
    fn slot(&self, position: usize) -> usize {
        let hashed = self.text[position - self.hashed_bytes(position)..position].iter();
        let bytes = hashed.fold(0, |all, byte| all << 8 | u32::from(byte.to_ascii_lowercase()));
        hash(bytes) as usize & (self.latest.len() - 1)
    }

    /// The longest match for the end of the text, and of equal ones the latest. One that has the
    /// last word in the same case comes before all others.
    pub fn search(&self) -> Option<Match> {
        let first = self.latest[self.slot(self.text.len())] as usize;
        let chain = std::iter::successors(Some(first), |&at| Some(self.earlier[at] as usize));
        let matches = chain.take_while(|&next| next > 0).take(MOST_TRIES).map(|next| {
            let pairs =
                self.text[..next].iter().rev().zip(self.text.iter().rev()).take(LONGEST_MATCH);
            let length = pairs.clone().take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            let is_exact = pairs.take_while(|&(_, &byte)| is_word_byte(byte)).all(|(a, b)| a == b);
            ((is_exact, length), Match { next, length })
        });
        // A shorter match only has the same hash by chance.
        let least = self.hashed_bytes(self.text.len());
        let matches = matches.filter(|(_, found)| found.length >= least);
        matches.reduce(|best, one| if one.0 > best.0 { one } else { best }).map(|(_, best)| best)
    }

    /// The match past a thousands separator, which a number in JSON does not have.
    pub fn without_separator(&self, found: Match) -> Match {
        let is_separator = matches!(self.text[found.next..], [b',', a, b, c, ..]
            if [a, b, c].iter().all(u8::is_ascii_digit));
        let skipped = usize::from(is_separator);
        Match { next: found.next + skipped, length: found.length + skipped }
    }

    /// The match after one more byte, if that agrees too.
    pub fn extend(&self, found: Match, byte: u8) -> Option<Match> {
        let agrees = self.text.get(found.next)?.eq_ignore_ascii_case(&byte);
        agrees.then_some(Match { next: found.next + 1, length: found.length + 1 })
    }
}

impl Match {
    /// Where a value of `bytes` bytes that ends here is in the source, with any separators.
    pub fn last(self, bytes: usize) -> Range<usize> {
        self.next.saturating_sub(self.length.min(bytes + bytes / 3))..self.next
    }
}

/// A chat template ends with a few short lines, so the question is the last line of several words.
fn mentions(prompt: &[u8]) -> Vec<(usize, Mention)> {
    let (mut end, floor) = (prompt.len(), prompt.len().saturating_sub(LONGEST_QUESTION));
    for line in prompt[floor..].rsplit(|&byte| byte == b'\n' || byte == BREAK) {
        let start = end - line.len();
        if line.iter().filter(|&&byte| byte == b' ').count() < 2 {
            end = start.saturating_sub(1);
            continue;
        }
        let mention = |(at, bytes): (usize, &[u8])| {
            let mention = match *bytes {
                [b' ', b'\'' | b'"', first] if is_word_byte(first) => Mention::Quoted,
                // The rest of `1.5` or `1,000`.
                [b'0'..=b'9', b'.' | b',', _] => return None,
                [_, before, b'0'..=b'9'] if !is_word_byte(before) => Mention::Number,
                [b'a'..=b'z' | b',', b' ', b'A'..=b'Z'] => Mention::Name,
                _ => return None,
            };
            Some((start + at + 2, mention))
        };
        return line.windows(3).enumerate().filter_map(mention).collect();
    }
    Vec::new()
}
