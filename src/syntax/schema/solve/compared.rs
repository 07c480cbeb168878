//! The residuals of arrays whose items are compared: under `uniqueItems`, and under its negation.
//!
//! The matcher keeps the items and compares them, so a residual holds no item's value. What is left
//! for the solver is to offer only the classes of items after which the array can be completed.
//!
//! - If the items must be *distinct*, a class that has plenty of values can never run out. The
//!   values of the other classes are split into disjoint *cells*. Later constraints cannot tell two
//!   values of a cell apart, so only the number that each cell has left matters.
//! - If an item must be *repeated*, that can usually be left to two later items. Only where it
//!   cannot, as before `maxItems`, does the solver need to see the earlier ones.
//!
//! # Example
//!
//! Under `prefixItems: [{enum: [1, 2]}, {const: 1}]`, `minItems: 2` and `uniqueItems`, the cells
//! are `{1}` and `{2}`. A first item from `{1}` would leave the second without a value, so only
//! `{2}` is offered.

use std::sync::Arc;

use super::Solver;
use super::counts::PLENTY;
use super::derive::DeriveBy;
use crate::error::Result;
use crate::syntax::schema::term::{Node, Term, Types, UNBOUNDED};

/// What an array asks of its items' equality.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Comparison {
    None,
    /// No two are equal.
    Distinct,
    /// Some two are equal.
    Repeated,
}

/// What is left of an array whose items depend on each other.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct ArrayResidual {
    /// The constraints on the later items, apart from the comparison.
    pub term: Term,
    pub comparison: Comparison,
    /// The cells that could run out, each with the number of items that it has given.
    cells: Arc<[(Term, u64)]>,
}

impl ArrayResidual {
    fn new(term: Term, comparison: Comparison) -> Self {
        ArrayResidual { term, comparison, cells: Arc::default() }
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.cells)
    }
}

/// Classes of next items, each with what is left after it.
type ItemEdges = Vec<(Term, ArrayResidual)>;

impl Solver {
    /// Residuals that have a value, and whose union is the arrays of `term`.
    pub(super) fn array_residuals(&mut self, term: Term) -> Result<Vec<ArrayResidual>> {
        if self.is_empty(term)? {
            return Ok(Vec::new());
        }
        if !self.mentions([term], Types::ARRAY)?.unique {
            return Ok(vec![ArrayResidual::new(term, Comparison::None)]);
        }
        let (unique, mut residuals) = (self.terms.add(Node::Unique), Vec::new());
        let distinct = self.rewrite_unique(term, DeriveBy::Unique(true))?;
        if self.overlap(distinct, unique)? {
            let cells = self.scarce_cells(distinct)?.into_iter().map(|cell| (cell, 0)).collect();
            let comparison = Comparison::Distinct;
            residuals.push(ArrayResidual { term: distinct, comparison, cells });
        }
        let repeated = self.rewrite_unique(term, DeriveBy::Unique(false))?;
        if self.overlap(repeated, unique.not())? {
            residuals.push(ArrayResidual::new(repeated, Comparison::Repeated));
        }
        Ok(residuals)
    }

    /// Disjoint cells that cover each class of items which may have few values.
    fn scarce_cells(&mut self, residual: Term) -> Result<Vec<Term>> {
        let (places, tests) = self.places_and_tests(residual)?;
        let mut scarce = Vec::new();
        for place in places {
            for class in self.cells(place, &tests)? {
                if self.fewest_values(class)? < PLENTY {
                    scarce.push(class);
                }
            }
        }
        let mut cells = Vec::new();
        for (index, &class) in scarce.iter().enumerate() {
            let earlier = scarce[..index].iter().map(|earlier| earlier.not());
            let own = self.terms.all(std::iter::once(class).chain(earlier));
            if !self.is_empty(own)? {
                cells.extend(self.cells(own, &scarce[index + 1..])?);
            }
        }
        Ok(cells)
    }

