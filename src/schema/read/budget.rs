//! The limits on reading one schema.

use std::cell::Cell;

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::regular::Language;

/// Text that is copied or hashed costs one unit of work for this many bytes.
const BYTES_PER_UNIT: usize = 16;

pub(super) struct Budget<'a> {
    pub limits: &'a Limits,
    left: Cell<u64>,
}

impl<'a> Budget<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Budget { limits, left: Cell::new(limits.compile_work) }
    }

    #[inline]
    pub fn spend(&self, units: usize) -> Result<()> {
        let Some(left) = self.left.get().checked_sub(units as u64) else {
            let subject = "the schema takes too much work to read";
            return Err(Error::past_limit("compile_work", self.limits.compile_work, subject));
        };
        self.left.set(left);
        Ok(())
    }

    /// Each automaton is built under limits of its own, so this bounds their sum.
    pub fn spend_on_automaton(&self, language: &Language) -> Result<()> {
        let table = language.table();
        let classes = if table.states() == 0 { 0 } else { table.row(0).len() };
        self.spend(64 + table.states() * (64 + classes))
    }

    pub fn spend_on_text(&self, text: &str) -> Result<()> {
        self.spend(1 + text.len() / BYTES_PER_UNIT)
    }
}
