//! Running tokens through a language, one by one or along the trie.

use smallvec::{SmallVec, smallvec};

use crate::automata::regular::{Encoding, Fed, Language, Partial, TextState, is_plain};
use crate::engine::masks::classes::Subtrees;
use crate::engine::masks::{Overlaps, Staying};
use crate::support::ByteSet;
use crate::vocab::{TokenId, Trie, TrieRuns, Vocabulary};

/// This many children are quicker to try than to sort out beforehand.
const FEW_CHILDREN: usize = 4;
/// The states whose next bytes one walk keeps.
const KNOWN_STATES: usize = 16;

/// Reads tokens as the characters of a language.
#[derive(Clone, Copy)]
pub(crate) struct TokenReader<'a> {
    pub vocabulary: &'a Vocabulary,
    pub language: &'a Language,
    pub encoding: Encoding,
}

impl TokenReader<'_> {
    /// It is left to the caller to check that the language allows a partial character.
    #[inline(always)]
    fn step(
        &self,
        (state, partial): (TextState, Partial),
        byte: u8,
    ) -> Option<(TextState, Partial)> {
        if partial.is_none() && byte.is_ascii() && is_plain(byte) {
            return Some((self.language.step(state, byte.into())?, partial));
        }
        match self.encoding.feed(partial, byte) {
            Fed::Char(c, _) => Some((self.language.step(state, c)?, Partial::NONE)),
            Fed::Pending(partial) => Some((state, partial)),
            Fed::Close | Fed::Invalid => None,
        }
    }

    #[inline]
    pub fn allows(&self, state: TextState, partial: Partial, token: TokenId) -> bool {
        self.vocabulary.text(token).is_some_and(|text| self.reads(state, partial, text))
    }

    /// Whether arbitrary words can come next, so that a walk would be long.
    pub fn takes_any_word(&self, state: TextState, partial: Partial) -> bool {
        // The last one also finishes an escape.
        let gibberish = [b"qzjx", b" qzj", b"Qzjx", b" Qzj", b"fqzj"];
        gibberish.iter().any(|&text| self.reads(state, partial, text))
    }

    #[inline]
    fn reads(&self, state: TextState, partial: Partial, text: &[u8]) -> bool {
        let mut at = (state, partial);
        for &byte in text {
            let Some(next) = self.step(at, byte) else { return false };
            at = next;
        }
        self.can_finish(at)
    }

    /// Whether the character under way, if there is one, can become one that the language allows.
    #[inline]
    fn can_finish(&self, (state, partial): (TextState, Partial)) -> bool {
        let is_allowed = |low, high| self.language.next_char(state, low, high).is_some();
        partial.is_none() || self.encoding.can_become(partial, is_allowed)
    }

    /// Adds the allowed tokens that begin with one of `firsts`. Returns `false` if that takes more
    /// than `steps`, where a subtree that is allowed whole counts a step for every few tokens.
    pub fn walk(
        &self,
        state: TextState,
        partial: Partial,
        firsts: ByteSet,
        mut steps: usize,
        tokens: &mut TrieRuns,
    ) -> bool {
        let (trie, subtrees) = (self.vocabulary.trie(), self.vocabulary.table(Subtrees::new));
        let overlaps = Overlaps::default();
        let mut staying = Staying::new(&subtrees, self.language, &overlaps, self.encoding);
        let mut pending: SmallVec<[_; 64]> = smallvec![(Trie::ROOT, (state, partial))];
        let any = (ByteSet::ALL, if self.language.is_ascii() { 0x7F } else { u8::MAX });
        // A walk meets few states, and each again and again.
        let mut known = [None; KNOWN_STATES];
        while let Some((parent, at)) = pending.pop() {
            let children = trie.children(parent);
            let Some(left) = steps.checked_sub(children.len()) else { return false };
            steps = left;
            let (bytes, last) = match &mut known[at.0.node() as usize % KNOWN_STATES] {
                _ if !at.1.is_none() => any,
                &mut Some((node, next)) if node == at.0.node() => next,
                _ if children.len() <= FEW_CHILDREN => any,
                slot => slot.insert((at.0.node(), self.next_bytes(at.0))).1,
            };
            let labelled = children.clone().zip(trie.labels(children));
            for (node, &byte) in labelled.take_while(|&(_, &byte)| byte <= last) {
                if bytes.contains(byte)
                    && (parent != Trie::ROOT || firsts.contains(byte))
                    && let Some(next) = self.step(at, byte)
                    && self.can_finish(next)
                {
                    if trie.children(node).is_empty()
                        || (!next.1.is_escape() && staying.all_stay(node, next.0))
                    {
                        steps = steps.saturating_sub(trie.subtree(node).len() / 8);
                        tokens.push(trie.subtree(node));
                    } else {
                        tokens.push(trie.own(node));
                        pending.push((node, next));
                    }
                }
            }
        }
        true
    }

    /// A superset of the bytes that can begin the next character, and the highest of them.
    fn next_bytes(&self, state: TextState) -> (ByteSet, u8) {
        let mut bytes = self.language.next_bytes(state);
        bytes.insert(b'\\');
        (bytes, bytes.last().unwrap_or(u8::MAX))
    }
}
