//! A parser's time for each token, beside a matcher's step for the same token.

use std::hint::black_box;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use maskwright::{
    CompiledGrammar, ErrorKind, Grammar, KeyOrder, Parser, TokenId, ToolFormat, Tools,
};
use maskwright_cases::{Case, Kind, Settings, Tokenizer, read_cases};
use serde_json::{Value, json};

use crate::clock::Clock;
use crate::statistics::Row;

/// Each token of a long argument keeps its least time of this many runs.
const RUNS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// Case files, plain or gzipped. The parser must agree with a matcher on every text, and with
    /// `serde_json` on every value. Without any, it reads long arguments
    cases: Vec<PathBuf>,
}

/// Adds the time of each step, up to the first token that is not allowed. Returns their number.
fn time_steps(
    compiled: &CompiledGrammar,
    tokens: &[TokenId],
    times: &mut Vec<Duration>,
) -> Result<usize> {
    let (mut matcher, mut clock) = (compiled.matcher(), Clock::new());
    let mut mask = vec![0; matcher.vocabulary().mask_words()];
    for (position, &token) in tokens.iter().enumerate() {
        let (is_taken, time) = clock.time(|| {
            matcher.fill_mask(black_box(&mut mask)).and_then(|()| matcher.accept_token(token))
        });
        if !is_taken? {
            return Ok(position);
        }
        times.push(time);
    }
    Ok(tokens.len())
}

/// Adds the time of each token, which includes freeing its events.
fn time_feeds(
    compiled: &CompiledGrammar,
    tokens: &[TokenId],
    times: &mut Vec<Duration>,
) -> Result<Parser> {
    let (mut parser, mut clock) = (compiled.parser()?, Clock::new());
    for &token in tokens {
        let (fed, time) =
            clock.time(|| parser.feed(&[token]).map(|events| drop(black_box(events))));
        fed?;
        times.push(time);
    }
    Ok(parser)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let tokenizer = Tokenizer::load(Tokenizer::DEFAULT, &[])?;
    tokenizer.vocabulary().prepare();
    if arguments.cases.is_empty() {
        return read_long_arguments(&tokenizer);
    }
    let (mut out, mut faults) = (io::stdout(), 0);
    for path in &arguments.cases {
        let mut replay = Replay::default();
        for case in read_cases(path)? {
            if let Err(error) = replay.add(&case, &tokenizer) {
                writeln!(out, "{}: {}", case.id, maskwright_cases::describe(&error))?;
                faults += 1;
            }
        }
        let Replay { steps, feeds, first_parsers, texts, values, left_out } = replay;
        let counts =
            format!("{texts} texts read, {values} values equal, {left_out} cases not compiled");
        writeln!(out, "{}: {counts}\n{}", path.display(), Row::heading("Time, µs"))?;
        writeln!(out, "{}", Row::of_times(&feeds).line("a parser's token"))?;
        writeln!(out, "{}", Row::of_times(&steps).line("a matcher's step"))?;
        writeln!(out, "{}", Row::of_times(&first_parsers).line("a grammar's first parser"))?;
    }
    ensure!(faults == 0, "{faults} cases were read wrongly");
    Ok(())
}

#[derive(Default)]
struct Replay {
    steps: Vec<Duration>,
    feeds: Vec<Duration>,
    first_parsers: Vec<Duration>,
    texts: usize,
    values: usize,
    left_out: usize,
}

impl Replay {
    fn add(&mut self, case: &Case, tokenizer: &Tokenizer) -> Result<()> {
        let own = tokenizer.with_controls(&case.controls)?;
        let tokenizer = own.as_deref().unwrap_or(tokenizer);
        let grammar = case.build(&Settings::default().with_key_order(KeyOrder::Any));
        let Ok(compiled) = grammar.and_then(|it| Ok(it.compile(tokenizer.vocabulary())?)) else {
            self.left_out += 1;
            return Ok(());
        };
        self.first_parsers.push(Clock::new().time(|| compiled.parser()).1);
        for text in case.accept.iter().chain(&case.reject) {
            let tokens = ended(tokenizer, text)?;
            let taken = time_steps(&compiled, &tokens, &mut self.steps)?;
            let mut parser = time_feeds(&compiled, &tokens[..taken], &mut self.feeds)?;
            if let Some(&token) = tokens.get(taken) {
                let is_refused =
                    parser.feed(&[token]).is_err_and(|it| it.kind() == ErrorKind::Refused);
                ensure!(is_refused, "the parser takes token {taken}, which the matcher refuses");
                continue;
            }
            parser.captures()?;
            let mut by_text = compiled.parser()?;
            by_text.feed_text(text).and_then(|_| by_text.finish()).context("as text")?;
            ensure!(
                by_text.json() == parser.json(),
                "the text and its tokens have different values"
            );
            self.texts += 1;
            if case.kind == Kind::JsonSchema {
                ensure!(
                    parser.value()? == Some(serde_json::from_str(text)?),
                    "{text} has another value"
                );
                self.values += 1;
            }
        }
        Ok(())
    }
}

