//! What a matcher knows of the earlier items of its compared arrays, and how that is rolled back.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::engine::json::values::IndexRange;
use crate::engine::json::values::history::History;

/// A 128-bit hash with a secret key, which stands for what it was made from.
#[derive(Clone, Copy, Default, Eq, Hash, PartialEq)]
pub(super) struct Digest([u64; 2]);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
        Digest(KEYS.each_ref().map(|key| key.hash_one(&value)))
    }

    /// A sum, in which the order of the parts is lost.
    pub fn plus(self, other: Digest) -> Self {
        Digest([0, 1].map(|half| self.0[half].wrapping_add(other.0[half])))
    }
}

/// The innermost item under way that could still equal an earlier one.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) struct Doubt {
    /// The number of levels down to its array, or 0 if no item is in doubt.
    pub depth: u32,
    /// Whether an item around that array is in doubt too.
    pub has_outer: bool,
}

/// An open container that is a compared array, or lies inside one.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The length of the log when it opened, which no other open container shares.
    pub id: u32,
    pub is_object: bool,
    /// Whether some alternative wants its items distinct, or wants one repeated.
    pub wants_distinct: bool,
    pub wants_repeat: bool,
    /// Whether it or a container around it wants a repeat, so that the log keeps its text.
    pub keeps_text: bool,
    /// Whether two items are equal to a reader that rounds numbers, and whether two are so exactly.
    pub has_near_repeat: bool,
    pub has_exact_repeat: bool,
    /// Its own place, and that of the value under way in it.
    pub place: Digest,
    pub slot: Digest,
    /// Its members or items so far, with rounded numbers.
    pub sum: Digest,
    /// The digits that rounding has lost from them. It is the default if there are none.
    pub lost_digits: Digest,
    /// Its items so far, and those of them that are not strings. The strings of an outermost array
    /// are not counted.
    pub items: u32,
    pub other_items: u32,
    /// The doubt at its opening bracket.
    pub outer_doubt: Doubt,
}

/// A piece of JSON text. Ranges are of the store's decoded text.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Bracket(u8),
    Key(IndexRange),
    String(IndexRange),
    Word(IndexRange),
}

/// The whole blocks of a long string, hashed ahead of its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Hashed {
    pub text: IndexRange,
    pub digest: Digest,
}

/// An entry of the log, with what it takes to undo it.
#[derive(Clone, Copy)]
enum Change {
    Fact(Digest, Option<History>),
    Opened,
    /// The innermost level was closed, or changed. It is the last of `Facts::replaced`.
    Closed,
    Changed,
    Doubt(Doubt),
    Hashed(Hashed),
    Wrote(Piece),
}

/// Unlike the rest of a store, this changes in place. A position holds the length of its log.
#[derive(Clone, Default)]
pub(in crate::engine::json::values) struct Facts {
    levels: Vec<Level>,
    /// Each fact that has come up. A place has the strings or keys that have stood there.
    known: FxHashMap<Digest, History>,
    doubt: Doubt,
    hashed: Hashed,
    log: Vec<Change>,
    replaced: Vec<Level>,
    /// Set while events are to let an item go on that can only end as a repeat.
    pub(super) is_unchecked: bool,
}

impl Facts {
    /// An entry of the log, with its share of the facts and levels that entries stand for.
    pub const BYTES_PER_CHANGE: usize = size_of::<Change>() + size_of::<Level>() / 2;

    #[inline]
    pub fn log_length(&self) -> u32 {
        self.log.len() as u32
    }

    #[inline]
    pub fn truncate(&mut self, length: u32) {
        if self.log.len() > length as usize {
            self.undo(length as usize);
        }
    }

    #[cold]
    fn undo(&mut self, length: usize) {
        for change in self.log.drain(length..).rev() {
            match change {
                Change::Fact(fact, Some(strings)) => _ = self.known.insert(fact, strings),
                Change::Fact(fact, None) => _ = self.known.remove(&fact),
                Change::Opened => _ = self.levels.pop(),
                Change::Closed => self.levels.extend(self.replaced.pop()),
                Change::Changed => {
                    self.levels.pop();
                    self.levels.extend(self.replaced.pop());
                }
                Change::Doubt(doubt) => self.doubt = doubt,
                Change::Hashed(hashed) => self.hashed = hashed,
                Change::Wrote(_) => {}
            }
        }
    }

    /// The number of open containers from the outermost compared array on.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.levels.len() as u32
    }

    #[inline]
    pub fn has_doubt(&self) -> bool {
        self.doubt.depth != 0
    }

    pub(super) fn doubt(&self) -> Doubt {
        self.doubt
    }

    pub(super) fn set_doubt(&mut self, doubt: Doubt) {
        if doubt != self.doubt {
            self.log.push(Change::Doubt(std::mem::replace(&mut self.doubt, doubt)));
        }
    }

    /// The doubt that is left once the item of `doubt` has ended.
    pub(super) fn outer_doubt(&self, doubt: Doubt) -> Doubt {
        match doubt.has_outer {
            true => self.levels[doubt.depth as usize - 1].outer_doubt,
            false => Doubt::default(),
        }
    }

    #[inline]
    pub(super) fn level(&self) -> Option<&Level> {
        self.levels.last()
    }

    pub(super) fn levels(&self) -> &[Level] {
        &self.levels
    }

    pub(super) fn open(&mut self, level: Level) {
        self.levels.push(level);
        self.log.push(Change::Opened);
    }

    pub(super) fn close(&mut self) -> Option<Level> {
        let level = self.levels.pop()?;
        self.replaced.push(level);
        self.log.push(Change::Closed);
        Some(level)
    }

    pub(super) fn change(&mut self, level: Level) {
        if let Some(innermost) = self.levels.last_mut() {
            self.replaced.push(std::mem::replace(innermost, level));
            self.log.push(Change::Changed);
        }
    }

    /// An upper bound on the number of different values that have stood at any one place.
    pub(super) fn count(&self) -> usize {
        self.known.len()
    }

    pub(super) fn has(&self, fact: Digest) -> bool {
        self.known.contains_key(&fact)
    }

    /// Adds `fact`, and says whether it is new.
    pub(super) fn add(&mut self, fact: Digest) -> bool {
        let is_new = !self.has(fact);
        if is_new {
            self.set_strings(fact, History::EMPTY);
        }
        is_new
    }

    pub(super) fn strings(&self, place: Digest) -> History {
        self.known.get(&place).copied().unwrap_or(History::EMPTY)
    }

    pub(super) fn set_strings(&mut self, place: Digest, strings: History) {
        self.log.push(Change::Fact(place, self.known.insert(place, strings)));
    }

    pub(super) fn hashed(&self) -> Hashed {
        self.hashed
    }

    pub(super) fn set_hashed(&mut self, hashed: Hashed) {
        self.log.push(Change::Hashed(std::mem::replace(&mut self.hashed, hashed)));
    }

    /// Logs a piece of the innermost container's text, if that may be needed.
    pub(super) fn write(&mut self, piece: Piece) {
        if self.level().is_some_and(|level| level.keeps_text) {
            self.log.push(Change::Wrote(piece));
        }
    }

    /// The text of the innermost container so far, from its bracket on.
    pub(super) fn pieces(&self) -> impl Iterator<Item = Piece> {
        let start = self.level().map_or(self.log.len(), |level| level.id as usize);
        self.log[start..].iter().filter_map(|change| match change {
            Change::Wrote(piece) => Some(*piece),
            _ => None,
        })
    }
}
