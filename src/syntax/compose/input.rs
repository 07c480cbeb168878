//! Reads the JSON of a tag, a list of tools or a tool format.

use crate::error::{Error, ErrorKind, Place, Result};
use crate::limits::Limits;
use crate::support::json_text::{self, without_bom};

/// `serde_json`'s fixed bound, which does not count the levels inside a schema.
const DEEPEST: usize = 128;

pub(super) fn invalid(pointer: &str, cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, cause).at(Place::Pointer(pointer.into()))
}

pub(super) fn parse<'t, T: serde::Deserialize<'t>>(text: &'t str, limits: &Limits) -> Result<T> {
    limits.check_grammar_bytes(text.len())?;
    let text = without_bom(text);
    if json_text::depth(text) > limits.nesting.saturating_add(DEEPEST) {
        return Err(Error::past_limit("nesting", limits.nesting, "the JSON is nested too deeply"));
    }
    let parsed = stacker::maybe_grow(1 << 20, 4 << 20, || serde_json::from_str(text));
    parsed.map_err(|error| {
        let (offset, cause) = json_text::locate(text, &error);
        let error = match &*cause {
            "recursion limit exceeded" => Error::new(
                ErrorKind::Limit,
                format!("the JSON has more than {DEEPEST} levels outside its schemas"),
            ),
            _ => Error::new(ErrorKind::Invalid, cause),
        };
        error.at(Place::in_text(text, offset))
    })
}
