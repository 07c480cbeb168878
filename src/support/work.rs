//! The work meter: what bounds the time of a call, and how a passed limit reaches the caller.
//!
//! A call runs on one thread, so the meter is the thread's. Every public call enters it through
//! [`compile`] or [`step`]. Code below counts its work with [`spend`], and needs no handle for that.
//! Nothing that a call builds holds the meter, so one request's limits never reach another.
//!
//! | Scope | Its allowance |
//! | --- | --- |
//! | [`compile`] | `compile_work`, for all stages together. A cancellation stops it |
//! | [`expansion`] | What is left of `step_work` in this [`step`]. In a [`preparation`] each has its own, and all share `compile_work` |
//! | [`part`] | A cap of its own, and the work also counts in the scope around it |
//! | [`apart`] | A cap of its own, and the work counts nowhere else |
//!
//! A recogniser's step returns an `Option`, since a mask takes thousands of them and a refused byte
//! is the usual answer. One that passes a limit calls [`fail`] and refuses. From then on the call's
//! answers are void: nothing may be cached while [`has_failed`], and [`step`] returns the error.

use std::cell::{Cell, RefCell};

use super::cancel;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// The units between two looks at the cancellations: well under a millisecond.
const PORTION: u64 = 1 << 13;

/// The field of [`Limits`] that an allowance comes from, and what it means to pass it.
type Cause = &'static (&'static str, &'static str);

const COMPILE: Cause = &("compile_work", "the grammar takes too much work to compile");
const PART: Cause = &("compile_work", "the pattern takes too much work to compile");
const STEP: Cause = &("step_work", "this part of the grammar takes too much work to expand");

#[derive(Clone, Copy, Eq, PartialEq)]
enum Task {
    None,
    Compile,
    Shared,
    Other,
}

/// Whether the thread is in a [`preparation`].
#[derive(Clone, Copy, Eq, PartialEq)]
enum Preparing {
    No,
    Yes,
    /// It is in [`shared_unless_cancelled`] there, which takes nothing from its allowance.
    Shared,
}

#[derive(Clone, Copy)]
struct Allowance {
    task: Task,
    cause: Cause,
    limit: u64,
    /// What is left beside [`AT_HAND`].
    reserve: u64,
}

thread_local! {
    static ALLOWANCE: Cell<Allowance> = const {
        Cell::new(Allowance { task: Task::None, cause: STEP, limit: u64::MAX, reserve: u64::MAX })
    };
    /// The units that can be spent with one subtraction.
    static AT_HAND: Cell<u64> = const { Cell::new(0) };
    /// What the expansions of the current step have spent.
    static STEP_SPENT: Cell<u64> = const { Cell::new(0) };
    /// What all scopes that have ended on this thread have spent.
    static TOTAL: Cell<u64> = const { Cell::new(0) };
    static PREPARING: Cell<Preparing> = const { Cell::new(Preparing::No) };
    /// Whether [`FAILURE`] belongs to the current call. It is far cheaper to read.
    static HAS_FAILED: Cell<bool> = const { Cell::new(false) };
    static FAILURE: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Returns what `run` has spent, too.
#[inline]
fn under<T>(allowance: Allowance, run: impl FnOnce() -> T) -> (T, u64) {
    struct Outer(Allowance, u64);
    impl Drop for Outer {
        #[inline]
        fn drop(&mut self) {
            ALLOWANCE.set(self.0);
            AT_HAND.set(self.1);
        }
    }
    let at_hand = allowance.reserve.min(PORTION);
    let inner = Allowance { reserve: allowance.reserve - at_hand, ..allowance };
    let _outer = Outer(ALLOWANCE.replace(inner), AT_HAND.replace(at_hand));
    let (result, spent) = (run(), allowance.reserve - left());
    TOTAL.set(TOTAL.get().wrapping_add(spent));
    (result, spent)
}

/// The units of work that this thread's calls have spent. It is for the fuzz target that searches for
/// dear steps, and no part of the public API.
#[doc(hidden)]
pub fn work_spent() -> u64 {
    TOTAL.get().wrapping_add(u64::MAX - left())
}

/// Runs a compile, or a stage of the one that is under way.
pub(crate) fn compile<T>(limits: &Limits, run: impl FnOnce() -> Result<T>) -> Result<T> {
    if ALLOWANCE.get().task != Task::None {
        return run();
    }
    cancel::check()?;
    let limit = limits.compile_work;
    step(|| under(Allowance { task: Task::Compile, cause: COMPILE, limit, reserve: limit }, run).0)
}

/// Runs one call on a matcher. It fails if anything in it has called [`fail`].
#[inline]
pub(crate) fn step<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    STEP_SPENT.set(0);
    HAS_FAILED.set(false);
    let result = run();
    take_failure().and(result)
}

