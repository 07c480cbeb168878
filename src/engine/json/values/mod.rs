//! The value machine: follows a JSON value through brackets, keys and decoded characters, whatever
//! their spelling.
//!
//! It simulates a nondeterministic pushdown automaton. Brackets make the stack deterministic, so
//! all alternatives are at the same depth. Each alternative is a [`Thread`]: a [`Head`], which says
//! where it is in the current value, and a [`Frame`] for the container around that. A frame points
//! to the frames that go on once it closes, so threads share their stacks.
//!
//! # Invariants
//!
//! - No thread is a dead end. An event is therefore allowed exactly when some thread survives it,
//!   and a mask needs no look-ahead.
//! - Nothing that a [`Position`] refers to in the [`Store`] ever changes. A position is a few
//!   lengths, and going back to it cuts the store's vectors to those lengths. The facts about
//!   earlier items (`unique`) are the exception, and are undone from a log.
//!
//! # Example
//!
//! Under `anyOf: [{enum: ["cat", "cow"]}, {pattern: "^ca+$"}]`:
//!
//! | Text | Threads |
//! | --- | --- |
//! | nothing | one `Value` |
//! | `"c` | a `Constant` with both strings, and a `Text` |
//! | `"ca` | a `Constant` with `cat`, and a `Text` |
//! | `"cat` | the `Constant` alone |
//! | `"cat"` | one `Between` in the frame `TOP`, so the value is complete |

mod containers;
mod ending;
mod history;
mod identity;
mod named_keys;
#[cfg(feature = "fuzz")]
mod random;
mod strings;
mod unique;
mod words;

use crate::automata::regular::TextState;
use crate::syntax::schema::shapes::{
    ArrayId, IndexRange, LiteralsId, NumberId, ObjectId, Shapes, TextId, ValueId,
};
pub(super) use ending::{Endings, Markers, Screened, Stage, TextSizer};
use history::{History, HistoryNode};
pub(super) use identity::Reach;
#[cfg(feature = "fuzz")]
pub(super) use random::Sequel;
pub(super) use strings::Chars;
use unique::Facts;

/// An index of `Store::frames`.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct FrameId(u32);

/// Stands for the frame of the top-level value, which has no container.
const TOP: FrameId = FrameId(u32::MAX);

/// Where a thread is in the current value or key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Head {
    /// In the frame's container, between its parts.
    Between,
    /// Before a value.
    Value(ValueId),
    /// In null, true or false, by its first byte.
    Keyword(u8),
    /// In a number constant. `span` holds the spellings that start with the text so far.
    Numeral { list: LiteralsId, span: IndexRange },
    /// In any number of a set.
    Number(NumberId),
    /// In a string constant. `span` holds those that start with the text so far.
    Constant { list: LiteralsId, span: IndexRange },
    /// In a key that the schema names. `span` holds the names that start with the text so far.
    NamedKey { span: IndexRange },
    /// In a string of a regular language. `excluded` holds the forbidden constants that start with
    /// the text so far. In a key, `other` is its index in the object's `others`.
    Text { text: TextId, state: TextState, excluded: IndexRange, other: Option<u16> },
}

/// One alternative. While a value is read, `frame` is its container as it will be afterwards.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Thread {
    pub head: Head,
    pub frame: FrameId,
}

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
enum Shape {
    Object(ObjectId),
    Array(ArrayId),
}

impl Shape {
    #[inline]
    fn array(self) -> Option<ArrayId> {
        let Shape::Array(id) = self else { return None };
        Some(id)
    }
}

/// An open container, and how far it has come.
#[derive(Clone, Copy)]
struct Frame {
    shape: Shape,
    position: u32,
    count: u32,
    missing: u32,
    /// The range of `words` that holds the set of unordered keys so far.
    written: IndexRange,
    /// The keys without a name, or the strings of an array of distinct items, so far.
    history: History,
    /// The range of `words` that lists the frames which go on once this container closes.
    parents: IndexRange,
}

/// A matcher's storage. Nothing in it changes once written, so going back is cutting it short.
#[derive(Clone, Default)]
pub(super) struct Store {
    threads: Vec<Thread>,
    frames: Vec<Frame>,
    words: Vec<u32>,
    history: Vec<HistoryNode>,
    /// The decoded text of every string and number.
    decoded: Vec<u8>,
    facts: Facts,
    scratch: Vec<(Shape, FrameId)>,
    probe: String,
    /// No string in any history is longer, and no array inside a compared item.
    longest_remembered: usize,
    pub notes: Notes,
}

/// What steps have come across since these were last cleared. Masks use them to learn what an
/// answer depends on.
#[derive(Clone, Copy, Default)]
pub(super) struct Notes {
    /// A step read earlier keys or items.
    pub read_history: bool,
    /// A step failed because every string that it could lead to is taken.
    pub exhausted: bool,
    /// A step needed the text of a string that was closed unread, so its answer is void.
    pub needed_unread: bool,
    /// Such a string lies behind the current position.
    pub has_unread: bool,
}

/// A point in the value, and how much of the store leads to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    threads: IndexRange,
    frames: u32,
    words: u32,
    history: u32,
    facts: u32,
    /// The range of `decoded` that holds the current string or number.
    lexeme: IndexRange,
    pub depth: u32,
}

impl Position {
    /// An estimate of the memory that leads to it.
    #[inline]
    pub fn stored_bytes(&self) -> usize {
        /// Each token leaves at least one thread, which also stands for its saved state.
        const THREAD: usize = size_of::<Thread>() + size_of::<Position>() * 3 / 2;
        self.threads.end as usize * THREAD
            + self.frames as usize * size_of::<Frame>()
            + self.words as usize * size_of::<u32>()
            + self.history as usize * size_of::<HistoryNode>()
            + self.facts as usize * Facts::BYTES_PER_CHANGE
            + self.lexeme.end as usize
    }
}

