//! A mask as a list of edits to runs of tokens.
//!
//! The tokens below a node of a trie are neighbours in the trie's order, so a walk can describe
//! thousands of tokens with a few ranges. A run is three words: its edit and its trie, its start,
//! and its end. Runs apply in order, so a later one overrides an earlier one.

use std::ops::Range;

use super::skeleton::TrieKind;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Edit {
    Allow,
    Forbid,
    /// Each token must be tried on its own, since its text decides what follows.
    Try,
}

const EDITS: [Edit; 3] = [Edit::Allow, Edit::Forbid, Edit::Try];
const TRIE_KINDS: [TrieKind; 6] = {
    use TrieKind::*;
    [Outside, Unspaced, Tails, Closers, Quoted, All]
};

#[inline]
fn kind(edit: Edit, table: TrieKind) -> u32 {
    (edit as u32) << 8 | table as u32
}

/// Appends an edit of the tokens at `positions` of `table`.
#[inline]
pub(super) fn push(runs: &mut Vec<u32>, edit: Edit, table: TrieKind, positions: Range<u32>) {
    let kind = kind(edit, table);
    match runs.last_chunk_mut() {
        _ if positions.is_empty() => {}
        Some([last, _, end]) if *last == kind && *end == positions.start => *end = positions.end,
        _ => runs.extend([kind, positions.start, positions.end]),
    }
}

#[inline]
fn allows(&[own, start, end]: &[u32; 3], table: TrieKind, positions: &Range<u32>) -> bool {
    own == kind(Edit::Allow, table) && start <= positions.start && positions.end <= end
}

/// Whether one run allows all of `positions`.
#[inline]
pub(super) fn allow(runs: &[u32], table: TrieKind, positions: &Range<u32>) -> bool {
    positions.is_empty() || runs.as_chunks().0.iter().any(|run| allows(run, table, positions))
}

/// Takes `positions` out of the run that allows them. This changes the order of the edits, so none
/// may forbid.
#[inline]
pub(super) fn take_out(runs: &mut Vec<u32>, table: TrieKind, positions: &Range<u32>) {
    let found = runs.as_chunks_mut().0.iter_mut().find(|run| allows(run, table, positions));
    if let Some([_, _, end]) = found {
        let after = positions.end..std::mem::replace(end, positions.start);
        push(runs, Edit::Allow, table, after);
    }
}

#[inline]
pub(super) fn iter(runs: &[u32]) -> impl Iterator<Item = (Edit, TrieKind, Range<u32>)> {
    let (runs, _) = runs.as_chunks();
    runs.iter().map(|&[kind, start, end]| {
        (EDITS[kind as usize >> 8], TRIE_KINDS[kind as usize & 0xff], start..end)
    })
}
