//! Takes a recogniser through an output token by token, and adds end-of-sequence, stop tokens and
//! rollback.

use super::bans::{Banned, Bans, Hazard, JsonStrings};
use super::recognizer::{AnyRecognizer, Checkpoint, Checkpoints};
use super::shortcuts::Unbanned;
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::vocab::{TokenId, Trie, Vocabulary, bits};

/// How far one output has come.
#[derive(Clone)]
pub(crate) struct Progress {
    pub recognizer: Box<dyn AnyRecognizer>,
    pub vocabulary: Vocabulary,
    /// The state after `tokens`. The recogniser does not read a token that ends a complete text.
    pub state: Checkpoint,
    tokens: Vec<TokenId>,
    /// The position of the token that ended the text.
    finished_at: Option<usize>,
    pub drops_leading_space: bool,
    /// The request's own stop tokens, in ascending order and without the vocabulary's.
    pub stops: Vec<TokenId>,
    pub bans: Option<Bans>,
}

impl Progress {
    pub fn new(recognizer: Box<dyn AnyRecognizer>, vocabulary: Vocabulary) -> Self {
        Progress {
            recognizer,
            vocabulary,
            state: Checkpoint::START,
            tokens: Vec::new(),
            finished_at: None,
            drops_leading_space: false,
            stops: Vec::new(),
            bans: None,
        }
    }

    /// Call it before any token is accepted.
    pub fn with_bans(self, bans: &Bans, strings: JsonStrings) -> Self {
        let recognizer = Checkpoints::new(Banned::new(self.recognizer, bans.clone(), strings));
        Progress { recognizer, bans: Some(bans.clone()), ..self }
    }

    /// In a JSON string under bans: a copy that does not look for banned text, and the bans' state.
    pub fn without_bans(&mut self) -> Option<(Self, Hazard)> {
        let Unbanned { recognizer, state, hazard } =
            self.recognizer.shortcuts()?.without_bans(self.state)?;
        let (vocabulary, tokens) = (self.vocabulary.clone(), self.tokens.clone());
        let (stops, bans) = (self.stops.clone(), self.bans.clone());
        Some((Progress { recognizer, state, vocabulary, tokens, stops, bans, ..*self }, hazard))
    }

