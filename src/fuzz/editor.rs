//! Valid changes to a text of any grammar.
//!
//! A schema's texts and those of plain rules have an [`Outline`], and are edited part by part. Other
//! grammars, invalid texts, and texts for which every such edit fails go to `mutation`, which needs
//! nothing but the recogniser and is far slower.
//!
//! A result depends on the texts and the random choices alone. What is kept between calls only
//! saves reading.

use std::sync::Arc;

use super::json::{self, JsonEdit};
use super::leaves::Spelling;
use super::mutation::{self, Original};
use super::outline::{Outline, Outlines};
use super::rules::{Chart, Tables};
use super::shrink::Splice;
use super::typos::typo;
use super::writer::Writer;
use crate::support::chooser::Chooser;

const ATTEMPTS: usize = 48;
/// A crossover tries this often to copy a part, before it takes any edit.
const COPY_ATTEMPTS: usize = 12;

/// How the texts of a grammar are taken apart.
pub(super) enum Structure {
    /// With a comma and the whitespace that must follow it.
    Json(Vec<u8>),
    Rules(Tables),
    None,
}

/// What an editor keeps between calls, beside its writer's recogniser.
#[derive(Default)]
pub(super) struct Memory {
    chart: Chart,
    outlines: Outlines,
}

pub(super) struct Editor<'a> {
    pub writer: Writer<'a>,
    pub structure: &'a Structure,
    pub memory: &'a mut Memory,
}

impl<'a> Editor<'a> {
    pub fn rng(&mut self) -> &mut Chooser<'a> {
        &mut self.writer.proposal.rng
    }

    pub fn limit(&self) -> usize {
        self.writer.proposal.most_bytes
    }

    pub fn is_json(&self) -> bool {
        matches!(self.structure, Structure::Json(_))
    }

    /// The outline of a valid text that is within the limit, if the grammar has outlines.
    pub fn outline(&mut self, text: &[u8]) -> Option<Arc<Outline>> {
        let Memory { chart, outlines } = &mut *self.memory;
        match self.structure {
            _ if text.len() > self.writer.proposal.most_bytes => None,
            Structure::Json(_) => {
                outlines.get(text, || self.writer.accepts(text).then(|| json::outline(text)))
            }
            Structure::Rules(tables) => outlines.get(text, || chart.outline(tables, text)),
            Structure::None => None,
        }
    }

    /// A valid text near `text`, which may be invalid. If there is a `donor`, it gives a part.
    pub fn mutate(&mut self, text: &[u8], donor: Option<&[u8]>) -> Option<Vec<u8>> {
        if let Some(original) = self.outline(text) {
            let edited = match donor {
                None => self.edit(&original, None),
                Some(donor) => self.outline(donor).and_then(|it| self.edit(&original, Some(&it))),
            };
            if edited.is_some() {
                return edited;
            }
        }
        let donor = donor.map(|donor| Original::read(donor, &mut self.writer));
        mutation::mutate(&mut self.writer, text, donor.as_ref())?;
        Some(self.writer.text.clone())
    }

    /// A valid text that differs from `original` in one place.
    pub fn edit(&mut self, original: &Outline, donor: Option<&Outline>) -> Option<Vec<u8>> {
        (0..ATTEMPTS).find_map(|attempt| {
            let only_copies = donor.is_some() && attempt < COPY_ATTEMPTS;
            let edited = self.attempt(original, donor.unwrap_or(original), only_copies)?;
            (edited.len() <= self.limit() && *edited != *original.text).then_some(edited)
        })
    }

    fn attempt(
        &mut self,
        original: &Outline,
        donor: &Outline,
        only_copies: bool,
    ) -> Option<Vec<u8>> {
        match self.rng().below(16) {
            0 => return self.reuse_name(original, donor),
            1 if !only_copies => return self.tweak(original),
            _ => {}
        }
        let most = if self.rng().one_in(16) { 512 } else { 64 };
        let (spare, limit) = (self.rng().size(16, most), self.limit());
        match self.structure {
            Structure::Json(comma) => {
                JsonEdit { writer: &mut self.writer, original, comma }.any(
                    donor,
                    only_copies,
                    spare,
                )?;
                Some(self.writer.text.clone())
            }
            Structure::Rules(tables) => {
                tables.edit([original, donor], only_copies, (spare, limit), self.rng())
            }
            Structure::None => None,
        }
    }

    /// How a leaf is spelled, and what it holds.
    pub fn leaf(&self, outline: &Outline, leaf: usize) -> (Spelling, Vec<u8>) {
        let spelling = Spelling::of(outline.text_of(leaf), self.is_json());
        (spelling, spelling.content(outline.text_of(leaf)))
    }

    /// `original` with `text` in the place of one leaf, if that is valid and new.
    pub fn with_leaf(&mut self, original: &Outline, leaf: usize, text: &[u8]) -> Option<Vec<u8>> {
        let edited = match self.structure {
            _ if text == original.text_of(leaf) => return None,
            Structure::Json(comma) => {
                let mut edit = JsonEdit { writer: &mut self.writer, original, comma };
                edit.splice(original.parts[leaf].range(), &[text])?;
                self.writer.text.clone()
            }
            Structure::Rules(tables) => tables.with_leaf(original, leaf, text, self.rng())?,
            Structure::None => return None,
        };
        (edited.len() <= self.limit()).then_some(edited)
    }

    /// A leaf, or now and then a key of JSON.
    fn random_name(&mut self, outline: &Outline) -> Option<usize> {
        if self.is_json() && self.rng().one_in(6) {
            return json::random_key(outline, &mut self.writer);
        }
        outline.random_leaf(self.rng())
    }

    /// Makes a name or a value come twice, whatever kinds of part the two places are.
    fn reuse_name(&mut self, original: &Outline, donor: &Outline) -> Option<Vec<u8>> {
        let (source, leaf) = (self.random_name(donor)?, self.random_name(original)?);
        let (spelling, content) = (self.leaf(original, leaf).0, self.leaf(donor, source).1);
        self.with_leaf(original, leaf, &spelling.spell(&content))
    }

    fn tweak(&mut self, original: &Outline) -> Option<Vec<u8>> {
        let leaf = original.random_leaf(self.rng())?;
        let (spelling, content) = self.leaf(original, leaf);
        let tweaked = typo(str::from_utf8(&content).ok()?, false, self.rng());
        self.with_leaf(original, leaf, &spelling.spell(tweaked.as_bytes()))
    }

    /// Adds the ways to shorten `text` that only the grammar shows.
    pub fn reductions(&mut self, text: &[u8], out: &mut Vec<Splice>) {
        if let Structure::Rules(tables) = self.structure
            && let Some(outline) = self.outline(text)
        {
            tables.reductions(&outline, self.rng(), out);
        }
    }
}
