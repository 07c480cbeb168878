//! Stopping a compile from another thread, or at a deadline.

use std::cell::RefCell;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};

thread_local! {
    /// The cancellations whose [`Cancellation::run`] this thread is inside, outermost first.
    static ACTIVE: RefCell<Vec<Cancellation>> = const { RefCell::new(Vec::new()) };
}

/// Stops compiles on request or at a deadline. Its clones are one switch, and can go to other threads.
///
/// ```
/// use maskwright::{Cancellation, ErrorKind, Grammar};
///
/// let cancellation = Cancellation::with_timeout(std::time::Duration::from_secs(60));
/// assert!(cancellation.run(|| Grammar::from_regex("[a-z]+")).is_ok());
///
/// cancellation.cancel();
/// let error = cancellation.run(|| Grammar::from_regex("[a-z]+")).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancellation {
    is_requested: Arc<AtomicBool>,
    deadline: Option<Instant>,
    condition: Option<Condition>,
}

#[derive(Clone)]
struct Condition(Arc<dyn Fn() -> bool + Send + Sync + RefUnwindSafe>);

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Condition")
    }
}

impl Cancellation {
    /// A cancellation that takes effect only when [`cancel`](Self::cancel) is called.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cancellation that also takes effect at `deadline`.
    pub fn with_deadline(deadline: Instant) -> Self {
        Cancellation { deadline: Some(deadline), ..Self::new() }
    }

    /// A cancellation that also takes effect when `timeout` has passed from now.
    pub fn with_timeout(timeout: Duration) -> Self {
        Cancellation { deadline: Instant::now().checked_add(timeout), ..Self::new() }
    }

    /// A cancellation that also takes effect once `condition` has returned `true`. A compile calls it
    /// on its own thread, a few thousand times a second, so it can look for a signal.
    pub fn when(condition: impl Fn() -> bool + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Cancellation { condition: Some(Condition(Arc::new(condition))), ..Self::new() }
    }

    /// Stops the compiles that run under it, now and later.
    pub fn cancel(&self) {
        self.is_requested.store(true, Ordering::Relaxed);
    }

    /// Whether it was cancelled, or its deadline has passed.
    pub fn is_cancelled(&self) -> bool {
        self.cause().is_some()
    }

    /// Calls `compile` on this thread. Once this is cancelled, the calls in it that make a
    /// [`Grammar`](crate::Grammar), compile or precompute one, compile a
    /// [`BanList`](crate::BanList), set a budget or ask a [`CompileCache`](crate::CompileCache) fail with
    /// [`ErrorKind::Cancelled`].
    ///
    /// What they have returned is not affected, and neither is any step of a matcher.
    pub fn run<T>(&self, compile: impl FnOnce() -> T) -> T {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                ACTIVE.with_borrow_mut(Vec::pop);
            }
        }
        ACTIVE.with_borrow_mut(|active| active.push(self.clone()));
        let _leave = Leave;
        compile()
    }

    fn cause(&self) -> Option<&'static str> {
        if self.condition.as_ref().is_some_and(|Condition(holds)| holds()) {
            self.cancel();
        }
        if self.is_requested.load(Ordering::Relaxed) {
            return Some("the compile was cancelled");
        }
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late.then_some("the compile passed its deadline")
    }
}

/// Fails if a cancellation that this thread runs under has taken effect.
pub(crate) fn check() -> Result<()> {
    // A condition may itself run a compile, so the list is not borrowed while it is asked.
    let mut active = (0..).map_while(|index| ACTIVE.with_borrow(|all| all.get(index).cloned()));
    let cause = active.find_map(|cancellation| cancellation.cause());
    cause.map_or(Ok(()), |cause| Err(Error::new(ErrorKind::Cancelled, cause)))
}
