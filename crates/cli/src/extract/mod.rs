//! `maskwright extract`.

mod inputs;
mod records;
mod single;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use clap::parser::ValueSource;
use indicatif::{ProgressBar, ProgressStyle};
use maskwright::{
    Classification, ClassifyOptions, ExtractOptions, Extraction, GrammarOptions, Labels, Pattern,
};
use maskwright_cases::{Kind, Settings};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::Status;
use crate::grammar_text::GrammarText;
use crate::writer::{WriterFlags, model_options};
use inputs::{Input, InputFlags};
use records::{Columns, OutputFlags, Record, Sink};
use single::{Shape, Single};

/// The inputs of one call of the library, which is the most that an interrupt loses. Labels are
/// calibrated over theirs.
const LABELS_TOGETHER: usize = 128;
const VALUES_TOGETHER: usize = 8;

/// The flags that are not about a schema's fields.
const OTHER_SHAPES: [&str; 4] = ["regex", "regex_file", "quote", "choice"];
const JSON_FLAGS: &str =
    "key_order whitespace closed_objects escaped_constants plain_ascii nullable lenient";

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, mut_arg("temperature", |flag| flag.default_value("0")))]
#[command(group = clap::ArgGroup::new("shape").args(["schema", "regex", "regex_file", "choice"]))]
pub struct Arguments {
    /// The documents: files, folders, or `-` for stdin. JSON Lines, CSV and JSON arrays have one a row
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// What to ask about each document [default: to fill in the schema, or to choose]
    #[arg(long, short, value_name = "TEXT", required_unless_present_any = ["schema", "choice"])]
    prompt: Option<String>,
    /// A JSON Schema that each answer satisfies: a .json or .yaml file, FILE#/POINTER, or inline JSON
    #[arg(long, value_name = "FILE", required_unless_present_any = OTHER_SHAPES)]
    schema: Option<PathBuf>,
    /// A regex that each answer matches as a whole
    #[arg(long, allow_hyphen_values = true)]
    regex: Option<String>,
    /// A file that holds such a regex
    #[arg(long, value_name = "FILE")]
    regex_file: Option<PathBuf>,
    /// A label to choose from; give it once for each
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    #[arg(conflicts_with_all = ["quote", "max_tokens", "min_tokens", "draft_tokens"])]
    #[arg(conflicts_with_all = ["Settings", "SamplerFlags", "BanFlags"])]
    choice: Vec<String>,
    /// Choose each label as if its document were the only one
    #[arg(long, conflicts_with_all = ["schema", "regex", "regex_file", "quote"])]
    independent: bool,
    /// The answer is a span of its document; with a schema, each string of format `quote` is
    #[arg(long)]
    quote: bool,
    /// Hold the schema's free strings to whole words of the document, and give their offsets
    #[arg(long, conflicts_with_all = OTHER_SHAPES)]
    grounded: bool,
    /// Give the confidence of each field, or the probability of each label
    #[arg(long, conflicts_with_all = ["regex", "regex_file", "quote"])]
    confidence: bool,
    /// Leave out an optional field that is less sure than P [default: 0.03]
    #[arg(long, value_name = "P", conflicts_with_all = OTHER_SHAPES, value_parser = parse_probability)]
    min_confidence: Option<f64>,
    /// Let the model reason in up to N tokens before it fills in the schema
    #[arg(long, value_name = "N", conflicts_with_all = OTHER_SHAPES)]
    reasoning_tokens: Option<usize>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    writer: WriterFlags,
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=1.0).contains(it)).ok_or("expected a number from 0 to 1")
}

enum Task {
    Labels(Labels, ClassifyOptions),
    Fields { schema: String, grammar_options: GrammarOptions, options: ExtractOptions },
    Single(Single),
}

/// Whether the command line has the flag with this id.
fn is_given(id: &str) -> bool {
    let matches = crate::Command::command().get_matches();
    matches
        .subcommand()
        .is_some_and(|(_, it)| it.value_source(id) == Some(ValueSource::CommandLine))
}