    /// The number of tokens accepted.
    #[inline]
    pub fn position(&self) -> usize {
        self.tokens.len()
    }

    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.finished_at.is_some()
    }

    #[inline]
    pub fn is_complete(&mut self) -> bool {
        self.is_finished() || self.recognizer.is_complete(self.state)
    }

    #[inline]
    pub fn drops_space_now(&self) -> bool {
        self.drops_leading_space && self.tokens.is_empty()
    }

    #[inline]
    fn is_stop(&self, token: TokenId) -> bool {
        !self.stops.is_empty() && self.stops.binary_search(&token).is_ok()
    }

    /// Whether this request can write text with `token`.
    pub fn is_usable(&self, token: TokenId) -> bool {
        !self.is_stop(token) && !self.bans.as_ref().is_some_and(|bans| bans.has_token(token))
    }

    /// `mask` has exactly the vocabulary's words.
    #[inline]
    pub fn fill(&mut self, mask: &mut [u32]) -> Result<()> {
        if self.is_finished() {
            mask.fill(0);
        } else {
            self.recognizer.fill(self.state, mask);
            if self.drops_space_now() {
                self.fill_without_space(mask);
            }
        }
        if self.is_complete() {
            bits::set_all(mask, self.vocabulary.eos_ids());
        }
        for index in 0..self.stops.len() {
            self.decide(self.stops[index], mask);
        }
        work::take_failure()?;
        if bits::is_empty(mask) {
            let cause = "the vocabulary has no token for any byte that the grammar allows here";
            return Err(Error::new(ErrorKind::NoToken, cause));
        }
        Ok(())
    }

    #[cold]
    fn decide(&mut self, token: TokenId, mask: &mut [u32]) {
        bits::clear(mask, token);
        bits::set_if(mask, token, self.after(token).is_some());
    }

    /// Decides the tokens that start with a space by what follows that space.
    #[cold]
    fn fill_without_space(&mut self, mask: &mut [u32]) {
        let vocabulary = self.vocabulary.clone();
        let trie = vocabulary.trie();
        let Some(space) = trie.child(Trie::ROOT, b' ') else { return };
        let spaced = trie.tokens(trie.subtree(space));
        bits::clear_all(mask, spaced);
        bits::set_all(mask, trie.tokens(trie.own(space)));
        trie.walk(space, self.state, |from, node| {
            let next = self.recognizer.step(from, trie.label(node))?;
            bits::set_all(mask, trie.tokens(trie.own(node)));
            Some(next)
        });
        // Bytes do not decide a token that the grammar names, and bans refuse some as a whole.
        for &token in spaced {
            let is_named = bits::get(self.recognizer.whole_tokens(), token);
            if is_named || (self.bans.is_some() && bits::get(mask, token)) {
                self.decide(token, mask);
            }
        }
    }

    /// The state after `token`, and whether that token ends the text.
    #[inline]
    fn after(&mut self, token: TokenId) -> Option<(Checkpoint, bool)> {
        let (from, is_stop) = (self.state, self.is_stop(token));
        if let Some(mut text) = self.vocabulary.text(token).filter(|_| !is_stop) {
            if self.is_finished() {
                return None;
            } else if self.drops_space_now() {
                text = text.strip_prefix(b" ").unwrap_or(text);
            }
            return Some((self.recognizer.step_text(from, token, text)?, false));
        }
        let ends = is_stop || self.vocabulary.eos_ids().contains(&token);
        if ends && self.is_complete() {
            return Some((from, true));
        } else if self.is_finished() {
            return None;
        }
        let next = self.recognizer.step_control(from, token)?;
        (!is_stop || self.recognizer.is_complete(next)).then_some((next, ends))
    }

    /// Steps over `token` if it is allowed. An error, like a refusal, changes nothing.
    #[inline]
    pub fn accept(&mut self, token: TokenId) -> Result<bool> {
        let after = self.after(token);
        self.advance(token, after)
    }

    /// Like [`accept`](Self::accept), for a caller that goes on to finish the text. That proves the
    /// token to be no trap, so a text token is read by its bytes, which skips the bans' check for traps.
    pub fn accept_in_plan(&mut self, token: TokenId) -> Result<bool> {
        let is_plain_step = self.bans.is_some()
            && self.is_usable(token)
            && !self.is_finished()
            && !self.drops_space_now()
            && !bits::get(self.recognizer.whole_tokens(), token);
        let Some(text) = self.vocabulary.text(token).filter(|_| is_plain_step) else {
            return self.accept(token);
        };
        let end = text.iter().try_fold(self.state, |at, &byte| self.recognizer.step(at, byte));
        let after = end.map(|end| (self.recognizer.end_token(self.state, end), false));
        self.advance(token, after)
    }

    #[inline]
    fn advance(&mut self, token: TokenId, after: Option<(Checkpoint, bool)>) -> Result<bool> {
        work::take_failure()?;
        let Some((state, ends)) = after else { return Ok(false) };
        if ends {
            self.finished_at.get_or_insert(self.tokens.len());
        }
        self.state = state;
        self.tokens.push(token);
        Ok(true)
    }

    /// Takes back the tokens from `position` on.
    #[inline]
    pub fn truncate(&mut self, position: usize) {
        self.tokens.truncate(position);
        self.state = self.state.min(Checkpoint::after(position));
        self.finished_at = self.finished_at.filter(|&end| end < position);
    }

    /// The text of the latest tokens: at least `bytes` of it, unless it begins later.
    pub fn last_bytes(&self, bytes: usize) -> Vec<u8> {
        let mut last = Vec::new();
        for text in self.tokens.iter().rev().map_while(|&token| self.vocabulary.text(token)) {
            if last.len() >= bytes {
                break;
            }
            last.splice(..0, text.iter().copied());
        }
        last
    }
}
