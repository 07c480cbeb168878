//! The normal form: interned Boolean formulas over constraints on one type each.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::memory;
use crate::number::Decimal;
use crate::regular::Language;

/// Stands for "no upper bound" in counts and lengths.
pub(crate) const UNBOUNDED: u64 = u64::MAX;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Types(pub u8);

impl Types {
    pub const NONE: Self = Types(0);
    pub const NULL: Self = Types(1);
    pub const TRUE: Self = Types(2);
    pub const FALSE: Self = Types(4);
    pub const BOOLEAN: Self = Types(6);
    pub const INTEGER: Self = Types(8);
    /// The numbers that are not integers.
    pub const FRACTION: Self = Types(16);
    pub const NUMBER: Self = Types(24);
    pub const STRING: Self = Types(32);
    pub const ARRAY: Self = Types(64);
    pub const OBJECT: Self = Types(128);
    pub const ALL: Self = Types(255);

    pub const fn or(self, other: Self) -> Self {
        Types(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Types(self.0 & other.0)
    }

    pub const fn complement(self) -> Self {
        Types(!self.0)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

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

/// The store of terms and names. It only grows.
#[derive(Clone)]
pub(crate) struct Terms {
    nodes: Vec<Node>,
    node_ids: HashTable<u32>,
    targets: Vec<Term>,
    text: String,
    name_ends: Vec<u32>,
    name_ids: HashTable<Name>,
    /// Names are the caller's strings, so their hash is keyed.
    name_hasher: RandomState,
    /// What the nodes hold on the heap, and the addresses of the automata that this includes.
    held_bytes: usize,
    automata: FxHashSet<usize>,
    /// Whether some `integer` is draft 4's, to which `1.0` does not belong.
    pub has_strict_integer: bool,
}

impl Terms {
    pub fn new() -> Self {
        let mut nodes = Vec::with_capacity(64);
        nodes.extend([Node::Types(Types::ALL), Node::Types(Types::NONE)]);
        Terms {
            nodes,
            node_ids: HashTable::with_capacity(56),
            targets: Vec::new(),
            text: String::with_capacity(256),
            name_ends: vec![0],
            name_ids: HashTable::with_capacity(28),
            name_hasher: RandomState::new(),
            held_bytes: 0,
            automata: FxHashSet::default(),
            has_strict_integer: false,
        }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn memory_bytes(&self) -> usize {
        let ids = memory::of_table::<u32>(self.node_ids.capacity() + self.name_ids.capacity());
        let names = self.text.capacity() + memory::of_vec(&self.name_ends);
        memory::of_vec(&self.nodes) + self.held_bytes + ids + names
    }

    /// Counts a language that is kept as long as these terms are.
    pub fn weigh(&mut self, language: &Language) {
        let is_new =
            !language.bounds_only_length() && self.automata.insert(language.automaton_address());
        self.held_bytes +=
            if is_new { language.memory_bytes() } else { language.bytes_beside_automaton() };
    }

    pub fn has_unique(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Unique))
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub fn text(&self, name: Name) -> &str {
        slice(&self.text, &self.name_ends, name)
    }

    pub fn name(&mut self, text: &str) -> Name {
        let Terms { text: all, name_ends: ends, name_ids, name_hasher: hasher, .. } = self;
        let hash = hasher.hash_one(text);
        if let Some(&name) = name_ids.find(hash, |&name| slice(all, ends, name) == text) {
            return name;
        }
        let name = Name(ends.len() as u32 - 1);
        all.push_str(text);
        ends.push(all.len() as u32);
        name_ids.insert_unique(hash, name, |&name| hasher.hash_one(slice(all, ends, name)));
        name
    }

    /// Makes room for a long list, whose names would otherwise be hashed again and again.
    pub fn reserve_names(&mut self, count: usize) {
        let Terms { text, name_ends, name_ids, name_hasher, .. } = self;
        name_ids.reserve(count, |&name| name_hasher.hash_one(slice(text, name_ends, name)));
    }

    /// Interns a node as it is. The methods below also sort and simplify.
    pub fn add(&mut self, node: Node) -> Term {
        match node {
            Node::Types(Types::ALL) => return Term::ANY,
            Node::Types(Types::NONE) => return Term::NEVER,
            _ => {}
        }
        let Terms { nodes, node_ids, .. } = self;
        let hash = FxBuildHasher.hash_one(&node);
        if let Some(&index) = node_ids.find(hash, |&index| nodes[index as usize] == node) {
            return Term(index << READING_BITS);
        }
        match &node {
            Node::Matches(language) => self.weigh(language),
            other => self.held_bytes += other.heap_bytes(),
        }
        let Terms { nodes, node_ids, .. } = self;
        let index = nodes.len() as u32;
        nodes.push(node);
        node_ids.insert_unique(hash, index, |&at| FxBuildHasher.hash_one(&nodes[at as usize]));
        Term(index << READING_BITS)
    }

    /// A term to [`define`](Self::define) later, for recursion. Every cycle must pass through a
    /// property or an item.
    pub fn forward(&mut self) -> Term {
        self.targets.push(Term::NEVER);
        self.add(Node::Forward(self.targets.len() as u32 - 1))
    }

    pub fn define(&mut self, forward: Term, target: Term) {
        if let Node::Forward(slot) = *self.node(forward) {
            self.targets[slot as usize] = target;
        }
    }

    pub fn target(&self, slot: u32) -> Term {
        self.targets[slot as usize]
    }

    pub fn types(&mut self, types: Types) -> Term {
        self.add(Node::Types(types))
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.join(parts, Term::ANY, Node::All)
    }

    pub fn any_of(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        self.join(parts, Term::NEVER, Node::AnyOf)
    }

    fn join(
        &mut self,
        parts: impl IntoIterator<Item = Term>,
        neutral: Term,
        node: fn(Arc<[Term]>) -> Node,
    ) -> Term {
        /// Repeats are harmless, so long lists are not searched for them.
        const SEARCHED: usize = 32;
        let mut kept = SmallVec::<[Term; 8]>::new();
        for part in parts {
            if part == neutral.not() {
                return part;
            }
            if part != neutral && !kept.iter().take(SEARCHED).any(|&known| known == part) {
                kept.push(part);
            }
        }
        match *kept {
            [] => neutral,
            [only] => only,
            _ => self.add(node(kept.as_slice().into())),
        }
    }

    pub fn one_of(&mut self, parts: impl IntoIterator<Item = Term>) -> Term {
        let kept: Vec<Term> = parts.into_iter().filter(|&part| part != Term::NEVER).collect();
        match *kept {
            [] => Term::NEVER,
            [only] => only,
            _ => self.add(Node::OneOf(kept.into())),
        }
    }

    pub fn if_then_else(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match condition {
            Term::ANY => then,
            Term::NEVER => otherwise,
            _ if then == otherwise => then,
            _ => self.add(Node::If { condition, then, otherwise }),
        }
    }

    pub fn strings(&mut self, names: impl IntoIterator<Item = Name>) -> Term {
        let names = sorted(names);
        if names.is_empty() { Term::NEVER } else { self.add(Node::Strings(names)) }
    }

    pub fn numbers(&mut self, mut numbers: Vec<NumberConstant>) -> Term {
        numbers.sort_by(|a, b| a.value.cmp(&b.value));
        if numbers.is_empty() { Term::NEVER } else { self.add(Node::Numbers(numbers.into())) }
    }

    /// `declared` is in document order, and names no key twice.
    pub fn properties(&mut self, declared: Vec<(Name, Term)>) -> Term {
        if declared.is_empty() {
            return Term::ANY;
        }
        let mut sorted: Box<[u32]> = (0..declared.len() as u32).collect();
        sorted.sort_unstable_by_key(|&at| declared[at as usize].0);
        self.add(Node::Properties(Arc::new(Properties { declared: declared.into(), sorted })))
    }

    pub fn required(&mut self, names: impl IntoIterator<Item = Name>) -> Term {
        let names = sorted(names);
        if names.is_empty() { Term::ANY } else { self.add(Node::Required(names)) }
    }

    pub fn members(
        &mut self,
        except: impl IntoIterator<Item = Name>,
        keys: Term,
        value: Term,
    ) -> Term {
        self.add(Node::Members { except: sorted(except), keys, value })
    }

    pub fn items(&mut self, prefix: &[Term], rest: Term) -> Term {
        let kept = prefix.iter().rposition(|&item| item != rest).map_or(0, |last| last + 1);
        if kept == 0 && rest == Term::ANY {
            return Term::ANY;
        }
        self.add(Node::Items { prefix: prefix[..kept].into(), rest })
    }
}

fn slice<'a>(text: &'a str, ends: &[u32], name: Name) -> &'a str {
    &text[ends[name.0 as usize] as usize..ends[name.0 as usize + 1] as usize]
}

fn sorted(names: impl IntoIterator<Item = Name>) -> Arc<[Name]> {
    let mut names: SmallVec<[Name; 16]> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    names.as_slice().into()
}
