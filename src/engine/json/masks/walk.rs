//! Walks a trie of tokens with the machine, and notes the tokens that it allows.

use std::ops::Range;

use super::runs::{self, Edit};
use super::skeleton::{Skeletons, TrieKind, WIDE_QUOTE};
use crate::engine::json::spelling::{Cursor, Expect, JsonReader};
use crate::support::ByteSet;
use crate::support::stack::descend;
use crate::vocab::{NodeId, Trie};

pub(super) struct Walk<'a, 'r> {
    pub reader: &'a mut JsonReader<'r>,
    pub skeletons: &'a Skeletons,
    pub table: TrieKind,
    pub trie: &'a Trie,
    pub runs: &'a mut Vec<u32>,
    pub depth: u32,
}

impl Walk<'_, '_> {
    #[inline]
    fn edit(&mut self, edit: Edit, positions: Range<u32>) {
        runs::push(self.runs, edit, self.table, positions);
    }

    /// Calls `visit` on each child of `node` whose label is among `bytes`.
    #[inline]
    fn each_child(
        &mut self,
        node: NodeId,
        bytes: ByteSet,
        mut visit: impl FnMut(&mut Self, NodeId, u8),
    ) {
        let children = self.trie.children(node);
        let mut visit_all = |walk: &mut Self| {
            if children.len() > 8 * bytes.len() {
                for byte in bytes.iter() {
                    if let Some(child) = walk.trie.child(node, byte) {
                        visit(walk, child, byte);
                    }
                }
                return;
            }
            for child in children.clone() {
                let byte = walk.trie.label(child);
                if bytes.contains(byte) {
                    visit(walk, child, byte);
                }
            }
        };
        self.depth += 1;
        descend(self.depth, || visit_all(self));
        self.depth -= 1;
    }

    /// Allows exactly the tokens at and below `node`, whose bytes lead to `at`.
    pub fn all(&mut self, node: NodeId, at: &Cursor) {
        if self.trie.children(node).is_empty() {
            return self.edit(Edit::Allow, self.trie.own(node));
        }
        if at.expect == Expect::Word
            && self.table == TrieKind::Outside
            && let Some(height) = self.skeletons.digit_heights[node as usize]
        {
            match self.reader.values(at).digit_run() {
                (sure, _) if sure >= height.into() => {
                    return self.edit(Edit::Allow, self.trie.subtree(node));
                }
                (_, 0) => return self.edit(Edit::Allow, self.trie.own(node)),
                _ => {}
            }
        }
        self.edit(Edit::Allow, self.trie.own(node));
        let bytes = self.reader.next_bytes(at);
        self.each_child(node, bytes, |walk, mut child, byte| {
            walk.reader.store.notes.needed_unread = false;
            let next = walk.reader.step(at, byte);
            if walk.reader.store.notes.needed_unread {
                return walk.edit(Edit::Try, walk.trie.subtree(child));
            }
            let Some(next) = next else { return };
            if byte == b'"' && next.in_string() {
                child = walk.wide_twin(node, &next).unwrap_or(child);
            }
            walk.all(child, &next);
        });
    }

    /// If the string that has just opened takes any text, the [`WIDE_QUOTE`] child of `parent`.
    /// Following it in place of the quote allows all the tokens that stay in the string, without a
    /// step for their bytes.
    #[inline]
    fn wide_twin(&mut self, parent: NodeId, opened: &Cursor) -> Option<NodeId> {
        let last = self.trie.children(parent).next_back()?;
        let is_skeleton = !matches!(self.table, TrieKind::Quoted | TrieKind::All);
        (is_skeleton
            && self.trie.label(last) == WIDE_QUOTE
            && self.reader.values(opened).free_run() >= self.skeletons.longest_stay)
            .then_some(last)
    }

    /// The bytes that go on with a constant, a named key or a forbidden string, in any spelling.
    fn known_bytes(&mut self, at: &Cursor, all_forbidden: bool) -> ByteSet {
        if !at.partial.is_none() {
            return ByteSet::ALL;
        }
        let mut bytes = self.reader.values(at).next_known_bytes(all_forbidden);
        let has_text = self.reader.values(at).has_text();
        // Constants are written without escapes where JSON allows it.
        let is_escaped = bytes.0[0] & (u64::from(u32::MAX) | 1 << b'"') != 0
            || (self.reader.layout.escaped_constants && bytes.0[2] | bytes.0[3] != 0);
        if is_escaped || (has_text && bytes != ByteSet::EMPTY) {
            bytes.insert(b'\\');
        }
        bytes.remove(b'"');
        bytes
    }

    /// Corrects the tokens that stay in the string for what the masks of texts do not know: it adds
    /// those of constants and named keys, and takes out those that lead only to forbidden strings.
    pub fn known_prefixes(&mut self, node: NodeId, at: &Cursor) {
        if self.trie.children(node).is_empty() {
            return;
        }
        let bytes = self.known_bytes(at, false);
        self.each_child(node, bytes, |walk, child, byte| {
            if let Some(next) = walk.step_known(child, at, byte) {
                walk.edit(Edit::Allow, walk.trie.own(child));
                walk.known_prefixes(child, &next);
            }
        });
    }

    /// Steps to `child`. If a text thread then has only forbidden strings left, the shared mask was
    /// wrong about the whole subtree, which is decided here; the result is then `None`.
    #[inline]
    fn step_known(&mut self, child: NodeId, at: &Cursor, byte: u8) -> Option<Cursor> {
        self.reader.store.notes.exhausted = false;
        let next = self.reader.step(at, byte);
        if !self.reader.store.notes.exhausted {
            return next;
        }
        self.edit(Edit::Forbid, self.trie.subtree(child));
        self.all(child, &next?);
        None
    }

    /// Decides the tokens that close the string on a constant, a named key or a forbidden string.
    pub fn known_ends(&mut self, node: NodeId, at: &Cursor) {
        if at.partial.is_none()
            && let Some(quote) = self.trie.child(node, b'"')
            && self.reader.values(at).is_known_string()
        {
            if self.reader.values(at).has_text() {
                self.edit(Edit::Forbid, self.trie.subtree(quote));
            }
            if let Some(next) = self.reader.step(at, b'"') {
                self.all(quote, &next);
            }
        }
        let bytes = self.known_bytes(at, true);
        self.each_child(node, bytes, |walk, child, byte| {
            if let Some(next) = walk.step_known(child, at, byte) {
                walk.known_ends(child, &next);
            }
        });
    }
}