/// Runs the [`step`] that makes a new matcher ready. It has a compile's allowance, and a cancellation
/// stops it. Nothing may be cached once it [`is_cancelled`].
pub(crate) fn preparation<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    cancel::check()?;
    let result = with_preparing(Preparing::Yes, || step(run));
    cancel::check().and(result)
}

fn with_preparing<T>(preparing: Preparing, run: impl FnOnce() -> T) -> T {
    struct Outer(Preparing);
    impl Drop for Outer {
        fn drop(&mut self) {
            PREPARING.set(self.0);
        }
    }
    let _outer = Outer(PREPARING.replace(preparing));
    run()
}

/// Whether a [`preparation`] is under way and has been cancelled.
pub(crate) fn is_cancelled() -> bool {
    PREPARING.get() != Preparing::No && cancel::check().is_err()
}

/// Builds a part of a compiled grammar that this step is the first to need. Only in a [`preparation`]
/// does a cancellation stop it. In a compile and in [`shared`], each expansion is a step of its own. In
/// the latter it also counts in the scope around it, so that a [`part`] there bounds them all.
#[inline]
pub(crate) fn expansion<T>(limits: &Limits, run: impl FnOnce() -> T) -> T {
    let task = ALLOWANCE.get().task;
    if matches!(task, Task::Compile | Task::Shared) {
        STEP_SPENT.set(0);
    }
    let (mut cause, mut limit) = (STEP, limits.step_work);
    let mut reserve = limit.saturating_sub(STEP_SPENT.get());
    if PREPARING.get() == Preparing::Yes {
        reserve = limits.compile_work.saturating_sub(STEP_SPENT.get()).min(limit);
        if reserve < limit {
            (cause, limit) = (COMPILE, limits.compile_work);
        }
    }
    if task == Task::Shared {
        reserve = reserve.min(left());
    }
    let (result, spent) = under(Allowance { task: Task::Other, cause, limit, reserve }, run);
    STEP_SPENT.set(STEP_SPENT.get().saturating_add(spent));
    if task == Task::Shared {
        count_again(STEP_SPENT.get());
    }
    result
}

/// Like [`expansion`], for a search that may give a wrong answer once its work is used up. The call
/// then [fails](fail). In a [`preparation`] it may take all that is left.
pub(crate) fn search<T>(limits: &Limits, run: impl FnOnce() -> T) -> T {
    let mut limits = limits.clone();
    if PREPARING.get() == Preparing::Yes {
        limits.step_work = u64::MAX;
    }
    expansion(&limits, || {
        let found = run();
        or_fail(spend(1));
        found
    })
}

/// Runs a part of the current task that may take at most `units`.
pub(crate) fn part<T>(units: u64, run: impl FnOnce() -> T) -> T {
    let mut allowance = Allowance { reserve: left(), ..ALLOWANCE.get() };
    if units <= allowance.reserve {
        allowance = Allowance { cause: PART, limit: units, reserve: units, ..allowance };
    }
    let (result, spent) = under(allowance, run);
    count_again(spent);
    result
}

