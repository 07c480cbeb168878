//! The recogniser for a schema whose values are written in a style: XML-like, or Gemma's.
//!
//! A [`Markup`] describes a style. The `reader` translates its text into JSON as it comes, and gives
//! that to the JSON reader, so every keyword holds as it does there. Completions and random texts go
//! the other way: they are JSON's, spelled in the style.
//!
//! An *element* is a member or an item with the markers around it. Its *opener* is the marker before
//! the value, which says how the value is written and may be empty. A *raw* string has no quotes or
//! escapes, and ends at the style's *stop*. A *braced* style has JSON's brackets and no elements.
//!
//! # Invariants
//!
//! - The JSON reader is never given text that may have to be taken back. What could be the beginning
//!   of a stop is *pending*, and a value that still fits several openers is *held*.
//! - The reader steps on *units*, which are bytes or control tokens, since a marker may hold both.
//!
//! # Example
//!
//! In Qwen's style, for an object whose `city` is a string:
//!
//! | Text | What the JSON reader is given |
//! | --- | --- |
//! | None yet | `{` |
//! | `<parameter=city>` | `"city":"` |
//! | `Paris` | `Paris` |
//! | `</param` | Nothing, since it is pending |
//! | `eter>` | `"` |
//!
//! The text is then complete if the JSON reader would take `}`.

mod completion;
mod fill;
mod named_keys;
mod next_bytes;
mod notation;
#[cfg(feature = "fuzz")]
mod proposal;
mod reader;
mod report;
mod strings;

use std::sync::Arc;

use super::values::Store;
use crate::automata::regular::Language;
use crate::engine::completion::{ClassKind, Completer, Completion, LengthBound};
use crate::engine::recognizer::Recognizer;
use crate::engine::shortcuts::Shortcuts;
use crate::support::{ByteSet, work};
use crate::syntax::schema::JsonSource;
use crate::syntax::styles::Markup;
use crate::vocab::{TokenId, Vocabulary};
use completion::COMPLETION_WORK;
use fill::{Fill, Scratch};
use notation::{CONTROLS, Notation, Unit};
use reader::{MarkupCursor, MarkupReader, Phase};

type Shared = super::shared::Shared<MarkupTables>;

pub(crate) struct MarkupTables {
    notation: Arc<Notation>,
    /// The strings that the style can write.
    strings: Language,
    /// The longest run of whitespace before a marker.
    longest_gap: u16,
    /// Whether some key is longer than in JSON, so that JSON's bound on a completion does not hold.
    has_entities: bool,
}

#[derive(Clone)]
pub(crate) struct MarkupMachine {
    pub shared: Arc<Shared>,
    store: Store,
    /// The text that the `names` and `held` of a [`MarkupCursor`] point into.
    units: Vec<Unit>,
    scratch: Scratch,
}

impl MarkupMachine {
    /// A recogniser with an empty cache, which its clones share.
    pub fn new(source: &JsonSource, markup: &'static Markup, vocabulary: &Vocabulary) -> Self {
        let has_entity = |key: &str| key.bytes().any(|byte| markup.entity(byte).is_some());
        let tables = MarkupTables {
            notation: Notation::of(markup, vocabulary),
            strings: source.options().strings.clone().unwrap_or_else(Language::any),
            longest_gap: source.options().longest_gap(),
            has_entities: !markup.entities.is_empty()
                && source.current_shapes().find_key(has_entity).is_some(),
        };
        let (store, units, scratch) = Default::default();
        MarkupMachine { shared: Shared::new(source, vocabulary, tables), store, units, scratch }
    }

