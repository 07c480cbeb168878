//! A matcher that finishes within a number of tokens.
//!
//! Far from the end, the recogniser's bound shows that a completion fits after any token, and
//! nothing else is done. Nearer, a token stays in the mask only if a *plan* fits after it: the tokens
//! of a completion, checked by replaying them. The matcher holds the plan that admitted the last
//! token, and that plan's next token is always allowed.

mod classes;
mod plain;
mod plans;
mod runs;
mod survey;

use super::{Matcher, Progress, Run, Stops};
use crate::bans::Bans;
use crate::error::{Error, ErrorKind, Result};
use crate::mask::bits;
use crate::recognizer::Recognizer;
use crate::vocab::{TokenId, Vocabulary};
use plans::{Plan, Planner};
use survey::Survey;

impl Matcher {
    /// Makes the output complete and valid within `tokens` tokens, end-of-sequence included. Call it
    /// before any token is accepted.
    ///
    /// A token stays allowed while a short completion still fits after it. If none fits at the
    /// start, the error is of kind [`Budget`](ErrorKind::Budget), and
    /// [`needed_tokens`](Error::needed_tokens) is the smallest budget that is accepted.
    pub fn max_tokens(self, tokens: usize) -> Result<Self> {
        if self.accepted_tokens() > 0 {
            let cause = "max_tokens must be set before any token is accepted";
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        self.0.with_budget(tokens).map(Matcher)
    }

    /// Whether some accepted token was chosen from a mask that the budget had narrowed.
    pub fn budget_shaped(&self) -> bool {
        self.0.budget_shaped()
    }
}

/// A plan, and the position at which it starts.
#[derive(Clone)]
struct Held {
    position: usize,
    plan: Plan,
}

/// What the budget does to the mask at one position.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Effect {
    /// The recogniser's bound leaves room after any token.
    FarOff,
    Unchecked,
    Untouched,
    Narrowed,
}

pub(super) struct Budgeted<R: Recognizer> {
    progress: Progress<R>,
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

impl<R: Recognizer> Budgeted<R> {
    pub fn new(progress: Progress<R>, max_tokens: usize) -> Result<Self> {
        let mut budgeted = Budgeted {
            planner: Planner::new(&progress.vocabulary, max_tokens),
            progress,
            max_tokens,
            held: Vec::new(),
            effect: None,
            shaped_at: None,
            survey: Survey::default(),
        };
        if budgeted.effect() != Effect::FarOff && budgeted.held.is_empty() {
            // A stop id that the grammar names can end a plan whose text is too long for the budget.
            let plan = budgeted.plan_of_any_length()?;
            if plan.len() > max_tokens {
                return Err(Error::over_budget(max_tokens, Some(plan.len())));
            }
            budgeted.held.push(Held { position: 0, plan });
        }
        Ok(budgeted)
    }

    fn position(&self) -> usize {
        self.progress.earlier.len()
    }

    fn tokens_left(&self) -> usize {
        self.max_tokens.saturating_sub(self.position())
    }

    /// What is left of the current plan.
    fn planned(&self) -> &[TokenId] {
        let rest =
            self.held.last().and_then(|held| held.plan.get(self.position() - held.position..));
        rest.unwrap_or_default()
    }

    #[inline]
    fn effect(&mut self) -> Effect {
        self.effect.unwrap_or_else(|| {
            let effect = self.look_ahead();
            *self.effect.insert(effect)
        })
    }

    fn look_ahead(&mut self) -> Effect {
        let left = self.tokens_left();
        if self.progress.finished
            || self.planner.bound(&mut self.progress).is_some_and(|most| most < left)
        {
            self.forget_plan();
            return Effect::FarOff;
        }
        if self.planned().is_empty()
            && let Some(plan) = self.planner.plan_here(&mut self.progress)
            && plan.len() <= self.tokens_left()
        {
            self.held.push(Held { position: self.position(), plan });
        }
        Effect::Unchecked
    }

    /// A token that was admitted by the bound alone need not follow the plan.
    fn forget_plan(&mut self) {
        if !self.planned().is_empty() {
            self.held.push(Held { position: self.position(), plan: Plan::default() });
        }
    }

    #[cold]
    fn plan_of_any_length(&mut self) -> Result<Plan> {
        let mut unbounded = Planner::new(&self.progress.vocabulary, usize::MAX);
        let plan = unbounded.plan_here(&mut self.progress);
        let none = || Error::over_budget(self.max_tokens, None);
        unbounded.passed_limit.map_or_else(|| plan.ok_or_else(none), Err)
    }

    /// Clears the tokens after which no plan fits.
    fn narrow(&mut self, mask: &mut [u32]) -> Result<()> {
        let (room, next) = (self.tokens_left().saturating_sub(1), self.planned().first().copied());
        let next = next.filter(|&token| bits::get(mask, token));
        next.into_iter().for_each(|token| bits::clear(mask, token));
        let narrowed = self.survey.narrow(&mut self.progress, &mut self.planner, room, mask);
        next.into_iter().for_each(|token| bits::set(mask, token));
        self.effect = Some(if narrowed { Effect::Narrowed } else { Effect::Untouched });
        if next.is_none() && bits::ones(mask).next().is_none() {
            let needed = self.position() + self.plan_of_any_length()?.len();
            return Err(Error::over_budget(self.max_tokens, Some(needed)));
        }
        Ok(())
    }

