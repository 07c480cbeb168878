//! The depth-first search over the open unions of a conjunction.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::conjunction::Conjunction;
use super::disjoint::FEWEST;
use super::tags::TagTable;
use super::{Proof, Solver};
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Node, Term, Types};

/// Called on each choice of branches that is not plainly empty.
pub(super) type Leaf<'a, T> = dyn FnMut(&mut Solver, Conjunction) -> Result<ControlFlow<T>> + 'a;

/// A quick look for a conflict reads no list further than this, since its work is not counted.
const FIRST_FEW: usize = 8;

impl Solver {
    /// A proof that `conjunction` has a value, if it has one.
    pub(super) fn satisfy(&mut self, conjunction: Conjunction) -> Result<Option<Proof>> {
        // Many conditions on one tag are settled by its value. Most are by one that none of them lists.
        if conjunction.clauses.len() >= FEWEST
            && conjunction.types == Types::OBJECT
            && self.first_open_clause(&conjunction, 0..conjunction.clauses.len())?.is_some()
        {
            for tag in self.likely_tags(&conjunction) {
                let Some(TagTable { listed, unlisted }) = self.tag_table(&conjunction, tag)? else {
                    continue;
                };
                for (class, case) in
                    std::iter::once(unlisted).chain(listed.into_iter().take(FEWEST))
                {
                    let present = self.present(tag, class);
                    if let Some(settled) = self.conjunction(case, Types::OBJECT)?
                        && let Some(narrower) = self.choose(&settled, present)?
                        && let Some(proof) = self.first_proof(narrower)?
                    {
                        return Ok(Some(proof));
                    }
                }
            }
        }
        self.first_proof(conjunction)
    }

    fn first_proof(&mut self, conjunction: Conjunction) -> Result<Option<Proof>> {
        let found = self.search(conjunction, &mut |solver, leaf| {
            let kind = leaf.kind();
            let proof = match kind {
                Types::OBJECT => solver.prove_object(&leaf)?,
                Types::ARRAY => solver.prove_array(&leaf)?,
                _ => solver.has_scalar(&leaf)?.then_some(Proof::Simple(kind)),
            };
            Ok(proof.map_or(Continue(()), Break))
        })?;
        Ok(found.break_value())
    }

    /// Visits conjunctions whose union is `conjunction`. The only clauses left are those that are
    /// quicker to check on each of a list of constants, and those that the bare object satisfies.
    pub(super) fn search<T>(
        &mut self,
        conjunction: Conjunction,
        leaf: &mut Leaf<T>,
    ) -> Result<ControlFlow<T>> {
        self.descend(conjunction, leaf, &mut None)
    }

    /// `culprit` is the clause that last had no viable branch. Trying it first after backtracking
    /// keeps a conflict from being found again under every choice for unrelated clauses.
    fn descend<T>(
        &mut self,
        mut conjunction: Conjunction,
        leaf: &mut Leaf<T>,
        culprit: &mut Option<Term>,
    ) -> Result<ControlFlow<T>> {
        let clause = loop {
            let Some(next) = self.next_clause(&conjunction, *culprit)? else {
                return leaf(self, conjunction);
            };
            let clause = conjunction.clauses.remove(next);
            if !self.implies(&conjunction, clause)? {
                break clause;
            }
        };
        let mut any_viable = false;
        for &branch in self.branches_in(&conjunction, clause)?.iter() {
            let Some(narrower) = self.choose(&conjunction, branch)? else { continue };
            any_viable = true;
            if let Break(found) = deeper(|| self.descend(narrower, leaf, culprit))? {
                return Ok(Break(found));
            }
        }
        if !any_viable {
            *culprit = Some(clause);
        }
        Ok(Continue(()))
    }

    /// The index of the clause to branch on, unless none needs it.
    fn next_clause(
        &mut self,
        conjunction: &Conjunction,
        culprit: Option<Term>,
    ) -> Result<Option<usize>> {
        let clauses = &conjunction.clauses;
        if clauses.is_empty() || self.constants_of(conjunction).is_some() {
            return Ok(None);
        }
        let with_sign =
            |negated| (0..clauses.len()).filter(move |&at| clauses[at].is_negated() == negated);
        let culprit = clauses.iter().position(|&clause| Some(clause) == culprit);
        // Positive clauses go first, because the atoms that they add often imply the negated ones.
        let mut candidates = culprit.into_iter().chain(with_sign(false)).chain(with_sign(true));
        match conjunction.types {
            Types::OBJECT => self.first_open_clause(conjunction, candidates),
            _ => Ok(candidates.next()),
        }
    }

    /// Whether `clause` says that some member, of no fixed name, fails a constraint.
    pub(super) fn wants_some_member(&self, clause: Term) -> bool {
        matches!(self.terms.node(clause), Node::Members { .. })
    }

    fn branches_in(&mut self, conjunction: &Conjunction, clause: Term) -> Result<Arc<[Term]>> {
        if self.wants_some_member(clause) {
            let (mut branches, named) = self.member_branches(conjunction, clause)?;
            branches.extend(named);
            return Ok(branches.into());
        }
        self.branches(clause, conjunction.kind())
    }

