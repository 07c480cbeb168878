//! A JSON Schema that stands inside a grammar's text.

use super::options::GrammarOptions;
use super::scanner::Scanner;
use super::schema::JsonSource;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::support::work;

/// The work of setting one up, beside what its own compile spends.
const SCHEMA_WORK: usize = 1000;

/// Reads the schema that stands at `offset`. An error names that place, and the one in the schema.
pub(super) fn read_schema(
    schema: &str,
    options: &GrammarOptions,
    scanner: &Scanner,
    offset: usize,
) -> Result<JsonSource> {
    work::spend(SCHEMA_WORK + schema.len())?;
    JsonSource::new(schema, options).map_err(|error| match error.place() {
        Some(inner @ Place::Pointer(_)) if error.kind() != ErrorKind::Limit => {
            let cause = format!("in this schema, at {inner}: {}", error.cause());
            Error::new(error.kind(), cause).at(scanner.place(offset))
        }
        _ => error.at(scanner.place(offset)),
    })
}
