//! Shares a batch among threads once it proves slow enough.
//!
//! The threads end with the call, so there is no pool for a forked process to lose.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The work that repays starting and joining a thread, which takes some tens of microseconds.
const WORK_PER_THREAD: Duration = Duration::from_micros(150);

/// A shorter sample of the rows says too little of the others.
const LEAST_SAMPLE: Duration = Duration::from_micros(30);

static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

/// Calls `work` on each row, on at most `threads` threads or else one for each processor.
pub fn for_each<T: Send>(rows: &mut [T], threads: Option<usize>, work: impl Fn(&mut T) + Sync) {
    let (began, mut rows, mut done) = (Instant::now(), rows.iter_mut(), 0);
    while let Some(row) = rows.next() {
        work(row);
        done += 1;
        let spent = began.elapsed();
        let expected = spent.as_nanos() * rows.len() as u128 / done;
        let worthwhile = ((expected / WORK_PER_THREAD.as_nanos()) as usize).min(rows.len());
        if spent >= LEAST_SAMPLE && worthwhile > 1 {
            let threads = threads.unwrap_or_else(|| *PROCESSORS).min(worthwhile);
            return share(rows, threads, work);
        }
    }
}

fn share<T: Send>(rows: std::slice::IterMut<T>, threads: usize, work: impl Fn(&mut T) + Sync) {
    let rows = Mutex::new(rows);
    let drain = || std::iter::from_fn(|| rows.lock().next()).for_each(&work);
    thread::scope(|scope| {
        for _ in 1..threads {
            // Where the system refuses a thread, the others do its share.
            if rows.lock().len() < 2 || thread::Builder::new().spawn_scoped(scope, drain).is_err() {
                break;
            }
        }
        drain();
    });
}
