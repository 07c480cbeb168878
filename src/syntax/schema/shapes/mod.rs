//! A schema's *shapes*: the tables that the value machine reads, expanded from terms on first use.
//!
//! A [`Value`] lists the alternatives for one JSON value: keywords, numbers, strings, arrays and
//! objects. A container refers to the values inside it by [`LazyValue`]s, so a compile builds only
//! the root and a few dear values, and a recursive schema stays finite.
//!
//! All requests share the shapes. Reading them takes no lock; only the first visit to a part of the
//! schema locks the builder.

mod afresh;
mod ahead;
mod build;
mod literals;
mod needed;
mod object;
mod requirements;
mod term_bounds;
mod wide;

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

pub(crate) use super::Comparison;
use super::{ArrayResidual, Name, Solver, Term, Types};
use crate::automata::number::NumberSet;
use crate::automata::regular::{Encoding, Language};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::{ByteSet, memory, work};
use afresh::TableSizes;
use build::Builder;
pub(crate) use build::Member;
pub(crate) use literals::{IndexRange, Literals};
pub(crate) use needed::{MOST_MEMBERS, NeededKeys};
#[cfg(feature = "fuzz")]
pub(crate) use object::OtherKeys;
pub(crate) use object::{Object, ObjectProgress};
pub(crate) use requirements::{ESCAPE, FREE_LETTERS};
pub(crate) use term_bounds::TermBound;
pub(crate) use wide::Written;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub(crate) struct $name(pub u32);
    )*};
}

ids!(ValueId, ObjectId, ArrayId, TextId, NumberId, LiteralsId);

/// A compile pays for the memory of each schema's shapes, since tools and tags can have any number
/// of them.
const BYTES_PER_UNIT: usize = 16;

/// The alternatives for one value. None of them is a dead end.
#[derive(Clone, Default)]
pub(crate) struct Value {
    /// Which of null, true and false the value can be.
    pub keywords: Option<Types>,
    /// The spellings of its number constants.
    pub numerals: Option<LiteralsId>,
    pub numbers: SmallVec<[NumberId; 2]>,
    pub constants: Option<LiteralsId>,
    pub texts: SmallVec<[TextId; 2]>,
    pub arrays: SmallVec<[ArrayId; 2]>,
    pub objects: SmallVec<[ObjectId; 2]>,
    /// A superset of its first bytes in JSON.
    pub first_bytes: ByteSet,
    /// Whether it can only be one of `numbers`, each of which has one spelling.
    pub is_integer: bool,
    /// Whether it has more strings or numbers than an output could use up. It is known only in a
    /// schema that compares items.
    pub has_plentiful_scalar: bool,
}

/// A term whose [`Value`] is built when it is first needed.
pub(crate) struct LazyValue {
    term: Term,
    id: AtomicU32,
}

impl LazyValue {
    const UNBUILT: u32 = u32::MAX;

    fn new(term: Term) -> Self {
        LazyValue { term, id: AtomicU32::new(Self::UNBUILT) }
    }

    /// Whether the schema says nothing of it.
    #[cfg(feature = "fuzz")]
    pub fn is_any(&self) -> bool {
        self.term == Term::ANY
    }
}

/// Strings that are not constants.
#[derive(Clone)]
pub(crate) struct Text {
    pub language: Language,
    /// How it is written between JSON's quotes.
    pub encoding: Encoding,
    pub excluded: Option<LiteralsId>,
    /// Whether the language certainly has more strings than an output could use up.
    pub plentiful: bool,
}

impl Text {
    /// Whether it refuses `\uXXXX` for printable ASCII.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.encoding == Encoding::PlainJsonString
    }
}

pub(crate) struct Array {
    pub items: Items,
    /// The matcher compares the items, and no shape holds an earlier one.
    pub comparison: Comparison,
    /// With a residual, a lower bound on the items that are still to come.
    pub min: u64,
    pub max: u64,
}

/// The classes of next items, each with the array that is left.
pub(crate) type ItemEdges = Arc<[(ValueId, ArrayId)]>;

pub(crate) enum Items {
    Positions {
        prefix: Box<[LazyValue]>,
        rest: LazyValue,
    },
    /// Each item leads to a new array.
    Residual {
        residual: ArrayResidual,
        edges: OnceLock<ItemEdges>,
        /// Whether an item that has yet to be repeated makes no difference to the edges.
        can_repeat_later: OnceLock<bool>,
    },
}

impl Array {
    /// The count of items past which neither the minimum nor a prefix tells two counts apart.
    pub fn last_count(&self) -> u64 {
        match &self.items {
            Items::Positions { prefix, .. } => self.min.max(prefix.len() as u64),
            Items::Residual { .. } => self.min,
        }
    }
}

