//! The normal form: interned Boolean formulas over constraints on one type each.
//!
//! A [`Term`] is the index of a [`Node`] and three bits that say how to read it:
//!
//! - *Negated* or not.
//! - *Written* or *meant*. We write fewer values than a schema allows: keys come in order, `int32`
//!   has bounds, and objects may be closed. A written term has these narrowings, and a meant term
//!   has the specification's meaning. A negation or a condition must be meant, because narrowing a
//!   term would widen its negation and let invalid values through.
//! - *Wide* or not. A constraint that is known only approximately is read so that it allows too
//!   little, which is safe for output. A wide term allows too much, which is safe for a proof of
//!   emptiness.
//!
//! For example, 3,000,000,000 does not satisfy the written term of an `int32`. It does not satisfy
//! its negation either, because the specification takes it for a valid integer.

mod store;
mod types;

use std::sync::Arc;

use crate::automata::number::Decimal;
use crate::automata::regular::Language;
pub(crate) use crate::automata::regular::UNBOUNDED;
use crate::support::memory;
pub(crate) use store::{Extent, NAMES_AT_ONCE, Terms};
pub(crate) use types::Types;

/// An interned string: a key or a constant.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Name(u32);

/// An interned formula, and how it is read. The reading costs no new node, so negation is free.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Term(u32);

const NEGATED: u32 = 1;
/// Read as the specification means it, without [`Node::Narrowing`], key order or closed objects.
const MEANT: u32 = 2;
/// Errs towards more values at each [`Node::Between`], for proofs that nothing matches.
const WIDE: u32 = 4;
const READING_BITS: u32 = 3;

impl Term {
    pub const ANY: Self = Term(0);
    pub const NEVER: Self = Term(1 << READING_BITS);

    pub fn index(self) -> usize {
        (self.0 >> READING_BITS) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & NEGATED != 0
    }

    /// Whether our own narrowing applies.
    pub fn is_written(self) -> bool {
        self.0 & MEANT == 0
    }

    pub fn is_wide(self) -> bool {
        self.0 & WIDE != 0
    }

    fn with(self, set: u32, flip: u32) -> Self {
        match self {
            Term::ANY | Term::NEVER if flip & NEGATED == 0 => self,
            Term::ANY => Term::NEVER,
            Term::NEVER => Term::ANY,
            _ => Term((self.0 | set) ^ flip),
        }
    }

    /// The values that this term rejects, by the specification's meaning.
    pub fn not(self) -> Self {
        self.with(MEANT, NEGATED)
    }

    /// This term by the specification's meaning, as `if` reads it.
    pub fn meant(self) -> Self {
        self.with(MEANT, 0)
    }

    /// A superset of this term's meaning.
    pub fn wide(self) -> Self {
        self.with(MEANT | WIDE, 0)
    }

    /// Whether one of the two is the negation of the other, however each is read.
    pub fn contradicts(self, other: Term) -> bool {
        (self.0 ^ other.0) & !(MEANT | WIDE) == NEGATED
    }

    /// `inner`, a part of this term's node, read as this term is read but for its negation.
    pub fn part(self, inner: Term) -> Term {
        inner.with(self.0 & (MEANT | WIDE), 0)
    }

    /// `inner`, a part of this term's node, read exactly as this term is read.
    pub fn signed(self, inner: Term) -> Term {
        inner.with(self.0 & (MEANT | WIDE), self.0 & NEGATED)
    }
}

/// A number in `enum` or `const`.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct NumberConstant {
    pub value: Decimal,
    /// As the schema spells it.
    pub text: Name,
}

/// The entries of `properties`.
#[derive(Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct Properties {
    declared: Box<[(Name, Term)]>,
    /// Indexes into `declared`, in the order of their names' ids.
    sorted: Box<[u32]>,
}

impl Properties {
    pub fn declared(&self) -> &[(Name, Term)] {
        &self.declared
    }

    pub fn get(&self, name: Name) -> Option<Term> {
        let found = self.sorted.binary_search_by_key(&name, |&at| self.declared[at as usize].0);
        found.ok().map(|at| self.declared[self.sorted[at] as usize].1)
    }
}

/// A formula. From `Length` on, each constrains one type and lets every other type pass.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Node {
    Types(Types),
    /// The order of the parts is the order of their declared keys.
    All(Arc<[Term]>),
    AnyOf(Arc<[Term]>),
    OneOf(Arc<[Term]>),
    /// The keys that its parts declare set no order.
    If {
        condition: Term,
        then: Term,
        otherwise: Term,
    },
    /// A term that was not yet known when this was made; see [`Terms::target`].
    Forward(u32),
    /// A constraint of ours, such as the bounds of `int32`, that is no part of the meaning.
    Narrowing(Term),
    /// A meaning known only to include `inner` and to lie within `outer`.
    Between {
        inner: Term,
        outer: Term,
    },
    /// Exactly these strings, sorted by id.
    Strings(Arc<[Name]>),
    /// Exactly these numbers, sorted by value.
    Numbers(Arc<[NumberConstant]>),

    Length {
        min: u64,
        max: u64,
    },
    Matches(Language),

    Minimum {
        bound: Decimal,
        exclusive: bool,
    },
    Maximum {
        bound: Decimal,
        exclusive: bool,
    },
    MultipleOf(Decimal),

    Properties(Arc<Properties>),
    /// Sorted by id.
    Required(Arc<[Name]>),
    /// Every key that satisfies `keys` and is not in `except` (sorted by id) has such a `value`.
    /// It also keeps an object from being closed.
    Members {
        except: Arc<[Name]>,
        keys: Term,
        value: Term,
    },
    MemberCount {
        min: u64,
        max: u64,
    },

    /// The first items satisfy `prefix`, and the others `rest`.
    Items {
        prefix: Arc<[Term]>,
        rest: Term,
    },
    /// Between `min` and `max` of the items from index `from` on satisfy `item`.
    Contains {
        from: u32,
        item: Term,
        min: u64,
        max: u64,
    },
    ItemCount {
        min: u64,
        max: u64,
    },
    Unique,
}

impl Node {
    fn heap_bytes(&self) -> usize {
        match self {
            Node::All(parts) | Node::AnyOf(parts) | Node::OneOf(parts) => memory::of_slice(parts),
            Node::Items { prefix, .. } => memory::of_slice(prefix),
            Node::Strings(names) | Node::Required(names) => memory::of_slice(names),
            Node::Members { except, .. } => memory::of_slice(except),
            Node::Numbers(numbers) => memory::of_slice(numbers),
            Node::Properties(properties) => {
                let Properties { declared, sorted } = &**properties;
                size_of::<Properties>() + memory::of_slice(declared) + memory::of_slice(sorted)
            }
            _ => 0,
        }
    }
}
