//! A schema under `max_tokens`.
//!
//! A value cannot simply be cut off. Once its tokens are used up, the one way on is the completion
//! that a budget would write: the rest of the scalar, the required members and the brackets.

use super::embed::{Embeddable, GuestEnding};
use crate::engine::completion::{ClassKind, Completer, Completion, LengthBound};
use crate::engine::named_keys::{KeyNamer, NamedKeys};
#[cfg(feature = "fuzz")]
use crate::engine::proposal::{CutPoint, Proposal, Proposer};
use crate::engine::recognizer::Recognizer;
use crate::engine::shortcuts::Shortcuts;
use crate::support::ByteSet;
use crate::vocab::{TokenId, Trie, Vocabulary, bits};

#[derive(Clone)]
pub(super) struct Capped<R> {
    inner: R,
    max_tokens: u32,
    vocabulary: Vocabulary,
    /// The completion from where the tokens ran out. A text has one such place.
    ending: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct State<S> {
    inner: S,
    tokens_left: u32,
    /// The bytes of the ending that are written.
    written: usize,
}

impl<R> Capped<R> {
    /// `max_tokens` is at least 1, and `inner` names no tokens.
    pub fn new(inner: R, max_tokens: u32, vocabulary: &Vocabulary) -> Self {
        Capped { inner, max_tokens, vocabulary: vocabulary.clone(), ending: Vec::new() }
    }

    /// What is still to be written, once no token is left.
    fn forced<S>(&self, at: &State<S>) -> Option<&[u8]> {
        (at.tokens_left == 0).then(|| &self.ending[at.written..])
    }
}

impl<R: Completer> Recognizer for Capped<R> {
    type State = State<R::State>;

    fn start(&mut self) -> Self::State {
        State { inner: self.inner.start(), tokens_left: self.max_tokens, written: 0 }
    }

    fn step(&mut self, from: Self::State, byte: u8) -> Option<Self::State> {
        if self.forced(&from).is_some_and(|rest| rest.first() != Some(&byte)) {
            return None;
        }
        let written = from.written + usize::from(from.tokens_left == 0);
        Some(State { inner: self.inner.step(from.inner, byte)?, written, ..from })
    }

    fn end_token(&mut self, before: Self::State, after: Self::State) -> Self::State {
        let inner = self.inner.end_token(before.inner, after.inner);
        let mut tokens_left = after.tokens_left.saturating_sub(1);
        if after.tokens_left == 1 {
            let mut ending = Completion::new(Completion::MOST_BYTES);
            // Where none is found, the text gets another token.
            tokens_left = u32::from(!self.inner.complete(inner, &mut ending));
            self.ending = ending.text;
        }
        State { inner, tokens_left, ..after }
    }

    fn step_text(&mut self, from: Self::State, _: TokenId, text: &[u8]) -> Option<Self::State> {
        let after = text.iter().try_fold(from, |at, &byte| self.step(at, byte))?;
        Some(self.end_token(from, after))
    }

    fn step_control(&mut self, _: Self::State, _: TokenId) -> Option<Self::State> {
        None
    }

    fn is_complete(&mut self, at: Self::State) -> bool {
        self.inner.is_complete(at.inner)
    }

    fn next_bytes(&mut self, at: Self::State) -> ByteSet {
        match self.forced(&at) {
            Some(rest) => ByteSet::of(&rest[..rest.len().min(1)]),
            None => self.inner.next_bytes(at.inner),
        }
    }

    fn takes_whole_token(&mut self, _: Self::State) -> bool {
        false
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: Self::State, mask: &mut [u32]) {
        let Some(rest) = self.forced(&at) else { return self.inner.fill(at.inner, mask) };
        let (trie, mut node) = (self.vocabulary.trie(), Trie::ROOT);
        mask.fill(0);
        for &byte in rest {
            let Some(child) = trie.child(node, byte) else { break };
            bits::set_all(mask, trie.tokens(trie.own(child)));
            node = child;
        }
    }
}

impl<R: Completer> Completer for Capped<R> {
    fn complete(&mut self, at: Self::State, out: &mut Completion) -> bool {
        let Some(rest) = self.forced(&at) else { return self.inner.complete(at.inner, out) };
        out.text.extend_from_slice(rest);
        out.is_particular = true;
        out.length() <= out.most_bytes
    }

    fn completion_bound(&mut self, at: Self::State) -> Option<LengthBound> {
        let forced = self.forced(&at).map(|rest| LengthBound::of(rest.len()));
        forced.or_else(|| self.inner.completion_bound(at.inner))
    }

    fn classify(&mut self, at: Self::State, words: &mut Vec<u32>) -> ClassKind {
        words.push(at.tokens_left);
        if at.tokens_left == 0 { ClassKind::Unknown } else { self.inner.classify(at.inner, words) }
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Self::State>> {
        None
    }

    fn counts_plain_chars(&mut self, at: Self::State) -> bool {
        at.tokens_left > 1 && self.inner.counts_plain_chars(at.inner)
    }
}

impl<R: Completer + KeyNamer> KeyNamer for Capped<R> {
    fn named_keys(&mut self, at: Self::State) -> Option<NamedKeys> {
        self.inner.named_keys(at.inner).filter(|_| at.tokens_left > 0)
    }
}

#[cfg(feature = "fuzz")]
impl<R: Completer + Proposer> Proposer for Capped<R> {
    fn propose(&mut self, at: Self::State, out: &mut Proposal) {
        let Some(rest) = self.forced(&at) else { return self.inner.propose(at.inner, out) };
        out.write(rest);
        out.is_last = true;
    }

    fn cut_point(&mut self, at: Self::State) -> CutPoint {
        self.inner.cut_point(at.inner)
    }
}

impl<R: Completer + Embeddable> Embeddable for Capped<R> {
    fn ending(&mut self, at: Self::State) -> Option<GuestEnding> {
        self.inner.ending(at.inner)
    }

    fn step_bytes(&mut self, from: Self::State, text: &[u8]) -> Option<Self::State> {
        text.iter().try_fold(from, |at, &byte| self.step_text(at, 0, &[byte]))
    }
}
