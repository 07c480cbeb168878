//! Time to the first mask and time per step, beside llguidance.
//!
//! Both engines get the same tokens, a warm vocabulary and a cold grammar. They take turns case by
//! case, so that a change in the machine's speed meets both.

mod report;
pub mod timed;
mod tools;
mod variants;

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use maskwright::{Token, TokenId, Vocabulary};
use maskwright_cases::{Maskwright, Settings, Text, Tokenizer, read_cases, read_grammar};

use crate::llguidance::Llguidance;
use report::{Measured, Report, Run};
use timed::{time, time_both};
use variants::Variants;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
    /// Take only every Nth case
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
    /// Take only the cases whose id contains this
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Give each of our matchers this budget, which should be far off
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Make each N schemas that both engines pass the tools of one request, and time tool calls
    #[arg(long, value_name = "N")]
    tools: Option<NonZeroUsize>,
    /// A Lark file that llguidance gets in place of each GBNF grammar, which it does not read
    #[arg(long, value_name = "FILE")]
    their_lark: Option<PathBuf>,
    /// Also time the cases that only we pass, keys in any order, and steps after `precompute()`
    #[arg(long)]
    variants: bool,
    /// How many of our slowest cases to list
    #[arg(long, value_name = "N", default_value_t = 5)]
    slowest: usize,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// These apply to Maskwright alone: llguidance keeps its defaults.
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cases = read_cases(&arguments.cases)?;
    let cases = cases.iter().filter(|case| case.id.contains(&arguments.only));
    let tokenizer = Arc::new(Tokenizer::load(&arguments.tokenizer, &[])?);
    let vocabulary = tokenizer.vocabulary();
    let cases = cases.step_by(arguments.every.get());
    let mut cases: Vec<_> = cases.map(|case| (case, Text::all_of(case, &tokenizer))).collect();

    let (prepared, our_ms) = milliseconds(|| prepare_anew(vocabulary));
    drop(prepared?);
    vocabulary.prepare();
    let (theirs, their_ms) = milliseconds(|| Llguidance::new(tokenizer.clone()));
    let ours = Maskwright::new(&tokenizer, &arguments.settings).max_tokens(arguments.max_tokens);
    let (mut ours, mut theirs) = (ours, theirs?);

    if let Some(path) = &arguments.their_lark {
        let lark = read_grammar(path)?;
        theirs.translations.extend(cases.iter().map(|(case, _)| (case.id.clone(), lark.clone())));
    }
    let mut requests = Vec::new();
    if let Some(count) = arguments.tools {
        cases.retain(|(case, texts)| {
            tools::is_tool(case) && time_both(&mut ours, &mut theirs, case, texts).is_some()
        });
        let usable: Vec<_> = cases.iter().map(|&(case, _)| case).collect();
        for (request, lark) in usable.chunks_exact(count.get()).map(tools::request) {
            theirs.translations.insert(request.id.clone(), lark);
            requests.push(request);
        }
        cases = requests.iter().map(|case| (case, Text::all_of(case, &tokenizer))).collect();
    }

    let mut outcomes = [BTreeMap::new(), BTreeMap::new()];
    let (mut passed, mut all_texts, mut only_ours) = (Vec::new(), Vec::new(), Vec::new());
    for (case, texts) in cases.iter().progress() {
        let results = [time(&mut ours, case, texts), time(&mut theirs, case, texts)];
        for (counts, (outcome, _)) in outcomes.iter_mut().zip(&results) {
            *counts.entry(*outcome).or_default() += 1;
        }
        match results.map(|(_, times)| times) {
            [Some(our_times), Some(their_times)] => {
                all_texts.push(Measured { id: &case.id, times: [our_times, their_times] });
                passed.push((*case, &texts[..]));
            }
            [our_times, _] => only_ours.extend(our_times),
        }
    }
    ensure!(!passed.is_empty(), "both engines pass none of the {} cases", cases.len());

    // llguidance shares nothing between grammars but its slices, so it has nothing to empty.
    let mut first_text = Vec::new();
    for (case, texts) in passed.iter().progress() {
        let text = &texts[..texts.len().min(1)];
        vocabulary.clear_shared_masks();
        let times = time_both(&mut ours, &mut theirs, case, text);
        let times = times.with_context(|| format!("{} passed once, but not again", case.id))?;
        first_text.push(Measured { id: &case.id, times });
    }

    let variants = arguments.variants.then(|| {
        let shared = all_texts.iter().map(|case| &case.times[0]);
        Variants::measure(&tokenizer, &arguments.settings, &passed, shared, &only_ours)
    });
    let report = Report {
        tokenizer: &arguments.tokenizer,
        tokens: vocabulary.size(),
        simd: maskwright::simd_path().to_string(),
        cases: cases.len(),
        outcomes: outcomes.into(),
        vocabulary_ms: [our_ms, their_ms].into(),
        all_texts: Run::new(&all_texts, arguments.slowest),
        first_text_alone: Run::new(&first_text, arguments.slowest),
        variants,
    };
    if let Some(path) = &arguments.json {
        let json = serde_json::to_string_pretty(&report)?;
        fs::write(path, json).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(write!(io::stdout(), "{report}")?)
}

/// From the tokens' bytes to every table, which is what llguidance's factory does.
fn prepare_anew(known: &Vocabulary) -> Result<Vocabulary> {
    let token = |id| known.text(id).map_or(Token::Unused, |text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new((0..known.size() as TokenId).map(token), known.eos_ids())?;
    vocabulary.prepare();
    Ok(vocabulary)
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (work(), began.elapsed().as_secs_f64() * 1e3)
}
