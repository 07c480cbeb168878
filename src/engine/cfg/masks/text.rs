//! Walks the token trie through one regular terminal.

use super::Found;
use crate::automata::regular::Language;
use crate::engine::cfg::thread::InText;
use crate::engine::masks::Staying;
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
    /// A walk that does not collect passes over the subtrees that have none of these.
    pub follow_classes: Classes,
    pub opened_by: &'a [Classes; 256],
    /// Whether the tokens are wanted, and not only the cuts.
    pub collects: bool,
    pub staying: Staying<'a>,
    pub found: Found,
}

impl TextWalk<'_> {
    /// Reads the byte that leads to `node`. Returns whether a token at or below it leaves the text
    /// with a byte that is opened.
    #[inline(always)]
    pub fn enter(&mut self, node: NodeId, from: InText, opened: Classes, depth: u32) -> bool {
        self.found.steps += 1;
        let byte = self.trie.label(node);
        // To find that no character with this first byte fits takes far longer than a step.
        let is_hopeless = !byte.is_ascii() && self.language.is_ascii();
        let Some(at) = (!is_hopeless).then(|| from.step(self.language, byte)).flatten() else {
            return opened & classes::of_byte(byte) != 0;
        };
        let below = self.subtrees.classes(node);
        if !self.collects && opened == 0 && below & self.follow_classes == 0 {
            return false;
        }
        let all_stay = below == 0 || (at.tokens_left > 0 && self.staying.all_stay(node, at.state));
        if self.collects {
            let positions = if all_stay { self.trie.subtree(node) } else { self.trie.own(node) };
            self.found.tokens.push(positions);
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
}
