//! `maskwright check`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use maskwright::{Grammar, GrammarOptions, Token, Vocabulary};
use maskwright_cases::{Kind, Settings};

use crate::Status;
use crate::grammar_text::{GrammarText, kind_of};

#[derive(clap::Args)]
pub struct Arguments {
    /// A JSON Schema (.json), a regex (.regex) or a grammar (.gbnf, .lark)
    file: PathBuf,
    /// The kind of grammar, where the extension does not say
    #[arg(long)]
    kind: Option<Kind>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(Arguments { file, kind, settings }: &Arguments) -> Result<Status> {
    let kind = kind
        .map_or_else(|| kind_of(file), Ok)
        .map_err(|error| anyhow!("{error}: give its --kind"))?;
    let text = GrammarText::read(file, kind)?;
    let grammar = text.build(&settings.apply(GrammarOptions::new()));
    let checked = grammar.and_then(|grammar| first_mask(&grammar).map_err(|e| text.explain(e)));
    if let Err(error) = checked {
        eprintln!("error: {error}");
        return Ok(Status::Failed);
    }
    writeln!(io::stdout(), "{}: ok", file.display())?;
    Ok(Status::Done)
}

/// Whether a grammar compiles does not depend on the tokenizer, so the smallest one serves.
fn first_mask(grammar: &Grammar) -> Result<()> {
    let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
    let vocabulary = Vocabulary::new(bytes.chain([Token::Control("<eos>".into())]), &[256])?;
    grammar.compile(&vocabulary)?.matcher().mask()?;
    Ok(())
}