struct ObjectSlot {
    object: OnceLock<Object>,
    /// What to build it from: a residual, and the ordered keys still to come.
    source: (Term, Arc<[Name]>),
    /// The object's `required`, which a frame needs before the object is built.
    required: u32,
    bare: OnceLock<Option<ObjectId>>,
}

impl ObjectSlot {
    fn of(object: Object) -> Self {
        let (source, required) = ((Term::NEVER, Arc::default()), object.required);
        ObjectSlot { object: object.into(), source, required, bare: OnceLock::new() }
    }

    /// The residual and the ordered keys to come, unless the object is known to be a table.
    fn residual(&self) -> Option<(Term, &[Name])> {
        let Some(object) = self.object.get() else { return Some((self.source.0, &self.source.1)) };
        let (residual, names) = object.residual.as_ref()?;
        Some((*residual, &names[..object.ordered as usize]))
    }
}

#[derive(Default)]
struct Tables {
    values: boxcar::Vec<Value>,
    objects: boxcar::Vec<ObjectSlot>,
    arrays: boxcar::Vec<Array>,
    texts: boxcar::Vec<Text>,
    numbers: boxcar::Vec<NumberSet>,
    literals: boxcar::Vec<Literals>,
}

impl Tables {
    fn memory_bytes(&self) -> usize {
        memory::of_boxcar(&self.values)
            + memory::of_boxcar(&self.objects)
            + memory::of_boxcar(&self.arrays)
            + memory::of_boxcar(&self.texts)
            + memory::of_boxcar(&self.numbers)
            + memory::of_boxcar(&self.literals)
    }
}

pub(crate) struct Shapes {
    tables: Tables,
    builder: Mutex<Builder>,
    pub root: ValueId,
    /// Whether the items of some array are compared.
    pub compares_items: bool,
    pub limits: Limits,
    first_sizes: TableSizes,
    /// Estimates of the memory just after the compile, and of the memory now.
    first_bytes: usize,
    bytes: AtomicUsize,
}

impl Shapes {
    pub fn new(solver: Solver, root: Term, plain_ascii: bool) -> Result<Self> {
        let (tables, compares_items) = (Tables::default(), solver.terms.has_unique());
        let mut builder = Builder::new(solver, plain_ascii, compares_items);
        let root = builder.value(&tables, root)?;
        builder.build_dear_values(&tables)?;
        builder.seal();
        let (limits, first_bytes) = (builder.solver.limits.clone(), Self::weigh(&builder, &tables));
        work::spend(first_bytes / BYTES_PER_UNIT)?;
        let (builder, bytes) = (Mutex::new(builder), AtomicUsize::new(first_bytes));
        let first_sizes = tables.sizes();
        Ok(Shapes {
            tables,
            builder,
            root,
            compares_items,
            limits,
            first_sizes,
            first_bytes,
            bytes,
        })
    }

    fn weigh(builder: &Builder, tables: &Tables) -> usize {
        size_of::<Self>() + builder.memory_bytes() + tables.memory_bytes()
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.load(Ordering::Relaxed)
    }

    /// A key that the schema names and that is `wanted`.
    pub fn find_key(&self, wanted: impl Fn(&str) -> bool) -> Option<String> {
        self.builder.lock().solver.terms.keys().find(|key| wanted(key)).map(String::from)
    }

    pub fn added_bytes(&self) -> usize {
        self.memory_bytes().saturating_sub(self.first_bytes)
    }

    /// Whether outputs have added so much that later ones should get new shapes. A large schema
    /// may add twice its own size, or every request would copy it.
    pub fn is_overgrown(&self) -> bool {
        self.added_bytes() > self.limits.cache_bytes.max(2 * self.first_bytes)
    }

    #[inline]
    pub fn value(&self, id: ValueId) -> &Value {
        &self.tables.values[id.0 as usize]
    }

    #[inline]
    pub fn array(&self, id: ArrayId) -> &Array {
        &self.tables.arrays[id.0 as usize]
    }

    #[inline]
    pub fn text(&self, id: TextId) -> &Text {
        &self.tables.texts[id.0 as usize]
    }

    #[inline]
    pub fn number(&self, id: NumberId) -> &NumberSet {
        &self.tables.numbers[id.0 as usize]
    }

    #[inline]
    pub fn literals(&self, id: LiteralsId) -> &Literals {
        &self.tables.literals[id.0 as usize]
    }

    /// The object, if it has been built.
    #[inline]
    pub fn built_object(&self, id: ObjectId) -> Option<&Object> {
        self.tables.objects[id.0 as usize].object.get()
    }

    /// The object, if it has been built and has no residual.
    #[inline]
    pub fn table_object(&self, id: ObjectId) -> Option<&Object> {
        self.built_object(id).filter(|object| object.residual.is_none())
    }

