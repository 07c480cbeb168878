//! Collects the keys and the constraints on items that a term mentions, on any of its branches.

use rustc_hash::FxHashSet;

use super::Solver;
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types, UNBOUNDED};

#[derive(Default)]
pub(super) struct Mentions {
    /// Sorted by id, each once.
    pub names: Vec<Name>,
    /// A name for each time that its value is tested.
    pub tested: Vec<Name>,
    /// Whether members are counted, or keys without a name are spoken of.
    pub bears_on_all: bool,
    /// The names that a closed object keeps.
    pub declared: Vec<Name>,
    /// The terms that select keys, such as the patterns of `patternProperties`.
    pub key_sets: Vec<Term>,
    /// Whether the schema says something of other keys, so that the object is not closed.
    pub speaks_of_others: bool,
    /// The terms that some item is tested against.
    pub items: Vec<Term>,
    pub unique: bool,
    /// If an array satisfies the terms, it takes no more items than this to do so.
    pub enough_items: u64,
}

impl Mentions {
    /// Adds the items that it takes to meet these bounds on a count, or to break them.
    fn may_need(&mut self, min: u64, max: u64) {
        let items = if max == UNBOUNDED { min } else { min.max(max + 1) };
        self.enough_items = self.enough_items.saturating_add(items);
    }
}

impl Solver {
    pub(super) fn mentions(
        &mut self,
        parts: impl IntoIterator<Item = Term>,
        kind: Types,
    ) -> Result<Mentions> {
        let mut found = Mentions::default();
        let mut pending: Vec<Term> = parts.into_iter().collect();
        let mut visited = FxHashSet::default();
        while let Some(term) = pending.pop() {
            let outcomes = self.outcomes(term);
            if !outcomes.pass.meets(kind) || !outcomes.fail.meets(kind) {
                continue;
            }
            let before = found.names.len();
            match self.terms.node(term) {
                Node::Properties(properties) => {
                    found.names.extend(properties.declared().iter().map(|&(name, _)| name));
                    found.tested.extend_from_slice(&found.names[before..]);
                }
                Node::Required(names) => found.names.extend_from_slice(names),
                Node::Members { except, keys, .. } => {
                    found.names.extend_from_slice(except);
                    found.key_sets.extend((*keys != Term::ANY).then(|| term.part(*keys).meant()));
                    found.speaks_of_others |= term.is_written();
                    found.bears_on_all = true;
                }
                Node::MemberCount { .. } => found.bears_on_all = true,
                Node::Items { prefix, rest } => {
                    found.items.extend(prefix.iter().chain([rest]).map(|&item| term.part(item)));
                    found.may_need(prefix.len() as u64 + 1, UNBOUNDED);
                }
                &Node::Contains { from, item, min, max } => {
                    found.items.push(self.sought(term, item));
                    found
                        .may_need(min.saturating_add(from.into()), max.saturating_add(from.into()));
                }
                &Node::ItemCount { min, max } => found.may_need(min, max),
                Node::Unique => found.unique = true,
                _ if !visited.insert(term) => {}
                Node::All(parts) | Node::AnyOf(parts) | Node::OneOf(parts) => {
                    pending.extend(parts.iter().map(|&part| term.part(part)));
                }
                &Node::If { condition, then, otherwise } => {
                    pending.extend([condition.meant(), then, otherwise].map(|p| term.part(p)));
                }
                _ => pending.extend(self.stand_in(term)),
            }
            if term.is_written() {
                found.declared.extend_from_slice(&found.names[before..]);
            }
            work::spend(1 + found.names.len() - before)?;
        }
        for names in [&mut found.names, &mut found.declared] {
            names.sort_unstable();
            names.dedup();
        }
        for terms in [&mut found.key_sets, &mut found.items] {
            terms.sort_unstable();
            terms.dedup();
        }
        Ok(found)
    }

    /// Splits `whole` into the non-empty parts on which each of `tests` is all true or all false.
    pub(super) fn cells(&mut self, whole: Term, tests: &[Term]) -> Result<Vec<Term>> {
        let mut cells = vec![whole];
        for &test in tests {
            let mut finer = Vec::with_capacity(2 * cells.len());
            for cell in cells {
                let inside = self.terms.all([cell, test]);
                let outside = self.terms.all([cell, test.not()]);
                for part in [inside, outside] {
                    if !self.is_empty(part)? {
                        finer.push(part);
                    }
                }
            }
            cells = finer;
        }
        Ok(cells)
    }
}
