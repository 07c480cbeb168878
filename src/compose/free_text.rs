//! The languages of texts that lack certain strings.

use std::collections::HashMap;

use regex_syntax::hir::Hir;

use crate::error::Result;
use crate::limits::Limits;
use crate::regular::{DEAD, Language, any_text};

/// The languages that one grammar has needed so far.
#[derive(Default)]
pub(super) struct FreeTexts(HashMap<Vec<String>, Language>);

impl FreeTexts {
    /// The texts that hold none of `strings`. Empty ones do not count.
    pub fn without(&mut self, mut strings: Vec<String>, limits: &Limits) -> Result<Language> {
        strings.retain(|string| !string.is_empty());
        strings.sort_unstable();
        strings.dedup();
        if strings.is_empty() {
            return Ok(Language::any());
        }
        if let Some(known) = self.0.get(&strings) {
            return Ok(known.clone());
        }
        let one =
            Hir::alternation(strings.iter().map(|text| Hir::literal(text.as_bytes())).collect());
        let holding =
            Language::from_hir(&Hir::concat(vec![any_text(0), one, any_text(0)]), limits)?;
        let others = holding.complement(limits)?;
        // A search for strings has no bounds on length of its own, so the rest is in one piece.
        let language = others.into_iter().next().unwrap_or_else(Language::none);
        Ok(self.0.entry(strings).or_insert(language).clone())
    }
}

/// Whether every text of `free` is still one with `suffix` appended.
pub(super) fn takes_anywhere(free: &Language, suffix: &str) -> bool {
    let table = free.table();
    let mut states: Vec<_> = (0..table.states() as u32).collect();
    suffix.chars().all(|c| {
        let class = table.alphabet.class(c);
        states.iter_mut().for_each(|state| *state = table.target(*state, class));
        states.sort_unstable();
        states.dedup();
        !states.contains(&DEAD)
    })
}

/// The texts of `free` that end with `suffix`.
pub(super) fn ending_with(free: &Language, suffix: &str, limits: &Limits) -> Result<Language> {
    let ending = Hir::concat(vec![any_text(0), Hir::literal(suffix.as_bytes())]);
    Language::from_hir(&ending, limits)?.intersect(free, limits)
}
