//! How a failure reaches C: as a status, and a record that each thread keeps.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use maskwright::{Error, ErrorKind};

/// The outcome of a call. Later versions may add values.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
#[repr(i32)]
pub enum mw_status {
    /// It succeeded.
    #[default]
    MW_OK = 0,
    /// The token or text is not allowed here, and has not been read.
    MW_REFUSED = 1,
    /// A null pointer, bad UTF-8, a short buffer, or an id or setting that is out of range.
    MW_ERROR_ARGUMENT = 2,
    /// The grammar is malformed.
    MW_ERROR_INVALID = 3,
    /// The grammar has a part that cannot be enforced.
    MW_ERROR_UNSUPPORTED = 4,
    /// No text satisfies the grammar.
    MW_ERROR_UNSATISFIABLE = 5,
    /// A limit was passed.
    MW_ERROR_LIMIT = 6,
    /// A tokenizer file or token list is unreadable or malformed.
    MW_ERROR_VOCABULARY = 7,
    /// No token can come next.
    MW_ERROR_NO_TOKEN = 8,
    /// No complete text fits in the token budget.
    MW_ERROR_BUDGET = 9,
    /// The grammar can go on only with something that is banned.
    MW_ERROR_BANNED = 10,
    /// A bug in the library. Free the handles that the call could have changed.
    MW_ERROR_INTERNAL = 11,
    /// A compile was cancelled, or passed its deadline.
    MW_ERROR_CANCELLED = 12,
}

#[derive(Default)]
struct Record {
    status: mw_status,
    message: CString,
    place: CString,
    limit: CString,
    needed_tokens: usize,
    offset: usize,
}

thread_local! {
    static LAST: RefCell<Record> = RefCell::default();
}

/// Boxed, so that the result of a call that succeeds stays small.
pub(crate) struct Failure(Box<Record>);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    #[cold]
    pub(crate) fn new(status: mw_status, message: &str) -> Self {
        Failure(Box::new(Record { status, message: c_string(message), ..Record::default() }))
    }

    #[cold]
    pub(crate) fn argument(message: String) -> Self {
        Failure::new(mw_status::MW_ERROR_ARGUMENT, &message)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Argument => mw_status::MW_ERROR_ARGUMENT,
            ErrorKind::Invalid => mw_status::MW_ERROR_INVALID,
            ErrorKind::Unsupported => mw_status::MW_ERROR_UNSUPPORTED,
            ErrorKind::Unsatisfiable => mw_status::MW_ERROR_UNSATISFIABLE,
            ErrorKind::Limit => mw_status::MW_ERROR_LIMIT,
            ErrorKind::Vocabulary => mw_status::MW_ERROR_VOCABULARY,
            ErrorKind::NoToken => mw_status::MW_ERROR_NO_TOKEN,
            ErrorKind::Budget => mw_status::MW_ERROR_BUDGET,
            ErrorKind::Banned => mw_status::MW_ERROR_BANNED,
            ErrorKind::Cancelled => mw_status::MW_ERROR_CANCELLED,
            ErrorKind::Refused => mw_status::MW_REFUSED,
            _ => mw_status::MW_ERROR_INTERNAL,
        };
        Failure(Box::new(Record {
            status,
            message: c_string(&error.to_string()),
            place: c_string(&error.place().map(ToString::to_string).unwrap_or_default()),
            limit: c_string(error.limit().unwrap_or_default()),
            needed_tokens: error.needed_tokens().unwrap_or(0),
            offset: error.offset().unwrap_or(0),
        }))
    }
}

/// A message can quote the caller's text, NUL included.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Runs the body of an exported function, and records its failure or panic.
#[inline]
fn guarded<T>(body: impl FnOnce() -> Result<T>) -> std::result::Result<T, mw_status> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::new(mw_status::MW_ERROR_INTERNAL, &format!("internal error: {cause}")))
    });
    outcome.map_err(|Failure(record)| {
        let status = record.status;
        // A thread that is ending may have no record left.
        let _ = LAST.try_with(|last| last.replace(*record));
        status
    })
}

/// For a function that returns a status.
#[inline]
pub(crate) fn status(body: impl FnOnce() -> Result<()>) -> mw_status {
    guarded(body).err().unwrap_or(mw_status::MW_OK)
}

/// For a function that returns a handle, or null.
pub(crate) fn handle<T>(body: impl FnOnce() -> Result<T>) -> Option<Box<T>> {
    guarded(body).ok().map(Box::new)
}

/// For a function that returns a value, or 0 or false.
#[inline]
pub(crate) fn value<T: Default>(body: impl FnOnce() -> Result<T>) -> T {
    guarded(body).unwrap_or_default()
}

/// For a function that frees a handle.
pub(crate) fn free<T>(handle: Option<Box<T>>) {
    value(|| {
        drop(handle);
        Ok(())
    })
}

fn last_text(field: fn(&Record) -> &CString) -> *const c_char {
    LAST.try_with(|last| field(&last.borrow()).as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn mw_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The status of this thread's last failure. A call that succeeds does not clear it.
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_status() -> mw_status {
    LAST.try_with(|last| last.borrow().status).unwrap_or_default()
}

/// Its message, with cause and place. This text and the next two are never NULL, and last until the
/// thread fails again or ends.
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error() -> *const c_char {
    last_text(|record| &record.message)
}

/// Its place alone, such as "/properties/age" or "line 2, column 5", or "".
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error_place() -> *const c_char {
    last_text(|record| &record.place)
}

/// The name of the limit that it passed, or "".
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error_limit() -> *const c_char {
    last_text(|record| &record.limit)
}

/// After MW_ERROR_BUDGET, the smallest budget that is accepted. Otherwise, or if none is, 0.
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error_needed_tokens() -> usize {
    LAST.try_with(|last| last.borrow().needed_tokens).unwrap_or_default()
}

/// After a parser's MW_REFUSED, the byte of the output at which the refused text begins. Otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn mw_last_error_offset() -> usize {
    LAST.try_with(|last| last.borrow().offset).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let message = || LAST.with_borrow(|last| last.message.clone());
        assert_eq!(status(|| panic!("plain")), mw_status::MW_ERROR_INTERNAL);
        assert_eq!(message().as_c_str(), c"internal error: plain");
        let nul = '\0';
        assert!(handle::<u8>(|| panic!("with {nul} inside")).is_none());
        assert_eq!(message().as_c_str(), c"internal error: with \\0 inside");
    }
}
