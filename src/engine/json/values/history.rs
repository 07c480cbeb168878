//! The strings that a container has had so far, which later keys or unique items must differ from.
//!
//! A history is a persistent treap: a search tree by text, and a heap by a pseudo-random priority,
//! which keeps its expected depth logarithmic. An insertion copies the nodes on its path and
//! changes none. So each thread and each earlier position keeps its own history for the price of
//! one index, and a rollback only cuts the vector of nodes short.
//!
//! It is a sorted tree, and no hash set, because masks ask about prefixes. With the keys `ab` and
//! `ad` written and `a` under way, only tokens that go on with `b` or `d` can lead to a repeat, and
//! [`Store::each_byte_after`] finds those two bytes.

use std::cmp::Ordering;

use super::{IndexRange, Store, range};

/// The root of a tree in the store.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) struct History(u32);

impl History {
    pub const EMPTY: Self = History(u32::MAX);
    /// A history with a string that is unknown, because a mask closed it without reading it. An
    /// answer that consults this history is void.
    pub const UNREAD: Self = History(u32::MAX - 1);
}

#[derive(Clone, Copy)]
pub(super) struct HistoryNode {
    /// The string, as a range of the store's decoded text.
    text: IndexRange,
    priority: u32,
    children: [History; 2],
}

impl Store {
    /// `history` with the decoded `text`, which it does not hold yet.
    pub(super) fn remember(&mut self, history: History, text: IndexRange) -> History {
        if history == History::UNREAD {
            return history;
        }
        self.longest_remembered = self.longest_remembered.max(range(text).len());
        // The priority mixes the node's index, which differs for each string, as the finaliser of
        // MurmurHash3 does.
        let mut priority = self.history.len() as u32 + 1;
        priority = (priority ^ (priority >> 16)).wrapping_mul(0x85eb_ca6b);
        priority = (priority ^ (priority >> 13)).wrapping_mul(0xc2b2_ae35);
        let leaf = HistoryNode { text, priority, children: [History::EMPTY; 2] };
        let root = self.insert(history, leaf);
        self.add_node(root)
    }

    fn add_node(&mut self, node: HistoryNode) -> History {
        self.history.push(node);
        History(self.history.len() as u32 - 1)
    }

    /// The root of `tree` with `leaf` added. The caller stores it, since it may yet rotate it.
    fn insert(&mut self, tree: History, leaf: HistoryNode) -> HistoryNode {
        let Some(&(mut node)) = self.history.get(tree.0 as usize) else { return leaf };
        let side = usize::from(self.decoded[range(leaf.text)] > self.decoded[range(node.text)]);
        let mut child = self.insert(node.children[side], leaf);
        if child.priority <= node.priority {
            node.children[side] = self.add_node(child);
            return node;
        }
        node.children[side] = child.children[1 - side];
        child.children[1 - side] = self.add_node(node);
        child
    }

    /// Notes that an answer depends on `history`; `false` if it is empty, so that none does.
    #[inline]
    pub(super) fn consult(&mut self, history: History) -> bool {
        self.notes.needed_unread |= history == History::UNREAD;
        self.notes.read_history |= history != History::EMPTY && history != History::UNREAD;
        history != History::EMPTY
    }

    /// The first string of `history` that is not below `text`.
    pub(super) fn lower_bound(&self, mut history: History, text: &[u8]) -> Option<&[u8]> {
        let mut found = None;
        while let Some(node) = self.history.get(history.0 as usize) {
            let here = &self.decoded[range(node.text)];
            match here.cmp(text) {
                Ordering::Equal => return Some(here),
                Ordering::Less => history = node.children[1],
                Ordering::Greater => (found, history) = (Some(here), node.children[0]),
            }
        }
        found
    }

    pub(super) fn has(&self, history: History, text: &[u8]) -> bool {
        self.lower_bound(history, text) == Some(text)
    }

    /// Calls `visit` with each byte that follows `prefix` in some string of `history`.
    pub(super) fn each_byte_after(
        &self,
        history: History,
        prefix: &[u8],
        visit: &mut impl FnMut(u8),
    ) {
        self.bytes_between(history, prefix, [None; 2], visit);
    }

    /// `ends` holds the bytes that follow `prefix` in the strings on either side of this subtree.
    /// If they are the same byte, every string between them has it too, and the subtree is skipped.
    fn bytes_between(
        &self,
        history: History,
        prefix: &[u8],
        ends: [Option<u8>; 2],
        visit: &mut impl FnMut(u8),
    ) {
        let Some(node) = self.history.get(history.0 as usize) else { return };
        if ends[0].is_some() && ends[0] == ends[1] {
            return;
        }
        let here = &self.decoded[range(node.text)];
        let next = here.strip_prefix(prefix).and_then(|rest| rest.first().copied());
        if let Some(byte) = next {
            visit(byte);
        }
        if here > prefix {
            self.bytes_between(node.children[0], prefix, [ends[0], next], visit);
        }
        if here <= prefix || next.is_some() {
            self.bytes_between(node.children[1], prefix, [next, ends[1]], visit);
        }
    }
}
