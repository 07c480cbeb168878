//! The documents that a reference can reach, each parsed on first use.

use std::cell::OnceCell;
use std::sync::LazyLock;

use referencing::meta;

use super::draft::standard_path;
use super::json::Document;
use crate::error::Result;
use crate::limits::Limits;

/// The URI and text of each standard meta-schema.
static META_SCHEMAS: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let schemas = [
        &meta::DRAFT4,
        &meta::DRAFT6,
        &meta::DRAFT7,
        &meta::DRAFT201909,
        &meta::DRAFT201909_APPLICATOR,
        &meta::DRAFT201909_CONTENT,
        &meta::DRAFT201909_CORE,
        &meta::DRAFT201909_FORMAT,
        &meta::DRAFT201909_META_DATA,
        &meta::DRAFT201909_VALIDATION,
        &meta::DRAFT202012,
        &meta::DRAFT202012_APPLICATOR,
        &meta::DRAFT202012_CONTENT,
        &meta::DRAFT202012_CORE,
        &meta::DRAFT202012_FORMAT_ANNOTATION,
        &meta::DRAFT202012_FORMAT_ASSERTION,
        &meta::DRAFT202012_META_DATA,
        &meta::DRAFT202012_UNEVALUATED,
        &meta::DRAFT202012_VALIDATION,
    ];
    let with_uri = |schema: &serde_json::Value| {
        let uri = schema.get("$id").or(schema.get("id"))?.as_str()?;
        Some((uri.trim_end_matches('#').to_owned(), schema.to_string()))
    };
    schemas.into_iter().filter_map(|schema| with_uri(schema)).collect()
});

pub(super) struct Library<'t> {
    pub schema: Document<'t>,
    supplied: &'t [(String, String)],
    /// The supplied documents, then the meta-schemas.
    others: OnceCell<Vec<OnceCell<Result<Document<'t>>>>>,
    limits: &'t Limits,
}

impl<'t> Library<'t> {
    pub fn new(
        schema: &'t str,
        supplied: &'t [(String, String)],
        limits: &'t Limits,
    ) -> Result<Self> {
        let schema = Document::parse(schema, "", 0, limits)?;
        Ok(Library { schema, supplied, others: OnceCell::new(), limits })
    }
}

/// The library with its own lifetime hidden, so that borrowers need only one.
pub(super) trait Documents {
    fn schema(&self) -> &Document<'_>;

    /// The URI and text of each document that the caller supplied.
    fn supplied(&self) -> &[(String, String)];

    /// The supplied document or meta-schema with this index, and its URI.
    fn other(&self, index: usize) -> Result<(&Document<'_>, &str)>;

    fn meta_schema_index(&self, uri: &str) -> Option<usize> {
        let path = standard_path(uri)?;
        let found = META_SCHEMAS.iter().position(|(uri, _)| standard_path(uri) == Some(path))?;
        Some(self.supplied().len() + found)
    }
}

impl Documents for Library<'_> {
    fn schema(&self) -> &Document<'_> {
        &self.schema
    }

    fn supplied(&self) -> &[(String, String)] {
        self.supplied
    }

    fn other(&self, index: usize) -> Result<(&Document<'_>, &str)> {
        let count = self.supplied.len() + META_SCHEMAS.len();
        let cells = self.others.get_or_init(|| (0..count).map(|_| OnceCell::new()).collect());
        let (uri, text) =
            self.supplied.get(index).unwrap_or_else(|| &META_SCHEMAS[index - self.supplied.len()]);
        let uri = uri.trim_end_matches('#');
        let parse = || Document::parse(text, uri, index as u32 + 1, self.limits);
        Ok((cells[index].get_or_init(parse).as_ref().map_err(Clone::clone)?, uri))
    }
}
