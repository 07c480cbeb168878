//! A small fixed workload, whose instructions `scripts/count_instructions.py` counts.
//!
//! It prints the name of each part, and runs that part in one call of [`counted`].

use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use maskwright::{
    BanList, CompiledGrammar, Grammar, Matcher, MatcherOptions, Sampler, SamplerOptions, TokenId,
};
use maskwright_cases::{Engine, Kind, Maskwright, Settings, Tokenizer, read_cases};

const DRAWS: usize = 20;
/// No text of the cases has one of these, and many of their tokens begin one.
const BANNED: [&str; 6] = ["armadillo", "escalator", "noodles", "sardinia", "tapioca", "rhubarb"];
const UNIQUE_ITEMS: usize = 60;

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

fn replay(engine: &mut Maskwright, mut matcher: Matcher, text: &[TokenId]) -> Result<()> {
    for &token in text {
        let allowed = engine.step(&mut matcher, token).map_err(|stop| anyhow!("{stop:?}"))?;
        ensure!(allowed, "token {token} of a valid text is not allowed");
    }
    Ok(())
}

/// A budget that is tight enough for the last steps to be near ones.
fn with_budget(options: MatcherOptions, text: &[TokenId]) -> MatcherOptions {
    options.max_tokens(text.len() * 5 / 4 + 8)
}

/// Arrays of unique strings, integers, fractions and objects, each with a valid text.
fn unique_arrays(tokenizer: &Tokenizer) -> Result<Vec<(CompiledGrammar, Vec<TokenId>)>> {
    let object =
        r#"{"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}"#;
    let kinds = [
        (r#"{"type": "string"}"#, "\"item #\""),
        (r#"{"type": "integer"}"#, "1#"),
        (r#"{"type": "number"}"#, "#.25"),
        (object, r#"{"id": "item #"}"#),
    ];
    let arrays = kinds.into_iter().map(|(items, item)| {
        let schema =
            format!(r#"{{"type": "array", "uniqueItems": true, "minItems": 5, "items": {items}}}"#);
        let items = Vec::from_iter((0..UNIQUE_ITEMS).map(|n| item.replace('#', &n.to_string())));
        let text = tokenizer.encode(&format!("[{}]", items.join(", ")));
        let compiled = Grammar::from_json_schema(&schema)?.compile(tokenizer.vocabulary())?;
        Ok((compiled, text.context("a byte has no token")?))
    });
    arrays.collect()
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
                texts.iter().try_for_each(|(at, text)| {
                    let matcher = engine.start(&compiled[*at]);
                    replay(&mut engine, matcher, text)
                })
            })?;
        }
        let bans = BanList::new().strings(BANNED).ignore_case(true).compile(vocabulary)?;
        // A recursive grammar has no far steps under such a budget, which is too slow for Valgrind.
        let options = [("bans", true, false), ("a budget", false, true), ("both", true, true)];
        for (name, has_bans, has_budget) in
            options.into_iter().take(if kind == "schemas" { 3 } else { 1 })
        {
            count(&format!("{kind}: {name}"), || {
                texts.iter().try_for_each(|(at, text)| {
                    let options = has_bans.then(|| bans.clone()).into_iter();
                    let options = options.fold(MatcherOptions::new(), MatcherOptions::bans);
                    let options = if has_budget { with_budget(options, text) } else { options };
                    replay(&mut engine, compiled[*at].matcher_with(&options)?, text)
                })
            })?;
        }
    }

    let arrays = unique_arrays(&tokenizer)?;
    for (name, has_budget) in [("unique items", false), ("unique items: a budget", true)] {
        count(name, || {
            arrays.iter().try_for_each(|(compiled, text)| {
                let options = MatcherOptions::new();
                let options = if has_budget { with_budget(options, text) } else { options };
                replay(&mut engine, compiled.matcher_with(&options)?, text)
            })
        })?;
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
