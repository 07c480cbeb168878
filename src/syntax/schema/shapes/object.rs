//! An object's keys, and which of them can come next.
//!
//! A named key has two indexes. Its *position* is its place in the order of writing, and its *rank*
//! is its place in the order of bytes, by which a half-written key is matched. If `b` is declared
//! before `a`, then `b` has position 0 and rank 1.

use std::sync::Arc;

use super::wide::{Wide, Written};
use super::{IndexRange, LazyValue, LiteralsId, TextId};
use crate::syntax::schema::{Name, Term, UNBOUNDED};
use crate::vocab::bits;

#[derive(Clone)]
pub(crate) struct Object {
    /// The keys that have a name, in ascending order.
    pub names: LiteralsId,
    /// For each of `names`, its place in `keys`.
    pub positions: Box<[u32]>,
    /// The first `ordered` come in this order, before all others.
    pub keys: Box<[Key]>,
    pub ordered: u32,
    pub wide: Option<Box<Wide>>,
    pub others: Box<[OtherKeys]>,
    /// How many members can be written after the ordered ones. The count is exact only below `min`.
    pub unordered_members: u64,
    pub required: u32,
    pub min: u64,
    pub max: u64,
    /// Set if each member leads to a new object: the residual, and the names of `keys`.
    pub residual: Option<(Term, Arc<[Name]>)>,
}

#[derive(Clone)]
pub(crate) struct Key {
    /// `None` if the key cannot be written.
    pub value: Option<LazyValue>,
    pub required: bool,
    /// Its place in [`Object::names`].
    pub rank: u32,
    /// The first required ordered key from here on, or [`Object::ordered`].
    pub next_required: u32,
    /// How many ordered keys from this one on can be written.
    pub writable_from_here: u32,
}

#[derive(Clone)]
pub(crate) struct OtherKeys {
    pub text: TextId,
    pub value: LazyValue,
    /// The term that these keys are a part of.
    pub region: Term,
}

/// How far an object has come.
#[derive(Clone, Copy)]
pub(crate) struct ObjectProgress<'a> {
    /// The first ordered key that is still to come.
    pub position: u32,
    pub count: u32,
    /// The required keys that are still to come.
    pub missing: u32,
    pub written: Written<'a>,
}

impl Object {
    /// Appends to `words` a copy of the set of written keys at `span`, with the unordered key at
    /// `position` added, and says where the copy is.
    #[inline]
    pub fn write_key(&self, words: &mut Vec<u32>, span: IndexRange, position: u32) -> IndexRange {
        if let Some(wide) = &self.wide {
            return wide.write(words, span, self.keys[position as usize].rank);
        }
        let start = words.len();
        words.extend_from_within(span.start as usize..span.end as usize);
        words.resize(start + (self.keys.len() - self.ordered as usize).div_ceil(32), 0);
        bits::set(&mut words[start..], position - self.ordered);
        IndexRange { start: start as u32, end: words.len() as u32 }
    }

    #[inline]
    fn is_written(&self, written: Written, position: u32) -> bool {
        let Written { words, span } = written;
        match &self.wide {
            Some(wide) => wide.is_written(written, self.keys[position as usize].rank),
            None => {
                bits::get(&words[span.start as usize..span.end as usize], position - self.ordered)
            }
        }
    }

    /// The last ordered key that can come next; `ordered` if the unordered ones can come too.
    #[inline]
    fn horizon(&self, progress: ObjectProgress) -> u32 {
        self.keys.get(progress.position as usize).map_or(self.ordered, |key| key.next_required)
    }

    /// Whether the counts can still be met after a key at `position`.
    #[inline]
    fn fits(&self, progress: ObjectProgress, position: u32, required: bool) -> bool {
        if self.min == 0 && self.max == UNBOUNDED {
            return true;
        }
        let ordered = self.keys.get(position as usize).map_or(0, |key| key.writable_from_here);
        let (count, missing) = (u64::from(progress.count), u64::from(progress.missing));
        (count + u64::from(ordered)).saturating_add(self.unordered_members) >= self.min
            && count + missing + u64::from(!required) <= self.max
    }

    #[inline]
    pub fn allows_key(&self, progress: ObjectProgress, position: u32) -> bool {
        let key = &self.keys[position as usize];
        let in_turn = if position < self.ordered {
            (progress.position..=self.horizon(progress)).contains(&position)
        } else {
            self.horizon(progress) == self.ordered && !self.is_written(progress.written, position)
        };
        in_turn && key.value.is_some() && self.fits(progress, position, key.required)
    }

    #[inline]
    pub fn allows_others(&self, progress: ObjectProgress) -> bool {
        self.horizon(progress) == self.ordered && self.fits(progress, self.ordered, false)
    }

    #[inline]
    pub fn can_close(&self, progress: ObjectProgress) -> bool {
        progress.missing == 0 && u64::from(progress.count) >= self.min
    }

    /// The ranks in `span` whose keys can come next.
    #[inline]
    pub fn allowed(&self, progress: ObjectProgress, span: IndexRange) -> impl Iterator<Item = u32> {
        // Whichever is shorter is searched: the span, or the keys whose turn it is.
        let horizon = self.horizon(progress);
        let end = if horizon == self.ordered { self.keys.len() as u32 } else { horizon + 1 };
        let turns = end - progress.position;
        let by_turn = turns < span.end - span.start && (self.wide.is_none() || turns <= 64);
        let mut candidates = if by_turn { progress.position..end } else { span.indexes() };
        let wide = self.wide.as_deref().filter(|_| !by_turn);
        std::iter::from_fn(move || {
            loop {
                let at = candidates.next()?;
                if let Some(wide) = wide
                    && let block @ 1.. =
                        wide.skippable(progress.written, &(progress.position..=end - 1), at)
                {
                    candidates.start = at + block;
                    continue;
                }
                let (position, rank) = if by_turn {
                    (at, self.keys[at as usize].rank)
                } else {
                    (self.positions[at as usize], at)
                };
                if span.indexes().contains(&rank) && self.allows_key(progress, position) {
                    return Some(rank);
                }
            }
        })
    }
}
