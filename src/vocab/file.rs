//! Reads a tokenizer from disk, with the end-of-sequence ids that the files beside it name.

use std::fmt::Display;
use std::path::Path;
use std::{fs, io, slice};

use serde_json::Value;

use super::listing::Listing;
use super::{TokenId, Vocabulary, fault, tiktoken, tokenizer_json};
use crate::error::{Error, Result};
use crate::reading::without_bom;

/// Where a Hugging Face model names its end-of-sequence tokens.
const EOS_SETTINGS: [(&str, &str); 3] = [
    ("generation_config.json", "eos_token_id"),
    ("config.json", "eos_token_id"),
    ("tokenizer_config.json", "eos_token"),
];

impl Vocabulary {
    /// A vocabulary from a `tokenizer.json` or a file of tiktoken ranks, told apart by content.
    ///
    /// If `eos_ids` is empty, a `tokenizer.json` gets every end-of-sequence token that
    /// `generation_config.json`, `config.json` and `tokenizer_config.json` beside it name, and
    /// ranks get the id after their last. Ranks grow to hold the ids that are given.
    pub fn from_file(path: impl AsRef<Path>, eos_ids: &[TokenId]) -> Result<Self> {
        let path = path.as_ref();
        read(path, eos_ids).map_err(|error| in_file(path, error))
    }
}

fn read(path: &Path, eos_ids: &[TokenId]) -> Result<Vocabulary> {
    let bytes = fs::read(path).map_err(|error| fault(error.to_string()))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| fault("not UTF-8 text: expected a tokenizer.json or tiktoken ranks"))?;
    if without_bom(&text).trim_start().starts_with('{') {
        let listing = tokenizer_json::read(&text)?;
        let eos_ids = match eos_ids {
            [] => &configured_eos_ids(path, &listing)?,
            given => given,
        };
        return listing.finish(eos_ids);
    }
    let mut listing = tiktoken::read(&text)?;
    let eos_ids = if eos_ids.is_empty() { &[listing.size()] } else { eos_ids };
    eos_ids.iter().try_for_each(|&id| listing.entry(id).map(drop))?;
    listing.finish(eos_ids)
}

fn configured_eos_ids(tokenizer: &Path, listing: &Listing) -> Result<Vec<TokenId>> {
    let mut ids = Vec::new();
    for (name, key) in EOS_SETTINGS {
        let text = match fs::read_to_string(tokenizer.with_file_name(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.map_err(|error| in_file(name, error))?,
        };
        let config: Value =
            serde_json::from_str(without_bom(&text)).map_err(|error| in_file(name, error))?;
        let tokens = config[key].as_array().map_or(slice::from_ref(&config[key]), Vec::as_slice);
        for token in tokens.iter().filter(|token| !token.is_null()) {
            let id = match token.as_str().or(token["content"].as_str()) {
                Some(name) => listing.find(name),
                None => token.as_u64().and_then(|id| id.try_into().ok()),
            };
            ids.push(id.ok_or_else(|| in_file(name, format!("{key} {token} is not a token")))?);
        }
    }
    if ids.is_empty() {
        return Err(fault("no end-of-sequence id was given, and no config file beside it has one"));
    }
    Ok(ids)
}

fn in_file(path: impl AsRef<Path>, cause: impl Display) -> Error {
    fault(format!("{}: {cause}", path.as_ref().display()))
}
