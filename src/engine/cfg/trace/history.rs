//! The marks that the readings of a text have passed, as a tree.

use crate::syntax::rules::network::Symbol;

/// A sequence of marks with their offsets. Equal sequences have the same id.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct History(u32);

impl History {
    pub const EMPTY: History = History(0);
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub mark: Symbol,
    pub offset: usize,
    /// The number of marks, with this one.
    pub length: u32,
    parent: History,
    /// An ancestor at a skew-binary distance, with which any other is found in logarithmic time.
    jump: History,
}

/// Entries are in the order of their offsets.
#[derive(Clone)]
pub(super) struct Histories(Vec<Entry>);

impl Histories {
    pub fn new() -> Self {
        let (parent, jump) = (History::EMPTY, History::EMPTY);
        Histories(vec![Entry { mark: Symbol::BEGIN, offset: 0, length: 0, parent, jump }])
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }

    /// The last mark of `history`.
    #[inline]
    pub fn last(&self, history: History) -> &Entry {
        &self.0[history.0 as usize]
    }

    /// `parent` and then `mark`. No mark so far is past `offset`.
    pub fn extend(&mut self, parent: History, mark: Symbol, offset: usize) -> History {
        let mut here = self.0.iter().rev().take_while(|entry| entry.offset == offset);
        if let Some(back) = here.position(|entry| entry.mark == mark && entry.parent == parent) {
            return History((self.0.len() - 1 - back) as u32);
        }
        let near = self.last(parent);
        let middle = self.last(near.jump);
        let is_even = near.length - middle.length == middle.length - self.last(middle.jump).length;
        let jump = if is_even { middle.jump } else { parent };
        self.0.push(Entry { mark, offset, length: near.length + 1, parent, jump });
        History(self.0.len() as u32 - 1)
    }

    /// The first `length` marks of `history`, if it has so many.
    #[inline]
    pub fn prefix(&self, mut history: History, length: u32) -> Option<History> {
        while self.last(history).length > length {
            let Entry { parent, jump, .. } = *self.last(history);
            history = if self.last(jump).length >= length { jump } else { parent };
        }
        (self.last(history).length == length).then_some(history)
    }
}
