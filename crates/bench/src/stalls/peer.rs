//! The rows that compare with llguidance, on the cases that both engines pass.

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use maskwright_cases::{Case, Kind, Maskwright, Settings, Text, read_cases};

use super::table::Target;
use super::{Bench, GBNF, LARK, MASKBENCH};
use crate::llguidance::Llguidance;
use crate::masks::timed::{Times, time_both};
use crate::statistics::Row;

/// One run of both engines over some cases. Ours is first in each pair.
pub struct Pass {
    first_mask: [Row; 2],
    step: [Row; 2],
}

impl Pass {
    /// `None` if there are no cases.
    fn of(cases: &[[Times; 2]]) -> Option<Self> {
        let all = |engine: usize| cases.iter().map(move |times| &times[engine]);
        (!cases.is_empty()).then(|| Pass {
            first_mask: [0, 1].map(|engine| Row::of_times(all(engine).map(|it| &it.first_mask))),
            step: [0, 1].map(|engine| Row::of_times(all(engine).flat_map(|it| &it.steps))),
        })
    }
}

/// Prints both engines' rows, and gives llguidance's time over ours.
fn ratio([ours, theirs]: &[Row; 2]) -> Result<Row> {
    let ratio = theirs.over(ours);
    let lines = [ours.line("maskwright"), theirs.line("llguidance"), ratio.line("ratio")];
    writeln!(io::stdout(), "{}\n{}", Row::heading("  µs"), lines.join("\n"))?;
    Ok(ratio)
}

impl Bench<'_> {
    /// A cold pass takes each case's first text alone, with the shared masks emptied.
    fn pass(&self, cases: &[Case], is_cold: bool) -> Result<Option<Pass>> {
        let (settings, vocabulary) = (Settings::default(), self.tokenizer.vocabulary());
        let mut ours = Maskwright::new(&self.tokenizer, &settings);
        let mut theirs = Llguidance::new(self.tokenizer.clone())?;
        vocabulary.clear_shared_masks();
        let times = cases.iter().progress().filter_map(|case| {
            let mut texts = Text::all_of(case, &self.tokenizer);
            if is_cold {
                texts.truncate(1);
                vocabulary.clear_shared_masks();
            }
            time_both(&mut ours, &mut theirs, case, &texts)
        });
        Ok(Pass::of(&Vec::from_iter(times)))
    }

    /// U, in microseconds.
    pub(super) fn measure_unit(&mut self) -> Result<f64> {
        let pass = match self.warm_pass.take().filter(|_| self.arguments.case.is_empty()) {
            Some(pass) => pass,
            None => {
                let cases = read_cases(&self.arguments.folder.join(MASKBENCH))?.into_iter();
                let cases = Vec::from_iter(cases.step_by(self.arguments.every.get()));
                self.pass(&cases, false)?.context("both engines pass no case of MaskBench")?
            }
        };
        Ok(pass.step[1].get("p99.9"))
    }

    pub(super) fn first_mask(&mut self) -> Result<()> {
        self.warm_pass = self.pass(&self.cases(MASKBENCH)?, false)?;
        let Some(pass) = &self.warm_pass else { return Ok(()) };
        let ratio = ratio(&pass.first_mask)?;
        for column in ["p50", "p99"] {
            let name = format!("First mask against llguidance: {column}");
            self.table.add(name, ratio.get(column), Target::RatioAtLeast(10.0));
        }
        Ok(())
    }

    pub(super) fn cold_step(&mut self) -> Result<()> {
        let Some(pass) = self.pass(&self.cases(MASKBENCH)?, true)? else { return Ok(()) };
        let ratio = ratio(&pass.step)?;
        for (column, least) in [("mean", 15.0), ("p50", 10.0), ("p99", 25.0)] {
            let name = format!("Cold step against llguidance: {column}");
            self.table.add(name, ratio.get(column), Target::RatioAtLeast(least));
        }
        Ok(())
    }

    /// The shipped context-free cases. llguidance does not read GBNF, so for such a case it gets the
    /// Lark grammar of the same case file.
    fn shipped_cases(&self, theirs: &mut Llguidance) -> Result<Vec<Case>> {
        let folder = &self.arguments.grammars;
        let files = fs::read_dir(folder).with_context(|| format!("cannot read {folder:?}"))?;
        let mut paths = files.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.to_string_lossy().ends_with(".cases.jsonl"));
        paths.sort();
        let mut shipped = Vec::new();
        for path in paths {
            let cases = read_cases(&path)?;
            let lark = cases.iter().find(|case| case.kind == Kind::Lark);
            let lark = lark.map(|case| case.grammar.clone());
            for case in cases {
                if matches!(case.kind, Kind::Lark | Kind::Gbnf) && self.is_chosen(&case.id) {
                    theirs.translations.extend(lark.clone().map(|lark| (case.id.clone(), lark)));
                    shipped.push(case);
                }
            }
        }
        Ok(shipped)
    }

    /// Each grammar runs all of its texts on a new compile, and each step keeps its least time.
    pub(super) fn context_free(&mut self) -> Result<()> {
        let (settings, tokenizer) = (Settings::default(), self.tokenizer.clone());
        let mut ours = Maskwright::new(&tokenizer, &settings);
        let mut theirs = Llguidance::new(tokenizer.clone())?;
        let shipped = self.shipped_cases(&mut theirs)?;
        if let Some(path) = &self.arguments.their_lark {
            let cases = read_cases(path)?.into_iter();
            theirs.translations.extend(cases.map(|case| (case.id, case.grammar)));
        }
        let real = Vec::from_iter(self.cases(LARK)?.into_iter().chain(self.cases(GBNF)?));
        let mut out = io::stdout();
        let heads = ["mean µs", "ratio", "p99 µs", "ratio", "first µs", "ratio"];
        writeln!(out, "{}", heads.map(|head| format!("{head:>10}")).concat())?;
        for (group, cases) in [("Shipped", shipped), ("Real", real)] {
            let mut ratios = Vec::new();
            for case in &cases {
                let texts = Text::all_of(case, &tokenizer);
                let runs = (0..self.arguments.runs.get()).map_while(|_| {
                    tokenizer.vocabulary().clear_shared_masks();
                    // Theirs goes first, since it refuses many of these at once.
                    time_both(&mut theirs, &mut ours, case, &texts)
                });
                let least = runs.reduce(|[a, b], [c, d]| [a.least(&c), b.least(&d)]);
                let least = least.filter(|[times, _]| !times.steps.is_empty());
                let pass = least.and_then(|[theirs, ours]| Pass::of(&[[ours, theirs]]));
                let Some(Pass { first_mask, step }) = pass else { continue };
                for (rows, column) in [(&step, "mean"), (&step, "p99"), (&first_mask, "max")] {
                    let [ours, theirs] = rows.each_ref().map(|row| row.get(column));
                    write!(out, "{ours:>10.1}{:>10.1}", theirs / ours)?;
                }
                writeln!(out, "  {}", case.id)?;
                ratios.push(step[1].over(&step[0]));
            }
            writeln!(out, "  {group} grammars: both pass {} of {}", ratios.len(), cases.len())?;
            for column in ["mean", "p99"] {
                if let Some(least) = ratios.iter().map(|row| row.get(column)).reduce(f64::min) {
                    let name = format!("{group} grammars against llguidance: worst {column}");
                    self.table.add(name, least, Target::RatioAtLeast(5.0));
                }
            }
        }
        Ok(())
    }
}
