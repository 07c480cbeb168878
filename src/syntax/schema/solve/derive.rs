//! Residuals: what is left of a term about a container after one more member or item.
//!
//! This is Brzozowski's derivative, with members and items in place of letters. Deriving `minItems:
//! 3` by an item leaves `minItems: 2`, deriving `required: [a, b]` by the key `a` leaves `required:
//! [b]`, and Boolean operators are derived part by part. Conditions that the member does not touch
//! stay as they are, so independent ones never multiply.
//!
//! The result can depend on the member's value, and there are infinitely many values. So a
//! derivation may stop and *ask* whether the value satisfies some term. It is then run again for
//! each answer. The answers on one path describe a class of values, and that class with its
//! residual is an [`Edge`].
//!
//! # Example
//!
//! Derive `anyOf: [{properties: {k: {const: 1}}, required: [x]}, {required: [y]}]` by the key `k`.
//! The first branch asks whether the value is 1, which gives two edges:
//!
//! | Value | Residual, besides that `k` cannot come again |
//! | --- | --- |
//! | 1 | The first branch, which still requires `x`, or `required: [y]` |
//! | anything else | `required: [y]` |
//!
//! # Invariants
//!
//! - The classes of one derivation are disjoint, because any two differ in some answer. Those of
//!   different cases of a tag (`tags.rs`) need not be.
//! - Each class has a value, and its residual can be completed. Other edges are dropped, which is
//!   why a JSON mask never leads into a dead end.

use std::convert::Infallible;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Solver;
use super::scalars::Scalar;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, Properties, Term, Types, UNBOUNDED};

/// What a residual is derived by.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum DeriveBy {
    /// A member with this key.
    Named(Name),
    /// A member whose key has no name and satisfies this term, which is one of a shape's `others`.
    /// It must have too many keys to run out, because the residual does not record which was used.
    Other(Term),
    /// No member, but the news that the keys of this `properties` will not come.
    Absent(Term),
    Item,
    /// No new item, but the news that the last one was this constant. Only `uniqueItems` changes:
    /// it forbids the constant from here on. Only a proof does this, with examples for items.
    Remember(Term),
    /// No new item, but the assumption that `uniqueItems` holds, or that it fails.
    Unique(bool),
}

/// A class of values, and the residual that follows any of them.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub value: Term,
    pub next: Term,
}

/// Is called with each edge, twice over. Under `uniqueItems` the residual depends on the exact
/// value, and the second edge then holds the residual after one example of the class.
type Visit<'a, T> = dyn FnMut(&mut Solver, Edge, Edge) -> Result<ControlFlow<T>> + 'a;

/// The derivative of one term, as far as the answers so far decide it.
#[derive(Clone, Copy)]
enum Derived {
    Known(Term),
    /// The derivative depends on whether the value satisfies this term.
    Asks(Term),
    /// The key or value satisfies neither a test nor its negation, because we enforce that test
    /// only approximately. Such a class gets no edge.
    Undecidable,
}

struct Derivation {
    step: DeriveBy,
    /// The tests that the value is known to pass.
    passed: Vec<Term>,
    /// The last passed test, if it allows just one string or number. That value answers every other
    /// test.
    constant: Option<Node>,
    derived: FxHashMap<Term, Derived>,
}

impl Derivation {
    fn new(step: DeriveBy) -> Self {
        Derivation { step, passed: Vec::new(), constant: None, derived: FxHashMap::default() }
    }

    fn kind(&self) -> Types {
        match self.step {
            DeriveBy::Named(_) | DeriveBy::Other(_) | DeriveBy::Absent(_) => Types::OBJECT,
            DeriveBy::Item | DeriveBy::Remember(_) | DeriveBy::Unique(_) => Types::ARRAY,
        }
    }
}

impl Solver {
    /// The classes of values after which the container can still be completed.
    pub fn edges(&mut self, residual: Term, step: DeriveBy) -> Result<Vec<Edge>> {
        let mut edges = Vec::new();
        let cases = match step {
            DeriveBy::Named(key) => self.cases(residual, key)?,
            _ => vec![(residual, Term::ANY)],
        };
        for (residual, class) in cases {
            let Continue(()) =
                self.each_edge::<Infallible>(residual, step, class, &mut |_, edge, _| {
                    edges.push(edge);
                    Ok(Continue(()))
                })?;
        }
        Ok(edges)
    }

