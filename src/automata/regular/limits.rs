//! The limits on the size of a pattern and of its automaton.

use crate::error::{Error, Result};
use crate::limits::Limits;

/// A `TextState` has this many bits for the automaton's state.
pub(super) const STATE_BITS: u32 = 24;

impl Limits {
    pub(super) fn allow_states(&self, states: u64) -> Result<()> {
        let most = self.automaton_states.min(1 << STATE_BITS);
        if states > most as u64 {
            let subject = "the pattern needs too many states";
            return Err(Error::past_limit("automaton_states", most, subject));
        }
        Ok(())
    }

    pub(super) fn too_deep(&self) -> Error {
        Error::past_limit("nesting", self.nesting, "the pattern is nested too deeply")
    }
}
