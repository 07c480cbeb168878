//! `maskwright extract`.

mod inputs;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use maskwright::{Grammar, GrammarOptions, Pattern, Quotes};
use maskwright_cases::{Kind, Settings};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Status;
use crate::grammar_text::GrammarText;
use crate::writer::{Writer, WriterFlags, model_options};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_arg("temperature", |flag| flag.default_value("0")))]
#[command(group = clap::ArgGroup::new("shape").args(["schema", "regex", "regex_file"]))]
pub struct Arguments {
    /// The documents; a .jsonl file has one a line, and `-` is stdin
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// What to ask about each document [default: to fill in the schema]
    #[arg(long, short, value_name = "TEXT", required_unless_present = "schema")]
    prompt: Option<String>,
    /// A JSON Schema that each answer satisfies: a .json or .yaml file, FILE#/POINTER, or inline JSON
    #[arg(long, value_name = "FILE", required_unless_present_any = ["regex", "regex_file", "quote"])]
    schema: Option<PathBuf>,
    /// A regex that each answer matches as a whole
    #[arg(long, allow_hyphen_values = true)]
    regex: Option<String>,
    /// A file that holds such a regex
    #[arg(long, value_name = "FILE")]
    regex_file: Option<PathBuf>,
    /// The answer is a span of its document; with a schema, each string of format `quote` is
    #[arg(long)]
    quote: bool,
    /// Read every file as JSON Lines
    #[arg(long)]
    jsonl: bool,
    /// The member that holds the document, in a line that is an object
    #[arg(long, value_name = "KEY", default_value = "text")]
    field: String,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writer: WriterFlags,
}

enum Shape {
    Schema { schema: Box<GrammarText>, options: GrammarOptions, grammar: Grammar },
    Regex { text: String, pattern: Pattern },
    AnySpan,
}

/// One line of output.
#[derive(Default, Serialize)]
struct Record {
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl Arguments {
    fn shape(&self) -> Result<Shape> {
        if let Some(file) = &self.schema {
            let options = self.settings.apply(model_options());
            let schema = Box::new(GrammarText::open(file, Some(Kind::JsonSchema))?);
            // Each document binds the format anew.
            let any_quote = self.quote.then(|| options.clone().format("quote", "(?s).+"));
            let grammar = schema.build(any_quote.as_ref().unwrap_or(&options))?;
            let options = schema.with_documents(&options);
            return Ok(Shape::Schema { schema, options, grammar });
        }
        let regex = match (&self.regex_file, self.regex.clone()) {
            (Some(file), _) => GrammarText::read(file, Kind::Regex)?,
            (None, Some(text)) => GrammarText::new("--regex", Kind::Regex, text),
            (None, None) => return Ok(Shape::AnySpan),
        };
        // This shows its warnings.
        let options = self.settings.apply(GrammarOptions::new());
        regex.build(&options)?;
        let pattern = Pattern::with_options(&regex.text, &options)
            .map_err(|error| regex.explain(error.into()))?;
        Ok(Shape::Regex { text: regex.text, pattern })
    }

    fn question(&self, shape: &Shape) -> Result<String> {
        Ok(match (&self.prompt, shape) {
            (None, Shape::Schema { schema, .. }) => {
                let schema = schema.shown()?;
                format!("Describe the text above in JSON that follows this schema: {schema}")
            }
            (prompt, _) => prompt.clone().unwrap_or_default(),
        })
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let shape = arguments.shape()?;
    let question = arguments.question(&shape)?;
    let read = |file: &PathBuf| inputs::read(file, arguments.jsonl, &arguments.field);
    let inputs: Vec<_> = arguments.files.iter().flat_map(read).collect();
    ensure!(!inputs.is_empty(), "the files hold no document");
    let mut job = Job { writer: arguments.writer.load()?, shape, question, quote: arguments.quote };

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?;
    let (total, mut failed) = (inputs.len(), 0);
    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.tick();
    for input in bar.wrap_iter(inputs.into_iter()) {
        let record = input.text.and_then(|text| job.answer(&text)).unwrap_or_else(|error| {
            failed += 1;
            let error = maskwright_cases::describe(&error);
            bar.suspend(|| eprintln!("error: {}: {error}", input.name));
            let details = Map::from_iter([("error".into(), error.into())]);
            Record { details, ..Record::default() }
        });
        let line = serde_json::to_string(&Record { input: input.name, ..record })?;
        bar.suspend(|| writeln!(io::stdout(), "{line}"))?;
    }
    bar.finish_and_clear();
    eprintln!("{} of {total} extracted", total - failed);
    Ok(if failed == 0 { Status::Done } else { Status::Failed })
}

struct Job {
    writer: Writer,
    shape: Shape,
    question: String,
    quote: bool,
}

impl Job {
    fn answer(&mut self, document: &str) -> Result<Record> {
        ensure!(!document.trim().is_empty(), "the document is empty");
        let quotes = match &self.shape {
            Shape::Regex { text, .. } if self.quote => Some(Quotes::matching(document, text)?),
            _ => self.quote.then(|| Quotes::new(document)).transpose()?,
        };
        let grammar = match (&self.shape, &quotes) {
            (Shape::Schema { schema, options, .. }, Some(quotes)) => {
                Grammar::from_json_schema_with(
                    &schema.text,
                    &options.clone().quote_format("quote", quotes),
                )?
            }
            (Shape::Schema { grammar, .. }, None) => grammar.clone(),
            (Shape::Regex { pattern, .. }, None) => pattern.grammar().clone(),
            (_, quotes) => quotes.as_ref().context("no grammar was given")?.grammar().clone(),
        };
        let shown = document.trim().replace("\r\n", "\n");
        let prompt = self.writer.prompt(&format!("{shown}\n\n{}", self.question))?;
        let output = self.writer.write(&grammar, &prompt, |_| ControlFlow::Continue(()))?;

        let mut details = Map::new();
        let value = if let Shape::Schema { .. } = self.shape {
            // Line breaks stand only between JSON's tokens. Parsing would round long numbers.
            RawValue::from_string(output.text.split(['\r', '\n']).map(str::trim).collect())?
        } else {
            if let Some(range) = quotes.and_then(|quotes| quotes.locate(&output.text)) {
                details.extend([
                    ("start".into(), range.start.into()),
                    ("end".into(), range.end.into()),
                ]);
            }
            serde_json::value::to_raw_value(&output.text)?
        };
        if let Shape::Regex { pattern, .. } = &self.shape {
            let groups = pattern.whole_match(&output.text).into_iter().flat_map(|m| m.groups);
            details.insert("groups".into(), groups.collect());
        }
        details.insert("budget_shaped".into(), output.budget_shaped.into());
        Ok(Record { input: String::new(), value: Some(value), details })
    }
}
