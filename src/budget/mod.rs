//! Finishing a text within a number of tokens.
//!
//! A *plan* is a list of tokens that finishes the text: the recogniser's short completion, spelled
//! in the fewest tokens and checked by replaying them. A token is allowed if a plan fits in the
//! tokens that are left after it. Finding a plan for each token of each mask would be far too slow,
//! so a step is of one of two kinds:
//!
//! - *Far* from the end, the recogniser's upper bound on the completion after any one token is less
//!   than the tokens left. Every token then has a plan that fits, and the mask is not touched.
//! - *Near* the end, the `survey` takes out the tokens whose plans do not fit. States of one
//!   equivalence class share a plan, so it judges most tokens a class at a time.
//!
//! # Invariants
//!
//! - The bound is never below the length of a plan after the next token. So the step after a far
//!   one has a plan that fits. Debug builds check this on every near step.
//! - After a near step the budget holds the plan that admitted the token, and that plan's next
//!   token is always allowed. So no mask is empty, and the text ends in time.
//!
//! # Example
//!
//! Take the regex `a*bb`, a token for each byte, and a budget of 5. No completion is longer than
//! `bb`, so with end-of-sequence the bound is 3.
//!
//! | Text | Tokens left | Step | Mask |
//! | --- | --- | --- | --- |
//! | | 5 | Far, since 3 is less than 5 | `a`, `b` |
//! | `a` | 4 | Far | `a`, `b` |
//! | `aa` | 3 | Near. After `a` the plan has 3 tokens, and only 2 would be left | `b` |

mod classes;
mod plain;
mod plans;
mod runs;
mod survey;

use crate::engine::progress::Progress;
use crate::error::{Error, Result};
use crate::support::work;
use crate::vocab::{TokenId, bits};
use plans::{Plan, Planner};
use survey::Survey;

/// The work on new plans in one mask, at some tenths of a microsecond for a unit. The tokens that need
/// more are left out, so that no step takes seconds.
const PLANNING_WORK: u64 = 1 << 21;

/// A plan, and the position at which it starts.
#[derive(Clone)]
struct Held {
    position: usize,
    plan: Plan,
}

/// What the budget does to the mask at one position.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Effect {
    /// Nothing, since the step is a far one.
    Far,
    /// The step is a near one, whose mask has not been made yet.
    Unchecked,
    Untouched,
    Narrowed,
}

/// The budget of one [`Progress`], which each call is given.
pub(crate) struct Budget {
    max_tokens: usize,
    planner: Planner,
    /// The last is the current one; the others are there for a rollback.
    held: Vec<Held>,
    /// For the current position.
    effect: Option<Effect>,
    /// The first position whose token came from a narrowed mask.
    shaped_at: Option<usize>,
    survey: Survey,
}

impl Budget {
    /// Fails if no plan fits at the start.
    pub fn new(progress: &mut Progress, max_tokens: usize) -> Result<Self> {
        let mut budget = Budget::unplanned(progress, max_tokens);
        if work::step(|| Ok(budget.effect(progress)))? != Effect::Far && budget.held.is_empty() {
            // A stop id that the grammar names can end a plan whose text is too long for the budget.
            let plan = work::step(|| budget.plan_of_any_length(progress))?;
            if plan.len() > max_tokens {
                return Err(Error::over_budget(max_tokens, Some(plan.len())));
            }
            budget.held.push(Held { position: 0, plan });
        }
        Ok(budget)
    }

    fn unplanned(progress: &Progress, max_tokens: usize) -> Self {
        let (held, effect, shaped_at, survey) = Default::default();
        let planner = Planner::new(progress, max_tokens);
        Budget { max_tokens, planner, held, effect, shaped_at, survey }
    }

    pub fn fork(&self, progress: &Progress) -> Self {
        let (held, shaped_at) = (self.held.clone(), self.shaped_at);
        Budget { held, shaped_at, ..Budget::unplanned(progress, self.max_tokens) }
    }

    pub fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// Whether some accepted token came from a narrowed mask.
    pub fn has_shaped(&self) -> bool {
        self.shaped_at.is_some()
    }

    pub fn fill(&mut self, progress: &mut Progress, mask: &mut [u32]) -> Result<()> {
        progress.fill(mask)?;
        match self.effect(progress) {
            Effect::Far | Effect::Untouched => Ok(()),
            Effect::Unchecked | Effect::Narrowed => self.narrow(progress, mask),
        }
    }

    pub fn accept(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        if self.shaped_at.is_none() {
            self.check_mask(progress)?;
        }
        self.accept_on_trial(progress, token)
    }

    /// Accepts a token that is about to be taken back, and so need not be noted as shaped.
    pub fn accept_on_trial(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        if self.effect(progress) != Effect::Far {
            return self.accept_near_end(progress, token);
        }
        self.effect = None;
        progress.accept(token)
    }

