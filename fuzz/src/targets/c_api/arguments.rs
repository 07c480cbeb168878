//! Arguments that keep the header's one condition, and are otherwise as bad as they can be.

use std::ffi::{CStr, c_char};
use std::ptr;

use maskwright_c::{MW_NUL_TERMINATED, mw_last_error, mw_last_status, mw_status};
use rand::RngExt;

use crate::Choices;

/// Bytes with a NUL after them, and the way in which they are passed.
pub struct Text {
    bytes: Option<Vec<u8>>,
    pub length: usize,
}

impl Text {
    /// Mostly `text` itself. Otherwise it is null, cut short, or has a byte changed.
    pub fn new(text: &str, choices: &mut Choices) -> Self {
        let mut bytes = text.as_bytes().to_vec();
        let (fault, at) = (choices.random_range(0..32), choices.random_range(0..=bytes.len()));
        match fault {
            1 => bytes.truncate(at),
            2 => bytes.insert(at, choices.one_of(&[0, 0xFF, 0xC3, b'"'])),
            _ => {}
        }
        let length = choices.one_of(&[bytes.len(), MW_NUL_TERMINATED]);
        bytes.push(0);
        Text { bytes: (fault != 3).then_some(bytes), length }
    }

    pub fn one_of(texts: &[&str], choices: &mut Choices) -> Self {
        Self::new(choices.one_of(texts), choices)
    }

    pub fn start(&self) -> *const c_char {
        self.bytes.as_ref().map_or(ptr::null(), |bytes| bytes.as_ptr().cast())
    }
}

/// The starts and the lengths of `texts`.
pub fn list(texts: &[Text]) -> (Vec<*const c_char>, Vec<usize>) {
    texts.iter().map(|text| (text.start(), text.length)).unzip()
}

/// Room for a result. Dropping it checks that nothing was written on either side.
pub struct Buffer<T: Copy + PartialEq> {
    items: Vec<T>,
    guard: T,
    is_null: bool,
    pub length: usize,
}

const MARGIN: usize = 16;

impl<T: Copy + PartialEq> Buffer<T> {
    /// Mostly of the length that is `wanted`. Otherwise it is null, shorter or longer.
    pub fn new(wanted: usize, guard: T, choices: &mut Choices) -> Self {
        let length = if choices.one_in(6) { choices.random_range(0..wanted + 3) } else { wanted };
        let mut buffer = Self::empty(length, guard);
        buffer.is_null = choices.one_in(32);
        buffer
    }

    pub fn empty(length: usize, guard: T) -> Self {
        Buffer { items: vec![guard; length + 2 * MARGIN], guard, is_null: false, length }
    }

    pub fn start(&mut self) -> *mut T {
        if self.is_null { ptr::null_mut() } else { self.items[MARGIN..].as_mut_ptr() }
    }

    pub fn items(&self) -> &[T] {
        &self.items[MARGIN..][..self.length]
    }
}

impl<T: Copy + PartialEq> Drop for Buffer<T> {
    fn drop(&mut self) {
        let mut margins = self.items[..MARGIN].iter().chain(&self.items[MARGIN + self.length..]);
        assert!(margins.all(|item| *item == self.guard), "a call wrote outside its buffer");
    }
}

/// A small number, or one at the end of its type.
pub fn number(choices: &mut Choices) -> u64 {
    let edges = [u64::MAX, u64::MAX - 1, 1 << 63, u32::MAX.into(), 1 << 31, 65535];
    if choices.one_in(6) { choices.one_of(&edges) } else { choices.random_range(0..12) }
}

/// Whether a call succeeded. A failure must be on record, with a message.
pub fn succeeded(status: mw_status) -> bool {
    if status != mw_status::MW_OK {
        // SAFETY: the message is never null, and lasts until the next failure.
        let message = unsafe { CStr::from_ptr(mw_last_error()) }.to_str().unwrap();
        assert!(status != mw_status::MW_ERROR_INTERNAL && !message.is_empty(), "{message}");
        assert_eq!(status, mw_last_status());
    }
    status == mw_status::MW_OK
}

/// A handle, whose being null must be a failure on record.
pub fn made<T>(handle: Option<Box<T>>) -> Option<Box<T>> {
    assert!(handle.is_some() || !succeeded(mw_last_status()));
    handle
}
