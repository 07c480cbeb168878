//! `maskwright generate`.

mod flags;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use maskwright::{GrammarOptions, Matcher, Sampler, TokenId, TokenMask};
use maskwright_candle::{Message, Model, ModelFiles, Turn};
use maskwright_cases::{Kind, Settings};
use serde_json::Value;

use crate::Status;
use crate::grammar_text::GrammarText;
use crate::tools::ToolFlags;
use flags::{GrammarFlags, SamplerFlags};

/// Openly licensed, needs no account, and answers in seconds on a laptop's CPU.
const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// What to ask the model; `-` reads it from stdin
    prompt: String,
    /// A system message, in place of the chat template's own
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// A Llama, Qwen 2 or Qwen 3 model: its name on the hub, or its folder
    #[arg(long, short, value_name = "NAME_OR_DIR", default_value = DEFAULT_MODEL)]
    model: String,
    /// The end-of-sequence ids, in place of the model's own
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    eos: Vec<TokenId>,
    /// Finish the output within this many tokens
    #[arg(
        long,
        short = 'n',
        visible_alias = "n-predict",
        value_name = "N",
        default_value = "1024"
    )]
    max_tokens: NonZeroUsize,
    #[command(flatten)]
    grammar: GrammarFlags,
    #[command(flatten)]
    tool_flags: ToolFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    sampler: SamplerFlags,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    // Faults in the grammar and the flags show before any download.
    let options = arguments.settings.apply(GrammarOptions::new().closed_objects(true));
    let mut turn = Turn::default();
    let grammar = match &arguments.grammar.tools {
        Some(file) => {
            let list = GrammarText::read(file, Kind::JsonSchema)?;
            let grammar = arguments.tool_flags.build(&list, &arguments.settings, &options)?;
            (turn.tools, turn.reasons) = (entries(&list.text)?, arguments.tool_flags.reasons());
            grammar
        }
        None => arguments.grammar.build(&options)?,
    };
    let sampling = arguments.sampler.options();
    Sampler::new(&sampling, &[])?;
    let prompt = match arguments.prompt.as_str() {
        "-" => io::read_to_string(io::stdin())?,
        prompt => prompt.to_owned(),
    };

    let mut model = load_model(arguments)?;
    let system = arguments.system.as_deref().map(Message::system);
    let messages: Vec<_> = system.into_iter().chain([Message::user(&prompt)]).collect();
    let prompt = model.chat_prompt_with(&messages, &turn)?;
    let vocabulary = model.vocabulary();
    let matcher = grammar.compile(vocabulary)?.matcher();
    let matcher = matcher.drop_leading_space(vocabulary.drops_leading_space());
    let mut generation = Generation {
        matcher: with_budget(matcher, arguments.max_tokens.get())?,
        sampler: Sampler::new(&sampling, &prompt)?,
        model,
        model_time: Duration::ZERO,
        mask_time: Duration::ZERO,
        sampler_time: Duration::ZERO,
    };

    let end = generation.stream(&prompt, &mut io::stdout().lock())?;
    let Generation { matcher, model_time, mask_time, sampler_time, .. } = generation;
    let tokens = matcher.accepted_tokens() - usize::from(matcher.is_finished());
    eprintln!(
        "{} prompt tokens, {tokens} output tokens; model {model_time:.2?}, masks {mask_time:.2?}, \
         sampling {sampler_time:.2?}",
        prompt.len(),
    );
    if matcher.budget_shaped() {
        eprintln!("note: --max-tokens shaped the output, to make it finish in time");
    }
    match end {
        End::Complete => return Ok(Status::Done),
        End::Context => eprintln!("error: the output is cut short: the model's context is full"),
    }
    Ok(Status::CutShort)
}

/// The flag counts the output alone, and the matcher end-of-sequence too.
fn with_budget(matcher: Matcher, max_tokens: usize) -> Result<Matcher> {
    matcher.max_tokens(max_tokens.saturating_add(1)).map_err(|error| match error.needed_tokens() {
        Some(needed) => {
            anyhow!("--max-tokens is {max_tokens}, but a complete output needs {}", needed - 1)
        }
        None => error.into(),
    })
}

/// The entries of a list of tools, or of a request's.
fn entries(list: &str) -> Result<Vec<Value>> {
    let list: Value = serde_json::from_str(list)?;
    Ok(list.get("tools").unwrap_or(&list).as_array().cloned().unwrap_or_default())
}

fn load_model(arguments: &Arguments) -> Result<Model> {
    let style = ProgressStyle::with_template("downloading {wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let shown = bar.clone();
    let files = ModelFiles::open(&arguments.model)?.on_download(move |done, total| {
        shown.set_length(total);
        shown.set_position(done);
    });
    eprintln!("loading {}", arguments.model);
    let model = Model::load(&files, &arguments.eos);
    bar.finish_and_clear();
    Ok(model?)
}

enum End {
    Complete,
    Context,
}

struct Generation {
    model: Model,
    matcher: Matcher,
    sampler: Sampler,
    model_time: Duration,
    mask_time: Duration,
    sampler_time: Duration,
}

impl Generation {
    /// Writes the output as it comes, in whole characters, and then a line feed.
    fn stream(&mut self, prompt: &[TokenId], out: &mut impl Write) -> Result<End> {
        let vocabulary = self.model.vocabulary().clone();
        let mut mask = TokenMask::new(vocabulary.size());
        let (mut input, mut unwritten) = (prompt.to_vec(), Vec::new());
        let end = loop {
            let position = self.matcher.accepted_tokens();
            timed(&mut self.mask_time, || self.matcher.fill_mask(mask.words_mut()))?;
            if mask.allowed().all(|token| vocabulary.eos_ids().contains(&token)) {
                self.matcher.accept_token(vocabulary.eos_ids()[0])?;
                break End::Complete;
            } else if position > 0 && self.model.context_left() == 0 {
                break End::Context;
            }
            let token = self.step(&input, &mask)?;
            if self.matcher.is_finished() {
                break End::Complete;
            }
            // A control token that the grammar names is written by its name.
            let name = || Some(vocabulary.controls().find(|&(id, _)| id == token)?.1.as_bytes());
            let mut text = vocabulary.text(token).or_else(name).unwrap_or_default();
            if position == 0 && vocabulary.drops_leading_space() {
                text = text.strip_prefix(b" ").unwrap_or(text);
            }
            unwritten.extend(text);
            let whole = str::from_utf8(&unwritten).map_or_else(|e| e.valid_up_to(), str::len);
            out.write_all(unwritten.drain(..whole).as_slice())?;
            out.flush()?;
            input = vec![token];
        };
        writeln!(out)?;
        Ok(end)
    }

    fn step(&mut self, input: &[TokenId], mask: &TokenMask) -> Result<TokenId> {
        let logits = timed(&mut self.model_time, || self.model.forward(input))?;
        let token =
            timed(&mut self.sampler_time, || self.sampler.sample(&logits, Some(mask.words())))?;
        let accepted = timed(&mut self.mask_time, || self.matcher.accept_token(token))?;
        ensure!(accepted, "the matcher refused token {token}, which its mask allowed");
        self.sampler.accept(token);
        Ok(token)
    }
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = work();
    *total += began.elapsed();
    result
}
