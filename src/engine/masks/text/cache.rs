//! The stored masks of one vocabulary.
//!
//! This is not a `StateCache`. All of a server's grammars share it for good, so it is sharded, and it
//! evicts the masks that were not reused where that one starts afresh. A mask is read in place, since a
//! second copy of 16 KB would double the time of a step.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::automata::regular::{Encoding, Partial, TextState};
use crate::engine::masks::lock::ReadMostly;
use crate::vocab::TokenSet;

const SHARDS: usize = 16;
const DEFAULT_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) struct Key {
    /// A fingerprint, or `None` for the automaton of all strings.
    pub automaton: Option<[u64; 2]>,
    pub lengths: Option<(u64, u64)>,
    pub position: Position,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Position {
    At(TextState, Partial),
    /// In a character of this shape, which leads to this state whichever it turns out to be.
    Finishing(u32, TextState),
}

pub(super) struct Entry {
    pub tokens: TokenSet,
    /// No token has more bytes than this.
    pub longest: u32,
    /// Whether it was read again since it was stored, or since the last eviction.
    was_reused: AtomicBool,
}

impl Entry {
    pub fn new(longest: u32, tokens: TokenSet) -> Self {
        Entry { tokens, longest, was_reused: AtomicBool::new(false) }
    }

    fn bytes(&self) -> usize {
        self.tokens.heap_bytes() + 2 * size_of::<(Key, Entry)>()
    }
}

#[derive(Default)]
struct Shard {
    entries: HashTable<(Key, Entry)>,
    bytes: usize,
}

impl Shard {
    /// Frees a quarter of the room, first from the entries that were not reused.
    fn evict(&mut self, room: usize) {
        for spares_reused in [true, false] {
            self.entries.retain(|(_, entry)| {
                let was_reused = std::mem::take(entry.was_reused.get_mut());
                let stays = self.bytes <= room / 4 * 3 || (spares_reused && was_reused);
                self.bytes -= if stays { 0 } else { entry.bytes() };
                stays
            });
        }
    }
}

/// Keeps the locks of different shards out of each other's cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Padded(ReadMostly<Shard>);

pub(super) struct Cache {
    shards: [Padded; SHARDS],
    shard_bytes: AtomicUsize,
    bytes_built: AtomicU64,
}

impl Default for Cache {
    fn default() -> Self {
        let (shards, bytes_built) = Default::default();
        Cache { shards, shard_bytes: AtomicUsize::new(DEFAULT_BYTES / SHARDS), bytes_built }
    }
}

impl Cache {
    /// No lock is held during `build`, so two threads may both build a new entry.
    #[inline]
    pub fn read<T>(
        &self,
        key: Key,
        build: impl FnOnce() -> Entry,
        read: impl FnOnce(&Entry) -> T,
    ) -> T {
        let hash = FxBuildHasher.hash_one(key);
        let shard = &self.shards[(hash >> 32) as usize % SHARDS].0;
        if let Some((_, entry)) = shard.read().entries.find(hash, |(known, _)| *known == key) {
            if !entry.was_reused.load(Relaxed) {
                entry.was_reused.store(true, Relaxed);
            }
            return read(entry);
        }
        let entry = build();
        let answer = read(&entry);
        self.bytes_built.fetch_add(entry.bytes() as u64, Relaxed);
        let mut shard = shard.write();
        let room = self.shard_bytes.load(Relaxed).checked_sub(entry.bytes());
        if let Some(room) = room
            && shard.entries.find(hash, |(known, _)| *known == key).is_none()
        {
            if shard.bytes > room {
                shard.evict(room);
            }
            shard.bytes += entry.bytes();
            shard.entries.insert_unique(hash, (key, entry), |(key, _)| FxBuildHasher.hash_one(key));
        }
        answer
    }

    /// Keeps only the masks of unconstrained strings.
    pub fn clear(&self) {
        for shard in &self.shards {
            let mut shard = shard.0.write();
            shard.entries.retain(|(key, _)| key.automaton.is_none() && key.lengths.is_none());
            shard.bytes = shard.entries.iter().map(|(_, entry)| entry.bytes()).sum();
        }
    }

    pub fn set_capacity(&self, bytes: usize) {
        self.shard_bytes.store(bytes / SHARDS, Relaxed);
        for mut shard in self.shards.iter().map(|shard| shard.0.write()) {
            if shard.bytes > bytes / SHARDS {
                shard.evict(bytes / SHARDS);
                shard.entries.shrink_to_fit(|(key, _)| FxBuildHasher.hash_one(key));
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.shards.iter().map(|shard| shard.0.read().bytes).sum()
    }

    pub fn bytes_built(&self) -> u64 {
        self.bytes_built.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eviction_keeps_the_bound_and_the_entries_in_use() {
        let cache = Cache::default();
        let is_stored = |id| {
            let position = Position::At(TextState::from_bits(id), Partial::NONE);
            let key =
                Key { automaton: Some([1, 2]), lengths: None, position, encoding: Encoding::Utf8 };
            let mut is_stored = true;
            let build = || {
                is_stored = false;
                Entry::new(0, TokenSet::Dense(crate::vocab::TokenMask::new(4096 * 32)))
            };
            cache.read(key, build, |_| ());
            is_stored
        };
        assert!(!is_stored(0));
        assert!((1..6000).all(|id| is_stored(0) && !is_stored(id)));
        assert!(cache.bytes() <= DEFAULT_BYTES);
        cache.clear();
        assert!(!is_stored(0));
    }
}
