//! One request's sampling state.

use std::cell::RefCell;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::adjustments::Adjustments;
use super::distribution::Distribution;
use super::filters::Filters;
use super::options::SamplerOptions;
use super::scores::Scores;
use crate::error::{Error, ErrorKind, Result};
use crate::vocab::TokenId;

/// Positions are kept in 32 bits, with room to pad the last block.
const MAX_LOGITS: usize = 1 << 31;

thread_local! {
    /// One working copy serves all of a thread's samplers, and so stays in its cache.
    static SCORES: RefCell<Scores> = RefCell::new(Scores::default());
}

/// Draws one request's tokens from logits.
///
/// The order is mask, logit bias, penalties, temperature, top-k, top-p, min-p, draw. A masked token
/// is never drawn, NaN counts as -inf, and ties go to the lower id.
///
/// ```
/// use maskwright::{Sampler, SamplerOptions};
///
/// let options = SamplerOptions::new().temperature(0.7).top_p(0.9).seed(1);
/// let mut sampler = Sampler::new(&options, &[])?;
/// let token = sampler.sample(&[9.0, 1.0, 5.0], Some(&[0b110]))?;
/// assert_eq!(token, 2);
/// sampler.accept(token);
/// # Ok::<(), maskwright::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    filters: Filters,
    adjustments: Adjustments,
    output: Vec<TokenId>,
    /// A named generator, because `rand` keeps the streams of those from release to release.
    random: Xoshiro256PlusPlus,
}

impl Sampler {
    /// A sampler for the output that follows `prompt`. Only the repetition penalty reads the
    /// prompt.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if a setting is out of range. The error names the setting.
    pub fn new(options: &SamplerOptions, prompt: &[TokenId]) -> Result<Self> {
        options.check()?;
        Ok(Sampler {
            filters: options.filters,
            adjustments: Adjustments::new(options, prompt),
            output: Vec::new(),
            random: Xoshiro256PlusPlus::seed_from_u64(options.seed.unwrap_or_else(rand::random)),
        })
    }

    /// Draws a token that `mask` allows. Ids past the mask's bits are not allowed. The token counts
    /// towards penalties once it is passed to [`accept`](Self::accept).
    ///
    /// # Errors
    ///
    /// [`NoToken`](ErrorKind::NoToken) if every token is masked or has a logit of NaN or -inf.
    /// [`Argument`](ErrorKind::Argument) if a biased token has no logit, or there are over 2^31
    /// logits. A call that fails changes nothing.
    pub fn sample(&mut self, logits: &[f32], mask: Option<&[u32]>) -> Result<TokenId> {
        SCORES.with_borrow_mut(|scores| {
            let best = self.load(scores, logits, mask)?;
            // Each step takes exactly one number from the stream, however many rounds it needs.
            // What happens in one step therefore cannot shift the numbers of later steps.
            let mut step = Xoshiro256PlusPlus::seed_from_u64(self.random.next_u64());
            let position = self.filters.draw(scores, best, &mut step);
            Ok(scores.token(position))
        })
    }

    /// The probabilities with which [`sample`](Self::sample) would draw.
    ///
    /// # Errors
    ///
    /// It fails as [`sample`](Self::sample) does.
    ///
    /// ```
    /// use maskwright::{Sampler, SamplerOptions};
    ///
    /// let sampler = Sampler::new(&SamplerOptions::new(), &[])?;
    /// let distribution = sampler.distribution(&[9.0, 1.0, 1.0], Some(&[0b110]))?;
    /// assert_eq!(distribution.probability(0), 0.0);
    /// assert!((distribution.probability(1) - 0.5).abs() < 1e-6);
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn distribution(&self, logits: &[f32], mask: Option<&[u32]>) -> Result<Distribution> {
        SCORES.with_borrow_mut(|scores| {
            let best = self.load(scores, logits, mask)?;
            Ok(self.filters.distribution(scores, best))
        })
    }

    /// Adds `token` to the output that the penalties count.
    pub fn accept(&mut self, token: TokenId) {
        self.output.push(token);
        self.adjustments.count(token);
    }

    /// Takes back the last `tokens` accepted tokens. The random stream is not rewound.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if fewer were accepted.
    pub fn rollback(&mut self, tokens: usize) -> Result<()> {
        let accepted = self.output.len();
        let kept =
            accepted.checked_sub(tokens).ok_or_else(|| Error::past_start(tokens, accepted))?;
        self.output.drain(kept..).for_each(|token| self.adjustments.uncount(token));
        Ok(())
    }

    /// Fills `scores` with the logits after the mask, the bias and the penalties. Returns the
    /// position of the highest.
    fn load(&self, scores: &mut Scores, logits: &[f32], mask: Option<&[u32]>) -> Result<usize> {
        let given = logits.len();
        if given > MAX_LOGITS {
            let cause = format!("a row may have {MAX_LOGITS} logits, but this one has {given}");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        if let Some(token) = self.adjustments.last_biased_token().filter(|&t| t as usize >= given) {
            let cause = format!("logit_bias names token {token}, but there are {given} logits");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        scores.load(logits, mask);
        self.adjustments.apply(scores, mask);
        scores.best().ok_or_else(|| {
            let cause = "no token is left: each is masked, banned, or has a logit of NaN or -inf";
            Error::new(ErrorKind::NoToken, cause)
        })
    }
}
