//! The parser: all the stacks that a text can have, as one graph-structured stack.
//!
//! A *frame* is a state of a rule, with the frames in which that rule began: its callers. Equal frames
//! are stored once, so readings of a text that differ only in their past merge, and an ambiguous grammar
//! takes polynomial time. A frame's callers are always older than it is.
//!
//! It is a left-corner parser: it enters a rule only once that rule's first symbol is complete. After
//! `(1` under `sum: term ("+" term)*` and `term: NUMBER | "(" sum ")"`, there is a frame for `term` after
//! its bracket, and none yet for the inner `sum`. A `+` completes `NUMBER` and with it a `term`, and only
//! then does that `sum` get its frame.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::rules::network::{Network, Next, StateId, Symbol};

/// The parser's items or threads that make a unit of work. A budget's allowance has to count them, since
/// an ambiguous grammar has thousands for each byte.
pub(super) const ITEMS_PER_UNIT: usize = 4;

/// Where a frame begins in its store.
pub(super) type FrameId = u32;

/// The caller of the rule for the whole text.
pub(super) const OUTSIDE: FrameId = u32::MAX;

#[derive(Clone, Default)]
pub(super) struct Frames {
    /// For each frame: its state, the number of its callers, and those.
    words: Vec<u32>,
    table: HashTable<FrameId>,
}

#[inline]
fn frame(words: &[u32], id: FrameId) -> &[u32] {
    &words[id as usize..][..2 + words[id as usize + 1] as usize]
}

impl Frames {
    #[inline]
    pub fn state(&self, id: FrameId) -> StateId {
        self.words[id as usize]
    }

    #[inline]
    pub fn callers(&self, id: FrameId) -> &[FrameId] {
        &frame(&self.words, id)[2..]
    }

    /// The id that the next new frame gets.
    pub fn end(&self) -> FrameId {
        self.words.len() as FrameId
    }

    pub fn intern(
        &mut self,
        state: StateId,
        callers: impl ExactSizeIterator<Item = FrameId>,
    ) -> FrameId {
        let id = self.end();
        self.words.extend([state, callers.len() as u32]);
        self.words.extend(callers);
        let (words, new) = (&self.words, &self.words[id as usize..]);
        let hash = FxBuildHasher.hash_one(new);
        if let Some(&known) = self.table.find(hash, |&other| frame(words, other) == new) {
            self.words.truncate(id as usize);
            return known;
        }
        self.table.insert_unique(hash, id, |&other| FxBuildHasher.hash_one(frame(words, other)));
        id
    }

    /// Drops the frames from `end` on.
    #[inline]
    pub fn truncate(&mut self, end: FrameId) {
        let mut id = end;
        while id < self.end() {
            let words = frame(&self.words, id);
            if let Ok(entry) =
                self.table.find_entry(FxBuildHasher.hash_one(words), |&other| other == id)
            {
                entry.remove();
            }
            id += words.len() as FrameId;
        }
        self.words.truncate(end as usize);
    }
}

/// A set that is nearly always small.
#[derive(Clone)]
pub(super) struct Seen<T> {
    few: Vec<T>,
    many: FxHashSet<T>,
}

impl<T> Default for Seen<T> {
    fn default() -> Self {
        Seen { few: Vec::new(), many: FxHashSet::default() }
    }
}

impl<T: Copy + Eq + std::hash::Hash> Seen<T> {
    const FEW: usize = 24;

    #[inline]
    pub fn clear(&mut self) {
        self.few.clear();
        if !self.many.is_empty() {
            self.many.clear();
        }
    }

    /// Whether `value` is new.
    #[inline]
    pub fn insert(&mut self, value: T) -> bool {
        if self.few.contains(&value) {
            return false;
        }
        if self.few.len() == Self::FEW {
            return self.many.insert(value);
        }
        self.few.push(value);
        true
    }
}

/// The work between two terminals.
#[derive(Clone, Default)]
pub(super) struct Reduction {
    /// The symbols that are complete, each with the frame in which it began.
    pub completed: Vec<(Symbol, FrameId)>,
    /// The frames in which something can begin with what comes next.
    pub opened: Vec<FrameId>,
    items: Vec<(StateId, FrameId)>,
    seen: Seen<(Symbol, FrameId)>,
}

impl Reduction {
    /// Uses up `completed` and fills `opened`. Returns whether the text can end, if `next` is its end.
    pub fn run(
        &mut self,
        network: &Network,
        frames: &mut Frames,
        next: Next,
        limits: &Limits,
    ) -> Result<bool> {
        self.items.clear();
        self.seen.clear();
        self.opened.clear();
        let mut items = 0;
        while let Some((symbol, frame)) = self.completed.pop() {
            for step in network.expansion(frames.state(frame)).on(symbol) {
                let target = network.state(step.target);
                let callers = if step.is_call { &[frame][..] } else { frames.callers(frame) };
                items += callers.len();
                if target.first.contains(next) {
                    self.items.extend(callers.iter().map(|&caller| (step.target, caller)));
                }
                if target.ends && network.follow(target.rule).contains(next) {
                    if callers == [OUTSIDE] {
                        work::charge(items / ITEMS_PER_UNIT);
                        return Ok(true);
                    }
                    let returns = callers.iter().map(|&caller| (target.rule, caller));
                    self.completed.extend(returns.filter(|&done| self.seen.insert(done)));
                }
            }
            // The end closes every open rule at once, and a deep text has many without being ambiguous.
            if matches!(next, Next::End) {
                limits.check_step_work(items)?;
            } else if items > limits.parser_items {
                return Err(too_ambiguous(limits));
            }
        }
        work::charge(items / ITEMS_PER_UNIT);
        self.items.sort_unstable();
        self.items.dedup();
        for items in self.items.chunk_by(|a, b| a.0 == b.0) {
            self.opened.push(frames.intern(items[0].0, items.iter().map(|item| item.1)));
        }
        Ok(false)
    }
}

pub(super) fn too_ambiguous(limits: &Limits) -> Error {
    let subject = "the grammar is too ambiguous: the text has too many readings";
    Error::past_limit("parser_items", limits.parser_items, subject)
}
