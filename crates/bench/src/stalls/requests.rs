//! Reads stalls.jsonl, whose cases each have one valid text, and options for its matcher.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use maskwright::BanList;
use maskwright_cases::{Case, Kind, Settings};
use serde::Deserialize;
use serde_json::value::RawValue;

pub struct Request {
    /// It accepts the one text.
    pub case: Case,
    pub max_tokens: Option<usize>,
    pub bans: Option<Banned>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Banned {
    #[serde(default)]
    pub strings: Vec<String>,
    #[serde(default)]
    regexes: Vec<String>,
    #[serde(default)]
    ignore_case: bool,
}

impl Banned {
    pub fn list(&self) -> BanList {
        let list = BanList::new().strings(&self.strings).ignore_case(self.ignore_case);
        self.regexes.iter().fold(list, BanList::regex)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    id: String,
    kind: Kind,
    grammar: Box<RawValue>,
    text: String,
    max_tokens: Option<usize>,
    bans: Option<Banned>,
    #[serde(default)]
    options: Settings,
}

pub fn read(path: &Path) -> Result<Vec<Request>> {
    let context = || format!("cannot read {}", path.display());
    let text = fs::read_to_string(path).with_context(context)?;
    let requests = serde_json::Deserializer::from_str(&text).into_iter().map(|line| {
        let Line { id, kind, grammar, text, max_tokens, bans, options } = line?;
        // A grammar is either a string or JSON.
        let grammar = serde_json::from_str(grammar.get()).unwrap_or_else(|_| grammar.to_string());
        let mut case = Case::new(id, kind, grammar, vec![text]);
        case.options = options;
        Ok(Request { case, max_tokens, bans })
    });
    requests.collect::<Result<_>>().with_context(context)
}
