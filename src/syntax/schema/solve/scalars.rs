//! The strings and numbers of a term, and whether one string or number satisfies it.
//!
//! If a conjunction has a list of constants, each constant is checked against the other
//! constraints. Otherwise the constraints are intersected into one regular language or one set of
//! numbers.

use std::convert::Infallible;
use std::ops::ControlFlow::Continue;

use super::Solver;
use super::conjunction::Conjunction;
use crate::automata::number::{Decimal, NumberKind, NumberRules, NumberSet};
use crate::automata::regular::Language;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::term::{Name, Node, NumberConstant, Term, Types, UNBOUNDED};

/// The strings of a language, less a few.
#[derive(Clone)]
pub(crate) struct StringSet {
    pub language: Language,
    /// Members of the language, sorted by id.
    pub excluded: Vec<Name>,
    /// Whether a `pattern` or a `format` applies.
    pub has_pattern: bool,
}

impl StringSet {
    pub fn count(&self, cap: u64) -> Result<u64> {
        let excluded = self.excluded.len() as u64;
        Ok(self.language.count(cap.saturating_add(excluded))?.saturating_sub(excluded))
    }
}

#[derive(Default)]
pub(crate) struct StringShapes {
    /// Sorted by id, each once.
    pub constants: Vec<Name>,
    /// The constants that only a condition names, so that any spelling of them will do. The second
    /// list has those to which a `pattern` or a `format` applies, and the first has the others.
    pub compared: [Vec<Name>; 2],
    pub sets: Vec<StringSet>,
}

#[derive(Default)]
pub(crate) struct NumberShapes {
    pub constants: Vec<NumberConstant>,
    pub sets: Vec<NumberSet>,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Scalar<'a> {
    String(Name),
    Number(&'a Decimal),
}

impl Solver {
    pub fn string_shapes(&mut self, term: Term) -> Result<StringShapes> {
        let mut shapes = StringShapes::default();
        self.each_leaf(term, Types::STRING, |solver, leaf| {
            if solver.constants_of(leaf).is_none() {
                shapes.sets.extend(solver.string_set(leaf)?);
                return Ok(());
            }
            let constants = solver.string_constants(leaf, usize::MAX)?;
            if !solver.has_written_list(leaf) {
                shapes.compared[usize::from(solver.has_pattern(leaf))].extend(&constants);
            }
            shapes.constants.extend(constants);
            Ok(())
        })?;
        shapes.constants.sort_unstable();
        shapes.constants.dedup();
        Ok(shapes)
    }

    pub fn number_shapes(&mut self, term: Term) -> Result<NumberShapes> {
        let mut shapes = NumberShapes::default();
        self.each_leaf(term, Types::NUMBER, |solver, leaf| {
            if solver.constants_of(leaf).is_none() {
                shapes.sets.extend(solver.number_set(leaf)?);
                return Ok(());
            }
            let constants = solver.number_constants(leaf, usize::MAX)?;
            // A number that only a condition names may have any spelling.
            let compared = if solver.has_written_list(leaf) { &[] } else { &constants[..] };
            for number in compared {
                let only = vec![(number.value.clone(), false)];
                let (minimum, maximum) = (only.clone(), only);
                let rules = NumberRules { minimum, maximum, ..solver.type_rules(leaf) };
                shapes.sets.extend(NumberSet::new(rules)?);
            }
            shapes.constants.extend(constants);
            Ok(())
        })?;
        Ok(shapes)
    }

    /// Calls `visit` with conjunctions whose union is the values of `kind` in `term`.
    fn each_leaf(
        &mut self,
        term: Term,
        kind: Types,
        mut visit: impl FnMut(&mut Self, &Conjunction) -> Result<()>,
    ) -> Result<()> {
        let Some(whole) = self.conjunction(term, kind)? else { return Ok(()) };
        let Continue(()) = self
            .search::<Infallible>(whole, &mut |solver, leaf| visit(solver, &leaf).map(Continue))?;
        Ok(())
    }

    /// Whether the atoms leave a value. Clauses count too where there is a list of constants.
    pub(super) fn has_scalar(&mut self, conjunction: &Conjunction) -> Result<bool> {
        Ok(match (conjunction.kind(), self.constants_of(conjunction)) {
            (Types::STRING, Some(_)) => !self.string_constants(conjunction, 1)?.is_empty(),
            (Types::STRING, None) => self.string_set(conjunction)?.is_some(),
            (Types::NUMBER, Some(_)) => !self.number_constants(conjunction, 1)?.is_empty(),
            (Types::NUMBER, None) => self.number_set(conjunction)?.is_some(),
            _ => true,
        })
    }

    fn has_pattern(&self, conjunction: &Conjunction) -> bool {
        conjunction.atoms.iter().any(|&atom| matches!(self.terms.node(atom), Node::Matches(_)))
    }

