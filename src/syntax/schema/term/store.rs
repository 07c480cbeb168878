//! Interning, and the constructors that sort and simplify.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::{Name, Node, NumberConstant, Properties, READING_BITS, Term, Types};
use crate::automata::regular::Language;
use crate::support::memory;

/// How many texts [`Terms::extend_names`] should be given.
pub(crate) const NAMES_AT_ONCE: usize = 32;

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

/// How far a store had grown at some time.
#[derive(Clone, Default)]
pub(crate) struct Extent {
    nodes: usize,
    names: usize,
    held_bytes: usize,
    automata: FxHashSet<usize>,
}

impl Extent {
    pub fn has(&self, term: Term) -> bool {
        term.index() < self.nodes
    }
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

    pub fn extent(&self) -> Extent {
        let (nodes, names) = (self.nodes.len(), self.name_ends.len() - 1);
        Extent { nodes, names, held_bytes: self.held_bytes, automata: self.automata.clone() }
    }

    /// A copy as it was at that extent.
    pub fn truncated(&self, extent: &Extent) -> Terms {
        let (nodes, name_ends) = (&self.nodes[..extent.nodes], &self.name_ends[..=extent.names]);
        let text = &self.text[..name_ends[extent.names] as usize];
        let (mut node_ids, mut name_ids) = (self.node_ids.clone(), self.name_ids.clone());
        node_ids.retain(|index| (*index as usize) < extent.nodes);
        name_ids.retain(|name| (name.0 as usize) < extent.names);
        // Shrinking hashes every entry again, so a table keeps some spare room.
        node_ids.shrink_to(2 * extent.nodes, |&at| FxBuildHasher.hash_one(&nodes[at as usize]));
        name_ids.shrink_to(2 * extent.names, |&name| self.name_hasher.hash_one(self.text(name)));
        Terms {
            nodes: nodes.to_vec(),
            node_ids,
            targets: self.targets.clone(),
            text: text.into(),
            name_ends: name_ends.to_vec(),
            name_ids,
            name_hasher: self.name_hasher.clone(),
            held_bytes: extent.held_bytes,
            automata: extent.automata.clone(),
            has_strict_integer: self.has_strict_integer,
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter()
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

    /// Every key that some node names, perhaps more than once.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let names = self.nodes.iter().flat_map(|node| {
            let (declared, required) = match node {
                Node::Properties(properties) => (properties.declared(), &[][..]),
                Node::Required(names) => (&[][..], &names[..]),
                _ => Default::default(),
            };
            declared.iter().map(|&(name, _)| name).chain(required.iter().copied())
        });
        names.map(|name| self.text(name))
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }

    pub fn text(&self, name: Name) -> &str {
        slice(&self.text, &self.name_ends, name)
    }

    pub fn name(&mut self, text: &str) -> Name {
        self.hashed_name(text, self.name_hasher.hash_one(text))
    }

    /// Appends the names of `texts`, which are [`NAMES_AT_ONCE`] at most. The table of a long list
    /// does not fit the processor's caches, and looking up all of them first lets the misses overlap.
    pub fn extend_names(&mut self, texts: &[&str], names: &mut impl Extend<Name>) {
        let hashes = texts.iter().map(|text| self.name_hasher.hash_one(text));
        let hashes: SmallVec<[u64; NAMES_AT_ONCE]> = hashes.collect();
        for &hash in hashes.iter().filter(|_| texts.len() == NAMES_AT_ONCE) {
            std::hint::black_box(self.name_ids.find(hash, |_| true));
        }
        names.extend(texts.iter().zip(hashes).map(|(text, hash)| self.hashed_name(text, hash)));
    }

    fn hashed_name(&mut self, text: &str, hash: u64) -> Name {
        let Terms { text: all, name_ends: ends, name_ids, name_hasher: hasher, .. } = self;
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
