//! Time per step near the 1,000th and the 10,000th token of an output.
//!
//! The output is one of a case's accepted texts, with its longest repeatable stretch repeated.

use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use maskwright::{CompiledGrammar, GrammarOptions, TokenId};
use maskwright_cases::{Tokenizer, read_cases};

const LENGTHS: [usize; 2] = [1_000, 10_000];
/// The least time of this many runs is reported.
const RUNS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Case files, plain or gzipped
    #[arg(required = true)]
    cases: Vec<PathBuf>,
    /// `o200k`, `cl100k`, tiktoken ranks, or a model's folder or name on the hub
    #[arg(long, value_name = "NAME_OR_FILE", default_value = Tokenizer::DEFAULT)]
    tokenizer: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let tokenizer = Tokenizer::load(&arguments.tokenizer, &[])?;
    let mut out = io::stdout();
    writeln!(out, "{:<24}{:>10}{:>14}{:>14}", "case", "stretch", "µs at 1,000", "µs at 10,000")?;
    for path in &arguments.cases {
        for case in read_cases(path)?.iter().filter(|case| !case.accept.is_empty()) {
            let grammar =
                case.kind.build(&case.grammar, &case.options.apply(GrammarOptions::new()))?;
            let compiled = grammar.compile(tokenizer.vocabulary())?;
            let texts: Vec<_> =
                case.accept.iter().filter_map(|text| tokenizer.encode(text)).collect();
            let splits = texts.iter().filter_map(|text| repeatable(&compiled, text));
            let Some((before, stretch)) = splits.max_by_key(|(_, stretch)| stretch.len()) else {
                writeln!(out, "{:<24}{:>10}", case.id, "none")?;
                continue;
            };
            let mut least = [f64::INFINITY; 2];
            for _ in 0..RUNS {
                let times = time(&compiled, before, stretch)?;
                least = [least[0].min(times[0]), least[1].min(times[1])];
            }
            let [early, late] = least;
            writeln!(out, "{:<24}{:>10}{early:>14.2}{late:>14.2}", case.id, stretch.len())?;
        }
    }
    Ok(())
}

/// The longest stretch of `text` that leaves it valid when repeated, and the tokens before that.
fn repeatable<'a>(
    compiled: &CompiledGrammar,
    text: &'a [TokenId],
) -> Option<(&'a [TokenId], &'a [TokenId])> {
    const MOST_SKIPPED: usize = 24;
    let mut matcher = compiled.matcher();
    let mut spans: Vec<_> = (0..MOST_SKIPPED.min(text.len()))
        .flat_map(|start| (start + 1..=text.len()).map(move |end| (start, end)))
        .collect();
    spans.sort_by_key(|&(start, end)| std::cmp::Reverse(end - start));
    let (start, end) = spans.into_iter().find(|&(start, end)| {
        let enough = (LENGTHS[1] + 1000) / (end - start) + 2;
        [1, 2, enough].into_iter().all(|copies| {
            let again = std::iter::repeat_n(&text[start..end], copies).flatten();
            let mut tokens = text[..end].iter().chain(again).chain(&text[end..]);
            matcher.reset();
            tokens.all(|&token| matcher.accept_token(token).unwrap_or(false))
                && matcher.is_complete()
        })
    })?;
    Some((&text[..start], &text[start..end]))
}

/// The mean microseconds of a mask and an accept, over whole stretches from each of the lengths.
fn time(compiled: &CompiledGrammar, before: &[TokenId], stretch: &[TokenId]) -> Result<[f64; 2]> {
    let mut matcher = compiled.matcher();
    let mut mask = vec![0; matcher.vocabulary().mask_words()];
    let mut tokens = before.iter().chain(stretch.iter().cycle());
    let mut steps = |count: usize| {
        let began = Instant::now();
        for &token in tokens.by_ref().take(count) {
            matcher.fill_mask(black_box(&mut mask))?;
            ensure!(matcher.accept_token(token)?, "the stretch cannot be repeated so often");
        }
        Ok(began.elapsed().as_secs_f64() * 1e6 / count as f64)
    };
    let window = 500usize.next_multiple_of(stretch.len());
    steps(LENGTHS[0])?;
    let early = steps(window)?;
    steps(LENGTHS[1].saturating_sub(LENGTHS[0] + window))?;
    Ok([early, steps(window)?])
}
