//! A vocabulary, and a way to split texts into its tokens.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use maskwright::{Token, TokenId, Vocabulary};
use tiktoken_rs::CoreBPE;

/// How Llama 3 and Qwen cut a text into words before merging. A file of ranks has no such rule.
const WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// tiktoken panics when one word outgrows its regex engine's stack, so it gets texts in parts.
const PART_BYTES: usize = 1 << 16;

/// Splits texts into tokens whose bytes spell them exactly. It is also its vocabulary's encoder.
pub struct Tokenizer {
    vocabulary: Vocabulary,
    encoder: Arc<Encoder>,
    /// The names that stand for control tokens in a text.
    controls: Vec<(String, TokenId)>,
    /// What [`with_controls`](Self::with_controls) has made, since a vocabulary is slow to build.
    variants: Mutex<HashMap<Vec<String>, Arc<Tokenizer>>>,
}

struct Encoder {
    merges: CoreBPE,
    has_token: [bool; 256],
}

impl Encoder {
    fn encode(&self, mut text: &str) -> Option<Vec<TokenId>> {
        if !text.bytes().all(|byte| self.has_token[usize::from(byte)]) {
            return None;
        }
        let mut tokens = Vec::new();
        while !text.is_empty() {
            let end = (0..=PART_BYTES.min(text.len())).rfind(|&end| text.is_char_boundary(end))?;
            tokens.extend(self.merges.encode_ordinary(&text[..end]));
            text = &text[end..];
        }
        Some(tokens)
    }
}

impl Tokenizer {
    /// The name of the built-in tokenizer to use when the user names none.
    pub const DEFAULT: &str = "o200k";

    /// `o200k`, `cl100k`, a tokenizer's file, or a model's folder or name on the hub. It has its own
    /// end-of-sequence ids if `eos_ids` is empty.
    pub fn load(name: &str, eos_ids: &[TokenId]) -> Result<Self> {
        let file = match name {
            "o200k" => return Self::built_in(tiktoken_rs::o200k_base()?, eos_ids),
            "cl100k" => return Self::built_in(tiktoken_rs::cl100k_base()?, eos_ids),
            _ if Path::new(name).is_file() => name.into(),
            _ if Path::new(name).is_dir() => Path::new(name).join("tokenizer.json"),
            _ => download(name)?,
        };
        Self::new(Vocabulary::from_file(file, eos_ids)?)
    }

    fn built_in(merges: CoreBPE, eos_ids: &[TokenId]) -> Result<Self> {
        let id_of = |name| merges.encode_with_special_tokens(name)[0];
        let specials: Vec<_> = merges.special_tokens().into_iter().map(|s| (id_of(s), s)).collect();
        let last = specials.iter().map(|&(id, _)| id).max().unwrap_or_default();
        let tokens = (0..=last).map(|id| match specials.iter().find(|special| special.0 == id) {
            Some(&(_, name)) => Token::Control(name.into()),
            None => merges.decode_bytes(&[id]).map_or(Token::Unused, Token::Text),
        });
        let own = [id_of(tiktoken_rs::ENDOFTEXT)];
        let vocabulary = Vocabulary::new(tokens, if eos_ids.is_empty() { &own } else { eos_ids })?;
        if eos_ids.is_empty() {
            return Ok(Self::with_encoder(
                vocabulary,
                Encoder { merges, has_token: [true; 256] }.into(),
            ));
        }
        // A given id may be a text token, which the built-in merges would still produce.
        Self::new(vocabulary)
    }

    /// Merges bytes in the order of the ids. For Llama 3's ranks that is the model's own
    /// tokenisation; for other vocabularies it is one of the many that a mask has to allow.
    fn new(vocabulary: Vocabulary) -> Result<Self> {
        let ids = 0..vocabulary.size() as TokenId;
        let texts = ids.filter_map(|id| Some((vocabulary.text(id)?, id)));
        let mut has_token = [false; 256];
        for (text, _) in texts.clone() {
            has_token[usize::from(text[0])] |= text.len() == 1;
        }
        let ranks = texts.map(|(text, id)| (text.to_vec(), id)).collect();
        let merges = CoreBPE::new(ranks, Default::default(), WORDS)?;
        Ok(Self::with_encoder(vocabulary, Encoder { merges, has_token }.into()))
    }

    fn with_encoder(vocabulary: Vocabulary, encoder: Arc<Encoder>) -> Self {
        let shared = encoder.clone();
        vocabulary.set_encoder(move |text| shared.encode(text).unwrap_or_default());
        Tokenizer { vocabulary, encoder, controls: Vec::new(), variants: Mutex::default() }
    }

    /// The tokenizer in whose texts each of `names` is a control token, or `None` if there are no
    /// names. A text token with such a name becomes that token, and the others are added.
    pub fn with_controls(&self, names: &[String]) -> Result<Option<Arc<Self>>> {
        if names.is_empty() {
            return Ok(None);
        }
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = variants.get(names) {
            return Ok(Some(known.clone()));
        }
        let old = &self.vocabulary;
        let texts = (0..old.size() as TokenId).map(|id| old.text(id).map(<[u8]>::to_vec));
        let mut tokens = Vec::from_iter(texts.map(|text| text.map_or(Token::Unused, Token::Text)));
        for (id, name) in old.controls() {
            tokens[id as usize] = Token::Control(name.into());
        }
        let mut controls = Vec::new();
        for name in names {
            let has_name = |token: &Token| match token {
                Token::Text(text) => text == name.as_bytes(),
                Token::Control(known) => known == name,
                _ => false,
            };
            let id = tokens.iter().position(has_name).unwrap_or(tokens.len());
            tokens.resize(tokens.len().max(id + 1), Token::Unused);
            tokens[id] = Token::Control(name.clone());
            controls.push((name.clone(), id as TokenId));
        }
        let vocabulary = Vocabulary::from_tokens(tokens, old.eos_ids(), old.drops_leading_space())?;
        let made = Tokenizer { controls, ..Self::with_encoder(vocabulary, self.encoder.clone()) };
        Ok(Some(variants.entry(names.to_vec()).or_insert(Arc::new(made)).clone()))
    }

    /// The tokens.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The tokens of `text`, or `None` if it has a byte that is not a token.
    pub fn encode(&self, text: &str) -> Option<Vec<TokenId>> {
        let (mut tokens, mut rest) = (Vec::new(), text);
        loop {
            let found =
                self.controls.iter().filter_map(|(name, id)| Some((rest.find(name)?, name, id)));
            // Of two names that begin at one place, the longer counts.
            let Some((at, name, &id)) =
                found.min_by_key(|&(at, name, _)| (at, Reverse(name.len())))
            else {
                tokens.extend(self.encoder.encode(rest)?);
                return Some(tokens);
            };
            tokens.extend(self.encoder.encode(&rest[..at])?);
            tokens.push(id);
            rest = &rest[at + name.len()..];
        }
    }

    pub(crate) fn has_every_byte(&self) -> bool {
        self.encoder.has_token == [true; 256]
    }
}

#[cfg(feature = "hub")]
fn download(model: &str) -> Result<PathBuf> {
    Ok(maskwright_candle::ModelFiles::open(model)?.tokenizer()?)
}

#[cfg(not(feature = "hub"))]
fn download(model: &str) -> Result<PathBuf> {
    anyhow::bail!("there is no file or folder {model}, and this build cannot reach the hub")
}
