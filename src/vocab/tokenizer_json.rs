//! Reads Hugging Face's `tokenizer.json`.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::decoder::{Decoder, Normaliser};
use super::listing::Listing;
use super::{Token, TokenId, Vocabulary, fault};
use crate::error::Result;
use crate::support::json_text::without_bom;

#[derive(Deserialize)]
#[serde(expecting = "a tokenizer")]
struct File {
    model: Model,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    decoder: Value,
    #[serde(default)]
    normalizer: Value,
}

#[derive(Deserialize)]
#[serde(expecting = "a model with a `vocab`")]
struct Model {
    vocab: ModelVocab,
    unk_token: Option<String>,
    unk_id: Option<TokenId>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "`vocab` is neither tokens with ids nor a list of tokens with scores"
)]
enum ModelVocab {
    WithIds(HashMap<String, TokenId>),
    WithScores(Vec<(String, IgnoredAny)>),
}

#[derive(Deserialize)]
#[serde(expecting = "an added token")]
struct AddedToken {
    id: TokenId,
    content: String,
    #[serde(default)]
    special: bool,
    /// Files that `tokenizers` 1.0 wrote have this flag too.
    #[serde(default)]
    control: bool,
    #[serde(default)]
    normalized: bool,
}

impl Vocabulary {
    /// A vocabulary from the text of a Hugging Face `tokenizer.json`: byte-level BPE, SentencePiece
    /// style with or without byte fallback, or Unigram.
    ///
    /// Special tokens and the unknown token become control tokens; other added tokens are text.
    ///
    /// # Errors
    ///
    /// [`Vocabulary`](crate::ErrorKind::Vocabulary) if the text is not a valid `tokenizer.json`, or if
    /// its decoder does not give each token fixed bytes, as WordPiece's does not. It also fails as
    /// [`new`](Self::new) does.
    ///
    /// ```
    /// let text = r#"{
    ///     "model": {"vocab": {"a": 0, "Ġa": 1}},
    ///     "added_tokens": [{"id": 2, "content": "<eos>", "special": true}],
    ///     "decoder": {"type": "ByteLevel"}
    /// }"#;
    /// let vocabulary = maskwright::Vocabulary::from_tokenizer_json(text, &[2])?;
    /// assert_eq!(vocabulary.text(1), Some(&b" a"[..]));
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn from_tokenizer_json(text: &str, eos_ids: &[TokenId]) -> Result<Self> {
        read(text)?.finish(eos_ids)
    }
}

pub(super) fn read(text: &str) -> Result<Listing> {
    let File { model, added_tokens, decoder, normalizer } = serde_json::from_str(without_bom(text))
        .map_err(|error| fault(format!("not a valid tokenizer.json: {error}")).caused_by(error))?;
    let decoder = Decoder::new(&decoder)?;
    let mut listing = Listing::default();
    listing.drops_leading_space = decoder.drops_leading_space;

    let pieces: Vec<(String, TokenId)> = match model.vocab {
        ModelVocab::WithIds(pieces) => pieces.into_iter().collect(),
        ModelVocab::WithScores(pieces) => {
            pieces.into_iter().map(|(piece, _)| piece).zip(0..).collect()
        }
    };
    for (piece, id) in pieces {
        let unknown = model.unk_id == Some(id) || model.unk_token.as_ref() == Some(&piece);
        let token =
            if unknown { Token::Control(piece) } else { Token::Text(decoder.decode(piece)) };
        listing.insert(id, token)?;
    }
    let normaliser = Normaliser::new(&normalizer)?;
    for AddedToken { id, content, special, control, normalized } in added_tokens {
        let entry = listing.entry(id)?;
        *entry = if special || control || matches!(entry, Token::Control(_)) {
            Token::Control(content)
        } else if normalized {
            Token::Text(decoder.decode(normaliser.normalise(content)))
        } else {
            Token::Text(decoder.decode(content))
        };
    }
    Ok(listing)
}
