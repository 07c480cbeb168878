//! The shapes of a term's arrays, and the proof that it has one.
//!
//! An array becomes a list of terms by position, or a set of like items. Where one item bears on
//! what the others can be, as under `contains`, it keeps a residual (see `derive.rs`).

use std::ops::ControlFlow::Break;

use smallvec::SmallVec;

use super::compared::ArrayResidual;
use super::conjunction::Conjunction;
use super::derive::DeriveBy;
use super::{Proof, Solver};
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Node, Term, Types, UNBOUNDED};

/// One alternative for an array, ready to be followed item by item.
pub(crate) enum ArrayShape {
    /// Each position has its own term, and every position below `max` has a value.
    Positions { prefix: Vec<Term>, rest: Term, min: u64, max: u64 },
    /// Like items that all differ. There are at least `min` values.
    Set { item: Term, min: u64, max: u64 },
    /// The items depend on each other, and each leads to a new residual.
    Residual(ArrayResidual),
}

/// What the atoms of a conjunction say.
pub(super) struct Outline {
    pub prefix: Vec<Term>,
    pub rest: Term,
    pub min: u64,
    pub max: u64,
    pub unique: bool,
    /// If the array must contain certain items, a length that is enough to hold them all.
    enough: Option<u64>,
    /// Whether no item has to be contained.
    finds_nothing: bool,
}

/// A lower bound on the work of one item in the search for an array.
const ITEM_WORK: u64 = 32;

impl Outline {
    pub fn is_dependent(&self) -> bool {
        self.enough.is_some() || (self.unique && !self.prefix.is_empty())
    }
}

impl Solver {
    pub fn array_shapes(&mut self, term: Term) -> Result<Vec<ArrayShape>> {
        let mut shapes = Vec::new();
        let Some(whole) = self.conjunction(term, Types::ARRAY)? else { return Ok(shapes) };
        for branch in self.split_unions(whole)? {
            for alternative in self.multiply_out(&branch)?.unwrap_or_else(|| vec![branch]) {
                let outline = self.outline(&alternative)?;
                if outline.is_dependent() || !alternative.clauses.is_empty() {
                    let term = self.term_of(&alternative);
                    shapes
                        .extend(self.array_residuals(term)?.into_iter().map(ArrayShape::Residual));
                } else {
                    shapes.extend(self.independent_items(outline)?);
                }
            }
        }
        Ok(shapes)
    }

    /// Replaces the `Items` among the atoms by one, so that an item faces one test for them all.
    pub(super) fn merge_items(&mut self, conjunction: &mut Conjunction) -> Result<()> {
        let Outline { prefix, rest, .. } = self.outline(conjunction)?;
        conjunction.atoms.retain(|atom| !matches!(self.terms.node(*atom), Node::Items { .. }));
        // The merged atom goes first, so that the items' own keys come before those that `contains`
        // adds.
        conjunction.atoms.insert(0, self.terms.items(&prefix, rest));
        Ok(())
    }

    fn independent_items(&mut self, outline: Outline) -> Result<Option<ArrayShape>> {
        let Outline { prefix, rest, min, mut max, unique, .. } = outline;
        for (position, &item) in (0..).zip(prefix.iter().chain([&rest])) {
            if position < max && self.is_empty(item)? {
                max = position;
            }
        }
        Ok(if min > max {
            None
        } else if unique && max > 1 {
            (self.count(rest, min)? == min).then_some(ArrayShape::Set { item: rest, min, max })
        } else {
            Some(ArrayShape::Positions { prefix, rest, min, max })
        })
    }

