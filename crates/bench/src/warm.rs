//! Our steps on grammars that have met their texts before, beside a bare copy of the mask.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use maskwright::GrammarOptions;
use maskwright_cases::{Tokenizer, read_cases};

use crate::statistics::Row;

const RUNS: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let tokenizer = Tokenizer::load(Tokenizer::DEFAULT, &[])?;
    let (vocabulary, mut out) = (tokenizer.vocabulary(), io::stdout());
    let mut mask = vec![0; vocabulary.mask_words()];
    vocabulary.prepare();
    writeln!(out, "{}", Row::heading("Time per step, µs"))?;
    writeln!(out, "{}", Row::of_bare_copy(mask.len()).line("a bare copy of the mask"))?;
    for case in read_cases(&arguments.cases)? {
        let grammar = case.kind.build(&case.grammar, &case.options.apply(GrammarOptions::new()))?;
        let (compiled, mut times) = (grammar.compile(vocabulary)?, Vec::new());
        let texts: Vec<_> = case.accept.iter().filter_map(|text| tokenizer.encode(text)).collect();
        for tokens in (0..RUNS).flat_map(|_| &texts) {
            let mut matcher = compiled.matcher();
            for &token in tokens {
                let began = Instant::now();
                matcher.fill_mask(&mut mask)?;
                ensure!(matcher.accept_token(token)?, "{}: token {token} is not allowed", case.id);
                times.push(began.elapsed());
            }
        }
        let (first, later) = times.split_at(times.len() / RUNS);
        writeln!(out, "{}", Row::of_times(first).line(&format!("{}, cold", case.id)))?;
        writeln!(out, "{}", Row::of_times(later).line(&format!("{}, warm", case.id)))?;
    }
    Ok(())
}