/// The keys of a schema's values, or none if it may have others than its `properties`.
fn keys_of(schema: &Value) -> Vec<String> {
    let adds_keys =
        ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas"];
    let is_closed =
        schema.get("additionalProperties").map_or(!is_given("closed_objects"), |it| it == false);
    let is_plain = is_closed
        && schema["type"] == "object"
        && adds_keys.iter().all(|key| schema.get(key).is_none());
    let properties = schema["properties"].as_object().filter(|_| is_plain);
    properties.into_iter().flat_map(Map::keys).cloned().collect()
}

impl Arguments {
    fn warn_of_unused_flags(&self) {
        let json_flags = JSON_FLAGS.split(' ').filter(|_| self.schema.is_none());
        let has_no_regex = self.regex.is_none() && self.regex_file.is_none();
        let unused =
            json_flags.chain(["longest_match"]).chain(has_no_regex.then_some("regex_dialect"));
        for id in unused.filter(|id| is_given(id)) {
            eprintln!("warning: --{} has no effect on this kind of answer", id.replace('_', "-"));
        }
    }

    fn task(&self) -> Result<(Task, Columns)> {
        if let Some(file) = &self.schema {
            return self.schema_task(&GrammarText::open(file, Some(Kind::JsonSchema))?);
        }
        let (task, details) = if self.choice.is_empty() {
            let question = self.prompt.clone().unwrap_or_default();
            let single = Single { shape: self.regex_shape()?, question, quote: self.quote };
            let details = single.details();
            (Task::Single(single), details)
        } else {
            let options = ClassifyOptions::new().independent(self.independent);
            let options = self.prompt.iter().fold(options, ClassifyOptions::instruction);
            let details = ["confidence", "depends_on_batch"].into_iter();
            let details = details.chain(self.confidence.then_some("probabilities"));
            (Task::Labels(Labels::new(&self.choice)?, options), details.collect())
        };
        Ok((task, Columns { keys: Vec::new(), details }))
    }

