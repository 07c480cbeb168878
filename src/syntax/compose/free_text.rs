//! What the free text of a part must avoid, and which control tokens it takes.

use std::collections::HashMap;

use super::marker::Marker;
use super::part::FreeText;
use crate::automata::regular::Language;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::rules::{Atom, Search};
use crate::vocab::{TokenId, Vocabulary};

/// The languages that one grammar has needed so far.
#[derive(Default)]
pub(super) struct FreeTexts(HashMap<Vec<String>, Language>);

impl FreeTexts {
    /// The texts that hold none of `strings`. Empty ones do not count.
    pub fn without(&mut self, strings: Vec<String>, limits: &Limits) -> Result<Language> {
        if strings.is_empty() {
            return Ok(Language::any());
        }
        if let Some(known) = self.0.get(&strings) {
            return Ok(known.clone());
        }
        let avoided: Vec<_> = strings.iter().map(|text| Atom::chars(text)).collect();
        let language = Search::new(&avoided, Vec::new())?.language(&[], limits)?;
        Ok(self.0.entry(strings).or_insert(language).clone())
    }
}

impl FreeText {
    /// The search for what it leaves out, which includes `triggers` and the token `end`.
    pub fn search(
        &self,
        triggers: &[Vec<Atom>],
        end: Option<TokenId>,
        vocabulary: Option<&Vocabulary>,
    ) -> Result<Search> {
        let markers = self.excludes.iter().chain(&self.markers);
        let mut avoided = Vec::from_iter(markers.map(|text| Marker::new(text).atoms(vocabulary)));
        // An excluded name is left out in both forms: as the token, and spelled in characters.
        avoided.extend(self.excludes.iter().map(|text| Atom::chars(text)));
        avoided.extend_from_slice(triggers);
        let Some(vocabulary) = vocabulary.filter(|_| self.takes_controls) else {
            avoided.retain(|atoms| Atom::text(atoms).is_some());
            return Ok(Search::new(&avoided, Vec::new())?.within(self.within.clone()));
        };
        // A server's parser reads the decoded text, and would find these inside a token's name.
        let texts = avoided.iter().filter_map(|atoms| Atom::text(atoms));
        let texts = Vec::from_iter(texts.filter(|text| !text.is_empty()));
        work::spend(vocabulary.controls().count() * (1 + texts.len()) / 4)?;
        let controls = vocabulary.controls().filter(|&(id, name)| {
            let is_end = end == Some(id) || vocabulary.eos_ids().contains(&id);
            !is_end && !texts.iter().any(|text| name.contains(text))
        });
        Search::new(&avoided, controls.map(|(id, _)| id).collect())
    }
}
