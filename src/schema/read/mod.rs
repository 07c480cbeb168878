//! The front end: the text of a schema becomes a [`Term`].

mod arrays;
mod constant;
mod coverage;
mod draft;
mod evaluate;
mod format;
mod json;
mod keywords;
mod library;
mod misses;
mod objects;
mod reader;
mod resources;
mod scope;
#[cfg(test)]
mod tests;
mod unevaluated;

use self::json::Document;
use self::library::Library;
pub(crate) use self::misses::Misses;
use self::reader::Reader;
use super::term::{Name, Term, Terms};
use crate::error::{Result, Warning};
use crate::limits::Limits;
use crate::options::GrammarOptions;
use crate::work;

/// A schema in normal form.
pub(crate) struct Reading {
    pub terms: Terms,
    pub root: Term,
    pub warnings: Vec<Warning>,
    /// Empty unless it comes from [`read_with_places`].
    pub subschemas: Vec<Subschema>,
    /// The index of the root in `subschemas`.
    pub root_subschema: usize,
}

/// One schema within a document, for messages. The indexes may form cycles.
pub(crate) struct Subschema {
    pub pointer: String,
    pub term: Term,
    /// Each keyword that constrains something, labelled like `minimum 18` or `required`.
    pub keywords: Vec<(String, Term)>,
    pub properties: Vec<(Name, usize)>,
    /// The subschemas of `$ref` and `allOf`.
    pub in_place: Vec<usize>,
    /// The subschemas of `prefixItems`, `items` and `additionalItems`.
    pub items: Vec<usize>,
}

pub(crate) fn read(text: &str, options: &GrammarOptions) -> Result<Reading> {
    read_schema(text, options, false)
}

/// Like [`read`], and also says which part of the text each term comes from.
pub(crate) fn read_with_places(text: &str, options: &GrammarOptions) -> Result<Reading> {
    read_schema(text, options, true)
}

fn read_schema(text: &str, options: &GrammarOptions, places: bool) -> Result<Reading> {
    work::compile(&options.limits, || {
        let library = Library::new(text, &options.documents, &options.limits)?;
        Reader::new(&library, options, places).read_root()
    })
}

/// The term for exactly one JSON value.
pub(crate) fn constant(terms: &mut Terms, json: &str) -> Result<Term> {
    // The caller's limits have already bounded whatever wrote it.
    let limits = Limits { nesting: usize::MAX, ..Limits::default() };
    let document = Document::parse(json, "", 0, &limits)?;
    constant::any_of(terms, [document.root()])
}

/// Pays for copying or hashing `text`.
fn spend_on_text(text: &str) -> Result<()> {
    const BYTES_PER_UNIT: usize = 16;
    work::spend(1 + text.len() / BYTES_PER_UNIT)
}
