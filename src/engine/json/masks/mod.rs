//! The JSON machine as a recogniser, and its masks.
//!
//! Trying every token would be too slow, so a mask is put together from work that is done once for
//! each vocabulary.
//!
//! - Outside a string, few tokens are JSON at all, and many of those differ only in whitespace. The
//!   machine walks a small trie of their *skeletons* (`skeleton.rs`, `walk.rs`).
//! - Inside a string, the tokens that stay in it are the vocabulary's shared mask for the string's
//!   language. A token that closes the string is split at its quote: the language decides the part
//!   before it, and a walk decides the *tail* after it.
//! - Constants, named keys and forbidden strings are unknown to the shared masks. A last walk
//!   follows just those strings, and corrects the mask.
//!
//! A walk's result is a list of runs of tokens (`runs.rs`). It is cached under the identity of the
//! state, unless the walk read earlier keys or items, which no identity holds. Whichever way it is
//! built, a mask allows exactly the tokens that the machine would step through.
//!
//! # Example
//!
//! After `{"name":"Al`, let the name be any string, and a further key be required. `ice` comes from
//! the shared mask. `ice",` is the content `ice`, with which the string can end, and the tail `,`,
//! which the walk allows. `"}` has a tail that the walk refuses. The tails do not depend on `Al`,
//! so every later step in this string finds them in the cache.

mod fill;
mod precompute;
mod presets;
mod runs;
mod skeleton;
mod walk;

use std::sync::Arc;

use super::spelling::{Cursor, JsonReader};
use super::values::{Screened, Store, TextSizer};
use crate::engine::completion::{ClassKind, Completer, Completion, LengthBound};
use crate::engine::recognizer::Recognizer;
use crate::engine::shortcuts::Shortcuts;
use crate::support::ByteSet;
use crate::syntax::options::Whitespace;
use crate::syntax::schema::JsonSource;
use crate::vocab::{TokenId, Vocabulary};
use fill::Fill;
use skeleton::Skeletons;

/// Builds the vocabulary's tables for the default spelling.
pub(crate) fn prepare(vocabulary: &Vocabulary) {
    if let Whitespace::UpTo(longest_run) = Whitespace::default() {
        Skeletons::of(vocabulary, longest_run);
    }
}

type Shared = super::shared::Shared<Arc<Skeletons>>;

#[derive(Clone, Default)]
struct Scratch {
    key: Vec<u32>,
    runs: Vec<u32>,
    /// For each content that a closing token can hold, whether the text can end with it.
    ends: Vec<bool>,
}

#[derive(Clone)]
pub(crate) struct JsonMachine {
    pub shared: Arc<Shared>,
    pub(super) store: Store,
    scratch: Scratch,
    pub(super) screened: Screened,
}

impl JsonMachine {
    /// A recogniser with an empty cache, which its clones share.
    pub fn new(source: &JsonSource, vocabulary: &Vocabulary) -> Self {
        let skeletons = Skeletons::of(vocabulary, source.layout().longest_run);
        let shared = Shared::new(source, vocabulary, skeletons);
        let (store, scratch, screened) = Default::default();
        JsonMachine { shared, store, scratch, screened }
    }

    /// Stores the masks of the nearest states, as far as the cache has room.
    pub(crate) fn precompute(&mut self) {
        precompute::visit_states(self);
    }

    #[inline]
    pub(super) fn reader(&mut self) -> JsonReader<'_> {
        self.shared.reader(&mut self.store)
    }
}

impl Recognizer for JsonMachine {
    type State = Cursor;

    fn start(&mut self) -> Cursor {
        self.reader().start()
    }

    #[inline]
    fn step(&mut self, from: Cursor, byte: u8) -> Option<Cursor> {
        self.reader().step(&from, byte)
    }

    #[inline]
    fn step_text(&mut self, from: Cursor, _: TokenId, text: &[u8]) -> Option<Cursor> {
        let next = self.reader().read(&from, text)?;
        Some(self.end_token(from, next))
    }

    fn step_control(&mut self, _: Cursor, _: TokenId) -> Option<Cursor> {
        None
    }

    #[inline]
    fn end_token(&mut self, before: Cursor, after: Cursor) -> Cursor {
        self.shared.end_token(&mut self.store, before, after)
    }

    #[inline]
    fn is_complete(&mut self, at: Cursor) -> bool {
        self.reader().is_complete(&at)
    }

    fn next_bytes(&mut self, at: Cursor) -> ByteSet {
        self.reader().next_bytes(&at)
    }

    fn takes_whole_token(&mut self, _: Cursor) -> bool {
        false
    }

    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    fn fill(&mut self, at: Cursor, mask: &mut [u32]) {
        let JsonMachine { shared, store, scratch, .. } = self;
        let mut fill = Fill { shared, reader: shared.reader(store), scratch, mask };
        if at.in_string() { fill.in_string(&at) } else { fill.outside(&at) }
    }
}

impl Completer for JsonMachine {
    fn complete(&mut self, at: Cursor, out: &mut Completion) -> bool {
        let JsonMachine { shared, store, .. } = self;
        shared.reader(store).complete(&shared.endings, &at, out).is_some()
    }

    #[inline]
    fn completion_bound(&mut self, at: Cursor) -> Option<LengthBound> {
        let Shared { endings, vocabulary, .. } = &*self.shared;
        let mut reader = self.shared.reader(&mut self.store);
        reader.values(&at).completion_bound(endings, || TextSizer::new(vocabulary, None))
    }

    fn classify(&mut self, at: Cursor, words: &mut Vec<u32>) -> ClassKind {
        self.reader().classify(&at, words)
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Cursor>> {
        Some(self)
    }

    fn counts_plain_chars(&mut self, at: Cursor) -> bool {
        at.partial.is_none() && self.reader().values(&at).counts_chars()
    }
}
