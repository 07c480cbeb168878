//! Answers questions about terms: is there a value, which one, and what shapes do the values have.
//!
//! A term is never multiplied out to learn whether it is empty. For each type, it is flattened into
//! a conjunction of constraints and open unions, and a depth-first search picks one branch of each
//! union.
//!
//! Recursion is settled as a least fixed point, because JSON values are finite. A term counts as
//! empty while it is being visited. A proof that is found under this assumption is final, but a
//! verdict of "empty" is final only once the visit that it rests on has ended as empty too.
//!
//! For example, let `T` be an object that requires a key `next` of type `T`. The visit of `T` meets
//! `T`, takes it as empty and finds no object, so `T` is empty. If `next` may also be null,
//! `{"next":null}` proves `T` without the assumption.

mod arrays;
mod bare;
mod compared;
mod conjunction;
mod counts;
mod dependent;
mod derive;
mod disjoint;
mod mentions;
mod objects;
mod scalars;
mod search;
mod spelled_keys;
mod tags;
mod witness;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::term::{Extent, Name, Node, Term, Terms, Types};
use crate::automata::regular::Language;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::memory;
use crate::support::stack::deeper;
use crate::syntax::options::{BareKeys, GrammarOptions, KeyOrder};
pub(crate) use arrays::ArrayShape;
pub(crate) use compared::{ArrayResidual, Comparison};
pub(crate) use counts::PLENTY;
use dependent::ClauseKeys;
pub(crate) use derive::DeriveBy;
use derive::Edge;
pub(crate) use objects::ObjectShape;

/// The groups of types that are solved apart, cheapest first.
const KINDS: [Types; 7] = [
    Types::NULL,
    Types::TRUE,
    Types::FALSE,
    Types::NUMBER,
    Types::STRING,
    Types::ARRAY,
    Types::OBJECT,
];

/// Why a term is not empty. The terms in a proof were proven before it, so proofs never loop.
#[derive(Clone)]
enum Proof {
    /// Some scalar of this kind, or the empty container.
    Simple(Types),
    Object {
        members: Vec<(Name, Term)>,
        /// Keys, their value, and how many of them there are.
        others: Vec<(Term, Term, u64)>,
    },
    /// Runs of like items; in a `unique` array the items of a run differ.
    Array { runs: Vec<(Term, u64)>, unique: bool },
    /// A first item, and an array of the other items.
    Items { first: Term, rest: Term },
}

impl Proof {
    fn heap_bytes(&self) -> usize {
        match self {
            Proof::Object { members, others } => memory::of_vec(members) + memory::of_vec(others),
            Proof::Array { runs, .. } => memory::of_vec(runs),
            Proof::Simple(_) | Proof::Items { .. } => 0,
        }
    }
}

#[derive(Clone)]
enum Verdict {
    Empty,
    /// Taken as empty until the visit with this number ends.
    Assumed(u32),
    Proven(Proof),
}

/// Supersets of the types that pass a node, and of those that fail it.
#[derive(Clone, Copy)]
struct Outcomes {
    pass: Types,
    fail: Types,
}

pub(crate) struct Solver {
    pub terms: Terms,
    pub limits: Limits,
    closed_objects: bool,
    /// If set, no other string exists.
    strings: Option<Language>,
    bare_keys: Option<BareKeys>,
    ordered_keys: bool,
    /// What the values of the maps below hold on the heap.
    held_bytes: usize,
    verdicts: FxHashMap<Term, Verdict>,
    assumed: Vec<Term>,
    visits: u32,
    /// The earliest visit whose assumption the current answer rests on.
    rests_on: u32,
    outcomes: Vec<Option<Outcomes>>,
    branches: FxHashMap<(Term, Types), Arc<[Term]>>,
    clause_keys: FxHashMap<Term, Arc<ClauseKeys>>,
    item_edges: FxHashMap<Term, Arc<[Edge]>>,
    /// The number of values of the terms that have been counted to their end.
    sizes: FxHashMap<Term, u64>,
    gathered: FxHashSet<Term>,
    /// Each with whether the compile made it.
    intersections: FxHashMap<(Language, Language), (Language, bool)>,
    /// The terms and `held_bytes` at the end of the compile, once it has ended.
    sealed: Option<(Extent, usize)>,
    /// The terms that were visited since.
    later_visits: Vec<Term>,
}

