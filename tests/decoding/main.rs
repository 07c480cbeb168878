//! Budgets, forced tokens and drafts.

mod budget;
mod cfg;
#[path = "../common/mod.rs"]
mod common;
mod drafter;
mod drafts;
mod forced;
mod json;
mod near;
mod stops;
mod tags;

use maskwright::{Matcher, TokenId, Vocabulary};

fn text_of(vocabulary: &Vocabulary, tokens: &[TokenId]) -> Vec<u8> {
    tokens.iter().filter_map(|&token| vocabulary.text(token)).flatten().copied().collect()
}

/// For vocabularies in which token `b` is the byte `b`.
fn byte_tokens(text: &str) -> Vec<TokenId> {
    text.bytes().map(TokenId::from).collect()
}

#[track_caller]
fn feed(matcher: &mut Matcher, tokens: &[TokenId]) {
    for &token in tokens {
        assert!(matcher.accept_token(token).unwrap(), "token {token} is refused");
    }
}
