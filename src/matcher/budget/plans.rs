//! Turns a recogniser's completions into tokens that are known to finish the text.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::Error;
use crate::matcher::{Progress, Run, Stops};
use crate::recognizer::{Ceiling, Completion, Likeness, Recognizer};
use crate::vocab::{TokenId, Vocabulary};

/// Tokens that finish the text, end-of-sequence included.
pub(super) type Plan = Arc<[TokenId]>;

/// The most words of classes and plans that one matcher remembers.
const MOST_WORDS: usize = 1 << 18;
/// The work of a plan, besides that of its bytes.
const PLAN_WORK: usize = 32;

#[derive(Default)]
pub(super) struct Outlook {
    pub plan: Option<Plan>,
    /// Whether other states of the same class may have other plans.
    pub is_particular: bool,
}

impl Outlook {
    pub fn length(&self) -> Option<usize> {
        self.plan.as_ref().map(|plan| plan.len())
    }
}

pub(super) struct Planner {
    most_bytes: usize,
    /// Once this is used up, only the classes that are known have plans.
    pub work_left: usize,
    by_class: HashMap<Box<[u32]>, Option<Plan>>,
    words_kept: usize,
    class: Vec<u32>,
    /// A completion that passes a limit counts as none, and the error is left here.
    pub passed_limit: Option<Error>,
}

impl Planner {
    pub fn new(vocabulary: &Vocabulary, max_tokens: usize) -> Self {
        let longest_token = vocabulary.coverage().longest_token;
        Planner {
            work_left: usize::MAX,
            most_bytes: max_tokens.saturating_mul(longest_token).min(Completion::MOST_BYTES),
            by_class: HashMap::default(),
            words_kept: 0,
            class: Vec::new(),
            passed_limit: None,
        }
    }

    /// No plan after the next token is longer.
    #[inline]
    pub fn bound<R: Recognizer>(&self, progress: &mut Progress<R>) -> Option<usize> {
        let Progress { recognizer, state, stops, .. } = progress;
        let Ceiling { bytes, tokens } = recognizer.completion_bound(*state)?;
        (bytes <= self.most_bytes && !stops.takes_a_byte)
            .then(|| if stops.takes_text { bytes } else { tokens } + 1)
    }

    pub fn ran_out_of_work(&self) -> bool {
        self.passed_limit.as_ref().is_some_and(|error| error.limit() == Some("step_work"))
    }

    pub fn plan_here<R: Recognizer>(&mut self, progress: &mut Progress<R>) -> Option<Plan> {
        if progress.drops_space_now() {
            return self.work_out(progress).plan;
        }
        self.outlook(progress).plan
    }

    /// `None` if `token` is not allowed.
    pub fn plan_after<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        token: TokenId,
    ) -> Option<Outlook> {
        let position = progress.earlier.len();
        let outlook = self.advance(progress, token).then(|| match progress.finished {
            true => Outlook { plan: Some(Plan::default()), is_particular: true },
            false => self.outlook(progress),
        });
        progress.keep(position);
        outlook
    }

    /// Whether `plan` finishes the text after `token`.
    pub fn works_after<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        token: TokenId,
        plan: &Plan,
    ) -> bool {
        self.spend(PLAN_WORK + plan.len());
        let whole = self.replay(progress, [&[token], &**plan].concat());
        whole.is_some_and(|whole| whole.len() > plan.len())
    }

    fn spend(&mut self, work: usize) {
        self.work_left = self.work_left.saturating_sub(work);
    }

    fn advance<R: Recognizer>(&mut self, progress: &mut Progress<R>, token: TokenId) -> bool {
        let accepted = progress.accept_token(token);
        accepted.map_err(|error| self.passed_limit = Some(error)).unwrap_or(false)
    }

    fn outlook<R: Recognizer>(&mut self, progress: &mut Progress<R>) -> Outlook {
        self.class.clear();
        let likeness = progress.recognizer.classify(progress.state, &mut self.class);
        if likeness == Likeness::Unknown {
            return Outlook { is_particular: true, ..self.work_out(progress) };
        }
        if let Some(plan) = self.by_class.get(self.class.as_slice()) {
            return Outlook { plan: plan.clone(), is_particular: false };
        }
        let earlier = self.passed_limit.take();
        let mut outlook = self.work_out(progress);
        // A step that has run out of work says nothing of the class, or of later steps.
        outlook.is_particular |= self.ran_out_of_work();
        self.passed_limit = self.passed_limit.take().or(earlier);
        if !outlook.is_particular {
            if self.words_kept > MOST_WORDS {
                self.by_class.clear();
                self.words_kept = 0;
            }
            self.words_kept +=
                self.class.len() + outlook.plan.as_ref().map_or(0, |plan| plan.len());
            self.by_class.insert(self.class.as_slice().into(), outlook.plan.clone());
        }
        outlook
    }

    fn work_out<R: Recognizer>(&mut self, progress: &mut Progress<R>) -> Outlook {
        if self.work_left == 0 {
            return Outlook { plan: None, is_particular: true };
        }
        let mut completion = Completion::new(self.most_bytes);
        let found = progress.recognizer.complete(progress.state, &mut completion);
        self.spend(PLAN_WORK + completion.work + completion.length());
        if let Some(error) = progress.recognizer.take_error() {
            self.passed_limit = Some(error);
            return Outlook::default();
        }
        // A first token that loses its space may have one to lose.
        let leads: &[&[u8]] = if progress.drops_space_now() { &[b"", b" "] } else { &[b""] };
        let plans = leads.iter().filter_map(|lead| {
            found?;
            let tokens = spell(&progress.vocabulary, &progress.stops, lead, &completion)?;
            self.replay(progress, tokens)
        });
        Outlook {
            plan: plans.min_by_key(|plan| plan.len()),
            is_particular: completion.is_particular,
        }
    }

    /// `tokens` as far as the one that finishes the text, if they are allowed and one does.
    fn replay<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        tokens: Vec<TokenId>,
    ) -> Option<Plan> {
        let position = progress.earlier.len();
        let _ = tokens.iter().all(|&token| self.advance(progress, token) && !progress.finished);
        let plan = progress.finished.then(|| tokens[..progress.earlier.len() - position].into());
        progress.keep(position);
        plan
    }
}

/// The fewest tokens for `lead`, `completion` and end-of-sequence.
fn spell(
    vocabulary: &Vocabulary,
    stops: &Stops,
    lead: &[u8],
    completion: &Completion,
) -> Option<Vec<TokenId>> {
    let text = [lead, &completion.text].concat();
    let end = (completion.text.len(), *vocabulary.eos_ids().first()?);
    let (mut tokens, mut start) = (Vec::new(), 0);
    for &(offset, whole) in completion.tokens.iter().chain([&end]) {
        let stretch = &text[start..lead.len() + offset];
        if vocabulary.spell_with(stretch, |token| !stops.contains(token), &mut tokens)
            < stretch.len()
        {
            return None;
        }
        tokens.push(whole);
        start += stretch.len();
    }
    Some(tokens)
}
