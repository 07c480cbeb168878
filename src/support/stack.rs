//! Recursion whose depth the input decides.

/// Runs one level of it, on a new piece of stack if this one is nearly used up.
#[inline]
pub(crate) fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 2 << 20, level)
}

/// The same for a walk down the token trie, whose frames are small and many: it looks at the stack
/// only now and then.
#[inline]
pub(crate) fn descend<T>(depth: u32, level: impl FnOnce() -> T) -> T {
    if depth % 32 == 31 { deeper(level) } else { level() }
}
