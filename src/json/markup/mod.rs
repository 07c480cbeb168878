//! The XML-like and Gemma spellings of a schema's values.
//!
//! A [`Markup`] describes a style. The `reader` turns its text into JSON's, so every keyword holds
//! as it does there.

mod bare;
mod completion;
mod fill;
mod notation;
mod outlook;
mod proposal;
mod reader;
mod strings;
mod styles;

use std::sync::Arc;

use super::plan::Plan;
use super::source::JsonSource;
use super::spelling::{Reader, SPACES, Style};
use super::values::{Endings, Store};
use crate::completion::{Ceiling, Completer, Completion, Likeness};
use crate::error::{self, Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::mask::{StateCache, TextMasks};
use crate::options::{GrammarOptions, Whitespace};
use crate::recognizer::Recognizer;
use crate::regular::Language;
use crate::vocab::{ByteSet, TokenId, Vocabulary};
use crate::work;
pub(crate) use bare::BareValues;
use completion::COMPLETION_WORK;
use fill::{Fill, Scratch};
use notation::{CONTROLS, Notation, Unit};
use reader::{MarkupReader, Phase, Place};
pub(crate) use styles::{MARKUPS, Markup};

/// A schema whose values are written in a style.
pub(crate) struct MarkupSource {
    pub json: JsonSource,
    pub markup: &'static Markup,
    /// The longest run of whitespace between elements.
    pub longest_gap: u16,
}

impl MarkupSource {
    /// The strings of `options` must leave out those that hold the style's stop.
    pub fn new(schema: &str, markup: &'static Markup, options: &GrammarOptions) -> Result<Self> {
        let objects_only = options.objects_only || !markup.is_braced;
        let bare_keys = Some(notation::bare_keys(markup).clone());
        let options = &GrammarOptions { objects_only, bare_keys, ..options.clone() };
        let json = JsonSource::new(schema, options)?;
        // Between braces, these would be read as a gap or as the object's end.
        let is_misread = |key: &str| key.starts_with([' ', '\t', '\n', '\r', '}']);
        if markup.is_braced
            && let Some(key) = json.current_plan().find_key(is_misread)
        {
            let cause = format!("the {} style cannot write the key {key:?}", markup.name);
            return Err(
                Error::new(ErrorKind::Unsupported, cause).at(error::Place::Pointer(String::new()))
            );
        }
        // The other settings are about JSON's separators, and elements still go on their own lines.
        let longest_gap =
            if let Whitespace::UpTo(longest) = options.whitespace { longest } else { 1 };
        Ok(MarkupSource { json, markup, longest_gap })
    }

    /// A superset of the bytes that its texts begin with.
    pub fn first_bytes(&self) -> ByteSet {
        let Markup { key_open, stop, is_braced, .. } = self.markup;
        let mut bytes = if *is_braced { styles::NOT_STRING_BYTES } else { SPACES };
        bytes.insert(if *is_braced { stop } else { key_open }.as_bytes()[0]);
        bytes
    }

    pub fn matches_empty(&self) -> bool {
        let (plan, store) = (&*self.json.current_plan(), &mut Store::default());
        let mut reader = Reader { plan, style: self.json.style(), store };
        let start = reader.start();
        !self.markup.is_braced
            && b"{}".iter().try_fold(start, |at, &byte| reader.step(&at, byte)).is_some()
    }

    /// A recogniser with an empty cache, which its clones share.
    pub fn machine(&self, vocabulary: &Vocabulary) -> MarkupMachine {
        let GrammarOptions { strings, limits, .. } = self.json.options();
        let has_entity = |key: &str| key.bytes().any(|byte| self.markup.entity(byte).is_some());
        let shared = Arc::new(Shared {
            has_entities: !self.markup.entities.is_empty()
                && self.json.current_plan().find_key(has_entity).is_some(),
            plan: self.json.current_plan(),
            style: self.json.style().clone(),
            notation: Notation::of(self.markup, vocabulary),
            strings: strings.clone().unwrap_or_else(Language::any),
            longest_gap: self.longest_gap,
            limits: limits.clone(),
            vocabulary: vocabulary.clone(),
            texts: TextMasks::of(vocabulary),
            cache: StateCache::new(limits.cache_bytes),
            endings: Endings::new(&self.json.style().gaps, limits.nesting, None),
        });
        MarkupMachine {
            shared,
            store: Store::default(),
            units: Vec::new(),
            scratch: Scratch::default(),
        }
    }
}

struct Shared {
    /// Whether some key is longer than in JSON, so that JSON's bound on a completion does not hold.
    has_entities: bool,
    plan: Arc<Plan>,
    style: Style,
    notation: Arc<Notation>,
    strings: Language,
    longest_gap: u16,
    limits: Limits,
    vocabulary: Vocabulary,
    texts: Arc<TextMasks>,
    cache: StateCache,
    endings: Endings,
}

#[derive(Clone)]
pub(crate) struct MarkupMachine {
    shared: Arc<Shared>,
    store: Store,
    units: Vec<Unit>,
    scratch: Scratch,
}

impl MarkupMachine {
    fn filler(&mut self) -> Fill<'_> {
        let MarkupMachine { shared, store, units, scratch } = self;
        let Shared { plan, style, notation, strings, longest_gap, .. } = &**shared;
        let json = Reader { plan, style, store };
        let reader = MarkupReader { json, notation, strings, longest_gap: *longest_gap, units };
        Fill { shared, reader, scratch }
    }

    fn reader(&mut self) -> MarkupReader<'_> {
        self.filler().reader
    }

    pub fn markup(&self) -> &'static Markup {
        self.shared.notation.markup
    }

    /// The fewest bytes of the style's stop that a text token needs to complete the text from `at`.
    /// `None` if no text token can.
    pub fn stop_bytes_needed(&mut self, at: Place) -> Option<usize> {
        let needs_stop = !self.markup().is_braced || matches!(at.phase, Phase::Raw(_));
        if needs_stop { self.reader().closing_bytes(at) } else { Some(0) }
    }

    /// Stores the first mask.
    pub fn precompute(&mut self) {
        let (start, mut mask) = (self.start(), vec![0; self.shared.vocabulary.mask_words()]);
        self.fill(start, &mut mask);
    }

    /// The number of open containers.
    pub fn depth(&self, at: Place) -> u32 {
        at.json.position.depth
    }

    /// Whether earlier outputs have grown the plan past the cache's limit.
    pub fn has_overgrown_plan(&self) -> bool {
        self.shared.plan.is_overgrown()
    }

    /// What its clones share, apart from the plan.
    pub fn stored_bytes(&self) -> usize {
        size_of::<Shared>() + self.shared.cache.memory_bytes() + self.shared.endings.memory_bytes()
    }
}

