//! Recursion whose depth the input decides.

/// Runs one level of it, on a new piece of stack if this one is nearly used up.
#[inline]
pub(crate) fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 2 << 20, level)
}
