//! One request's way through a compiled grammar.

mod cache;
mod compiled;
mod drafts;
mod forced;
mod options;
mod parser;
mod repetition;
mod steering;

use std::fmt;

use crate::budget::Budget;
use crate::engine::bans::JsonStrings;
use crate::engine::progress::Progress;
use crate::engine::recognizer::AnyRecognizer;
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::vocab::{TokenId, TokenMask, Vocabulary};
pub use cache::{CacheStats, CompileCache};
pub use compiled::CompiledGrammar;
pub(crate) use forced::only_byte;
pub use options::MatcherOptions;
pub use parser::{AssistantMessage, Capture, Event, EventKind, Parser, ToolCall, ValueType};
use steering::Steering;

/// Follows one output token by token, and says which tokens may come next.
///
/// Take one for each request from a [`CompiledGrammar`]. The examples on
/// this page use a vocabulary of the tokens `a`, `b`, `ab` and end-of-sequence.
///
/// ```
/// use maskwright::{Grammar, Token, Vocabulary};
///
/// let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
/// let vocabulary = Vocabulary::new(tokens, &[3])?;
/// let mut matcher = Grammar::from_regex("a+b")?.compile(&vocabulary)?.matcher();
/// assert_eq!(Vec::from_iter(matcher.mask()?.allowed()), [0, 2]);
///
/// assert!(matcher.accept_token(2)? && matcher.is_complete());
/// assert_eq!(Vec::from_iter(matcher.mask()?.allowed()), [3]);
/// # Ok::<(), maskwright::Error>(())
/// ```
pub struct Matcher {
    progress: Progress,
    steering: Option<Box<Steering>>,
    json_strings: JsonStrings,
}

impl Matcher {
    fn new(
        recognizer: Box<dyn AnyRecognizer>,
        vocabulary: Vocabulary,
        json_strings: JsonStrings,
    ) -> Self {
        Matcher { progress: Progress::new(recognizer, vocabulary), steering: None, json_strings }
    }

    /// Writes the allowed tokens into `mask`: token `t` is bit `t % 32` of word `t / 32`. Words past
    /// the vocabulary's are cleared. After end-of-sequence, only end-of-sequence is allowed.
    ///
    /// # Errors
    ///
    /// | Kind | When |
    /// | --- | --- |
    /// | [`Argument`](ErrorKind::Argument) | `mask` is shorter than [`Vocabulary::mask_words`] |
    /// | [`Limit`](ErrorKind::Limit) | This step passes one of the [`Limits`](crate::Limits) |
    /// | [`NoToken`](ErrorKind::NoToken) | The vocabulary has no token for any byte that fits |
    /// | [`Banned`](ErrorKind::Banned) | The grammar can go on only with something that is banned |
    /// | [`Budget`](ErrorKind::Budget) | The rest of the text cannot be spelled within the budget |
    ///
    /// An error leaves the matcher where it is.
    ///
    /// ```
    /// # use maskwright::{Grammar, Token, Vocabulary};
    /// # let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
    /// # let vocabulary = Vocabulary::new(tokens, &[3])?;
    /// let mut matcher = Grammar::from_regex("a+b")?.compile(&vocabulary)?.matcher();
    /// let mut mask = vec![0; vocabulary.mask_words()];
    /// matcher.fill_mask(&mut mask)?;
    /// assert_eq!(mask, [0b0101]); // `a` and `ab`
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    #[inline]
    pub fn fill_mask(&mut self, mask: &mut [u32]) -> Result<()> {
        let (words, given) = (self.vocabulary().mask_words(), mask.len());
        let Some((mask, padding)) = mask.split_at_mut_checked(words) else {
            let cause = format!("the mask has {given} words, but this vocabulary needs {words}");
            return Err(Error::new(ErrorKind::Argument, cause));
        };
        padding.fill(0);
        work::step(|| match &mut self.steering {
            None => self.progress.fill(mask),
            Some(steering) => steering.fill(&mut self.progress, mask),
        })
    }

    /// The allowed tokens, in a new mask. It fails as [`fill_mask`](Self::fill_mask) does.
    pub fn mask(&mut self) -> Result<TokenMask> {
        let mut mask = TokenMask::new(self.vocabulary().size());
        self.fill_mask(mask.words_mut())?;
        Ok(mask)
    }

