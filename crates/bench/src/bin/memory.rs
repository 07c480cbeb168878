//! The memory of a vocabulary, a grammar and a matcher.
//!
//! It is a program of its own, because counting allocations would slow the timed benchmarks.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use maskwright::{Token, TokenId, Vocabulary};
use maskwright_cases::{Engine, Maskwright, Settings, Tokenizer, read_cases};

/// Counts the heap bytes that stay allocated.
#[derive(Parser)]
struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
    /// Take only every Nth case
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroUsize,
}

/// The bytes that dropping `value` frees.
fn held<T>(value: T) -> i64 {
    -allocation_counter::measure(|| drop(value)).bytes_current
}

fn main() -> Result<()> {
    let (arguments, settings) = (Arguments::parse(), Settings::default());
    let tokenizer = Tokenizer::load(Tokenizer::DEFAULT, &[])?;
    let (known, mut out) = (tokenizer.vocabulary(), io::stdout());
    let token = |id| known.text(id).map_or(Token::Unused, |text| Token::Text(text.into()));
    let vocabulary = Vocabulary::new((0..known.size() as TokenId).map(token), known.eos_ids())?;
    vocabulary.prepare();
    let megabytes = held(vocabulary) as f64 / 1e6;
    writeln!(out, "A prepared vocabulary of {} tokens: {megabytes:.1} MB", known.size())?;

    let mut engine = Maskwright::new(&tokenizer, &settings);
    let (mut grammars, mut matchers) = (Vec::new(), Vec::new());
    for case in read_cases(&arguments.cases)?.iter().step_by(arguments.every.get()) {
        let Ok(compiled) = engine.compile(case) else { continue };
        for text in case.accept.iter().chain(&case.reject) {
            let mut matcher = engine.start(&compiled);
            let mut tokens = tokenizer.encode(text).into_iter().flatten();
            _ = tokens.all(|token| engine.step(&mut matcher, token).unwrap_or(false));
        }
        matchers.push(held(compiled.matcher()));
        grammars.push(held(compiled));
    }
    for (name, mut sizes) in [("A grammar after its texts", grammars), ("A new matcher", matchers)]
    {
        sizes.sort_unstable();
        let at = |percent| sizes.get(sizes.len().saturating_sub(1) * percent / 100).unwrap_or(&0);
        writeln!(out, "{name}, bytes: median {}, p99 {}, largest {}", at(50), at(99), at(100))?;
    }
    Ok(())
}
