//! The interface that each kind of grammar implements.

use crate::error::Error;
use crate::proposal::{Proposal, Seam};
use crate::vocab::{ByteSet, TokenId, Vocabulary};

/// Reads one request's text. Masks, rollback and the rest are written once, against this.
///
/// A `State` is a position in storage that the recogniser owns, used as a stack: saving is a copy,
/// and any call on a state restores it and invalidates the states that were reached from it.
/// Every state that a step returns can still be completed.
pub(crate) trait Recognizer: Clone + Send + Sync + 'static {
    type State: Copy + Send + Sync;

    const JSON_STRINGS: JsonStrings = JsonStrings::Anywhere;

    /// The state before any text.
    fn start(&mut self) -> Self::State;

    fn step(&mut self, from: Self::State, byte: u8) -> Option<Self::State>;

    /// The steps on a whole text token. A grammar that names tokens needs to know its id.
    #[inline]
    fn step_text(
        &mut self,
        from: Self::State,
        _token: TokenId,
        text: &[u8],
    ) -> Option<Self::State> {
        text.iter().try_fold(from, |state, &byte| self.step(state, byte))
    }

    /// A step on a control token that the grammar names.
    fn step_control(&mut self, _from: Self::State, _token: TokenId) -> Option<Self::State> {
        None
    }

    /// Ends a token that led from `before` to `after`. The states between them are invalidated.
    fn end_token(&mut self, _before: Self::State, after: Self::State) -> Self::State {
        after
    }

    fn is_complete(&mut self, at: Self::State) -> bool;

    /// A superset of the bytes that can come next.
    fn next_bytes(&mut self, _at: Self::State) -> ByteSet {
        ByteSet::ALL
    }

    /// Overwrites `mask`, which has exactly the vocabulary's words, with the tokens that can come
    /// next. End-of-sequence is the matcher's job.
    fn fill(&mut self, at: Self::State, mask: &mut [u32]);

    /// Whether some token can come next as a whole, and not by its bytes.
    fn takes_whole_token(&mut self, at: Self::State, vocabulary: &Vocabulary) -> bool {
        vocabulary.controls().any(|(token, _)| self.step_control(at, token).is_some())
    }

    /// The text tokens that are somewhere more or less than their bytes, as a mask. It may be empty.
    fn whole_tokens(&self) -> &[u32] {
        &[]
    }

    /// Appends to `out` a short text that completes `at`, the same on every call. A budget replays it
    /// before relying on it, and allows no token after which there is none.
    fn complete(&mut self, _at: Self::State, _out: &mut Completion) -> Option<()> {
        None
    }

    /// After any one token, [`complete`](Self::complete) writes no more than this, in bytes that
    /// tokens can spell. It must be certain and quick: a budget with that much room checks nothing else.
    fn completion_bound(&mut self, _at: Self::State) -> Option<Ceiling> {
        None
    }

    /// Appends the words of a class of states, so that a budget finds one completion for them all.
    fn classify(&mut self, _at: Self::State, _words: &mut Vec<u32>) -> Likeness {
        Likeness::Unknown
    }

    /// Whether the class after any characters that JSON does not escape depends only on their number.
    fn counts_plain_chars(&mut self, _at: Self::State) -> bool {
        false
    }

    /// Appends a random way to go on, for fuzzing. Where it has none, a completion's is taken.
    fn propose(&mut self, _at: Self::State, _out: &mut Proposal) {}

    /// How well a mutation can cut a text at `at`.
    fn seam(&mut self, _at: Self::State) -> Seam {
        Seam::JOINT
    }

    /// Stores the masks of the reachable states, as far as the cache has room.
    fn precompute(&mut self);

    /// The limit that a call passed since this was last asked. That call's answer is void.
    fn take_error(&mut self) -> Option<Error> {
        None
    }
}

/// Where a grammar's texts have JSON strings, in which bans also hold on the decoded text.
pub(crate) enum JsonStrings {
    None,
    /// The text is JSON, so each quote that is not escaped opens or closes one.
    AtEachQuote,
    Anywhere,
}

/// The rest of a text.
pub(crate) struct Completion {
    pub text: Vec<u8>,
    /// The tokens that are matched whole, each with its offset in `text`.
    pub tokens: Vec<(usize, TokenId)>,
    /// A longer text is of no use, so the search for one is given up.
    pub most_bytes: usize,
    /// Whether it depends on something that the state's class does not hold.
    pub is_particular: bool,
    /// The bytes that were tried on the way to it, or as much work.
    pub work: usize,
}

impl Completion {
    pub const MOST_BYTES: usize = 1 << 20;

    pub fn new(most_bytes: usize) -> Self {
        Completion {
            text: Vec::new(),
            tokens: Vec::new(),
            most_bytes,
            is_particular: false,
            work: 0,
        }
    }

    /// Its bytes and whole tokens.
    pub fn length(&self) -> usize {
        self.text.len() + self.tokens.len()
    }

    pub fn append(&mut self, other: &Completion) {
        let start = self.text.len();
        self.tokens.extend(other.tokens.iter().map(|&(offset, token)| (start + offset, token)));
        self.text.extend_from_slice(&other.text);
    }
}

/// A bound on a [`Completion`]. Each whole token counts as one in both numbers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ceiling {
    pub bytes: usize,
    /// For a request that can use every token of the vocabulary.
    pub tokens: usize,
}

impl Ceiling {
    /// That of so many bytes, whatever they are.
    pub fn of(bytes: usize) -> Self {
        Ceiling { bytes, tokens: bytes }
    }

    pub fn max(self, other: Ceiling) -> Self {
        Ceiling { bytes: self.bytes.max(other.bytes), tokens: self.tokens.max(other.tokens) }
    }

    pub fn and(self, bytes: usize) -> Self {
        Ceiling {
            bytes: self.bytes.saturating_add(bytes),
            tokens: self.tokens.saturating_add(bytes),
        }
    }
}

/// What the states of one class have in common.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Likeness {
    /// The state has no class.
    Unknown,
    /// Their completion.
    Ending,
    /// That, and a byte that leads from one of them to such a class leads there from all that allow it.
    Blurred,
    /// Their completion, the bytes that they allow, and the classes inside the text that those lead to.
    /// This is for the inside of a text, where most tokens are allowed.
    Run,
}
