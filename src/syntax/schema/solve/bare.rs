//! A short cut in the search for an object.
//!
//! The *bare* object has only the required keys. It satisfies most clauses as it stands, so the
//! search needs to branch only on the others. For example, it satisfies any number of
//! `dependentRequired` entries about optional keys.

use super::Solver;
use super::conjunction::Conjunction;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types};

impl Solver {
    /// The first of `candidates`, which index the clauses, that the bare object may fail.
    pub(super) fn first_open_clause(
        &mut self,
        conjunction: &Conjunction,
        mut candidates: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>> {
        let counts = self.counts(conjunction);
        if counts.min > counts.required.len() as u64 {
            return Ok(candidates.next());
        }
        for index in candidates {
            let clause = conjunction.clauses[index];
            // The branch that is taken decides which keys a closed object has.
            let declares_keys = self.closed_objects && conjunction.order.contains(&clause);
            if declares_keys || self.bare_passes(clause, &counts.required)? != Some(true) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Whether an object with exactly `keys` satisfies `term`; `None` if its values decide.
    fn bare_passes(&mut self, term: Term, keys: &[Name]) -> Result<Option<bool>> {
        work::spend(1)?;
        if !self.possible_types(term).meets(Types::OBJECT) {
            return Ok(Some(false));
        }
        if self.certain_types(term).meets(Types::OBJECT) {
            return Ok(Some(true));
        }
        let passes = match self.terms.node(term) {
            Node::Required(names) => {
                Some(names.iter().all(|name| keys.binary_search(name).is_ok()))
            }
            &Node::MemberCount { min, max } => Some((min..=max).contains(&(keys.len() as u64))),
            Node::Members { except, keys: governed, value } => {
                let has_others = keys.iter().any(|key| except.binary_search(key).is_err());
                let forbids_others = (*governed, *value) == (Term::ANY, Term::NEVER);
                (!has_others || forbids_others).then_some(!has_others)
            }
            Node::Properties(properties) => {
                let mut values = keys.iter().filter_map(|&key| properties.get(key));
                values.all(|value| value == Term::ANY).then_some(true)
            }
            _ => return deeper(|| self.bare_passes_compound(term, keys)),
        };
        Ok(passes.map(|passes| passes != term.is_negated()))
    }

    fn bare_passes_compound(&mut self, term: Term, keys: &[Name]) -> Result<Option<bool>> {
        if let Some(target) = self.stand_in(term) {
            return self.bare_passes(target, keys);
        }
        let node = self.terms.node(term).clone();
        let (parts, decisive) = match &node {
            Node::All(parts) => (parts, false),
            Node::AnyOf(parts) => (parts, true),
            &Node::If { condition, then, otherwise } => {
                let Some(holds) = self.bare_passes(term.part(condition), keys)? else {
                    return Ok(None);
                };
                return self.bare_passes(term.signed(if holds { then } else { otherwise }), keys);
            }
            _ => return Ok(None),
        };
        let mut passes = Some(!decisive);
        for &part in parts.iter() {
            match self.bare_passes(term.part(part), keys)? {
                Some(answer) if answer == decisive => {
                    return Ok(Some(decisive != term.is_negated()));
                }
                Some(_) => {}
                None => passes = None,
            }
        }
        Ok(passes.map(|passes| passes != term.is_negated()))
    }
}
