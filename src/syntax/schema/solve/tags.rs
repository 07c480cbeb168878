//! Many conditions on one key, as a table by that key's constants.
//!
//! Let 24 clauses each say "if `event` is `"e7"`, then `data` requires `k7`", with a constant of
//! their own. Deriving them all by `data` would split its values into 2^24 classes, and by `event`
//! would ask 24 questions of 24 clauses. But the *tag* `event` has only 26 cases: each constant, any
//! other value, and none. In each case all clauses but one are settled.
//!
//! An object that must differ from many constants is the same table, with the negation of a constant
//! for each clause.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::Solver;
use super::conjunction::Conjunction;
use super::disjoint::FEWEST;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types};

/// A conjunction, simplified for each value that its tag can have.
pub(super) struct TagTable {
    /// A constant, and the conjunction where the tag has that value.
    pub listed: Vec<(Term, Term)>,
    /// The values that are none of those constants, and the conjunction where the tag has one.
    pub unlisted: (Term, Term),
}

impl Solver {
    /// The keys that some of the clauses compare with constants.
    pub(super) fn likely_tags(&self, conjunction: &Conjunction) -> SmallVec<[Name; 4]> {
        /// The clauses that are looked at, at even distances.
        const SAMPLES: usize = 4;
        let (clauses, mut tags) = (&conjunction.clauses, SmallVec::new());
        if conjunction.types != Types::OBJECT {
            return tags;
        }
        for &clause in clauses.iter().rev().step_by(clauses.len().div_ceil(SAMPLES).max(1)) {
            let Some((condition, _)) = self.as_condition(clause) else { continue };
            for tag in self.listed_keys(condition) {
                tags.extend((!tags.contains(&tag)).then_some(tag));
            }
        }
        tags
    }

    /// A condition, and what `clause` amounts to wherever that fails.
    fn as_condition(&self, clause: Term) -> Option<(Term, Term)> {
        match *self.terms.node(clause) {
            _ if clause.is_negated() => Some((clause.not(), Term::ANY)),
            Node::If { condition, otherwise, .. } => Some((condition, clause.part(otherwise))),
            _ => None,
        }
    }

    /// What `clause` amounts to if `tag` has the value `constant`, or else one that no list has. The
    /// lists that settle a condition are added to `lists`.
    fn settle(
        &mut self,
        clause: Term,
        tag: Name,
        constant: Option<Term>,
        lists: &mut Vec<Node>,
    ) -> Result<Term> {
        work::spend(4)?;
        if let Some((condition, otherwise)) = self.as_condition(clause) {
            let Some(list) = self.list_if_present(condition, tag).cloned() else {
                return Ok(clause);
            };
            if constant.is_some_and(|constant| self.lists_constant(&list, constant)) {
                return Ok(clause);
            }
            lists.push(list);
            return deeper(|| self.settle(otherwise, tag, constant, lists));
        }
        match self.terms.node(clause).clone() {
            Node::All(parts) => {
                let settle =
                    |&part| deeper(|| self.settle(clause.part(part), tag, constant, lists));
                let parts = parts.iter().map(settle).collect::<Result<Vec<_>>>()?;
                Ok(self.terms.all(parts))
            }
            Node::Forward(slot) => {
                deeper(|| self.settle(clause.part(self.terms.target(slot)), tag, constant, lists))
            }
            _ => Ok(clause),
        }
    }

    fn lists_constant(&self, list: &Node, constant: Term) -> bool {
        match (list, self.terms.node(constant)) {
            (Node::Strings(names), Node::Strings(only)) => names.binary_search(&only[0]).is_ok(),
            (Node::Numbers(numbers), Node::Numbers(only)) => {
                numbers.binary_search_by(|number| number.value.cmp(&only[0].value)).is_ok()
            }
            _ => false,
        }
    }

