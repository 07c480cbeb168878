//! One request's way through a compiled grammar.

mod bans;
mod budget;
mod drafts;
mod forced;
mod progress;
mod stops;

use std::fmt;

use crate::error::{Error, ErrorKind, Result};
use crate::mask::TokenMask;
use crate::recognizer::Recognizer;
use crate::trail::Trail;
use crate::vocab::{TokenId, Vocabulary};
use crate::work;
use progress::{Progress, Run};
use stops::Stops;

/// Follows one output token by token, and says which tokens may come next.
pub struct Matcher(Box<dyn Run>);

impl Matcher {
    pub(crate) fn new<R: Recognizer>(recognizer: R, vocabulary: Vocabulary) -> Self {
        Matcher(Box::new(Progress::new(recognizer, vocabulary)))
    }

    /// Matches the first token without its leading space, as SentencePiece decoders write it.
    /// Call it before any token is accepted.
    #[must_use]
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
        let kept =
            accepted.checked_sub(tokens).ok_or_else(|| Error::past_start(tokens, accepted))?;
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

    /// Steps over a token that it has itself allowed.
    pub(crate) fn accept_allowed(&mut self, token: TokenId) -> Result<()> {
        if !self.accept_token(token)? {
            let cause = format!("the matcher refused token {token} from its own mask");
            return Err(Error::new(ErrorKind::NoToken, cause));
        }
        Ok(())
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
