//! The text that must come next.

use super::Matcher;
use crate::engine::progress::Progress;
use crate::engine::recognizer::{AnyRecognizer, Checkpoint};
use crate::error::Result;
use crate::support::work;
use crate::vocab::{NodeId, TokenId, Trie};

/// A longer run comes in parts, since a small grammar can force gigabytes.
const MOST_BYTES: usize = 4096;
/// How much of the text so far the encoder is shown. Where it cuts words depends on what precedes them.
const CONTEXT_BYTES: usize = 16;

impl Matcher {
    /// The bytes that every valid text has next, up to 4,096 of them. They stop where the text can
    /// end or take a control token, and may stop inside a character.
    ///
    /// # Errors
    ///
    /// [`Limit`](crate::ErrorKind::Limit) if reading them passes one of the [`Limits`](crate::Limits).
    pub fn forced_bytes(&mut self) -> Result<Vec<u8>> {
        work::step(|| Ok(forced_run(&mut self.progress).0))
    }

    /// [`forced_bytes`](Self::forced_bytes) as tokens, less a tail that an allowed token could join
    /// with what follows. They are allowed in this order, and the caller still has to accept them.
    ///
    /// They are the tokenizer's own if it was given to
    /// [`Vocabulary::set_encoder`](crate::Vocabulary::set_encoder), and otherwise the fewest. It
    /// fails as [`accept_token`](Self::accept_token) does.
    ///
    /// ```
    /// # use maskwright::{Grammar, Token, Vocabulary};
    /// # let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
    /// # let vocabulary = Vocabulary::new(tokens, &[3])?;
    /// let mut matcher = Grammar::from_regex("ba+b")?.compile(&vocabulary)?.matcher();
    /// assert_eq!(matcher.forced_bytes()?, b"ba");
    /// assert_eq!(matcher.forced_tokens()?, [1]); // the `a` could be a part of `ab`
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn forced_tokens(&mut self) -> Result<Vec<TokenId>> {
        let (text, settled) = work::step(|| Ok(settled_text(&mut self.progress)))?;
        if settled == 0 {
            return Ok(Vec::new());
        }
        let (vocabulary, mut length) = (self.vocabulary(), 0);
        let mut tokens = vocabulary.encode(&self.progress.last_bytes(CONTEXT_BYTES), &text);
        tokens.retain(|&token| {
            length += vocabulary.text(token).map_or(0, <[u8]>::len);
            length <= settled
        });
        // A budget may have room for a shorter spelling only.
        let allowed = self.count_allowed(&tokens)?;
        tokens.truncate(allowed);
        Ok(tokens)
    }
}

/// The forced bytes, and the state after them.
fn forced_run(progress: &mut Progress) -> (Vec<u8>, Checkpoint) {
    let (mut text, mut at) = (Vec::new(), progress.state);
    while !progress.is_finished()
        && text.len() < MOST_BYTES
        && let Some(byte) = only_byte(&mut *progress.recognizer, at)
        && let Some(next) = progress.recognizer.step(at, byte)
    {
        text.push(byte);
        at = next;
    }
    (text, at)
}

/// The byte that every valid text has next, if there is one.
pub(crate) fn only_byte(recognizer: &mut dyn AnyRecognizer, at: Checkpoint) -> Option<u8> {
    let bytes = recognizer.next_bytes(at);
    let mut allowed = bytes.iter().filter(|&byte| recognizer.step(at, byte).is_some());
    let only = allowed.next()?;
    let has_other_way =
        allowed.next().is_some() || recognizer.is_complete(at) || recognizer.takes_whole_token(at);
    (!has_other_way).then_some(only)
}

/// The forced text as tokens spell it, and the length of the part that no token joins with what
/// follows.
fn settled_text(progress: &mut Progress) -> (Vec<u8>, usize) {
    let (mut text, end) = forced_run(progress);
    if progress.drops_space_now() && !text.is_empty() {
        text.insert(0, b' ');
    }
    let trie = progress.vocabulary.trie();
    let joins_what_follows = |&start: &usize| {
        let node = trie.find(&text[start..]);
        node.is_some_and(|node| allows_token_below(&mut *progress.recognizer, trie, node, end))
    };
    let settled = (0..text.len()).find(joins_what_follows).unwrap_or(text.len());
    (text, settled)
}

/// Whether the rest of some token below `node` can follow `at`.
fn allows_token_below(
    recognizer: &mut dyn AnyRecognizer,
    trie: &Trie,
    node: NodeId,
    at: Checkpoint,
) -> bool {
    let mut is_found = false;
    trie.walk(node, at, |from, child| {
        let next = if is_found { None } else { recognizer.step(from, trie.label(child)) };
        is_found |= next.is_some() && !trie.own(child).is_empty();
        next
    });
    is_found
}
