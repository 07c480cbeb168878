//! Walks a trie of tokens with the machine, and notes the tokens that it allows.

use std::ops::Range;

use super::runs::{self, Edit};
use super::skeleton::{EMPTIED, SPELLED, Skeletons, TrieKind, WIDE_QUOTE};
use crate::automata::regular::is_plain;
use crate::engine::json::spelling::{Cursor, Expect, JsonReader};
use crate::engine::json::values::{Head, Thread};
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
            && let Some(heights) = self.skeletons.digit_heights.get(self.table as usize)
            && let Some(height) = heights[node as usize]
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
        self.each_child(node, bytes, |walk, child, byte| {
            walk.reader.store.notes.needed_unread = false;
            let next = walk.reader.step(at, byte);
            if walk.reader.store.notes.needed_unread {
                return walk.edit(Edit::Try, walk.trie.subtree(child));
            }
            let Some(next) = next else { return };
            let has_opened = byte == b'"' && next.in_string();
            match has_opened.then(|| walk.wide_twin(node, &next)).flatten() {
                Some(wide) => walk.all_in_wide(wide, &next),
                None => walk.all(child, &next),
            }
        });
    }

    /// Like [`all`](Self::all), for a [`WIDE_QUOTE`].
    fn all_in_wide(&mut self, wide: NodeId, opened: &Cursor) {
        let children = self.trie.children(wide);
        if self.trie.labels(children.clone()).last() != Some(&SPELLED) {
            return self.all(wide, opened);
        }
        let (emptied, spelled) = (children.end - 2, children.end - 1);
        debug_assert_eq!(self.trie.label(emptied), EMPTIED);
        if children.len() > 2 {
            self.all(wide, opened);
        } else {
            self.edit(Edit::Allow, self.trie.own(wide));
        }
        let below = if self.ignores_content(opened) { emptied } else { spelled };
        self.all(below, opened);
    }

    /// Whether the string that has just opened treats each content that is left out below
    /// [`EMPTIED`] as it treats the empty one.
    fn ignores_content(&mut self, opened: &Cursor) -> bool {
        let (shapes, Skeletons { longest_stay, emptied_firsts, .. }) =
            (self.reader.shapes, self.skeletons);
        let takes_any = |thread: &Thread| {
            let Head::Text { text, state, .. } = thread.head else { return true };
            let (text, left) = (shapes.text(text), shapes.text(text).language.lengths_left(state));
            text.plentiful
                && text.language.bounds_only_length()
                && left.contains(&0)
                && left.contains(longest_stay)
        };
        let mut values = self.reader.values(opened);
        !shapes.compares_items
            && values.threads().iter().all(takes_any)
            && !values.is_known_string()
            && emptied_firsts.without(values.next_known_bytes(true)) == *emptied_firsts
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
        if self.reader.layout.may_escape(bytes) || (has_text && bytes != ByteSet::EMPTY) {
            bytes.insert(b'\\');
        }
        bytes.remove(b'"');
        bytes
    }

    /// Does the job of [`known_prefixes`](Self::known_prefixes) without the machine, for the usual
    /// case: the known strings are all allowed, and have one spelling as far as a token reaches.
    /// Otherwise it returns `None`, having allowed only some of the tokens.
    pub fn plain_prefixes(&mut self, at: &Cursor) -> Option<()> {
        let (trie, table, escapes_any) =
            (self.trie, self.table, self.reader.layout.escaped_constants);
        let mut previous: &[u8] = &[];
        at.partial.is_none().then_some(())?;
        self.reader.values(at).each_known_rest(|rest| {
            let shared = previous.iter().zip(rest).take_while(|(a, b)| a == b).count();
            let mut node = Trie::ROOT;
            for (depth, &byte) in rest.iter().enumerate() {
                let may_be_escaped = if byte.is_ascii() { !is_plain(byte) } else { escapes_any };
                if may_be_escaped {
                    return None;
                }
                let Some(child) = trie.child(node, byte) else { break };
                node = child;
                if depth >= shared {
                    runs::push(self.runs, Edit::Allow, table, trie.own(node));
                }
            }
            previous = rest;
            Some(())
        })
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
