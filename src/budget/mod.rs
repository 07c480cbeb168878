//! Finishing a text within a number of tokens.
//!
//! A *plan* is a list of tokens that finishes the text: the recogniser's short completion, spelled
//! in the fewest tokens and, unless it is certain, checked by replaying them. A token is allowed if a plan fits in the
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
//! - A near step accepts exactly the tokens of its mask. That does not depend on what is cached, unless
//!   the solver passes `step_work` in a shape that no request has visited.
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
mod groups;
mod plans;
mod rows;
mod runs;
mod speller;
mod survey;

use crate::engine::bans::Bans;
use crate::engine::progress::Progress;
use crate::error::{Error, Result};
use crate::support::work;
use crate::vocab::{TokenId, bits};
use plans::{Plan, Planner};
use survey::Survey;

/// The work of one round of planning, at about a twentieth of a microsecond for a unit. A mask takes
/// three rounds at most, and leaves out the tokens that would need more.
const PLANNING_WORK: u64 = 1 << 17;
/// That of the last round, in which tokens are judged one by one.
const LAST_ROUND_WORK: u64 = 1 << 19;
/// The work on a plan that the budget cannot do without, which is about that of a compile.
const NEEDED_WORK: u64 = 1 << 24;
/// The work on the plan of an accepted token, which a round has found before in one of three ways.
const ACCEPTING_WORK: u64 = 4 * LAST_ROUND_WORK;

/// A plan, and the position at which it starts.
#[derive(Clone)]
struct Held {
    position: usize,
    plan: Plan,
}

/// The mask of a near step.
#[derive(Default)]
struct NearMask {
    /// `None` once it no longer holds.
    position: Option<usize>,
    words: Vec<u32>,
    /// Whether the budget has taken tokens out of it.
    is_narrowed: bool,
    /// The limit that kept some tokens' plans from being found.
    failure: Option<Error>,
}

/// The budget of one [`Progress`], which each call is given.
pub(crate) struct Budget {
    max_tokens: usize,
    planner: Planner,
    /// The last is the current one; the others are there for a rollback.
    held: Vec<Held>,
    /// Whether the step at the current position is a far one, once that is known.
    is_far: Option<bool>,
    /// The latest one. It is what decides whether a token is accepted.
    near: NearMask,
    /// The first position whose token came from a narrowed mask.
    shaped_at: Option<usize>,
    survey: Survey,
}

impl Budget {
    /// Fails if no plan fits at the start.
    pub fn new(progress: &mut Progress, max_tokens: usize) -> Result<Self> {
        let mut budget = Budget::unplanned(progress, max_tokens);
        if progress.recognizer.shortcuts().is_some() {
            progress.bans.iter().for_each(Bans::prepare_hazards);
        }
        work::preparation(|| {
            if !budget.is_far(progress) && budget.held.is_empty() {
                // A stop id that the grammar names can end a plan whose text is too long for the budget.
                let plan = budget.plan_of_any_length(progress)?;
                if plan.len() > max_tokens {
                    return Err(Error::over_budget(max_tokens, Some(plan.len())));
                }
                budget.held.push(Held { position: 0, plan });
            }
            Ok(())
        })?;
        Ok(budget)
    }

    fn unplanned(progress: &Progress, max_tokens: usize) -> Self {
        let (held, is_far, near, shaped_at, survey) = Default::default();
        let planner = Planner::new(progress, max_tokens);
        Budget { max_tokens, planner, held, is_far, near, shaped_at, survey }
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
        if self.is_far(progress) {
            return progress.fill(mask);
        }
        mask.copy_from_slice(&self.near_mask(progress)?.words);
        Ok(())
    }

    pub fn accept(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        let position = progress.position();
        let shapes = self.shaped_at.is_none()
            && !self.is_far(progress)
            && self.near_mask(progress)?.is_narrowed;
        let is_accepted = self.accept_on_trial(progress, token)?;
        self.shaped_at = self.shaped_at.or((shapes && is_accepted).then_some(position));
        Ok(is_accepted)
    }

    /// Accepts a token that is about to be taken back, and so need not be noted as shaped.
    pub fn accept_on_trial(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        let is_accepted = match self.is_far(progress) {
            true => progress.accept(token)?,
            false => self.accept_near_end(progress, token)?,
        };
        self.is_far = self.is_far.filter(|_| !is_accepted);
        Ok(is_accepted)
    }

    /// Follows a rollback to `position`.
    pub fn truncate(&mut self, position: usize) {
        self.held.truncate(self.held.partition_point(|held| held.position <= position));
        self.shaped_at = self.shaped_at.filter(|&shaped| shaped < position);
        self.near.position = self.near.position.filter(|&near| near <= position);
        self.is_far = None;
    }

