//! Other recognisers as terminals of a grammar.

use crate::error::Warning;
use crate::json::{JsonMachine, MarkupMachine};
use crate::recognizer::{AnyRecognizer, Checkpoint, Checkpoints, Recognizer};
use crate::vocab::{ByteSet, Vocabulary};

/// The source of an embedded recogniser. Some text must satisfy it.
pub(crate) trait Embed: Send + Sync {
    /// A superset of the bytes that its texts begin with.
    fn first_bytes(&self) -> ByteSet;

    fn matches_empty(&self) -> bool;

    /// It is asked for when a text first comes near it.
    fn machine(&self, vocabulary: &Vocabulary) -> Prototype;

    fn memory_bytes(&self) -> usize;

    /// Lets go of what texts have added to it. The recognisers that exist keep that.
    fn shed(&self);

    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// What every text that completes a guest must hold. It narrows the search for the tokens that run
/// past the guest's end: inside `{"a": [1`, such a token has two of `]}`, the last at that end.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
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
    fn ending(&mut self, at: Self::State) -> Option<Ending>;
}

impl<R: Embeddable> Embeddable for Checkpoints<R> {
    fn ending(&mut self, at: Checkpoint) -> Option<Ending> {
        self.ask(at, R::ending)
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
    pub fn guest(&self) -> Box<dyn Guest> {
        match self {
            Prototype::Json(machine) => Checkpoints::new(machine.clone()),
            Prototype::Markup(machine) => Checkpoints::new(machine.clone()),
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
            Prototype::Json(machine) => machine.stored_bytes(),
            Prototype::Markup(machine) => machine.stored_bytes(),
        }
    }

    /// Whether what its clones share has grown so far that later texts should get a new one.
    pub fn is_overgrown(&self) -> bool {
        match self {
            Prototype::Json(machine) => machine.has_overgrown_plan(),
            Prototype::Markup(machine) => machine.has_overgrown_plan(),
        }
    }
}
