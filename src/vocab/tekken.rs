//! Reads Mistral's `tekken.json`: control tokens first, and then as many ranks as fit.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::listing::Listing;
use super::{Token, TokenId, fault, tiktoken};
use crate::error::Result;

/// The first control tokens of a file that names none. Files up to version 7 are like that.
const USUAL_CONTROLS: &str = "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] \
    [TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] \
    [MIDDLE] [SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]";

#[derive(Deserialize)]
struct File {
    config: Config,
    vocab: Vec<Rank>,
    special_tokens: Option<Vec<Control>>,
}

#[derive(Deserialize)]
struct Config {
    default_vocab_size: TokenId,
    default_num_special_tokens: TokenId,
}

#[derive(Deserialize)]
struct Rank {
    rank: TokenId,
    token_bytes: String,
}

#[derive(Deserialize)]
struct Control {
    rank: TokenId,
    token_str: String,
}

/// Whether this JSON has its `vocab` at the top. A `tokenizer.json` has it inside its `model`.
pub(super) fn is_tekken(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Keys {
        model: Option<IgnoredAny>,
        vocab: Option<IgnoredAny>,
    }
    matches!(serde_json::from_str(text), Ok(Keys { model: None, vocab: Some(_) }))
}

pub(super) fn read(text: &str) -> Result<Listing> {
    let File { config, vocab, special_tokens } = serde_json::from_str(text)
        .map_err(|error| fault(format!("not a valid tekken.json: {error}")).caused_by(error))?;
    let controls = config.default_num_special_tokens;
    let mut listing = Listing::default();
    for Rank { rank, token_bytes } in vocab {
        let id = rank.saturating_add(controls);
        if id < config.default_vocab_size {
            let token = tiktoken::token(&token_bytes);
            listing.insert(id, token.map_err(|error| error.about(format!("rank {rank}")))?)?;
        }
    }
    let usual = (0..controls).zip(USUAL_CONTROLS.split(' '));
    let usual = usual.map(|(rank, name)| Control { rank, token_str: name.into() });
    for Control { rank, token_str } in special_tokens.unwrap_or_else(|| usual.collect()) {
        listing.insert(rank, Token::Control(token_str))?;
    }
    for id in 0..controls {
        if let unnamed @ Token::Unused = listing.entry(id)? {
            *unnamed = Token::Control(format!("<SPECIAL_{id}>"));
        }
    }
    listing.eos_ids.extend(listing.find("</s>"));
    Ok(listing)
}
