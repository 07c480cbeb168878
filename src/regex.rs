//! Grammars that are one regular language: a regex, or a list of choices.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use crate::bans::JsonStrings;
use crate::compiled::{Compiled, CompiledGrammar, Source};
use crate::completion::{Ceiling, Completer, Completion, Likeness};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::mask::{Encoding, TextMasks};
use crate::matcher::Matcher;
use crate::proposal::{Proposal, Proposer, Seam};
use crate::recognizer::Checkpoints;
use crate::recognizer::Recognizer;
use crate::regular::{Fed, Language, Partial, Room, TextState};
use crate::vocab::{ByteSet, TokenId, Vocabulary};

/// What `precompute` counts against the cache's size for each state that it visits.
const VISIT_BYTES: u64 = 256;

#[derive(Clone)]
pub(crate) struct RegexSource {
    language: Language,
    start: TextState,
    limits: Limits,
}

impl RegexSource {
    pub fn from_regex(regex: &str, limits: &Limits) -> Result<Self> {
        limits.check_grammar_bytes(regex.len())?;
        Self::new(Language::from_regex(regex, limits)?, limits, "no text matches this regex")
    }

    pub fn from_choices(choices: &[&str], limits: &Limits) -> Result<Self> {
        limits.check_grammar_bytes(choices.iter().map(|choice| choice.len()).sum())?;
        let language = Language::from_literals(choices.iter().copied(), limits)?;
        Self::new(language, limits, "the list of choices is empty")
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    pub fn new(language: Language, limits: &Limits, if_empty: &str) -> Result<Self> {
        let start =
            language.start().ok_or_else(|| Error::new(ErrorKind::Unsatisfiable, if_empty))?;
        Ok(RegexSource { language, start, limits: limits.clone() })
    }
}

impl Source for RegexSource {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn compile(&self, vocabulary: &Vocabulary) -> Result<CompiledGrammar> {
        let masks = TextMasks::of(vocabulary);
        masks.prepare(vocabulary, Encoding::Utf8);
        let recognizer = RegexRecognizer {
            source: self.clone(),
            vocabulary: vocabulary.clone(),
            masks,
            ceiling: Arc::default(),
        };
        Ok(CompiledGrammar::new(recognizer, vocabulary))
    }
}

impl Compiled for RegexRecognizer {
    fn matcher(&self) -> Matcher {
        Matcher::new(Checkpoints::new(self.clone()), self.vocabulary.clone(), JsonStrings::None)
    }

    fn precompute(&self) -> Result<()> {
        crate::work::compile(&self.source.limits, || Ok(self.clone().visit_states()))
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.source.language.memory_bytes()
    }

    /// Its masks belong to the vocabulary.
    fn can_grow(&self) -> bool {
        false
    }
}

#[derive(Clone)]
struct RegexRecognizer {
    source: RegexSource,
    vocabulary: Vocabulary,
    masks: Arc<TextMasks>,
    /// Found for the first budget.
    ceiling: Arc<OnceLock<Option<Ceiling>>>,
}

impl Recognizer for RegexRecognizer {
    type State = (TextState, Partial);

    fn start(&mut self) -> Self::State {
        (self.source.start, Partial::NONE)
    }

    #[inline]
    fn step(&mut self, (state, partial): Self::State, byte: u8) -> Option<Self::State> {
        let language = &self.source.language;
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
        partial.is_none() && self.source.language.is_accepting(state)
    }

    fn next_bytes(&mut self, (state, partial): Self::State) -> ByteSet {
        const CONTINUATIONS: ByteSet = ByteSet([0, 0, u64::MAX, 0]);
        if partial.is_none() { self.source.language.next_bytes(state) } else { CONTINUATIONS }
    }

    fn takes_whole_token(&mut self, _: Self::State) -> bool {
        false
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: Self::State, mask: &mut [u32]) {
        self.masks.fill_utf8(&self.vocabulary, &self.source.language, at, mask);
    }
}

impl Completer for RegexRecognizer {
    fn complete(&mut self, (state, partial): Self::State, out: &mut Completion) -> bool {
        self.source.language.end_utf8(state, partial, &mut out.text, out.most_bytes).is_some()
    }

    fn completion_bound(&mut self, _: Self::State) -> Option<Ceiling> {
        let bytes = || self.source.language.most_utf8_bytes(&self.vocabulary);
        *self.ceiling.get_or_init(|| bytes().map(Ceiling::of))
    }

    fn counts_plain_chars(&mut self, (_, partial): Self::State) -> bool {
        partial.is_none() && self.source.language.bounds_only_length()
    }

    fn classify(&mut self, (state, partial): Self::State, words: &mut Vec<u32>) -> Likeness {
        words.extend(self.source.language.position_class(state, partial));
        Likeness::Run
    }
}

impl Proposer for RegexRecognizer {
    fn propose(&mut self, (state, partial): Self::State, out: &mut Proposal) {
        let room = Room { spare: out.spare(out.due), most: out.room() };
        if partial.is_none()
            && let Some(rest) = self.source.language.random_completion(state, &mut out.dice, room)
        {
            out.breaks.extend(rest.char_indices().map(|(at, _)| at));
            out.write(rest.as_bytes());
            out.is_last = true;
        }
    }

    fn seam(&mut self, (_, partial): Self::State) -> Seam {
        if partial.is_none() { Seam::JOINT } else { Seam::FIXED }
    }
}

impl RegexRecognizer {
    /// Stores the masks of the nearest states, as far as the cache has room.
    fn visit_states(&mut self) {
        let language = self.source.language.clone();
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
        let end = self.masks.bytes_built().saturating_add(self.source.limits.cache_bytes as u64);
        while let Some(at) = pending.pop_front()
            && self.masks.bytes_built() + seen.len() as u64 * VISIT_BYTES < end
            && crate::cancel::check().is_ok()
        {
            self.fill(at, &mut mask);
            let mut bytes = self.next_bytes(at);
            while let Some(byte) = bytes.pop() {
                pending.extend(self.step(at, byte).filter(|&next| seen.insert(key(next))));
            }
        }
    }
}
