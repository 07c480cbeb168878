//! What is left of a limit on work.

use crate::error::{Error, Result};
use crate::limits::Limits;

pub(super) struct Budget {
    spent: u64,
    limit: u64,
    name: &'static str,
    subject: &'static str,
}

impl Budget {
    pub fn for_compile(limits: &Limits) -> Self {
        let subject = "the grammar takes too much work to compile";
        Budget { spent: 0, limit: limits.compile_work, name: "compile_work", subject }
    }

    pub fn for_mask(limits: &Limits) -> Self {
        let subject = "a mask takes too much work";
        Budget { spent: 0, limit: limits.step_work, name: "step_work", subject }
    }

    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(units as u64);
        if self.spent > self.limit {
            return Err(Error::past_limit(self.name, self.limit, self.subject));
        }
        Ok(())
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }
}
