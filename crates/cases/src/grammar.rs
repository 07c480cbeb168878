//! The kinds of grammar, and their files.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use maskwright::{Grammar, GrammarOptions, KeyOrder, ToolFormat, Tools};
use serde::Deserialize;
use serde_json::value::RawValue;

/// The language that a grammar is written in.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A JSON Schema.
    JsonSchema,
    /// A regex that the whole output matches.
    Regex,
    /// llama.cpp's GBNF.
    Gbnf,
    /// A Lark grammar.
    Lark,
    /// XGrammar's structural tag.
    StructuralTag,
    /// A list of tools. The commands take one with `--tools`.
    #[value(skip)]
    Tools,
}

impl Kind {
    /// The kind that a file's extension stands for.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Kind::JsonSchema),
            "regex" => Some(Kind::Regex),
            "gbnf" => Some(Kind::Gbnf),
            "lark" => Some(Kind::Lark),
            _ => None,
        }
    }

    /// Tells a structural tag from a schema, since both are `.json` files.
    pub fn of_json(text: &str) -> Self {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
        let begins =
            |key, start| fields.get(key).is_some_and(|value| value.get().starts_with(start));
        let is_tag = begins("type", "\"structural_tag\"")
            || begins("format", "{")
            || begins("structures", "[");
        if is_tag { Kind::StructuralTag } else { Kind::JsonSchema }
    }

    /// Builds a grammar of this kind. The library's errors come through as [`maskwright::Error`].
    pub fn build(self, text: &str, options: &GrammarOptions) -> Result<Grammar> {
        match self {
            Kind::JsonSchema => Ok(Grammar::from_json_schema_with(text, options)?),
            Kind::Regex => Ok(Grammar::from_regex_with(text, options)?),
            Kind::Gbnf => Ok(Grammar::from_gbnf_with(text, options)?),
            Kind::Lark => Ok(Grammar::from_lark_with(text, options)?),
            Kind::StructuralTag => Ok(Grammar::from_structural_tag_with(text, options)?),
            Kind::Tools => build_tools(text, None, None, options),
        }
    }

    pub(crate) fn is_json(self) -> bool {
        matches!(self, Kind::JsonSchema | Kind::StructuralTag | Kind::Tools)
    }
}

/// A turn in which these tools may be called, by default in the `hermes` format.
pub(crate) fn build_tools(
    list: &str,
    format: Option<&ToolFormat>,
    order: Option<KeyOrder>,
    options: &GrammarOptions,
) -> Result<Grammar> {
    let tools = Tools::new(list).argument_order(order.unwrap_or(KeyOrder::Any));
    let format = format.cloned().map_or_else(|| ToolFormat::named("hermes"), Ok)?;
    Ok(Grammar::from_tools_with(&tools, &format, options)?)
}

/// A grammar file's text, without what editors add: a byte order mark, carriage returns, and blank
/// lines and line ends before the end of the file. A regex also loses the blank lines before it.
pub fn read_grammar(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = clean(&text);
    let lines = Vec::from_iter(text.split('\n'));
    let has_text = |line: &&str| !line.trim().is_empty();
    let (Some(first), Some(last)) =
        (lines.iter().position(has_text), lines.iter().rposition(has_text))
    else {
        return Ok(text.trim_end_matches('\n').into());
    };
    let is_regex = Kind::of_file(path) == Some(Kind::Regex);
    Ok(lines[if is_regex { first } else { 0 }..=last].join("\n"))
}

/// The files that a Lark grammar in `folder` imports, each with its name as a document. A missing file
/// is left out: the library has some modules itself, and reports the others.
pub fn lark_imports(grammar: &str, folder: &Path) -> Result<Vec<(String, String)>> {
    let (mut found, mut pending) = (Vec::<(String, String)>::new(), modules(grammar, ""));
    while let Some(name) = pending.pop() {
        if folder.join(&name).is_file() && found.iter().all(|(known, _)| *known != name) {
            let text = read_grammar(&folder.join(&name))?;
            pending.extend(modules(&text, &name));
            found.push((name, text));
        }
    }
    Ok(found)
}

/// The files that the `%import`s of the file `importer` name. A leading dot is its own folder.
fn modules(grammar: &str, importer: &str) -> Vec<String> {
    let own_folder = &importer[..importer.rfind('/').map_or(0, |slash| slash + 1)];
    let file = |statement: &str| {
        let statement = statement.trim_start();
        let rest =
            statement.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c));
        let path = &statement[..statement.len() - rest.len()];
        let has_list = rest.trim_start_matches([' ', '\t']).starts_with('(');
        let module = if has_list { path } else { path.rsplit_once('.')?.0 };
        let folder = if module.starts_with('.') { own_folder } else { "" };
        Some(format!("{folder}{}.lark", module.trim_start_matches('.').replace('.', "/")))
    };
    grammar.split("%import").skip(1).filter_map(file).collect()
}

/// `text` without a byte order mark, and with a line feed at the end of each line.
pub(crate) fn clean(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n")
}