    fn filler(&mut self) -> Fill<'_> {
        let MarkupMachine { shared, store, units, scratch } = self;
        let (json, MarkupTables { notation, strings, longest_gap, .. }) =
            (shared.reader(store), &shared.tables);
        let reader = MarkupReader { json, notation, strings, longest_gap: *longest_gap, units };
        Fill { shared, reader, scratch }
    }

    fn reader(&mut self) -> MarkupReader<'_> {
        self.filler().reader
    }

    pub fn markup(&self) -> &'static Markup {
        self.shared.tables.notation.markup
    }

    /// The fewest bytes of the style's stop that a text token needs to complete the text from `at`.
    /// `None` if no text token can.
    pub fn stop_bytes_needed(&mut self, at: MarkupCursor) -> Option<usize> {
        let needs_stop = !self.markup().is_braced || matches!(at.phase, Phase::Raw(_));
        if needs_stop { self.reader().closing_bytes(at) } else { Some(0) }
    }

    /// Reads a byte, and then decides what the end of a token would.
    pub fn step_settled(&mut self, from: MarkupCursor, byte: u8) -> Option<MarkupCursor> {
        let mut reader = self.reader();
        reader.step(from, byte.into()).map(|next| reader.settle(next))
    }

    /// Stores the first mask.
    pub fn precompute(&mut self) {
        let (start, mut mask) = (self.start(), vec![0; self.shared.vocabulary.mask_words()]);
        self.fill(start, &mut mask);
    }

    /// The number of open containers.
    pub fn depth(&self, at: MarkupCursor) -> u32 {
        at.json.position.depth
    }
}

impl Recognizer for MarkupMachine {
    type State = MarkupCursor;

    fn start(&mut self) -> MarkupCursor {
        self.reader().start()
    }

    fn step(&mut self, from: MarkupCursor, byte: u8) -> Option<MarkupCursor> {
        self.reader().step(from, byte.into())
    }

    fn step_control(&mut self, from: MarkupCursor, token: TokenId) -> Option<MarkupCursor> {
        let is_named = self.shared.tables.notation.controls.contains(&token);
        let next = is_named.then(|| self.reader().step(from, CONTROLS + token))??;
        Some(self.end_token(from, next))
    }

    fn step_text(&mut self, from: MarkupCursor, _: TokenId, text: &[u8]) -> Option<MarkupCursor> {
        let next = text.iter().try_fold(from, |at, &byte| self.step(at, byte))?;
        Some(self.end_token(from, next))
    }

    fn end_token(&mut self, before: MarkupCursor, after: MarkupCursor) -> MarkupCursor {
        let after = self.reader().settle(after);
        MarkupCursor {
            json: self.shared.end_token(&mut self.store, before.json, after.json),
            ..after
        }
    }

    fn is_complete(&mut self, at: MarkupCursor) -> bool {
        self.reader().is_complete(at)
    }

    fn next_bytes(&mut self, at: MarkupCursor) -> ByteSet {
        self.reader().next_bytes(&at)
    }

    fn takes_whole_token(&mut self, at: MarkupCursor) -> bool {
        let mut reader = self.reader();
        reader.notation.controls.iter().any(|token| reader.step(at, CONTROLS + token).is_some())
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: MarkupCursor, mask: &mut [u32]) {
        self.filler().fill(at, mask);
    }
}

impl Completer for MarkupMachine {
    fn complete(&mut self, at: MarkupCursor, out: &mut Completion) -> bool {
        let Fill { shared, mut reader, .. } = self.filler();
        work::part(COMPLETION_WORK, || reader.complete(&shared.endings, at, out)).is_some()
    }

    fn completion_bound(&mut self, at: MarkupCursor) -> Option<LengthBound> {
        let Fill { shared, mut reader, .. } = self.filler();
        reader
            .completion_bound(&shared.endings, &shared.vocabulary, at)
            .filter(|_| !shared.tables.has_entities)
    }

    fn classify(&mut self, at: MarkupCursor, words: &mut Vec<u32>) -> ClassKind {
        self.reader().classify(&at, words)
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = MarkupCursor>> {
        None
    }

    /// A plain character may begin the marker that ends a string.
    fn counts_plain_chars(&mut self, _: MarkupCursor) -> bool {
        false
    }
}
