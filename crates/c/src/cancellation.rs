//! Stopping a compile from another thread, or at a deadline.

use std::ffi::c_void;
use std::time::Duration;

use maskwright::Cancellation;

use crate::arguments::given;
use crate::status::{free, handle, mw_status, status, value};

/// Stops compiles on request or at a deadline.
pub struct mw_cancellation(Cancellation);

/// A caller's own function. It must not unwind or `longjmp`.
pub type mw_work = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// One that waits to be cancelled.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancellation_new() -> Option<Box<mw_cancellation>> {
    handle(|| Ok(mw_cancellation(Cancellation::new())))
}

/// One that also takes effect when this time has passed from now.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancellation_with_timeout(milliseconds: u64) -> Option<Box<mw_cancellation>> {
    handle(|| Ok(mw_cancellation(Cancellation::with_timeout(Duration::from_millis(milliseconds)))))
}

/// Calls `work` on this thread. Once this is cancelled, the calls in `work` that make, compile or
/// precompute a grammar fail with MW_ERROR_CANCELLED. Their failures are for `work` to handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_cancellation_run(
    cancellation: Option<&mw_cancellation>,
    work: mw_work,
    context: *mut c_void,
) -> mw_status {
    status(|| {
        let (cancellation, work) = (given(cancellation, "cancellation")?, given(work, "work")?);
        // SAFETY: the caller vouches for its own function and context.
        cancellation.0.run(|| unsafe { work(context) });
        Ok(())
    })
}

/// Stops the compiles that run under it, now and later, from any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancellation_cancel(cancellation: Option<&mw_cancellation>) -> mw_status {
    status(|| given(cancellation, "cancellation").map(|cancellation| cancellation.0.cancel()))
}

/// Whether it was cancelled, or its deadline has passed.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancellation_is_cancelled(cancellation: Option<&mw_cancellation>) -> bool {
    value(|| Ok(given(cancellation, "cancellation")?.0.is_cancelled()))
}

/// Frees a cancellation.
#[unsafe(no_mangle)]
pub extern "C" fn mw_cancellation_free(cancellation: Option<Box<mw_cancellation>>) {
    free(cancellation)
}
