//! Upper bounds on completions that come from terms alone, for the shapes that have no table.
//!
//! # Why they are upper bounds
//!
//! Take any valid value, and the branches of the schema that it satisfies. Remove each member and
//! item that no constraint on those branches asks for. The value stays valid; call it *minimal*.
//! Each piece of a minimal value is there because some constraint asks for it. So it is no longer
//! than the sum of what all constraints on all branches could ask for, which is what
//! [`Requirements`] lists. The shortest completion is minimal, so the sum bounds it too, whichever
//! branch the output takes.
//!
//! For example, `anyOf: [{required: [a]}, {required: [b, c]}]` is bounded by an object with `a`,
//! `b` and `c`. That is loose, but it took no call of the solver and no choice of a branch.
//!
//! Requirements that lead back to themselves have no finite sum, and the answer is then `None`. The
//! budget then has to rely on real completions.

use std::num::Saturating;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::requirements::{ESCAPE, Requirements};
use super::{ArrayId, Comparison, Items, ObjectId, Shapes};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::{Term, Terms};

type Bytes = Saturating<usize>;

/// The most terms that are visited for one bound. Past this, the answer is that there is none.
const MOST_TERMS: u64 = 1 << 20;
/// The most digits that an unfinished number can still need, before and after its point.
const DIGIT_RUNS: Bytes = Saturating(96);

/// An upper bound on the completion of a container, in bytes of compact JSON.
pub(crate) struct TermBound {
    /// All that a container can need besides the member or item that is under way, with its brackets.
    pub own: usize,
    /// All that the member or item under way can need.
    pub inner: usize,
    /// How many keys may have to differ from an earlier one.
    pub forbidden: usize,
}

/// Identifies a *group*: all the terms that can apply to one value, on any branch.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) struct GroupId(usize);

/// A group's terms, and their requirements once those have been needed.
type Group = (Arc<[Term]>, Option<Arc<Requirements>>);

/// Upper bounds on a group's minimal values: the bytes of an object, of an array and of any value,
/// and their depth.
#[derive(Clone, Copy, Default)]
struct MinimalValue {
    object: Bytes,
    array: Bytes,
    any: Bytes,
    depth: u32,
}

/// The groups of one schema, and the bounds that have been found for them.
#[derive(Default)]
pub(super) struct TermBounds {
    ids: FxHashMap<Arc<[Term]>, GroupId>,
    groups: Vec<Group>,
    least: FxHashMap<GroupId, MinimalValue>,
    /// The groups that are being measured, and those that were found to have no bound.
    open: FxHashSet<GroupId>,
    within: FxHashMap<(GroupId, u32, bool), Bytes>,
}

impl TermBounds {
    pub fn group(&mut self, mut terms: Vec<Term>) -> GroupId {
        terms.retain(|&term| term != Term::ANY && term != Term::NEVER);
        terms.iter_mut().for_each(|term| *term = term.wide());
        terms.sort_unstable();
        terms.dedup();
        self.ids.get(terms.as_slice()).copied().unwrap_or_else(|| {
            let terms: Arc<[Term]> = terms.into();
            self.ids.insert(terms.clone(), GroupId(self.groups.len()));
            self.groups.push((terms, None));
            GroupId(self.groups.len() - 1)
        })
    }

    pub fn memory_bytes(&self) -> usize {
        /// A typical group, with its requirements and its entries.
        const GROUP: usize = 400;
        self.groups.len() * GROUP + crate::support::memory::of_map(&self.within)
    }
}

struct TermBounder<'a> {
    terms: &'a Terms,
    known: &'a mut TermBounds,
}

