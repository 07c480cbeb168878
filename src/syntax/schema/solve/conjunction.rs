//! Flattens a term, for one type, into the constraints that must hold and the unions still open.
//!
//! The former are *atoms* and the latter *clauses*. For strings, `{minLength: 1, minimum: 0, anyOf:
//! [A, B]}` has the atom `minLength: 1` and the clause `anyOf: [A, B]`. `minimum` is dropped,
//! because every string passes it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Solver;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Term, Types, UNBOUNDED};

#[derive(Clone)]
pub(super) struct Conjunction {
    /// One type. For numbers it may be only the integers, or only the others.
    pub types: Types,
    pub atoms: SmallVec<[Term; 8]>,
    /// Terms of which one of the [`branches`](Solver::branches) must hold.
    pub clauses: SmallVec<[Term; 4]>,
    /// The `properties` that set the key order, and the unions that may hold more of them.
    pub order: SmallVec<[Term; 4]>,
    /// Whether `type` asks for an integer, and not only some condition.
    pub written_integer: bool,
    /// The first [`SEARCHED`] terms that were added, at any depth, for finding repeats and
    /// contradictions.
    held: SmallVec<[Term; 12]>,
}

/// Repeats are harmless, and contradictions show later, so no list is searched past this length.
const SEARCHED: usize = 64;

impl Conjunction {
    pub fn new(types: Types) -> Self {
        let (atoms, clauses, order, held) = Default::default();
        Conjunction { types, atoms, clauses, order, written_integer: false, held }
    }

    /// The atoms alone, by the specification's meaning.
    pub fn atoms_as_meant(&self) -> Self {
        let atoms: SmallVec<_> = self.atoms.iter().map(|atom| atom.meant()).collect();
        let held = atoms.iter().copied().take(SEARCHED).collect();
        Conjunction { atoms, held, ..Conjunction::new(self.types) }
    }

    pub fn kind(&self) -> Types {
        if self.types.meets(Types::NUMBER) { Types::NUMBER } else { self.types }
    }

    pub fn parts(&self) -> impl Iterator<Item = Term> {
        self.atoms.iter().chain(&self.clauses).copied()
    }
}

impl Solver {
    /// `term` for the values of one kind; `None` if it plainly has none.
    pub(super) fn conjunction(&mut self, term: Term, kind: Types) -> Result<Option<Conjunction>> {
        if !self.possible_types(term).meets(kind) {
            return Ok(None);
        }
        let mut conjunction = Conjunction::new(kind);
        Ok(self.conjoin(&mut conjunction, term)?.then_some(conjunction))
    }

    /// Adds `term`; `false` if that plainly leaves no value.
    pub(super) fn conjoin(&mut self, conjunction: &mut Conjunction, term: Term) -> Result<bool> {
        if !self.gathered.is_empty() {
            self.gathered = Default::default();
        }
        self.gather(conjunction, term)
    }

    /// The term for exactly the values of `conjunction`.
    pub(super) fn term_of(&mut self, conjunction: &Conjunction) -> Term {
        let types = self.terms.types(conjunction.types);
        self.terms.all(std::iter::once(types).chain(conjunction.parts()))
    }

    /// The term to use in place of a reference, a narrowing or an approximation; `None` for any
    /// other node.
    pub(super) fn stand_in(&self, term: Term) -> Option<Term> {
        Some(match *self.terms.node(term) {
            Node::Forward(slot) => term.signed(self.terms.target(slot)),
            Node::Narrowing(inner) if term.is_written() => inner,
            Node::Narrowing(_) => term.signed(Term::ANY),
            Node::Between { outer, .. } if term.is_negated() != term.is_wide() => {
                term.signed(outer)
            }
            Node::Between { inner, .. } => term.signed(inner),
            _ => return None,
        })
    }

