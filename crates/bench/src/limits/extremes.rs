//! Each extreme input must work or be refused, soon.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};

use super::inputs::EXTREMES;
pub use super::process::Arguments;

pub const MOST_SECONDS: f64 = 2.0;

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut rows =
        EXTREMES.iter().flat_map(|input| input.forms.iter().map(move |&form| (input, form)));
    if let Some(row) = arguments.child {
        let (input, form) = rows.nth(row).context("there is no such row")?;
        return arguments.measure(form, (input.text)(), &(input.output)(), |end| input.allows(end));
    }
    let (mut out, mut failures) = (io::stdout(), 0);
    writeln!(out, "{:<46}{:>8}{:>10}  outcome", "input", "CPU ms", "peak MiB")?;
    for (row, (input, form)) in rows.enumerate() {
        let name = format!("{:<32}{form:?}", input.name);
        if !name.contains(&arguments.only) {
            continue;
        }
        let (passes, line) = match arguments.spawn(row) {
            Ok(cost) => (
                cost.is_expected && cost.cpu_seconds < MOST_SECONDS,
                format!(
                    "{:>8.0}{:>10}  {}",
                    cost.cpu_seconds * 1e3,
                    cost.peak_bytes >> 20,
                    cost.outcome
                ),
            ),
            Err(error) => (false, format!("{error:#}")),
        };
        failures += usize::from(!passes);
        writeln!(out, "{name:<46}{line}{}", if passes { "" } else { "  FAILS" })?;
    }
    ensure!(failures == 0, "{failures} took too long or had the wrong outcome");
    Ok(())
}
