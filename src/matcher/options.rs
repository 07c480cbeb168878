//! What a caller can choose about one request.

use super::Matcher;
use crate::budget::Budget;
use crate::engine::bans::Bans;
use crate::error::{Error, ErrorKind, Result};
use crate::vocab::{TokenId, Vocabulary};

/// The options of one request, for
/// [`CompiledGrammar::matcher_with`](crate::CompiledGrammar::matcher_with). They can be set in any
/// order.
///
/// ```
/// use maskwright::{BanList, Grammar, MatcherOptions, Token, Vocabulary};
///
/// let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
/// let vocabulary = Vocabulary::new(tokens, &[3])?;
/// let bans = BanList::new().strings(["aa"]).compile(&vocabulary)?;
/// let options = MatcherOptions::new().max_tokens(2).bans(bans);
///
/// let mut matcher = Grammar::from_regex("a+b")?.compile(&vocabulary)?.matcher_with(&options)?;
/// assert_eq!(Vec::from_iter(matcher.mask()?.allowed()), [2]); // only `ab` leaves room to end
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MatcherOptions {
    pub(super) drop_leading_space: bool,
    bans: Option<Bans>,
    pub(super) stop_tokens: Vec<TokenId>,
    max_tokens: Option<usize>,
    end_repetition: bool,
}

impl MatcherOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Matches the first token without its leading space, as SentencePiece decoders write it.
    /// Default: off.
    pub fn drop_leading_space(mut self, drop: bool) -> Self {
        self.drop_leading_space = drop;
        self
    }

    /// Keeps `bans` out of the output. Where the grammar can go on only with something that is
    /// banned, a mask fails with [`ErrorKind::Banned`]. Default: none.
    pub fn bans(mut self, bans: Bans) -> Self {
        self.bans = Some(bans);
        self
    }

    /// Lets `tokens` end the output as end-of-sequence does. They never match text. They are allowed
    /// where the text is complete, and where the grammar names one as a token and is complete after
    /// it. Default: none.
    pub fn stop_tokens(mut self, tokens: &[TokenId]) -> Self {
        self.stop_tokens = tokens.to_vec();
        self
    }

    /// Makes the output complete and valid within `tokens` tokens, end-of-sequence included. A token
    /// stays allowed while a short completion still fits after it. Default: no budget.
    pub fn max_tokens(mut self, tokens: usize) -> Self {
        self.max_tokens = Some(tokens);
        self
    }

    /// Closes a string or an array in which the latest 48 tokens or more are one cycle, four times or
    /// more. The model then goes on freely, and [`Matcher::repetition_ended`] tells of it. The grammar
    /// must be a JSON Schema. Default: off.
    pub fn end_repetition(mut self, end: bool) -> Self {
        self.end_repetition = end;
        self
    }

    pub(crate) fn apply(&self, matcher: Matcher) -> Result<Matcher> {
        let mut matcher =
            matcher.drop_leading_space(self.drop_leading_space).stop_tokens(&self.stop_tokens)?;
        if let Some(bans) = &self.bans {
            matcher = matcher.ban(bans)?;
        }
        if self.end_repetition {
            if matcher.progress.recognizer.shortcuts().is_none() {
                return Err(refusal("end_repetition needs a grammar that is a JSON Schema"));
            }
            matcher.steering.get_or_insert_default().guard = Some(Default::default());
        }
        // The budget comes last, because its plan depends on all the rest.
        matcher.with_budget(self.max_tokens)
    }
}

fn refusal(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Argument, cause)
}

/// `tokens` in ascending order, without the vocabulary's own.
pub(super) fn own_stop_tokens(tokens: &[TokenId], vocabulary: &Vocabulary) -> Result<Vec<TokenId>> {
    let size = vocabulary.size();
    if let Some(token) = tokens.iter().find(|&&token| token as usize >= size) {
        let cause = format!("stop token {token} is past the vocabulary's {size} tokens");
        return Err(refusal(cause));
    }
    let mut stops = tokens.to_vec();
    stops.retain(|token| !vocabulary.eos_ids().contains(token));
    stops.sort_unstable();
    stops.dedup();
    Ok(stops)
}

