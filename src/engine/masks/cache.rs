//! What a compiled grammar, or a list of bans, has learnt about its states. All its matchers share it.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::lock::ReadMostly;
use crate::support::memory;

/// Maps the words that identify a state to the words that describe its mask.
pub(crate) struct StateCache {
    entries: ReadMostly<Entries>,
    limit_bytes: usize,
}

#[derive(Default)]
struct Entries {
    table: HashTable<Entry>,
    /// Each key, followed by its value.
    words: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    start: u32,
    key_end: u32,
    end: u32,
}

/// The table reads both the low and the high bits.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Entries {
    #[inline]
    fn get(&self, hash: u32, key: &[u32]) -> Option<&[u32]> {
        let part = |start: u32, end: u32| &self.words[start as usize..end as usize];
        let same = |entry: &Entry| entry.hash == hash && part(entry.start, entry.key_end) == key;
        self.table.find(spread(hash), same).map(|entry| part(entry.key_end, entry.end))
    }

    /// Both vectors may hold twice what they use.
    fn bytes(&self) -> usize {
        2 * (size_of_val(self.words.as_slice()) + self.table.len() * size_of::<Entry>())
    }
}

impl StateCache {
    pub fn new(limit_bytes: usize) -> Self {
        StateCache {
            entries: ReadMostly::default(),
            limit_bytes: limit_bytes.min(u32::MAX as usize),
        }
    }

    /// Appends the value of `key` to `value`, if it is stored.
    #[inline]
    pub fn read(&self, key: &[u32], value: &mut Vec<u32>) -> bool {
        let hash = FxBuildHasher.hash_one(key) as u32;
        self.entries.read().get(hash, key).map(|found| value.extend_from_slice(found)).is_some()
    }

    /// A full cache starts afresh, which costs its users only time.
    pub fn insert(&self, key: &[u32], value: &[u32]) {
        let hash = FxBuildHasher.hash_one(key) as u32;
        let added = 2 * (size_of_val(key) + size_of_val(value) + size_of::<Entry>());
        let mut entries = self.entries.write();
        if added > self.limit_bytes || entries.get(hash, key).is_some() {
            return;
        }
        if entries.bytes() + added > self.limit_bytes {
            *entries = Entries::default();
        }
        let start = entries.words.len() as u32;
        entries.words.extend_from_slice(key);
        entries.words.extend_from_slice(value);
        let (key_end, end) = (start + key.len() as u32, entries.words.len() as u32);
        let entry = Entry { hash, start, key_end, end };
        entries.table.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
    }

    pub fn memory_bytes(&self) -> usize {
        let Entries { table, words } = &*self.entries.read();
        let lock = ReadMostly::<Entries>::BYTES;
        lock + memory::of_vec(words) + memory::of_table::<Entry>(table.capacity())
    }

    /// Whether precomputing should stop, so as not to make the cache start afresh.
    pub fn is_nearly_full(&self) -> bool {
        self.entries.read().bytes() >= self.limit_bytes / 4 * 3
    }
}
