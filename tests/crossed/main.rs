//! Every kind of grammar and every style, crossed with every option of a matcher.
//!
//! `MASKWRIGHT_WALKS=100000` runs that many walks, and `MASKWRIGHT_FIRST_WALK` says from which seed.

mod cases;
mod faults;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use cases::{Case, Markers};
use walk::{Setting, Walk};

/// So many failures are reported before the rest of the walks are left out.
const MOST_FAILURES: u64 = 30;

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

#[test]
fn walks_keep_every_promise() {
    let cases = cases::all();
    let ways = |case| Markers::ALL.into_iter().filter_map(move |way| Setting::new(case, way));
    let settings: Vec<Setting> = cases.iter().flat_map(|case: &Case| ways(case)).collect();
    let (first, walks) = (number("MASKWRIGHT_FIRST_WALK", 0), number("MASKWRIGHT_WALKS", 600));
    let [next, finished, failed] = [first, 0, 0].map(AtomicU64::new);
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for seed in seeds.take_while(|&seed| seed < first + walks) {
                    let setting = &settings[seed as usize % settings.len()];
                    let walk = AssertUnwindSafe(|| Walk::new(setting, seed).run());
                    match catch_unwind(walk) {
                        Ok(is_finished) => {
                            finished.fetch_add(is_finished.into(), Ordering::Relaxed)
                        }
                        Err(_) if failed.load(Ordering::Relaxed) >= MOST_FAILURES => break,
                        Err(_) => failed.fetch_add(1, Ordering::Relaxed),
                    };
                }
            });
        }
    });
    assert_eq!(failed.into_inner(), 0, "walks have failed");
    // Only a finished text meets its outside reader.
    let finished = finished.into_inner();
    println!("{finished} of {walks} walks finished, over {} settings", settings.len());
    assert!(finished >= walks * 3 / 4);
}
