//! The documents of `extract`: whole files, or the lines of JSON Lines.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

pub struct Input {
    /// The file, and after a colon the line.
    pub name: String,
    pub text: Result<String>,
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// A file that cannot be read counts as one bad input.
pub fn read(path: &Path, as_lines: bool, field: &str) -> Vec<Input> {
    let name = path.display().to_string();
    let bytes = match read_bytes(path).context("cannot read the file") {
        Ok(bytes) => bytes,
        Err(error) => return vec![Input { name, text: Err(error) }],
    };
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if !as_lines && extension != "jsonl" && extension != "ndjson" {
        let text = String::from_utf8(bytes.into()).context("the file is not UTF-8");
        return vec![Input { name, text }];
    }
    let lines = (1..).zip(bytes.split(|&byte| byte == b'\n'));
    lines
        .filter(|(_, line)| !line.trim_ascii().is_empty())
        .map(|(number, line)| Input {
            name: format!("{name}:{number}"),
            text: text_of(line, field),
        })
        .collect()
}

fn text_of(line: &[u8], field: &str) -> Result<String> {
    let value: Value = serde_json::from_slice(line).context("the line is not JSON")?;
    match value.get(field).unwrap_or(&value) {
        Value::String(text) => Ok(text.clone()),
        _ => bail!("the line is neither a string nor an object with the string {field:?}"),
    }
}
