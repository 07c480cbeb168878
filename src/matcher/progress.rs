//! A recogniser's steps as whole tokens, with the states to roll back to.

use super::bans::AddBans;
use super::budget::Budgeted;
use super::stops::Stops;
use crate::bans::Bans;
use crate::error::{Error, ErrorKind, Result};
use crate::mask::bits;
use crate::recognizer::Recognizer;
use crate::trail::{Trail, trail};
use crate::vocab::{NodeId, TokenId, Trie, Vocabulary};

/// [`Progress`] without its type, so that a step costs one dynamic call.
pub(super) trait Run: Send + Sync {
    fn drop_leading_space(&mut self, drop: bool);
    fn fill_mask(&mut self, mask: &mut [u32]) -> Result<()>;
    fn accept_token(&mut self, token: TokenId) -> Result<bool>;
    /// Accepts a token that is about to be taken back.
    fn try_token(&mut self, token: TokenId) -> Result<bool> {
        self.accept_token(token)
    }
    fn keep(&mut self, tokens: usize);
    fn with_budget(self: Box<Self>, tokens: usize) -> Result<Box<dyn Run>>;
    fn with_bans(self: Box<Self>, bans: &Bans) -> Result<Box<dyn Run>>;
    fn with_stops(self: Box<Self>, stops: Stops) -> Result<Box<dyn Run>>;
    fn budget_shaped(&self) -> bool {
        false
    }
    fn forced_bytes(&mut self) -> Result<Vec<u8>>;
    fn forced_tokens(&mut self) -> Result<Vec<TokenId>>;
    fn fork(&self) -> Box<dyn Run>;
    fn is_complete(&mut self) -> bool;
    fn is_finished(&self) -> bool;
    fn accepted_tokens(&self) -> usize;
    fn vocabulary(&self) -> &Vocabulary;
    fn precompute(&mut self) -> Result<()>;
    fn into_trail(self: Box<Self>) -> Option<Box<dyn Trail>> {
        None
    }
}

#[derive(Clone)]
pub(super) struct Progress<R: Recognizer> {
    pub recognizer: R,
    pub vocabulary: Vocabulary,
    pub state: R::State,
    /// `state` and `finished` as they were before each accepted token.
    pub earlier: Vec<(R::State, bool)>,
    pub tokens: Vec<TokenId>,
    pub finished: bool,
    pub drops_leading_space: bool,
    pub stops: Stops,
    /// Absent once there are bans. A method would have the compiler wrap recognisers without end.
    pub add_bans: Option<AddBans<R>>,
}

impl<R: Recognizer> Progress<R> {
    pub fn new(mut recognizer: R, vocabulary: Vocabulary) -> Self {
        Progress {
            state: recognizer.start(),
            recognizer,
            vocabulary,
            earlier: Vec::new(),
            tokens: Vec::new(),
            finished: false,
            drops_leading_space: false,
            stops: Stops::default(),
            add_bans: Some(Progress::banned),
        }
    }

    pub fn drops_space_now(&self) -> bool {
        self.drops_leading_space && self.earlier.is_empty()
    }

    /// Decides the tokens that start with a space by what follows that space.
    fn fill_without_space(&mut self, mask: &mut [u32]) {
        let trie = self.vocabulary.trie();
        let Some(space) = trie.child(Trie::ROOT, b' ') else { return };
        trie.tokens(trie.subtree(space)).iter().for_each(|&token| bits::clear(mask, token));
        if !self.recognizer.whole_tokens().is_empty() {
            // The grammar names tokens, so their bytes do not decide.
            let spaced = trie.tokens(trie.subtree(space)).to_vec();
            let allowed = spaced.into_iter().filter(|&token| self.after(token).is_some());
            return allowed.for_each(|token| bits::set(mask, token));
        }
        bits::set_all(mask, trie.tokens(trie.own(space)));
        let mut path: Vec<(std::ops::Range<NodeId>, _)> = vec![(trie.children(space), self.state)];
        while let Some((children, state)) = path.last_mut() {
            let Some(node) = children.next() else {
                path.pop();
                continue;
            };
            if let Some(next) = self.recognizer.step(*state, trie.label(node)) {
                bits::set_all(mask, trie.tokens(trie.own(node)));
                path.push((trie.children(node), next));
            }
        }
    }