    fn has_written_list(&self, conjunction: &Conjunction) -> bool {
        let mut written = conjunction.atoms.iter().filter(|atom| atom.is_written());
        written.any(|&atom| matches!(self.terms.node(atom), Node::Strings(_) | Node::Numbers(_)))
    }

    /// The shortest list of constants among the atoms.
    pub(super) fn constants_of(&self, conjunction: &Conjunction) -> Option<Term> {
        let lists = conjunction.atoms.iter().filter(|atom| !atom.is_negated());
        let lists = lists.filter_map(|&atom| match self.terms.node(atom) {
            Node::Strings(names) => Some((names.len(), atom)),
            Node::Numbers(numbers) => Some((numbers.len(), atom)),
            _ => None,
        });
        lists.min().map(|(_, atom)| atom)
    }

    fn string_constants(&mut self, conjunction: &Conjunction, most: usize) -> Result<Vec<Name>> {
        let list = self.constants_of(conjunction).unwrap_or(Term::NEVER);
        let Node::Strings(names) = self.terms.node(list).clone() else { return Ok(Vec::new()) };
        let mut kept = Vec::new();
        for &name in names.iter() {
            if kept.len() == most {
                break;
            }
            work::spend(1)?;
            let exists = self.strings.as_ref().is_none_or(|all| all.matches(self.terms.text(name)));
            if exists && self.all_hold(conjunction, list, Scalar::String(name))? {
                kept.push(name);
            }
        }
        Ok(kept)
    }

    fn number_constants(
        &mut self,
        conjunction: &Conjunction,
        most: usize,
    ) -> Result<Vec<NumberConstant>> {
        let list = self.constants_of(conjunction).unwrap_or(Term::NEVER);
        let Node::Numbers(numbers) = self.terms.node(list).clone() else { return Ok(Vec::new()) };
        let mut kept = Vec::new();
        for number in numbers.iter() {
            if kept.len() == most {
                break;
            }
            work::spend(4)?;
            let value = Scalar::Number(&number.value);
            if conjunction.types.meets(value.type_of())
                && self.all_hold(conjunction, list, value)?
            {
                let mut number = number.clone();
                if conjunction.types == Types::INTEGER {
                    // The schema may spell an integer as `1.0`; the output may not.
                    number.text = self.terms.name(&number.value.spellings().swap_remove(0));
                }
                kept.push(number);
            }
        }
        Ok(kept)
    }

