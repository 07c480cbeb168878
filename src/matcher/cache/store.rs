//! The entries of a compile cache, in least-recently-used order, with their weights in bytes.
//!
//! Weighing or freeing a grammar can be slow, so neither is done under the store's lock. That is
//! why some functions here take the `Mutex`, and why evicted entries are moved to a list that
//! outlives the guard.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use hashlink::LinkedHashMap;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::CacheStats;
use crate::error::Result;
use crate::matcher::CompiledGrammar;
use crate::vocab::Vocabulary;

/// An entry's own place in the tables.
const ENTRY_BYTES: usize = 192;

pub(super) type Key = [u64; 2];
pub(super) type Outcome = Result<CompiledGrammar>;

pub(super) struct Entry {
    outcome: Outcome,
    bytes: usize,
    is_watched: bool,
    /// The key is made from the vocabulary's address. Keeping it alive stops another from getting
    /// that address.
    _vocabulary: Vocabulary,
}

type Entries = LinkedHashMap<Key, Entry, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Store {
    capacity: usize,
    /// The least recently asked for come first.
    entries: Entries,
    /// The entries that may have grown since they were weighed. It may also hold keys that were
    /// evicted.
    watched: VecDeque<Key>,
    pub compiling: FxHashMap<Key, Arc<OnceLock<Outcome>>>,
    pub counts: CacheStats,
}

impl Store {
    pub fn new(capacity: usize) -> Self {
        Store { capacity, ..Store::default() }
    }

    pub fn stats(&self) -> CacheStats {
        CacheStats { entries: self.entries.len(), ..self.counts }
    }

    pub fn get(&mut self, key: Key) -> Option<Outcome> {
        let entry = self.entries.to_back(&key)?;
        if entry.outcome.is_ok() && !std::mem::replace(&mut entry.is_watched, true) {
            self.watched.push_back(key);
        }
        Some(entry.outcome.clone())
    }

    pub fn take_all(&mut self) -> Entries {
        self.counts.bytes = 0;
        self.watched.clear();
        std::mem::take(&mut self.entries)
    }

    /// Adds an entry. `key` must be absent, which holds because only the thread that has claimed it
    /// calls this.
    pub fn insert(store: &Mutex<Self>, key: Key, outcome: &Outcome, vocabulary: &Vocabulary) {
        let held = match outcome {
            Ok(grammar) => grammar.memory_bytes(),
            Err(error) => {
                // A regex's syntax error holds a copy of the regex, and prints it.
                let source = std::error::Error::source(error).map(ToString::to_string);
                error.to_string().len() + source.map_or(0, |text| text.len()) + ENTRY_BYTES
            }
        };
        let (outcome, is_watched) = (outcome.clone(), outcome.is_ok());
        let entry = Entry { outcome, bytes: 0, is_watched, _vocabulary: vocabulary.clone() };
        let mut evicted = Vec::new();
        let mut store = store.lock();
        store.entries.insert(key, entry);
        if is_watched {
            store.watched.push_back(key);
        }
        store.set_weight(key, held, &mut evicted);
    }

    /// Weighs the first `most` watched entries again. A grammar that nobody uses cannot grow, so it
    /// is no longer watched until it is requested again.
    pub fn reweigh(store: &Mutex<Self>, most: usize) {
        let mut grammars = SmallVec::<[_; 4]>::new();
        {
            let Store { entries, watched, .. } = &mut *store.lock();
            for _ in 0..most.min(watched.len()) {
                if let Some(key) = watched.pop_front()
                    && let Some(Entry { outcome: Ok(grammar), is_watched, .. }) =
                        entries.get_mut(&key)
                {
                    *is_watched = grammar.is_in_use();
                    if *is_watched {
                        watched.push_back(key);
                    }
                    grammars.push((key, grammar.clone()));
                }
            }
        }
        let weights: SmallVec<[_; 4]> =
            grammars.into_iter().map(|(key, grammar)| (key, grammar.memory_bytes())).collect();
        let mut evicted = Vec::new();
        let mut store = store.lock();
        for (key, held) in weights {
            store.set_weight(key, held, &mut evicted);
        }
    }

    fn set_weight(&mut self, key: Key, held: usize, evicted: &mut Vec<Entry>) {
        let Some(entry) = self.entries.get_mut(&key) else { return };
        self.counts.bytes -= entry.bytes;
        entry.bytes = ENTRY_BYTES + held;
        self.counts.bytes += entry.bytes;
        if entry.bytes > self.capacity {
            // It can never fit, so it is evicted first instead of pushing out all the others.
            self.entries.to_front(&key);
        }
        while self.counts.bytes > self.capacity
            && let Some((_, oldest)) = self.entries.pop_front()
        {
            self.counts.bytes -= oldest.bytes;
            self.counts.evictions += 1;
            evicted.push(oldest);
        }
    }
}
