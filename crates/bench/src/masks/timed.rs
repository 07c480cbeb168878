//! Times every call of a replay.

use std::mem;
use std::time::Duration;

use maskwright::TokenId;
use maskwright_cases::{Case, Engine, Outcome, Stop, Text, replay};

use crate::clock::Clock;

/// The times of one case that passed.
pub struct Times {
    pub first_mask: Duration,
    pub steps: Vec<Duration>,
}

impl Times {
    /// The lesser of each time in two runs of one case.
    pub fn least(&self, other: &Times) -> Times {
        let steps = self.steps.iter().zip(&other.steps).map(|(&a, &b)| a.min(b)).collect();
        Times { first_mask: self.first_mask.min(other.first_mask), steps }
    }
}

/// Replays `texts` on a newly compiled grammar. The times are `None` unless the case compiles and
/// passes.
pub fn time(engine: &mut impl Engine, case: &Case, texts: &[Text]) -> (Outcome, Option<Times>) {
    let (clock, start) = (Clock::new(), Duration::ZERO);
    let mut timed = Timed { engine, clock, first_mask: None, steps: Vec::new(), start };
    let outcome = replay(&mut timed, case, texts).outcome;
    let first_mask = timed.first_mask.filter(|_| outcome == Outcome::Pass);
    (outcome, first_mask.map(|first_mask| Times { first_mask, steps: timed.steps }))
}

/// The times of both engines on a case that both pass.
pub fn time_both(
    ours: &mut impl Engine,
    theirs: &mut impl Engine,
    case: &Case,
    texts: &[Text],
) -> Option<[Times; 2]> {
    Some([time(ours, case, texts).1?, time(theirs, case, texts).1?])
}

struct Timed<'a, E> {
    engine: &'a mut E,
    clock: Clock,
    first_mask: Option<Duration>,
    steps: Vec<Duration>,
    /// Making a matcher counts towards its first step.
    start: Duration,
}

impl<E: Engine> Engine for Timed<'_, E> {
    type Compiled = E::Compiled;
    type Matcher = E::Matcher;

    fn compile(&mut self, case: &Case) -> Result<E::Compiled, Stop> {
        let (compiled, elapsed) = self.clock.time(|| self.engine.compile(case));
        self.first_mask = compiled.is_ok().then_some(elapsed);
        compiled
    }

    fn start(&mut self, compiled: &E::Compiled) -> E::Matcher {
        let (matcher, elapsed) = self.clock.time(|| self.engine.start(compiled));
        self.start = elapsed;
        matcher
    }

    fn step(&mut self, matcher: &mut E::Matcher, token: TokenId) -> Result<bool, Stop> {
        let (allowed, elapsed) = self.clock.time(|| self.engine.step(matcher, token));
        self.steps.push(elapsed + mem::take(&mut self.start));
        allowed
    }
}
