//! The front end: the text of a schema becomes a [`Term`].
//!
//! Each keyword becomes one constraint, and a schema becomes the conjunction of its keywords. So
//! `{"type": "integer", "minimum": 1}` is `All[Types, Minimum]`. Drafts, references and lenient
//! repairs all end here: nothing after this module knows of them.

mod arrays;
mod constant;
mod coverage;
mod draft;
#[cfg(any(feature = "fuzz", test))]
mod evaluate;
mod format;
mod json;
mod keywords;
mod lenient;
mod library;
#[cfg(feature = "fuzz")]
mod misses;
mod objects;
mod reader;
mod resources;
mod scope;
#[cfg(test)]
mod tests;
mod unevaluated;
mod unknown_keys;
mod wrappers;

use self::json::{Document, Value};
pub(crate) use self::lenient::is_type_name;
use self::library::Library;
#[cfg(feature = "fuzz")]
pub(crate) use self::misses::Misses;
use self::reader::SchemaReader;
use super::term::{Name, Term, Terms};
use crate::error::{Place, Result, Warning};
use crate::limits::Limits;
use crate::support::work;
use crate::syntax::options::GrammarOptions;

/// A schema in normal form.
pub(crate) struct Reading {
    pub terms: Terms,
    pub root: Term,
    /// The warnings. They and `subschemas` are filled only by [`read_with_places`].
    pub warnings: Vec<Warning>,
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
    work::compile(&options.limits, || read_text(text, options, false, true))
}

/// Like [`read`], and also finds the warnings and which part of the text each term comes from.
pub(crate) fn read_with_places(text: &str, options: &GrammarOptions) -> Result<Reading> {
    work::compile(&options.limits, || read_text(text, options, true, true))
}

/// Only the outermost text may hold its schema in a string.
fn read_text(
    text: &str,
    options: &GrammarOptions,
    places: bool,
    is_outermost: bool,
) -> Result<Reading> {
    let mut library = Library::new(text, &options.documents, &options.limits)?;
    if options.lenient != Some(true) {
        return SchemaReader::new(&library, options, places).read_root();
    }
    let outer = library.schema.root();
    // A tool may well have one argument that is named `schema` or `function`.
    let are_arguments = options.objects_only && wrappers::are_properties(outer);
    let wrapped = wrappers::wrapped(outer).filter(|_| !are_arguments).map(Value::id);
    if let Some(id) = wrapped {
        library.schema.set_root(id);
    }
    let root = library.schema.root();
    let (mut reading, cause) = match wrappers::held_json(root).filter(|_| is_outermost) {
        Some(json) => read_string(root, json, options, places)?,
        None => {
            let reading = SchemaReader::new(&library, options, places).read_root()?;
            if wrapped.is_none() {
                return Ok(reading);
            }
            (reading, "this is read as the schema, and the wrapper around it is ignored")
        }
    };
    if places {
        reading.warnings.insert(0, Warning::new(root.place(), cause));
    }
    Ok(reading)
}

/// Reads the `json` that a string holds, and gives the warning for that.
fn read_string(
    string: Value,
    json: &str,
    options: &GrammarOptions,
    places: bool,
) -> Result<(Reading, &'static str)> {
    match read_text(json, options, places, false) {
        Ok(reading) => Ok((reading, "this string is read as the schema that it holds")),
        Err(error) if !matches!(error.place(), Some(Place::Text { .. })) => Err(error),
        // Some tools describe their arguments in a notation of their own. One such tool should not
        // make its whole list fail.
        Err(error) if options.objects_only && error.limit().is_none() => {
            let reading = read_text("true", options, places, false)?;
            Ok((reading, "this string is not JSON, so any arguments are allowed"))
        }
        Err(error) => Err(error.at(string.place())),
    }
}

/// The term for exactly one JSON value.
pub(crate) fn constant(terms: &mut Terms, json: &str) -> Result<Term> {
    constants(terms, &format!("[{json}]"))
}

/// The term for exactly the items of a JSON array.
pub(crate) fn constants(terms: &mut Terms, json: &str) -> Result<Term> {
    // The caller's limits have already bounded whatever wrote it.
    let limits = Limits { nesting: usize::MAX, ..Limits::default() };
    let document = Document::parse(json, "", 0, &limits)?;
    constant::any_of(terms, document.root().children())
}

/// Charges the work of copying or hashing `text`.
fn spend_on_text(text: &str) -> Result<()> {
    const BYTES_PER_UNIT: usize = 16;
    work::spend(1 + text.len() / BYTES_PER_UNIT)
}
