//! The two engines' times side by side, as a table and as JSON.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fmt, slice};

use maskwright_cases::Outcome;
use serde::Serialize;

use super::timed::Times;
use super::variants::Variants;
use crate::statistics::{Row, microseconds};

const ENGINES: [&str; 2] = ["maskwright", "llguidance"];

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
    /// Building the trie and the tables that depend on the vocabulary alone, once for each process.
    pub vocabulary_ms: Both<f64>,
    pub all_texts: Run<'a>,
    pub first_text_alone: Run<'a>,
    pub variants: Option<Variants>,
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
            samples(&case.times[engine]).iter().map(microseconds).collect()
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

        let ratio = theirs.over(&ours);
        Comparison { samples: count, microseconds: [ours, theirs].into(), ratio, slowest }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, title: &str) -> fmt::Result {
        writeln!(f, "\n{}", Row::heading(&format!("{title}, µs ({})", self.samples)))?;
        for (name, row) in self.microseconds.named().chain([("ratio", &self.ratio)]) {
            writeln!(f, "{}", row.line(name))?;
        }
        for Slow { id, max_us, .. } in &self.slowest {
            let Both { maskwright, llguidance } = max_us;
            writeln!(f, "    slowest: {maskwright:>10.1} (llguidance {llguidance:>10.1})  {id}")?;
        }
        Ok(())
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
        self.variants.iter().try_for_each(|variants| variants.fmt(f))
    }
}
