//! `maskwright check`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use maskwright::{Grammar, GrammarOptions, Token, Vocabulary};
use maskwright_cases::{Kind, Settings, Tokenizer};

use crate::Status;
use crate::grammar_text::GrammarText;
use crate::tools::ToolFlags;

#[derive(clap::Args)]
pub struct Arguments {
    /// Schemas or structural tags (.json, .yaml, inline JSON, FILE#/POINTER), regexes (.regex) or
    /// grammars (.gbnf, .lark)
    #[arg(required_unless_present = "tools", conflicts_with = "ToolFlags")]
    files: Vec<PathBuf>,
    /// The kind of grammar, where the extension does not say
    #[arg(long)]
    kind: Option<Kind>,
    /// Check a list of tools instead
    #[arg(long, value_name = "FILE", requires = "tool_format", conflicts_with_all = ["files", "kind"])]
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
    let vocabulary = match &arguments.tokenizer {
        Some(name) => Tokenizer::load(name, &[])?.vocabulary().clone(),
        None => single_bytes()?,
    };
    let mut worst = Status::Done;
    for file in arguments.files.iter().chain(&arguments.tools) {
        match arguments.check(file, &vocabulary) {
            Ok(origin) => writeln!(io::stdout(), "{origin}: ok")?,
            Err((status, error)) => {
                eprintln!("error: {}", maskwright_cases::describe(&error));
                worst = worst.max(status);
            }
        }
    }
    Ok(worst)
}

impl Arguments {
    /// The name of a grammar that compiles, or else the status for its error.
    fn check(&self, file: &Path, vocabulary: &Vocabulary) -> Result<String, (Status, Error)> {
        let text = match self.tools {
            Some(_) => GrammarText::read(file, Kind::JsonSchema),
            None => GrammarText::open(file, self.kind),
        };
        let text = text.map_err(|error| (Status::Error, error))?;
        let options = self.settings.apply(GrammarOptions::new().lenient(self.tools.is_some()));
        let grammar = match self.tools {
            Some(_) => self.tool_flags.build(&text, &self.settings, &text.with_documents(&options)),
            None => text.build(&options),
        };
        let first_mask = |grammar| first_mask(&grammar, vocabulary).map_err(|e| text.explain(e));
        grammar.and_then(first_mask).map_err(|error| (Status::Failed, error))?;
        Ok(text.origin)
    }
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
