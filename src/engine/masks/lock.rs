//! The lock of a cache that every step reads.

use std::sync::PoisonError;

use crossbeam_utils::sync::{ShardedLock, ShardedLockReadGuard, ShardedLockWriteGuard};

/// Readers on different threads write to different cache lines, so they do not slow each other.
#[derive(Default)]
pub(super) struct ReadMostly<T>(ShardedLock<T>);

impl<T> ReadMostly<T> {
    /// What it holds on the heap: eight padded locks.
    pub const BYTES: usize = 8 * 128;

    #[inline]
    pub fn read(&self) -> ShardedLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> ShardedLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
