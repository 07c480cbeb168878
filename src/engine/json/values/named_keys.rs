//! The named keys that the key under way can still become.

use super::{Head, Values};
use crate::engine::named_keys::NamedKeys;
use crate::support::ByteSet;

/// Of a wider object's keys, only this many are looked at.
const MOST_KEYS: usize = 64;

impl Values<'_> {
    /// `close` is the byte that ends a key.
    pub fn named_keys(&mut self, close: u8) -> Option<NamedKeys> {
        let (span, frame) = self.threads().iter().find_map(|thread| match thread.head {
            Head::NamedKey { span } => Some((span, thread.frame)),
            _ => None,
        })?;
        let (object, names) = (self.object_of(frame)?, self.names_of(frame)?);
        let (progress, depth) = (self.store.progress(frame), self.lexeme_len());
        let in_turn = object.keys.get(progress.position as usize).map(|key| key.rank);
        let in_turn = in_turn.filter(|rank| {
            span.indexes().contains(rank) && object.allows_key(progress, progress.position)
        });
        let byte_of = |rank| names.next_byte(rank, depth).unwrap_or(close);
        let mut bytes = ByteSet::EMPTY;
        let first = (object.allowed(progress, span).take(MOST_KEYS).chain(in_turn))
            .inspect(|&rank| bytes.insert(byte_of(rank)))
            .min_by_key(|&rank| object.positions[rank as usize])?;
        Some(NamedKeys { bytes, first: byte_of(first) })
    }
}
