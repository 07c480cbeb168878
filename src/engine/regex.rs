//! Grammars that are one regular language: a regex, or a list of choices.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::Compiled;
use super::bans::JsonStrings;
use super::completion::{ClassKind, Completer, Completion, LengthBound};
use super::masks::TextMasks;
#[cfg(feature = "fuzz")]
use super::proposal::{CutPoint, Proposal, Proposer};
use super::recognizer::{AnyRecognizer, Checkpoints, Recognizer};
use super::shortcuts::Shortcuts;
use crate::automata::regular::{Encoding, Fed, Language, Partial, TextState};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::support::ByteSet;
use crate::syntax::rules::network::Network;
use crate::vocab::{TokenId, Vocabulary};

/// What `precompute` counts against the cache's size for each state that it visits.
const VISIT_BYTES: u64 = 256;

impl Compiled for RegexRecognizer {
    fn recognizer(&self) -> (Box<dyn AnyRecognizer>, JsonStrings) {
        (Checkpoints::new(self.clone()), JsonStrings::None)
    }

    fn precompute(&self) {
        self.clone().visit_states();
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.language.memory_bytes()
    }

    /// Its masks belong to the vocabulary.
    fn can_grow(&self) -> bool {
        false
    }

    fn network(&self) -> Option<Arc<Network>> {
        None
    }
}

#[derive(Clone)]
pub(super) struct RegexRecognizer {
    language: Language,
    start: TextState,
    cache_bytes: usize,
    vocabulary: Vocabulary,
    masks: Arc<TextMasks>,
    /// Found for the first budget.
    bound: Arc<OnceLock<Option<LengthBound>>>,
}

impl Recognizer for RegexRecognizer {
    type State = (TextState, Partial);

    fn start(&mut self) -> Self::State {
        (self.start, Partial::NONE)
    }

    #[inline]
    fn step(&mut self, (state, partial): Self::State, byte: u8) -> Option<Self::State> {
        let language = &self.language;
        match partial.feed_utf8(byte) {
            Fed::Char(c, _) => Some((language.step(state, c)?, Partial::NONE)),
            Fed::Pending(next) => language.allows_partial(state, next).then_some((state, next)),
            Fed::Close | Fed::Invalid => None,
        }
    }

    fn end_token(&mut self, _: Self::State, after: Self::State) -> Self::State {
        after
    }

    fn step_text(&mut self, from: Self::State, _: TokenId, text: &[u8]) -> Option<Self::State> {
        text.iter().try_fold(from, |state, &byte| self.step(state, byte))
    }

    fn step_control(&mut self, _: Self::State, _: TokenId) -> Option<Self::State> {
        None
    }

    fn is_complete(&mut self, (state, partial): Self::State) -> bool {
        partial.is_none() && self.language.is_accepting(state)
    }

    fn next_bytes(&mut self, (state, partial): Self::State) -> ByteSet {
        if partial.is_none() { self.language.next_bytes(state) } else { ByteSet::CONTINUATIONS }
    }

    fn takes_whole_token(&mut self, _: Self::State) -> bool {
        false
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: Self::State, mask: &mut [u32]) {
        self.masks.fill_utf8(&self.vocabulary, &self.language, at, mask);
    }
}

impl Completer for RegexRecognizer {
    fn complete(&mut self, (state, partial): Self::State, out: &mut Completion) -> bool {
        self.language.end_utf8(state, partial, &mut out.text, out.most_bytes).is_some()
    }

    fn completion_bound(&mut self, _: Self::State) -> Option<LengthBound> {
        let bytes = || self.vocabulary.longest_ending(&self.language);
        *self.bound.get_or_init(|| bytes().map(LengthBound::of))
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Self::State>> {
        None
    }

    fn counts_plain_chars(&mut self, (_, partial): Self::State) -> bool {
        partial.is_none() && self.language.bounds_only_length()
    }

    fn classify(&mut self, (state, partial): Self::State, words: &mut Vec<u32>) -> ClassKind {
        words.extend(self.language.position_class(state, partial));
        ClassKind::Exact
    }
}

#[cfg(feature = "fuzz")]
impl Proposer for RegexRecognizer {
    fn propose(&mut self, (state, partial): Self::State, out: &mut Proposal) {
        let room =
            crate::automata::regular::ByteLimits { spare: out.spare(out.due), most: out.room() };
        if partial.is_none()
            && let Some(rest) = self.language.random_completion(state, &mut out.rng, room)
        {
            out.breaks.extend(rest.char_indices().map(|(at, _)| at));
            out.write(rest.as_bytes());
            out.is_last = true;
        }
    }

    fn cut_point(&mut self, (_, partial): Self::State) -> CutPoint {
        if partial.is_none() { CutPoint::BETWEEN_PARTS } else { CutPoint::NEVER }
    }
}

impl RegexRecognizer {
    pub fn new(language: &Language, limits: &Limits, vocabulary: &Vocabulary) -> Result<Self> {
        let none = || Error::new(ErrorKind::Unsatisfiable, "no text matches this regex");
        let (start, masks) = (language.start().ok_or_else(none)?, TextMasks::of(vocabulary));
        masks.prepare(vocabulary, Encoding::Utf8);
        let (language, vocabulary) = (language.clone(), vocabulary.clone());
        let (cache_bytes, bound) = (limits.cache_bytes, Arc::default());
        Ok(RegexRecognizer { language, start, cache_bytes, vocabulary, masks, bound })
    }

    /// Stores the masks of the nearest states, as far as the cache has room.
    fn visit_states(&mut self) {
        let language = self.language.clone();
        let longest = self.vocabulary.longest_token();
        // States with the same key share a mask.
        let key = |(state, partial): (TextState, Partial)| {
            let state = language.canonical(state, longest as u32);
            match language.step_partial(state, partial).filter(|_| !partial.is_none()) {
                Some(after) => (after, None, partial.shape()),
                None => (state, Some(partial), 0),
            }
        };
        let mut mask = vec![0; self.vocabulary.mask_words()];
        let mut seen = FxHashSet::from_iter([key(self.start())]);
        let mut pending = VecDeque::from([self.start()]);
        let end = self.masks.bytes_built().saturating_add(self.cache_bytes as u64);
        while let Some(at) = pending.pop_front()
            && self.masks.bytes_built() + seen.len() as u64 * VISIT_BYTES < end
            && crate::support::cancel::check().is_ok()
        {
            self.fill(at, &mut mask);
            let mut bytes = self.next_bytes(at);
            while let Some(byte) = bytes.pop() {
                pending.extend(self.step(at, byte).filter(|&next| seen.insert(key(next))));
            }
        }
    }
}
