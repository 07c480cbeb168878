//! A small fixed workload, whose instructions `scripts/count_instructions.py` counts.
//!
//! It prints the name of each part, and runs that part in one call of [`counted`].

use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use maskwright::{CompiledGrammar, Sampler, SamplerOptions, TokenId};
use maskwright_cases::{Engine, Kind, Maskwright, Settings, Tokenizer, read_cases};

const DRAWS: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// A tokenizer's file
    tokenizer: String,
    /// End-of-sequence in that tokenizer
    eos: TokenId,
    /// Case files, whose valid texts are replayed
    #[arg(required = true)]
    cases: Vec<PathBuf>,
}

#[inline(never)]
fn counted(part: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    black_box(black_box(part)())
}

fn count(name: &str, mut part: impl FnMut() -> Result<()>) -> Result<()> {
    writeln!(io::stdout(), "{name}")?;
    counted(&mut part)
}

fn replay(engine: &mut Maskwright, compiled: &CompiledGrammar, text: &[TokenId]) -> Result<()> {
    let mut matcher = engine.start(compiled);
    for &token in text {
        let allowed = engine.step(&mut matcher, token).map_err(|stop| anyhow!("{stop:?}"))?;
        ensure!(allowed, "token {token} of a valid text is not allowed");
    }
    Ok(())
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let tokenizer = Tokenizer::load(&arguments.tokenizer, &[arguments.eos])?;
    let (vocabulary, settings) = (tokenizer.vocabulary(), Settings::default());
    let mut engine = Maskwright::new(&tokenizer, &settings);
    let files: Result<Vec<_>> = arguments.cases.iter().map(|path| read_cases(path)).collect();
    let (schemas, others): (Vec<_>, Vec<_>) =
        files?.into_iter().flatten().partition(|case| case.kind == Kind::JsonSchema);
    count("vocabulary tables", || {
        vocabulary.prepare();
        Ok(())
    })?;

    for (kind, cases) in [("schemas", schemas), ("other grammars", others)] {
        let texts = cases.iter().enumerate().flat_map(|(index, case)| {
            let texts = case.accept.iter().filter_map(|text| tokenizer.encode(text));
            texts.map(move |text| (index, text))
        });
        let (texts, mut compiled): (Vec<_>, _) = (texts.collect(), Vec::new());
        count(&format!("{kind}: first masks"), || {
            let all: Result<_, _> = cases.iter().map(|case| engine.compile(case)).collect();
            compiled = all.map_err(|stop| anyhow!("{stop:?}"))?;
            Ok(())
        })?;
        for heat in ["cold", "warm"] {
            count(&format!("{kind}: {heat} steps"), || {
                texts.iter().try_for_each(|(at, text)| replay(&mut engine, &compiled[*at], text))
            })?;
        }
    }

    let logits: Vec<_> =
        (0..vocabulary.size()).map(|id| (id * 7919 % 1009) as f32 / 50.0).collect();
    let mask = vec![!1; vocabulary.mask_words()];
    let mut sampler =
        Sampler::new(&SamplerOptions::new().temperature(0.8).top_p(0.9).seed(0), &[])?;
    count("sampling", || {
        (0..DRAWS).try_for_each(|_| Ok(sampler.sample(&logits, Some(&mask)).map(drop)?))
    })
}
