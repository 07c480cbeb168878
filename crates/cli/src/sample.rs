//! `maskwright sample`.

use std::fs;
use std::io::ErrorKind::BrokenPipe;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use maskwright::{GrammarOptions, TextGenerator};
use maskwright_cases::{Kind, Settings};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::Status;
use crate::grammar_text::GrammarText;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    grammar: GrammarFlags,
    /// How many texts to write
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    count: usize,
    /// Makes the texts repeatable [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Write near misses: invalid texts that are one small change away from valid ones
    #[arg(long)]
    invalid: bool,
    /// Write each text to a file of its own in this folder, as a fuzzer's seed corpus
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The most bytes in a text [default: 4096 more than the shortest has]
    #[arg(long, value_name = "N")]
    max_bytes: Option<usize>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct GrammarFlags {
    /// A JSON Schema: a .json or .yaml file, FILE#/POINTER, or inline JSON
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A regex that each whole text matches
    #[arg(long, allow_hyphen_values = true)]
    regex: Option<String>,
    /// A file that holds such a regex
    #[arg(long, value_name = "FILE")]
    regex_file: Option<PathBuf>,
    /// A .gbnf or .lark grammar, or a structural tag in a .json file
    #[arg(long, value_name = "FILE")]
    grammar: Option<PathBuf>,
}

impl GrammarFlags {
    fn read(&self) -> Result<GrammarText> {
        if let Some(file) = &self.schema {
            GrammarText::open(file, Some(Kind::JsonSchema))
        } else if let Some(file) = &self.regex_file {
            GrammarText::read(file, Kind::Regex)
        } else if let Some(file) = &self.grammar {
            GrammarText::open(file, None)
        } else {
            let text = self.regex.clone().context("there is no grammar")?;
            Ok(GrammarText::new("--regex", Kind::Regex, text))
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { grammar, count, seed, invalid, out, max_bytes, settings } = arguments;
    let text = grammar.read()?;
    let grammar = text.build(&settings.apply(GrammarOptions::new()))?;
    let generator = TextGenerator::new(&grammar).map_err(|error| text.explain(error.into()))?;
    let generator = max_bytes.iter().copied().fold(generator, TextGenerator::max_bytes);
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed.unwrap_or_else(rand::random));
    let mut next = || if *invalid { generator.near_miss(rng) } else { generator.sample(rng) };

    let Some(folder) = out else {
        return match print((0..*count).map(|_| next())) {
            // Taking the first few, as `head` does, is no failure.
            Err(error) if error.downcast_ref().map(io::Error::kind) != Some(BrokenPipe) => {
                Err(error)
            }
            _ => Ok(Status::Done),
        };
    };
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let stem = if *invalid { "invalid" } else { "valid" };
    let extension = if text.kind == Kind::JsonSchema { "json" } else { "txt" };
    // What the folder already holds stays.
    let names = (0u64..).map(|number| folder.join(format!("{stem}-{number:06}.{extension}")));
    for file in names.filter(|file| !file.exists()).take(*count) {
        fs::write(&file, next()?).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(Status::Done)
}

fn print(texts: impl Iterator<Item = maskwright::Result<String>>) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    for text in texts {
        writeln!(stdout, "{}", text?)?;
    }
    Ok(stdout.flush()?)
}
