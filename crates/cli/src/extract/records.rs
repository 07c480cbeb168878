//! The output of `extract`, as JSON Lines or CSV, and going on with an output that was interrupted.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::inputs::Input;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Write to this new file, and not to stdout
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Go on after the inputs that the output file already has
    #[arg(long, requires = "output")]
    resume: bool,
    /// The output's format [default: csv for a .csv file, and otherwise jsonl]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

/// What is written for one input.
#[derive(Default, Serialize)]
pub struct Record {
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// What a resumed job reads of an earlier record.
#[derive(Deserialize)]
struct Earlier {
    input: String,
    id: Option<Box<RawValue>>,
    error: Option<String>,
}

/// The columns of CSV between `input,id` and `error`.
pub struct Columns {
    /// The value's keys. With none, the whole value is one column.
    pub keys: Vec<String>,
    pub details: Vec<&'static str>,
}

/// A spreadsheet would run a cell that begins like a formula, unless an apostrophe comes first.
fn text_cell(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// A string's text, nothing for `null`, and otherwise the JSON.
fn cell(json: &str) -> String {
    match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => text_cell(&text.unwrap_or_default()),
        Err(_) => json.into(),
    }
}

fn raw_cell(json: Option<&RawValue>) -> String {
    json.map(|json| cell(json.get())).unwrap_or_default()
}

impl Columns {
    fn header(&self) -> Vec<String> {
        let is_taken =
            |key: &str| ["input", "id", "error"].contains(&key) || self.details.contains(&key);
        let keys = self.keys.iter().map(|key| match is_taken(key) {
            true => format!("value.{key}"),
            false => text_cell(key),
        });
        let mut header = vec!["input".into(), "id".into()];
        header.extend(keys.chain(self.keys.is_empty().then(|| "value".into())));
        header.extend(self.details.iter().chain(&["error"]).map(|&name| name.into()));
        header
    }

    fn row(&self, record: &Record) -> Vec<String> {
        let mut row = vec![text_cell(&record.input), raw_cell(record.id.as_deref())];
        let value = record.value.as_deref();
        let members: HashMap<String, &RawValue> =
            value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default();
        row.extend(self.keys.iter().map(|key| raw_cell(members.get(key).copied())));
        row.extend(self.keys.is_empty().then(|| raw_cell(value)));
        let details = self.details.iter().chain(&["error"]).map(|&name| record.details.get(name));
        row.extend(details.map(|detail| cell(&detail.unwrap_or(&Value::Null).to_string())));
        row
    }
}

/// Where the records go.
pub struct Sink {
    file: Option<PathBuf>,
    /// `None` for JSON Lines.
    columns: Option<Columns>,
    /// The bytes of the file that are whole records.
    kept: u64,
    writer: Option<Box<dyn Write>>,
    /// How many inputs have a record, and how many of those are errors.
    pub done: usize,
    pub failed: usize,
}

impl OutputFlags {
    /// Reads what an earlier run has written. Nothing is changed before the first new record.
    pub fn open(&self, columns: Columns, inputs: &[Input]) -> Result<Sink> {
        let extension = self.output.as_deref().and_then(Path::extension);
        let is_csv = extension.is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        let columns = self.format.map_or(is_csv, |it| it == Format::Csv).then_some(columns);
        let file = self.output.clone();
        let mut sink = Sink { file, columns, kept: 0, writer: None, done: 0, failed: 0 };
        if let Some(path) = &self.output {
            let name = path.display();
            File::options()
                .append(true)
                .create(true)
                .open(path)
                .with_context(|| format!("cannot write {name}"))?;
            let bytes = if path.is_file() { fs::read(path)? } else { Vec::new() };
            ensure!(
                self.resume || bytes.is_empty(),
                "{name} exists: pass --resume to go on with it, or remove it"
            );
            sink.resume(&bytes, inputs).with_context(|| format!("cannot resume {name}"))?;
        }
        Ok(sink)
    }
}

fn csv_line(cells: &[String]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(writer.into_inner()?)
}

impl Sink {
    /// Records are in the inputs' order, so the earlier ones must be those of the first inputs.
    fn resume(&mut self, bytes: &[u8], inputs: &[Input]) -> Result<()> {
        let (mut kept, mut is_quoted) = (0, false);
        for (at, &byte) in bytes.iter().enumerate() {
            is_quoted ^= byte == b'"' && self.columns.is_some();
            kept = if byte == b'\n' && !is_quoted { at + 1 } else { kept };
        }
        let (whole, cut) = bytes.split_at(kept);
        // Each is the input's name and id as cells, and whether it failed.
        let mut earlier = Vec::new();
        if let Some(columns) = &self.columns {
            let header = csv_line(&columns.header())?;
            ensure!(
                whole.starts_with(&header) || header.starts_with(bytes),
                "it has other columns"
            );
            for row in csv::Reader::from_reader(whole).records() {
                let row = row?;
                earlier.push((
                    row[0].to_owned(),
                    row[1].to_owned(),
                    !row[row.len() - 1].is_empty(),
                ));
            }
        } else {
            let opening = br#"{"input":"#;
            ensure!(
                cut.starts_with(opening) || opening.starts_with(cut),
                "it does not end in a record"
            );
            for record in serde_json::Deserializer::from_slice(whole).into_iter() {
                let Earlier { input, id, error } = record?;
                earlier.push((text_cell(&input), raw_cell(id.as_deref()), error.is_some()));
            }
        }
        for (name, id, has_failed) in earlier {
            let is_next = |input: &Input| {
                text_cell(&input.name) == name && raw_cell(input.id.as_deref()) == id
            };
            self.done += 1;
            self.failed += usize::from(has_failed);
            let number = self.done;
            ensure!(
                inputs.get(number - 1).is_some_and(is_next),
                "its record {number}, for {name}, is not that of input {number}"
            );
        }
        self.kept = kept as u64;
        Ok(())
    }

    fn start(&self) -> Result<Box<dyn Write>> {
        let mut writer: Box<dyn Write> = match &self.file {
            None => Box::new(io::stdout()),
            Some(path) => {
                let file = File::options().append(true).open(path)?;
                if path.is_file() {
                    file.set_len(self.kept)?;
                }
                Box::new(file)
            }
        };
        if let Some(columns) = self.columns.as_ref().filter(|_| self.kept == 0) {
            writer.write_all(&csv_line(&columns.header())?)?;
        }
        Ok(writer)
    }

    /// Writes one record at once, so that an interrupt can cut only the last.
    pub fn write(&mut self, record: &Record) -> Result<()> {
        let line = match &self.columns {
            Some(columns) => csv_line(&columns.row(record))?,
            None => (serde_json::to_string(record)? + "\n").into_bytes(),
        };
        let writer = match self.writer.take() {
            Some(writer) => writer,
            None => self.start()?,
        };
        self.writer.insert(writer).write_all(&line)?;
        self.done += 1;
        self.failed += usize::from(record.details.contains_key("error"));
        Ok(())
    }
}