impl TermBounder<'_> {
    fn requirements(&mut self, group: GroupId) -> Option<Arc<Requirements>> {
        let (terms, known) = self.known.groups[group.0].clone();
        let requirements = known.unwrap_or_else(|| {
            let requirements = Arc::new(Requirements::new(self.terms, &terms, self.known));
            self.known.groups[group.0].1.insert(requirements).clone()
        });
        work::spend(1 + requirements.keys.len()).ok().map(|()| requirements)
    }

    fn least(&mut self, group: GroupId) -> Option<MinimalValue> {
        if let Some(&least) = self.known.least.get(&group) {
            return Some(least);
        }
        if !self.known.open.insert(group) {
            return None;
        }
        let least = deeper(|| self.measure(group))?;
        self.known.open.remove(&group);
        self.known.least.insert(group, least);
        Some(least)
    }

    fn measure(&mut self, group: GroupId) -> Option<MinimalValue> {
        let requirements = self.requirements(group)?;
        let (mut object, mut array, mut depth) = (Saturating(2), Saturating(2), 0);
        let (mut failing, mut longest_failing, mut longest) = Default::default();
        for key in &requirements.keys {
            if key.is_required || key.may_fail || requirements.members.0 > 0 {
                let value = self.least(key.value)?;
                let member = key.bytes + value.any;
                depth = depth.max(value.depth + 1);
                longest = member.max(longest);
                if key.is_required {
                    object += member;
                } else if key.may_fail {
                    (failing, longest_failing) = (member + failing, member.max(longest_failing));
                }
            }
        }
        object +=
            (requirements.failures * longest_failing).min(failing) + requirements.members * longest;
        if requirements.items.0 > 0 {
            let item = self.least(requirements.item)?;
            let forbidden = if requirements.is_unique { requirements.items.0 - 1 } else { 0 };
            let bytes = match forbidden {
                0 => item.any,
                _ => self.distinct(requirements.item, forbidden, 0)?,
            };
            array += requirements.items * (bytes + Saturating(1));
            depth = depth.max(item.depth.checked_add(forbidden.try_into().ok()?)?.checked_add(1)?);
        }
        Some(MinimalValue { object, array, any: object.max(array).max(requirements.scalar), depth })
    }

    /// The most that is needed anywhere in a value, down to `brackets` levels. `own_way` says that
    /// the next token itself may write those levels. It can then leave behind an item that is
    /// deeper than a minimal one, and later items must differ from it.
    fn within(&mut self, group: GroupId, brackets: u32, own_way: bool) -> Option<Bytes> {
        if let Some(&bytes) = self.known.within.get(&(group, brackets, own_way)) {
            return Some(bytes);
        }
        let (requirements, least) = (self.requirements(group)?, self.least(group)?);
        let mut bytes = least
            .any
            .max(requirements.scalar + DIGIT_RUNS * Saturating(requirements.has_numbers.into()));
        if let Some(left) = brackets.checked_sub(1) {
            let member = deeper(|| self.in_member(&requirements, left, own_way))?;
            let item = deeper(|| self.in_item(&requirements, left, own_way))?;
            bytes = bytes.max(least.object + member).max(least.array + item);
        }
        self.known.within.insert((group, brackets, own_way), bytes);
        Some(bytes)
    }

    fn in_member(
        &mut self,
        requirements: &Requirements,
        brackets: u32,
        own_way: bool,
    ) -> Option<Bytes> {
        requirements.keys.iter().try_fold(Saturating(0), |most: Bytes, key| {
            Some(most.max(key.bytes + self.within(key.value, brackets, own_way)?))
        })
    }

    fn in_item(
        &mut self,
        requirements: &Requirements,
        brackets: u32,
        own_way: bool,
    ) -> Option<Bytes> {
        let bytes = self.within(requirements.item, brackets, own_way)?;
        if !requirements.is_unique {
            return Some(bytes);
        }
        // The items that are still to come must also differ from the item under way, and from one
        // that the next token begins.
        let items = requirements.items + Saturating(1);
        let path = if own_way { self.distinct(requirements.item, 1, brackets)? } else { bytes };
        Some(bytes + items * path)
    }

    /// A bound on a value that differs from `forbidden` other values, which are minimal below
    /// `brackets` levels. Differing from one of them takes one path down to a difference, and each
    /// such path is at most one level deeper than the one before.
    fn distinct(&mut self, group: GroupId, forbidden: usize, brackets: u32) -> Option<Bytes> {
        const MOST_LEVELS: usize = 128;
        let levels = forbidden.saturating_add((brackets + self.least(group)?.depth) as usize);
        let path = self.within(group, (levels <= MOST_LEVELS).then_some(levels as u32)?, false)?;
        Some((path + Saturating(ESCAPE)) * Saturating(forbidden + 1))
    }
}

impl Shapes {
    fn with_bounder<T>(
        &self,
        term: Term,
        ask: impl FnOnce(&mut TermBounder, GroupId) -> Option<T>,
    ) -> Option<T> {
        let answer = self.build(|builder, _| {
            let (terms, known) = (&builder.solver.terms, &mut builder.term_bounds);
            let group = known.group(vec![term]);
            Ok(work::apart(MOST_TERMS, || ask(&mut TermBounder { terms, known }, group)))
        });
        answer.ok().flatten()
    }

    /// The bound of an object with a residual, in whose members a token can open `brackets` more.
    pub fn object_bound(&self, id: ObjectId, brackets: u32) -> Option<TermBound> {
        let (residual, _) = self.tables.objects[id.0 as usize].residual()?;
        self.with_bounder(residual, |bounder, group| {
            let requirements = bounder.requirements(group)?;
            let forbidden = if requirements.has_key_patterns {
                requirements.members.0.checked_add(1)?
            } else {
                0
            };
            let inner = bounder.in_member(&requirements, brackets, true)?.0;
            Some(TermBound { own: bounder.least(group)?.object.0, inner, forbidden })
        })
    }

    /// The bound of an array with a residual, in whose items a token can open `brackets` more. It
    /// has none if the items are compared, since its term says nothing of that.
    pub fn array_bound(&self, id: ArrayId, brackets: u32) -> Option<TermBound> {
        let Items::Residual { residual, .. } = &self.array(id).items else { return None };
        (residual.comparison == Comparison::None).then_some(())?;
        self.with_bounder(residual.term, |bounder, group| {
            let requirements = bounder.requirements(group)?;
            let inner = bounder.in_item(&requirements, brackets, true)?.0;
            Some(TermBound { own: bounder.least(group)?.array.0, inner, forbidden: 0 })
        })
    }

    /// Whether each item that an array with a residual can have may come any number of times.
    pub fn takes_any_number_of_items(&self, id: ArrayId) -> bool {
        let Items::Residual { residual, .. } = &self.array(id).items else { return false };
        let answer =
            self.build(|builder, _| builder.solver.takes_any_number_of_items(residual.term));
        answer.unwrap_or(false)
    }
}
