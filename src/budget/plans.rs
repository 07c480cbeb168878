//! Turns a recogniser's completions into tokens that are known to finish the text.

use std::sync::Arc;

use hashbrown::HashMap;

use super::speller::Speller;
use crate::engine::bans::Hazard;
use crate::engine::completion::{ClassKind, Completion, LengthBound};
use crate::engine::progress::Progress;
use crate::engine::shortcuts::LexemeBound;
use crate::engine::token_groups::ESCAPE_BYTES;
use crate::error::Error;
use crate::support::work;
use crate::vocab::TokenId;

/// Tokens that finish the text, end-of-sequence included.
pub(super) type Plan = Arc<[TokenId]>;

/// The most words of classes and plans that one matcher remembers.
const MOST_WORDS: usize = 1 << 18;
/// The work of a plan, besides that of its bytes.
const PLAN_WORK: usize = 16;
/// The work of reading a token and looking up its class, besides that of their bytes and words.
const TOKEN_WORK: usize = 4;
/// The work of replaying a byte.
const REPLAY_WORK: usize = 2;

/// What the search for a plan has found.
#[derive(Default)]
pub(super) struct PlanSearch {
    pub plan: Option<Plan>,
    /// Whether other states of the same class may have other plans.
    pub is_particular: bool,
}

impl PlanSearch {
    pub fn length(&self) -> Option<usize> {
        self.plan.as_ref().map(|plan| plan.len())
    }
}

/// An upper bound on the plan after any bytes that stay in a lexeme and end between characters.
pub(super) struct PlanBound {
    pub tokens: usize,
    /// As in a [`LexemeBound`].
    pub exceptions: Vec<TokenId>,
    pub hazard: Option<Hazard>,
}

/// The plan of a class.
struct Known {
    plan: Option<Plan>,
    /// What it took to work out.
    work: usize,
    /// The last round that has paid for it.
    round: u64,
}

/// Works out plans, and keeps that of each class.
///
/// A *round* is one allowance of work. It pays for each class that it meets, once, whether or not the
/// plan was known. So a round finds the same plans in a new matcher, a fork and after a rollback.
#[derive(Default)]
pub(super) struct Planner {
    most_bytes: usize,
    /// Whether a stop token is a single byte, so that text can no longer be spelled byte by byte.
    lacks_a_byte: bool,
    /// Whether a stop token is text, so that text may take more tokens than the fewest.
    lacks_text: bool,
    by_class: HashMap<Box<[u32]>, Known>,
    round: u64,
    speller: Speller,
    words_kept: usize,
    class: Vec<u32>,
    /// A completion that passes a limit counts as none, and the error is left here.
    pub failure: Option<Error>,
}

impl Planner {
    pub fn new(progress: &Progress, max_tokens: usize) -> Self {
        let Progress { vocabulary, stops, .. } = progress;
        let mut texts = stops.iter().filter_map(|&token| vocabulary.text(token));
        let longest_token = vocabulary.coverage().longest_token;
        Planner {
            lacks_text: texts.clone().next().is_some(),
            lacks_a_byte: texts.any(|text| text.len() == 1),
            most_bytes: max_tokens.saturating_mul(longest_token).min(Completion::MOST_BYTES),
            ..Planner::default()
        }
    }

    /// A planner for the same request that knows no class.
    pub fn fresh(&self) -> Self {
        let Planner { most_bytes, lacks_a_byte, lacks_text, .. } = *self;
        Planner { most_bytes, lacks_a_byte, lacks_text, ..Planner::default() }
    }

    /// An upper bound on the tokens of the plan after any one token.
    #[inline]
    pub fn bound(&self, progress: &mut Progress) -> Option<usize> {
        let LengthBound { bytes, tokens } = progress.recognizer.completion_bound(progress.state)?;
        (bytes <= self.most_bytes && !self.lacks_a_byte)
            .then(|| if self.lacks_text { bytes } else { tokens } + 1)
    }

    /// Runs a round. Once it has spent `units`, it finds no more plans.
    pub fn with_work<T>(&mut self, units: u64, run: impl FnOnce(&mut Self) -> T) -> T {
        self.round += 1;
        if self.words_kept > MOST_WORDS {
            self.by_class.clear();
            self.words_kept = 0;
        }
        work::apart(units, || run(self))
    }

    /// The bound for the lexeme that is under way after `text`.
    pub fn lexeme_bound(&mut self, progress: &mut Progress, text: &[u8]) -> Option<PlanBound> {
        work::spend(PLAN_WORK).ok()?;
        // The lexeme's bytes are counted as a token each.
        (progress.vocabulary.coverage().has_common_bytes && !self.lacks_a_byte).then_some(())?;
        let recognizer = &mut progress.recognizer;
        let LexemeBound { endings, exceptions, hazard, .. } = work::look_ahead(|| {
            let at = text.iter().try_fold(progress.state, |at, &byte| recognizer.step(at, byte))?;
            recognizer
                .shortcuts()?
                .lexeme_bound(at, self.most_bytes)
                .filter(|_| !work::has_failed())
        })?;
        let mut tokens = 0;
        for (bytes, rest) in endings {
            work::spend(rest.len()).ok()?;
            (bytes.saturating_add(rest.len() + ESCAPE_BYTES) <= self.most_bytes).then_some(())?;
            tokens = tokens.max(bytes + self.speller.count(progress, &rest)? + 1);
        }
        Some(PlanBound { tokens, exceptions, hazard })
    }

