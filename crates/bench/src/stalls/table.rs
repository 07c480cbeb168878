//! Measured values beside their targets.

use std::io::{self, Write};

/// A target also says what its value is: a time in microseconds, a ratio or a count.
#[derive(Clone, Copy)]
pub enum Target {
    /// At most this many U.
    Units(f64),
    /// At most this many seconds.
    Seconds(f64),
    RatioAtMost(f64),
    RatioAtLeast(f64),
    Zero,
}

#[derive(Default)]
pub struct Table(Vec<(String, f64, Target)>);

impl Table {
    pub fn add(&mut self, name: impl Into<String>, value: f64, target: Target) {
        self.0.push((name.into(), value, target));
    }

    /// Adds nothing if there are no values.
    pub fn add_largest(
        &mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
        target: Target,
    ) {
        if let Some(largest) = values.into_iter().max_by(f64::total_cmp) {
            self.add(name, largest, target);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn needs_unit(&self) -> bool {
        self.0.iter().any(|(.., target)| matches!(target, Target::Units(_)))
    }

    /// `unit` is U in microseconds.
    pub fn write(&self, out: &mut impl Write, unit: Option<f64>) -> io::Result<()> {
        let title = unit.map_or(String::new(), |unit| format!(", with U = {unit:.0} µs"));
        writeln!(out, "\n== Targets{title}\n  {:<52}{:>26}{:>12}", "", "measured", "target")?;
        let unit = unit.unwrap_or(f64::NAN);
        for &(ref name, value, target) in &self.0 {
            let (measured, wanted, is_met) = match target {
                Target::Units(most) => {
                    let measured = format!("{:.3} ms = {:.2} U", value / 1e3, value / unit);
                    (measured, format!("≤ {most} U"), value <= most * unit)
                }
                Target::Seconds(most) => {
                    (format!("{:.2} s", value / 1e6), format!("≤ {most} s"), value <= most * 1e6)
                }
                Target::RatioAtMost(most) => {
                    (format!("{value:.2}×"), format!("≤ {most}×"), value <= most)
                }
                Target::RatioAtLeast(least) => {
                    (format!("{value:.2}×"), format!("≥ {least}×"), value >= least)
                }
                Target::Zero => (value.to_string(), "0".into(), value == 0.0),
            };
            let verdict = if is_met { "met" } else { "MISSED" };
            writeln!(out, "  {name:<52}{measured:>26}{wanted:>12}  {verdict}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_target_is_met_up_to_its_edge() {
        let mut table = Table::default();
        for (target, met, missed) in [
            (Target::Units(2.5), 5000.0, 5001.0),
            (Target::Seconds(2.0), 2e6, f64::INFINITY),
            (Target::RatioAtMost(15.0), 15.0, f64::NAN),
            (Target::RatioAtLeast(5.0), 5.0, 4.9),
            (Target::Zero, 0.0, 1.0),
        ] {
            table.add("row", met, target);
            table.add_largest("row", [missed], target);
        }
        let mut text = Vec::new();
        table.write(&mut text, Some(2000.0)).unwrap();
        let text = String::from_utf8(text).unwrap();
        let verdicts =
            Vec::from_iter(text.lines().skip(3).flat_map(|line| line.rsplit(' ').next()));
        assert_eq!(verdicts, ["met", "MISSED"].repeat(5));
    }
}
