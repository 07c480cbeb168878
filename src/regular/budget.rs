//! What is left of the limits while one automaton is built.

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::work;

/// A `TextState` has this many bits for the automaton's state.
pub(super) const STATE_BITS: u32 = 24;

pub(super) struct Budget {
    pub work: u64,
    spent: u64,
    states: usize,
    nesting: usize,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let states = limits.automaton_states.min(1 << STATE_BITS);
        Budget { work: limits.compile_work, spent: 0, states, nesting: limits.nesting }
    }

    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(units as u64);
        if self.spent > self.work {
            let subject = "the pattern takes too much work to compile";
            return Err(Error::past_limit("compile_work", self.work, subject));
        }
        work::spend(units)
    }

    pub fn allow_states(&self, states: u64) -> Result<()> {
        if states > self.states as u64 {
            let subject = "the pattern needs too many states";
            return Err(Error::past_limit("automaton_states", self.states, subject));
        }
        Ok(())
    }

    pub fn allow_depth(&self, depth: usize) -> Result<()> {
        if depth > self.nesting { Err(self.too_deep()) } else { Ok(()) }
    }

    pub fn too_deep(&self) -> Error {
        Error::past_limit("nesting", self.nesting, "the pattern is nested too deeply")
    }
}
