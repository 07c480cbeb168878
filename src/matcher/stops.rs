//! Tokens that end one request's output, besides the vocabulary's end-of-sequence ids.

use super::{Matcher, Progress, Run};
use crate::error::{Error, ErrorKind, Result};
use crate::mask::bits;
use crate::recognizer::Recognizer;
use crate::vocab::{TokenId, Vocabulary};

impl Matcher {
    /// Lets `tokens` end the output as end-of-sequence does, in place of those of an earlier call.
    /// Call it before any token is accepted.
    ///
    /// They never match text. They are allowed where the text is complete, and where the grammar
    /// names one as a token and is complete after it.
    ///
    /// ```
    /// use maskwright::{Grammar, Token, Vocabulary};
    ///
    /// let tokens = ["a", "\n", "<eos>"].map(|text| Token::Text(text.into()));
    /// let compiled = Grammar::from_regex(r"\s*a")?.compile(&Vocabulary::new(tokens, &[2])?)?;
    /// let mut matcher = compiled.matcher().stop_tokens(&[1])?;
    /// assert!(!matcher.accept_token(1)?);
    /// assert!(matcher.accept_token(0)? && matcher.accept_token(1)? && matcher.is_finished());
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn stop_tokens(self, tokens: &[TokenId]) -> Result<Self> {
        if self.accepted_tokens() > 0 {
            let cause = "stop tokens must be set before any token is accepted";
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let stops = Stops::new(tokens, self.vocabulary())?;
        self.0.with_stops(stops).map(Matcher)
    }
}

#[derive(Clone, Default)]
pub(super) struct Stops {
    /// Ascending, and without the vocabulary's own.
    ids: Vec<TokenId>,
    /// Whether one is a single byte, so that text can no longer be spelled byte by byte.
    pub takes_a_byte: bool,
    /// Whether one is text, so that text may take more tokens than the fewest.
    pub takes_text: bool,
}

impl Stops {
    fn new(tokens: &[TokenId], vocabulary: &Vocabulary) -> Result<Self> {
        let size = vocabulary.size();
        if let Some(token) = tokens.iter().find(|&&token| token as usize >= size) {
            let cause = format!("stop token {token} is past the vocabulary's {size} tokens");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let mut ids = tokens.to_vec();
        ids.retain(|token| !vocabulary.eos_ids().contains(token));
        ids.sort_unstable();
        ids.dedup();
        let is_byte = |&token: &TokenId| matches!(vocabulary.text(token), Some([_]));
        let takes_text = ids.iter().any(|&token| vocabulary.text(token).is_some());
        Ok(Stops { takes_a_byte: ids.iter().any(is_byte), takes_text, ids })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    #[inline]
    pub fn contains(&self, token: TokenId) -> bool {
        !self.is_empty() && self.ids.binary_search(&token).is_ok()
    }

    pub fn clear_in(&self, mask: &mut [u32]) {
        self.ids.iter().for_each(|&token| bits::clear(mask, token));
    }
}

impl<R: Recognizer> Progress<R> {
    /// The state in which the stop token `token` ends the text.
    #[cold]
    pub(super) fn after_stop(&mut self, token: TokenId) -> Option<R::State> {
        let from = self.state;
        if self.is_complete() {
            return Some(from);
        }
        let named = self.recognizer.step_control(from, token)?;
        let next = self.recognizer.end_token(from, named);
        self.recognizer.is_complete(next).then_some(next)
    }

    #[cold]
    pub(super) fn decide_stops(&mut self, mask: &mut [u32]) {
        for index in 0..self.stops.ids.len() {
            let token = self.stops.ids[index];
            match self.after_stop(token) {
                Some(_) => bits::set(mask, token),
                None => bits::clear(mask, token),
            }
        }
    }
}