    /// Works out what the budget does to the mask here, if no caller has asked for it.
    fn check_mask(&mut self) -> Result<()> {
        if self.effect() == Effect::Unchecked {
            self.fill_mask(&mut vec![0; self.progress.vocabulary.mask_words()])?;
        }
        Ok(())
    }

    /// The plan of another token by which the mask may have admitted this one.
    fn borrow_plan(&mut self, token: TokenId) -> Result<Option<Plan>> {
        self.check_mask()?;
        let left = self.tokens_left();
        let mut plans = self.survey.borrowed_plans().iter().filter(|plan| plan.len() < left);
        Ok(plans.find(|plan| self.planner.works_after(&mut self.progress, token, plan)).cloned())
    }

    fn step_near_end(&mut self, token: TokenId) -> Result<bool> {
        let follows_plan = self.planned().first() == Some(&token);
        // Another plan replaces the current one only if it is shorter.
        let to_beat = if follows_plan { self.planned().len() - 1 } else { self.tokens_left() };
        self.planner.passed_limit = None;
        let outlook = self.planner.plan_after(&mut self.progress, token).unwrap_or_default();
        let ran_out = self.planner.ran_out_of_work();
        let passed_limit = self.planner.passed_limit.take().filter(|_| ran_out);
        let mut plan = outlook.plan.filter(|plan| plan.len() < to_beat);
        if plan.is_none() && !follows_plan && outlook.is_particular {
            plan = self.borrow_plan(token)?;
        }
        if plan.is_none() && !follows_plan {
            // A mask that found more already expanded may have had the token, so say why it fails.
            return passed_limit.map_or(Ok(false), Err);
        }
        if !self.progress.accept_token(token)? {
            return Ok(false);
        }
        let position = self.position();
        self.held.extend(plan.map(|plan| Held { position, plan }));
        if self.effect.take() == Some(Effect::Narrowed) {
            self.shaped_at.get_or_insert(position - 1);
        }
        Ok(true)
    }
}

impl<R: Recognizer> Run for Budgeted<R> {
    fn fill_mask(&mut self, mask: &mut [u32]) -> Result<()> {
        self.progress.fill_mask(mask)?;
        match self.effect() {
            Effect::FarOff | Effect::Untouched => Ok(()),
            _ => self.narrow(&mut mask[..self.progress.vocabulary.mask_words()]),
        }
    }

    fn accept_token(&mut self, token: TokenId) -> Result<bool> {
        if self.shaped_at.is_none() {
            self.check_mask()?;
        }
        self.try_token(token)
    }

    fn try_token(&mut self, token: TokenId) -> Result<bool> {
        if self.effect() != Effect::FarOff {
            return self.step_near_end(token);
        }
        self.effect = None;
        self.progress.accept_token(token)
    }

    fn keep(&mut self, tokens: usize) {
        if tokens < self.position() {
            self.progress.keep(tokens);
            self.held.truncate(self.held.partition_point(|held| held.position <= tokens));
            self.shaped_at = self.shaped_at.filter(|&position| position < tokens);
            self.effect = None;
        }
    }

    fn drop_leading_space(&mut self, drop: bool) {
        self.progress.drop_leading_space(drop);
        if self.position() == 0 {
            self.held.clear();
            self.effect = None;
        }
    }

    fn fork(&self) -> Box<dyn Run> {
        Box::new(Budgeted {
            progress: self.progress.clone(),
            planner: Planner::new(&self.progress.vocabulary, self.max_tokens),
            held: self.held.clone(),
            // Without the survey, the mask has to be worked out again.
            survey: Survey::default(),
            effect: None,
            ..*self
        })
    }

    fn with_budget(self: Box<Self>, tokens: usize) -> Result<Box<dyn Run>> {
        Ok(Box::new(Budgeted::new(self.progress, tokens)?))
    }

    fn with_bans(self: Box<Self>, bans: &Bans) -> Result<Box<dyn Run>> {
        self.progress.ban(bans)?.with_budget(self.max_tokens)
    }

    fn with_stops(self: Box<Self>, stops: Stops) -> Result<Box<dyn Run>> {
        Box::new(Progress { stops, ..self.progress }).with_budget(self.max_tokens)
    }

    fn budget_shaped(&self) -> bool {
        self.shaped_at.is_some()
    }

    fn forced_bytes(&mut self) -> Result<Vec<u8>> {
        self.progress.forced_bytes()
    }

    fn forced_tokens(&mut self) -> Result<Vec<TokenId>> {
        self.progress.forced_tokens()
    }

    fn is_complete(&mut self) -> bool {
        self.progress.is_complete()
    }

    fn is_finished(&self) -> bool {
        self.progress.finished
    }

    fn accepted_tokens(&self) -> usize {
        self.position()
    }

    fn vocabulary(&self) -> &Vocabulary {
        &self.progress.vocabulary
    }

    fn precompute(&mut self) -> Result<()> {
        self.progress.precompute()
    }
}
