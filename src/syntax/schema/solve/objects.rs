//! The shapes of a term's objects, and the proof that it has one.
//!
//! An object becomes a table if its members are independent, or if a few such alternatives cover
//! it. Otherwise it keeps a residual, which is derived after each member (see `derive.rs` and
//! `dependent.rs`).
//!
//! Keys that the schema does not name fall into *regions*: sets of strings whose values have one
//! term. `patternProperties: {"^x": A}` with `additionalProperties: B` has two regions: the keys
//! that start with `x`, whose values satisfy `A`, and the rest, whose values satisfy `B`.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::conjunction::Conjunction;
use super::mentions::Mentions;
use super::scalars::Scalar;
use super::{Proof, Solver};
use crate::error::Result;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types, UNBOUNDED};

/// One alternative for an object, ready to be followed key by key.
pub(crate) struct ObjectShape {
    /// The keys that have a name in the schema, whether or not they can be written.
    pub keys: Vec<NamedKey>,
    /// The first `ordered` keys come in that order, before all others.
    pub ordered: usize,
    /// Disjoint sets of strings, each with the value of the keys in it that have no name.
    pub others: Vec<(Term, Term)>,
    /// How many keys `others` has, counted up to `min`.
    pub other_count: u64,
    pub min: u64,
    pub max: u64,
    /// Set when the members depend on each other. Each member then leads to a new shape, and the
    /// values above only say whether a key can come next.
    pub residual: Option<Term>,
}

pub(crate) struct NamedKey {
    pub name: Name,
    /// `Term::NEVER` if the key cannot be written.
    pub value: Term,
    pub required: bool,
}

pub(super) struct Counts {
    /// Sorted by id, each once.
    pub required: SmallVec<[Name; 16]>,
    pub min: u64,
    pub max: u64,
}

impl Solver {
    pub fn object_shapes(&mut self, term: Term) -> Result<Vec<ObjectShape>> {
        let mut shapes = Vec::new();
        let Some(whole) = self.conjunction(term, Types::OBJECT)? else { return Ok(shapes) };
        let unsplit = (!whole.clauses.is_empty() && !self.closed_objects).then(|| whole.clone());
        let branches = self.split_unions(whole)?;
        let orders: Vec<Vec<Name>> = branches.iter().map(|branch| self.key_order(branch)).collect();
        let one_order = orders.iter().all(|order| *order == orders[0]);
        for (mut branch, order) in branches.into_iter().zip(&orders) {
            self.close(&mut branch)?;
            if branch.clauses.is_empty() {
                shapes.extend(self.independent_members(&branch, order)?);
            } else if let Some(alternatives) = self.multiply_out(&branch)? {
                for alternative in alternatives {
                    shapes.extend(self.independent_members(&alternative, order)?);
                }
            } else if let Some(whole) = unsplit.as_ref().filter(|_| one_order) {
                // Splitting gave no tables, and one residual is cheaper than one for each branch.
                return Ok(Vec::from_iter(self.residual_shape(whole, order)?));
            } else {
                shapes.extend(self.residual_shape(&branch, order)?);
            }
        }
        Ok(shapes)
    }

    fn residual_shape(
        &mut self,
        conjunction: &Conjunction,
        order: &[Name],
    ) -> Result<Option<ObjectShape>> {
        let residual = self.term_of(conjunction);
        (!self.is_empty(residual)?).then(|| self.rest_of_object(residual, order)).transpose()
    }

    fn key_order(&self, conjunction: &Conjunction) -> Vec<Name> {
        let (mut order, mut lists) = (Vec::new(), 0);
        for &term in conjunction.order.iter().filter(|_| self.ordered_keys) {
            if let Node::Properties(properties) = self.terms.node(term) {
                order.extend(properties.declared().iter().map(|&(name, _)| name));
                lists += 1;
            }
        }
        if lists > 1 {
            let mut placed = FxHashSet::default();
            order.retain(|&name| placed.insert(name));
        }
        order
    }

    /// If objects are to be closed, adds an atom that says which further keys this one can have.
    /// The atom also keeps a residual from being closed a second time.
    pub(super) fn close(&mut self, conjunction: &mut Conjunction) -> Result<()> {
        if !self.closed_objects {
            return Ok(());
        }
        let mentions = self.mentions(conjunction.parts(), Types::OBJECT)?;
        let declares = |&atom: &Term| {
            atom.is_written() && matches!(self.terms.node(atom), Node::Properties(_))
        };
        let closes = !mentions.speaks_of_others && conjunction.atoms.iter().any(declares);
        let others = if closes { Term::NEVER } else { Term::ANY };
        conjunction.atoms.push(self.terms.members(mentions.declared, Term::ANY, others));
        Ok(())
    }