impl Solver {
    pub fn new(terms: Terms, options: &GrammarOptions) -> Self {
        Solver {
            terms,
            limits: options.limits.clone(),
            closed_objects: options.closed_objects,
            strings: options.strings.clone(),
            bare_keys: options.bare_keys.clone(),
            ordered_keys: options.key_order == KeyOrder::Declared,
            held_bytes: 0,
            verdicts: FxHashMap::default(),
            assumed: Vec::new(),
            visits: 0,
            rests_on: u32::MAX,
            outcomes: Vec::new(),
            branches: FxHashMap::default(),
            clause_keys: FxHashMap::default(),
            item_edges: FxHashMap::default(),
            sizes: FxHashMap::default(),
            gathered: FxHashSet::default(),
            intersections: FxHashMap::default(),
            sealed: None,
            later_visits: Vec::new(),
        }
    }

    /// Ends the compile.
    pub fn seal(&mut self) {
        self.sealed = Some((self.terms.extent(), self.held_bytes));
    }

    /// A copy as it was when it was sealed, which still knows the compile's dearer answers.
    pub fn afresh(&self) -> Self {
        let (extent, held_bytes) =
            self.sealed.clone().unwrap_or_else(|| (self.terms.extent(), self.held_bytes));
        let terms = self.terms.truncated(&extent);
        let later =
            FxHashSet::from_iter(self.later_visits.iter().filter(|&&term| extent.has(term)));
        let verdicts =
            self.verdicts.iter().filter(|(term, _)| extent.has(**term) && !later.contains(term));
        let branches = self.branches.iter().filter(|((clause, _), branches)| {
            extent.has(*clause) && branches.iter().all(|&branch| extent.has(branch))
        });
        let intersections = self.intersections.iter().filter(|(_, (_, is_early))| *is_early);
        Solver {
            limits: self.limits.clone(),
            strings: self.strings.clone(),
            bare_keys: self.bare_keys.clone(),
            held_bytes,
            verdicts: verdicts.map(|(&term, verdict)| (term, verdict.clone())).collect(),
            assumed: Vec::new(),
            outcomes: self.outcomes.iter().copied().take(terms.len()).collect(),
            branches: branches.map(|(&key, branches)| (key, branches.clone())).collect(),
            clause_keys: FxHashMap::default(),
            item_edges: FxHashMap::default(),
            sizes: FxHashMap::default(),
            gathered: FxHashSet::default(),
            intersections: intersections.map(|(pair, both)| (pair.clone(), both.clone())).collect(),
            sealed: Some((extent.clone(), held_bytes)),
            later_visits: Vec::new(),
            terms,
            ..*self
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.terms.memory_bytes()
            + self.held_bytes
            + memory::of_map(&self.verdicts)
            + memory::of_vec(&self.later_visits)
            + memory::of_vec(&self.outcomes)
            + memory::of_map(&self.branches)
            + memory::of_map(&self.clause_keys)
            + memory::of_map(&self.item_edges)
            + memory::of_map(&self.sizes)
            + memory::of_map(&self.intersections)
    }

    /// A superset of the types of the values that satisfy `term`.
    pub fn possible_types(&mut self, term: Term) -> Types {
        let outcomes = self.outcomes(term);
        if term.is_negated() { outcomes.fail } else { outcomes.pass }
    }

    /// A subset of the types of which every value satisfies `term`.
    fn certain_types(&mut self, term: Term) -> Types {
        self.possible_types(term.not()).complement()
    }

    fn outcomes(&mut self, term: Term) -> Outcomes {
        if let Some(&Some(known)) = self.outcomes.get(term.index()) {
            return known;
        }
        let only = |pass: Types, fail: Types| Outcomes { pass, fail };
        let found = match *self.terms.node(term) {
            Node::Types(types) => only(types, types.complement()),
            Node::Strings(_) => only(Types::STRING, Types::ALL),
            Node::Numbers(_) => only(Types::NUMBER, Types::ALL),
            ref node => match constrained_type(node) {
                Some(kind) => only(Types::ALL, kind),
                None => deeper(|| self.compound_outcomes(term)),
            },
        };
        self.outcomes.resize(self.terms.len(), None);
        self.outcomes[term.index()] = Some(found);
        found
    }

    fn compound_outcomes(&mut self, term: Term) -> Outcomes {
        let node = self.terms.node(term).clone();
        let target = if let Node::Forward(slot) = node { self.terms.target(slot) } else { term };
        let mut of = |part: Term| (self.possible_types(part), self.possible_types(part.not()));
        let (pass, fail) = match node {
            Node::All(parts) => parts.iter().fold((Types::ALL, Types::NONE), |all, &part| {
                let (pass, fail) = of(part);
                (all.0.and(pass), all.1.or(fail))
            }),
            Node::AnyOf(parts) => parts.iter().fold((Types::NONE, Types::ALL), |any, &part| {
                let (pass, fail) = of(part);
                (any.0.or(pass), any.1.and(fail))
            }),
            Node::OneOf(parts) => {
                let (mut once, mut twice, mut none) = (Types::NONE, Types::NONE, Types::ALL);
                for &part in parts.iter() {
                    let (pass, fail) = of(part);
                    (once, twice, none) = (once.or(pass), twice.or(once.and(pass)), none.and(fail));
                }
                (once, twice.or(none))
            }
            Node::If { condition, then, otherwise } => {
                let ((holds, fails), then, otherwise) = (of(condition), of(then), of(otherwise));
                let either = |a: Types, b: Types| holds.and(a).or(fails.and(b));
                (either(then.0, otherwise.0), either(then.1, otherwise.1))
            }
            Node::Narrowing(inner) => (Types::ALL, of(inner).1),
            Node::Between { inner, outer } => (of(outer).0, of(inner).1),
            _ => of(target),
        };
        Outcomes { pass, fail }
    }

    /// Whether no value of `term` can be written.
    pub fn is_empty(&mut self, term: Term) -> Result<bool> {
        if self.possible_types(term) == Types::NONE {
            return Ok(true);
        }
        if self.certain_types(term) != Types::NONE {
            return Ok(false);
        }
        match self.verdicts.get(&term) {
            Some(Verdict::Proven(_)) => Ok(false),
            Some(Verdict::Empty) => Ok(true),
            Some(&Verdict::Assumed(visit)) => {
                self.rests_on = self.rests_on.min(visit);
                Ok(true)
            }
            None => self.visit(term),
        }
    }

    /// Whether some value satisfies both terms.
    pub fn overlap(&mut self, a: Term, b: Term) -> Result<bool> {
        let both = self.terms.all([a, b]);
        Ok(!self.is_empty(both)?)
    }

    /// Searches for a value of `term` while assuming that it has none, and says whether it is
    /// empty.
    fn visit(&mut self, term: Term) -> Result<bool> {
        self.visits += 1;
        self.later_visits.extend(self.sealed.is_some().then_some(term));
        let (visit, first_assumed) = (self.visits, self.assumed.len());
        self.verdicts.insert(term, Verdict::Assumed(visit));
        self.assumed.push(term);
        let outer = std::mem::replace(&mut self.rests_on, u32::MAX);
        let proof = deeper(|| self.prove(term));
        let rests_on = std::mem::replace(&mut self.rests_on, outer);
        let empty = matches!(proof, Ok(None));
        if empty && rests_on < visit {
            self.verdicts.insert(term, Verdict::Assumed(rests_on));
            self.rests_on = outer.min(rests_on);
            return Ok(true);
        }
        for assumed in self.assumed.drain(first_assumed..) {
            if empty {
                self.verdicts.insert(assumed, Verdict::Empty);
            } else {
                self.verdicts.remove(&assumed);
            }
        }
        if let Some(proof) = proof? {
            self.held_bytes += proof.heap_bytes();
            self.verdicts.insert(term, Verdict::Proven(proof));
        }
        Ok(empty)
    }

    fn prove(&mut self, term: Term) -> Result<Option<Proof>> {
        for kind in KINDS {
            if let Some(conjunction) = self.conjunction(term, kind)?
                && let Some(proof) = self.satisfy(conjunction)?
            {
                return Ok(Some(proof));
            }
        }
        Ok(None)
    }

    /// Whether `term` allows the one value of `kind`: null, true or false.
    pub fn allows_keyword(&mut self, term: Term, kind: Types) -> Result<bool> {
        let Some(conjunction) = self.conjunction(term, kind)? else { return Ok(false) };
        Ok(self.satisfy(conjunction)?.is_some())
    }
}

/// The one type that `node` constrains, if it lets all others pass.
fn constrained_type(node: &Node) -> Option<Types> {
    match node {
        Node::Length { .. } | Node::Matches(_) => Some(Types::STRING),
        Node::Minimum { .. } | Node::Maximum { .. } | Node::MultipleOf(_) => Some(Types::NUMBER),
        Node::Properties(_)
        | Node::Required(_)
        | Node::Members { .. }
        | Node::MemberCount { .. } => Some(Types::OBJECT),
        Node::Items { .. } | Node::Contains { .. } | Node::ItemCount { .. } | Node::Unique => {
            Some(Types::ARRAY)
        }
        _ => None,
    }
}
