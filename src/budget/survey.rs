//! Finds the tokens of a mask after which no plan fits.
//!
//! Each way of judging settles what it can, and leaves the rest to the next, dearer one:
//!
//! 1. `groups` admits the tokens that stay in a JSON string, if there is room for any of them.
//! 2. `runs` judges the tokens that stay in a text by the classes that they lead to.
//! 3. `groups` judges the other tokens of a JSON text by one of their group.
//! 4. What is left is judged token by token, in the order of the ids, until the work is used up.

use super::groups::Groups;
use super::plans::{Plan, Planner};
use super::runs::{Findings, text_of};
use super::{LAST_ROUND_WORK, PLANNING_WORK};
use crate::engine::progress::Progress;
use crate::support::work;
use crate::vocab::{TokenId, bits};

#[derive(Default)]
pub(super) struct Survey {
    /// For the run that was last looked at. The next step is often in the same class.
    run: Findings,
    run_without_bans: Findings,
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
            if !are_few_left {
                let without_bans = self.judge_run_without_bans(progress, planner, room, mask);
                removed = without_bans.unwrap_or_else(|| {
                    self.run.update(progress, planner, room, mask)
                        && self.run.apply(mask, &mut self.unsettled)
                });
            }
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

    /// Each beginning of a ban is a class of its own, so the grammar alone has far fewer. Its verdicts
    /// hold for all but the tokens after which a ban could stop one of its plans. Says whether it has
    /// cleared any token, or gives `None` if it has settled none.
    fn judge_run_without_bans(
        &mut self,
        progress: &mut Progress,
        planner: &Planner,
        room: usize,
        mask: &mut [u32],
    ) -> Option<bool> {
        let ((mut grammar, hazard), run) = (progress.without_bans()?, &mut self.run_without_bans);
        // The findings may serve a later step, at which the bans allow other tokens.
        let mut allowed = vec![0; mask.len()];
        work::look_ahead(|| grammar.fill(&mut allowed)).ok()?;
        run.update(&mut grammar, &mut planner.fresh(), room, &allowed).then_some(())?;
        let texts = run.fitting_plans.iter().map(|plan| text_of(&progress.vocabulary, plan));
        let mut kept = progress.bans.as_ref()?.hazards_of(hazard, texts)?;
        kept.retain(|&token| bits::get(&self.unsettled, token));
        bits::clear_all(&mut self.unsettled, &kept);
        let removed = run.apply(mask, &mut self.unsettled);
        bits::set_all(&mut self.unsettled, &kept);
        self.run.borrowed_plans.clone_from(&run.borrowed_plans);
        Some(removed)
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