    fn gather(&mut self, into: &mut Conjunction, term: Term) -> Result<bool> {
        work::spend(1)?;
        into.types = into.types.and(self.possible_types(term));
        if into.types == Types::NONE {
            return Ok(false);
        }
        let may_ask_for_integer = into.types == Types::INTEGER
            && term.is_written()
            && !self.possible_types(term).meets(Types::FRACTION);
        let is_type = matches!(self.terms.node(term), Node::Types(_));
        into.written_integer |= may_ask_for_integer && is_type;
        if self.certain_types(term).and(into.types) == into.types
            && (into.written_integer || !may_ask_for_integer)
        {
            return Ok(true);
        }
        // Without an early exit, the compiler compares many terms at once.
        let (mut is_contradicted, mut is_held) = (false, false);
        for &held in into.held.as_slice() {
            is_contradicted |= held.contradicts(term);
            is_held |= held == term;
        }
        if is_contradicted {
            return Ok(false);
        }
        // Shared parts could otherwise be visited an exponential number of times.
        let is_full = into.held.len() == SEARCHED;
        if is_held || (is_full && !self.gathered.insert(term)) {
            return Ok(true);
        }
        into.held.extend((!is_full).then_some(term));
        if let Some(target) = self.stand_in(term) {
            return deeper(|| self.gather(into, target));
        }
        match (self.terms.node(term), term.is_negated()) {
            (Node::All(parts), false) | (Node::AnyOf(parts), true) => {
                let parts = parts.clone();
                return deeper(|| {
                    for &part in parts.iter() {
                        if !self.gather(into, term.signed(part))? {
                            return Ok(false);
                        }
                    }
                    Ok(true)
                });
            }
            (Node::AnyOf(_) | Node::OneOf(_), false) => {
                if let [only] = *self.branches(term, into.kind())? {
                    return deeper(|| self.gather(into, only));
                }
                if term.is_written() {
                    into.order.push(term);
                }
                into.clauses.push(term);
            }
            (Node::Properties(_), false) if term.is_written() => {
                into.order.push(term);
                into.atoms.push(term);
            }
            (Node::If { .. }, _) => into.clauses.push(term),
            (Node::Strings(_) | Node::Numbers(_) | Node::Unique, _)
            | (Node::Minimum { .. } | Node::Maximum { .. } | Node::MultipleOf(_), _)
            | (_, false) => into.atoms.push(term),
            (_, true) => into.clauses.push(term),
        }
        Ok(true)
    }

    /// The ways for a clause to hold. A negated `Members` has none that are fixed; see
    /// [`member_branches`](Self::member_branches).
    pub(super) fn branches(&mut self, clause: Term, kind: Types) -> Result<Arc<[Term]>> {
        if let Some(known) = self.branches.get(&(clause, kind)) {
            return Ok(known.clone());
        }
        let mut branches = match self.terms.node(clause).clone() {
            Node::All(parts) | Node::AnyOf(parts) => {
                parts.iter().map(|&part| clause.signed(part)).collect()
            }
            Node::OneOf(parts) => self.one_of_branches(clause, &parts, kind)?,
            Node::If { condition, then, otherwise } => {
                let condition = clause.part(condition).meant();
                vec![
                    self.terms.all([condition.not(), clause.signed(otherwise)]),
                    self.terms.all([condition, clause.signed(then)]),
                ]
            }
            node => self.failures(node)?.into_iter().map(|way| clause.part(way)).collect(),
        };
        work::spend(4 * branches.len())?;
        branches.retain(|&branch| self.possible_types(branch).meets(kind));
        let branches: Arc<[Term]> = branches.into();
        self.held_bytes += crate::support::memory::of_slice(&branches);
        self.branches.insert((clause, kind), branches.clone());
        Ok(branches)
    }