    pub(super) fn counts(&self, conjunction: &Conjunction) -> Counts {
        let mut counts = Counts { required: SmallVec::new(), min: 0, max: UNBOUNDED };
        for &atom in &conjunction.atoms {
            match self.terms.node(atom) {
                Node::Required(names) => counts.required.extend_from_slice(names),
                &Node::MemberCount { min, max } => {
                    (counts.min, counts.max) = (counts.min.max(min), counts.max.min(max));
                }
                _ => {}
            }
        }
        counts.required.sort_unstable();
        counts.required.dedup();
        counts
    }

    /// What the atoms ask of the value of `name`.
    pub(super) fn value_of(&mut self, conjunction: &Conjunction, name: Name) -> Result<Term> {
        work::spend(1 + conjunction.atoms.len() / 2)?;
        let mut parts = SmallVec::<[Term; 4]>::new();
        for &atom in &conjunction.atoms {
            match *self.terms.node(atom) {
                Node::Properties(ref properties) => {
                    parts.extend(properties.get(name).map(|value| atom.part(value)));
                }
                Node::Members { ref except, keys, value }
                    if except.binary_search(&name).is_err() =>
                {
                    let is_exempt = self.holds(atom.part(keys).not(), Scalar::String(name))?;
                    parts.extend((!is_exempt).then(|| atom.part(value)));
                }
                _ => {}
            }
        }
        // Only written parts set an order. With the others sorted, equal values get equal terms.
        parts.sort_by_key(|part| (!part.is_written()).then_some(*part));
        Ok(self.terms.all(parts))
    }

    /// Splits the strings by what the atoms ask of the value of such a key, and by `key_sets`.
    /// Keys that can have no value are left out.
    pub(super) fn regions(
        &mut self,
        conjunction: &Conjunction,
        key_sets: &[Term],
    ) -> Result<Vec<(Term, Term)>> {
        let mut rules = SmallVec::<[(Term, Term); 4]>::new();
        for &atom in &conjunction.atoms {
            if let Node::Members { keys, value, .. } = *self.terms.node(atom) {
                rules.push((atom.part(keys).meant(), atom.part(value)));
            }
        }
        rules.retain(|&mut (_, value)| value != Term::ANY);
        rules.extend(key_sets.iter().map(|&keys| (keys, Term::ANY)));
        // Rules for all keys go first, because one that forbids every key leaves nothing to split.
        rules.sort_by_key(|&(keys, _)| keys != Term::ANY);
        let mut regions = vec![(self.terms.types(Types::STRING), Term::ANY)];
        for (keys, value) in rules {
            for (region, so_far) in std::mem::take(&mut regions) {
                let inside = (self.terms.all([region, keys]), self.terms.all([so_far, value]));
                let outside = (self.terms.all([region, keys.not()]), so_far);
                for (region, value) in [inside, outside] {
                    if value != Term::NEVER && !self.is_empty(region)? {
                        regions.push((region, value));
                    }
                }
            }
        }
        let mut kept = Vec::with_capacity(regions.len());
        for (region, value) in regions {
            let region = self.spelled_keys(region)?;
            if !self.is_empty(region)? && !self.is_empty(value)? {
                kept.push((region, value));
            }
        }
        Ok(kept)
    }

    fn without(&mut self, region: Term, names: &[Name]) -> Term {
        let named = self.terms.strings(names.iter().copied());
        self.terms.all([region, named.not()])
    }

    /// The required keys with their values; `None` if they cannot all be written.
    pub(super) fn required_members(
        &mut self,
        of: &Conjunction,
    ) -> Result<Option<Vec<(Name, Term)>>> {
        let Counts { required, min, max } = self.counts(of);
        if min.max(required.len() as u64) > max {
            return Ok(None);
        }
        let mut members = Vec::with_capacity(required.len());
        let containers = Types::ARRAY.or(Types::OBJECT);
        // Scalars go first: a tag that differs is found without merging any nested schemas.
        for name in required {
            let value = self.value_of(of, name)?;
            if !self.possible_types(value).meets(containers) && self.is_empty(value)? {
                return Ok(None);
            }
            members.push((name, value));
        }
        for &(_, value) in &members {
            if self.is_empty(value)? {
                return Ok(None);
            }
        }
        Ok(Some(members))
    }