    pub(super) fn outline(&mut self, conjunction: &Conjunction) -> Result<Outline> {
        let (mut min, mut max, mut unique) = (0, UNBOUNDED, false);
        let (mut fixed, mut sought) = (0, None);
        let mut lists = SmallVec::<[_; 2]>::new();
        for &atom in &conjunction.atoms {
            let mut seek = |count: u64| sought = Some(count.saturating_add(sought.unwrap_or(0)));
            match *self.terms.node(atom) {
                Node::ItemCount { min: least, max: most } => {
                    (min, max) = (min.max(least), max.min(most));
                }
                Node::Items { ref prefix, rest } => lists.push((atom, prefix.clone(), rest)),
                Node::Contains { from, min, .. } => {
                    fixed = fixed.max(u64::from(from));
                    seek(min);
                }
                Node::Unique if atom.is_negated() => seek(2),
                Node::Unique => unique = true,
                _ => {}
            }
        }
        let length = lists.iter().map(|(_, prefix, _)| prefix.len()).max().unwrap_or(0);
        work::spend((1 + length) * (1 + lists.len()))?;
        let mut at = |position: usize| {
            let parts = lists.iter();
            self.terms
                .all(parts.map(|(atom, list, rest)| atom.part(*list.get(position).unwrap_or(rest))))
        };
        Ok(Outline {
            prefix: (0..length).map(&mut at).collect(),
            rest: at(length),
            min,
            max,
            unique,
            enough: sought.map(|sought| sought.saturating_add(fixed.max(length as u64))),
            finds_nothing: sought.unwrap_or(0) == 0,
        })
    }

    /// The items that the least length asks for, unless one of them has no value.
    pub(super) fn required_items(&mut self, outline: &Outline) -> Result<Option<Vec<(Term, u64)>>> {
        let fixed = outline.prefix.iter().zip(0..outline.min).map(|(&item, _)| (item, 1));
        let more = outline.min.saturating_sub(outline.prefix.len() as u64);
        let runs: Vec<_> = fixed.chain((more > 0).then_some((outline.rest, more))).collect();
        if outline.min > outline.max {
            return Ok(None);
        }
        for &(item, _) in &runs {
            if self.is_empty(item)? {
                return Ok(None);
            }
        }
        Ok(Some(runs))
    }

    /// A quick check that the required items have values, and that each item which must be
    /// contained fits at some position. An array that passes may still be impossible.
    pub(super) fn array_is_plausible(&mut self, conjunction: &Conjunction) -> Result<bool> {
        let outline = self.outline(conjunction)?;
        for &atom in &conjunction.atoms {
            if let Node::Contains { from, item, min: min @ 1.., max } = *self.terms.node(atom) {
                let places = outline.prefix.iter().skip(from as usize).chain([&outline.rest]);
                let anywhere = self.terms.any_of(places.copied());
                if min > max.min(outline.max) || !self.overlap(anywhere, self.sought(atom, item))? {
                    return Ok(false);
                }
            }
        }
        Ok(self.required_items(&outline)?.is_some())
    }

    pub(super) fn prove_array(&mut self, leaf: &Conjunction) -> Result<Option<Proof>> {
        let outline = self.outline(leaf)?;
        let Outline { rest, min, unique, .. } = outline;
        if !outline.is_dependent() {
            let Some(runs) = self.required_items(&outline)? else { return Ok(None) };
            let enough_values = !unique || self.count(rest, min)? == min;
            return Ok(enough_values.then_some(Proof::Array { runs, unique }));
        }
        if !self.array_is_plausible(leaf)? {
            return Ok(None);
        }
        if min == 0 && outline.finds_nothing {
            return Ok(Some(Proof::Simple(Types::ARRAY)));
        }
        if let Some(runs) = self.runs_of_sought_items(leaf, &outline)? {
            return Ok(Some(Proof::Array { runs, unique }));
        }
        // The search below takes a step for each item, so a long one is refused before it starts.
        let steps = self.fewest_items_of(leaf).saturating_mul(ITEM_WORK);
        if steps > work::left() {
            work::spend(usize::MAX)?;
        }
        // If there is any array, there is one within this length. The bound makes the search end.
        let max = outline.max.min(outline.enough.unwrap_or(0).max(min));
        let mut bounded = leaf.clone();
        bounded.atoms.retain(|atom| !matches!(self.terms.node(*atom), Node::ItemCount { .. }));
        bounded.atoms.push(self.terms.add(Node::ItemCount { min, max }));
        let residual = self.term_of(&bounded);
        let found = self.each_edge(residual, DeriveBy::Item, Term::ANY, &mut |_, _, example| {
            Ok(Break(Proof::Items { first: example.value, rest: example.next }))
        })?;
        Ok(found.break_value())
    }

