//! A style's root that is no object, and so has no element around it.

use super::Markup;
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::syntax::options::GrammarOptions;
use crate::syntax::schema::JsonSource;
use crate::syntax::schema::shapes::LiteralsId;

/// The values of a schema that has no objects.
pub(crate) struct BareValues {
    /// Its strings, which are written raw.
    pub strings: Vec<Language>,
    /// Its other values, which are written as JSON.
    pub others: Option<JsonSource>,
}

impl BareValues {
    /// `None` if the schema has objects.
    pub fn new(schema: &str, markup: &Markup, options: &GrammarOptions) -> Result<Option<Self>> {
        let (json, limits) = (JsonSource::new(schema, options)?, &options.limits);
        let shapes = json.current_shapes();
        let root = shapes.value(shapes.root);
        if !root.objects.is_empty() {
            return Ok(None);
        }
        let listed = |id: LiteralsId| {
            let literals = shapes.literals(id);
            let texts = literals.all().indexes().flat_map(|at| str::from_utf8(literals.get(at)));
            Language::from_literals(texts, limits)
        };
        let mut strings = Vec::from_iter(root.constants.map(listed).transpose()?);
        for text in root.texts.iter().map(|&text| shapes.text(text)) {
            let excluded = text.excluded.map_or(Ok(Language::none()), listed)?;
            for allowed in excluded.complement(limits)? {
                strings.push(text.language.intersect(&allowed, limits)?);
            }
        }
        let writes_arrays = strings.is_empty() && markup.item_open.is_empty();
        if !root.arrays.is_empty() && !writes_arrays {
            let cause =
                format!("the {} style cannot write this array outside an object", markup.name);
            return Err(Error::new(ErrorKind::Unsupported, cause).at(Place::Pointer(String::new())));
        }
        let has_scalars =
            root.keywords.is_some() || root.numerals.is_some() || !root.numbers.is_empty();
        let others = if strings.is_empty() {
            Some(json)
        } else if has_scalars {
            let options = GrammarOptions { strings: Some(Language::none()), ..options.clone() };
            Some(JsonSource::new(schema, &options)?)
        } else {
            None
        };
        Ok(Some(BareValues { strings, others }))
    }
}