    /// `None` if too few conditions depend on `tag`.
    pub(super) fn tag_table(
        &mut self,
        conjunction: &Conjunction,
        tag: Name,
    ) -> Result<Option<TagTable>> {
        let mut others = conjunction.clone();
        others.clauses.clear();
        // The clauses that depend on the tag, each with what it amounts to for an unlisted value.
        let (mut rows, mut lists) = (Vec::new(), Vec::new());
        for &clause in &conjunction.clauses {
            let first = lists.len();
            let unlisted = self.settle(clause, tag, None, &mut lists)?;
            match lists.len() > first {
                true => rows.push((clause, unlisted, first..lists.len())),
                false => others.clauses.push(clause),
            }
        }
        if lists.len() < FEWEST {
            return Ok(None);
        }
        // Each constant, with the rows that list it.
        let (mut places, mut constants) = (HashMap::new(), Vec::<(Term, Vec<usize>)>::new());
        let (mut strings, mut numbers) = (Vec::new(), Vec::new());
        for (row, (.., own)) in rows.iter().enumerate() {
            let mut listed = Vec::new();
            for list in &lists[own.clone()] {
                match list {
                    Node::Strings(names) => {
                        listed.extend(names.iter().map(|&name| self.terms.strings([name])));
                        strings.extend_from_slice(names);
                    }
                    Node::Numbers(all) => {
                        listed.extend(all.iter().map(|one| self.terms.numbers(vec![one.clone()])));
                        numbers.extend_from_slice(all);
                    }
                    _ => {}
                }
            }
            work::spend(8 * listed.len())?;
            for constant in listed {
                // `1` and `1.0` are two terms for one constant.
                let value = match self.terms.node(constant) {
                    Node::Numbers(only) => Err(only[0].value.clone()),
                    _ => Ok(constant),
                };
                let place = *places.entry(value).or_insert(constants.len());
                constants.extend((place == constants.len()).then(|| (constant, Vec::new())));
                constants[place].1.push(row);
            }
        }
        let others = self.term_of(&others);
        let open: Vec<usize> = (0..rows.len()).filter(|&row| rows[row].1 != Term::ANY).collect();
        // Constants that the same clauses list make one case.
        let (mut alike, mut cases) = (HashMap::new(), Vec::<(Vec<Term>, Term)>::new());
        for (constant, mut touched) in constants {
            touched.extend(&open);
            touched.sort_unstable();
            touched.dedup();
            let mut parts = vec![others];
            for row in touched {
                parts.push(self.settle(rows[row].0, tag, Some(constant), &mut Vec::new())?);
            }
            let case = self.terms.all(parts);
            let place = *alike.entry(case).or_insert(cases.len());
            cases.extend((place == cases.len()).then(|| (Vec::new(), case)));
            cases[place].0.push(constant);
        }
        let listed =
            cases.into_iter().map(|(all, case)| (self.joined_constants(&all), case)).collect();
        let lists = [self.terms.strings(strings).not(), self.terms.numbers(numbers).not()];
        let settled =
            self.terms.all([others].into_iter().chain(open.iter().map(|&row| rows[row].1)));
        Ok(Some(TagTable { listed, unlisted: (self.terms.all(lists).meant(), settled) }))
    }

    fn joined_constants(&mut self, constants: &[Term]) -> Term {
        let (mut strings, mut numbers) = (Vec::new(), Vec::new());
        for &constant in constants {
            match self.terms.node(constant) {
                Node::Strings(only) => strings.extend_from_slice(only),
                Node::Numbers(only) => numbers.extend_from_slice(only),
                _ => {}
            }
        }
        let lists = [self.terms.strings(strings), self.terms.numbers(numbers)];
        self.terms.any_of(lists).meant()
    }

    /// Pairs of a simpler residual and a class of values for `key`. Their edges together are those of
    /// `residual`, and their classes may overlap.
    pub(super) fn cases(&mut self, residual: Term, key: Name) -> Result<Vec<(Term, Term)>> {
        let whole = vec![(residual, Term::ANY)];
        let Some(conjunction) = self.conjunction(residual, Types::OBJECT)? else {
            return Ok(whole);
        };
        let tags = self.likely_tags(&conjunction);
        if tags.contains(&key)
            && let Some(TagTable { listed, unlisted }) = self.tag_table(&conjunction, key)?
        {
            return Ok(listed
                .into_iter()
                .chain([unlisted])
                .map(|(class, case)| (case, class))
                .collect());
        }
        if tags.is_empty() || self.tests_of(&conjunction, key)? < FEWEST {
            return Ok(whole);
        }
        for tag in tags.into_iter().filter(|&tag| tag != key) {
            let Some(TagTable { listed, unlisted }) = self.tag_table(&conjunction, tag)? else {
                continue;
            };
            // Without the tag all conditions may hold at once, which is dear to derive and seldom possible.
            let without = self.without_keys(residual, &[tag])?;
            let mut cases =
                Vec::from_iter((!self.is_empty(without)?).then_some((without, Term::ANY)));
            for (class, case) in listed.into_iter().chain([unlisted]) {
                let present = self.present(tag, class);
                cases.push((self.terms.all([case, present]), Term::ANY));
            }
            return Ok(cases);
        }
        Ok(whole)
    }

    /// How often the clauses test the value of `key`.
    pub(super) fn tests_of(&mut self, conjunction: &Conjunction, key: Name) -> Result<usize> {
        let mut tests = 0;
        for &clause in &conjunction.clauses {
            tests += self.clause_keys(clause)?.tested.iter().filter(|&&name| name == key).count();
        }
        Ok(tests)
    }
}
