//! Sets whose items are all integers.
//!
//! Such an integer has one spelling, so a set remembers it as it does a string, and an item costs
//! the same however many came before. Other numbers are excluded from the term of the next item.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::history::History;
use super::{FrameId, Shape, Store, Values};
use crate::automata::number::NumberSet;
use crate::support::work;
use crate::syntax::schema::shapes::Items;

const INTEGER_BYTES: &[u8] = b"0123456789-";

type Digits = SmallVec<[u8; 24]>;

/// How the earlier integers bear on a prefix.
enum Standing {
    /// None of them starts with it.
    Clear,
    /// It is a whole integer, and none of them.
    New,
    /// It takes more digits to tell.
    Open,
}

impl Store {
    fn standing(&self, history: History, numbers: &NumberSet, text: &[u8]) -> Standing {
        match self.lower_bound(history, text).filter(|earlier| earlier.starts_with(text)) {
            None => Standing::Clear,
            Some(earlier) if earlier.len() > text.len() && numbers.allows(text) => Standing::New,
            Some(_) => Standing::Open,
        }
    }

    /// Whether an allowed prefix can end outside `history`. The search only follows earlier
    /// integers, so their digits bound its work.
    fn leaves(&self, history: History, numbers: &NumberSet, text: &[u8]) -> bool {
        !matches!(self.standing(history, numbers, text), Standing::Open)
            || longer(numbers, text).any(|text| self.leaves(history, numbers, &text))
    }

    /// The shortest integer outside `history` that starts with an allowed prefix.
    pub(super) fn shortest_new_integer(
        &self,
        history: History,
        numbers: &NumberSet,
        prefix: &[u8],
    ) -> Option<Vec<u8>> {
        let (mut pending, mut best) = (VecDeque::from([Digits::from(prefix)]), None::<Vec<u8>>);
        while let Some(text) = pending.pop_front()
            && best.as_ref().is_none_or(|best| text.len() < best.len())
        {
            work::charge(1);
            if let Standing::Open = self.standing(history, numbers, &text) {
                pending.extend(longer(numbers, &text));
                continue;
            }
            let mut whole = text.to_vec();
            numbers.shortest_completion(&text, &mut whole);
            best = best.into_iter().chain([whole]).min_by_key(Vec::len);
        }
        best
    }
}

/// The allowed prefixes that are one byte longer.
fn longer(numbers: &NumberSet, text: &[u8]) -> impl Iterator<Item = Digits> {
    let texts = INTEGER_BYTES.iter().map(move |&byte| text.iter().copied().chain([byte]).collect());
    texts.filter(|text: &Digits| numbers.allows_prefix(text))
}

impl Values<'_> {
    /// The integers that a value in `frame` must differ from, if it is an item of such a set.
    #[inline]
    pub(super) fn integer_history(&self, frame: FrameId) -> Option<History> {
        let frame =
            self.store.frames.get(frame.0 as usize).filter(|_| self.shapes.compares_items)?;
        let Shape::AfterItem(array, _) = frame.shape else { return None };
        let Items::Set(item) = &self.shapes.array(array).items else { return None };
        self.shapes.built_value(item)?.is_integer.then_some(frame.history)
    }

    /// That history, if it has any integer. An answer then depends on it.
    #[inline]
    fn earlier_integers(&mut self, frame: FrameId) -> Option<History> {
        self.integer_history(frame).filter(|&history| self.store.consult(history))
    }

    /// Whether `numbers` has any member that is not yet in `frame`.
    pub(super) fn has_new_integer(&mut self, numbers: &NumberSet, frame: FrameId) -> bool {
        self.earlier_integers(frame).is_none_or(|history| self.store.leaves(history, numbers, b""))
    }

    /// Whether the number so far can end as one that is not yet in `frame`.
    #[inline]
    pub(super) fn can_become_new(&mut self, numbers: &NumberSet, frame: FrameId) -> bool {
        let history = self.earlier_integers(frame);
        history.is_none_or(|history| self.store.leaves(history, numbers, self.lexeme()))
    }

    #[inline]
    pub(super) fn is_repeat(&mut self, frame: FrameId) -> bool {
        self.earlier_integers(frame).is_some_and(|history| self.store.has(history, self.lexeme()))
    }

    /// Whether earlier integers could refuse some of `digits` more digits, all of which are in range.
    #[inline]
    pub(super) fn may_run_out(&mut self, digits: u32, frame: FrameId) -> bool {
        self.earlier_integers(frame).is_some_and(|history| {
            let next = self.store.lower_bound(history, self.lexeme());
            self.lexeme_len() + digits as usize <= self.store.longest_remembered
                && next.is_some_and(|earlier| earlier.starts_with(self.lexeme()))
        })
    }
}
