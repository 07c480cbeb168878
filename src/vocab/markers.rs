//! Finds the names of control tokens in a marker.

use super::{TokenId, Trie, Vocabulary};

/// A stretch of a marker.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Control(TokenId),
}

struct ControlNames(Trie);

impl Vocabulary {
    /// Splits `marker` into text and control tokens. Where several names match, the longest wins.
    pub(crate) fn pieces<'a>(&self, marker: &'a str) -> Vec<Piece<'a>> {
        let names = self.table(|vocabulary| {
            let named = vocabulary.controls().filter(|(_, name)| !name.is_empty());
            ControlNames(Trie::new(named.map(|(id, name)| (name.as_bytes(), id)).collect()))
        });
        let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
        while at < marker.len() {
            let Some((length, token)) = names.0.longest_prefix(&marker.as_bytes()[at..]) else {
                at += 1;
                continue;
            };
            if start < at {
                pieces.push(Piece::Text(&marker[start..at]));
            }
            pieces.push(Piece::Control(token));
            at += length;
            start = at;
        }
        if start < at {
            pieces.push(Piece::Text(&marker[start..]));
        }
        pieces
    }

    /// The name of `token`, if it is a control token.
    pub(crate) fn control_name(&self, token: TokenId) -> Option<&str> {
        let index = self.0.controls.binary_search_by_key(&token, |&(id, _)| id).ok()?;
        Some(&self.0.controls[index].1)
    }

    /// The control token of this name, or else the text token with these bytes.
    pub(crate) fn token_named(&self, name: &str) -> Option<TokenId> {
        if let [Piece::Control(token)] = self.pieces(name)[..] {
            return Some(token);
        }
        let (length, token) = self.trie().longest_prefix(name.as_bytes())?;
        (length == name.len()).then_some(token)
    }
}
