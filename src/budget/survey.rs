//! Finds the tokens of a mask after which no plan fits.
//!
//! Each way of judging settles what it can, and leaves the rest to the next, dearer one:
//!
//! 1. `groups` admits the tokens that stay in a JSON string, if there is room for any of them.
//! 2. `runs` judges the tokens that stay in a text by the classes that they lead to.
//! 3. `groups` judges the other tokens of a JSON text by one of their group.
//! 4. What is left is judged token by token, in the order of the ids, until the work is used up.

use super::groups::{Groups, Staying};
use super::plans::{Plan, Planner};
use super::runs::Findings;
use super::{LAST_ROUND_WORK, PLANNING_WORK};
use crate::engine::completion::ClassKind;
use crate::engine::progress::Progress;
use crate::support::work;
use crate::vocab::{TokenId, bits};

#[derive(Default)]
pub(super) struct Survey {
    /// For the run that was last looked at. The next step is often in the same class.
    run: Findings,
    run_without_bans: Findings,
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
            let staying = groups.as_ref().map_or(Staying::Many, |groups| {
                planner.with_work(PLANNING_WORK, |planner| {
                    groups.admit_staying(progress, planner, &mut self.unsettled)
                })
            });
            removed = match staying {
                Staying::Few => false,
                Staying::ClearOfBans { but_for } if progress.bans.is_some() => {
                    self.judge_run_without_bans(progress, planner, &but_for, room, mask)
                }
                _ => self.judge_run(progress, planner, room, mask),
            };
        }
        // Far-off budgets trust the bound blindly, so debug builds check it here.
        let bound =
            cfg!(debug_assertions).then(|| work::shared(|| planner.bound(progress))).flatten();
        planner.with_work(LAST_ROUND_WORK, |planner| {
            for token in bits::ones(&self.unsettled) {
                if work::left() == 0 {
                    bits::clear(mask, token);
                    removed = true;
                    continue;
                }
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

    /// Each beginning of a ban is a class of its own, so the grammar alone has far fewer.
    fn judge_run_without_bans(
        &mut self,
        progress: &mut Progress,
        planner: &Planner,
        but_for: &[TokenId],
        room: usize,
        mask: &mut [u32],
    ) -> bool {
        let Some(mut grammar) = progress.without_bans() else { return false };
        let kept =
            Vec::from_iter(but_for.iter().copied().filter(|&it| bits::get(&self.unsettled, it)));
        bits::clear_all(&mut self.unsettled, &kept);
        let mut planner = planner.fresh();
        std::mem::swap(&mut self.run, &mut self.run_without_bans);
        let removed = self.judge_run(&mut grammar, &mut planner, room, mask);
        std::mem::swap(&mut self.run, &mut self.run_without_bans);
        self.run.borrowed_plans = std::mem::take(&mut self.run_without_bans.borrowed_plans);
        bits::set_all(&mut self.unsettled, &kept);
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
