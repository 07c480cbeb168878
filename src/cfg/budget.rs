//! What is left of a limit on work.

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::work;

pub(super) struct Budget {
    spent: u64,
    limit: u64,
    name: &'static str,
    subject: &'static str,
    /// Whether it draws on the allowance of the whole compile too.
    is_for_compile: bool,
}

impl Budget {
    pub fn for_compile(limits: &Limits) -> Self {
        let (name, subject) = ("compile_work", "the grammar takes too much work to compile");
        Budget { spent: 0, limit: limits.compile_work, name, subject, is_for_compile: true }
    }

    pub fn for_mask(limits: &Limits) -> Self {
        let (name, subject) = ("step_work", "a mask takes too much work");
        Budget { spent: 0, limit: limits.step_work, name, subject, is_for_compile: false }
    }

    #[inline]
    pub fn spend(&mut self, units: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(units as u64);
        if self.spent > self.limit {
            return Err(Error::past_limit(self.name, self.limit, self.subject));
        }
        if self.is_for_compile { work::spend(units) } else { Ok(()) }
    }
}
