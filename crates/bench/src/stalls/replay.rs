//! Times each step of some requests on one newly compiled grammar. The first mask is a step too.

use std::fmt;
use std::time::Duration;

use maskwright::{Bans, CompiledGrammar, Matcher, MatcherOptions, TokenId, TokenMask};
use maskwright_cases::Tokenizer;

use crate::clock::Clock;

/// A replay stops once its steps have taken this long, so that a stall cannot hold up the table.
const PATIENCE: Duration = Duration::from_secs(3);

/// One request's output.
pub struct Output {
    pub tokens: Vec<TokenId>,
    pub max_tokens: Option<usize>,
}

impl Output {
    /// `text` and end-of-sequence, without a budget.
    pub fn of(text: &str, tokenizer: &Tokenizer) -> Option<Self> {
        let mut tokens = tokenizer.encode(text)?;
        tokens.push(tokenizer.vocabulary().eos_ids()[0]);
        Some(Output { tokens, max_tokens: None })
    }
}

/// The times of one output.
pub struct Timed {
    /// Making its matcher.
    pub start: Duration,
    /// A mask and an accepted token each.
    pub steps: Vec<Duration>,
    /// Why it did not reach its end.
    pub stop: Option<Stop>,
}

pub enum Stop {
    NotAllowed,
    Failed(maskwright::Error),
    GivenUp,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::NotAllowed => write!(f, "the token is not allowed"),
            Stop::Failed(error) => write!(f, "{:?}: {:.80}", error.kind(), error.cause()),
            Stop::GivenUp => write!(f, "given up after {PATIENCE:?}"),
        }
    }
}

pub struct Replay<'a> {
    compiled: &'a CompiledGrammar,
    bans: Option<&'a Bans>,
    clock: Clock,
    spent: Duration,
}

impl<'a> Replay<'a> {
    pub fn new(compiled: &'a CompiledGrammar, bans: Option<&'a Bans>) -> Self {
        Replay { compiled, bans, clock: Clock::new(), spent: Duration::ZERO }
    }

    /// Also gives the matcher, where it stopped.
    pub fn follow(&mut self, output: &Output) -> (Timed, Option<Matcher>) {
        let mut options = MatcherOptions::new();
        if let Some(bans) = self.bans {
            options = options.bans(bans.clone());
        }
        if let Some(tokens) = output.max_tokens {
            options = options.max_tokens(tokens);
        }
        let (matcher, start) = self.clock.time(|| self.compiled.matcher_with(&options));
        let mut steps = Vec::with_capacity(output.tokens.len());
        match matcher {
            Ok(mut matcher) => {
                let stop = self.steps(&mut matcher, &output.tokens, &mut steps).err();
                (Timed { start, steps, stop }, Some(matcher))
            }
            Err(error) => (Timed { start, steps, stop: Some(Stop::Failed(error)) }, None),
        }
    }

    fn steps(
        &mut self,
        matcher: &mut Matcher,
        tokens: &[TokenId],
        times: &mut Vec<Duration>,
    ) -> Result<(), Stop> {
        let mut mask = TokenMask::new(matcher.vocabulary().size());
        // A server's masks are in memory before the step.
        mask.words_mut().fill(u32::MAX);
        for &token in tokens {
            if self.spent > PATIENCE {
                return Err(Stop::GivenUp);
            }
            let (is_allowed, time) = self.clock.time(|| -> maskwright::Result<bool> {
                matcher.fill_mask(mask.words_mut())?;
                Ok(mask.allows(token) && matcher.accept_token(token)?)
            });
            times.push(time);
            self.spent += time;
            if !is_allowed.map_err(Stop::Failed)? {
                return Err(Stop::NotAllowed);
            }
        }
        Ok(())
    }
}
