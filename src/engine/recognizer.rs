//! The seam between a kind of grammar and all that is written once for every kind.
//!
//! A kind of grammar implements four traits: [`Recognizer`] to read text and make masks,
//! [`Completer`] for budgets, [`KeyNamer`] for drafts, and [`Proposer`] for random texts. None has a
//! default method, so a recogniser that wraps another cannot forget to pass a call on.
//!
//! Each kind has its own type of state. [`Checkpoints`] keeps those on a stack and hands out their
//! positions, which makes every kind an [`AnyRecognizer`]. That is the only place where the type is
//! erased: the matcher, bans, budgets, random texts and the parser's guests all hold one of those.

use dyn_clone::DynClone;

use super::completion::{ClassKind, Completer, Completion, LengthBound};
use super::named_keys::KeyNamer;
#[cfg(feature = "fuzz")]
use super::proposal::{CutPoint, Proposal, Proposer};
use super::shortcuts::{JsonPlace, Letters, LexemeBound, Shortcuts, TextScreen, Unbanned};
use crate::support::ByteSet;
use crate::vocab::TokenId;

/// Reads one request's text.
///
/// A `State` points into storage that the recogniser uses as a stack. So to save a state is to copy
/// it, and any call on a state invalidates the states that were reached from it. After `a` and `b`
/// have led from `s0` to `s1` and `s2`, a step from `s1` leaves `s0` and `s1` valid, and `s2` not.
///
/// Every state that a step returns can still be completed, unless bans are in the way. `None` means
/// that the byte or token is refused. A call that passes a limit tells the
/// [work meter](crate::support::work::fail).
pub(crate) trait Recognizer: Send + Sync + 'static {
    type State: Copy + Send + Sync;

    /// The state before any text.
    fn start(&mut self) -> Self::State;

    /// Reads one byte of a token.
    fn step(&mut self, from: Self::State, byte: u8) -> Option<Self::State>;

    /// Ends a token whose bytes led from `before` to `after`, and frees the states between them.
    fn end_token(&mut self, before: Self::State, after: Self::State) -> Self::State;

    /// Reads and ends a text token. The id matters to a grammar that names tokens.
    fn step_text(&mut self, from: Self::State, token: TokenId, text: &[u8]) -> Option<Self::State>;

    /// Reads and ends a control token.
    fn step_control(&mut self, from: Self::State, token: TokenId) -> Option<Self::State>;

    /// Whether the text may end here.
    fn is_complete(&mut self, at: Self::State) -> bool;

    /// A superset of the bytes that can come next.
    fn next_bytes(&mut self, at: Self::State) -> ByteSet;

    /// Whether some token can come next as a whole, and not by its bytes.
    fn takes_whole_token(&mut self, at: Self::State) -> bool;

    /// The mask of the tokens that the grammar names anywhere. It is empty if there are none.
    fn whole_tokens(&self) -> &[u32];

    /// Overwrites `mask`, which has exactly the vocabulary's words, with the tokens that can come
    /// next. End-of-sequence is the matcher's job.
    fn fill(&mut self, at: Self::State, mask: &mut [u32]);
}

/// Without random texts there is nothing to propose.
#[cfg(not(feature = "fuzz"))]
pub(crate) trait Proposer {}
#[cfg(not(feature = "fuzz"))]
impl<R> Proposer for R {}

/// A recogniser of any kind.
pub(crate) trait AnyRecognizer:
    Recognizer<State = Checkpoint> + Completer + KeyNamer + Proposer + DynClone
{
}

impl<R: Completer + KeyNamer + Proposer + Clone> AnyRecognizer for Checkpoints<R> {}

dyn_clone::clone_trait_object!(AnyRecognizer);

/// A state's position on a stack of states. A step from position `n` leads to `n + 1`, and the end of
/// a token frees the states inside it. So after `n` tokens a text is at position `n`.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Checkpoint(u32);

impl Checkpoint {
    pub const START: Checkpoint = Checkpoint(0);

    /// The state after so many tokens.
    #[inline]
    pub fn after(tokens: usize) -> Self {
        Checkpoint(tokens as u32)
    }
}

/// A recogniser, and the stack of the states that lead to its latest.
#[derive(Clone)]
pub(crate) struct Checkpoints<R: Recognizer> {
    recognizer: R,
    states: Vec<R::State>,
}

impl<R: Recognizer> Checkpoints<R> {
    /// It is at [`Checkpoint::START`].
    pub fn new(mut recognizer: R) -> Box<Self> {
        let mut states = Vec::with_capacity(16);
        states.push(recognizer.start());
        Box::new(Checkpoints { recognizer, states })
    }

