//! The interface that each kind of grammar implements.

use crate::error::Error;
use crate::vocab::{ByteSet, TokenId};

/// Reads one request's text. Masks, rollback and the rest are written once, against this.
///
/// A `State` is a position in storage that the recogniser owns, used as a stack: saving is a copy,
/// and any call on a state restores it and invalidates the states that were reached from it.
/// Every state that a step returns can still be completed.
pub(crate) trait Recognizer: Clone + Send + Sync + 'static {
    type State: Copy + Send + Sync;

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

    /// Stores the masks of the reachable states, as far as the cache has room.
    fn precompute(&mut self);

    /// The limit that a call passed since this was last asked. That call's answer is void.
    fn take_error(&mut self) -> Option<Error> {
        None
    }
}
