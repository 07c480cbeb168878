//! The options that narrow a grammar's masks in order to end a text: a budget, and the guard against
//! repetition. A matcher that has neither has no `Steering`, and pays for neither.

use super::repetition::{RepetitionGuard, narrow};
use crate::budget::Budget;
use crate::engine::progress::Progress;
use crate::error::Result;
use crate::vocab::{TokenId, bits};

#[derive(Default)]
pub(super) struct Steering {
    pub budget: Option<Budget>,
    pub guard: Option<RepetitionGuard>,
}

impl Steering {
    pub fn fill(&mut self, progress: &mut Progress, mask: &mut [u32]) -> Result<()> {
        match &mut self.budget {
            None => progress.fill(mask)?,
            Some(budget) => budget.fill(progress, mask)?,
        }
        if let Some(exit) = self.guard.as_mut().and_then(|guard| guard.exit(progress)) {
            narrow(mask, &exit, progress);
        }
        Ok(())
    }

    /// A token that is `on_trial` is about to be taken back.
    pub fn accept(
        &mut self,
        progress: &mut Progress,
        token: TokenId,
        on_trial: bool,
    ) -> Result<bool> {
        if self.guard.as_mut().is_some_and(|guard| guard.exit(progress).is_some()) {
            let mut mask = vec![0; progress.vocabulary.mask_words()];
            self.fill(progress, &mut mask)?;
            if !bits::get(&mask, token) {
                return Ok(false);
            }
        }
        match &mut self.budget {
            None => progress.accept(token),
            Some(budget) if on_trial => budget.accept_on_trial(progress, token),
            Some(budget) => budget.accept(progress, token),
        }
    }

    /// Follows a rollback to `position`.
    pub fn truncate(&mut self, position: usize) {
        if let Some(budget) = &mut self.budget {
            budget.truncate(position);
        }
        if let Some(guard) = &mut self.guard {
            guard.truncate(position);
        }
    }

    pub fn fork(&self, progress: &Progress) -> Self {
        let budget = self.budget.as_ref().map(|budget| budget.fork(progress));
        Steering { budget, guard: self.guard.clone() }
    }
}
