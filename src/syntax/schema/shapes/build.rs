//! Turns the solver's answers about a term into the shapes that the value machine reads.
//!
//! Most containers become one table. `{properties: {a, b}, required: [a]}` is a list of two keys,
//! and the machine only tracks its place in that list.
//!
//! Where a later member depends on an earlier one, one table cannot say what comes next. The shape
//! then keeps a *residual*: the term that the rest of the container must satisfy. Each member or
//! item leads to a new shape for a new residual. So these shapes are the states of an automaton,
//! which is built only as far as outputs walk it. An object whose conditions are all settled is a
//! table again.
//!
//! # Example
//!
//! Under `if: {properties: {kind: {const: "a"}}}, then: {required: [x]}`, suppose the object is
//! kept as a residual. After the key `kind`, [`Builder::member_edges`] gives two edges. The value
//! `"a"` leads to an object that requires `x`, and any other value to one that does not. The
//! machine follows both edges, with a thread each, until the value decides.
//!
//! # Invariants
//!
//! - Every alternative and every edge has a value that completes it, so no thread is a dead end.
//! - Equal residuals with the same ordered keys to come share a shape, so a loop adds nothing.
//! - The tables only grow. An id stays valid, and readers need no lock.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::afresh::TableSizes;
use super::ahead::dear_values;
use super::object::{Key, OtherKeys};
use super::term_bounds::TermBounds;
use super::wide::{FEW_KEYS, Wide};
use super::{
    Array, ArrayId, Comparison, ItemEdges, Items, LazyValue, Literals, LiteralsId, NumberId,
    Object, ObjectId, ObjectSlot, Tables, Text, TextId, Value, ValueId,
};
use crate::automata::number::NumberSet;
use crate::automata::regular::{Encoding, Language};
use crate::error::{Error, ErrorKind, Result};
use crate::support::{ByteSet, memory, work};
use crate::syntax::schema::{
    ArrayResidual, ArrayShape, DeriveBy, Name, ObjectShape, PLENTY, Solver, Term, Types, UNBOUNDED,
};

const NUMBER_STARTS: &[u8] = b"-0123456789";

/// The key of a member that has just been read.
#[derive(Clone, Copy)]
pub(crate) enum Member<'a> {
    /// A named key, by its place in [`Object::keys`].
    Named(u32),
    /// Any other key, by its place in [`Object::others`]. It comes with its text if the object has
    /// a residual and such keys could run out.
    Other(u32, Option<&'a str>),
}

type MemberEdges = Arc<[(ValueId, ObjectId)]>;

pub(super) struct Builder {
    pub solver: Solver,
    plain_ascii: bool,
    compares_items: bool,
    pub term_bounds: TermBounds,
    values: FxHashMap<Term, ValueId>,
    residual_objects: FxHashMap<(Term, usize), Vec<ObjectId>>,
    residual_arrays: FxHashMap<ArrayResidual, ArrayId>,
    member_edges: FxHashMap<(ObjectId, DeriveBy), MemberEdges>,
    /// What the entries of the tables and of these maps hold on the heap.
    held_bytes: usize,
    /// The same at the end of the compile.
    first_held_bytes: usize,
}

impl Builder {
    pub fn new(solver: Solver, plain_ascii: bool, compares_items: bool) -> Self {
        Builder {
            solver,
            plain_ascii,
            compares_items,
            term_bounds: TermBounds::default(),
            values: FxHashMap::default(),
            residual_objects: FxHashMap::default(),
            residual_arrays: FxHashMap::default(),
            member_edges: FxHashMap::default(),
            held_bytes: 0,
            first_held_bytes: 0,
        }
    }

    /// Ends the compile.
    pub fn seal(&mut self) {
        self.first_held_bytes = self.held_bytes;
        self.solver.seal();
    }

    /// A copy as it was when it was sealed, for tables of these sizes.
    pub fn afresh(&self, sizes: TableSizes) -> Self {
        let values = self.values.iter().filter(|(_, id)| (id.0 as usize) < sizes.values);
        let arrays = self.residual_arrays.iter().filter(|(_, id)| (id.0 as usize) < sizes.arrays);
        Builder {
            values: values.map(|(&term, &id)| (term, id)).collect(),
            residual_arrays: arrays.map(|(residual, &id)| (residual.clone(), id)).collect(),
            held_bytes: self.first_held_bytes,
            first_held_bytes: self.first_held_bytes,
            ..Builder::new(self.solver.afresh(), self.plain_ascii, self.compares_items)
        }
    }