    /// `conjunction` with `branch`, unless their atoms conflict.
    pub(super) fn choose(
        &mut self,
        conjunction: &Conjunction,
        branch: Term,
    ) -> Result<Option<Conjunction>> {
        work::spend(4 + (conjunction.atoms.len() + conjunction.clauses.len()) / 4)?;
        if conjunction.types == Types::OBJECT && self.requires_absent_key(conjunction, branch, 4) {
            return Ok(None);
        }
        let mut narrower = conjunction.clone();
        if !self.conjoin(&mut narrower, branch)? {
            return Ok(None);
        }
        let viable = match narrower.kind() {
            Types::OBJECT => self.required_members(&narrower)?.is_some(),
            Types::ARRAY => self.array_is_plausible(&narrower)?,
            _ => narrower.clauses.is_empty() || self.has_scalar(&narrower)?,
        };
        Ok(viable.then_some(narrower))
    }

    /// Whether `term`, within `levels` of its top, requires a key that the atoms forbid. A branch of a
    /// `oneOf` comes with the negations of all the others, which then need not be gathered.
    fn requires_absent_key(&self, conjunction: &Conjunction, term: Term, levels: u32) -> bool {
        if term.is_negated() || levels == 0 {
            return false;
        }
        let inside = |part| self.requires_absent_key(conjunction, part, levels - 1);
        match self.terms.node(term) {
            Node::All(parts) => parts.iter().take(FIRST_FEW).any(|&it| inside(term.signed(it))),
            Node::Required(names) => conjunction.atoms.iter().take(FIRST_FEW).any(|&atom| {
                let Node::Properties(properties) = self.terms.node(atom) else { return false };
                let is_absent = |&name| properties.get(name) == Some(Term::NEVER);
                !atom.is_negated() && names.iter().take(FIRST_FEW).any(is_absent)
            }),
            _ => self.stand_in(term).is_some_and(inside),
        }
    }

    /// Whether a negated `clause` holds for every value that the atoms allow. This is how the
    /// branches of a `oneOf` are found to be disjoint.
    pub(super) fn implies(&mut self, conjunction: &Conjunction, clause: Term) -> Result<bool> {
        if !clause.is_negated() || self.wants_some_member(clause) {
            return Ok(false);
        }
        // The atoms are read as the specification means them. A closed object could otherwise hide
        // a value that a later branch allows.
        let atoms = conjunction.atoms_as_meant();
        let outer = std::mem::replace(&mut self.rests_on, u32::MAX);
        let both = match self.choose(&atoms, clause.not().wide()) {
            Ok(Some(both)) => deeper(|| self.satisfy(both)),
            other => other.map(|_| None),
        };
        // Emptiness that is only assumed for now proves nothing.
        let certain = std::mem::replace(&mut self.rests_on, outer) == u32::MAX;
        Ok(both?.is_none() && certain)
    }

    /// `conjunction` as a short list of conjunctions without clauses, if there is one.
    pub(super) fn multiply_out(
        &mut self,
        conjunction: &Conjunction,
    ) -> Result<Option<Vec<Conjunction>>> {
        /// Each alternative is followed on every byte, so more would be slower than a residual.
        const MOST: usize = 24;
        let (mut done, mut pending) = (Vec::new(), vec![conjunction.clone()]);
        let mut splits = 0;
        while let Some(mut next) = pending.pop() {
            let positive = next.clauses.iter().position(|clause| !clause.is_negated());
            let Some(index) = positive.or(next.clauses.len().checked_sub(1)) else {
                done.push(next);
                continue;
            };
            let clause = next.clauses.remove(index);
            if self.implies(&next, clause)? {
                pending.push(next);
                continue;
            }
            let branches = if self.wants_some_member(clause) {
                let (unnamed, named) = self.member_branches(&next, clause)?;
                for branch in unnamed {
                    if self.choose(&next, branch)?.is_some() {
                        return Ok(None);
                    }
                }
                named.into()
            } else {
                self.branches(clause, next.kind())?
            };
            for &branch in branches.iter().rev() {
                pending.extend(self.choose(&next, branch)?);
                if done.len() + pending.len() > MOST {
                    return Ok(None);
                }
            }
            splits += 1;
            if splits > 16 * MOST {
                return Ok(None);
            }
        }
        Ok(Some(done))
    }

    /// Splits `conjunction` on the unions that the schema's author wrote, so that each branch
    /// keeps its own key order, after the keys that are declared beside the union.
    pub(super) fn split_unions(&mut self, conjunction: Conjunction) -> Result<Vec<Conjunction>> {
        /// A product of unions that is larger than this stays in the clauses.
        const MOST: usize = 64;
        let (mut done, mut pending) = (Vec::new(), vec![(conjunction, 1)]);
        while let Some((mut next, product)) = pending.pop() {
            let unions = next.order.iter().copied().filter(|term| next.clauses.contains(term));
            let unions: Vec<Term> = unions.take(2).collect();
            let Some(&union) = unions.first() else {
                done.push(next);
                continue;
            };
            let branches = self.branches(union, next.kind())?;
            if product > 1 && product * branches.len() > MOST {
                done.push(next);
                continue;
            }
            // A union within the branch of another adds alternatives; one beside it multiplies.
            let product = if unions.len() > 1 { product * branches.len() } else { product };
            next.clauses.retain(|clause| *clause != union);
            for &branch in branches.iter().rev() {
                pending.extend(self.choose(&next, branch)?.map(|narrower| (narrower, product)));
            }
        }
        Ok(done)
    }
}
