//! Finds the tokens of a mask after which no plan fits.
//!
//! Inside a string or free text most of the vocabulary is allowed, and `runs` judges it class by class.
//! The few tokens that this leaves unsettled are judged one by one, and so are those of any other place.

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
        self.class.clear();
        let class_kind = progress.recognizer.classify(progress.state, &mut self.class);
        let mut removed = 0;
        if class_kind >= ClassKind::Coarse && !progress.drops_space_now() {
            if !self.run.hold_for(&self.class, room) {
                self.run.find(progress, planner, (&self.class, class_kind), room, &self.unsettled);
            }
            let verdicts = self.run.unsettled.iter().zip(&self.run.too_long);
            for ((word, open), (unsettled, too_long)) in
                mask.iter_mut().zip(&mut self.unsettled).zip(verdicts)
            {
                let cleared = *open & too_long & !unsettled;
                (*word, *open, removed) = (*word & !cleared, *open & unsettled, removed | cleared);
            }
        }
        // Far-off budgets trust the bound blindly, so debug builds check it here.
        let bound =
            cfg!(debug_assertions).then(|| work::shared(|| planner.bound(progress))).flatten();
        for token in bits::ones(&self.unsettled) {
            let search = planner.plan_after(progress, token).unwrap_or_default();
            let length = search.length();
            debug_assert!(length.zip(bound).is_none_or(|(length, bound)| length <= bound));
            let fits = length.is_some_and(|length| length <= room)
                || search.is_particular && self.can_borrow(progress, planner, token);
            if !fits {
                bits::clear(mask, token);
                removed = 1;
            }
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
