//! The rows for ten times the size, from the series of `scaling`.

use std::io::{self, Write};

use anyhow::Result;

use super::Bench;
use super::table::Target;
use crate::limits::process::{Cost, spawn};
use crate::limits::scaling::SERIES;

const TARGET: Target = Target::RatioAtMost(15.0);
/// The allocator reuses about this much without the process growing, so less cannot be measured.
const LEAST_BYTES: u64 = 1 << 20;

/// What ten times the size does to one series. A run that fails counts as endless growth.
pub struct Growth {
    /// Whether the grammar is the same at both sizes.
    is_of_output: bool,
    time: f64,
    memory: f64,
    line: String,
}

impl Bench<'_> {
    fn sizes(&mut self) -> &[Growth] {
        let arguments = self.arguments;
        let chosen = SERIES.iter().enumerate().filter(|(_, it)| it.0.contains(&arguments.case));
        let growths = chosen.map(|(index, &(name, size, _, make))| {
            let cost = |larger| -> Result<Cost> {
                let command = ["scaling", "--tokenizer", &arguments.tokenizer];
                let cost: Cost = spawn(command, 2 * index + larger)?;
                anyhow::ensure!(cost.is_expected, "{}", cost.outcome);
                Ok(cost)
            };
            let is_of_output = make(10).0 == make(20).0;
            let (time, memory, figures) = match cost(0).and_then(|small| Ok((small, cost(1)?))) {
                Ok((small, large)) => {
                    let time = large.cpu_seconds / small.cpu_seconds;
                    let memory = large.peak_bytes as f64 / small.peak_bytes.max(LEAST_BYTES) as f64;
                    let (ms, mib) = (large.cpu_seconds * 1e3, large.peak_bytes as f64 / 1048576.0);
                    let figures =
                        format!("{time:>6.1}× to {ms:>7.1} ms{memory:>8.1}× to {mib:>6.1} MiB");
                    (time, memory, figures)
                }
                Err(error) => (f64::INFINITY, f64::INFINITY, format!("  {error:.100}")),
            };
            Growth { is_of_output, time, memory, line: format!("  {name:<28}{size:>8}{figures}") }
        });
        self.sizes.get_or_insert_with(|| growths.collect())
    }

    pub(super) fn memory(&mut self) -> Result<()> {
        let mut ratios = Vec::new();
        for growth in self.sizes().iter().filter(|growth| growth.is_of_output) {
            writeln!(io::stdout(), "{}", growth.line)?;
            ratios.push(growth.memory);
        }
        self.table.add_largest("A request's memory, for ten times the output", ratios, TARGET);
        Ok(())
    }

    pub(super) fn scaling(&mut self) -> Result<()> {
        let (mut times, mut memories) = (Vec::new(), Vec::new());
        for growth in self.sizes() {
            writeln!(io::stdout(), "{}", growth.line)?;
            times.push(growth.time);
            memories.push(growth.memory);
        }
        self.table.add_largest("Ten times the size: time", times, TARGET);
        self.table.add_largest("Ten times the size: memory", memories, TARGET);
        Ok(())
    }
}