    /// The objects of `residual` that have none of `names`, with the conditions that this settles
    /// resolved.
    pub fn without_keys(&mut self, residual: Term, names: &[Name]) -> Result<Term> {
        let absent = self.absent(names.iter().copied());
        if names.is_empty() {
            return Ok(residual);
        }
        let settled = match self.derive(residual, &mut Derivation::new(DeriveBy::Absent(absent)))? {
            Derived::Known(settled) => settled,
            _ => residual,
        };
        self.flatten(settled, Types::OBJECT, absent)
    }

    /// The edges of an array's residual that does not mention `uniqueItems`.
    pub(super) fn plain_item_edges(&mut self, residual: Term) -> Result<Arc<[Edge]>> {
        if let Some(known) = self.item_edges.get(&residual) {
            return Ok(known.clone());
        }
        let edges: Arc<[Edge]> = self.edges(residual, DeriveBy::Item)?.into();
        self.held_bytes += crate::support::memory::of_slice(&edges);
        Ok(self.item_edges.entry(residual).or_insert(edges).clone())
    }

    /// `residual` after a step that changes only `uniqueItems`.
    pub(super) fn rewrite_unique(&mut self, residual: Term, step: DeriveBy) -> Result<Term> {
        Ok(match self.derive(residual, &mut Derivation::new(step))? {
            Derived::Known(next) => self.flatten(next, Types::ARRAY, Term::ANY)?,
            _ => residual,
        })
    }

    pub(super) fn each_edge<T>(
        &mut self,
        residual: Term,
        step: DeriveBy,
        class: Term,
        visit: &mut Visit<T>,
    ) -> Result<ControlFlow<T>> {
        let mut derivation = Derivation::new(step);
        let mut pending = vec![Vec::from_iter((class != Term::ANY).then_some(class))];
        while let Some(passed) = pending.pop() {
            work::spend(8 + passed.len())?;
            if !self.assume(&mut derivation, passed)? {
                continue;
            }
            let derived = self.derive(residual, &mut derivation)?;
            if matches!(derived, Derived::Known(Term::NEVER) | Derived::Undecidable) {
                continue;
            }
            let value = self.terms.all(derivation.passed.iter().copied());
            match derived {
                // Later tests may declare the keys that a closed object needs.
                Derived::Asks(_) if self.is_empty(value.meant())? => {}
                Derived::Asks(test) => {
                    for answer in [test.not(), test] {
                        pending.push([&derivation.passed[..], &[answer]].concat());
                    }
                }
                Derived::Known(next) if !self.is_empty(value)? => {
                    let once = if let DeriveBy::Named(name) = step {
                        self.absent([name])
                    } else {
                        Term::ANY
                    };
                    let next = self.flatten(next, derivation.kind(), once)?;
                    if let Break(found) = self.visit_if_viable(Edge { value, next }, visit)? {
                        return Ok(Break(found));
                    }
                }
                _ => {}
            }
        }
        Ok(Continue(()))
    }

    /// Resets `derivation` for the values that pass all of `passed`; `false` if clearly no value
    /// does.
    fn assume(&mut self, derivation: &mut Derivation, mut passed: Vec<Term>) -> Result<bool> {
        derivation.derived.clear();
        let last = passed.last().copied().filter(|last| !last.is_negated());
        let node = last.map(|last| self.terms.node(last));
        derivation.constant = node.filter(|node| Scalar::only(node).is_some()).cloned();
        if let Some(value) = derivation.constant.as_ref().and_then(Scalar::only) {
            for &test in &passed {
                if !self.holds(test, value)? {
                    return Ok(false);
                }
            }
            // The value is now known, so a test matters only if it narrows how the value is
            // spelled.
            passed.retain(|&test| test.is_written() || Some(test) == last);
        }
        derivation.passed = passed;
        Ok(true)
    }

    /// `pass` if the value is known to satisfy `test`, `fail` if it is known not to, and otherwise
    /// the question.
    fn test(
        &mut self,
        derivation: &mut Derivation,
        test: Term,
        pass: Term,
        fail: Term,
    ) -> Result<Derived> {
        let passed = |test: Term| test == Term::ANY || derivation.passed.contains(&test);
        Ok(match derivation.constant.as_ref().and_then(Scalar::only) {
            _ if passed(test) => Derived::Known(pass),
            _ if passed(test.not()) => Derived::Known(fail),
            None => Derived::Asks(test),
            Some(value) if self.holds(test, value)? => {
                derivation.passed.extend(test.is_written().then_some(test));
                Derived::Known(pass)
            }
            Some(value) if self.holds(test.not(), value)? => Derived::Known(fail),
            Some(_) => Derived::Undecidable,
        })
    }

