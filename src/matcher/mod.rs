//! One request's progress through a compiled grammar.

mod bans;
mod budget;
mod drafts;
mod forced;
mod stops;

use std::fmt;

use crate::bans::Bans;
use crate::error::{Error, ErrorKind, Result};
use crate::mask::{TokenMask, bits};
use crate::recognizer::Recognizer;
use crate::trail::{Trail, trail};
use crate::vocab::{NodeId, TokenId, Trie, Vocabulary};
use crate::work;
use stops::Stops;

/// Follows one output token by token, and says which tokens may come next.
pub struct Matcher(Box<dyn Run>);

impl Matcher {
    pub(crate) fn new<R: Recognizer>(mut recognizer: R, vocabulary: Vocabulary) -> Self {
        let state = recognizer.start();
        Matcher(Box::new(Progress {
            recognizer,
            vocabulary,
            state,
            earlier: Vec::new(),
            tokens: Vec::new(),
            finished: false,
            drops_leading_space: false,
            stops: Stops::default(),
            add_bans: Some(Progress::banned),
        }))
    }

    /// Matches the first token without its leading space, as SentencePiece decoders write it.
    pub fn drop_leading_space(mut self, drop: bool) -> Self {
        self.0.drop_leading_space(drop);
        self
    }

    /// Writes the allowed tokens into `mask`. Words past the vocabulary's are cleared.
    ///
    /// Fails if `mask` is too short, if a limit is passed, or if the vocabulary has no token that
    /// fits. After end-of-sequence, only end-of-sequence is allowed.
    #[inline]
    pub fn fill_mask(&mut self, mask: &mut [u32]) -> Result<()> {
        work::step(|| self.0.fill_mask(mask))
    }

    /// The allowed tokens, in a new mask.
    pub fn mask(&mut self) -> Result<TokenMask> {
        let mut mask = TokenMask::new(self.vocabulary().size());
        self.fill_mask(mask.words_mut())?;
        Ok(mask)
    }

    /// Steps over `token`. Returns `false`, and changes nothing, if it is not allowed.
    #[inline]
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool> {
        work::step(|| self.0.accept_token(token))
    }

    /// Takes back the last `tokens` accepted tokens.
    pub fn rollback(&mut self, tokens: usize) -> Result<()> {
        let accepted = self.accepted_tokens();
        let kept = accepted.checked_sub(tokens).ok_or_else(|| {
            let cause = format!("cannot roll back {tokens} tokens: {accepted} were accepted");
            Error::new(ErrorKind::Argument, cause)
        })?;
        self.0.keep(kept);
        Ok(())
    }

    /// Goes back to the start.
    pub fn reset(&mut self) {
        self.0.keep(0);
    }

    /// An independent matcher at the same point, with the same tokens to roll back.
    pub fn fork(&self) -> Self {
        Matcher(self.0.fork())
    }

    /// Whether the text so far is valid, so that end-of-sequence is allowed.
    pub fn is_complete(&mut self) -> bool {
        self.0.is_complete()
    }

    /// Whether end-of-sequence has been accepted.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The number of tokens accepted, end-of-sequence included.
    pub fn accepted_tokens(&self) -> usize {
        self.0.accepted_tokens()
    }

    /// The vocabulary that the masks are for.
    pub fn vocabulary(&self) -> &Vocabulary {
        self.0.vocabulary()
    }

    /// Its recogniser at the start, unless it has a budget.
    pub(crate) fn into_trail(self) -> Option<Box<dyn Trail>> {
        self.0.into_trail()
    }

    pub(crate) fn precompute(&mut self) -> Result<()> {
        self.0.precompute()
    }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher")
            .field("accepted_tokens", &self.accepted_tokens())
            .field("finished", &self.is_finished())
            .finish()
    }
}

/// [`Progress`] without its type, so that a step costs one dynamic call.
trait Run: Send + Sync {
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
struct Progress<R: Recognizer> {
    recognizer: R,
    vocabulary: Vocabulary,
    state: R::State,
    /// `state` and `finished` as they were before each accepted token.
    earlier: Vec<(R::State, bool)>,
    tokens: Vec<TokenId>,
    finished: bool,
    drops_leading_space: bool,
    stops: Stops,
    /// Absent once there are bans. A method would have the compiler wrap recognisers without end.
    add_bans: Option<bans::AddBans<R>>,
}

impl<R: Recognizer> Progress<R> {
    fn drops_space_now(&self) -> bool {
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
    fn after(&mut self, token: TokenId) -> Option<(R::State, bool)> {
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
    fn last_bytes(&self, bytes: usize) -> Vec<u8> {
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
        Ok(Box::new(budget::Budgeted::new(*self, tokens)?))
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
