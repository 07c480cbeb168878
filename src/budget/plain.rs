//! The tokens of whole characters that a JSON string holds without escapes.

use crate::mask::bits;
use crate::regular::is_plain;
use crate::vocab::{TokenId, Vocabulary};

pub(super) struct PlainTokens {
    pub mask: Vec<u32>,
    /// Those of each number of characters.
    pub by_chars: Vec<TokenSet>,
}

pub(super) enum TokenSet {
    Dense(Vec<u32>),
    Sparse(Vec<TokenId>),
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
        let set = |tokens: Vec<TokenId>| {
            if tokens.len() < mask.len() / 8 {
                return TokenSet::Sparse(tokens);
            }
            let mut words = vec![0; mask.len()];
            bits::set_all(&mut words, &tokens);
            TokenSet::Dense(words)
        };
        PlainTokens { by_chars: by_chars.into_iter().map(set).collect(), mask }
    }
}

impl TokenSet {
    /// The first answer for one of its tokens that `mask` has.
    pub fn find_map<T>(
        &self,
        mask: &[u32],
        mut ask: impl FnMut(TokenId) -> Option<T>,
    ) -> Option<T> {
        let if_allowed = |token| bits::get(mask, token).then(|| ask(token))?;
        match self {
            TokenSet::Sparse(tokens) => tokens.iter().copied().find_map(if_allowed),
            TokenSet::Dense(words) => {
                let first = words.iter().zip(mask).position(|(word, mask)| word & mask != 0)?;
                bits::ones(&words[first..])
                    .map(|token| token + 32 * first as u32)
                    .find_map(if_allowed)
            }
        }
    }

    pub fn add_to(&self, mask: &mut [u32]) {
        match self {
            TokenSet::Dense(words) => bits::unite(mask, words),
            TokenSet::Sparse(tokens) => bits::set_all(mask, tokens),
        }
    }
}
