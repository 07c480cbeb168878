//! Whole masks that already hold the long runs of tokens which most steps allow.
//!
//! Setting one scattered bit takes about as long as copying 30 bytes, so it is faster to copy such
//! a mask than to set its bits again.

use std::ops::Range;

use super::runs;
use super::skeleton::{TrieKind, WIDE_QUOTE};
use crate::automata::regular::{Encoding, Language, Partial};
use crate::engine::masks::{TextMasks, TokenReader, Write};
use crate::vocab::{Trie, Vocabulary, bits};

/// A mask that already allows some runs of a table.
pub(super) struct Preset {
    table: TrieKind,
    runs: [Range<u32>; 2],
    mask: Vec<u32>,
}

fn spaces(trie: &Trie) -> Range<u32> {
    trie.child(Trie::ROOT, b' ').map_or(0..0, |space| trie.own(space))
}

impl Preset {
    fn new(table: TrieKind, trie: &Trie, runs: [Range<u32>; 2], mut mask: Vec<u32>) -> Self {
        runs.iter().for_each(|run| bits::set_all(&mut mask, trie.tokens(run.clone())));
        Preset { table, runs, mask }
    }

    /// The tokens that are whitespace, or that start with a digit other than zero.
    pub fn before_digits(vocabulary: &Vocabulary, table: TrieKind, trie: &Trie) -> Self {
        let nodes = (b'1'..=b'9').filter_map(|digit| trie.child(Trie::ROOT, digit));
        let digits = nodes.map(|node| trie.subtree(node)).reduce(|low, high| low.start..high.end);
        let spaces = if table == TrieKind::Unspaced { trie.own(Trie::ROOT) } else { spaces(trie) };
        Preset::new(table, trie, [digits.unwrap_or(0..0), spaces], vec![0; vocabulary.mask_words()])
    }

    /// The tokens that are whitespace, or that open a string and stay in it.
    pub fn before_any_string(vocabulary: &Vocabulary, unspaced: &Trie) -> Self {
        let opening = unspaced.child(Trie::ROOT, WIDE_QUOTE).map_or(0..0, |it| unspaced.own(it));
        let runs = [opening, unspaced.own(Trie::ROOT)];
        Preset::new(TrieKind::Unspaced, unspaced, runs, vec![0; vocabulary.mask_words()])
    }

    /// The tokens that stay in a string of any text, or close it with at most whitespace after the
    /// quote.
    pub fn in_any_string(vocabulary: &Vocabulary, tails: &Trie) -> Self {
        let (any, mut mask) = (Language::any(), vec![0; vocabulary.mask_words()]);
        if let Some(start) = any.start() {
            let texts = TextMasks::of(vocabulary);
            let reader = TokenReader { vocabulary, language: &any, encoding: Encoding::JsonString };
            texts.write(reader, start, Partial::NONE, Write::Over, &mut mask);
        }
        Preset::new(TrieKind::Tails, tails, [spaces(tails), tails.own(Trie::ROOT)], mask)
    }

    /// If the runs in `all` allow everything that this preset does, removes that part from them,
    /// overwrites `mask` with the preset, and returns `true`.
    #[inline]
    pub fn write(&self, all: &mut Vec<u32>, mask: &mut [u32]) -> bool {
        let applies = self.runs.iter().all(|run| runs::allow(all, self.table, run));
        if applies {
            self.runs.iter().for_each(|run| runs::take_out(all, self.table, run));
            mask.copy_from_slice(&self.mask);
        }
        applies
    }
}