    /// Calls the recogniser on its own state.
    #[inline]
    pub fn ask<T>(&mut self, at: Checkpoint, call: impl FnOnce(&mut R, R::State) -> T) -> T {
        call(&mut self.recognizer, self.states[at.0 as usize])
    }

    #[inline]
    pub fn push(&mut self, from: Checkpoint, next: R::State) -> Checkpoint {
        self.states.truncate(from.0 as usize + 1);
        self.states.push(next);
        Checkpoint(from.0 + 1)
    }
}

impl<R: Recognizer> Recognizer for Checkpoints<R> {
    type State = Checkpoint;

    fn start(&mut self) -> Checkpoint {
        self.states.clear();
        self.states.push(self.recognizer.start());
        Checkpoint::START
    }

    fn step(&mut self, from: Checkpoint, byte: u8) -> Option<Checkpoint> {
        let next = self.ask(from, |inner, from| inner.step(from, byte))?;
        Some(self.push(from, next))
    }

    fn end_token(&mut self, before: Checkpoint, after: Checkpoint) -> Checkpoint {
        let last = self.states[after.0 as usize];
        let next = self.ask(before, |inner, first| inner.end_token(first, last));
        self.push(before, next)
    }

    fn step_text(&mut self, from: Checkpoint, token: TokenId, text: &[u8]) -> Option<Checkpoint> {
        let next = self.ask(from, |inner, from| inner.step_text(from, token, text))?;
        Some(self.push(from, next))
    }

    fn step_control(&mut self, from: Checkpoint, token: TokenId) -> Option<Checkpoint> {
        let next = self.ask(from, |inner, from| inner.step_control(from, token))?;
        Some(self.push(from, next))
    }

    fn is_complete(&mut self, at: Checkpoint) -> bool {
        self.ask(at, R::is_complete)
    }

    fn next_bytes(&mut self, at: Checkpoint) -> ByteSet {
        self.ask(at, R::next_bytes)
    }

    fn takes_whole_token(&mut self, at: Checkpoint) -> bool {
        self.ask(at, R::takes_whole_token)
    }

    fn whole_tokens(&self) -> &[u32] {
        self.recognizer.whole_tokens()
    }

    fn fill(&mut self, at: Checkpoint, mask: &mut [u32]) {
        self.ask(at, |inner, at| inner.fill(at, mask));
    }
}

impl<R: Completer> Completer for Checkpoints<R> {
    fn complete(&mut self, at: Checkpoint, out: &mut Completion) -> bool {
        self.ask(at, |inner, at| inner.complete(at, out))
    }

    fn completion_bound(&mut self, at: Checkpoint) -> Option<LengthBound> {
        self.ask(at, R::completion_bound)
    }

    fn classify(&mut self, at: Checkpoint, words: &mut Vec<u32>) -> ClassKind {
        self.ask(at, |inner, at| inner.classify(at, words))
    }

    fn counts_plain_chars(&mut self, at: Checkpoint) -> bool {
        self.ask(at, R::counts_plain_chars)
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts<State = Checkpoint>> {
        self.recognizer.shortcuts()?;
        Some(self)
    }
}

impl<R: Completer> Shortcuts for Checkpoints<R> {
    fn place(&mut self, at: Checkpoint) -> Option<JsonPlace> {
        self.ask(at, |inner, at| inner.shortcuts()?.place(at))
    }

    fn lexeme_bound(&mut self, at: Checkpoint, most_bytes: usize) -> Option<LexemeBound> {
        self.ask(at, |inner, at| inner.shortcuts()?.lexeme_bound(at, most_bytes))
    }

    fn string_letters(&mut self, at: Checkpoint) -> Option<Letters> {
        self.ask(at, |inner, at| inner.shortcuts()?.string_letters(at))
    }

    fn is_bound_clear(&mut self, at: Checkpoint, screen: &dyn TextScreen) -> bool {
        self.ask(at, |inner, at| inner.shortcuts().is_some_and(|it| it.is_bound_clear(at, screen)))
    }

    fn without_bans(&mut self, at: Checkpoint) -> Option<Unbanned> {
        self.ask(at, |inner, at| inner.shortcuts()?.without_bans(at))
    }
}

#[cfg(feature = "fuzz")]
impl<R: Proposer> Proposer for Checkpoints<R> {
    fn propose(&mut self, at: Checkpoint, out: &mut Proposal) {
        self.ask(at, |inner, at| inner.propose(at, out));
    }

    fn cut_point(&mut self, at: Checkpoint) -> CutPoint {
        self.ask(at, R::cut_point)
    }
}