    fn regex_shape(&self) -> Result<Shape> {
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

    fn schema_task(&self, schema: &GrammarText) -> Result<(Task, Columns)> {
        let options = self.settings.apply(model_options());
        // Each document binds the format anew.
        let any_quote = self.quote.then(|| options.clone().format("quote", "(?s).+"));
        schema.build(any_quote.as_ref().unwrap_or(&options))?;
        let (text, options, shown) =
            (schema.text.clone(), schema.with_documents(&options), schema.shown()?);
        let keys = keys_of(&serde_json::from_str(&shown)?);
        if self.quote {
            // A regex that cannot be read fails the build only if the schema has its format.
            ensure!(
                Kind::JsonSchema.build(&text, &options.clone().format("quote", "(")).is_err(),
                "--quote needs a string of format \"quote\" in the schema; --grounded holds all strings to the document"
            );
            let default =
                || format!("Describe the text above in JSON that follows this schema: {shown}");
            let question = self.prompt.clone().unwrap_or_else(default);
            let single = Single { shape: Shape::Schema { text, options }, question, quote: true };
            let details = single.details();
            return Ok((Task::Single(single), Columns { keys, details }));
        }
        let reasoning_tokens = self.reasoning_tokens.unwrap_or(0);
        let extract =
            ExtractOptions::new().grounded(self.grounded).reasoning_tokens(reasoning_tokens);
        let extract = self.prompt.iter().fold(extract, ExtractOptions::instruction);
        let extract = self.min_confidence.into_iter().fold(extract, ExtractOptions::min_confidence);
        let mut details = vec!["budget_shaped", "repetition_ended"];
        details.extend((self.confidence || self.grounded).then_some("fields"));
        details.extend((reasoning_tokens > 0).then_some("reasoning"));
        let task = Task::Fields { schema: text, grammar_options: options, options: extract };
        Ok((task, Columns { keys, details }))
    }

    fn label_record(&self, found: Classification) -> Result<Record> {
        let mut details = Map::new();
        details.insert("confidence".into(), found.confidence.into());
        details.insert("depends_on_batch".into(), found.depends_on_batch.into());
        if self.confidence {
            details.insert(
                "probabilities".into(),
                self.choice.iter().zip(found.probabilities).collect(),
            );
        }
        Ok(Record { value: Some(to_raw_value(&found.label)?), details, ..Record::default() })
    }

    fn fields_record(&self, found: Extraction<()>) -> Result<Record> {
        let mut details = Map::new();
        details.insert("budget_shaped".into(), found.budget_shaped.into());
        details.extend(found.repetition_ended.then(|| ("repetition_ended".into(), true.into())));
        let fields = found.fields.into_iter().map(|field| {
            let mut json = json!({"confidence": field.confidence, "is_steered": field.is_steered});
            if let Some(span) = field.span {
                (json["start"], json["end"]) = (span.start.into(), span.end.into());
            }
            (field.pointer, json)
        });
        if self.confidence || self.grounded {
            details.insert("fields".into(), fields.collect());
        }
        details.extend(found.reasoning.map(|text| ("reasoning".into(), text.into())));
        Ok(Record { value: Some(RawValue::from_string(found.json)?), details, ..Record::default() })
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    arguments.warn_of_unused_flags();
    let (task, columns) = arguments.task()?;
    let inputs = arguments.input.read(&arguments.files, arguments.output.output.as_deref());
    ensure!(!inputs.is_empty(), "the files hold no document");
    let (total, mut sink) = (inputs.len(), arguments.output.open(columns, &inputs)?);
    if sink.done < total {
        let mut writer = arguments.writer.load()?;
        match task {
            Task::Single(single) => answer_all(inputs, 1, &mut sink, |texts| {
                Ok(texts.iter().map(|text| single.answer(&mut writer, text)).collect())
            }),
            Task::Labels(labels, options) => {
                let mut extractor = writer.into_extractor();
                let together =
                    if arguments.independent { VALUES_TOGETHER } else { LABELS_TOGETHER };
                answer_all(inputs, together, &mut sink, |texts| {
                    let found = extractor.classify(&labels, texts, &options)?.into_iter();
                    Ok(found.map(|found| arguments.label_record(found?)).collect())
                })
            }
            Task::Fields { schema, grammar_options, options } => {
                let mut extractor = writer.into_extractor();
                answer_all(inputs, VALUES_TOGETHER, &mut sink, |texts| {
                    let found = extractor.extract_from_schema(
                        &schema,
                        &grammar_options,
                        texts,
                        &options,
                        |_| Ok(()),
                    )?;
                    Ok(found.into_iter().map(|found| arguments.fields_record(found?)).collect())
                })
            }
        }?;
    }
    eprintln!("{} of {total} extracted", total - sink.failed);
    Ok(if sink.failed == 0 { Status::Done } else { Status::Failed })
}

/// Writes a record for each input that lacks one. `answer` is given up to `together` documents.
fn answer_all(
    inputs: Vec<Input>,
    together: usize,
    sink: &mut Sink,
    mut answer: impl FnMut(&[&str]) -> Result<Vec<Result<Record>>>,
) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?;
    let bar = ProgressBar::new((inputs.len() - sink.done) as u64).with_style(style);
    bar.tick();
    let mut inputs = inputs.into_iter().skip(sink.done).peekable();
    while inputs.peek().is_some() {
        let group = Vec::from_iter(inputs.by_ref().take(together));
        let texts = Vec::from_iter(group.iter().filter_map(|input| input.text.as_deref().ok()));
        let mut answers = answer(&texts)?.into_iter();
        for Input { name, id, text } in group {
            let answered = text.and_then(|_| answers.next().context("there is no answer")?);
            let record = answered.unwrap_or_else(|error| {
                let error = maskwright_cases::describe(&error);
                bar.suspend(|| eprintln!("error: {name}: {error}"));
                let details = Map::from_iter([("error".into(), error.into())]);
                Record { details, ..Record::default() }
            });
            bar.suspend(|| sink.write(&Record { input: name, id, ..record }))?;
            bar.inc(1);
        }
    }
    bar.finish_and_clear();
    Ok(())
}
