//! The tokens that a grammar names.

use std::ops::RangeInclusive;

use crate::error::{Error, ErrorKind, Place, Result};
use crate::vocab::{TokenId, Vocabulary, bits};

/// Some tokens, named before the vocabulary is known.
#[derive(Clone, Debug)]
pub(crate) enum TokenName {
    /// The control token of this name. Failing that, the text token with these bytes, which the
    /// grammar then treats as a control token: it matches no text.
    Name(String),
    Ids(RangeInclusive<TokenId>),
}

/// The tokens that may stand at one place.
#[derive(Clone, Debug)]
pub(crate) struct NamedTokens {
    names: Vec<TokenName>,
    is_negated: bool,
    place: Option<Place>,
}

impl NamedTokens {
    /// These tokens. A stop id among them ends the text.
    pub fn of(names: impl IntoIterator<Item = TokenName>) -> Self {
        NamedTokens { names: names.into_iter().collect(), is_negated: false, place: None }
    }

    /// All text and control tokens but these and the stop ids.
    pub fn except(names: impl IntoIterator<Item = TokenName>) -> Self {
        NamedTokens { is_negated: true, ..Self::of(names) }
    }

    /// Where an error about these tokens lies.
    pub fn at(self, place: Place) -> Self {
        NamedTokens { place: Some(place), ..self }
    }

    /// How they are written where there is no vocabulary. Any other token is a letter or a digit,
    /// since every tokenizer has those.
    pub(crate) fn spellings(&self) -> Vec<String> {
        const MOST_OF_A_RANGE: usize = 256;
        let listed = self.names.iter().flat_map(|name| match name {
            TokenName::Name(name) => vec![name.clone()],
            TokenName::Ids(ids) => {
                ids.clone().take(MOST_OF_A_RANGE).map(|id| format!("<[{id}]>")).collect()
            }
        });
        let listed: Vec<_> = listed.collect();
        if !self.is_negated {
            return listed;
        }
        let others = ('0'..='z').filter(char::is_ascii_alphanumeric).map(String::from);
        others.filter(|text| !listed.contains(text)).collect()
    }

    /// The mask of the tokens. The text tokens that it takes as control tokens go to `reserved`.
    pub(crate) fn resolve(
        &self,
        vocabulary: &Vocabulary,
        reserved: &mut Vec<TokenId>,
    ) -> Result<Vec<u32>> {
        let mut mask = vec![0; vocabulary.mask_words()];
        for name in &self.names {
            match name {
                TokenName::Name(name) => {
                    bits::set_all(&mut mask, &self.named(name, vocabulary, reserved)?);
                }
                TokenName::Ids(ids) if *ids.end() as usize >= vocabulary.size() => {
                    let (id, size) = (ids.end(), vocabulary.size());
                    let cause = format!("token id {id} is past the vocabulary's {size} tokens");
                    return Err(self.fault(ErrorKind::Invalid, cause));
                }
                TokenName::Ids(ids) => ids.clone().for_each(|id| bits::set(&mut mask, id)),
            }
        }
        let flip = if self.is_negated { u32::MAX } else { 0 };
        let used = vocabulary.table(UsedIds::new);
        mask.iter_mut().zip(&used.0).for_each(|(word, used)| *word = (*word ^ flip) & used);
        if self.is_negated {
            bits::clear_all(&mut mask, vocabulary.eos_ids());
        }
        if bits::is_empty(&mask) {
            return Err(self.fault(ErrorKind::Unsatisfiable, "no token of the vocabulary fits"));
        }
        Ok(mask)
    }

    fn named(
        &self,
        name: &str,
        vocabulary: &Vocabulary,
        reserved: &mut Vec<TokenId>,
    ) -> Result<Vec<TokenId>> {
        let controls = vocabulary.controls().filter(|&(_, known)| known == name);
        let mut ids: Vec<_> = controls.map(|(id, _)| id).collect();
        if ids.is_empty() {
            let trie = vocabulary.trie();
            ids.extend(
                trie.find(name.as_bytes()).map_or(&[][..], |node| trie.tokens(trie.own(node))),
            );
            // Text cannot be written without the tokens of single bytes.
            reserved.extend(ids.iter().filter(|_| name.len() > 1));
        }
        if ids.is_empty() {
            let cause = format!("the vocabulary has no token {name}");
            return Err(self.fault(ErrorKind::Invalid, cause));
        }
        Ok(ids)
    }

    fn fault(&self, kind: ErrorKind, cause: impl Into<String>) -> Error {
        self.place.iter().cloned().fold(Error::new(kind, cause), Error::at)
    }
}

/// The mask of the ids that are text or control tokens.
struct UsedIds(Vec<u32>);

impl UsedIds {
    fn new(vocabulary: &Vocabulary) -> Self {
        let mut mask = vec![0; vocabulary.mask_words()];
        bits::set_all(&mut mask, vocabulary.trie().order());
        vocabulary.controls().for_each(|(id, _)| bits::set(&mut mask, id));
        UsedIds(mask)
    }
}
