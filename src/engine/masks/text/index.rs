//! From ranges of characters to the tokens that have one of them in some place.

use std::ops::Range;

use crate::vocab::{TokenId, TokenSlice, bits};

/// A character's index among those that the vocabulary uses, in order.
pub(super) type Symbol = usize;

/// Common classes begin and end at these characters, so no block of symbols crosses one.
const EDGES: &str = "\0 0:AG[ag{\u{80}";
/// Common classes that span several blocks. The ends are exclusive.
const SPANS: [(char, char); 7] = [
    ('A', '['),
    ('G', '['),
    ('a', 'g'),
    ('a', '{'),
    ('g', '{'),
    ('\0', '0'),
    ('\u{80}', char::MAX),
];

/// Frequent symbols, blocks of rare ones and common classes have a mask each, called a plane. Rare
/// symbols also have lists, for ranges that end inside a block.
pub(super) struct Index {
    /// The number of occurrences of the symbols before each.
    weights: Vec<u32>,
    list_starts: Vec<u32>,
    lists: Vec<TokenId>,
    /// By first symbol, and the widest first.
    planes: Vec<(Range<Symbol>, Box<[u32]>)>,
}

impl Index {
    pub fn new(
        chars: &[char],
        words: usize,
        occurrences: impl Iterator<Item = (Symbol, TokenId)> + Clone,
    ) -> Self {
        let mut weights = vec![0u32; chars.len() + 1];
        occurrences.clone().for_each(|(symbol, _)| weights[symbol + 1] += 1);
        (1..weights.len()).for_each(|symbol| weights[symbol] += weights[symbol - 1]);
        let (mut sorted, mut ends) = (vec![0; weights[chars.len()] as usize], weights.clone());
        occurrences.for_each(|(symbol, token)| {
            sorted[ends[symbol] as usize] = token;
            ends[symbol] += 1;
        });
        let tokens =
            |span: Range<Symbol>| &sorted[weights[span.start] as usize..weights[span.end] as usize];

        let heavy = (words / 3).max(8);
        let symbol_at = |c: char| chars.partition_point(|&known| known < c);
        let edges: Vec<Symbol> = EDGES.chars().map(symbol_at).chain([chars.len()]).collect();
        let mut spans: Vec<_> =
            SPANS.iter().map(|&(lo, hi)| symbol_at(lo)..symbol_at(hi)).collect();
        let (mut list_starts, mut lists, mut block) = (vec![0], Vec::new(), 0);
        for symbol in 0..chars.len() {
            let own = tokens(symbol..symbol + 1);
            if own.len() >= heavy {
                spans.extend([block..symbol, symbol..symbol + 1]);
                block = symbol + 1;
            } else {
                lists.extend_from_slice(own);
                if tokens(block..symbol + 1).len() >= heavy || edges.contains(&(symbol + 1)) {
                    spans.push(block..symbol + 1);
                    block = symbol + 1;
                }
            }
            list_starts.push(lists.len() as u32);
        }
        spans.retain(|span| tokens(span.clone()).len() >= heavy / 2);
        spans.sort_unstable_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
        spans.dedup();
        let planes = spans.into_iter().map(|span| {
            let mut plane = vec![0; words];
            bits::set_all(&mut plane, tokens(span.clone()));
            (span, plane.into())
        });
        let planes = planes.collect();
        Index { weights, list_starts, lists, planes }
    }

    /// How often the symbols occur.
    pub fn weight(&self, symbols: &Range<Symbol>) -> u64 {
        (self.weights[symbols.end] - self.weights[symbols.start]).into()
    }

    /// The tokens of `ranges`, which must ascend.
    pub fn pieces(&self, ranges: &[Range<Symbol>]) -> Vec<TokenSlice<'_>> {
        let list = |from: Symbol, to: Symbol| {
            let tokens =
                &self.lists[self.list_starts[from] as usize..self.list_starts[to] as usize];
            (!tokens.is_empty()).then_some(TokenSlice::Sparse(tokens))
        };
        let (mut pieces, mut planes) = (Vec::with_capacity(32), self.planes.iter().peekable());
        for range in ranges {
            let mut done = range.start;
            while let Some((span, plane)) = planes.next_if(|(span, _)| span.start < range.end) {
                if span.start >= done && span.end <= range.end {
                    pieces.extend(list(done, span.start));
                    pieces.push(TokenSlice::Dense(plane));
                    done = span.end;
                }
            }
            pieces.extend(list(done, range.end));
        }
        pieces
    }
}
