//! The flags of `generate` that make a grammar.

use std::path::PathBuf;

use anyhow::Result;
use maskwright::{Grammar, GrammarOptions};
use maskwright_cases::Kind;

use crate::grammar_text::GrammarText;

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Grammar (at most one; with none, any text)")]
pub struct GrammarFlags {
    /// A JSON Schema that the output satisfies: a .json or .yaml file, FILE#/POINTER, or inline JSON
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// A regex that the whole output matches
    #[arg(long, allow_hyphen_values = true)]
    regex: Option<String>,
    /// A file that holds such a regex
    #[arg(long, value_name = "FILE")]
    regex_file: Option<PathBuf>,
    /// A .gbnf or .lark grammar, or a structural tag in a .json file
    #[arg(long, value_name = "FILE")]
    grammar: Option<PathBuf>,
    /// A list of tools, which the model is shown and may call
    #[arg(long, value_name = "FILE")]
    pub tools: Option<PathBuf>,
    /// One of the texts that the output may be; give it once for each
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    choice: Vec<String>,
    /// Any JSON object
    #[arg(long)]
    json: bool,
    /// Any JSON value
    #[arg(long)]
    json_value: bool,
}

impl GrammarFlags {
    pub fn build(&self, options: &GrammarOptions) -> Result<Grammar> {
        if let Some(file) = &self.schema {
            GrammarText::open(file, Some(Kind::JsonSchema))?.build(options)
        } else if let Some(file) = &self.regex_file {
            GrammarText::read(file, Kind::Regex)?.build(options)
        } else if let Some(file) = &self.grammar {
            GrammarText::open(file, None)?.build(options)
        } else if let Some(text) = self.regex.clone() {
            GrammarText::new("--regex", Kind::Regex, text).build(options)
        } else if !self.choice.is_empty() {
            Ok(Grammar::from_choices_with(&self.choice, options)?)
        } else if self.json {
            Ok(Grammar::any_json_object(options)?)
        } else if self.json_value {
            Ok(Grammar::any_json(options)?)
        } else {
            // Free text needs a mask too, against control tokens, padding and broken UTF-8.
            Ok(Grammar::from_regex("(?s).*")?)
        }
    }
}
