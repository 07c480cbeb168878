//! What is known of a vocabulary's tokens as characters, in one encoding.

use std::cmp::Reverse;

use super::index::{Index, Symbol};
use super::sweep::Sweeper;
use crate::automata::regular::{Encoding, Fed, Partial, Spelling, is_plain};
use crate::vocab::{TokenId, Vocabulary, bits};

/// Each length up to this has a mask. Longer tokens are few.
pub(super) const SHORT: u64 = 32;

/// Covers the tokens that are valid from the start of a character. A last character that is not
/// finished counts, and is indexed as the lowest that it can become.
pub(super) struct Tables {
    /// The characters that the symbols stand for.
    pub chars: Vec<char>,
    pub first: Index,
    pub second: Index,
    pub later: Index,
    /// The tokens of `indexed` that are not `ragged`.
    pub sweeper: Sweeper,
    /// The tokens in the indexes: all but `escaped`.
    pub indexed: Vec<u32>,
    /// The tokens that end inside a UTF-8 character, after the range that it lies in, in order.
    pub ragged: Vec<((u32, u32), TokenId)>,
    /// The tokens that end inside an escape, or have one that is not needed.
    pub escaped: Vec<TokenId>,
    /// In bytes.
    pub longest_token: u32,
    /// The masks for lengths up to `SHORT`, and then for any length.
    planes: Vec<Vec<u32>>,
    /// `by_length[..length_ends[n]]` have at most `n` characters.
    by_length: Vec<TokenId>,
    length_ends: Vec<u32>,
    /// All tokens of more than `SHORT` bytes and their sizes, the longest first.
    long: Vec<(TokenId, u32)>,
}

enum Decoded {
    Whole,
    Ragged((u32, u32)),
    Escaped,
}

fn decode(text: &[u8], encoding: Encoding, chars: &mut Vec<u32>) -> Option<Decoded> {
    let (mut partial, mut kind) = (Partial::NONE, Decoded::Whole);
    for &byte in text {
        // Most bytes are plain ASCII, which every encoding writes as it is.
        if partial.is_none() && byte.is_ascii() && is_plain(byte) {
            chars.push(byte.into());
            continue;
        }
        partial = match encoding.feed(partial, byte) {
            Fed::Char(c, spelling) => {
                chars.push(c.into());
                if spelling != Spelling::Plain {
                    kind = Decoded::Escaped;
                }
                Partial::NONE
            }
            Fed::Pending(partial) => partial,
            Fed::Close | Fed::Invalid => return None,
        };
    }
    if partial.is_none() {
        return Some(kind);
    }
    let range = partial.ranges().into_iter().find(|(lo, hi)| lo <= hi)?;
    chars.push(range.0);
    let is_escaped = partial.is_escape() || matches!(kind, Decoded::Escaped);
    Some(if is_escaped { Decoded::Escaped } else { Decoded::Ragged(range) })
}

/// Replaces code points by their symbols, and returns the characters of those.
fn to_symbols(points: &mut [u32]) -> Vec<char> {
    let mut used = vec![0; (char::MAX as usize + 1) / 32];
    bits::set_all(&mut used, points);
    let before =
        used.iter().scan(0, |sum, word| Some(std::mem::replace(sum, *sum + word.count_ones())));
    let before: Vec<u32> = before.collect();
    for point in points {
        let word = *point as usize / 32;
        *point = before[word] + (used[word] & ((1 << (*point % 32)) - 1)).count_ones();
    }
    bits::ones(&used).filter_map(char::from_u32).collect()
}

