//! `maskwright test`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use maskwright::TokenId;
use maskwright_cases::{
    Case, Maskwright, Outcome, Settings, Text, Tokenizer, Verdict, read_cases, replay,
};
use rayon::prelude::*;
use serde::Serialize;

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files with one case a line, plain or gzipped
    #[arg(required = true, value_name = "CASES")]
    files: Vec<PathBuf>,
    /// `o200k`, `cl100k`, a tokenizer's or GGUF file, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
    /// The end-of-sequence ids, in place of the tokenizer's own
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    eos: Vec<TokenId>,
    /// Replay only the cases whose id contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Also write the counts and the failures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Serialize)]
struct Summary<'a> {
    cases: usize,
    #[serde(flatten)]
    counts: BTreeMap<Outcome, usize>,
    /// The texts that have a byte which is not a token.
    skipped_texts: usize,
    failures: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    id: &'a str,
    #[serde(flatten)]
    verdict: Verdict,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut cases = Vec::new();
    for file in &arguments.files {
        cases.extend(read_cases(file)?);
    }
    cases.retain(|case| case.id.contains(&arguments.only));
    ensure!(!cases.is_empty(), "no case has `{}` in its id", arguments.only);
    let tokenizer = Tokenizer::load(&arguments.tokenizer, &arguments.eos)?;

    print_warnings(&cases, &arguments.settings);
    let began = Instant::now();
    let summary = replay_all(&cases, &tokenizer, &arguments.settings)?;
    eprintln!("replayed in {:.1} s", began.elapsed().as_secs_f64());
    if let Some(path) = &arguments.json {
        let json = serde_json::to_string_pretty(&summary)?;
        fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))?;
    }
    print(&summary)?;
    Ok(if summary.failures.is_empty() { Status::Done } else { Status::Failed })
}

fn replay_all<'a>(
    cases: &'a [Case],
    tokenizer: &Tokenizer,
    settings: &Settings,
) -> Result<Summary<'a>> {
    let progress = ProgressBar::new(cases.len() as u64);
    // One case can take a thousand times as long as the next, so threads take them singly.
    let results = cases.par_iter().with_max_len(1).map(|case| {
        let own = tokenizer.with_controls(&case.controls)?;
        let tokenizer = own.as_deref().unwrap_or(tokenizer);
        let texts = Text::all_of(case, tokenizer);
        let verdict = replay(&mut Maskwright::new(tokenizer, settings), case, &texts);
        progress.inc(1);
        Ok((case, verdict, texts.len()))
    });
    let results = results.collect::<Result<Vec<_>>>()?;
    progress.finish_and_clear();

    let counts = Outcome::ALL.map(|outcome| (outcome, 0)).into();
    let mut summary = Summary { cases: cases.len(), counts, skipped_texts: 0, failures: vec![] };
    for (case, verdict, texts) in results {
        *summary.counts.entry(verdict.outcome).or_default() += 1;
        summary.skipped_texts += case.accept.len() + case.reject.len() - texts;
        if verdict.outcome != Outcome::Pass {
            summary.failures.push(Failure { id: &case.id, verdict });
        }
    }
    Ok(summary)
}

/// A large file can have thousands, so it shows only the first.
fn print_warnings(cases: &[Case], settings: &Settings) {
    const SHOWN: usize = 50;
    let mut warnings = cases.iter().flat_map(|case| {
        let warnings = case.build(settings).map(|grammar| grammar.warnings()).unwrap_or_default();
        warnings.into_iter().map(move |warning| (&case.id, warning))
    });
    for (id, warning) in warnings.by_ref().take(SHOWN) {
        eprintln!("warning: {id}: {warning}");
    }
    if warnings.next().is_some() {
        eprintln!("note: there are more warnings; pick cases with --only to see theirs");
    }
}

fn print(Summary { cases, counts, skipped_texts, failures }: &Summary) -> io::Result<()> {
    let mut out = io::stdout().lock();
    for Failure { id, verdict } in failures {
        writeln!(out, "{id}: {}: {}", verdict.outcome, verdict.reason)?;
    }
    if *skipped_texts > 0 {
        writeln!(out, "texts skipped for a byte that is not a token: {skipped_texts}")?;
    }
    let share = 100.0 * counts[&Outcome::Pass] as f64 / *cases as f64;
    let counts: Vec<_> = counts.iter().map(|(outcome, n)| format!("{n} {outcome}")).collect();
    writeln!(out, "{share:.2}% of {cases} pass: {}", counts.join(", "))
}