    /// For a matcher at its start, whose first token is now read in another way.
    pub fn forget_plans(&mut self) {
        self.held.clear();
        (self.is_far, self.near.position) = (None, None);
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
    fn is_far(&mut self, progress: &mut Progress) -> bool {
        self.is_far.unwrap_or_else(|| {
            let is_far = self.look_ahead(progress);
            *self.is_far.insert(is_far)
        })
    }

    /// Finds whether the step is a far one, and otherwise makes sure of a plan.
    fn look_ahead(&mut self, progress: &mut Progress) -> bool {
        let (position, left) = (progress.position(), self.tokens_left(progress));
        let has_plan = !self.planned(progress).is_empty();
        if progress.is_finished() || self.planner.bound(progress).is_some_and(|most| most < left) {
            // A token that the bound alone admits need not follow the plan.
            self.held.extend(has_plan.then(|| Held { position, plan: Plan::default() }));
            return true;
        }
        if !has_plan
            && let Some(plan) = self.planner.with_work(NEEDED_WORK, |it| it.plan_here(progress))
            && plan.len() <= left
        {
            self.held.push(Held { position, plan });
        }
        false
    }

    /// For the error that says how many tokens are needed.
    #[cold]
    fn plan_of_any_length(&self, progress: &mut Progress) -> Result<Plan> {
        let mut unbounded = Planner::new(progress, usize::MAX);
        let plan = unbounded.with_work(NEEDED_WORK, |it| it.plan_here(progress));
        let none = || Error::over_budget(self.max_tokens, None);
        unbounded.failure.map_or_else(|| plan.ok_or_else(none), Err)
    }

    /// The grammar's mask, less the tokens after which no plan fits.
    fn near_mask(&mut self, progress: &mut Progress) -> Result<&NearMask> {
        if self.near.position == Some(progress.position()) {
            return Ok(&self.near);
        }
        let (room, next) = (self.tokens_left(progress).saturating_sub(1), self.planned(progress));
        let next = next.first().copied();
        let NearMask { position, words: mask, is_narrowed, failure } = &mut self.near;
        *position = None;
        mask.resize(progress.vocabulary.mask_words(), 0);
        progress.fill(mask)?;
        let next = next.filter(|&token| bits::get(mask, token));
        bits::clear_all(mask, next.as_slice());
        self.planner.failure = None;
        *is_narrowed = self.survey.narrow(progress, &mut self.planner, room, mask);
        let ran_out = self.planner.ran_out_of_work();
        *failure = self.planner.failure.take().filter(|_| ran_out);
        bits::set_all(mask, next.as_slice());
        if bits::is_empty(mask) {
            let needed = progress.position() + self.plan_of_any_length(progress)?.len();
            return Err(Error::over_budget(self.max_tokens, Some(needed)));
        }
        *position = Some(progress.position());
        Ok(&self.near)
    }

    /// A plan that fits after a token of the near mask, found in the way that admitted the token.
    fn plan_for(&mut self, progress: &mut Progress, token: TokenId) -> Option<Plan> {
        let left = self.tokens_left(progress);
        let fits = |plan: &Plan| plan.len() < left;
        self.planner.with_work(ACCEPTING_WORK, |planner| {
            let own = planner.plan_after(progress, token)?.plan.filter(fits);
            let mut borrowed = self.survey.borrowed_plans().iter().filter(|plan| fits(plan));
            own.or_else(|| planner.anchored_plan_after(progress, token).filter(fits))
                .or_else(|| borrowed.find(|it| planner.works_after(progress, token, it)).cloned())
        })
    }

    fn accept_near_end(&mut self, progress: &mut Progress, token: TokenId) -> Result<bool> {
        let plan = if let [next, rest @ ..] = self.planned(progress)
            && *next == token
        {
            // Another plan replaces the current one only if it is shorter.
            let to_beat = rest.len();
            let search = self.planner.with_work(PLANNING_WORK, |it| it.plan_after(progress, token));
            search.and_then(|search| search.plan).filter(|plan| plan.len() < to_beat)
        } else {
            let near = self.near_mask(progress)?;
            if !bits::get(&near.words, token) {
                // A mask that found more already expanded may have had the token, so say why it fails.
                return near.failure.clone().map_or(Ok(false), Err);
            }
            self.planner.failure = None;
            let plan = self.plan_for(progress, token);
            let none = || Error::over_budget(self.max_tokens, None);
            Some(plan.ok_or_else(|| self.planner.failure.take().unwrap_or_else(none))?)
        };
        if !progress.accept(token)? {
            return Ok(false);
        }
        self.held.extend(plan.map(|plan| Held { position: progress.position(), plan }));
        debug_assert!(self.planned(progress).len() <= self.tokens_left(progress));
        Ok(true)
    }
}
