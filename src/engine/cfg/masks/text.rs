//! Walks the token trie through one regular terminal.

use super::Found;
use crate::automata::regular::Language;
use crate::engine::cfg::thread::InText;
use crate::engine::masks::classes::{self, Classes, Subtrees};
use crate::support::ByteSet;
use crate::support::stack::descend;
use crate::vocab::{NodeId, Trie};

/// Finds the tokens that stay in the text, and the cuts at which the text ends in the others.
///
/// A text such as a name can end after any letter, which would make a cut of nearly every node. But a
/// token that stays in the text needs no cut, and one that leaves it needs one only if a later
/// terminal could read the byte at which it leaves. So the walk carries down the classes of bytes that
/// the terminals which could have begun so far can read. Those classes are called `opened`.
pub(super) struct TextWalk<'a> {
    pub trie: &'a Trie,
    pub subtrees: &'a Subtrees,
    pub language: &'a Language,
    pub follow: ByteSet,
    pub follow_classes: Classes,
    pub opened_by: &'a [Classes; 256],
    /// Whether the tokens are wanted, and not only the cuts.
    pub collects: bool,
    /// For each state of the automaton that was seen to loop, the classes of bytes on which it does.
    pub looping: Vec<(u32, Classes)>,
    pub found: Found,
}

impl TextWalk<'_> {
    /// Reads the byte that leads to `node`. Returns whether a token at or below it leaves the text
    /// with a byte that is opened.
    #[inline]
    pub fn enter(&mut self, node: NodeId, from: InText, opened: Classes, depth: u32) -> bool {
        self.found.steps += 1;
        let byte = self.trie.label(node);
        let Some(at) = from.step(self.language, byte) else {
            return opened & classes::of_byte(byte) != 0;
        };
        let below = self.subtrees.classes(node);
        if !self.collects && opened == 0 && below & self.follow_classes == 0 {
            return false;
        }
        let all_stay = below == 0 || self.all_stay(node, from, at);
        if self.collects {
            let positions = if all_stay { self.trie.subtree(node) } else { self.trie.own(node) };
            self.found.tokens.extend_from_slice(self.trie.tokens(positions));
        }
        !all_stay && descend(depth, || self.children(node, at, opened, depth + 1))
    }

    pub fn children(&mut self, node: NodeId, at: InText, opened: Classes, depth: u32) -> bool {
        let can_end = depth > 0 && at.is_complete(self.language);
        let mut any_leaves = false;
        for child in self.trie.children(node) {
            let byte = self.trie.label(child);
            let ends = can_end && self.follow.contains(byte);
            let opened =
                if ends || opened != 0 { opened | self.opened_by[byte as usize] } else { 0 };
            if self.enter(child, at, opened, depth) {
                any_leaves = true;
                self.found.cuts.extend(ends.then_some(child));
            }
        }
        any_leaves
    }

    /// Whether every token below `node` is known to stay in the text.
    #[inline]
    fn all_stay(&mut self, node: NodeId, from: InText, at: InText) -> bool {
        let state = at.state.node();
        if !at.partial().is_none() || at.tokens_left == 0 {
            return false;
        }
        if self.subtrees.digits_stay(node, self.language, at.state) {
            return true;
        }
        let looping = match self.looping.iter().find(|known| known.0 == state) {
            Some(&(_, looping)) => looping,
            None if from.state.node() == state && self.looping.len() < 16 => {
                self.looping.push((state, classes::looping(self.language, state)));
                self.looping[self.looping.len() - 1].1
            }
            None => return false,
        };
        let has_room =
            |reserve| self.language.room(at.state) >= reserve + self.subtrees.height(node);
        self.subtrees.classes(node) & !looping == 0
            && (self.language.lengths() == (0, u64::MAX)
                || self.language.reserve(at.state).is_some_and(has_room))
    }
}