    fn all_hold(&mut self, conjunction: &Conjunction, list: Term, value: Scalar) -> Result<bool> {
        for part in conjunction.parts().filter(|&part| part != list) {
            if !self.holds(part, value)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether one string or number satisfies `term`.
    pub(super) fn holds(&mut self, term: Term, value: Scalar) -> Result<bool> {
        work::spend(1)?;
        if !self.possible_types(term).meets(value.type_of()) {
            return Ok(false);
        }
        if self.certain_types(term).meets(value.type_of()) {
            return Ok(true);
        }
        let passes = match (self.terms.node(term), value) {
            (Node::Strings(names), Scalar::String(name)) => names.binary_search(&name).is_ok(),
            (&Node::Length { min, max }, Scalar::String(name)) => {
                work::spend(self.terms.text(name).len() / 64)?;
                (min..=max).contains(&(self.terms.text(name).chars().count() as u64))
            }
            (Node::Matches(language), Scalar::String(name)) => {
                self.charge_for_reading(name)?;
                language.matches(self.terms.text(name))
            }
            (Node::Numbers(numbers), Scalar::Number(number)) => {
                numbers.binary_search_by(|listed| listed.value.cmp(number)).is_ok()
            }
            (Node::Minimum { bound, exclusive }, Scalar::Number(number)) => {
                number > bound || (!exclusive && number == bound)
            }
            (Node::Maximum { bound, exclusive }, Scalar::Number(number)) => {
                number < bound || (!exclusive && number == bound)
            }
            (Node::MultipleOf(factor), Scalar::Number(number)) => number.is_multiple_of(factor),
            _ => return deeper(|| self.compound_holds(term, value)),
        };
        Ok(passes != term.is_negated())
    }

    /// Charges the work of running an automaton over a string.
    fn charge_for_reading(&self, name: Name) -> Result<()> {
        work::spend(1 + self.terms.text(name).len() / 4)
    }

    fn compound_holds(&mut self, term: Term, value: Scalar) -> Result<bool> {
        if let Some(target) = self.stand_in(term) {
            return self.holds(target, value);
        }
        let (parts, wanted) = match (self.terms.node(term), term.is_negated()) {
            (Node::All(parts), false) | (Node::AnyOf(parts), true) => {
                (parts.iter().map(|&part| term.signed(part)).collect(), false)
            }
            _ => (self.branches(term, value.type_of())?, true),
        };
        for &part in parts.iter() {
            if self.holds(part, value)? == wanted {
                return Ok(wanted);
            }
        }
        Ok(!wanted)
    }

    fn string_set(&mut self, conjunction: &Conjunction) -> Result<Option<StringSet>> {
        let (mut language, mut excluded) = (self.strings.clone(), Vec::new());
        let (mut shortest, mut longest) = (0, UNBOUNDED);
        for &atom in &conjunction.atoms {
            match self.terms.node(atom) {
                &Node::Length { min, max } => {
                    (shortest, longest) = (shortest.max(min), longest.min(max));
                }
                Node::Strings(names) => excluded.extend_from_slice(names),
                Node::Matches(other) => {
                    let other = other.clone();
                    language = Some(match language {
                        Some(language) => self.intersect(language, other)?,
                        None => other,
                    });
                }
                _ => {}
            }
        }
        let mut language = language.unwrap_or_else(Language::any);
        if shortest > longest {
            return Ok(None);
        }
        if (shortest, longest) != (0, UNBOUNDED) {
            language = language.with_length(shortest, longest)?;
        }
        work::spend(8 + excluded.len())?;
        excluded.sort_unstable();
        excluded.dedup();
        if language != Language::any() {
            excluded.iter().try_for_each(|&name| self.charge_for_reading(name))?;
            excluded.retain(|&name| language.matches(self.terms.text(name)));
        }
        let set = StringSet { language, excluded, has_pattern: self.has_pattern(conjunction) };
        let empty = set.language.is_empty() || (!set.excluded.is_empty() && set.count(1)? == 0);
        Ok((!empty).then_some(set))
    }

    fn intersect(&mut self, a: Language, b: Language) -> Result<Language> {
        let pair = (a, b);
        if let Some((known, _)) = self.intersections.get(&pair) {
            return Ok(known.clone());
        }
        let both = pair.0.intersect(&pair.1, &self.limits)?;
        work::spend(200)?;
        self.terms.weigh(&both);
        self.intersections.insert(pair, (both.clone(), self.sealed.is_none()));
        Ok(both)
    }

    fn type_rules(&self, conjunction: &Conjunction) -> NumberRules {
        let plain = conjunction.written_integer || self.terms.has_strict_integer;
        let (kind, multiple_of) = match conjunction.types {
            Types::INTEGER if plain => (NumberKind::Integer, Vec::new()),
            Types::INTEGER => (NumberKind::Any, vec![Decimal::from(1_u64)]),
            Types::FRACTION => (NumberKind::Fraction, Vec::new()),
            _ => (NumberKind::Any, Vec::new()),
        };
        NumberRules { kind, multiple_of, ..NumberRules::default() }
    }

    fn number_set(&mut self, conjunction: &Conjunction) -> Result<Option<NumberSet>> {
        let mut rules = self.type_rules(conjunction);
        for &atom in &conjunction.atoms {
            let negated = atom.is_negated();
            match (self.terms.node(atom), negated) {
                (Node::Minimum { bound, exclusive }, false)
                | (Node::Maximum { bound, exclusive }, true) => {
                    rules.minimum.push((bound.clone(), *exclusive != negated));
                }
                (Node::Maximum { bound, exclusive }, false)
                | (Node::Minimum { bound, exclusive }, true) => {
                    rules.maximum.push((bound.clone(), *exclusive != negated));
                }
                (Node::MultipleOf(factor), false) => rules.multiple_of.push(factor.clone()),
                (Node::MultipleOf(factor), true) => rules.not_multiple_of.push(factor.clone()),
                (Node::Numbers(numbers), _) => {
                    rules.excluded.extend(numbers.iter().map(|number| number.value.clone()));
                }
                _ => {}
            }
        }
        // Each `multipleOf` costs more, because it takes arithmetic on big integers.
        let steps = rules.multiple_of.len() + rules.not_multiple_of.len();
        work::spend(24 + 4 * (conjunction.atoms.len() + rules.excluded.len()) + 120 * steps)?;
        NumberSet::new(rules)
    }
}

impl<'a> Scalar<'a> {
    /// The value of a node that has just one.
    pub fn only(node: &'a Node) -> Option<Self> {
        match node {
            Node::Strings(names) if names.len() == 1 => Some(Scalar::String(names[0])),
            Node::Numbers(numbers) if numbers.len() == 1 => Some(Scalar::Number(&numbers[0].value)),
            _ => None,
        }
    }

    fn type_of(self) -> Types {
        match self {
            Scalar::String(_) => Types::STRING,
            Scalar::Number(number) if number.is_integer() => Types::INTEGER,
            Scalar::Number(_) => Types::FRACTION,
        }
    }
}
