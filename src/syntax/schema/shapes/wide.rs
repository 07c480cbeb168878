//! Objects with so many keys that a step must neither copy nor scan something for each.
//!
//! Keys are grouped by rank into blocks of 32, those into blocks of 32 again, and so on. A search
//! for a key that can come next skips whole blocks.

use std::hash::{BuildHasher, RandomState};
use std::iter::successors;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::IndexRange;

/// An object with more keys than this is wide.
pub(super) const FEW_KEYS: usize = 512;

const BITS: u32 = 5;
/// A node of the tree: a bit for each child that is full, and the children. Those of the lowest
/// nodes are words with a bit for each key, and the others are offsets.
const NODE_WORDS: usize = 33;
/// No node begins there, because a digest comes first.
const ABSENT: u32 = 0;
const DIGEST_WORDS: u32 = 4;

#[derive(Clone)]
pub(crate) struct Wide {
    /// For each size of block, the least and the greatest position of the keys in each.
    turns: Vec<Box<[(u32, u32)]>>,
}

/// The unordered keys that have been written, in a matcher's words. The words of `span` identify the
/// set, and there are none while it is empty.
///
/// They are a bit for each key, or in a wide object a digest, which the root of a persistent tree
/// follows.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub words: &'a [u32],
    pub span: IndexRange,
}

/// The child that holds `rank`, of a node whose children are blocks of this `level`.
fn slot(rank: u32, level: usize) -> usize {
    (rank >> (BITS * (level as u32 + 1))) as usize % 32
}

impl Wide {
    /// `positions` has each key's position, by its rank.
    pub fn new(positions: &[u32]) -> Self {
        let group = |parts: &[(u32, u32)]| -> Box<[_]> {
            let join = |a: (u32, u32), b: &(u32, u32)| (a.0.min(b.0), a.1.max(b.1));
            parts.chunks(32).map(|block| block.iter().fold((u32::MAX, 0), join)).collect()
        };
        let lowest = group(&Vec::from_iter(positions.iter().map(|&at| (at, at))));
        let levels = successors(Some(lowest), |below| (below.len() > 32).then(|| group(below)));
        Wide { turns: levels.collect() }
    }

    /// The node whose children are the blocks of `level` around `rank`.
    fn node<'a>(&self, written: Written<'a>, rank: u32, level: usize) -> Option<&'a [u32]> {
        let mut at = if written.span.is_empty() { ABSENT } else { written.span.end };
        for above in (level + 1..self.turns.len()).rev() {
            at = if at == ABSENT { at } else { written.words[at as usize + 1 + slot(rank, above)] };
        }
        (at != ABSENT).then(|| &written.words[at as usize..][..NODE_WORDS])
    }

    pub fn is_written(&self, written: Written, rank: u32) -> bool {
        self.node(written, rank, 0)
            .is_some_and(|node| node[1 + slot(rank, 0)] >> (rank % 32) & 1 != 0)
    }

    /// The size of the largest block that begins at `rank`, and whose keys are all written or all
    /// outside `turn`; 0 if there is none.
    pub fn skippable(&self, written: Written, turn: &RangeInclusive<u32>, rank: u32) -> u32 {
        let aligned = (rank.trailing_zeros() / BITS) as usize;
        let level = (0..aligned.min(self.turns.len())).rfind(|&level| {
            let (least, most) = self.turns[level][(rank >> (BITS * (level as u32 + 1))) as usize];
            let is_full = |node: &[u32]| node[0] >> slot(rank, level) & 1 != 0;
            most < *turn.start()
                || least > *turn.end()
                || self.node(written, rank, level).is_some_and(is_full)
        });
        level.map_or(0, |level| 1 << (BITS * (level as u32 + 1)))
    }

    /// The set at `span` with one more key.
    pub fn write(&self, words: &mut Vec<u32>, span: IndexRange, rank: u32) -> IndexRange {
        static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        let [a, b] = KEYS.each_ref().map(|key| key.hash_one(rank));
        let start = words.len() as u32;
        words.extend([a, a >> 32, b, b >> 32].map(|part| part as u32));
        for (new, old) in (start..).zip(span.indexes()) {
            words[new as usize] ^= words[old as usize];
        }
        let root = if span.is_empty() { ABSENT } else { span.end };
        copy_path(words, root, rank, self.turns.len() - 1);
        IndexRange { start, end: start + DIGEST_WORDS }
    }
}

/// Appends a copy of the node at `old` that holds `rank`, and says whether it is full.
fn copy_path(words: &mut Vec<u32>, old: u32, rank: u32, level: usize) -> bool {
    let (node, slot) = (words.len(), slot(rank, level));
    match old {
        ABSENT => words.resize(node + NODE_WORDS, ABSENT),
        _ => words.extend_from_within(old as usize..old as usize + NODE_WORDS),
    }
    let child = node + 1 + slot;
    let is_full = if level == 0 {
        words[child] |= 1 << (rank % 32);
        words[child] == u32::MAX
    } else {
        let new = words.len() as u32;
        let old = std::mem::replace(&mut words[child], new);
        copy_path(words, old, rank, level - 1)
    };
    words[node] |= u32::from(is_full) << slot;
    words[node] == u32::MAX
}
