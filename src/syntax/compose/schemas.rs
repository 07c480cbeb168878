//! Schemas, in any style, and other embedded texts as parts.

use super::free_text::FreeTexts;
use super::part::{Kind, Part};
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Place, Result};
use crate::syntax::options::GrammarOptions;
use crate::syntax::rules::label::Role;
use crate::syntax::schema::JsonSource;
use crate::syntax::styles::{BareValues, MARKUPS, Markup};

/// The style of this name; `None` is JSON.
pub(super) fn style_named(name: &str) -> Result<Option<&'static Markup>> {
    let found = MARKUPS.iter().find(|markup| markup.name == name);
    if found.is_some() || name == "json" {
        return Ok(found);
    }
    let names: Vec<_> = MARKUPS.iter().map(|markup| markup.name).collect();
    let cause = format!("{name:?} is not a style; the styles are json, {}", names.join(", "));
    Err(Error::new(ErrorKind::Invalid, cause))
}

/// The values of the schema at `pointer`, none of whose strings holds one of `excludes`.
pub(super) fn schema_part(
    schema: &str,
    pointer: &str,
    style: Option<&'static Markup>,
    mut excludes: Vec<String>,
    mut options: GrammarOptions,
    free_texts: &mut FreeTexts,
) -> Result<Part> {
    let build = || {
        // A caller that has narrowed the strings has left these out too, once for all its schemas.
        if options.strings.is_none() {
            excludes.extend(style.map(|markup| markup.stop.to_owned()));
            let strings = free_texts.without(excludes, &options.limits)?;
            options.strings = (strings != Language::any()).then_some(strings);
        }
        let part = |source: JsonSource| Part::new(Kind::Schema(source, pointer.into()));
        let Some(markup) = style else {
            return Ok(part(JsonSource::new(schema, &options)?));
        };
        let source = match markup.schema(schema, &options) {
            Err(error) if error.kind() == ErrorKind::Unsatisfiable && !options.objects_only => {
                let BareValues { strings, others } =
                    BareValues::new(schema, markup, &options)?.ok_or(error)?;
                let strings = strings.into_iter().map(|raw| {
                    let role = Role::BareString { is_streamed: raw.is_open_ended() };
                    Part::new(Kind::Language(raw)).in_role(role)
                });
                return Ok(Part::choice(strings.chain(others.map(part))));
            }
            source => source?,
        };
        // The parser reads the last whitespace, so that the elements end at a marker.
        let spaces = if markup.is_braced { 0 } else { options.longest_gap() };
        Ok(Part::sequence([part(source), Part::new(Kind::Spaces(spaces))]))
    };
    embedded(build(), pointer)
}

/// Places the error of a text that is embedded at `pointer`. Being unsatisfiable is no error yet,
/// since the part may be one branch of several.
pub(super) fn embedded(part: Result<Part>, pointer: &str) -> Result<Part> {
    part.or_else(|error| {
        let error = match error.place() {
            Some(place @ Place::Pointer(_)) => error.clone().at(within(pointer, place)),
            Some(place) => {
                let cause = format!("{place}: {}", error.cause());
                error.with_cause(cause).at(Place::Pointer(pointer.into()))
            }
            None => error.at(Place::Pointer(pointer.into())),
        };
        match error.kind() {
            ErrorKind::Unsatisfiable => Ok(Part::new(Kind::Nothing(error))),
            _ => Err(error),
        }
    })
}

/// A place in a schema, as a place in the text that has the schema at `pointer`.
pub(super) fn within(pointer: &str, place: &Place) -> Place {
    match place {
        Place::Pointer(inner) if inner.is_empty() || inner.starts_with('/') => {
            Place::Pointer(format!("{pointer}{inner}"))
        }
        other => other.clone(),
    }
}