impl Tables {
    pub fn new(vocabulary: &Vocabulary, encoding: Encoding) -> Self {
        let words = vocabulary.mask_words();
        let (mut indexed, mut ragged, mut escaped) = (vec![0; words], Vec::new(), Vec::new());
        let (mut symbols, mut spans, mut lengths, mut long) = (vec![], vec![], vec![], vec![]);
        for (token, text) in vocabulary.texts() {
            if text.len() as u64 > SHORT {
                long.push((token, text.len() as u32));
            }
            let start = symbols.len();
            let kind = decode(text, encoding, &mut symbols);
            lengths.extend(kind.is_some().then_some((token, symbols.len() - start)));
            match kind {
                Some(Decoded::Escaped) => escaped.push(token),
                Some(Decoded::Ragged(range)) => ragged.push((range, token)),
                Some(Decoded::Whole) | None => {}
            }
            if let Some(Decoded::Whole | Decoded::Ragged(_)) = kind {
                bits::set(&mut indexed, token);
                spans.push((token, start as u32, symbols.len() as u32));
            } else {
                symbols.truncate(start);
            }
        }
        ragged.sort_unstable();
        long.sort_unstable_by_key(|&(_, bytes)| Reverse(bytes));
        let longest_token = long.first().map_or(SHORT as u32, |&(_, bytes)| bytes);

        let chars = to_symbols(&mut symbols);
        let index = |from: u32, to: u32| {
            let occurrences = spans.iter().flat_map(|&(token, start, end)| {
                let [from, to] = [from, to].map(|at| start.saturating_add(at).min(end) as usize);
                symbols[from..to].iter().map(move |&symbol| (symbol as Symbol, token))
            });
            Index::new(&chars, words, occurrences)
        };
        let (first, second, later) = (index(0, 1), index(1, 2), index(2, u32::MAX));

        let mut whole = vec![None; vocabulary.size()];
        for &(token, start, end) in &spans {
            whole[token as usize] = Some(&symbols[start as usize..end as usize]);
        }
        ragged.iter().for_each(|&(_, token)| whole[token as usize] = None);
        let sorted = vocabulary.trie().order().iter();
        let sweeper = Sweeper::new(words, sorted.filter_map(|&id| Some((id, whole[id as usize]?))));

        let mut length_ends = vec![0u32; longest_token as usize + 2];
        lengths.iter().for_each(|&(_, length)| length_ends[length + 1] += 1);
        (1..length_ends.len()).for_each(|length| length_ends[length] += length_ends[length - 1]);
        let mut by_length = vec![0; lengths.len()];
        for (token, length) in lengths {
            by_length[length_ends[length] as usize] = token;
            length_ends[length] += 1;
        }
        let mut tables = Tables {
            chars,
            first,
            second,
            later,
            sweeper,
            indexed,
            ragged,
            escaped,
            longest_token,
            planes: vec![vec![0; words]],
            by_length,
            length_ends,
            long,
        };
        for below in 0..=SHORT {
            let mut plane = tables.planes[below as usize].clone();
            let length = if below == SHORT { u64::MAX } else { below + 1 };
            bits::set_all(&mut plane, tables.between(below, length));
            tables.planes.push(plane);
        }
        tables
    }

    /// The tokens of more than `above` characters and at most `up_to`.
    #[inline]
    pub fn between(&self, above: u64, up_to: u64) -> &[TokenId] {
        let end = |length: u64| self.length_ends[length.min(self.longest_token.into()) as usize];
        &self.by_length[end(above) as usize..end(up_to) as usize]
    }

    /// The tokens of at most `length` characters: a mask, and a few more.
    #[inline]
    pub fn at_most(&self, length: u64) -> (&[u32], &[TokenId]) {
        match length {
            ..=SHORT => (&self.planes[length as usize], &[]),
            _ if length >= self.longest_token.into() => (self.covering(length), &[]),
            _ => (&self.planes[SHORT as usize], self.between(SHORT, length)),
        }
    }

    /// A mask with all the tokens of at most `length` characters, and perhaps longer ones.
    #[inline]
    pub fn covering(&self, length: u64) -> &[u32] {
        &self.planes[length.min(SHORT + 1) as usize]
    }

    /// The tokens that `mask` lacks, unless they are more than `most`.
    pub fn missing_from(&self, mask: &[u32], most: usize) -> Option<Vec<TokenId>> {
        const BLOCK: usize = 32;
        let mut missing = Vec::new();
        let blocks = self.covering(u64::MAX).chunks(BLOCK).zip(mask.chunks(BLOCK));
        for (first, (all, present)) in (0..).step_by(32 * BLOCK).zip(blocks) {
            let words = all.iter().zip(present).map(|(all, present)| all & !present);
            if words.clone().fold(0, |any, word| any | word) == 0 {
                continue;
            }
            for (first, word) in (first..).step_by(32).zip(words).filter(|word| word.1 != 0) {
                missing.extend(bits::ones(&[word]).map(|token| first + token));
            }
            if missing.len() > most {
                return None;
            }
        }
        Some(missing)
    }

    /// No token of `mask` has more bytes than this.
    pub fn longest_in(&self, mask: &[u32]) -> u32 {
        let found = self.long.iter().find(|&&(token, _)| bits::get(mask, token));
        found.map_or(SHORT as u32, |&(_, bytes)| bytes)
    }
}
