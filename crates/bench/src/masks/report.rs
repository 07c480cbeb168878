//! Turns times into statistics, as a table and as JSON.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{array, fmt, slice};

use maskwright_cases::Outcome;
use serde::Serialize;

use super::timed::Times;

const ENGINES: [&str; 2] = ["maskwright", "llguidance"];
const COLUMNS: [&str; 5] = ["mean", "p50", "p99", "p99.9", "max"];

/// The times of a case that both engines pass, ours first.
pub struct Measured<'a> {
    pub id: &'a str,
    pub times: [Times; 2],
}

/// One value for each engine.
#[derive(Serialize)]
pub struct Both<T> {
    maskwright: T,
    llguidance: T,
}

impl<T> From<[T; 2]> for Both<T> {
    fn from([maskwright, llguidance]: [T; 2]) -> Self {
        Both { maskwright, llguidance }
    }
}

impl<T> Both<T> {
    fn named(&self) -> impl Iterator<Item = (&str, &T)> {
        ENGINES.into_iter().zip([&self.maskwright, &self.llguidance])
    }
}

#[derive(Serialize)]
pub struct Report<'a> {
    pub tokenizer: &'a str,
    pub tokens: usize,
    pub simd: String,
    pub cases: usize,
    pub outcomes: Both<BTreeMap<Outcome, usize>>,
    /// Building the tables that depend on the vocabulary alone, once for each process.
    pub vocabulary_ms: Both<f64>,
    pub all_texts: Run<'a>,
    pub first_text_alone: Run<'a>,
}

/// One pass over the cases.
#[derive(Serialize)]
pub struct Run<'a> {
    first_mask: Comparison<'a>,
    step: Comparison<'a>,
}

impl<'a> Run<'a> {
    pub fn new(cases: &[Measured<'a>], slowest: usize) -> Self {
        Run {
            first_mask: Comparison::new(cases, slowest, |times| slice::from_ref(&times.first_mask)),
            step: Comparison::new(cases, slowest, |times| &times.steps),
        }
    }
}

#[derive(Serialize)]
struct Comparison<'a> {
    samples: usize,
    microseconds: Both<Row>,
    /// llguidance's time over ours.
    ratio: Row,
    /// The cases with our longest samples.
    slowest: Vec<Slow<'a>>,
}

#[derive(Serialize)]
struct Slow<'a> {
    id: &'a str,
    max_us: Both<f64>,
    total_us: Both<f64>,
}

impl<'a> Comparison<'a> {
    fn new(cases: &[Measured<'a>], keep: usize, samples: fn(&Times) -> &[Duration]) -> Self {
        let of = |case: &Measured, engine: usize| -> Vec<f64> {
            samples(&case.times[engine]).iter().map(|time| time.as_secs_f64() * 1e6).collect()
        };
        let all = [0, 1].map(|engine| cases.iter().flat_map(|case| of(case, engine)).collect());
        let count = Vec::len(&all[0]);
        let [ours, theirs] = all.map(Row::of);

        let slow = cases.iter().map(|case| Slow {
            id: case.id,
            max_us: [0, 1].map(|engine| of(case, engine).into_iter().fold(0.0, f64::max)).into(),
            total_us: [0, 1].map(|engine| of(case, engine).into_iter().sum()).into(),
        });
        let mut slowest: Vec<_> = slow.collect();
        slowest.sort_by(|a, b| b.max_us.maskwright.total_cmp(&a.max_us.maskwright));
        slowest.truncate(keep);

        let ratio = Row(array::from_fn(|column| theirs.0[column] / ours.0[column]));
        Comparison { samples: count, microseconds: [ours, theirs].into(), ratio, slowest }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, title: &str) -> fmt::Result {
        write!(f, "\n{:<36}", format!("{title}, µs ({})", self.samples))?;
        COLUMNS.iter().try_for_each(|column| write!(f, "{column:>12}"))?;
        for (name, row) in self.microseconds.named().chain([("ratio", &self.ratio)]) {
            write!(f, "\n  {name:<34}")?;
            row.0.iter().try_for_each(|value| write!(f, "{value:>12.2}"))?;
        }
        writeln!(f)?;
        for Slow { id, max_us, .. } in &self.slowest {
            let Both { maskwright, llguidance } = max_us;
            writeln!(f, "    slowest: {maskwright:>10.1} (llguidance {llguidance:>10.1})  {id}")?;
        }
        Ok(())
    }
}

/// The values of [`COLUMNS`]. With no samples they are NaN, which JSON writes as null.
struct Row([f64; COLUMNS.len()]);

impl Row {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_unstable_by(f64::total_cmp);
        let mean = samples.iter().sum::<f64>() / samples.len() as f64;
        let nearest_rank = |per_mille: usize| {
            let rank = (samples.len() * per_mille).div_ceil(1000);
            samples[..rank].last().copied().unwrap_or(f64::NAN)
        };
        Row([mean, nearest_rank(500), nearest_rank(990), nearest_rank(999), nearest_rank(1000)])
    }
}

impl Serialize for Row {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(COLUMNS.iter().zip(self.0))
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { tokenizer, tokens, simd, cases, .. } = self;
        writeln!(f, "{cases} cases, {tokenizer} ({tokens} tokens), {simd}")?;
        for ((name, outcomes), (_, ms)) in self.outcomes.named().zip(self.vocabulary_ms.named()) {
            let counts = outcomes.iter().map(|(outcome, count)| format!("{count} {outcome}"));
            let counts = counts.collect::<Vec<_>>().join(", ");
            writeln!(f, "  {name}: {counts}; vocabulary tables in {ms:.0} ms")?;
        }
        for (title, run) in [
            ("Every text, on the cases that both pass", &self.all_texts),
            ("Each case's first text alone, with shared masks emptied", &self.first_text_alone),
        ] {
            writeln!(f, "\n== {title}")?;
            run.first_mask.write(f, "Time to first mask")?;
            run.step.write(f, "Time per step")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Row;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let samples = (1..=2000).rev().map(f64::from).collect();
        assert_eq!(Row::of(samples).0, [1000.5, 1000.0, 1980.0, 1998.0, 2000.0]);
        assert_eq!(Row::of(vec![7.0]).0, [7.0; 5]);
        assert!(Row::of(Vec::new()).0.iter().all(|value| value.is_nan()));
    }
}