/// Counts the work of an inner scope in the current one, but not a second time in [`TOTAL`].
fn count_again(spent: u64) {
    TOTAL.set(TOTAL.get().wrapping_sub(spent));
    charge(spent as usize);
}

/// Runs something that may take at most `units`, at no cost to the current task.
pub(crate) fn apart<T>(units: u64, run: impl FnOnce() -> T) -> T {
    under(Allowance { task: Task::Other, cause: STEP, limit: units, reserve: units }, run).0
}

/// Builds something of a bounded size that outlives the request, at no cost to that request.
pub(crate) fn shared<T>(build: impl FnOnce() -> T) -> T {
    with_preparing(Preparing::No, || at_no_cost(build))
}

/// Like [`shared`], for something large enough that a [`preparation`] should be able to give it up.
pub(crate) fn shared_unless_cancelled<T>(build: impl FnOnce() -> T) -> Option<T> {
    let preparing =
        if PREPARING.get() == Preparing::No { Preparing::No } else { Preparing::Shared };
    Some(with_preparing(preparing, || at_no_cost(build))).filter(|_| !is_cancelled())
}

fn at_no_cost<T>(build: impl FnOnce() -> T) -> T {
    let (limit, spent) = (u64::MAX, STEP_SPENT.get());
    let allowance = Allowance { task: Task::Shared, cause: STEP, limit, reserve: limit };
    let (built, _) = under(allowance, build);
    STEP_SPENT.set(spent);
    built
}

/// Fails once the allowance is used up or the compile is cancelled, and from then on.
#[inline]
pub(crate) fn spend(units: usize) -> Result<()> {
    match AT_HAND.get().checked_sub(units as u64) {
        Some(left) => AT_HAND.set(left),
        None => draw(units as u64)?,
    }
    Ok(())
}

/// Counts work where there is no way to fail. The next [`spend`] does if this was too much.
#[inline]
pub(crate) fn charge(units: usize) {
    _ = spend(units);
}

#[cold]
fn draw(units: u64) -> Result<()> {
    let (allowance, left) = (ALLOWANCE.get(), left().checked_sub(units));
    let reserve = left.unwrap_or(0);
    AT_HAND.set(0);
    ALLOWANCE.set(Allowance { reserve, ..allowance });
    if allowance.task == Task::Compile || PREPARING.get() != Preparing::No {
        cancel::check()?;
    }
    let &(name, subject) = allowance.cause;
    left.ok_or_else(|| Error::past_limit(name, allowance.limit, subject))?;
    AT_HAND.set(reserve.min(PORTION));
    ALLOWANCE.set(Allowance { reserve: reserve.saturating_sub(PORTION), ..allowance });
    Ok(())
}

/// The units that can still be spent.
#[inline]
pub(crate) fn left() -> u64 {
    ALLOWANCE.get().reserve.saturating_add(AT_HAND.get())
}

/// Makes the current call fail with `error`, unless it has failed already.
#[cold]
pub(crate) fn fail(error: Error) {
    if !HAS_FAILED.replace(true) {
        FAILURE.set(Some(error));
    }
}

/// The value of `result`, or else the current call [fails](fail) with its error.
#[inline]
pub(crate) fn or_fail<T>(result: Result<T>) -> Option<T> {
    result.map_err(fail).ok()
}

#[inline]
pub(crate) fn has_failed() -> bool {
    HAS_FAILED.get()
}

/// The error that the current call has failed with. The call can then go on as if it had not.
#[inline]
pub(crate) fn take_failure() -> Result<()> {
    if HAS_FAILED.get() { take_stored_failure() } else { Ok(()) }
}

#[cold]
fn take_stored_failure() -> Result<()> {
    HAS_FAILED.set(false);
    FAILURE.take().map_or(Ok(()), Err)
}

/// Runs a look ahead. A limit that it passes is no error until a real step meets it.
pub(crate) fn look_ahead<T>(run: impl FnOnce() -> T) -> T {
    let earlier = take_failure();
    let result = run();
    _ = take_failure();
    or_fail(earlier);
    result
}
