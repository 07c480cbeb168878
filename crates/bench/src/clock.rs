//! Times calls in this thread's CPU time, cheaply enough for calls of a microsecond.
//!
//! Reading the thread's clock is a system call, so a quick call is timed by the wall clock alone.
//! A thread that loses its core stays away for far longer than that. From a slow call we therefore
//! subtract the time by which the thread's clock has fallen behind the wall clock.

use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

/// A call that is quicker than this has had its core throughout.
const QUICK: Duration = Duration::from_micros(50);

pub struct Clock {
    /// Both clocks, read at one moment.
    wall: Instant,
    thread: ThreadTime,
}

impl Clock {
    pub fn new() -> Self {
        Clock { thread: ThreadTime::now(), wall: Instant::now() }
    }

    pub fn time<T>(&mut self, call: impl FnOnce() -> T) -> (T, Duration) {
        let mut began = Instant::now();
        // Otherwise an absence before the call would be subtracted from it.
        if began - self.wall > QUICK {
            *self = Clock::new();
            began = self.wall;
        }
        let value = call();
        let elapsed = began.elapsed();
        if elapsed <= QUICK {
            return (value, elapsed);
        }
        (value, elapsed.min(self.thread.elapsed().saturating_sub(began - self.wall)))
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn sleep_is_not_counted() {
        let nap = Duration::from_millis(200);
        assert!(Clock::new().time(|| thread::sleep(nap)).1 < nap / 2);
    }
}