    /// The state after `token`, and whether that token ends the text.
    pub fn after(&mut self, token: TokenId) -> Option<(R::State, bool)> {
        if self.stops.contains(token) {
            return Some((self.after_stop(token)?, true));
        }
        let from = self.state;
        let Some(mut text) = self.vocabulary.text(token) else {
            let ends = self.vocabulary.eos_ids().contains(&token);
            if ends && (self.finished || self.recognizer.is_complete(from)) {
                return Some((from, true));
            }
            let next = (!self.finished).then(|| self.recognizer.step_control(from, token))??;
            return Some((self.recognizer.end_token(from, next), ends));
        };
        if self.finished {
            return None;
        }
        if self.drops_space_now() {
            text = text.strip_prefix(b" ").unwrap_or(text);
        }
        let next = self.recognizer.step_text(from, token, text)?;
        Some((self.recognizer.end_token(from, next), false))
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

    fn within_limits(&mut self) -> Result<()> {
        self.recognizer.take_error().map_or(Ok(()), Err)
    }
}

impl<R: Recognizer> Run for Progress<R> {
    fn drop_leading_space(&mut self, drop: bool) {
        self.drops_leading_space = drop;
    }

    fn fill_mask(&mut self, mask: &mut [u32]) -> Result<()> {
        let (words, given) = (self.vocabulary.mask_words(), mask.len());
        let Some((mask, padding)) = mask.split_at_mut_checked(words) else {
            let cause = format!("the mask has {given} words, but this vocabulary needs {words}");
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        padding.fill(0);
        if self.finished {
            mask.fill(0);
        } else {
            self.recognizer.fill(self.state, mask);
            if self.drops_space_now() {
                self.fill_without_space(mask);
                self.ban_whole_tokens(mask);
            }
        }
        if self.is_complete() {
            bits::set_all(mask, self.vocabulary.eos_ids());
        }
        if !self.stops.is_empty() {
            self.decide_stops(mask);
        }
        self.within_limits()?;
        if mask.chunks(16).all(|words| words.iter().fold(0, |any, word| any | word) == 0) {
            let cause = "the vocabulary has no token for any byte that the grammar allows here";
            return Err(Error::new(ErrorKind::NoToken, cause));
        }
        Ok(())
    }

    fn accept_token(&mut self, token: TokenId) -> Result<bool> {
        let after = self.after(token);
        self.within_limits()?;
        let Some(after) = after else { return Ok(false) };
        self.earlier.push((self.state, self.finished));
        self.tokens.push(token);
        (self.state, self.finished) = after;
        Ok(true)
    }

    fn keep(&mut self, tokens: usize) {
        if let Some(&earlier) = self.earlier.get(tokens) {
            (self.state, self.finished) = earlier;
            self.earlier.truncate(tokens);
            self.tokens.truncate(tokens);
        }
    }

    fn with_budget(self: Box<Self>, tokens: usize) -> Result<Box<dyn Run>> {
        Ok(Box::new(Budgeted::new(*self, tokens)?))
    }

    fn with_bans(self: Box<Self>, bans: &Bans) -> Result<Box<dyn Run>> {
        self.ban(bans)
    }

    fn with_stops(mut self: Box<Self>, stops: Stops) -> Result<Box<dyn Run>> {
        self.stops = stops;
        Ok(self)
    }

    fn forced_bytes(&mut self) -> Result<Vec<u8>> {
        let (text, _) = self.forced_run();
        self.within_limits().map(|()| text)
    }

    fn forced_tokens(&mut self) -> Result<Vec<TokenId>> {
        let tokens = self.settled_tokens();
        self.within_limits().map(|()| tokens)
    }

    fn fork(&self) -> Box<dyn Run> {
        Box::new(self.clone())
    }

    fn is_complete(&mut self) -> bool {
        self.finished || self.recognizer.is_complete(self.state)
    }

    fn is_finished(&self) -> bool {
        self.finished
    }

    fn accepted_tokens(&self) -> usize {
        self.earlier.len()
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    fn precompute(&mut self) -> Result<()> {
        self.recognizer.precompute();
        self.within_limits()
    }

    fn into_trail(self: Box<Self>) -> Option<Box<dyn Trail>> {
        Some(trail(self.recognizer))
    }
}
