//! Turns a recogniser's completions into tokens that are known to finish the text.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::Error;
use crate::matcher::{Progress, Run, Stops};
use crate::recognizer::{Completion, Likeness, Recognizer};
use crate::vocab::{TokenId, Trie, Vocabulary};

/// Tokens that finish the text, end-of-sequence included.
pub(super) type Plan = Arc<[TokenId]>;

/// The most words of classes and plans that one matcher remembers.
const MOST_WORDS: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Outlook {
    pub plan: Option<Plan>,
    /// Whether other states of the same class may have other plans.
    pub is_particular: bool,
}

#[derive(Clone, Copy)]
struct Coverage {
    longest_token: usize,
    /// Whether bytes can stand in for tokens in a bound. This leaves out the control characters and
    /// the planes past the third, which real vocabularies lack and real grammars do not require.
    has_common_bytes: bool,
}

impl Coverage {
    fn new(vocabulary: &Vocabulary) -> Self {
        let trie = vocabulary.trie();
        let mut common =
            b"\t\n\r".iter().copied().chain(b' '..=b'~').chain(0x80..=0xbf).chain(0xc2..=0xf0);
        let is_token =
            |byte| trie.child(Trie::ROOT, byte).is_some_and(|at| !trie.own(at).is_empty());
        Coverage {
            longest_token: vocabulary.longest_token(),
            has_common_bytes: common.all(is_token),
        }
    }
}

pub(super) struct Planner {
    has_common_bytes: bool,
    most_bytes: usize,
    by_class: HashMap<Box<[u32]>, Option<Plan>>,
    words_kept: usize,
    class: Vec<u32>,
    /// A completion that passes a limit counts as none, and the error is left here.
    pub passed_limit: Option<Error>,
}

impl Planner {
    pub fn new(vocabulary: &Vocabulary, max_tokens: usize) -> Self {
        let Coverage { longest_token, has_common_bytes } = *vocabulary.table(Coverage::new);
        Planner {
            has_common_bytes,
            most_bytes: max_tokens.saturating_mul(longest_token).min(Completion::MOST_BYTES),
            by_class: HashMap::default(),
            words_kept: 0,
            class: Vec::new(),
            passed_limit: None,
        }
    }

    /// No plan after the next token is longer, even if it is written byte by byte.
    #[inline]
    pub fn bound<R: Recognizer>(&self, progress: &mut Progress<R>) -> Option<usize> {
        let bytes = (self.has_common_bytes && !progress.stops.takes_a_byte)
            .then(|| progress.recognizer.completion_bound(progress.state))??;
        (bytes <= self.most_bytes).then(|| bytes + 1)
    }

    pub fn plan_here<R: Recognizer>(&mut self, progress: &mut Progress<R>) -> Option<Plan> {
        if progress.drops_space_now() {
            return self.work_out(progress).plan;
        }
        self.outlook(progress).plan
    }

    pub fn plan_after<R: Recognizer>(
        &mut self,
        progress: &mut Progress<R>,
        token: TokenId,
    ) -> Outlook {
        let position = progress.earlier.len();
        let outlook = match self.advance(progress, token) {
            true if progress.finished => {
                Outlook { plan: Some(Plan::default()), is_particular: true }
            }
            true => self.outlook(progress),
            false => Outlook { plan: None, is_particular: true },
        };
        progress.keep(position);
        outlook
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
        let outlook = self.work_out(progress);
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
        let mut completion = Completion::new(self.most_bytes);
        let found = progress.recognizer.complete(progress.state, &mut completion);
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
