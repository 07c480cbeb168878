//! Masks applied to logits in place, for callers with a sampler of their own.

use super::simd::Kernels;
use crate::error::{Error, ErrorKind, Result};
use crate::matcher::Matcher;
use crate::vocab::{TokenId, TokenMask};

/// Writes -inf over the logits that `mask` does not allow, and over those past its bits.
///
/// It cannot fail: the two may have any lengths.
///
/// ```
/// let mut logits = [1.0, 2.0, 3.0];
/// maskwright::apply_mask(&mut logits, &[0b101]);
/// assert_eq!(logits, [1.0, f32::NEG_INFINITY, 3.0]);
/// ```
pub fn apply_mask(logits: &mut [f32], mask: &[u32]) {
    Kernels::default().apply_mask(logits, mask);
}

/// Masks one request's logits, for a sampler of the caller's own. It owns a matcher and its mask.
///
/// ```
/// use maskwright::{Grammar, LogitProcessor, Token, Vocabulary};
///
/// let tokens = ["a", "b", "<eos>"].map(|text| Token::Text(text.into()));
/// let compiled = Grammar::from_regex("ab")?.compile(&Vocabulary::new(tokens, &[2])?)?;
/// let mut processor = LogitProcessor::new(compiled.matcher());
///
/// let mut logits = [1.0, 2.0, 3.0];
/// processor.process(&mut logits)?;
/// assert_eq!(logits, [1.0, f32::NEG_INFINITY, f32::NEG_INFINITY]);
/// assert!(processor.accept_token(0)?);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Debug)]
pub struct LogitProcessor {
    matcher: Matcher,
    mask: TokenMask,
}

impl LogitProcessor {
    /// A processor that goes on from where `matcher` stands.
    pub fn new(matcher: Matcher) -> Self {
        LogitProcessor { mask: TokenMask::new(matcher.vocabulary().size()), matcher }
    }

    /// Writes -inf over the logits of the tokens that may not come next, padding included.
    ///
    /// # Errors
    ///
    /// It fails as [`Matcher::fill_mask`] does, and with [`NoToken`](ErrorKind::NoToken) if every
    /// allowed token lies past the end of `logits`. An error leaves `logits` as they are.
    pub fn process(&mut self, logits: &mut [f32]) -> Result<()> {
        self.matcher.fill_mask(self.mask.words_mut())?;
        let given = logits.len();
        if given < self.matcher.vocabulary().size()
            && self.mask.allowed().next().is_none_or(|first| first as usize >= given)
        {
            let cause = format!("every allowed token lies past the {given} logits");
            return Err(Error::new(ErrorKind::NoToken, cause));
        }
        apply_mask(logits, self.mask.words());
        Ok(())
    }

    /// Steps over `token`. Returns `false`, and changes nothing, if it is not allowed.
    ///
    /// # Errors
    ///
    /// It fails as [`Matcher::accept_token`] does.
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool> {
        self.matcher.accept_token(token)
    }

    /// The matcher.
    pub fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    /// The matcher, to roll back or reset.
    pub fn matcher_mut(&mut self) -> &mut Matcher {
        &mut self.matcher
    }
}