    /// Follows a rollback to `position`.
    pub fn truncate(&mut self, position: usize) {
        self.held.truncate(self.held.partition_point(|held| held.position <= position));
        self.shaped_at = self.shaped_at.filter(|&shaped| shaped < position);
        self.effect = None;
    }

    /// For a matcher at its start, whose first token is now read in another way.
    pub fn forget_plans(&mut self) {
        self.held.clear();
        self.effect = None;
    }

    fn tokens_left(&self, progress: &Progress) -> usize {
        self.max_tokens.saturating_sub(progress.position())
    }

    /// What is left of the current plan.
    fn planned(&self, progress: &Progress) -> &[TokenId] {
        let held = self.held.last();
        held.and_then(|held| held.plan.get(progress.position() - held.position..)).unwrap_or(&[])
    }

    #[inline]
    fn effect(&mut self, progress: &mut Progress) -> Effect {
        self.effect.unwrap_or_else(|| {
            let effect = self.look_ahead(progress);
            *self.effect.insert(effect)
        })
    }

    /// Finds whether the step is a far one, and otherwise makes sure of a plan.
    fn look_ahead(&mut self, progress: &mut Progress) -> Effect {
        let (position, left) = (progress.position(), self.tokens_left(progress));
        let has_plan = !self.planned(progress).is_empty();
        if progress.is_finished() || self.planner.bound(progress).is_some_and(|most| most < left) {
            // A token that the bound alone admits need not follow the plan.
            self.held.extend(has_plan.then(|| Held { position, plan: Plan::default() }));
            return Effect::Far;
        }
        if !has_plan
            && let Some(plan) = self.planner.plan_here(progress)
            && plan.len() <= left
        {
            self.held.push(Held { position, plan });
        }
        Effect::Unchecked
    }

    /// For the error that says how many tokens are needed.
    #[cold]
    fn plan_of_any_length(&self, progress: &mut Progress) -> Result<Plan> {
        let mut unbounded = Planner::new(progress, usize::MAX);
        let plan = unbounded.plan_here(progress);
        let none = || Error::over_budget(self.max_tokens, None);
        unbounded.failure.map_or_else(|| plan.ok_or_else(none), Err)
    }

    /// Clears the tokens after which no plan fits.
    fn narrow(&mut self, progress: &mut Progress, mask: &mut [u32]) -> Result<()> {
        let room = self.tokens_left(progress).saturating_sub(1);
        let next = self.planned(progress).first().copied().filter(|&token| bits::get(mask, token));
        bits::clear_all(mask, next.as_slice());
        let narrow = || self.survey.narrow(progress, &mut self.planner, room, mask);
        let narrowed = work::apart(PLANNING_WORK, narrow);
        bits::set_all(mask, next.as_slice());
        self.effect = Some(if narrowed { Effect::Narrowed } else { Effect::Untouched });
        if bits::is_empty(mask) {
            let needed = progress.position() + self.plan_of_any_length(progress)?.len();
            return Err(Error::over_budget(self.max_tokens, Some(needed)));
        }
        Ok(())
    }

    /// Works out what the budget does to the mask here, if no caller has asked for it.
    fn check_mask(&mut self, progress: &mut Progress) -> Result<()> {
        if self.effect(progress) == Effect::Unchecked {
            self.fill(progress, &mut vec![0; progress.vocabulary.mask_words()])?;
        }
        Ok(())
    }

    /// The plan of another token by which the mask may have admitted this one.
    fn borrow_plan(&mut self, progress: &mut Progress, token: TokenId) -> Result<Option<Plan>> {
        self.check_mask(progress)?;
        let left = self.tokens_left(progress);
        let mut plans = self.survey.borrowed_plans().iter().filter(|plan| plan.len() < left);
        Ok(plans.find(|plan| self.planner.works_after(progress, token, plan)).cloned())
    }

    fn accept_near_end(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        let planned = self.planned(progress);
        let follows_plan = planned.first() == Some(&token);
        // Another plan replaces the current one only if it is shorter.
        let to_beat = if follows_plan { planned.len() - 1 } else { self.tokens_left(progress) };
        self.planner.failure = None;
        let search = self.planner.plan_after(progress, token).unwrap_or_default();
        let ran_out = self.planner.ran_out_of_work();
        let failure = self.planner.failure.take().filter(|_| ran_out);
        let mut plan = search.plan.filter(|plan| plan.len() < to_beat);
        if plan.is_none() && !follows_plan && search.is_particular {
            plan = self.borrow_plan(progress, token)?;
        }
        if plan.is_none() && !follows_plan {
            // A mask that found more already expanded may have had the token, so say why it fails.
            return failure.map_or(Ok(false), Err);
        }
        if !progress.accept(token)? {
            return Ok(false);
        }
        let position = progress.position();
        self.held.extend(plan.map(|plan| Held { position, plan }));
        if self.effect.take() == Some(Effect::Narrowed) {
            self.shaped_at.get_or_insert(position - 1);
        }
        debug_assert!(self.planned(progress).len() <= self.tokens_left(progress));
        Ok(true)
    }
}