    fn one_of_branches(&mut self, clause: Term, parts: &[Term], kind: Types) -> Result<Vec<Term>> {
        let parts = parts.iter().map(|&part| clause.part(part));
        let parts: Vec<Term> = parts.filter(|&p| self.possible_types(p).meets(kind)).collect();
        if self.are_told_apart(&parts, kind)? {
            let mut none = || vec![self.terms.all(parts.iter().map(|part| part.not()))];
            return Ok(if clause.is_negated() { none() } else { parts });
        }
        // Sharing "none of the later ones" keeps the size linear.
        let mut none_after = vec![Term::ANY; parts.len() + 1];
        for (index, part) in parts.iter().enumerate().rev() {
            none_after[index] = self.terms.all([part.not(), none_after[index + 1]]);
        }
        let mut branches = Vec::with_capacity(parts.len() + 1);
        let mut none_before = Term::ANY;
        for (&part, &none_after) in parts.iter().zip(&none_after[1..]) {
            let later = if clause.is_negated() { none_after.not() } else { none_after };
            branches.push(self.terms.all([part, none_before, later]));
            none_before = self.terms.all([none_before, part.not()]);
        }
        if clause.is_negated() {
            branches.insert(0, none_before);
        }
        Ok(branches)
    }

    /// The ways for a value of the right type to fail `node`.
    fn failures(&mut self, node: Node) -> Result<Vec<Term>> {
        let mut outside = |min: u64, max: u64, node: &dyn Fn(u64, u64) -> Node| {
            let below = min.checked_sub(1).map(|most| node(0, most));
            let above = (max < UNBOUNDED).then(|| node(max + 1, UNBOUNDED));
            below.into_iter().chain(above).map(|node| self.terms.add(node)).collect()
        };
        Ok(match node {
            Node::Length { min, max } => outside(min, max, &|min, max| Node::Length { min, max }),
            Node::MemberCount { min, max } => {
                outside(min, max, &|min, max| Node::MemberCount { min, max })
            }
            Node::ItemCount { min, max } => {
                outside(min, max, &|min, max| Node::ItemCount { min, max })
            }
            Node::Contains { from, item, min, max } => {
                outside(min, max, &|min, max| Node::Contains { from, item, min, max })
            }
            Node::Matches(language) => {
                let others = language.complement(&self.limits)?;
                others.into_iter().map(|other| self.terms.add(Node::Matches(other))).collect()
            }
            Node::Required(names) => names.iter().map(|&name| self.absent([name])).collect(),
            Node::Properties(properties) => {
                let declared = properties.declared().iter();
                declared.map(|&(name, value)| self.present(name, value.not())).collect()
            }
            Node::Items { prefix, rest } => {
                work::spend(prefix.len().pow(2) / 16)?;
                let from = prefix.len() as u32;
                let later = Node::Contains { from, item: rest.not(), min: 1, max: UNBOUNDED };
                let mut ways = Vec::new();
                let mut items = Vec::new();
                for &item in prefix.iter() {
                    items.push(item.not());
                    let long_enough = Node::ItemCount { min: items.len() as u64, max: UNBOUNDED };
                    let parts = [self.terms.add(long_enough), self.terms.items(&items, Term::ANY)];
                    ways.extend((item != Term::ANY).then(|| self.terms.all(parts)));
                    items.pop();
                    items.push(Term::ANY);
                }
                ways.extend((rest != Term::ANY).then(|| self.terms.add(later)));
                ways
            }
            _ => Vec::new(),
        })
    }

    /// The term for the items that a `contains` counts. If objects are closed, it keeps our
    /// narrowing, so that its keys count as declared.
    pub(super) fn sought(&self, contains: Term, item: Term) -> Term {
        if self.closed_objects { contains.part(item) } else { contains.part(item).meant() }
    }

    /// The objects that have none of `names`.
    pub fn absent(&mut self, names: impl IntoIterator<Item = Name>) -> Term {
        self.terms.properties(names.into_iter().map(|name| (name, Term::NEVER)).collect()).meant()
    }

    /// The objects with at most `max` members.
    pub fn members_up_to(&mut self, max: u64) -> Term {
        self.terms.add(Node::MemberCount { min: 0, max })
    }

    /// The objects that have `name`, with such a `value`.
    pub(super) fn present(&mut self, name: Name, value: Term) -> Term {
        if value == Term::NEVER {
            return value;
        }
        let parts = [self.terms.required([name]), self.terms.properties(vec![(name, value)])];
        self.terms.all(parts).meant()
    }
}