#[derive(Clone, Copy)]
struct Mark {
    at: Position,
    /// The length of `Store::threads`, with those that an event has spawned so far.
    threads: u32,
}

/// The machine at one position. Each event returns `None` if it is not allowed, after which the
/// position is of no further use.
pub(super) struct Values<'a> {
    pub shapes: &'a Shapes,
    pub store: &'a mut Store,
    pub at: Position,
}

impl<'a> Values<'a> {
    /// The machine before the top-level value.
    pub fn start(shapes: &'a Shapes, store: &'a mut Store) -> Self {
        let mut values = Values::resume(shapes, store, Position::default());
        values.store.threads.push(Thread { head: Head::Value(shapes.root), frame: TOP });
        values.at.threads.end = 1;
        values
    }

    /// The machine at `at`. Positions that were reached from it are forgotten.
    #[inline]
    pub fn resume(shapes: &'a Shapes, store: &'a mut Store, at: Position) -> Self {
        store.threads.truncate(at.threads.end as usize);
        store.frames.truncate(at.frames as usize);
        store.words.truncate(at.words as usize);
        store.history.truncate(at.history as usize);
        store.decoded.truncate(at.lexeme.end as usize);
        store.facts.truncate(at.facts);
        Values { shapes, store, at }
    }

    #[inline]
    pub fn suspend(&self) -> Position {
        Position {
            frames: self.store.frames.len() as u32,
            words: self.store.words.len() as u32,
            history: self.store.history.len() as u32,
            facts: self.store.facts.log_length(),
            ..self.at
        }
    }

    /// A point to [`rewind`](Self::rewind) to, which may lie in the middle of an event.
    fn mark(&self) -> Mark {
        Mark { at: self.suspend(), threads: self.store.threads.len() as u32 }
    }

    fn rewind(&mut self, Mark { at, threads }: Mark) {
        let threads = IndexRange { start: 0, end: threads };
        Values::resume(self.shapes, self.store, Position { threads, ..at });
        self.at = at;
    }

    /// Makes `thread` the only one.
    fn follow_only(&mut self, thread: Thread) {
        let start = self.store.threads.len() as u32;
        self.store.threads.push(thread);
        self.at.threads = IndexRange { start, end: start + 1 };
    }

    /// Ends a token: frees the threads made between `before` and here.
    pub fn compact(&mut self, before: Position) {
        self.hash_ahead();
        let (threads, free) = (self.at.threads, before.threads.end);
        if threads.start > free {
            self.store.threads.copy_within(range(threads), free as usize);
            self.at.threads = IndexRange { start: free, end: free + threads.end - threads.start };
        }
    }

    #[inline]
    pub fn threads(&self) -> &[Thread] {
        &self.store.threads[range(self.at.threads)]
    }

    #[inline]
    fn lexeme(&self) -> &[u8] {
        &self.store.decoded[range(self.at.lexeme)]
    }

    /// Where the current string or number lies in the decoded text of all of them.
    #[inline]
    pub fn lexeme_range(&self) -> std::ops::Range<usize> {
        range(self.at.lexeme)
    }

    #[inline]
    pub fn decoded(&self) -> &[u8] {
        &self.store.decoded
    }

    #[inline]
    fn lexeme_len(&self) -> usize {
        (self.at.lexeme.end - self.at.lexeme.start) as usize
    }

    #[inline]
    fn begin_lexeme(&mut self) {
        self.at.lexeme.start = self.at.lexeme.end;
    }

    #[inline]
    fn extend_lexeme(&mut self, bytes: &[u8]) {
        match *bytes {
            [byte] => self.store.decoded.push(byte),
            _ => self.store.decoded.extend_from_slice(bytes),
        }
        self.at.lexeme.end += bytes.len() as u32;
    }

    /// Replaces each thread by those that `follow` spawns for it.
    #[inline]
    fn advance(&mut self, mut follow: impl FnMut(&mut Self, Thread) -> Option<()>) -> Option<()> {
        let old = self.at.threads;
        for index in old.indexes() {
            follow(self, self.store.threads[index as usize]);
        }
        self.at.threads = IndexRange { start: old.end, end: self.store.threads.len() as u32 };
        (!self.at.threads.is_empty()).then_some(())
    }

    #[inline]
    fn spawn(&mut self, head: Head, frame: FrameId) -> Option<()> {
        self.store.threads.push(Thread { head, frame });
        Some(())
    }

    /// Spawns the thread that goes on in `frame` after a value, unless another alternative did.
    #[inline]
    fn finish_value(&mut self, frame: FrameId) -> Option<()> {
        let spawned = &self.store.threads[self.at.threads.end as usize..];
        if spawned.iter().any(|thread| thread.frame == frame) {
            return Some(());
        }
        self.spawn(Head::Between, frame)
    }

    #[inline]
    fn frame(&self, id: FrameId) -> &Frame {
        &self.store.frames[id.0 as usize]
    }

    /// The frames that go on once `frame` closes.
    #[inline]
    fn parents(&self, frame: &Frame) -> impl ExactSizeIterator<Item = FrameId> {
        self.store.words[range(frame.parents)].iter().map(|&word| FrameId(word))
    }

    #[inline]
    fn add_frame(&mut self, frame: Frame) -> FrameId {
        self.store.frames.push(frame);
        FrameId(self.store.frames.len() as u32 - 1)
    }
}

#[inline]
fn range(span: IndexRange) -> std::ops::Range<usize> {
    span.start as usize..span.end as usize
}
