//! C's pointers as checked Rust values. The unsafe functions have the crate's one safety condition.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::{slice, str};

use crate::status::{Failure, Result};

/// In place of a length: the text ends with NUL.
pub const MW_NUL_TERMINATED: usize = usize::MAX;

#[inline]
pub(crate) fn given<T>(pointer: Option<T>, name: impl Display) -> Result<T> {
    pointer.ok_or_else(|| Failure::argument(format!("{name} is null")))
}

#[inline]
fn check<T>(start: *const T, length: usize, name: impl Display) -> Result<()> {
    let fault = if start.is_null() {
        "is null"
    } else if !start.is_aligned() {
        "is not aligned"
    } else if length > isize::MAX as usize / size_of::<T>() {
        "has a length that no array can have"
    } else {
        return Ok(());
    };
    Err(Failure::argument(format!("{name} {fault}")))
}

#[inline]
pub(crate) unsafe fn array<'a, T>(
    start: *const T,
    length: usize,
    name: impl Display,
) -> Result<&'a [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    check(start, length, name)?;
    // SAFETY: it is aligned, not null and not too long, and the caller vouches for the memory.
    Ok(unsafe { slice::from_raw_parts(start, length) })
}

#[inline]
pub(crate) unsafe fn buffer<'a, T>(
    start: *mut T,
    length: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    if length == 0 {
        return Ok(&mut []);
    }
    check(start, length, name)?;
    // SAFETY: as in `array`, and the caller vouches that it overlaps nothing.
    Ok(unsafe { slice::from_raw_parts_mut(start, length) })
}

/// An array whose being null has a meaning.
pub(crate) unsafe fn optional_array<'a, T>(
    start: *const T,
    length: usize,
    name: &str,
) -> Result<Option<&'a [T]>> {
    // SAFETY: the caller vouches for the array.
    (!start.is_null()).then(|| unsafe { array(start, length, name) }).transpose()
}

pub(crate) unsafe fn bytes<'a>(
    start: *const c_char,
    length: usize,
    name: impl Display,
) -> Result<&'a [u8]> {
    if length != MW_NUL_TERMINATED {
        // SAFETY: the caller vouches for that many bytes.
        return unsafe { array(start.cast(), length, name) };
    }
    check(start, 0, name)?;
    // SAFETY: it is not null, and the caller vouches for the NUL.
    Ok(unsafe { CStr::from_ptr(start) }.to_bytes())
}

pub(crate) fn utf8(bytes: &[u8], name: impl Display) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        Failure::argument(format!("{name} is not UTF-8 at byte {}", error.valid_up_to()))
    })
}

pub(crate) unsafe fn text<'a>(start: *const c_char, length: usize, name: &str) -> Result<&'a str> {
    // SAFETY: the caller vouches for the text.
    utf8(unsafe { bytes(start, length, name) }?, name)
}

pub(crate) unsafe fn terminated<'a>(start: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller vouches for the NUL.
    unsafe { text(start, MW_NUL_TERMINATED, name) }
}

pub(crate) unsafe fn byte_list<'a>(
    starts: *const *const c_char,
    lengths: *const usize,
    count: usize,
    name: &str,
) -> Result<Vec<&'a [u8]>> {
    // SAFETY: the caller vouches for both arrays.
    let (starts, lengths) =
        unsafe { (array(starts, count, name)?, optional_array(lengths, count, "lengths")?) };
    let entry = |(index, &start)| {
        let length = lengths.map_or(MW_NUL_TERMINATED, |lengths: &[usize]| lengths[index]);
        // SAFETY: the caller vouches for each entry.
        unsafe { bytes(start, length, format_args!("{name}[{index}]")) }
    };
    starts.iter().enumerate().map(entry).collect()
}

pub(crate) unsafe fn text_list<'a>(
    starts: *const *const c_char,
    lengths: *const usize,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: the caller vouches for the list.
    let entries = unsafe { byte_list(starts, lengths, count, name) }?.into_iter().enumerate();
    entries.map(|(index, entry)| utf8(entry, format_args!("{name}[{index}]"))).collect()
}

/// Copies a result whose length the caller cannot know. It learns that even if `into` is short.
pub(crate) fn copy_out<T: Copy>(
    result: &[T],
    into: &mut [T],
    count: Option<&mut MaybeUninit<usize>>,
) -> Result<()> {
    let (needed, capacity) = (result.len(), into.len());
    given(count, "count")?.write(needed);
    let short = || Failure::argument(format!("capacity is {capacity}, but {needed} are needed"));
    into.get_mut(..needed).ok_or_else(short)?.copy_from_slice(result);
    Ok(())
}

/// For an integer that is none of the constants that begin with `family`.
pub(crate) fn unknown_constant(value: impl Display, family: &str) -> Failure {
    Failure::argument(format!("{value} is none of the {family}* constants"))
}
