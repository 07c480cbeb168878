//! The documents of `extract`: whole files, or the rows of JSON Lines, CSV and JSON arrays.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::value::{RawValue, to_raw_value};
use walkdir::WalkDir;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputFlags {
    /// Read every file as JSON Lines
    #[arg(long)]
    jsonl: bool,
    /// Read every file as CSV with a header
    #[arg(long, conflicts_with = "jsonl")]
    csv: bool,
    /// The key or column that holds the document [default: text]
    #[arg(long, value_name = "KEY")]
    field: Option<String>,
    /// The key or column that is copied to the output as `id` [default: id, where there is one]
    #[arg(long, value_name = "KEY")]
    id: Option<String>,
}

pub struct Input {
    /// The file, and after a colon the line, or the position in an array.
    pub name: String,
    /// As it is spelled, so that no long number is rounded.
    pub id: Option<Box<RawValue>>,
    pub text: Result<String>,
}

impl Input {
    fn new(name: impl Into<String>, text: Result<String>) -> Self {
        Input { name: name.into(), id: None, text }
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

impl InputFlags {
    /// A file that cannot be read counts as one bad input. `output` is never one of a folder's.
    pub fn read(&self, paths: &[PathBuf], output: Option<&Path>) -> Vec<Input> {
        let (output, mut inputs) = (output.and_then(|it| it.canonicalize().ok()), Vec::new());
        for path in paths {
            if !path.is_dir() {
                inputs.extend(self.read_file(path));
                continue;
            }
            let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().min_depth(1);
            let is_shown = |name: &[u8]| !name.starts_with(b".");
            for entry in
                entries.into_iter().filter_entry(|it| is_shown(it.file_name().as_encoded_bytes()))
            {
                match entry {
                    Ok(entry) if !entry.file_type().is_file() => {}
                    Ok(entry) if output.is_some() && entry.path().canonicalize().ok() == output => {
                    }
                    Ok(entry) => inputs.extend(self.read_file(entry.path())),
                    Err(error) => {
                        let name = error.path().unwrap_or(path).display().to_string();
                        inputs.push(Input::new(name, Err(error.into())));
                    }
                }
            }
        }
        inputs
    }

    fn field(&self) -> &str {
        self.field.as_deref().unwrap_or("text")
    }

    fn read_file(&self, path: &Path) -> Vec<Input> {
        let name = path.display().to_string();
        let bytes = match read_bytes(path).context("cannot read the file") {
            Ok(bytes) => bytes,
            Err(error) => return vec![Input::new(name, Err(error))],
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let rows = match extension.to_str().unwrap_or_default() {
            _ if self.jsonl => Ok(Some(self.lines(&name, bytes))),
            _ if self.csv => self.table(&name, bytes),
            "jsonl" | "ndjson" => Ok(Some(self.lines(&name, bytes))),
            "csv" | "tsv" => self.table(&name, bytes),
            "json" => self.array(&name, bytes),
            _ => Ok(None),
        };
        let text = match rows {
            Ok(Some(rows)) => return rows,
            Err(error) => Err(error),
            Ok(None) => {
                for (flag, _) in [("--field", &self.field), ("--id", &self.id)]
                    .iter()
                    .filter(|it| it.1.is_some())
                {
                    eprintln!("warning: {name} is one document, so {flag} has no effect on it");
                }
                String::from_utf8(bytes.into()).context("the file is not UTF-8")
            }
        };
        vec![Input::new(name, text)]
    }

    fn lines(&self, name: &str, bytes: &[u8]) -> Vec<Input> {
        let lines = (1..).zip(bytes.split(|&byte| byte == b'\n'));
        let inputs =
            lines.filter(|(_, line)| !line.trim_ascii().is_empty()).map(|(number, line)| {
                let name = format!("{name}:{number}");
                match serde_json::from_slice(line).context("the line is not JSON") {
                    Ok(row) => self.json_row(name, row),
                    Err(error) => Input::new(name, Err(error)),
                }
            });
        inputs.collect()
    }

    /// `None` if the file is no array of documents, and no flag says that it should be.
    fn array(&self, name: &str, bytes: &[u8]) -> Result<Option<Vec<Input>>> {
        let is_wanted = self.field.is_some() || self.id.is_some();
        let rows = match serde_json::from_slice::<Vec<&RawValue>>(bytes) {
            Err(error) if is_wanted => return Err(error).context("the file is not a JSON array"),
            rows => (1..).zip(rows.unwrap_or_default()),
        };
        let rows = Vec::from_iter(rows.map(|(at, row)| self.json_row(format!("{name}:{at}"), row)));
        Ok((is_wanted || rows.iter().any(|row| row.text.is_ok())).then_some(rows))
    }

    fn json_row(&self, name: String, row: &RawValue) -> Input {
        let members: HashMap<String, &RawValue> =
            serde_json::from_str(row.get()).unwrap_or_default();
        let (field, id) = (self.field(), members.get(self.id.as_deref().unwrap_or("id")));
        let text = match &self.id {
            Some(key) if id.is_none() => Err(anyhow!("the row has no {key:?}")),
            _ => serde_json::from_str(members.get(field).unwrap_or(&row).get()).map_err(|_| {
                anyhow!("the row is neither a string nor an object with the string {field:?}")
            }),
        };
        // Line breaks stand only between JSON's tokens, and the output has one line for each row.
        let id = id.and_then(|id| RawValue::from_string(id.get().replace(['\r', '\n'], "")).ok());
        Input { name, id, text }
    }

    /// `None` if the file lacks the default column, and no flag says that it should have rows.
    fn table(&self, name: &str, bytes: &[u8]) -> Result<Option<Vec<Input>>> {
        // Spreadsheets in many countries save CSV with semicolons.
        let header =
            bytes.trim_ascii_start().split(|&byte| byte == b'\n').next().unwrap_or_default();
        let count = |delimiter: &u8| header.iter().filter(|&byte| byte == delimiter).count();
        let usual = if name.to_ascii_lowercase().ends_with(".tsv") { b'\t' } else { b',' };
        let delimiter = [b';', b'\t', usual].into_iter().max_by_key(count).unwrap_or(usual);
        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(bytes);
        let columns = reader.headers().context("the header is not UTF-8")?.clone();
        let column = |key: &str| columns.iter().position(|column| column.trim() == key);
        let lacks =
            |key: &str| format!("there is no column {key:?} among {:?}", Vec::from_iter(&columns));
        let id = column(self.id.as_deref().unwrap_or("id"));
        if let (Some(key), None) = (&self.id, id) {
            bail!(lacks(key));
        }
        let Some(text) = column(self.field()) else {
            if self.csv || self.field.is_some() || self.id.is_some() {
                bail!(lacks(self.field()));
            }
            eprintln!(
                "warning: {name} is one document, since {}; see --field",
                lacks(self.field())
            );
            return Ok(None);
        };
        let (mut inputs, mut line, mut counted) = (Vec::new(), 1, 0);
        for row in reader.byte_records() {
            let row = row?;
            // A row's position is before the line ends that lead up to it.
            let start = row.position().map_or(counted, |position| position.byte() as usize);
            let start = start + bytes[start..].iter().take_while(|it| b"\r\n".contains(it)).count();
            line += bytes[counted..start].iter().filter(|&&byte| byte == b'\n').count();
            counted = start;
            if row.iter().all(|cell| cell.trim_ascii().is_empty()) {
                continue;
            }
            let text = match (row.len(), columns.len()) {
                (cells, wanted) if cells == wanted => {
                    String::from_utf8(row[text].into()).context("the cell is not UTF-8")
                }
                (cells, wanted) => {
                    Err(anyhow!("the row has {cells} cells, and the header {wanted}"))
                }
            };
            let id = id.and_then(|id| to_raw_value(&String::from_utf8_lossy(row.get(id)?)).ok());
            inputs.push(Input { name: format!("{name}:{line}"), id, text });
        }
        Ok(Some(inputs))
    }
}
