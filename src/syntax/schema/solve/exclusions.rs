//! Objects that must differ from many constants, as an item of a `uniqueItems` array must.
//!
//! Each constant is a negated clause. Taking the clauses one by one costs the square of their number,
//! so they are grouped by the string or number that they have at one key.

use std::collections::HashMap;

use super::Solver;
use super::conjunction::Conjunction;
use super::disjoint::FEWEST;
use super::scalars::Scalar;
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types};

pub(super) struct Exclusions {
    /// The conjunction without the clauses below.
    pub others: Conjunction,
    /// A constant, and the clauses that hold wherever the key has another value.
    pub groups: Vec<(Term, Vec<Term>)>,
    /// The values that are none of those constants.
    pub unlisted: Term,
}

impl Solver {
    /// The keys by which the clauses of `conjunction` may be worth grouping.
    pub(super) fn excluding_keys(&self, conjunction: &Conjunction) -> Vec<Name> {
        let mut negated = conjunction.clauses.iter().rev().filter(|clause| clause.is_negated());
        match negated.nth(FEWEST - 1) {
            Some(clause) if conjunction.types == Types::OBJECT => self.tags_of(clause.not()),
            _ => Vec::new(),
        }
    }

    /// Groups the negated clauses by their constant at `key`; `None` if too few of them have one.
    pub(super) fn exclusions(
        &mut self,
        conjunction: &Conjunction,
        key: Name,
    ) -> Result<Option<Exclusions>> {
        if conjunction.clauses.len() < FEWEST {
            return Ok(None);
        }
        work::spend(8 * conjunction.clauses.len())?;
        let mut others = conjunction.clone();
        let (mut places, mut groups) = (HashMap::new(), Vec::<(Node, Vec<Term>)>::new());
        others.clauses.retain(|&mut clause| {
            let list = clause.is_negated().then(|| self.list_at(clause.not(), key)).flatten();
            let Some((list, constant)) = list.zip(list.and_then(Scalar::only)) else { return true };
            let place = *places.entry(constant).or_insert_with(|| {
                groups.push((list.clone(), Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(clause);
            false
        });
        if conjunction.clauses.len() - others.clauses.len() < FEWEST {
            return Ok(None);
        }
        let (mut strings, mut numbers) = (Vec::new(), Vec::new());
        for (list, _) in &groups {
            match list {
                Node::Strings(only) => strings.extend_from_slice(only),
                Node::Numbers(only) => numbers.extend_from_slice(only),
                _ => {}
            }
        }
        let lists = [self.terms.strings(strings).not(), self.terms.numbers(numbers).not()];
        let unlisted = self.terms.all(lists).meant();
        let groups =
            groups.into_iter().map(|(list, clauses)| (self.terms.add(list).meant(), clauses));
        Ok(Some(Exclusions { others, groups: groups.collect(), unlisted }))
    }
}
