//! Finds the tokens of a mask after which no plan fits.
//!
//! Each way of judging settles what it can, and leaves the rest to the next, dearer one:
//!
//! 1. `groups` admits the tokens that stay in a JSON string, if there is room for any of them.
//! 2. `runs` judges the tokens that stay in a text by the classes that they lead to.
//! 3. `groups` judges the other tokens of a JSON text by one of their group.
//! 4. What is left is judged token by token, in the order of the ids, until the work is used up.

use super::PLANNING_WORK;
use super::groups::Groups;
use super::plans::{Plan, Planner};
use super::runs::Findings;
use crate::engine::completion::ClassKind;
use crate::engine::progress::Progress;
use crate::support::work;
use crate::vocab::{TokenId, bits};

#[derive(Default)]
pub(super) struct Survey {
    /// For the run that was last looked at. The next step is often in the same class.
    run: Findings,
    class: Vec<u32>,
    unsettled: Vec<u32>,
}

impl Survey {
    /// Clears the tokens of `mask` after which no plan of `room` tokens is found, and says whether
    /// there were any.
    pub fn narrow(
        &mut self,
        progress: &mut Progress,
        planner: &mut Planner,
        room: usize,
        mask: &mut [u32],
    ) -> bool {
        self.run.borrowed_plans.clear();
        self.unsettled.clear();
        self.unsettled.extend_from_slice(mask);
        // An allowed stop token ends the text, whatever its bytes are.
        bits::clear_all(&mut self.unsettled, &progress.stops);
        let (mut groups, mut removed) = (None, false);
        if !progress.drops_space_now() {
            groups = Groups::new(progress, room);
            let are_few_left = groups.as_ref().is_some_and(|groups| {
                planner.with_work(PLANNING_WORK, |planner| {
                    groups.admit_staying(progress, planner, &mut self.unsettled)
                })
            });
            removed = !are_few_left && self.judge_run(progress, planner, room, mask);
        }
        // Far-off budgets trust the bound blindly, so debug builds check it here.
        let bound =
            cfg!(debug_assertions).then(|| work::shared(|| planner.bound(progress))).flatten();
        planner.with_work(PLANNING_WORK, |planner| {
            for token in bits::ones(&self.unsettled) {
                let by_group = groups.as_mut().and_then(|it| it.fits(progress, planner, token));
                let fits = by_group.unwrap_or_else(|| {
                    let search = planner.plan_after(progress, token).unwrap_or_default();
                    let length = search.length();
                    debug_assert!(length.zip(bound).is_none_or(|(length, bound)| length <= bound));
                    length.is_some_and(|length| length <= room)
                        || search.is_particular && self.can_borrow(progress, planner, token)
                });
                if !fits {
                    bits::clear(mask, token);
                    removed = true;
                }
            }
        });
        removed
    }

    /// Settles the tokens that stay in a text, and says whether it has cleared any.
    fn judge_run(
        &mut self,
        progress: &mut Progress,
        planner: &mut Planner,
        room: usize,
        mask: &mut [u32],
    ) -> bool {
        self.class.clear();
        let class_kind = progress.recognizer.classify(progress.state, &mut self.class);
        if class_kind < ClassKind::Coarse {
            return false;
        }
        if !self.run.hold_for(&self.class, room) {
            planner.with_work(PLANNING_WORK, |planner| {
                self.run.find(progress, planner, (&self.class, class_kind), room, mask);
            });
        }
        let (verdicts, mut removed) = (self.run.unsettled.iter().zip(&self.run.too_long), 0);
        for ((word, open), (unsettled, too_long)) in
            mask.iter_mut().zip(&mut self.unsettled).zip(verdicts)
        {
            let cleared = *open & too_long & !unsettled;
            (*word, *open, removed) = (*word & !cleared, *open & unsettled, removed | cleared);
        }
        removed != 0
    }

    fn can_borrow(&self, progress: &mut Progress, planner: &mut Planner, token: TokenId) -> bool {
        let works = |plan| work::left() > 0 && planner.works_after(progress, token, plan);
        self.borrowed_plans().iter().any(works)
    }

    /// The plans of other tokens by which the last mask admitted some.
    pub fn borrowed_plans(&self) -> &[Plan] {
        &self.run.borrowed_plans
    }
}
