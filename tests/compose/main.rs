//! Combinators, structural tags, argument styles and tool calls.

mod combinators;
#[path = "../common/mod.rs"]
mod common;
mod controls;
mod masks;
mod styles;
mod tags;
mod tool_lists;
mod tools;

use maskwright::{Grammar, Token, TokenId, Vocabulary};
use serde_json::{Value, json};

const EOS: TokenId = 256;

/// Every byte, end-of-sequence, then `controls`, then `words`.
fn vocabulary(controls: &[&str], words: &[&str]) -> Vocabulary {
    let bytes = (0..=255).map(|byte| Token::Text(vec![byte]));
    let controls = ["<eos>"].iter().chain(controls).map(|&name| Token::Control(name.into()));
    let words = words.iter().map(|&word| Token::Text(word.into()));
    Vocabulary::new(bytes.chain(controls).chain(words), &[EOS]).unwrap()
}

/// The longest token at each point. A control token's name is that token, unless a `¦` splits it.
fn tokens(vocabulary: &Vocabulary, text: &str) -> Vec<TokenId> {
    let texts = (0..vocabulary.size() as TokenId).filter_map(|id| Some((id, vocabulary.text(id)?)));
    let all: Vec<_> =
        texts.chain(vocabulary.controls().map(|(id, name)| (id, name.as_bytes()))).collect();
    let mut found = Vec::new();
    for mut rest in text.split('¦').map(str::as_bytes) {
        while let Some((id, text)) =
            all.iter().filter(|(_, text)| rest.starts_with(text)).max_by_key(|(_, text)| text.len())
        {
            found.push(*id);
            rest = &rest[text.len()..];
        }
    }
    found
}

/// Checks both lists of texts, and that the masks agree with the steps on the way.
#[track_caller]
fn check_with(grammar: &Grammar, vocabulary: &Vocabulary, accept: &[&str], reject: &[&str]) {
    let compiled = grammar.compile(vocabulary).unwrap();
    let labelled =
        accept.iter().map(|text| (text, true)).chain(reject.iter().map(|text| (text, false)));
    for (text, expected) in labelled {
        let mut matcher = compiled.matcher();
        let is_accepted = tokens(vocabulary, text).into_iter().chain([EOS]).all(|token| {
            let is_allowed = matcher.mask().unwrap().allows(token);
            assert_eq!(
                matcher.accept_token(token).unwrap(),
                is_allowed,
                "token {token} of {text:?}"
            );
            is_allowed
        });
        assert_eq!(is_accepted, expected, "{text:?}, after {} tokens", matcher.accepted_tokens());
    }
}

#[track_caller]
fn check(grammar: &Grammar, accept: &[&str], reject: &[&str]) {
    check_with(grammar, &vocabulary(&[], &[]), accept, reject);
}

#[track_caller]
fn tag(format: Value) -> Grammar {
    Grammar::from_structural_tag(&json!({"type": "structural_tag", "format": format}).to_string())
        .unwrap()
}

#[track_caller]
fn styled(style: &str, schema: Value) -> Grammar {
    tag(json!({"type": "json_schema", "style": style, "json_schema": schema, "any_order": true}))
}
