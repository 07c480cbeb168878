//! Reading a text, one character at a time.
//!
//! A step is refused unless the text can still be completed, so no [`TextState`] is a dead end.

use std::ops::RangeInclusive;

use super::UNBOUNDED;
use super::alphabet::Class;
use super::dfa::{DEAD, ENDLESS, StateId};
use super::language::{Inner, Language};
use super::limits::STATE_BITS;
use super::partial::Partial;
use crate::support::ByteSet;

/// Lengths are counted up to a trillion, which no text reaches.
const MAX_LENGTH: u64 = u64::MAX >> STATE_BITS;

/// A position in a [`Language`]: a state of its automaton and, while it matters, the length so far.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct TextState(u64);

impl TextState {
    #[inline]
    pub(super) fn new(node: StateId, length: u64) -> Self {
        TextState(length.min(MAX_LENGTH) << STATE_BITS | u64::from(node))
    }

    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    #[cfg(test)]
    pub const fn from_bits(bits: u64) -> Self {
        TextState(bits)
    }

    /// The state of the automaton.
    #[inline]
    pub fn node(self) -> StateId {
        self.0 as StateId & ((1 << STATE_BITS) - 1)
    }

    /// The same position in [`Language::without_lengths`].
    #[inline]
    pub fn without_length(self) -> Self {
        TextState(self.node().into())
    }

    #[inline]
    pub(super) fn length(self) -> u64 {
        self.0 >> STATE_BITS
    }
}

impl Language {
    /// The state before any text, unless the language is empty.
    #[inline]
    pub fn start(&self) -> Option<TextState> {
        (!self.is_empty()).then_some(TextState(0))
    }

    /// The state after `c`, if the string can still be completed.
    #[inline]
    pub fn step(&self, state: TextState, c: char) -> Option<TextState> {
        self.step_class(state, self.table().alphabet.class(c))
    }

    #[inline]
    pub fn step_class(&self, state: TextState, class: Class) -> Option<TextState> {
        let Inner { dfa, window, .. } = &*self.0;
        let node = dfa.table.target(state.node(), class);
        if node == DEAD {
            return None;
        }
        // With no bound left to meet, the length stops counting, so that such states compare equal.
        if window.max == UNBOUNDED && state.length() >= window.min {
            return Some(TextState::new(node, window.min));
        }
        self.step_counted(node, state.length() + 1)
    }

    /// Whether the bounds on length allow a text that the automaton has read from `state` to `node`
    /// in `chars` characters.
    pub fn fits_after(&self, state: TextState, chars: u64, node: StateId) -> bool {
        self.step_counted(node, state.length() + chars).is_some()
    }

    /// It is kept apart so that the usual step is small enough to inline.
    #[inline(never)]
    fn step_counted(&self, node: StateId, length: u64) -> Option<TextState> {
        let Inner { dfa, window, .. } = &*self.0;
        window.fits(dfa, node, length).then(|| TextState::new(node, length))
    }

    #[inline]
    pub fn is_accepting(&self, state: TextState) -> bool {
        self.table().accepting[state.node() as usize] && state.length() >= self.0.window.min
    }

    pub fn matches(&self, text: &str) -> bool {
        let end = self.start().and_then(|at| text.chars().try_fold(at, |at, c| self.step(at, c)));
        end.is_some_and(|end| self.is_accepting(end))
    }

    /// The lowest character in `lo..=hi` that can come next.
    pub fn next_char(&self, state: TextState, lo: u32, hi: u32) -> Option<char> {
        let mut runs = self.table().alphabet.runs(lo, hi);
        runs.find(|&(.., class)| self.step_class(state, class).is_some()).map(|(first, ..)| first)
    }

    /// Whether the half-read character `partial` can still become one that is allowed next. It is
    /// `true` between characters.
    #[inline]
    pub fn allows_partial(&self, state: TextState, partial: Partial) -> bool {
        let allows = |&(lo, hi): &(u32, u32)| lo <= hi && self.next_char(state, lo, hi).is_some();
        partial.is_none() || partial.ranges().iter().any(allows)
    }

