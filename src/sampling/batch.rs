//! One step of many requests.

use super::sampler::Sampler;
use crate::error::Result;
use crate::matcher::Matcher;
use crate::vocab::TokenId;

/// One request's part in [`sample_batch`].
#[derive(Debug)]
pub struct BatchRow<'a> {
    logits: &'a [f32],
    sampler: &'a mut Sampler,
    matcher: Option<&'a mut Matcher>,
}

impl<'a> BatchRow<'a> {
    /// A row. Without a matcher, every token is allowed.
    pub fn new(
        logits: &'a [f32],
        sampler: &'a mut Sampler,
        matcher: Option<&'a mut Matcher>,
    ) -> Self {
        BatchRow { logits, sampler, matcher }
    }

    fn step(self, mask: &mut Vec<u32>) -> Result<TokenId> {
        let token = match self.matcher {
            None => self.sampler.sample(self.logits, None)?,
            Some(matcher) => {
                mask.resize(matcher.vocabulary().mask_words(), 0);
                matcher.fill_mask(mask)?;
                let token = self.sampler.sample(self.logits, Some(mask))?;
                matcher.accept_allowed(token)?;
                token
            }
        };
        self.sampler.accept(token);
        Ok(token)
    }
}

/// Draws a token for each row, and has the row's sampler and matcher accept it.
///
/// Rows share no state, so a seeded row draws the same tokens in any position and on any thread.
///
/// # Errors
///
/// Each row has its own result, and fails as [`Matcher::fill_mask`] and [`Sampler::sample`] do. A
/// row that fails accepts nothing, and the others go on.
///
/// ```
/// use maskwright::{BatchRow, Sampler, SamplerOptions, sample_batch};
///
/// let logits = [0.0, 2.0, f32::NAN, f32::NAN];
/// let mut samplers = vec![Sampler::new(&SamplerOptions::new().temperature(0.0), &[])?; 2];
/// let rows = logits.chunks(2).zip(&mut samplers);
/// let tokens = sample_batch(rows.map(|(logits, sampler)| BatchRow::new(logits, sampler, None)));
/// assert!(matches!(tokens[..], [Ok(1), Err(_)]));
/// # Ok::<(), maskwright::Error>(())
/// ```
pub fn sample_batch<'a>(rows: impl IntoIterator<Item = BatchRow<'a>>) -> Vec<Result<TokenId>> {
    let mut mask = Vec::new();
    rows.into_iter().map(|row| row.step(&mut mask)).collect()
}
