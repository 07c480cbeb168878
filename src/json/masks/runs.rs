//! A mask as edits to runs of tokens that are neighbours in a trie.

use std::ops::Range;

use super::skeleton::Table;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Edit {
    Allow,
    Forbid,
    /// Each token must be tried on its own, since its text decides what follows.
    Try,
}

const EDITS: [Edit; 3] = [Edit::Allow, Edit::Forbid, Edit::Try];
const TABLES: [Table; 5] =
    [Table::Outside, Table::Tails, Table::Closers, Table::Quoted, Table::All];

/// Appends an edit of the tokens at `positions` of `table`.
#[inline]
pub(super) fn push(runs: &mut Vec<u32>, edit: Edit, table: Table, positions: Range<u32>) {
    let kind = (edit as u32) << 8 | table as u32;
    match runs.last_chunk_mut() {
        _ if positions.is_empty() => {}
        Some([last, _, end]) if *last == kind && *end == positions.start => *end = positions.end,
        _ => runs.extend([kind, positions.start, positions.end]),
    }
}

#[inline]
pub(super) fn iter(runs: &[u32]) -> impl Iterator<Item = (Edit, Table, Range<u32>)> {
    let (runs, _) = runs.as_chunks();
    runs.iter().map(|&[kind, start, end]| {
        (EDITS[kind as usize >> 8], TABLES[kind as usize & 0xff], start..end)
    })
}