/// The tokens of `text`, and end-of-sequence.
fn ended(tokenizer: &Tokenizer, text: &str) -> Result<Vec<TokenId>> {
    let mut tokens = tokenizer.encode(text).context("the text cannot be encoded")?;
    tokens.push(tokenizer.vocabulary().eos_ids()[0]);
    Ok(tokens)
}

/// Source code as one string, and a table with many small values, each of about `bytes`.
fn long_values(bytes: usize) -> [(&'static str, Value); 2] {
    let code = include_str!("statistics.rs").chars().cycle().take(bytes);
    let row =
        |id: usize| json!({"id": id, "name": format!("item {id}"), "tags": ["a", "b"], "ok": true});
    let rows = (0..bytes / row(bytes / 100).to_string().len()).map(row);
    [("code", Value::String(code.collect())), ("rows", rows.collect())]
}

/// For each of `count` tokens, its least time over the runs of `add_times`.
fn least_of_runs(
    count: usize,
    mut add_times: impl FnMut(&mut Vec<Duration>) -> Result<()>,
) -> Result<Row> {
    let mut all = Vec::with_capacity(RUNS * count);
    (0..RUNS).try_for_each(|_| add_times(&mut all))?;
    Ok(Row::of_times((0..count).filter_map(|token| all[token..].iter().step_by(count).min())))
}

fn read_long_arguments(tokenizer: &Tokenizer) -> Result<()> {
    let row = json!({"additionalProperties": false, "properties": {"id": {"type": "integer"},
        "name": {"type": "string"}, "tags": {"items": {"enum": ["a", "b"]}}, "ok": {"type": "boolean"}}});
    let schema = json!({"properties": {"code": {"type": "string"}, "rows": {"type": "array", "items": row}}});
    let tools = Tools::new(json!([{"name": "save", "parameters": schema}]).to_string());
    let turn = |format| Grammar::from_tools(&tools, &ToolFormat::named(format)?);
    let mut out = io::stdout();
    // The longer shows that the time is linear, and needs no matcher beside it.
    for (bytes, has_matcher) in [(100_000, true), (1_000_000, false)] {
        writeln!(out, "{}", Row::heading(&format!("{} KB, µs a token", bytes / 1000)))?;
        for (key, value) in long_values(bytes) {
            let (arguments, element) =
                (json!({key: value}), value.as_str().map_or(value.to_string(), String::from));
            let in_json = format!(
                "<tool_call>\n{{\"name\": \"save\", \"arguments\": {arguments}}}\n</tool_call>"
            );
            let in_xml = format!(
                "<tool_call>\n<function=save>\n<parameter={key}>\n{element}\n</parameter>\n</function>\n</tool_call>"
            );
            for (name, grammar, text) in [
                ("schema", Grammar::from_json_schema(&schema.to_string())?, arguments.to_string()),
                ("hermes", turn("hermes")?, in_json),
                ("qwen3-coder", turn("qwen3-coder")?, in_xml),
            ] {
                let (compiled, tokens) =
                    (grammar.compile(tokenizer.vocabulary())?, ended(tokenizer, &text)?);
                let feeds = least_of_runs(tokens.len(), |times| {
                    let value = time_feeds(&compiled, &tokens, times)?.value()?;
                    ensure!(value.as_ref() == Some(&arguments), "the value differs");
                    Ok(())
                })?;
                writeln!(out, "{}", feeds.line(&format!("{key}, {name}: parser")))?;
                if has_matcher {
                    let steps = least_of_runs(tokens.len(), |times| {
                        time_steps(&compiled, &tokens, times).map(drop)
                    })?;
                    writeln!(out, "{}", steps.line("    a matcher's step"))?;
                }
            }
        }
    }
    Ok(())
}