    /// A short cut for an array of like items under `contains`: a run of the sought items for each,
    /// and then any items. `None` if there is no such array, though there may be another.
    fn runs_of_sought_items(
        &mut self,
        leaf: &Conjunction,
        outline: &Outline,
    ) -> Result<Option<Vec<(Term, u64)>>> {
        let mut sought = SmallVec::<[_; 2]>::new();
        for &atom in &leaf.atoms {
            match *self.terms.node(atom) {
                Node::Contains { from: 0, item, min, max } => {
                    sought.push((self.sought(atom, item), min, max));
                }
                Node::Contains { .. } | Node::Unique => return Ok(None),
                _ => {}
            }
        }
        let total = outline.enough.unwrap_or(0);
        if !outline.prefix.is_empty() || total > outline.max {
            return Ok(None);
        }
        let filling = (Term::ANY, outline.min.saturating_sub(total), UNBOUNDED);
        let mut runs = Vec::new();
        for (run, &(item, count, _)) in sought.iter().chain([&filling]).enumerate() {
            let limited = sought.iter().enumerate();
            let limited = limited.filter(|&(other, sought)| other != run && sought.2 != UNBOUNDED);
            let avoided = limited.map(|(_, sought)| sought.0.not());
            let item = self.terms.all([outline.rest, item].into_iter().chain(avoided));
            if count > 0 && self.is_empty(item)? {
                return Ok(None);
            }
            runs.push((item, count));
        }
        Ok(Some(runs))
    }

    fn fewest_items_of(&self, conjunction: &Conjunction) -> u64 {
        let counts = conjunction.atoms.iter().map(|&atom| match *self.terms.node(atom) {
            Node::ItemCount { min, .. } | Node::Contains { min, .. } => min,
            _ => 0,
        });
        counts.max().unwrap_or(0)
    }

    /// A lower bound on the items that an array needs. It is 0 only if the array can end here.
    pub fn fewest_items(&mut self, residual: Term) -> Result<u64> {
        let ended = self.without_more_items(residual);
        if !self.is_empty(ended)? {
            return Ok(0);
        }
        let conjunction = self.conjunction(residual, Types::ARRAY)?;
        Ok(conjunction.map_or(0, |conjunction| self.fewest_items_of(&conjunction)).max(1))
    }

    /// An upper bound on the items of a shortest array for `residual`. `None` if the array can end
    /// here and after any further item.
    pub(super) fn items_needed(&mut self, residual: Term) -> Result<Option<u64>> {
        match self.conjunction(residual, Types::ARRAY)? {
            Some(conjunction) if conjunction.clauses.is_empty() => {
                let Outline { min, enough, finds_nothing, .. } = self.outline(&conjunction)?;
                Ok((min > 0 || !finds_nothing).then(|| min.max(enough.unwrap_or(0))))
            }
            _ => Ok(Some(self.mentions([residual], Types::ARRAY)?.enough_items)),
        }
    }

    /// The different terms that the positions of an array have, and the further terms that some
    /// item is tested against.
    pub(super) fn places_and_tests(&mut self, residual: Term) -> Result<(Vec<Term>, Vec<Term>)> {
        let Some(whole) = self.conjunction(residual, Types::ARRAY)? else {
            return Ok(Default::default());
        };
        let Outline { prefix: mut places, rest, .. } = self.outline(&whole)?;
        places.push(rest);
        places.sort_unstable();
        places.dedup();
        places.retain(|&place| place != Term::NEVER);
        let lists = whole
            .atoms
            .iter()
            .filter(|&&atom| !matches!(self.terms.node(atom), Node::Items { .. }));
        let others: Vec<Term> = lists.chain(&whole.clauses).copied().collect();
        Ok((places, self.mentions(others, Types::ARRAY)?.items))
    }

    /// Whether each item that an array of `residual` can have may come any number of times.
    pub fn takes_any_number_of_items(&mut self, residual: Term) -> Result<bool> {
        let Some(whole) = self.conjunction(residual, Types::ARRAY)? else { return Ok(false) };
        let is_limited = |&atom: &Term| match self.terms.node(atom) {
            Node::ItemCount { max, .. } | Node::Contains { max, .. } => *max != UNBOUNDED,
            Node::Items { prefix, .. } => !prefix.is_empty(),
            _ => false,
        };
        Ok(whole.clauses.is_empty() && !whole.atoms.iter().any(is_limited))
    }

    /// `residual` for an array that ends here.
    pub(super) fn without_more_items(&mut self, residual: Term) -> Term {
        let nothing_more = self.terms.add(Node::ItemCount { min: 0, max: 0 });
        self.terms.all([residual, nothing_more])
    }
}
