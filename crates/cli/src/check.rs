//! `maskwright check`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use maskwright::{Grammar, GrammarOptions, Token, Vocabulary};
use maskwright_cases::{Kind, Settings, Tokenizer};

use crate::Status;
use crate::grammar_text::{GrammarText, kind_of};
use crate::tools::ToolFlags;

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON Schema or structural tag (.json), a regex (.regex) or a grammar (.gbnf, .lark)
    #[arg(required_unless_present = "tools", conflicts_with = "ToolFlags")]
    file: Option<PathBuf>,
    /// The kind of grammar, where the extension does not say
    #[arg(long)]
    kind: Option<Kind>,
    /// Check a list of tools instead
    #[arg(long, value_name = "FILE", requires = "tool_format", conflicts_with_all = ["file", "kind"])]
    tools: Option<PathBuf>,
    /// The tokenizer, as for `test`, for a grammar that names tokens
    #[arg(long, value_name = "NAME_OR_FILE")]
    tokenizer: Option<String>,
    #[command(flatten)]
    tool_flags: ToolFlags,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { file, kind, tools, tokenizer, tool_flags, settings } = arguments;
    let file = file.as_ref().or(tools.as_ref()).context("there is no file to check")?;
    let kind = (kind.or(tools.as_ref().map(|_| Kind::JsonSchema)))
        .map_or_else(|| kind_of(file), Ok)
        .map_err(|error| anyhow!("{error}: give its --kind"))?;
    let (text, options) = (GrammarText::read(file, kind)?, settings.apply(GrammarOptions::new()));
    let vocabulary = match tokenizer {
        Some(name) => Tokenizer::load(name, &[])?.vocabulary().clone(),
        None => single_bytes()?,
    };
    let grammar = match tools {
        Some(_) => tool_flags.build(&text, settings, &options),
        None => text.build(&options),
    };
    let checked =
        grammar.and_then(|grammar| first_mask(&grammar, &vocabulary).map_err(|e| text.explain(e)));
    if let Err(error) = checked {
        eprintln!("error: {error}");
        return Ok(Status::Failed);
    }
    writeln!(io::stdout(), "{}: ok", file.display())?;
    Ok(Status::Done)
}

/// Unless a grammar names tokens, whether it compiles does not depend on the tokenizer.
fn single_bytes() -> Result<Vocabulary> {
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    Ok(Vocabulary::new(bytes.chain([Token::Control("<eos>".into())]), &[256])?)
}

fn first_mask(grammar: &Grammar, vocabulary: &Vocabulary) -> Result<()> {
    grammar.compile(vocabulary)?.matcher().mask()?;
    Ok(())
}
