//! Other recognisers as terminals of a grammar.

use super::capped::Capped;
use crate::engine::json::{JsonMachine, MarkupMachine};
use crate::engine::recognizer::{AnyRecognizer, Checkpoint, Checkpoints, Recognizer};
use crate::engine::report::{AnyReporter, Reports, ValueSink};
use crate::support::ByteSet;
use crate::syntax::schema::JsonSource;
use crate::vocab::Vocabulary;

/// What every text that completes a guest must hold. It narrows the search for the tokens that run
/// past the guest's end: inside `{"a": [1`, such a token has two of `]}`, the last at that end.
#[derive(Clone, Copy)]
pub(crate) struct GuestEnding {
    /// A superset of its last bytes.
    pub last: ByteSet,
    /// It holds at least this many of the `last` bytes.
    pub count: u32,
    /// A byte that it holds.
    pub holds: Option<u8>,
}

/// A recogniser that can be embedded.
pub(crate) trait Embeddable: Recognizer {
    /// Without an answer, every mask takes a walk over the tokens that `next_bytes` leads to, so
    /// give one wherever many bytes can come next.
    fn ending(&mut self, at: Self::State) -> Option<GuestEnding>;

    /// Reads a text that has no tokens, as if each of its bytes were one.
    fn step_bytes(&mut self, from: Self::State, text: &[u8]) -> Option<Self::State>;
}

impl Embeddable for JsonMachine {
    fn ending(&mut self, at: Self::State) -> Option<GuestEnding> {
        let holds = at.in_string().then_some(b'"');
        match at.depth() {
            0 => holds.map(|quote| GuestEnding { last: ByteSet::of(&[quote]), count: 1, holds }),
            count => Some(GuestEnding { last: ByteSet::of(b"]}"), count, holds }),
        }
    }

    /// JSON is read the same wherever its tokens end.
    fn step_bytes(&mut self, from: Self::State, text: &[u8]) -> Option<Self::State> {
        self.step_text(from, 0, text)
    }
}

impl Embeddable for MarkupMachine {
    fn ending(&mut self, at: Self::State) -> Option<GuestEnding> {
        let Some(needed) = self.stop_bytes_needed(at) else {
            return Some(GuestEnding { last: ByteSet::EMPTY, count: 1, holds: None });
        };
        let (markup, depth) = (self.markup(), self.depth(at));
        if markup.is_braced && depth > 0 {
            let holds = (needed > 0).then_some(b'>');
            return Some(GuestEnding { last: ByteSet::of(b"]}"), count: depth, holds });
        }
        let mut last = ByteSet::of(markup.stop.as_bytes());
        last |= ByteSet::of(b"</>");
        // Each count costs a search of the vocabulary, so they are few.
        let count = if needed >= 4 { 4 } else { 1 };
        (needed > 0 || !markup.is_braced).then_some(GuestEnding { last, count, holds: Some(b'>') })
    }

    fn step_bytes(&mut self, from: Self::State, text: &[u8]) -> Option<Self::State> {
        let next = text.iter().try_fold(from, |at, &byte| self.step_settled(at, byte))?;
        Some(self.end_token(from, next))
    }
}

impl<R: Embeddable> Embeddable for Checkpoints<R> {
    fn ending(&mut self, at: Checkpoint) -> Option<GuestEnding> {
        self.ask(at, R::ending)
    }

    fn step_bytes(&mut self, from: Checkpoint, text: &[u8]) -> Option<Checkpoint> {
        let next = self.ask(from, |inner, from| inner.step_bytes(from, text))?;
        Some(self.push(from, next))
    }
}

/// An embedded recogniser of any kind.
pub(crate) trait Guest: AnyRecognizer + Embeddable {}

impl<R: AnyRecognizer + Embeddable> Guest for R {}

dyn_clone::clone_trait_object!(Guest);

/// A recogniser that has read nothing, and whose clones share its stored masks.
pub(crate) enum Prototype {
    Json(JsonMachine),
    Markup(MarkupMachine),
}

impl Prototype {
    pub fn new(source: &JsonSource, vocabulary: &Vocabulary) -> Self {
        match source.markup() {
            None => Prototype::Json(JsonMachine::new(source, vocabulary)),
            Some(markup) => Prototype::Markup(MarkupMachine::new(source, markup, vocabulary)),
        }
    }

    /// Only JSON is ever capped in tokens.
    pub fn guest(&self, max_tokens: Option<u32>, vocabulary: &Vocabulary) -> Box<dyn Guest> {
        match (self, max_tokens) {
            (Prototype::Json(machine), None) => Checkpoints::new(machine.clone()),
            (Prototype::Json(machine), Some(most)) => {
                Checkpoints::new(Capped::new(machine.clone(), most, vocabulary))
            }
            (Prototype::Markup(machine), _) => Checkpoints::new(machine.clone()),
        }
    }

    /// What reports a value that begins at byte `offset` of the output.
    pub fn reporter(&self, offset: usize, out: &mut dyn ValueSink) -> Box<dyn AnyReporter> {
        match self {
            Prototype::Json(machine) => Reports::new(machine.clone(), offset, out),
            Prototype::Markup(machine) => Reports::new(machine.clone(), offset, out),
        }
    }

    pub fn precompute(&self) {
        match self {
            Prototype::Json(machine) => machine.clone().precompute(),
            Prototype::Markup(machine) => machine.clone().precompute(),
        }
    }

    /// What its clones share, apart from what its source counts.
    pub fn stored_bytes(&self) -> usize {
        match self {
            Prototype::Json(machine) => machine.shared.stored_bytes(),
            Prototype::Markup(machine) => machine.shared.stored_bytes(),
        }
    }

    /// Whether what its clones share has grown so far that later texts should get a new one.
    pub fn is_overgrown(&self) -> bool {
        match self {
            Prototype::Json(machine) => machine.shared.shapes.is_overgrown(),
            Prototype::Markup(machine) => machine.shared.shapes.is_overgrown(),
        }
    }
}