    /// `residual` and `also` as one flat conjunction, so that equal residuals tend to be one term.
    fn flatten(&mut self, residual: Term, kind: Types, also: Term) -> Result<Term> {
        let both = self.terms.all([residual, also]);
        let Some(mut flat) = self.conjunction(both, kind)? else { return Ok(Term::NEVER) };
        if kind == Types::ARRAY {
            self.merge_items(&mut flat)?;
        }
        Ok(self.term_of(&flat))
    }

    /// Calls `visit` if the container can be completed after `edge`.
    fn visit_if_viable<T>(&mut self, edge: Edge, visit: &mut Visit<T>) -> Result<ControlFlow<T>> {
        let mentions = self.mentions([edge.next], Types::ARRAY)?;
        if !mentions.unique {
            let viable = !self.is_empty(edge.next)?;
            return if viable { visit(self, edge, edge) } else { Ok(Continue(())) };
        }
        let ended = self.without_more_items(edge.next);
        if !self.is_empty(ended)? {
            return visit(self, edge, Edge { next: ended, ..edge });
        }
        // Values that no later constraint tells apart are interchangeable, so one example decides
        // for all of them.
        for value in self.cells(edge.value, &mentions.items)? {
            let example = self.example_constant(value)?;
            let next = self.rewrite_unique(edge.next, DeriveBy::Remember(example))?;
            if !self.is_empty(next)?
                && let Break(found) = visit(self, Edge { value, ..edge }, Edge { value, next })?
            {
                return Ok(Break(found));
            }
        }
        Ok(Continue(()))
    }

    fn derive(&mut self, term: Term, derivation: &mut Derivation) -> Result<Derived> {
        work::spend(2)?;
        if !self.possible_types(term).meets(derivation.kind()) {
            return Ok(Derived::Known(Term::NEVER));
        }
        if self.certain_types(term).meets(derivation.kind()) {
            return Ok(Derived::Known(Term::ANY));
        }
        if let Some(&known) = derivation.derived.get(&term) {
            return Ok(known);
        }
        let derived = deeper(|| match self.stand_in(term) {
            Some(target) => self.derive(target, derivation),
            None if term.is_negated() => Ok(match self.derive(term.not(), derivation)? {
                Derived::Known(next) => Derived::Known(next.not()),
                other => other,
            }),
            None => self.derive_node(term, derivation),
        })?;
        derivation.derived.insert(term, derived);
        Ok(derived)
    }

    /// Derives each of `parts`. The inner `Err` is a result for the whole term: `decisive` if some
    /// part becomes that, or else the first question that a part asks.
    fn derive_parts(
        &mut self,
        term: Term,
        parts: &[Term],
        decisive: Option<Term>,
        derivation: &mut Derivation,
    ) -> Result<Result<Vec<Term>, Derived>> {
        let (mut known, mut open) = (Vec::with_capacity(parts.len()), None);
        for &part in parts {
            match self.derive(term.part(part), derivation)? {
                Derived::Known(next) if Some(next) == decisive => {
                    return Ok(Err(Derived::Known(next)));
                }
                Derived::Known(next) => known.push(next),
                other => open = open.or(Some(other)),
            }
        }
        Ok(open.map_or(Ok(known), Err))
    }

    fn derive_node(&mut self, term: Term, derivation: &mut Derivation) -> Result<Derived> {
        let joined = match self.terms.node(term).clone() {
            Node::All(parts) => self
                .derive_parts(term, &parts, Some(Term::NEVER), derivation)?
                .map(|parts| self.terms.all(parts)),
            Node::AnyOf(parts) => self
                .derive_parts(term, &parts, Some(Term::ANY), derivation)?
                .map(|parts| self.terms.any_of(parts)),
            Node::OneOf(parts) => self
                .derive_parts(term, &parts, None, derivation)?
                .map(|parts| self.terms.one_of(parts)),
            Node::If { condition, then, otherwise } => {
                match self.derive(term.part(condition).meant(), derivation)? {
                    Derived::Known(Term::ANY) => Err(self.derive(term.part(then), derivation)?),
                    Derived::Known(Term::NEVER) => {
                        Err(self.derive(term.part(otherwise), derivation)?)
                    }
                    Derived::Known(condition) => self
                        .derive_parts(term, &[then, otherwise], None, derivation)?
                        .map(|ways| self.terms.if_then_else(condition, ways[0], ways[1])),
                    other => Err(other),
                }
            }
            node => Err(self.derive_atom(term, node, derivation)?),
        };
        Ok(joined.map_or_else(|derived| derived, Derived::Known))
    }