    /// The classes of next items after which the array can be completed. For an array that must
    /// repeat an item, they hold once it has done so, and before that if it
    /// [can wait](Self::can_repeat_later).
    pub fn item_edges(&mut self, residual: &ArrayResidual) -> Result<ItemEdges> {
        let mut edges = Vec::new();
        for &edge in self.plain_item_edges(residual.term)?.iter() {
            let mut next = ArrayResidual::new(edge.next, residual.comparison);
            let needed =
                if residual.cells.is_empty() { None } else { self.items_needed(edge.next)? };
            let Some(needed) = needed else {
                edges.push((edge.value, next));
                continue;
            };
            let outside = residual.cells.iter().map(|(cell, _)| cell.not());
            let outside = self.terms.all(outside);
            let cells = residual.cells.iter().map(|(cell, _)| cell.meant());
            for (index, cell) in cells.chain([outside]).enumerate() {
                let value = self.terms.all([edge.value, cell]);
                if self.is_empty(value)? {
                    continue;
                }
                let counted = residual.cells.iter().enumerate();
                next.cells = counted
                    .map(|(at, &(cell, used))| (cell, used + u64::from(at == index)))
                    .collect();
                if self.has_values_left(&next, needed)? {
                    edges.push((value, next.clone()));
                }
            }
        }
        Ok(edges)
    }

    /// Whether the cells have enough values left to complete an array that needs at most `needed`
    /// more items.
    fn has_values_left(&mut self, residual: &ArrayResidual, needed: u64) -> Result<bool> {
        let mut parts = vec![residual.term];
        for &(cell, used) in residual.cells.iter() {
            let left = self.count(cell, used.saturating_add(needed))?.saturating_sub(used);
            if left < needed {
                let item = cell.meant();
                parts.push(self.terms.add(Node::Contains { from: 0, item, min: 0, max: left }));
            }
        }
        let limited = self.terms.all(parts);
        Ok(!self.is_empty(limited)?)
    }

    /// Whether two later items can be the equal ones, whatever the next item is.
    pub fn can_repeat_later(&mut self, residual: Term) -> Result<bool> {
        let repeats = self.terms.add(Node::Unique).not();
        for edge in self.plain_item_edges(residual)?.iter() {
            if !self.overlap(edge.next, repeats)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The classes of next items for an array that has yet to repeat one, and has the values
    /// `earlier`.
    pub fn repeating_edges(&mut self, residual: Term, earlier: Term) -> Result<ItemEdges> {
        let (repeats, earlier) =
            (self.terms.add(Node::Unique).not(), self.in_usual_spellings(earlier));
        let mut edges = Vec::new();
        for &edge in self.plain_item_edges(residual)?.iter() {
            let next = ArrayResidual::new(edge.next, Comparison::Repeated);
            let again = self.containing(earlier);
            if self.overlap(edge.next, repeats)? || self.overlap(edge.next, again)? {
                edges.push((edge.value, next));
                continue;
            }
            // This item is one of the two: it equals an earlier one, or a later one will equal it.
            let mut classes = vec![self.terms.all([edge.value, earlier])];
            let tests = self.mentions([edge.next], Types::ARRAY)?.items;
            for cell in self.cells(edge.value, &tests)? {
                let again = self.containing(cell);
                classes.extend(self.overlap(edge.next, again)?.then_some(cell));
            }
            for class in classes {
                edges.extend((!self.is_empty(class)?).then(|| (class, next.clone())));
            }
        }
        Ok(edges)
    }

    /// Constants, in whatever way they are usually spelled. A string of printable ASCII has only one
    /// way, so it can stay a written constant, for which no automaton is built.
    fn in_usual_spellings(&mut self, constants: Term) -> Term {
        let is_printable =
            |&name| self.terms.text(name).bytes().all(|it| matches!(it, b' '..=b'~'));
        match self.terms.node(constants) {
            Node::Strings(names) if names.iter().all(is_printable) => constants,
            _ => constants.meant(),
        }
    }

    fn containing(&mut self, item: Term) -> Term {
        self.terms.add(Node::Contains { from: 0, item, min: 1, max: UNBOUNDED })
    }
}