    /// Steps over `token`. Returns `false`, and changes nothing, if it is not allowed.
    ///
    /// # Errors
    ///
    /// [`Limit`](ErrorKind::Limit) if the token passes one of the [`Limits`](crate::Limits), such as
    /// `nesting`. Under a budget it can also fail as [`fill_mask`](Self::fill_mask) does. An error
    /// changes nothing either.
    ///
    /// ```
    /// # use maskwright::{Grammar, Token, Vocabulary};
    /// # let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
    /// # let vocabulary = Vocabulary::new(tokens, &[3])?;
    /// let mut matcher = Grammar::from_regex("a+b")?.compile(&vocabulary)?.matcher();
    /// assert!(!matcher.accept_token(1)?); // `b` cannot come first
    /// assert!(matcher.accept_token(2)? && matcher.accept_token(3)?);
    /// assert!(matcher.is_finished());
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    #[inline]
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool> {
        work::step(|| match &mut self.steering {
            None => self.progress.accept(token),
            Some(steering) => steering.accept(&mut self.progress, token, false),
        })
    }

    /// Takes back the last `tokens` accepted tokens.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if fewer were accepted.
    pub fn rollback(&mut self, tokens: usize) -> Result<()> {
        let accepted = self.accepted_tokens();
        let kept =
            accepted.checked_sub(tokens).ok_or_else(|| Error::past_start(tokens, accepted))?;
        self.truncate(kept);
        Ok(())
    }

    /// Goes back to the start.
    pub fn reset(&mut self) {
        self.truncate(0);
    }

    fn truncate(&mut self, position: usize) {
        if position < self.accepted_tokens() {
            self.progress.truncate(position);
            if let Some(steering) = &mut self.steering {
                steering.truncate(position);
            }
        }
    }

    /// An independent matcher at the same point, with the same tokens to roll back.
    pub fn fork(&self) -> Self {
        let steering = self.steering.as_ref().map(|it| Box::new(it.fork(&self.progress)));
        Matcher { progress: self.progress.clone(), steering, ..*self }
    }

    /// Whether the text so far is valid, so that end-of-sequence is allowed.
    ///
    /// Where the answer would take more than `step_work`, it is `false`.
    /// [`try_is_complete`](Self::try_is_complete) tells that case apart.
    pub fn is_complete(&mut self) -> bool {
        self.try_is_complete().unwrap_or(false)
    }

    /// Like [`is_complete`](Self::is_complete), but a limit that is passed is an error of kind
    /// [`Limit`](ErrorKind::Limit).
    pub fn try_is_complete(&mut self) -> Result<bool> {
        work::step(|| Ok(self.progress.is_complete()))
    }

    /// Whether end-of-sequence has been accepted.
    pub fn is_finished(&self) -> bool {
        self.progress.is_finished()
    }

    /// The number of tokens accepted, end-of-sequence included.
    pub fn accepted_tokens(&self) -> usize {
        self.progress.position()
    }

    /// Whether some accepted token was chosen from a mask that the budget had narrowed.
    pub fn budget_shaped(&self) -> bool {
        self.budget().is_some_and(Budget::has_shaped)
    }

    /// Whether [`end_repetition`](MatcherOptions::end_repetition) has led the text out of a loop.
    pub fn repetition_ended(&self) -> bool {
        let guard = self.steering.as_ref().and_then(|steering| steering.guard.as_ref());
        guard.is_some_and(|guard| guard.has_acted(self.accepted_tokens()))
    }

    /// Whether the budget has shaped the text by now, or the latest token led out of a loop.
    #[cfg(feature = "generate")]
    pub(crate) fn was_narrowed(&self) -> bool {
        let guard = self.steering.as_ref().and_then(|steering| steering.guard.as_ref());
        let latest = self.accepted_tokens().saturating_sub(1);
        self.budget_shaped() || guard.is_some_and(|guard| guard.has_led(&self.progress, latest))
    }

    fn budget(&self) -> Option<&Budget> {
        self.steering.as_ref()?.budget.as_ref()
    }

    /// The vocabulary that the masks are for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.progress.vocabulary
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Steps over a token that it has itself allowed.
    pub(crate) fn accept_allowed(&mut self, token: TokenId) -> Result<()> {
        if !self.accept_token(token)? {
            let cause = format!("the matcher refused token {token} from its own mask");
            return Err(Error::new(ErrorKind::NoToken, cause));
        }
        Ok(())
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