    /// The derivative of a constraint that has no Boolean operator at its top.
    fn derive_atom(
        &mut self,
        term: Term,
        node: Node,
        derivation: &mut Derivation,
    ) -> Result<Derived> {
        let mut one_fewer = |min: u64, max: u64, node: &dyn Fn(u64, u64) -> Node| match (min, max) {
            (_, 0) => Term::NEVER,
            (0 | 1, UNBOUNDED) => Term::ANY,
            (_, UNBOUNDED) => term.part(self.terms.add(node(min - 1, max))),
            _ => term.part(self.terms.add(node(min.saturating_sub(1), max - 1))),
        };
        Ok(Derived::Known(match (node, derivation.step) {
            (Node::Unique, DeriveBy::Remember(constant)) => {
                let differ = self.terms.items(&[], constant.not());
                self.terms.all([term, differ])
            }
            (Node::Unique, DeriveBy::Unique(true)) => Term::ANY,
            (Node::Unique, DeriveBy::Unique(false)) => Term::NEVER,
            (_, DeriveBy::Remember(_) | DeriveBy::Unique(_)) => term,
            (node, DeriveBy::Absent(absent)) => {
                let Node::Properties(absent) = self.terms.node(absent).clone() else {
                    return Ok(Derived::Known(term));
                };
                let is_absent = |name: Name| absent.get(name).is_some();
                match node {
                    Node::Required(names) if names.iter().copied().any(is_absent) => Term::NEVER,
                    Node::Properties(properties) => {
                        self.without_entries(term, &properties, is_absent)
                    }
                    _ => term,
                }
            }
            (Node::MemberCount { min, max }, _) => {
                one_fewer(min, max, &|min, max| Node::MemberCount { min, max })
            }
            (Node::ItemCount { min, max }, _) => {
                one_fewer(min, max, &|min, max| Node::ItemCount { min, max })
            }
            (Node::Contains { from: 0, item, min, max }, _) => {
                let counted = match (min, max) {
                    (0 | 1, 1) => term.part(self.terms.items(&[], item.not())),
                    _ => {
                        one_fewer(min, max, &|min, max| Node::Contains { from: 0, item, min, max })
                    }
                };
                return self.test(derivation, self.sought(term, item), counted, term);
            }
            (Node::Contains { from, item, min, max }, _) => {
                term.part(self.terms.add(Node::Contains { from: from - 1, item, min, max }))
            }
            (Node::Items { prefix, rest }, _) => {
                let (&first, later) = prefix.split_first().unwrap_or((&rest, &[]));
                let next = term.part(self.terms.items(later, rest));
                return self.test(derivation, term.part(first), next, Term::NEVER);
            }
            (Node::Required(names), DeriveBy::Named(name))
                if names.binary_search(&name).is_ok() =>
            {
                term.part(self.terms.required(names.iter().copied().filter(|&other| other != name)))
            }
            (Node::Properties(properties), DeriveBy::Named(name)) => {
                let Some(value) = properties.get(name) else { return Ok(Derived::Known(term)) };
                let rest = self.without_entries(term, &properties, |key| key == name);
                return self.test(derivation, term.part(value), rest, Term::NEVER);
            }
            (Node::Members { except, .. }, DeriveBy::Named(name))
                if except.binary_search(&name).is_ok() =>
            {
                term
            }
            (Node::Members { keys, value, .. }, step) => {
                let keys = term.part(keys).meant();
                if self.includes_key(keys, step)? {
                    return self.test(derivation, term.part(value), term, Term::NEVER);
                }
                if !self.includes_key(keys.not(), step)? {
                    return Ok(Derived::Undecidable);
                }
                term
            }
            _ => term,
        }))
    }

    /// `term` without the entries of its `properties` whose keys cannot come any more. That settles
    /// a condition on them. A long list is no condition, and is left as it is.
    fn without_entries(
        &mut self,
        term: Term,
        properties: &Properties,
        is_gone: impl Fn(Name) -> bool,
    ) -> Term {
        const MOST_ENTRIES: usize = 8;
        let entries = properties.declared();
        if entries.len() > MOST_ENTRIES || !entries.iter().any(|&(name, _)| is_gone(name)) {
            return term;
        }
        let kept = entries.iter().copied().filter(|&(name, _)| !is_gone(name));
        term.part(self.terms.properties(kept.collect()))
    }

    fn includes_key(&mut self, keys: Term, step: DeriveBy) -> Result<bool> {
        match step {
            DeriveBy::Named(name) => self.holds(keys, Scalar::String(name)),
            DeriveBy::Other(region) => self.overlap(region, keys),
            _ => Ok(false),
        }
    }
}
