//! Other recognisers as terminals of a grammar.

use crate::error::{Error, Warning};
use crate::proposal::{Proposal, Seam};
use crate::recognizer::{Ceiling, Completion, Likeness, Recognizer};
use crate::vocab::{ByteSet, TokenId, Vocabulary};

/// The source of an embedded recogniser. Some text must satisfy it.
pub(crate) trait Embed: Send + Sync {
    /// A superset of the bytes that its texts begin with.
    fn first_bytes(&self) -> ByteSet;

    fn matches_empty(&self) -> bool;

    /// A recogniser, wrapped by [`guest`]. It is asked for when a text first comes near it, and
    /// cloned for each use.
    fn machine(&self, vocabulary: &Vocabulary) -> Box<dyn Guest>;

    fn memory_bytes(&self) -> usize;

    /// Lets go of what texts have added to it. The recognisers that exist keep that.
    fn shed(&self);

    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }
}

/// What every text that completes a guest has. It narrows the search for the tokens that run past
/// the guest's end.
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
pub(super) trait Embeddable: Recognizer {
    /// Without an answer, every mask takes a walk over the tokens that `next_bytes` leads to, so
    /// give one wherever many bytes can come next.
    fn ending(&mut self, at: Self::State) -> Option<Ending>;

    /// What its clones share, apart from what its source counts.
    fn stored_bytes(&self) -> usize;

    /// Whether what its clones share has grown so far that later texts should get a new one.
    fn is_overgrown(&self) -> bool {
        false
    }
}

/// The index of one of a guest's states.
pub(crate) type Mark = u32;

/// An [`Embeddable`] without its type.
pub(crate) trait Guest: Send + Sync {
    /// Forgets all states. The start is mark 0.
    fn restart(&mut self);
    fn step(&mut self, from: Mark, byte: u8) -> Option<Mark>;
    fn step_control(&mut self, from: Mark, token: TokenId) -> Option<Mark>;
    fn end_token(&mut self, before: Mark, after: Mark) -> Mark;
    fn is_complete(&mut self, at: Mark) -> bool;
    fn next_bytes(&mut self, at: Mark) -> ByteSet;
    fn ending(&mut self, at: Mark) -> Option<Ending>;
    fn fill(&mut self, at: Mark, mask: &mut [u32]);
    fn complete(&mut self, at: Mark, out: &mut Completion) -> Option<()>;
    fn completion_bound(&mut self, at: Mark) -> Option<Ceiling>;
    fn classify(&mut self, at: Mark, words: &mut Vec<u32>) -> Likeness;
    fn counts_plain_chars(&mut self, at: Mark) -> bool;
    fn propose(&mut self, at: Mark, out: &mut Proposal);
    fn seam(&mut self, at: Mark) -> Seam;
    fn precompute(&mut self);
    fn take_error(&mut self) -> Option<Error>;
    fn stored_bytes(&self) -> usize;
    fn is_overgrown(&self) -> bool;
    fn fork(&self) -> Box<dyn Guest>;
}

pub(super) fn guest(recognizer: impl Embeddable) -> Box<dyn Guest> {
    Box::new(Marked { recognizer, states: Vec::new() })
}

impl Clone for Box<dyn Guest> {
    fn clone(&self) -> Self {
        self.fork()
    }
}

#[derive(Clone)]
struct Marked<R: Recognizer> {
    recognizer: R,
    states: Vec<R::State>,
}

impl<R: Recognizer> Marked<R> {
    fn mark(&mut self, from: Mark, next: R::State) -> Mark {
        self.states.truncate(from as usize + 1);
        self.states.push(next);
        from + 1
    }
}

impl<R: Embeddable> Guest for Marked<R> {
    fn restart(&mut self) {
        self.states.clear();
        self.states.push(self.recognizer.start());
    }

    fn step(&mut self, from: Mark, byte: u8) -> Option<Mark> {
        let next = self.recognizer.step(self.states[from as usize], byte)?;
        Some(self.mark(from, next))
    }

    fn step_control(&mut self, from: Mark, token: TokenId) -> Option<Mark> {
        let next = self.recognizer.step_control(self.states[from as usize], token)?;
        Some(self.mark(from, next))
    }

    fn end_token(&mut self, before: Mark, after: Mark) -> Mark {
        let [first, last] = [before, after].map(|mark| self.states[mark as usize]);
        let next = self.recognizer.end_token(first, last);
        self.mark(before, next)
    }

    fn is_complete(&mut self, at: Mark) -> bool {
        self.recognizer.is_complete(self.states[at as usize])
    }

    fn next_bytes(&mut self, at: Mark) -> ByteSet {
        self.recognizer.next_bytes(self.states[at as usize])
    }

    fn ending(&mut self, at: Mark) -> Option<Ending> {
        self.recognizer.ending(self.states[at as usize])
    }

    fn fill(&mut self, at: Mark, mask: &mut [u32]) {
        self.recognizer.fill(self.states[at as usize], mask);
    }

    fn complete(&mut self, at: Mark, out: &mut Completion) -> Option<()> {
        self.recognizer.complete(self.states[at as usize], out)
    }

    fn completion_bound(&mut self, at: Mark) -> Option<Ceiling> {
        self.recognizer.completion_bound(self.states[at as usize])
    }

    fn classify(&mut self, at: Mark, words: &mut Vec<u32>) -> Likeness {
        self.recognizer.classify(self.states[at as usize], words)
    }

    fn counts_plain_chars(&mut self, at: Mark) -> bool {
        self.recognizer.counts_plain_chars(self.states[at as usize])
    }

    fn propose(&mut self, at: Mark, out: &mut Proposal) {
        self.recognizer.propose(self.states[at as usize], out);
    }

    fn seam(&mut self, at: Mark) -> Seam {
        self.recognizer.seam(self.states[at as usize])
    }

    fn precompute(&mut self) {
        self.recognizer.precompute();
    }

    fn take_error(&mut self) -> Option<Error> {
        self.recognizer.take_error()
    }

    fn stored_bytes(&self) -> usize {
        size_of::<Self>() + self.recognizer.stored_bytes()
    }

    fn is_overgrown(&self) -> bool {
        self.recognizer.is_overgrown()
    }

    fn fork(&self) -> Box<dyn Guest> {
        Box::new(self.clone())
    }
}
