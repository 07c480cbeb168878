//! Turns a recogniser's completions into tokens that are known to finish the text.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::engine::completion::{ClassKind, Completion, LengthBound};
use crate::engine::progress::Progress;
use crate::error::Error;
use crate::support::work;
use crate::vocab::TokenId;

/// Tokens that finish the text, end-of-sequence included.
pub(super) type Plan = Arc<[TokenId]>;

/// The most words of classes and plans that one matcher remembers.
const MOST_WORDS: usize = 1 << 18;
/// The work of a plan, besides that of its bytes.
const PLAN_WORK: usize = 32;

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

/// Works out plans, and keeps that of each class. Once the work meter is spent, only the classes that
/// are known have plans.
pub(super) struct Planner {
    most_bytes: usize,
    /// Whether a stop token is a single byte, so that text can no longer be spelled byte by byte.
    lacks_a_byte: bool,
    /// Whether a stop token is text, so that text may take more tokens than the fewest.
    lacks_text: bool,
    by_class: HashMap<Box<[u32]>, Option<Plan>>,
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
            by_class: HashMap::default(),
            words_kept: 0,
            class: Vec::new(),
            failure: None,
        }
    }

    /// An upper bound on the tokens of the plan after any one token.
    #[inline]
    pub fn bound(&self, progress: &mut Progress) -> Option<usize> {
        let LengthBound { bytes, tokens } = progress.recognizer.completion_bound(progress.state)?;
        (bytes <= self.most_bytes && !self.lacks_a_byte)
            .then(|| if self.lacks_text { bytes } else { tokens } + 1)
    }

    pub fn ran_out_of_work(&self) -> bool {
        self.failure.as_ref().is_some_and(|error| error.limit() == Some("step_work"))
    }

    pub fn plan_here(&mut self, progress: &mut Progress) -> Option<Plan> {
        if progress.drops_space_now() {
            return self.work_out(progress).plan;
        }
        self.search(progress).plan
    }

    /// `None` if `token` is not allowed.
    pub fn plan_after(&mut self, progress: &mut Progress, token: TokenId) -> Option<PlanSearch> {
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
        work::charge(PLAN_WORK + plan.len());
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
        if class_kind == ClassKind::Unknown {
            return PlanSearch { is_particular: true, ..self.work_out(progress) };
        }
        if let Some(plan) = self.by_class.get(self.class.as_slice()) {
            return PlanSearch { plan: plan.clone(), is_particular: false };
        }
        let earlier = self.failure.take();
        let mut search = self.work_out(progress);
        // A step that has run out of work says nothing of the class, or of later steps.
        search.is_particular |= self.ran_out_of_work();
        self.failure = self.failure.take().or(earlier);
        if !search.is_particular {
            if self.words_kept > MOST_WORDS {
                self.by_class.clear();
                self.words_kept = 0;
            }
            self.words_kept += self.class.len() + search.plan.as_ref().map_or(0, |plan| plan.len());
            self.by_class.insert(self.class.as_slice().into(), search.plan.clone());
        }
        search
    }

    fn work_out(&mut self, progress: &mut Progress) -> PlanSearch {
        if work::left() == 0 {
            return PlanSearch { plan: None, is_particular: true };
        }
        let mut completion = Completion::new(self.most_bytes);
        let is_found = progress.recognizer.complete(progress.state, &mut completion);
        work::charge(PLAN_WORK + completion.length());
        // A search that has used up the mask's work may have been cut short.
        let is_particular = completion.is_particular || work::left() == 0;
        if let Err(error) = work::take_failure() {
            self.failure = Some(error);
            return PlanSearch { plan: None, is_particular };
        }
        // A first token that loses its space may have one to lose.
        let leads: &[&[u8]] = if progress.drops_space_now() { &[b"", b" "] } else { &[b""] };
        let plans = leads.iter().filter(|_| is_found).filter_map(|lead| {
            let tokens = spell(progress, lead, &completion)?;
            self.replay(progress, tokens)
        });
        PlanSearch { plan: plans.min_by_key(|plan| plan.len()), is_particular }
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

/// The fewest tokens for `lead`, `completion` and end-of-sequence.
fn spell(progress: &Progress, lead: &[u8], completion: &Completion) -> Option<Vec<TokenId>> {
    let (vocabulary, text) = (&progress.vocabulary, [lead, &completion.text].concat());
    let end = (completion.text.len(), *vocabulary.eos_ids().first()?);
    let (mut tokens, mut start) = (Vec::new(), 0);
    for &(offset, whole) in completion.tokens.iter().chain([&end]) {
        let stretch = &text[start..lead.len() + offset];
        if vocabulary.spell_with(stretch, |token| progress.is_usable(token), &mut tokens)
            < stretch.len()
        {
            return None;
        }
        tokens.push(whole);
        start += stretch.len();
    }
    Some(tokens)
}
