//! The one allowance of work that all stages of a compile, or of a step, draw on.
//!
//! A compile is one call on one thread, so the allowance is the thread's. Nothing that the compile
//! builds holds it or a cancellation, and so neither can reach a later step.

use std::cell::Cell;

use crate::cancel;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// The units between two looks at the cancellations: well under a millisecond.
const PORTION: u64 = 1 << 13;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Task {
    None,
    Compile,
    Step,
}

#[derive(Clone, Copy)]
struct Allowance {
    task: Task,
    limit: u64,
    /// What is left beside [`AT_HAND`].
    reserve: u64,
}

const UNLIMITED: Allowance = Allowance { task: Task::None, limit: u64::MAX, reserve: u64::MAX };

const NO_STEP: u64 = u64::MAX;

thread_local! {
    static ALLOWANCE: Cell<Allowance> = const { Cell::new(UNLIMITED) };
    static AT_HAND: Cell<u64> = const { Cell::new(0) };
    /// What the expansions of the current step have spent.
    static STEP_SPENT: Cell<u64> = const { Cell::new(NO_STEP) };
}

fn under<T>(task: Task, limit: u64, run: impl FnOnce() -> T) -> T {
    struct Outer(Allowance, u64);
    impl Drop for Outer {
        fn drop(&mut self) {
            ALLOWANCE.set(self.0);
            AT_HAND.set(self.1);
        }
    }
    let allowance = Allowance { task, limit, reserve: limit };
    let _outer = Outer(ALLOWANCE.replace(allowance), AT_HAND.replace(0));
    run()
}

/// Runs a compile, or a part of the one that is under way.
pub(crate) fn compile<T>(limits: &Limits, run: impl FnOnce() -> Result<T>) -> Result<T> {
    if ALLOWANCE.get().task != Task::None {
        return run();
    }
    cancel::check()?;
    under(Task::Compile, limits.compile_work, run)
}

/// Runs a step of a matcher, whose expansions then share one allowance.
#[inline]
pub(crate) fn step<T>(run: impl FnOnce() -> T) -> T {
    struct Outer(u64);
    impl Drop for Outer {
        #[inline]
        fn drop(&mut self) {
            STEP_SPENT.set(self.0);
        }
    }
    let _outer = Outer(STEP_SPENT.replace(0));
    run()
}

/// Expands a part of a grammar that has been compiled. No cancellation stops it.
pub(crate) fn expansion<T>(limits: &Limits, run: impl FnOnce() -> T) -> T {
    let (limit, earlier) = (limits.step_work, STEP_SPENT.get());
    under(Task::Step, limit, || {
        if earlier == NO_STEP {
            return run();
        }
        ALLOWANCE.set(Allowance {
            task: Task::Step,
            limit,
            reserve: limit.saturating_sub(earlier),
        });
        let result = run();
        STEP_SPENT.set((limit - left()).min(NO_STEP - 1));
        result
    })
}

/// Builds something of a bounded size that outlives the request, at no cost to that request.
pub(crate) fn shared<T>(build: impl FnOnce() -> T) -> T {
    under(Task::Step, u64::MAX, build)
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

#[cold]
fn draw(units: u64) -> Result<()> {
    let (allowance, left) = (ALLOWANCE.get(), left().checked_sub(units));
    let reserve = left.unwrap_or(0);
    AT_HAND.set(0);
    ALLOWANCE.set(Allowance { reserve, ..allowance });
    let (name, subject) = match allowance.task {
        Task::None => {
            ALLOWANCE.set(UNLIMITED);
            AT_HAND.set(PORTION);
            return Ok(());
        }
        Task::Compile => {
            cancel::check()?;
            ("compile_work", "the grammar takes too much work to compile")
        }
        Task::Step => ("step_work", "this part of the grammar takes too much work to expand"),
    };
    left.ok_or_else(|| Error::past_limit(name, allowance.limit, subject))?;
    AT_HAND.set(reserve.min(PORTION));
    ALLOWANCE.set(Allowance { reserve: reserve.saturating_sub(PORTION), ..allowance });
    Ok(())
}

/// The units that can still be spent.
pub(crate) fn left() -> u64 {
    ALLOWANCE.get().reserve.saturating_add(AT_HAND.get())
}
