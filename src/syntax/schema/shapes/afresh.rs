//! Copies of a schema's shapes as its compile left them, without what outputs have added.
//!
//! Terms, names and tables only grow, so the compile's part of each is a prefix. Copying that takes
//! a small fraction of the time of a second compile, and costs the first compile nothing.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;

use super::{Array, Items, LazyValue, ObjectSlot, Shapes, Tables};

/// The length of each table.
#[derive(Clone, Copy)]
pub(super) struct TableSizes {
    pub values: usize,
    pub arrays: usize,
    objects: usize,
    texts: usize,
    numbers: usize,
    literals: usize,
}

/// A copy is not built yet, since its id may be past the copied tables.
impl Clone for LazyValue {
    fn clone(&self) -> Self {
        LazyValue::new(self.term)
    }
}

impl Array {
    fn without_edges(&self) -> Array {
        let items = match &self.items {
            Items::Positions { prefix, rest } => {
                Items::Positions { prefix: prefix.clone(), rest: rest.clone() }
            }
            Items::Residual { residual, can_repeat_later, .. } => Items::Residual {
                residual: residual.clone(),
                edges: OnceLock::new(),
                can_repeat_later: can_repeat_later.clone(),
            },
        };
        Array { items, ..*self }
    }
}

impl Tables {
    pub(super) fn sizes(&self) -> TableSizes {
        TableSizes {
            values: self.values.count(),
            arrays: self.arrays.count(),
            objects: self.objects.count(),
            texts: self.texts.count(),
            numbers: self.numbers.count(),
            literals: self.literals.count(),
        }
    }

    fn prefixes(&self, sizes: TableSizes) -> Tables {
        fn copy<T>(table: &boxcar::Vec<T>, size: usize, entry: impl Fn(&T) -> T) -> boxcar::Vec<T> {
            (0..size).map(|index| entry(&table[index])).collect()
        }
        let slot = |slot: &ObjectSlot| ObjectSlot {
            object: slot.object.clone(),
            source: slot.source.clone(),
            required: slot.required,
            bare: OnceLock::new(),
        };
        Tables {
            values: copy(&self.values, sizes.values, Clone::clone),
            objects: copy(&self.objects, sizes.objects, slot),
            arrays: copy(&self.arrays, sizes.arrays, Array::without_edges),
            texts: copy(&self.texts, sizes.texts, Clone::clone),
            numbers: copy(&self.numbers, sizes.numbers, Clone::clone),
            literals: copy(&self.literals, sizes.literals, Clone::clone),
        }
    }
}

impl Shapes {
    pub fn afresh(&self) -> Shapes {
        let builder = self.builder.lock().afresh(self.first_sizes);
        let tables = self.tables.prefixes(self.first_sizes);
        let first_bytes = Self::weigh(&builder, &tables);
        Shapes {
            tables,
            builder: Mutex::new(builder),
            limits: self.limits.clone(),
            first_bytes,
            bytes: AtomicUsize::new(first_bytes),
            ..*self
        }
    }
}