    /// Builds the values that would stall a step, with work that the compile can spare. A value that
    /// passes a limit is no error until a step needs it.
    pub fn build_dear_values(&mut self, tables: &Tables) -> Result<()> {
        let reserve = self.solver.limits.compile_work / 2;
        for term in dear_values(&self.solver.terms) {
            let Some(spare @ 1..) = work::left().checked_sub(reserve) else { break };
            let built = work::part(spare, || {
                self.solver.is_empty(term)?;
                self.value(tables, term)
            });
            match built {
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn memory_bytes(&self) -> usize {
        self.solver.memory_bytes()
            + self.term_bounds.memory_bytes()
            + self.held_bytes
            + memory::of_map(&self.values)
            + memory::of_map(&self.residual_objects)
            + memory::of_map(&self.residual_arrays)
            + memory::of_map(&self.member_edges)
    }

    /// The alternatives for a value of `term`. The values of its members and items stay unbuilt.
    pub fn value(&mut self, tables: &Tables, term: Term) -> Result<ValueId> {
        if let Some(&id) = self.values.get(&term) {
            return Ok(id);
        }
        let mut value = Value::default();
        for (keyword, first) in [(Types::NULL, b'n'), (Types::TRUE, b't'), (Types::FALSE, b'f')] {
            if self.solver.allows_keyword(term, keyword)? {
                value.keywords = Some(value.keywords.map_or(keyword, |others| others.or(keyword)));
                value.first_bytes.insert(first);
            }
        }

        let numbers = self.solver.number_shapes(term)?;
        let mut numerals = Vec::new();
        for number in &numbers.constants {
            let text = self.solver.terms.text(number.text);
            // What the schema spells as an integer is written as one, however large it is.
            if text.contains(['.', 'e', 'E']) || text == "-0" {
                numerals.extend(number.value.spellings());
            }
            numerals.push(text.to_owned());
        }
        value.numerals =
            self.store(tables, Literals::sorted(0..numerals.len(), |at| &numerals[at]));
        self.held_bytes += numbers.sets.iter().map(NumberSet::heap_bytes).sum::<usize>();
        let are_integers =
            numerals.is_empty() && numbers.sets.iter().all(NumberSet::is_spelled_one_way);
        let sets = numbers.sets.into_iter();
        value.numbers = sets.map(|set| NumberId(tables.numbers.push(set) as u32)).collect();

        let strings = self.solver.string_shapes(term)?;
        value.constants = self.names(tables, strings.constants.iter());
        for (compared, has_pattern) in strings.compared.iter().zip([false, true]) {
            if compared.is_empty() {
                continue;
            }
            let compared = compared.iter().map(|&name| self.solver.terms.text(name));
            let language = Language::from_literals(compared, &self.solver.limits)?;
            value.texts.push(self.text(tables, language, has_pattern, None));
        }
        for set in strings.sets {
            let excluded = self.names(tables, set.excluded.iter());
            value.texts.push(self.text(tables, set.language, set.has_pattern, excluded));
        }

        for shape in self.solver.array_shapes(term)? {
            value.arrays.push(self.array(tables, shape)?);
        }
        for shape in self.solver.object_shapes(term)? {
            value.objects.push(self.stored_object(tables, shape)?);
        }

        for (present, bytes) in [
            (value.numerals.is_some() || !value.numbers.is_empty(), NUMBER_STARTS),
            (value.constants.is_some() || !value.texts.is_empty(), b"\""),
            (!value.arrays.is_empty(), b"["),
            (!value.objects.is_empty(), b"{"),
        ] {
            value.first_bytes |= if present { ByteSet::of(bytes) } else { ByteSet::EMPTY };
        }
        value.is_integer = are_integers && value.first_bytes == ByteSet::of(NUMBER_STARTS);
        value.has_plentiful_scalar = self.compares_items
            && (value.texts.iter().any(|id| tables.texts[id.0 as usize].plentiful)
                || value.numbers.iter().any(|id| tables.numbers[id.0 as usize].is_plentiful()));
        let id = ValueId(tables.values.push(value) as u32);
        self.values.insert(term, id);
        Ok(id)
    }

    fn names<'a>(
        &mut self,
        tables: &Tables,
        names: impl Iterator<Item = &'a Name>,
    ) -> Option<LiteralsId> {
        self.store(tables, Literals::sorted(names.copied(), |name| self.solver.terms.text(name)))
    }

    fn store(&mut self, tables: &Tables, literals: Option<Literals>) -> Option<LiteralsId> {
        self.held_bytes += literals.as_ref()?.heap_bytes();
        Some(LiteralsId(tables.literals.push(literals?) as u32))
    }

    fn text(
        &mut self,
        tables: &Tables,
        language: Language,
        has_pattern: bool,
        excluded: Option<LiteralsId>,
    ) -> TextId {
        self.solver.terms.weigh(&language);
        let plentiful = language.is_open_ended() || language.has_at_least(PLENTY);
        let is_plain = has_pattern && self.plain_ascii;
        let encoding = if is_plain { Encoding::PlainJsonString } else { Encoding::JsonString };
        TextId(tables.texts.push(Text { language, encoding, excluded, plentiful }) as u32)
    }

    fn array(&mut self, tables: &Tables, shape: ArrayShape) -> Result<ArrayId> {
        let (prefix, rest, comparison, min, max) = match shape {
            ArrayShape::Positions { prefix, rest, min, max } => {
                (prefix, rest, Comparison::None, min, max)
            }
            ArrayShape::Set { item, min, max } => {
                (Vec::new(), item, Comparison::Distinct, min, max)
            }
            ArrayShape::Residual(residual) => return self.residual_array(tables, residual),
        };
        self.held_bytes += prefix.len() * size_of::<LazyValue>();
        let prefix = prefix.into_iter().map(LazyValue::new).collect();
        let items = Items::Positions { prefix, rest: LazyValue::new(rest) };
        Ok(ArrayId(tables.arrays.push(Array { items, comparison, min, max }) as u32))
    }

    fn residual_array(&mut self, tables: &Tables, residual: ArrayResidual) -> Result<ArrayId> {
        if let Some(&id) = self.residual_arrays.get(&residual) {
            return Ok(id);
        }
        let (min, comparison) = (self.solver.fewest_items(residual.term)?, residual.comparison);
        let (edges, can_repeat_later) = Default::default();
        let items = Items::Residual { residual: residual.clone(), edges, can_repeat_later };
        let array = Array { items, comparison, min, max: UNBOUNDED };
        let id = ArrayId(tables.arrays.push(array) as u32);
        self.held_bytes += residual.heap_bytes();
        self.residual_arrays.insert(residual, id);
        Ok(id)
    }

    pub fn item_edges(
        &mut self,
        tables: &Tables,
        edges: Vec<(Term, ArrayResidual)>,
    ) -> Result<ItemEdges> {
        self.held_bytes += memory::BLOCK + edges.len() * size_of::<(ValueId, ArrayId)>();
        let edges = edges.into_iter();
        edges
            .map(|(value, next)| {
                Ok((self.value(tables, value)?, self.residual_array(tables, next)?))
            })
            .collect()
    }

    pub fn stored_object(&mut self, tables: &Tables, shape: ObjectShape) -> Result<ObjectId> {
        let slot = ObjectSlot::of(self.object(tables, shape)?);
        Ok(ObjectId(tables.objects.push(slot) as u32))
    }

    pub fn object(&mut self, tables: &Tables, shape: ObjectShape) -> Result<Object> {
        let ObjectShape { keys: named, ordered, other_count, min, max, .. } = shape;
        let name_at = |&position: &u32| self.solver.terms.text(named[position as usize].name);
        let mut positions: Box<[u32]> = (0..named.len() as u32).collect();
        positions.sort_unstable_by_key(name_at);
        let names = Literals::new(positions.iter().map(name_at));
        self.held_bytes += names.heap_bytes();
        let names = LiteralsId(tables.literals.push(names) as u32);

        let mut keys: Box<[Key]> = (named.iter())
            .map(|key| Key {
                value: (key.value != Term::NEVER).then(|| LazyValue::new(key.value)),
                required: key.required,
                rank: 0,
                next_required: ordered as u32,
                writable_from_here: 0,
            })
            .collect();
        for (rank, &position) in (0..).zip(&positions) {
            keys[position as usize].rank = rank;
        }
        let (mut next_required, mut writable) = (ordered as u32, 0);
        for (position, key) in keys[..ordered].iter_mut().enumerate().rev() {
            next_required = if key.required { position as u32 } else { next_required };
            writable += u32::from(key.value.is_some());
            (key.next_required, key.writable_from_here) = (next_required, writable);
        }

        let mut others = Vec::new();
        for (region, value) in shape.others {
            for set in self.solver.string_shapes(region)?.sets {
                let taken = named.iter().map(|key| &key.name).chain(&set.excluded);
                let excluded =
                    if set.excluded.is_empty() { Some(names) } else { self.names(tables, taken) };
                let text = self.text(tables, set.language, set.has_pattern, excluded);
                others.push(OtherKeys { text, value: LazyValue::new(value), region });
            }
        }
        if others.len() >= usize::from(u16::MAX) {
            let cause = "an object's patterns split its keys into more than 65,534 classes";
            return Err(Error::new(ErrorKind::Limit, cause));
        }
        self.held_bytes +=
            memory::of_slice(&keys) + 2 * memory::of_slice(&positions) + memory::of_slice(&others);
        let unordered = keys[ordered..].iter().filter(|key| key.value.is_some()).count() as u64;
        Ok(Object {
            names,
            wide: (keys.len() > FEW_KEYS).then(|| Box::new(Wide::new(&positions))),
            positions,
            ordered: ordered as u32,
            others: others.into(),
            unordered_members: unordered.saturating_add(other_count),
            required: keys.iter().filter(|key| key.required).count() as u32,
            keys,
            min,
            max,
            residual: shape.residual.map(|term| (term, named.iter().map(|key| key.name).collect())),
        })
    }

    /// The classes of values for `member`, each with the object that is left after it.
    pub fn member_edges(
        &mut self,
        tables: &Tables,
        id: ObjectId,
        object: &Object,
        member: Member,
    ) -> Result<MemberEdges> {
        let Some((residual, names)) = &object.residual else { return Ok(Arc::default()) };
        let (step, position) = match member {
            Member::Named(position) => (DeriveBy::Named(names[position as usize]), position),
            Member::Other(_, Some(key)) => (DeriveBy::Named(self.solver.terms.name(key)), u32::MAX),
            Member::Other(index, None) => {
                (DeriveBy::Other(object.others[index as usize].region), u32::MAX)
            }
        };
        if let Some(known) = self.member_edges.get(&(id, step)) {
            return Ok(known.clone());
        }
        // An ordered key rules out those that it skips, and any other key rules out all of them.
        let (skipped, later) =
            names[..object.ordered as usize].split_at(position.min(object.ordered) as usize);
        let later = later.get(1..).unwrap_or_default();
        let residual = self.solver.without_keys(*residual, skipped)?;
        let mut edges = Vec::new();
        for edge in self.solver.edges(residual, step)? {
            let value = self.value(tables, edge.value)?;
            edges.push((value, self.residual_object(tables, edge.next, later)?));
        }
        self.held_bytes += memory::of_slice(&edges);
        Ok(self.member_edges.entry((id, step)).or_insert(edges.into()).clone())
    }

    /// The id of the object for `residual`, whose table is built on the first visit.
    pub fn residual_object(
        &mut self,
        tables: &Tables,
        residual: Term,
        order: &[Name],
    ) -> Result<ObjectId> {
        let mut alike = self.residual_objects.get(&(residual, order.len())).into_iter().flatten();
        if let Some(&id) = alike.find(|id| *tables.objects[id.0 as usize].source.1 == *order) {
            return Ok(id);
        }
        let (required, (object, bare)) =
            (self.solver.required_in_table(residual)?, Default::default());
        let slot = ObjectSlot { object, source: (residual, order.into()), required, bare };
        let id = ObjectId(tables.objects.push(slot) as u32);
        self.held_bytes += memory::of_slice(order) + memory::BLOCK;
        self.residual_objects.entry((residual, order.len())).or_default().push(id);
        Ok(id)
    }
}
