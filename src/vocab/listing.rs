//! Tokens as a file lists them: by id, in any order, with gaps.

use super::{Token, TokenId, Vocabulary, fault};
use crate::error::Result;

/// A file names its own ids, so one short line could otherwise ask for gigabytes.
pub(super) const MAX_IDS: TokenId = 1 << 22;

/// What a loader has read so far.
#[derive(Default)]
pub(super) struct Listing {
    tokens: Vec<Token>,
    pub(super) drops_leading_space: bool,
    /// The end-of-sequence ids that the file itself names.
    pub(super) eos_ids: Vec<TokenId>,
}

impl Listing {
    /// The entry for `id`, which is [`Token::Unused`] until it is written.
    pub(super) fn entry(&mut self, id: TokenId) -> Result<&mut Token> {
        if id >= MAX_IDS {
            return Err(fault(format!("id {id} is too large: ids must be below {MAX_IDS}")));
        }
        if self.size() <= id {
            self.tokens.resize(id as usize + 1, Token::Unused);
        }
        Ok(&mut self.tokens[id as usize])
    }

    /// Lists a token under an id that must still be free.
    pub(super) fn insert(&mut self, id: TokenId, token: Token) -> Result<()> {
        match std::mem::replace(self.entry(id)?, token) {
            Token::Unused => Ok(()),
            _ => Err(fault(format!("two tokens have id {id}"))),
        }
    }

    pub(super) fn size(&self) -> TokenId {
        self.tokens.len() as TokenId
    }

    /// The control token of this name, or else the text token that spells it.
    pub(super) fn find(&self, name: &str) -> Option<TokenId> {
        let position = |wanted: Token| self.tokens.iter().position(|token| *token == wanted);
        let id =
            position(Token::Control(name.into())).or_else(|| position(Token::Text(name.into())));
        id.map(|id| id as TokenId)
    }

    pub(super) fn finish(self, eos_ids: &[TokenId]) -> Result<Vocabulary> {
        Vocabulary::from_tokens(self.tokens, eos_ids, self.drops_leading_space)
    }
}
