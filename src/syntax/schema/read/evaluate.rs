//! A plain validator for terms, by their meaning and with no narrowing. It confirms near misses,
//! and the reader is tested with it.

use std::cell::{Cell, RefCell};

use super::json::{Document, Kind, Value, ValueId};
use crate::automata::number::Decimal;
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::syntax::schema::term::{Node, Term, Terms, Types};

/// References can share a term so often that it has more paths than could ever be followed.
const MOST_STEPS: u32 = 200_000;

/// One keyword's answer for one value.
#[derive(Clone, Copy)]
pub(super) struct Check {
    pub term: Term,
    pub value: ValueId,
    pub held: bool,
}

pub(super) struct Evaluator<'a> {
    terms: &'a Terms,
    /// Whether [`Node::Narrowing`] is enforced where a term is read as written.
    narrows: bool,
    steps: Cell<u32>,
    checks: Option<RefCell<Vec<Check>>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(terms: &'a Terms, narrows: bool) -> Self {
        Evaluator { terms, narrows, steps: Cell::new(0), checks: None }
    }

    /// Whether `value` satisfies `term`, unless that takes too long to tell.
    pub fn verdict(self, term: Term, value: Value) -> Option<bool> {
        Some(self.holds(term, value)).filter(|_| self.steps.get() < MOST_STEPS)
    }

    /// The checks that the verdict takes.
    pub fn checks(mut self, term: Term, value: Value) -> Vec<Check> {
        self.checks = Some(RefCell::default());
        self.holds(term, value);
        self.checks.unwrap_or_default().into_inner()
    }

    pub fn accepts(&self, term: Term, json: &str) -> bool {
        let document = Document::parse(json, "", 0, &Limits::default());
        document.is_ok_and(|document| self.holds(term, document.root()))
    }

    fn holds(&self, term: Term, value: Value) -> bool {
        if self.steps.get() == MOST_STEPS {
            return false;
        }
        self.steps.set(self.steps.get() + 1);
        let held = deeper(|| self.node_holds(term, value));
        let is_keyword = || {
            use Node::{All, AnyOf, Forward, If, OneOf};
            let node = self.terms.node(term);
            term != Term::ANY
                && !matches!(node, All(_) | AnyOf(_) | OneOf(_) | If { .. } | Forward(_))
        };
        if let Some(checks) = self.checks.as_ref().filter(|_| is_keyword()) {
            checks.borrow_mut().push(Check { term, value: value.id(), held });
        }
        held != term.is_negated()
    }

    fn node_holds(&self, term: Term, value: Value) -> bool {
        let holds = |part: Term, value: Value| self.holds(term.part(part), value);
        let number = || value.to_decimal().ok();
        let within = |count: usize, min: &u64, max: &u64| (*min..=*max).contains(&(count as u64));
        let is = |kind| value.kind() == kind;
        let mut children = value.children();
        match self.terms.node(term) {
            Node::Types(types) => types.meets(type_of(value)),
            Node::All(parts) => parts.iter().all(|&part| holds(part, value)),
            Node::AnyOf(parts) => parts.iter().any(|&part| holds(part, value)),
            Node::OneOf(parts) => {
                parts.iter().filter(|&&part| holds(part.meant(), value)).count() == 1
                    && parts.iter().any(|&part| holds(part, value))
            }
            &Node::If { condition, then, otherwise } => {
                holds(if holds(condition.meant(), value) { then } else { otherwise }, value)
            }
            &Node::Forward(slot) => holds(self.terms.target(slot), value),
            &Node::Narrowing(inner) => !self.narrows || !term.is_written() || holds(inner, value),
            &Node::Between { inner, .. } => holds(inner, value),
            Node::Strings(names) => {
                names.iter().any(|&name| Some(self.terms.text(name)) == value.as_str())
            }
            Node::Numbers(all) => {
                is(Kind::Number) && all.iter().any(|one| Some(&one.value) == number().as_ref())
            }

            Node::Length { min, max } => {
                value.as_str().is_none_or(|text| within(text.chars().count(), min, max))
            }
            Node::Matches(language) => value.as_str().is_none_or(|text| language.matches(text)),

            Node::Minimum { .. } | Node::Maximum { .. } | Node::MultipleOf(_)
                if !is(Kind::Number) =>
            {
                true
            }
            Node::Minimum { bound, exclusive } => {
                number().is_some_and(|number| number > *bound || (!exclusive && number == *bound))
            }
            Node::Maximum { bound, exclusive } => {
                number().is_some_and(|number| number < *bound || (!exclusive && number == *bound))
            }
            Node::MultipleOf(step) => number().is_some_and(|number| number.is_multiple_of(step)),

            Node::Properties(properties) => properties.declared().iter().all(|&(name, part)| {
                value.get(self.terms.text(name)).is_none_or(|member| holds(part, member))
            }),
            Node::Required(names) => {
                !is(Kind::Object)
                    || names.iter().all(|&name| value.get(self.terms.text(name)).is_some())
            }
            Node::Members { except, keys, value: part } => {
                let is_covered = |key: &str| {
                    except.iter().all(|&name| self.terms.text(name) != key)
                        && self.accepts(keys.meant(), &serde_json::Value::from(key).to_string())
                };
                !is(Kind::Object)
                    || children.all(|member| !is_covered(member.key()) || holds(*part, member))
            }
            Node::MemberCount { min, max } => !is(Kind::Object) || within(children.len(), min, max),

            _ if !is(Kind::Array) => true,
            Node::Items { prefix, rest } => {
                children.enumerate().all(|(at, item)| holds(*prefix.get(at).unwrap_or(rest), item))
            }
            Node::Contains { from, item, min, max } => {
                let found = children.skip(*from as usize).filter(|&one| holds(item.meant(), one));
                within(found.count(), min, max)
            }
            Node::ItemCount { min, max } => within(children.len(), min, max),
            Node::Unique => {
                children.enumerate().all(|(at, a)| value.children().take(at).all(|b| !equal(a, b)))
            }
        }
    }
}

fn type_of(value: Value) -> Types {
    match value.kind() {
        Kind::Null => Types::NULL,
        Kind::True => Types::TRUE,
        Kind::False => Types::FALSE,
        Kind::Number if value.to_decimal().as_ref().is_ok_and(Decimal::is_integer) => {
            Types::INTEGER
        }
        Kind::Number => Types::FRACTION,
        Kind::String => Types::STRING,
        Kind::Array => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    }
}

fn equal(a: Value, b: Value) -> bool {
    let same_shape = a.kind() == b.kind() && a.children().len() == b.children().len();
    same_shape
        && match a.kind() {
            Kind::Number => a.to_decimal().ok() == b.to_decimal().ok(),
            Kind::Array => a.children().zip(b.children()).all(|(a, b)| equal(a, b)),
            Kind::Object => a.children().all(|a| b.get(a.key()).is_some_and(|b| equal(a, b))),
            _ => a.as_str() == b.as_str(),
        }
}