impl Recognizer for MarkupMachine {
    type State = Place;

    fn start(&mut self) -> Place {
        self.reader().start()
    }

    fn step(&mut self, from: Place, byte: u8) -> Option<Place> {
        self.reader().step(from, byte.into())
    }

    fn step_control(&mut self, from: Place, token: TokenId) -> Option<Place> {
        let is_named = self.shared.notation.controls.contains(&token);
        let next = is_named.then(|| self.reader().step(from, CONTROLS + token))??;
        Some(self.end_token(from, next))
    }

    fn step_text(&mut self, from: Place, _: TokenId, text: &[u8]) -> Option<Place> {
        let next = text.iter().try_fold(from, |at, &byte| self.step(at, byte))?;
        Some(self.end_token(from, next))
    }

    fn end_token(&mut self, before: Place, after: Place) -> Place {
        let (nesting, mut reader) = (self.shared.limits.nesting, self.reader());
        let mut after = reader.settle(after);
        let mut values = reader.json.values(&after.json);
        values.compact(before.json.position);
        after.json.position = values.suspend();
        if after.json.position.depth as usize > nesting {
            let subject = "the output is nested too deeply";
            work::fail(Error::past_limit("nesting", nesting, subject));
        }
        after
    }

    fn is_complete(&mut self, at: Place) -> bool {
        self.reader().is_complete(at)
    }

    fn next_bytes(&mut self, at: Place) -> ByteSet {
        self.reader().next_bytes(&at)
    }

    fn takes_whole_token(&mut self, at: Place) -> bool {
        let Fill { shared, mut reader, .. } = self.filler();
        shared.notation.controls.iter().any(|token| reader.step(at, CONTROLS + token).is_some())
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: Place, mask: &mut [u32]) {
        self.filler().fill(at, mask);
    }
}

impl Completer for MarkupMachine {
    fn complete(&mut self, at: Place, out: &mut Completion) -> bool {
        let Fill { shared, mut reader, .. } = self.filler();
        work::part(COMPLETION_WORK, || reader.complete(&shared.endings, at, out)).is_some()
    }

    fn completion_bound(&mut self, at: Place) -> Option<Ceiling> {
        let Fill { shared, mut reader, .. } = self.filler();
        reader
            .completion_bound(&shared.endings, &shared.vocabulary, at)
            .filter(|_| !shared.has_entities)
    }

    fn classify(&mut self, at: Place, words: &mut Vec<u32>) -> Likeness {
        self.reader().classify(&at, words)
    }

    /// A plain character may begin the marker that ends a string.
    fn counts_plain_chars(&mut self, _: Place) -> bool {
        false
    }
}