    /// A superset of the first UTF-8 bytes of the characters that can come next.
    #[inline]
    pub fn next_bytes(&self, state: TextState) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        for (&target, &leads) in self.table().row(state.node()).iter().zip(&self.0.dfa.leads) {
            bytes |= if target == DEAD { ByteSet::EMPTY } else { leads };
        }
        bytes
    }

    /// The least and the most characters that the bounds on length allow before the end.
    #[inline]
    pub fn lengths_left(&self, state: TextState) -> RangeInclusive<u64> {
        self.0.window.min.saturating_sub(state.length())..=self.room(state)
    }

    /// How many more characters the upper bound on length allows; `u64::MAX` if there is none.
    #[inline]
    pub fn room(&self, state: TextState) -> u64 {
        match self.0.window.max {
            UNBOUNDED => UNBOUNDED,
            max => max - state.length(),
        }
    }

    /// No completion has more characters than this.
    pub fn longest_completion(&self, state: TextState) -> u64 {
        match self.0.dfa.longest[state.node() as usize] {
            ENDLESS => self.room(state),
            longest => self.room(state).min(longest.into()),
        }
    }

    /// The state after `partial`, if every character that it can become leads to the same one.
    pub fn step_partial(&self, state: TextState, partial: Partial) -> Option<TextState> {
        let ranges = partial.ranges().into_iter().filter(|(lo, hi)| lo <= hi);
        let runs = ranges.flat_map(|(lo, hi)| self.table().alphabet.runs(lo, hi));
        let mut targets = runs.map(|(.., class)| self.step_class(state, class));
        targets.next()?.filter(|&first| targets.all(|other| other == Some(first)))
    }

    /// How many arbitrary characters are certainly allowed next; `u64::MAX` if any number is.
    #[inline]
    pub fn free_run(&self, state: TextState) -> u64 {
        let Some(reserve) = self.reserve(state) else { return 0 };
        let room = match self.room(state) {
            UNBOUNDED => UNBOUNDED,
            room => room.saturating_sub(reserve),
        };
        match self.0.dfa.free[state.node() as usize] {
            DEAD => room,
            free => room.min(free.into()),
        }
    }

    /// The [`room`](Self::room) that a text must leave to be sure that it can be completed. From
    /// `state`, whatever the automaton reads is allowed if that many characters are still free
    /// after it. `None` if the lower bound on length may also refuse a text.
    #[inline]
    pub fn reserve(&self, state: TextState) -> Option<u64> {
        let Inner { dfa, window, .. } = &*self.0;
        let node = state.node() as usize;
        let is_sink =
            || dfa.table.row(state.node()).iter().all(|&to| to == DEAD || to == state.node());
        let farthest = if dfa.farthest == 0 || (dfa.shortest[node] == 0 && is_sink()) {
            0
        } else {
            dfa.farthest.min(dfa.longest[node])
        };
        (window.min_is_free || state.length() + 1 >= window.min).then_some(farthest.into())
    }

    /// A state that behaves like `state` for the next `horizon` characters. It forgets the length
    /// where no bound is that near, so that many positions share one cached mask.
    pub fn canonical(&self, state: TextState, horizon: u32) -> TextState {
        let Inner { dfa, window, .. } = &*self.0;
        let (node, length, horizon) = (state.node(), state.length(), u64::from(horizon));
        if length < window.min {
            let (settled, period) = window.cycle(dfa);
            let is_far = window.min - length > settled + horizon;
            return if is_far { TextState::new(node, length % period) } else { state };
        }
        let needed = match dfa.longest[node as usize] {
            ENDLESS => horizon + u64::from(dfa.farthest),
            longest => u64::from(longest).min(horizon + u64::from(dfa.farthest)),
        };
        if self.room(state) >= needed { TextState::new(node, window.min) } else { state }
    }
}
