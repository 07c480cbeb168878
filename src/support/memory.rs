//! Estimates of what collections hold on the heap.

/// What an allocator adds to a small block, with a share of an `Arc`'s counts.
pub(crate) const BLOCK: usize = 24;

pub(crate) fn of_vec<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}

/// A slice in a block of its own.
pub(crate) fn of_slice<T>(slice: &[T]) -> usize {
    BLOCK + size_of_val(slice)
}

/// A hash table that has room for `capacity` entries.
pub(crate) fn of_table<Entry>(capacity: usize) -> usize {
    capacity * (size_of::<Entry>() + 1) * 8 / 7
}

pub(crate) fn of_map<K, V, S>(map: &std::collections::HashMap<K, V, S>) -> usize {
    of_table::<(K, V)>(map.capacity())
}

/// A `boxcar::Vec` allocates buckets that double in size from 32 entries on, and keeps a flag with
/// each entry.
pub(crate) fn of_boxcar<T>(vec: &boxcar::Vec<T>) -> usize {
    let room = if vec.is_empty() { 0 } else { (vec.count() + 32).next_power_of_two() - 32 };
    room * (size_of::<T>() + align_of::<T>())
}