    pub(super) fn prove_object(&mut self, leaf: &Conjunction) -> Result<Option<Proof>> {
        let mut leaf = leaf.clone();
        self.close(&mut leaf)?;
        let Some(mut members) = self.required_members(&leaf)? else { return Ok(None) };
        let Counts { required, min, .. } = self.counts(&leaf);
        let mut missing = min.saturating_sub(members.len() as u64);
        let mut others = Vec::new();
        if missing > 0 {
            let names = self.mentions(leaf.parts(), Types::OBJECT)?.names;
            for &name in names.iter().filter(|name| required.binary_search(name).is_err()) {
                let value = self.value_of(&leaf, name)?;
                if missing > 0 && !self.is_empty(value)? {
                    members.push((name, value));
                    missing -= 1;
                }
            }
            for (region, value) in self.regions(&leaf, &[])? {
                let keys = self.without(region, &names);
                let count = self.count(keys, missing)?;
                others.push((keys, value, count));
                missing -= count;
            }
        }
        Ok((missing == 0).then_some(Proof::Object { members, others }))
    }

    /// The ways for some member to fail the `Members` that `clause` negates: by one example of
    /// each class of keys without a name, and by each named key.
    pub(super) fn member_branches(
        &mut self,
        conjunction: &Conjunction,
        clause: Term,
    ) -> Result<(Vec<Term>, Vec<Term>)> {
        let (mut unnamed, mut named) = (Vec::new(), Vec::new());
        let Node::Members { except, keys, value } = self.terms.node(clause).clone() else {
            return Ok((unnamed, named));
        };
        let (keys, failing) = (clause.part(keys), clause.signed(value));
        let Mentions { names, key_sets, .. } =
            self.mentions(conjunction.parts().chain([clause]), Types::OBJECT)?;
        for (region, _) in self.regions(conjunction, &key_sets)? {
            let region = self.terms.all([region, keys]);
            if let Some(name) = self.unnamed_key(region, &names)? {
                unnamed.push(self.present(name, failing));
            }
        }
        for &name in names.iter().filter(|name| except.binary_search(name).is_err()) {
            if self.holds(keys, Scalar::String(name))? {
                named.push(self.present(name, failing));
            }
        }
        Ok((unnamed, named))
    }

    pub(super) fn unnamed_key(&mut self, region: Term, names: &[Name]) -> Result<Option<Name>> {
        let keys = self.without(region, names);
        self.string_example(keys)
    }

    /// The named keys in the order of writing, and how many of them are ordered. Those of `order`
    /// come first. The constants of `regions` are added to `names`, and come with the rest.
    pub(super) fn arrange(
        &mut self,
        order: &[Name],
        names: &mut Vec<Name>,
        regions: &[(Term, Term)],
    ) -> Result<(Vec<Name>, usize)> {
        for &(region, _) in regions {
            if self.certain_types(region) == Types::NONE {
                names.extend(self.string_shapes(region)?.constants);
                names.sort_unstable();
                names.dedup();
            }
        }
        let mut placed = vec![false; names.len()];
        let mut arranged = Vec::with_capacity(names.len());
        for name in order {
            if let Ok(index) = names.binary_search(name) {
                placed[index] = true;
                arranged.push(*name);
            }
        }
        let ordered = arranged.len();
        arranged.extend(names.iter().zip(placed).filter(|(_, placed)| !placed).map(|(n, _)| *n));
        Ok((arranged, ordered))
    }

    /// The table for a conjunction that has no clauses; `None` if it has no object.
    pub(super) fn independent_members(
        &mut self,
        leaf: &Conjunction,
        order: &[Name],
    ) -> Result<Option<ObjectShape>> {
        let Counts { required, min, max } = self.counts(leaf);
        if min.max(required.len() as u64) > max {
            return Ok(None);
        }
        let mut names = self.mentions(leaf.parts(), Types::OBJECT)?.names;
        let others = self.regions(leaf, &[])?;
        let (arranged, ordered) = self.arrange(order, &mut names, &others)?;
        let mut keys = Vec::with_capacity(arranged.len());
        for name in arranged {
            let required = required.binary_search(&name).is_ok();
            let mut value = self.value_of(leaf, name)?;
            if self.is_empty(value)? {
                if required {
                    return Ok(None);
                }
                value = Term::NEVER;
            }
            keys.push(NamedKey { name, value, required });
        }
        let mut other_count = 0;
        for &(region, _) in others.iter().filter(|_| min > 0) {
            let unnamed = self.without(region, &names);
            other_count += self.count(unnamed, min - other_count)?;
        }
        let writable = keys.iter().filter(|key| key.value != Term::NEVER).count() as u64;
        let shape = ObjectShape { keys, ordered, others, other_count, min, max, residual: None };
        Ok((writable.saturating_add(other_count) >= min).then_some(shape))
    }
}
