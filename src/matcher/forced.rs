//! The text that must come next.

use super::{Matcher, Progress};
use crate::error::Result;
use crate::recognizer::Recognizer;
use crate::vocab::{NodeId, TokenId, Trie};

/// A longer run comes in parts, since a small grammar can force gigabytes.
const MOST_BYTES: usize = 4096;
/// How much of the text so far the encoder is shown. Where it cuts words depends on what precedes them.
const CONTEXT_BYTES: usize = 16;

impl Matcher {
    /// The bytes that every valid text has next, up to 4,096 of them. They stop where the text can
    /// end or take a control token, and may stop inside a character.
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>> {
        self.0.forced_bytes()
    }

    /// [`forced_bytes`](Self::forced_bytes) as tokens, less a tail that an allowed token could join
    /// with what follows. They are allowed in this order, and the caller still has to accept them.
    ///
    /// They are the tokenizer's own if it was given to
    /// [`Vocabulary::set_encoder`](crate::Vocabulary::set_encoder), and otherwise the fewest.
    pub fn forced_tokens(&mut self) -> Result<Vec<TokenId>> {
        let mut tokens = self.0.forced_tokens()?;
        // A budget may have room for a shorter spelling only.
        let allowed = self.count_allowed(&tokens)?;
        tokens.truncate(allowed);
        Ok(tokens)
    }
}

impl<R: Recognizer> Progress<R> {
    /// The forced bytes, and the state after them.
    pub(super) fn forced_run(&mut self) -> (Vec<u8>, R::State) {
        let (mut text, mut at) = (Vec::new(), self.state);
        while !self.finished
            && text.len() < MOST_BYTES
            && let Some(byte) = self.only_byte(at)
            && let Some(next) = self.recognizer.step(at, byte)
        {
            text.push(byte);
            at = next;
        }
        (text, at)
    }

    fn only_byte(&mut self, at: R::State) -> Option<u8> {
        let recognizer = &mut self.recognizer;
        let mut bytes = recognizer.next_bytes(at);
        let mut allowed =
            std::iter::from_fn(|| bytes.pop()).filter(|&byte| recognizer.step(at, byte).is_some());
        let only = allowed.next().filter(|_| allowed.next().is_none())?;
        let has_other_way =
            recognizer.is_complete(at) || recognizer.takes_whole_token(at, &self.vocabulary);
        (!has_other_way).then_some(only)
    }

    pub(super) fn settled_tokens(&mut self) -> Vec<TokenId> {
        let (mut text, end) = self.forced_run();
        if text.is_empty() {
            return Vec::new();
        }
        if self.drops_space_now() {
            text.insert(0, b' ');
        }
        let vocabulary = self.vocabulary.clone();
        let trie = vocabulary.trie();
        let joins_what_follows = |&start: &usize| {
            let node = text[start..].iter().try_fold(Trie::ROOT, |at, &byte| trie.child(at, byte));
            node.is_some_and(|node| allows_token_below(&mut self.recognizer, trie, node, end))
        };
        let settled = (0..text.len()).find(joins_what_follows).unwrap_or(text.len());
        let (mut tokens, mut length) =
            (vocabulary.encode(&self.last_bytes(CONTEXT_BYTES), &text), 0);
        tokens.retain(|&token| {
            length += vocabulary.text(token).map_or(0, <[u8]>::len);
            length <= settled
        });
        tokens
    }
}

/// Whether the rest of some token below `node` can follow `at`.
fn allows_token_below<R: Recognizer>(
    recognizer: &mut R,
    trie: &Trie,
    node: NodeId,
    at: R::State,
) -> bool {
    let mut path = vec![(trie.children(node), at)];
    while let Some((children, state)) = path.last_mut() {
        let Some(child) = children.next() else {
            path.pop();
            continue;
        };
        if let Some(next) = recognizer.step(*state, trie.label(child)) {
            if !trie.own(child).is_empty() {
                return true;
            }
            path.push((trie.children(child), next));
        }
    }
    false
}