/// Each of these sets one of the [`MatcherOptions`] on a matcher that has not accepted a token yet.
impl Matcher {
    /// See [`MatcherOptions::drop_leading_space`].
    #[must_use]
    pub fn drop_leading_space(mut self, drop: bool) -> Self {
        self.progress.drops_leading_space = drop;
        let budget = self.steering.as_mut().and_then(|steering| steering.budget.as_mut());
        if let Some(budget) = budget.filter(|_| self.progress.position() == 0) {
            budget.forget_plans();
        }
        self
    }

    /// See [`MatcherOptions::bans`].
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if the matcher has bans or tokens already, or the bans are
    /// for another vocabulary. With a budget, it also fails as [`max_tokens`](Self::max_tokens) does.
    pub fn ban(self, bans: &Bans) -> Result<Self> {
        if self.progress.bans.is_some() {
            return Err(refusal("the matcher already has bans: put them all in one list"));
        }
        self.check_unused("bans")?;
        if !bans.is_for(self.vocabulary()) {
            return Err(refusal("the bans are for another vocabulary"));
        }
        Matcher { progress: self.progress.with_bans(bans, self.json_strings), ..self }.replanned()
    }

    /// See [`MatcherOptions::stop_tokens`]. They replace those of an earlier call.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if the matcher has tokens already, or an id is past the
    /// vocabulary. With a budget, it also fails as [`max_tokens`](Self::max_tokens) does.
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
    pub fn stop_tokens(mut self, tokens: &[TokenId]) -> Result<Self> {
        self.check_unused("stop tokens")?;
        self.progress.stops = own_stop_tokens(tokens, self.vocabulary())?;
        self.replanned()
    }

    /// See [`MatcherOptions::max_tokens`].
    ///
    /// # Errors
    ///
    /// [`Budget`](ErrorKind::Budget) if no completion fits; [`Error::needed_tokens`] is then the
    /// smallest budget that is accepted. [`Banned`](ErrorKind::Banned) or [`Limit`](ErrorKind::Limit)
    /// if bans or a limit keep one from being found. [`Argument`](ErrorKind::Argument) if the matcher
    /// has tokens already.
    ///
    /// ```
    /// # use maskwright::{Grammar, Token, Vocabulary};
    /// # let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
    /// # let vocabulary = Vocabulary::new(tokens, &[3])?;
    /// let compiled = Grammar::from_regex("a{3,}b")?.compile(&vocabulary)?;
    /// let error = compiled.matcher().max_tokens(3).unwrap_err();
    /// assert_eq!(error.needed_tokens(), Some(4)); // `a`, `a`, `ab` and end-of-sequence
    /// assert!(compiled.matcher().max_tokens(4).is_ok());
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn max_tokens(self, tokens: usize) -> Result<Self> {
        self.check_unused("max_tokens")?;
        self.with_budget(Some(tokens))
    }

    fn check_unused(&self, option: &str) -> Result<()> {
        if self.accepted_tokens() > 0 {
            return Err(refusal(format!("{option} must be set before any token is accepted")));
        }
        Ok(())
    }

    /// Plans the budget again, after a change to what can be written.
    fn replanned(self) -> Result<Self> {
        let max_tokens = self.budget().map(Budget::max_tokens);
        self.with_budget(max_tokens)
    }

    fn with_budget(mut self, max_tokens: Option<usize>) -> Result<Self> {
        if let Some(tokens) = max_tokens {
            let budget = Budget::new(&mut self.progress, tokens)?;
            self.steering.get_or_insert_default().budget = Some(budget);
        }
        Ok(self)
    }
}
