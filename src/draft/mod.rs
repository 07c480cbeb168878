//! Drafts for speculative decoding, made with no model.
//!
//! A draft is guessed a byte at a time, on a copy of the request's recogniser, and then spelled in
//! tokens. Each guess has a chance, which is how often guesses of its kind have been right. The
//! draft ends where the product of those chances no longer repays a longer forward pass.
//!
//! | Module | Job |
//! | --- | --- |
//! | `request` | Follows a matcher, and decides how many tokens to send |
//! | `speller` | From guessed bytes to tokens |
//! | `guess` | The guesses at one point, and learning from the byte that came |
//! | `reason` | The kinds of guess, and how likely each is before anything is learned |
//! | `outline` | Where the text is among brackets, strings and whitespace |
//! | `source` | The request's prompt and output, to copy from |
//! | `habits` | Layout, key order and rates: all that requests share |
//!
//! # Example
//!
//! The prompt says `Maria Silva is 34`, and the output so far is `{⏎  "name": "Maria`.
//!
//! | Bytes | Guessed because | Chance of the draft so far |
//! | --- | --- | --- |
//! | ` Silva` | The prompt goes on with another capital | 0.8 |
//! | `"` | The prompt goes on in lower case | 0.6 |
//! | `,⏎  "` | The object opened with that gap, and needs another key | 0.55 |
//! | `age": ` | It is the next key that the schema declares | 0.5 |

mod guess;
mod habits;
mod outline;
mod reason;
mod request;
mod source;
mod speller;

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::matcher::Matcher;
use crate::vocab::TokenId;
use habits::Habits;
pub use request::Drafts;

/// Bounds the time of a proposal, since a grammar can force gigabytes.
const LONGEST_DRAFT: usize = 1024;

/// Guesses the next tokens of an output, so that a model can check several in one forward pass.
///
/// It learns a model's whitespace and its usual order of keys. Clones share what it has learned, in
/// 288 KiB, and any number of threads can use them. No value of one request reaches another.
///
/// ```
/// use maskwright::{Drafter, Grammar, Token, Vocabulary};
///
/// let tokens = ["{\"", "name", "\":", " \"", "\"}", "<eos>"].map(|text| Token::Text(text.into()));
/// let schema = r#"{"type": "object", "properties": {"name": {"type": "string"}}}"#;
/// let compiled = Grammar::from_json_schema(schema)?.compile(&Vocabulary::new(tokens, &[5])?)?;
///
/// let mut matcher = compiled.matcher();
/// let mut drafts = Drafter::new().start(&matcher, &[]);
/// matcher.accept_token(0)?;
/// assert_eq!(drafts.propose(&mut matcher)?, [1, 2, 3]);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Drafter {
    habits: Arc<Habits>,
    max_tokens: usize,
    token_cost: f32,
}

impl Default for Drafter {
    fn default() -> Self {
        let (max_tokens, token_cost) = (Self::DEFAULT_MAX_TOKENS, Self::DEFAULT_TOKEN_COST);
        Drafter { habits: Arc::new(Habits::new()), max_tokens, token_cost }
    }
}

impl Drafter {
    /// The default of [`max_tokens`](Self::max_tokens).
    pub const DEFAULT_MAX_TOKENS: usize = 8;
    /// The default of [`token_cost`](Self::token_cost).
    pub const DEFAULT_TOKEN_COST: f32 = 0.1;

    /// A drafter that has learned nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most tokens in a draft. Default: 8.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if it is above 1,024.
    pub fn max_tokens(mut self, tokens: usize) -> Result<Self> {
        if tokens > LONGEST_DRAFT {
            let cause = format!("a draft may have {LONGEST_DRAFT} tokens, but not {tokens}");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        self.max_tokens = tokens;
        Ok(self)
    }

    /// What one more token adds to a forward pass, as a share of a pass over one token. A token is
    /// drafted only if it is likely enough to repay that. Default: 0.1, which suits a CPU.
    ///
    /// Going from one token to two counts seven times as much, since it changes the model's kernels.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) unless it is from 0 to 1.
    pub fn token_cost(mut self, share: f32) -> Result<Self> {
        if !(0.0..=1.0).contains(&share) {
            let cause = format!("token_cost must be from 0 to 1, but is {share}");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        self.token_cost = share;
        Ok(self)
    }

    /// The drafts of one request, whose output `matcher` follows. They copy from `prompt`, which is
    /// indexed here.
    pub fn start(&self, matcher: &Matcher, prompt: &[TokenId]) -> Drafts {
        Drafts::new(self.clone(), matcher, prompt)
    }
}

impl fmt::Debug for Drafter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drafter")
            .field("max_tokens", &self.max_tokens)
            .field("token_cost", &self.token_cost)
            .finish_non_exhaustive()
    }
}
