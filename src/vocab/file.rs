//! Reads a tokenizer from disk, with the end-of-sequence ids that the files beside it name.

use std::io::{BufReader, Read};
use std::path::Path;
use std::{fs, io, slice};

use serde_json::Value;

use super::listing::Listing;
use super::{
    TokenId, Vocabulary, fault, gguf, sentencepiece, tekken, tiktoken, tokenizer_json, unreadable,
};
use crate::error::Result;
use crate::support::json_text::without_bom;

/// Where a Hugging Face model names its end-of-sequence tokens. The first place that has one wins,
/// as in transformers: a fine-tuned model often keeps its base model's id in `config.json`.
const EOS_SETTINGS: [(&str, &str); 4] = [
    ("generation_config.json", "/eos_token_id"),
    ("config.json", "/eos_token_id"),
    ("config.json", "/text_config/eos_token_id"),
    ("tokenizer_config.json", "/eos_token"),
];

/// Enough of a file to tell its kind.
const FIRST_BYTES: u64 = 256;

impl Vocabulary {
    /// A vocabulary from a `tokenizer.json`, a GGUF model, a SentencePiece `.model`, a
    /// `tekken.json` or a file of tiktoken ranks, told apart by content. Of a GGUF file, only the
    /// header is read.
    ///
    /// If `eos_ids` is empty, a GGUF file gives its own. Ranks get the id after their last, and
    /// grow to hold the ids that are given. The others get those of the first file beside them that
    /// names any: `generation_config.json`, `config.json`, `tokenizer_config.json`. Failing that,
    /// SentencePiece and Tekken files give their own.
    ///
    /// # Errors
    ///
    /// [`Vocabulary`](crate::ErrorKind::Vocabulary) if a file cannot be read or is malformed, or if no
    /// end-of-sequence id is found. The error begins with the path. The error of the file system or
    /// of the JSON parser is its [`source`](std::error::Error::source).
    ///
    /// ```no_run
    /// let vocabulary = maskwright::Vocabulary::from_file("model/tokenizer.json", &[])?;
    /// println!("{} tokens, ended by {:?}", vocabulary.size(), vocabulary.eos_ids());
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_file(path: impl AsRef<Path>, eos_ids: &[TokenId]) -> Result<Self> {
        let path = path.as_ref();
        read(path, eos_ids).map_err(|error| match error.place() {
            // The path goes before the whole message, which begins with the place if there is one.
            Some(_) => fault(format!("{}: {error}", path.display())).caused_by(error),
            None => error.about(path.display()),
        })
    }
}

fn read(path: &Path, eos_ids: &[TokenId]) -> Result<Vocabulary> {
    let mut file = BufReader::new(fs::File::open(path).map_err(unreadable)?);
    let mut bytes = Vec::new();
    // A foreign file may be gigabytes of weights, so its start decides whether to read on.
    file.by_ref().take(FIRST_BYTES).read_to_end(&mut bytes).map_err(unreadable)?;
    if let Some(header) = bytes.strip_prefix(gguf::MAGIC) {
        let listing = gguf::read(header.chain(file))?;
        let own = listing.eos_ids.clone();
        return listing.finish(if eos_ids.is_empty() { &own } else { eos_ids });
    }
    let foreign = || {
        fault(
            "not UTF-8 text, GGUF or SentencePiece: expected a tokenizer.json, a tekken.json, \
             tiktoken ranks, a .gguf file or a .model file",
        )
    };
    let is_binary = bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    if is_binary && bytes[0] != sentencepiece::FIRST_BYTE {
        return Err(foreign());
    }
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    let listing = if is_binary {
        sentencepiece::read(&bytes)?
    } else {
        let text = without_bom(str::from_utf8(&bytes).map_err(|_| foreign())?);
        if !text.trim_start().starts_with('{') {
            return read_ranks(text, eos_ids);
        }
        if tekken::is_tekken(text) { tekken::read(text)? } else { tokenizer_json::read(text)? }
    };
    let eos_ids = match eos_ids {
        [] => &configured_eos_ids(path, &listing)?,
        given => given,
    };
    listing.finish(eos_ids)
}

fn read_ranks(text: &str, eos_ids: &[TokenId]) -> Result<Vocabulary> {
    let mut listing = tiktoken::read(text)?;
    let eos_ids = if eos_ids.is_empty() { &[listing.size()] } else { eos_ids };
    for &id in eos_ids {
        listing.entry(id)?;
    }
    listing.finish(eos_ids)
}

fn configured_eos_ids(tokenizer: &Path, listing: &Listing) -> Result<Vec<TokenId>> {
    for (name, pointer) in EOS_SETTINGS {
        let text = match fs::read_to_string(tokenizer.with_file_name(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.map_err(|error| unreadable(error).about(name))?,
        };
        let config = serde_json::from_str::<Value>(without_bom(&text));
        let config = config.map_err(|error| unreadable(error).about(name))?;
        let Some(setting) = config.pointer(pointer) else { continue };
        let tokens = setting.as_array().map_or(slice::from_ref(setting), Vec::as_slice);
        let mut ids = Vec::new();
        for token in tokens.iter().filter(|token| !token.is_null()) {
            if let Some(id) = token.as_i64() {
                // An id that the tokenizer lacks is never allowed, so it cannot end a text.
                ids.extend(TokenId::try_from(id).ok().filter(|&id| id < listing.size()));
                continue;
            }
            let id = token.as_str().or(token["content"].as_str()).and_then(|it| listing.find(it));
            let key = &pointer[1..];
            ids.push(id.ok_or_else(|| fault(format!("{name}: {key} {token} is not a token")))?);
        }
        if !ids.is_empty() {
            return Ok(ids);
        }
    }
    if !listing.eos_ids.is_empty() {
        return Ok(listing.eos_ids.clone());
    }
    Err(fault("no end-of-sequence id was given, and no config file beside it names a token's id"))
}
