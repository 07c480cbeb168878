//! Times every call of a replay.

use std::mem;
use std::time::{Duration, Instant};

use maskwright::TokenId;
use maskwright_cases::{Case, Engine, Outcome, Stop, Text, replay};

/// The times of one case that passed.
pub struct Times {
    pub first_mask: Duration,
    pub steps: Vec<Duration>,
}

/// Replays `texts` on a newly compiled grammar. The times are `None` unless the case compiles and
/// passes.
pub fn time(engine: &mut impl Engine, case: &Case, texts: &[Text]) -> (Outcome, Option<Times>) {
    let mut timed = Timed { engine, first_mask: None, steps: Vec::new(), start: Duration::ZERO };
    let outcome = replay(&mut timed, case, texts).outcome;
    let first_mask = timed.first_mask.filter(|_| outcome == Outcome::Pass);
    (outcome, first_mask.map(|first_mask| Times { first_mask, steps: timed.steps }))
}

struct Timed<'a, E> {
    engine: &'a mut E,
    first_mask: Option<Duration>,
    steps: Vec<Duration>,
    /// Making a matcher counts towards its first step.
    start: Duration,
}

impl<E: Engine> Engine for Timed<'_, E> {
    type Compiled = E::Compiled;
    type Matcher = E::Matcher;

    fn compile(&mut self, case: &Case) -> Result<E::Compiled, Stop> {
        let began = Instant::now();
        let compiled = self.engine.compile(case)?;
        self.first_mask = Some(began.elapsed());
        Ok(compiled)
    }

    fn start(&mut self, compiled: &E::Compiled) -> E::Matcher {
        let began = Instant::now();
        let matcher = self.engine.start(compiled);
        self.start = began.elapsed();
        matcher
    }

    fn step(&mut self, matcher: &mut E::Matcher, token: TokenId) -> Result<bool, Stop> {
        let began = Instant::now();
        let allowed = self.engine.step(matcher, token);
        let elapsed = began.elapsed();
        self.steps.push(elapsed + mem::take(&mut self.start));
        allowed
    }
}