    /// The plan that a [`PlanBound`] has counted on for `token`.
    pub fn anchored_plan_after(&mut self, progress: &mut Progress, token: TokenId) -> Option<Plan> {
        let position = progress.position();
        let plan = self.advance(progress, token).then(|| self.work_out(progress, true).plan);
        progress.truncate(position);
        plan?
    }

    pub fn ran_out_of_work(&self) -> bool {
        self.failure.as_ref().is_some_and(|error| error.limit() == Some("step_work"))
    }

    pub fn plan_here(&mut self, progress: &mut Progress) -> Option<Plan> {
        if progress.drops_space_now() {
            return self.work_out(progress, false).plan;
        }
        self.search(progress).plan
    }

    /// `None` if `token` is not allowed, or the work is used up.
    pub fn plan_after(&mut self, progress: &mut Progress, token: TokenId) -> Option<PlanSearch> {
        work::spend(TOKEN_WORK + progress.vocabulary.text(token).map_or(0, <[u8]>::len)).ok()?;
        let position = progress.position();
        let search = self.advance(progress, token).then(|| match progress.is_finished() {
            true => PlanSearch { plan: Some(Plan::default()), is_particular: true },
            false => self.search(progress),
        });
        progress.truncate(position);
        search
    }

    /// Whether `plan` finishes the text after `token`.
    pub fn works_after(&mut self, progress: &mut Progress, token: TokenId, plan: &Plan) -> bool {
        work::charge(PLAN_WORK + 4 * REPLAY_WORK * plan.len());
        let whole = self.replay(progress, [&[token], &**plan].concat());
        whole.is_some_and(|whole| whole.len() > plan.len())
    }

    fn advance(&mut self, progress: &mut Progress, token: TokenId) -> bool {
        let accepted = progress.accept_in_plan(token);
        accepted.map_err(|error| self.failure = Some(error)).unwrap_or(false)
    }

    fn search(&mut self, progress: &mut Progress) -> PlanSearch {
        self.class.clear();
        let class_kind = progress.recognizer.classify(progress.state, &mut self.class);
        work::charge(self.class.len() / 8);
        if class_kind == ClassKind::Unknown {
            return PlanSearch { is_particular: true, ..self.work_out(progress, false) };
        }
        if let Some(known) = self.by_class.get_mut(self.class.as_slice()) {
            if std::mem::replace(&mut known.round, self.round) != self.round {
                work::charge(known.work);
            }
            let is_paid = work::left() > 0;
            return PlanSearch {
                plan: known.plan.clone().filter(|_| is_paid),
                is_particular: !is_paid,
            };
        }
        let (earlier, allowance) = (self.failure.take(), work::left());
        let mut search = self.work_out(progress, false);
        // A step that has run out of work says nothing of the class, or of later steps.
        search.is_particular |= self.ran_out_of_work();
        self.failure = self.failure.take().or(earlier);
        if !search.is_particular {
            self.words_kept += self.class.len() + search.length().unwrap_or(0);
            let (plan, work) = (search.plan.clone(), (allowance - work::left()) as usize);
            let known = Known { plan, work, round: self.round };
            self.by_class.insert(self.class.as_slice().into(), known);
        }
        search
    }

    fn work_out(&mut self, progress: &mut Progress, is_anchored: bool) -> PlanSearch {
        let mut completion = Completion { is_anchored, ..Completion::new(self.most_bytes) };
        let is_found = work::spend(PLAN_WORK).is_ok()
            && progress.recognizer.complete(progress.state, &mut completion);
        work::charge(completion.length());
        let failure = work::take_failure().err();
        // A first token that loses its space may have one to lose.
        let leads: &[&[u8]] = if progress.drops_space_now() { &[b"", b" "] } else { &[b""] };
        let is_usable = is_found && failure.is_none() && work::left() > 0;
        let plans = leads.iter().filter(|_| is_usable).filter_map(|lead| {
            let tokens = self.spell(progress, lead, &completion)?;
            if completion.is_certain && leads.len() == 1 {
                debug_assert!(
                    self.replay(progress, tokens.clone()).is_some() || self.failure.is_some()
                );
                return Some(tokens.into());
            }
            work::charge(REPLAY_WORK * completion.length());
            self.replay(progress, tokens)
        });
        let plan = plans.min_by_key(|plan| plan.len());
        self.failure = failure.or(self.failure.take());
        // A search that has used up the round's work may have been cut short.
        let is_cut = work::left() == 0;
        PlanSearch {
            plan: plan.filter(|_| !is_cut),
            is_particular: completion.is_particular || is_cut,
        }
    }

    /// The fewest tokens for `lead`, `completion` and end-of-sequence.
    fn spell(
        &mut self,
        progress: &Progress,
        lead: &[u8],
        completion: &Completion,
    ) -> Option<Vec<TokenId>> {
        let text = [lead, &completion.text].concat();
        let end = (completion.text.len(), *progress.vocabulary.eos_ids().first()?);
        let (mut tokens, mut start) = (Vec::with_capacity(text.len() / 2 + 1), 0);
        for &(offset, whole) in completion.tokens.iter().chain([&end]) {
            self.speller.spell(progress, &text[start..lead.len() + offset], &mut tokens)?;
            tokens.push(whole);
            start = lead.len() + offset;
        }
        Some(tokens)
    }

    /// `tokens` as far as the one that finishes the text, if they are allowed and one does.
    fn replay(&mut self, progress: &mut Progress, tokens: Vec<TokenId>) -> Option<Plan> {
        let position = progress.position();
        let _ =
            tokens.iter().all(|&token| self.advance(progress, token) && !progress.is_finished());
        let plan = progress.is_finished().then(|| tokens[..progress.position() - position].into());
        progress.truncate(position);
        plan
    }
}
