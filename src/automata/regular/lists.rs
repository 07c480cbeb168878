//! Interned lists.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::support::memory;

/// Gives each distinct list an id, counting from 0.
pub(super) struct Lists<T> {
    /// All the lists, end to end. List `id` is `items[ends[id]..ends[id + 1]]`.
    items: Vec<T>,
    ends: Vec<usize>,
    ids: HashTable<(u64, u32)>,
}

impl<T: Copy + Eq + std::hash::Hash> Lists<T> {
    pub fn new() -> Self {
        Lists { items: Vec::new(), ends: vec![0], ids: HashTable::with_capacity(28) }
    }

    pub fn heap_bytes(&self) -> usize {
        let ids = memory::of_table::<(u64, u32)>(self.ids.capacity());
        memory::of_vec(&self.items) + memory::of_vec(&self.ends) + ids
    }

    pub fn count(&self) -> usize {
        self.ends.len() - 1
    }

    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.ends[id as usize]..self.ends[id as usize + 1]]
    }

    pub fn intern(&mut self, list: &[T]) -> u32 {
        let hash = FxBuildHasher.hash_one(list);
        if let Some(&(_, id)) = self.ids.find(hash, |&(_, id)| self.get(id) == list) {
            return id;
        }
        let id = self.count() as u32;
        self.items.extend_from_slice(list);
        self.ends.push(self.items.len());
        self.ids.insert_unique(hash, (hash, id), |&(hash, _)| hash);
        id
    }
}
