//! Reads case files: one JSON object a line, plain or gzipped.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use flate2::read::MultiGzDecoder;
use maskwright::{Grammar, GrammarOptions, ToolFormat};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::grammar::{Kind, build_tools, clean, lark_imports, read_grammar};
use crate::settings::Settings;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A grammar, with texts that it must accept and reject.
#[derive(Debug)]
#[non_exhaustive]
pub struct Case {
    /// Its name.
    pub id: String,
    /// The grammar's language.
    pub kind: Kind,
    /// The grammar's text. A schema is exactly as the file spells it.
    pub grammar: String,
    /// Texts whose every token, and then end-of-sequence, must be allowed.
    pub accept: Vec<String>,
    /// Texts of which some token, or end-of-sequence, must not be.
    pub reject: Vec<String>,
    /// How to build the grammar.
    pub options: Settings,
    /// How the model writes its calls, for a list of tools.
    pub format: Option<ToolFormat>,
    /// Names that are control tokens, in the vocabulary and in the texts.
    pub controls: Vec<String>,
    /// The files that a Lark grammar imports, by their names as documents.
    imports: Vec<(String, String)>,
}

impl Case {
    /// A case with valid texts alone, and the default options.
    pub fn new(id: String, kind: Kind, grammar: String, accept: Vec<String>) -> Self {
        Case {
            id,
            kind,
            grammar,
            accept,
            reject: Vec::new(),
            options: Settings::default(),
            format: None,
            controls: Vec::new(),
            imports: Vec::new(),
        }
    }

    /// Its grammar. What `overrides` sets wins over its own options.
    pub fn build(&self, overrides: &Settings) -> Result<Grammar> {
        let options = overrides.apply(self.options.apply(GrammarOptions::new()));
        let options = self.imports.iter().fold(options, |it, (name, text)| it.document(name, text));
        if self.kind != Kind::Tools {
            return self.kind.build(&self.grammar, &options);
        }
        let order = overrides.key_order().or(self.options.key_order());
        build_tools(&self.grammar, self.format.as_ref(), order, &options)
    }
}

/// Unknown fields are refused, because a misspelt `reject` would pass while testing nothing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case, as one JSON object on one line")]
struct Line {
    id: String,
    kind: Kind,
    format: Option<String>,
    grammar: Option<Box<RawValue>>,
    grammar_file: Option<PathBuf>,
    #[serde(default)]
    accept: Vec<String>,
    #[serde(default)]
    reject: Vec<String>,
    options: Option<Settings>,
    #[serde(default)]
    controls: Vec<String>,
    #[serde(rename = "why")]
    _why: Option<IgnoredAny>,
}

/// The cases of a file, which must have at least one.
pub fn read_cases(path: &Path) -> Result<Vec<Case>> {
    let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = clean(&text);
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let cases = lines.map(|(number, line)| {
        read_case(line, path).with_context(|| format!("{}, line {number}", path.display()))
    });
    let cases = cases.collect::<Result<Vec<_>>>()?;
    ensure!(!cases.is_empty(), "{} has no cases", path.display());
    Ok(cases)
}

fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path)?;
    let mut text = String::new();
    if bytes.starts_with(&GZIP_MAGIC) {
        MultiGzDecoder::new(&*bytes).read_to_string(&mut text)?;
    } else {
        bytes.as_slice().read_to_string(&mut text)?;
    }
    Ok(text)
}

fn read_case(line: &str, file: &Path) -> Result<Case> {
    let is_object = line.trim_start().starts_with('{');
    ensure!(is_object, "expected a case, as one JSON object on one line");
    let Line { id, kind, format, grammar, grammar_file, accept, reject, options, controls, .. } =
        serde_json::from_str(line).map_err(|error| {
            anyhow!(error.to_string().replace(" at line 1 column", " at column"))
        })?;
    let home = grammar_file.as_ref().map_or(file.into(), |name| file.with_file_name(name));
    let grammar = match (grammar, grammar_file) {
        (Some(json), None) if kind.is_json() => json.get().to_owned(),
        (Some(json), None) => serde_json::from_str(json.get())
            .map_err(|_| anyhow!("`grammar` must be a string for this kind"))?,
        (None, Some(_)) => read_grammar(&home)?,
        _ => bail!("a case needs either `grammar` or `grammar_file`"),
    };
    ensure!(format.is_none() || kind == Kind::Tools, "only the kind `tools` has a `format`");
    let format = format.as_deref().map(ToolFormat::named).transpose()?;
    ensure!(!controls.iter().any(String::is_empty), "a name in `controls` is empty");
    let options = options.unwrap_or_default();
    let imports = match kind {
        Kind::Lark => lark_imports(&grammar, home.parent().unwrap_or(&home))?,
        _ => Vec::new(),
    };
    Ok(Case { id, kind, format, grammar, accept, reject, options, controls, imports })
}
