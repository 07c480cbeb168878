//! Walks the token trie through an embedded recogniser.

use super::Found;
use super::memo::{Memo, Question, words_of};
use crate::engine::cfg::embed::{Guest, GuestEnding};
use crate::engine::masks::classes::{self, Classes, Subtrees};
use crate::engine::recognizer::Checkpoint;
use crate::support::ByteSet;
use crate::support::stack::descend;
use crate::vocab::{NodeId, Trie};

pub(super) struct GuestWalk<'a> {
    pub trie: &'a Trie,
    pub subtrees: &'a Subtrees,
    pub guest: &'a mut dyn Guest,
    pub follow: ByteSet,
    pub found: &'a mut Found,
}

impl GuestWalk<'_> {
    /// Finds the cuts at which the guest can end in a token that it reads from `at`.
    pub fn exits(&mut self, at: Checkpoint, memo: &Memo) {
        if self.follow == ByteSet::EMPTY {
            return;
        }
        match self.guest.ending(at) {
            Some(ending) => {
                self.along(paths(self.trie, self.subtrees, ending, self.follow, memo), at, 0)
            }
            None => self.children(Trie::ROOT, at, Some(classes::of_bytes(self.follow)), 0),
        }
    }

    /// Reads the byte that leads to `node`, and goes on below. With `wanted`, it collects no tokens
    /// and leaves out the subtrees that have none of those classes.
    pub fn enter(&mut self, node: NodeId, from: Checkpoint, wanted: Option<Classes>, depth: u32) {
        if wanted.is_some_and(|wanted| self.subtrees.classes(node) & wanted == 0) {
            return;
        }
        let Some(at) = self.step(node, from) else { return };
        if wanted.is_none() {
            self.found.tokens.push(self.trie.own(node));
        }
        descend(depth, || self.children(node, at, wanted, depth + 1));
    }

    fn children(&mut self, node: NodeId, at: Checkpoint, wanted: Option<Classes>, depth: u32) {
        if self.trie.children(node).is_empty() {
            return;
        }
        let bytes = self.guest.next_bytes(at);
        for child in self.trie.children(node) {
            if bytes.contains(self.trie.label(child)) {
                self.enter(child, at, wanted, depth);
            }
        }
    }

    #[inline]
    fn step(&mut self, node: NodeId, from: Checkpoint) -> Option<Checkpoint> {
        self.found.steps += 4;
        let at = self.guest.step(from, self.trie.label(node))?;
        if self.guest.is_complete(at) {
            let follows = |&child: &NodeId| self.follow.contains(self.trie.label(child));
            self.found.cuts.extend(self.trie.children(node).filter(follows));
        }
        Some(at)
    }

    fn along(&mut self, mut paths: &[u32], from: Checkpoint, depth: u32) {
        while let [node, length, rest @ ..] = paths {
            let below;
            (below, paths) = rest.split_at(*length as usize);
            if let Some(at) = self.step(*node, from) {
                descend(depth, || self.along(below, at, depth + 1));
            }
        }
    }
}

/// The part of the trie that leads to such an ending with a byte of `follow` after it. Each node is
/// listed with the length of the list of those below it, and then that list.
fn paths<'m>(
    trie: &Trie,
    subtrees: &Subtrees,
    ending: GuestEnding,
    follow: ByteSet,
    memo: &'m Memo,
) -> &'m [u32] {
    let rest = [ending.count.min(subtrees.longest), ending.holds.map_or(u32::MAX, u32::from)];
    let mut description = [0; 18];
    description[..8].copy_from_slice(&words_of(ending.last));
    description[8..16].copy_from_slice(&words_of(follow));
    description[16..].copy_from_slice(&rest);
    let question = Question::ShortestEndings(memo.intern(&description));
    memo.list_for(question, || {
        let needed = [ending.last, follow].map(classes::of_bytes);
        let mut search = Search { trie, subtrees, follow, needed, paths: Vec::new() };
        search.below(Trie::ROOT, ending, 0);
        search.paths
    })
}

struct Search<'a> {
    trie: &'a Trie,
    subtrees: &'a Subtrees,
    follow: ByteSet,
    /// A subtree needs a class of each.
    needed: [Classes; 2],
    paths: Vec<u32>,
}

impl Search<'_> {
    fn below(&mut self, node: NodeId, missing: GuestEnding, depth: u32) {
        let classes = self.subtrees.classes(node);
        let holds = missing.holds.map(classes::of_byte);
        if self.needed.into_iter().chain(holds).any(|needed| classes & needed == 0) {
            return;
        }
        for child in self.trie.children(node) {
            let byte = self.trie.label(child);
            let is_last = missing.last.contains(byte);
            let count = missing.count.saturating_sub(is_last.into());
            let holds = missing.holds.filter(|&held| held != byte);
            let start = self.paths.len();
            self.paths.extend([child, 0]);
            descend(depth, || {
                self.below(child, GuestEnding { count, holds, ..missing }, depth + 1)
            });
            self.paths[start + 1] = (self.paths.len() - start - 2) as u32;
            let is_followed = || {
                self.trie.children(child).any(|next| self.follow.contains(self.trie.label(next)))
            };
            if self.paths[start + 1] == 0
                && !(is_last && count == 0 && holds.is_none() && is_followed())
            {
                self.paths.truncate(start);
            }
        }
    }
}
