//! Reads the vocabulary in a GGUF file's header, and none of its weights.
//!
//! The header is a list of keys with typed values, in little-endian order. Each token gets the
//! bytes that llama.cpp writes for it.

use std::collections::HashMap;
use std::io::{self, Read};

use super::decoder::Decoder;
use super::listing::{Listing, MAX_IDS};
use super::{Token, TokenId, fault, sentencepiece};
use crate::error::{Error, Result};

pub(super) const MAGIC: &[u8] = b"GGUF";

/// The start of the keys that describe the tokenizer.
const PREFIX: &str = "tokenizer.ggml.";

/// Tokenizers of the kind `gpt2` whose tokens are spelled as SentencePiece's, by their key `pre`.
const SPELLED_AS_SENTENCEPIECE: [&str; 5] =
    ["domyn-small", "gemma4", "granite-embed-multi-311m", "mmbert", "sarvam-moe"];

/// A header has room for one id of each kind of end, and often lacks the one that ends a turn. So
/// these are known by name, as they are in llama.cpp.
const ENDS: [&str; 10] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end_of_text|>",
    "<|endoftext|>",
    "<end_of_turn>",
    "<turn|>",
    "<|tool_response>",
    "<|return|>",
    "<|call|>",
];

enum Value {
    /// The bits of a number or a Boolean.
    Number(u64),
    Text(Vec<u8>),
    List(Vec<Value>),
}

/// `file` stands just after the magic bytes.
pub(super) fn read(file: impl Read) -> Result<Listing> {
    let mut header = Header(file).tokenizer_keys()?;
    let name = |key: &str| match header.get(key) {
        Some(Value::Text(text)) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    };
    let kind = name("model");
    let decoder = match kind.as_str() {
        "gpt2" if !SPELLED_AS_SENTENCEPIECE.contains(&&*name("pre")) => Decoder::byte_level(),
        "gpt2" | "gemma4" | "llama" | "t5" => Decoder::metaspace(),
        "" | "none" | "no_vocab" => return Err(fault("this GGUF file has no tokenizer")),
        _ => {
            return Err(fault(format!(
                "{PREFIX}model is {kind:?}, but only gpt2, llama, t5 and gemma4 can be read"
            )));
        }
    };
    let mut list = |key: &str| match header.remove(key) {
        Some(Value::List(items)) => Ok(Some(items)),
        Some(_) => Err(fault(format!("{PREFIX}{key} is not a list"))),
        None => Ok(None),
    };
    let pieces = list("tokens")?.ok_or_else(|| fault(format!("{PREFIX}tokens is missing")))?;
    let types = list("token_type")?;

    let mut listing = Listing::default();
    for (id, piece) in (0..).zip(pieces) {
        let given_type = match &types {
            Some(types) => types.get(id as usize),
            None => Some(&Value::Number(sentencepiece::NORMAL)),
        };
        let (Value::Text(piece), Some(&Value::Number(kind))) = (piece, given_type) else {
            return Err(fault(format!("token {id} lacks its text or its type")));
        };
        let token = match String::from_utf8(piece) {
            // Unlike SentencePiece, llama.cpp writes these as they stand.
            Ok(piece) if kind == sentencepiece::USER_DEFINED => Token::Text(piece.into()),
            Ok(piece) => sentencepiece::token(piece, kind, &decoder)?,
            Err(bytes) => Token::Text(bytes.into_bytes()),
        };
        listing.insert(id, token)?;
    }

    let number = |key: &str| match header.get(key) {
        Some(&Value::Number(number)) => Some(number),
        _ => None,
    };
    listing.drops_leading_space = number("add_space_prefix").map_or(kind == "llama", |on| on != 0);
    let stated = ["eos_token_id", "eot_token_id", "eom_token_id"].into_iter().filter_map(number);
    let stated = stated.filter_map(|id| TokenId::try_from(id).ok());
    // In Harmony, which has `<|call|>`, `<|end|>` ends a message and not the turn.
    let is_harmony = ["<|call|>", "<|calls|>"].iter().any(|name| listing.find(name).is_some());
    let named = ENDS.into_iter().chain((!is_harmony).then_some("<|end|>"));
    let ends = stated.chain(named.filter_map(|name| listing.find(name)));
    listing.eos_ids = ends.filter(|&id| id < listing.size()).collect();
    Ok(listing)
}

struct Header<R>(R);

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => fault("the GGUF file is cut off inside its header"),
        _ => super::unreadable(error),
    }
}

impl<R: Read> Header<R> {
    /// The values whose keys begin with [`PREFIX`], under the rest of each key.
    fn tokenizer_keys(mut self) -> Result<HashMap<String, Value>> {
        let version = self.number(4)?;
        if !(2..=3).contains(&version) {
            let cause = "but only the little-endian versions 2 and 3 can be read";
            return Err(fault(format!("the GGUF version is {version}, {cause}")));
        }
        let (_tensors, keys) = (self.number(8)?, self.number(8)?);
        let mut values = HashMap::new();
        for _ in 0..keys {
            let key = String::from_utf8_lossy(&self.text()?).into_owned();
            let kind = self.number(4)?;
            let value = self.value(kind).map_err(|error| error.about(key.escape_debug()))?;
            values.extend(key.strip_prefix(PREFIX).map(|key| (key.to_owned(), value)));
        }
        Ok(values)
    }

    fn value(&mut self, kind: u64) -> Result<Value> {
        const ARRAY: u64 = 9;
        if kind != ARRAY {
            return self.scalar(kind);
        }
        let (kind, count) = (self.number(4)?, self.number(8)?);
        if count > MAX_IDS.into() {
            return Err(fault(format!("a list has {count} items, and the most is {MAX_IDS}")));
        }
        (0..count).map(|_| self.scalar(kind)).collect::<Result<_>>().map(Value::List)
    }

    fn scalar(&mut self, kind: u64) -> Result<Value> {
        let width = match kind {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            8 => return self.text().map(Value::Text),
            _ => return Err(fault(format!("a value has type {kind}, which cannot be read here"))),
        };
        self.number(width).map(Value::Number)
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.0.read_exact(&mut bytes[..width]).map_err(unreadable)?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn text(&mut self) -> Result<Vec<u8>> {
        // A damaged length would otherwise read all the weights into memory.
        const MOST_BYTES: u64 = 1 << 26;
        let length = self.number(8)?;
        if length > MOST_BYTES {
            return Err(fault(format!(
                "a string has {length} bytes, and the most is {MOST_BYTES}"
            )));
        }
        let mut text = vec![0; length as usize];
        self.0.read_exact(&mut text).map_err(unreadable)?;
        Ok(text)
    }
}
