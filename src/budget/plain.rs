//! The tokens of whole characters that a JSON string holds without escapes.

use crate::automata::regular::is_plain;
use crate::vocab::{TokenSet, Vocabulary, bits};

pub(super) struct PlainTokens {
    pub mask: Vec<u32>,
    /// Those of each number of characters.
    pub by_chars: Vec<TokenSet>,
}

impl PlainTokens {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let (mut mask, mut by_chars) = (vec![0; vocabulary.mask_words()], Vec::new());
        for (token, text) in vocabulary.texts() {
            let Ok(text) = std::str::from_utf8(text) else { continue };
            if text.bytes().all(is_plain) {
                let chars = text.chars().count();
                by_chars.resize(by_chars.len().max(chars), Vec::new());
                by_chars[chars - 1].push(token);
                bits::set(&mut mask, token);
            }
        }
        let by_chars = by_chars.iter().map(|tokens| TokenSet::new(tokens, vocabulary.size()));
        PlainTokens { by_chars: by_chars.collect(), mask }
    }
}