    #[inline]
    pub fn object(&self, id: ObjectId) -> Result<&Object> {
        let slot = &self.tables.objects[id.0 as usize];
        if let Some(object) = slot.object.get() {
            return Ok(object);
        }
        let (residual, order) = &slot.source;
        let object = self.build(|builder, tables| {
            let shape = builder.solver.rest_of_object(*residual, order)?;
            builder.object(tables, shape)
        })?;
        Ok(slot.object.get_or_init(|| object))
    }

    #[inline]
    pub fn resolve(&self, lazy: &LazyValue) -> Result<ValueId> {
        let id = lazy.id.load(Ordering::Acquire);
        if id != LazyValue::UNBUILT {
            return Ok(ValueId(id));
        }
        let id = self.build(|builder, tables| builder.value(tables, lazy.term))?;
        lazy.id.store(id.0, Ordering::Release);
        Ok(id)
    }

    /// The classes of values for a member of an object with a residual, each with what is left.
    pub fn member_edges(&self, id: ObjectId, member: Member) -> Result<Arc<[(ValueId, ObjectId)]>> {
        let object = self.object(id)?;
        self.build(|builder, tables| builder.member_edges(tables, id, object, member))
    }

    /// How many keys the object requires, whether or not it has been built.
    #[inline]
    pub fn required_keys(&self, id: ObjectId) -> u32 {
        self.tables.objects[id.0 as usize].required
    }

    /// For an object with a residual, a table of the keys that it requires, if those are enough. A
    /// completion that follows it builds no further residuals.
    pub fn bare_object(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        let slot = &self.tables.objects[id.0 as usize];
        let Some((residual, order)) = slot.residual() else { return Ok(None) };
        if let Some(&known) = slot.bare.get() {
            return Ok(known);
        }
        let bare = self.build(|builder, tables| {
            let shape = builder.solver.bare_object(residual, order)?;
            shape.map(|shape| builder.stored_object(tables, shape)).transpose()
        })?;
        Ok(*slot.bare.get_or_init(|| bare))
    }

    /// The same object with a residual, whose named keys must all come in their order.
    pub fn in_order(&self, id: ObjectId) -> Result<ObjectId> {
        let object = self.object(id)?;
        match &object.residual {
            Some((residual, names)) if names.len() > object.ordered as usize => {
                self.build(|builder, tables| builder.residual_object(tables, *residual, names))
            }
            _ => Ok(id),
        }
    }

    /// The edges of an array with a residual.
    pub fn item_edges(&self, id: ArrayId) -> Result<&[(ValueId, ArrayId)]> {
        let Items::Residual { residual, edges, .. } = &self.array(id).items else { return Ok(&[]) };
        if let Some(edges) = edges.get() {
            return Ok(edges);
        }
        let built = self.build(|builder, tables| {
            let edges = builder.solver.item_edges(residual)?;
            builder.item_edges(tables, edges)
        })?;
        Ok(edges.get_or_init(|| built))
    }

    /// Whether the [edges](Self::item_edges) of an array hold even if it has yet to repeat an item.
    pub fn can_repeat_later(&self, id: ArrayId) -> Result<bool> {
        let Items::Residual { residual, can_repeat_later, .. } = &self.array(id).items else {
            return Ok(true);
        };
        if let Some(&known) = can_repeat_later.get() {
            return Ok(known);
        }
        let found = self.build(|builder, _| builder.solver.can_repeat_later(residual.term))?;
        Ok(*can_repeat_later.get_or_init(|| found))
    }

    /// The edges of an array that cannot put off repeating an item. `earlier` is its items so far,
    /// as a JSON array.
    pub fn repeating_edges(&self, id: ArrayId, earlier: &str) -> Result<ItemEdges> {
        let Items::Residual { residual, .. } = &self.array(id).items else {
            return Ok(ItemEdges::default());
        };
        self.build(|builder, tables| {
            let earlier = super::constants(&mut builder.solver.terms, earlier)?;
            let edges = builder.solver.repeating_edges(residual.term, earlier)?;
            builder.item_edges(tables, edges)
        })
    }

    #[cold]
    fn build<T>(&self, build: impl FnOnce(&mut Builder, &Tables) -> Result<T>) -> Result<T> {
        // New matchers get fresh shapes long before this, so only those that added so much fail.
        if self.is_overgrown() {
            self.limits.check_matcher_bytes(self.added_bytes())?;
        }
        let mut builder = self.builder.lock();
        let built = work::expansion(&self.limits, || build(&mut builder, &self.tables));
        self.bytes.store(Self::weigh(&builder, &self.tables), Ordering::Relaxed);
        built
    }
}
