//! How often a real model's output is valid within a fixed number of tokens.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jsonschema::Validator;
use maskwright::{ErrorKind, GenerateOptions, Generation, Grammar, GrammarOptions, LanguageModel};
use maskwright_candle::Model;
use maskwright_cases::{Kind, read_cases};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::Value;

use crate::walks::validator;

#[derive(clap::Args)]
pub struct Arguments {
    /// A case file, plain or gzipped
    cases: PathBuf,
    /// The model: its name on the hub, or its folder
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// How many schemas to draw, with a fixed seed
    #[arg(long, value_name = "N", default_value = "100")]
    schemas: NonZeroUsize,
    /// The most tokens of each output
    #[arg(long, value_name = "N", default_value_t = 48)]
    max_tokens: usize,
    /// Draw only schemas of at most this many bytes, since each goes into its prompt
    #[arg(long, value_name = "N", default_value_t = 400)]
    schema_bytes: usize,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    valid: usize,
    shaped: usize,
    tokens: usize,
    passes: usize,
}

/// A free answer may have prose or a code fence around its JSON, and may be cut short after it.
fn holds_valid_json(text: &str, validator: &Validator) -> bool {
    let json = &text[text.find(['{', '[']).unwrap_or(0)..];
    let first = serde_json::Deserializer::from_str(json).into_iter::<Value>().next();
    first.is_some_and(|value| value.is_ok_and(|value| validator.is_valid(&value)))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut cases = read_cases(&arguments.cases)?;
    cases.shuffle(&mut StdRng::seed_from_u64(0));
    let mut model = Model::open(&arguments.model)?;
    let free_text = Grammar::from_regex("(?s).*")?.compile(model.vocabulary())?;
    let options = GenerateOptions::new().max_tokens(arguments.max_tokens);
    let (mut tallies, mut schemas, mut too_long) = ([Tally::default(); 3], 0, 0);
    let bar = ProgressBar::new(arguments.schemas.get() as u64);
    for case in cases.iter().filter(|case| case.kind == Kind::JsonSchema) {
        let Ok(schema) = serde_json::from_str::<Value>(&case.grammar) else { continue };
        let schema = schema.to_string();
        if schema.len() > arguments.schema_bytes {
            continue;
        }
        let grammar = case.kind.build(&case.grammar, &GrammarOptions::new().closed_objects(true));
        let (Ok(grammar), Some(validator)) = (grammar, validator(&case.grammar)) else { continue };
        let grammar = grammar.compile(model.vocabulary())?;
        if let Err(error) = grammar.matcher().max_tokens(arguments.max_tokens) {
            ensure!(error.kind() == ErrorKind::Budget, "{}: {error}", case.id);
            too_long += 1;
            continue;
        }
        let question = format!("Schema: {schema}\n\nWrite one example value for it. Only JSON.");
        let prompt = model.prompt(&question).map_err(anyhow::Error::from_boxed)?;
        let modes = [(&free_text, false), (&grammar, false), (&grammar, true)];
        for (mode, (grammar, budget)) in modes.into_iter().enumerate() {
            let generation = Generation::new(grammar, &prompt, &options.clone().budget(budget));
            let output =
                maskwright::generate(&mut model, generation, |_| ControlFlow::Continue(()))?;
            let is_valid = match mode {
                0 => holds_valid_json(&output.text, &validator),
                _ => {
                    serde_json::from_str(&output.text).is_ok_and(|value| validator.is_valid(&value))
                }
            };
            if budget && !is_valid {
                bar.suspend(|| println!("{}: not valid: {}", case.id, output.text));
            }
            let tally = &mut tallies[mode];
            tally.valid += usize::from(is_valid);
            tally.shaped += usize::from(output.budget_shaped);
            tally.tokens += output.tokens.len();
            tally.passes += output.forward_passes;
        }
        schemas += 1;
        bar.inc(1);
        if schemas == arguments.schemas.get() {
            break;
        }
    }
    bar.finish_and_clear();
    ensure!(schemas > 0, "no schema is short enough");
    let Arguments { model, max_tokens, .. } = arguments;
    println!("{model}, {schemas} schemas, max_tokens {max_tokens}, greedy");
    println!("{too_long} more were left out, because their shortest value does not fit\n");
    println!("| Constraint | Valid | Shaped by the budget | Tokens | Forward passes | Saved |");
    println!("| --- | --- | --- | --- | --- | --- |");
    let percent = |part: usize, whole: usize| format!("{:.1}%", 100.0 * part as f64 / whole as f64);
    for (name, tally) in ["None", "Masks", "Masks and budget"].into_iter().zip(tallies) {
        let Tally { valid, shaped, tokens, passes } = tally;
        let [valid, shaped] = [valid, shaped].map(|count| percent(count, schemas));
        let saved = percent(tokens - passes, tokens);
        println!("| {name} | {valid} | {shaped} | {tokens} | {passes} | {saved} |");
    }
    ensure!(tallies[2].valid == schemas, "an output under a budget was not valid");
    Ok(())
}
