//! Turns samples into a mean and percentiles.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{array, fmt};

use serde::Serialize;

/// The names of a row's values after its mean, and their ranks in thousandths.
const RANKS: [(&str, usize); 10] = [
    ("p10", 100),
    ("p25", 250),
    ("p50", 500),
    ("p75", 750),
    ("p90", 900),
    ("p95", 950),
    ("p99", 990),
    ("p99.5", 995),
    ("p99.9", 999),
    ("max", 1000),
];
const SHOWN: [&str; 5] = ["mean", "p50", "p99", "p99.9", "max"];

/// A mean and percentiles. With no samples they are NaN, which JSON writes as null.
pub struct Row([f64; 1 + RANKS.len()]);

impl Row {
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut samples: Vec<_> = samples.into_iter().collect();
        samples.sort_unstable_by(f64::total_cmp);
        Row(array::from_fn(|column| match column.checked_sub(1) {
            None => samples.iter().sum::<f64>() / samples.len() as f64,
            Some(index) => {
                let rank = (samples.len() * RANKS[index].1).div_ceil(1000);
                samples[..rank].last().copied().unwrap_or(f64::NAN)
            }
        }))
    }

    /// In microseconds.
    pub fn of_times<'a>(times: impl IntoIterator<Item = &'a Duration>) -> Self {
        Row::of(times.into_iter().map(microseconds))
    }

    /// The time to copy a mask of `words` words, each copy timed as a step is.
    pub fn of_bare_copy(words: usize) -> Self {
        let (from, mut to) = (vec![u32::MAX; words], vec![0; words]);
        Row::of((0..100_000).map(|_| {
            let began = Instant::now();
            black_box(&mut to).copy_from_slice(black_box(&from));
            microseconds(&began.elapsed())
        }))
    }

    pub fn over(&self, other: &Row) -> Row {
        Row(array::from_fn(|column| self.0[column] / other.0[column]))
    }

    /// The value called `name`, such as `mean` or `p99`.
    pub fn get(&self, name: &str) -> f64 {
        self.named().find(|value| value.0 == name).expect("a row has this value").1
    }

    fn named(&self) -> impl Iterator<Item = (&str, f64)> {
        ["mean"].into_iter().chain(RANKS.map(|(name, _)| name)).zip(self.0)
    }

    /// A title, and the names of the columns that a row displays.
    pub fn heading(title: &str) -> String {
        SHOWN.iter().fold(format!("{title:<36}"), |line, name| format!("{line}{name:>12}"))
    }

    pub fn line(&self, name: &str) -> String {
        format!("  {name:<34}{self}")
    }
}

pub fn microseconds(time: &Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.named().filter(|(name, _)| SHOWN.contains(name));
        shown.try_for_each(|(_, value)| write!(f, "{value:>12.2}"))
    }
}

impl Serialize for Row {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.named())
    }
}

#[cfg(test)]
mod tests {
    use super::Row;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let row = Row::of((1..=2000).rev().map(f64::from)).to_string();
        let shown: Vec<_> = row.split_whitespace().collect();
        assert_eq!(shown, ["1000.50", "1000.00", "1980.00", "1998.00", "2000.00"]);
        assert!(Row::of([7.0]).0.iter().all(|&value| value == 7.0));
        assert!(Row::of([]).0.iter().all(|value| value.is_nan()));
    }
}
