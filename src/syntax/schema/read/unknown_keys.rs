//! Warnings for keys that are no keywords, where the author probably took them for some.
//!
//! The specification ignores every unknown key, and real schemas have many on purpose. So a key is
//! reported only if it nearly is a keyword, if it seems to be a property outside `properties`, or if
//! the whole schema allows any value.

use super::draft::Keyword;
use super::json::{Kind, Value};
use super::reader::SchemaReader;
use super::wrappers::{looks_like_a_schema, openapi_schemas, wrapped};

/// The keywords, by the kinds of value that they take.
const KEYWORDS: [(&[Kind], &str); 7] = [
    (&[Kind::String, Kind::Array], "type"),
    (&[Kind::String], "$ref pattern format"),
    (&[Kind::Array], "enum required allOf anyOf oneOf prefixItems"),
    (&[Kind::True], "uniqueItems"),
    (
        &[Kind::Number],
        "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems \
         maxItems minContains maxContains minProperties maxProperties",
    ),
    (
        &[Kind::Object],
        "properties patternProperties propertyNames dependencies dependentRequired \
         dependentSchemas items contains not if then else",
    ),
    (
        &[Kind::Object, Kind::False],
        "additionalProperties unevaluatedProperties additionalItems unevaluatedItems",
    ),
];

/// Whether schemas commonly have this key on purpose, though it constrains nothing by itself.
pub(super) fn is_usual(key: &str) -> bool {
    const USUAL: &str = "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $defs \
        definitions $comment comment title description markdownDescription default example examples \
        deprecated readOnly writeOnly contentEncoding contentMediaType contentSchema then else \
        nullable discriminator externalDocs xml links propertyOrdering";
    // An underscore in front is how people switch a keyword off.
    key.starts_with("x-") || key.starts_with('_') || USUAL.split(' ').any(|usual| usual == key)
}

/// A name without its case and its punctuation.
fn letters(name: &str) -> String {
    name.chars().filter(|c| !"$_- :".contains(*c)).map(|c| c.to_ascii_lowercase()).collect()
}

/// The keyword that an unknown `member` of `schema` was probably meant to be.
fn intended(schema: Value, member: Value) -> Option<&'static str> {
    const LONGEST_KEY: usize = 32;
    if member.key().len() > LONGEST_KEY || is_usual(member.key()) {
        return None;
    }
    let mut written = letters(member.key());
    if let Some(stem) = written.strip_suffix("property") {
        written = format!("{stem}properties");
    }
    let written = match (written.as_str(), schema.get("type").and_then(Value::as_str)) {
        ("min", Some("string")) | ("minlen", _) => "minlength",
        ("max", Some("string")) | ("maxlen", _) => "maxlength",
        ("min", Some("array")) => "minitems",
        ("max", Some("array")) => "maxitems",
        ("min" | "minvalue" | "inclusiveminimum", _) => "minimum",
        ("max" | "maxvalue" | "inclusivemaximum", _) => "maximum",
        ("regex" | "regexp", _) => "pattern",
        ("unique", Some("array")) => "uniqueitems",
        ("constant", _) => "const",
        (other, _) => other,
    };
    let fitting = KEYWORDS.iter().filter(|(kinds, _)| kinds.contains(&member.kind()));
    let keywords = fitting.flat_map(|(_, names)| names.split(' ')).chain(["const"]);
    let near = keywords.filter_map(|keyword| {
        let name = letters(keyword);
        // One slip turns a short keyword into another word, as `type` into `tape`.
        let slips = match name.len() {
            ..=5 => usize::from(is_short_slip(&name, written)),
            6..=9 => 1,
            _ => 2,
        };
        let distance = strsim::osa_distance(written, &name);
        (distance <= slips).then_some((distance, keyword))
    });
    near.min().map(|(_, keyword)| keyword).filter(|keyword| schema.get(keyword).is_none())
}

/// Whether `written` could be `name` with two letters swapped, or with another ending.
fn is_short_slip(name: &str, written: &str) -> bool {
    let is_shuffled = name.len() == written.len() && name.chars().all(|c| written.contains(c));
    name.len() > 3 && (is_shuffled || name.starts_with(written) || written.starts_with(name))
}

/// Whether `member` seems to be a property of an object whose `properties` was forgotten.
fn is_stray_property(schema: Value, member: Value) -> bool {
    schema.get("type").and_then(Value::as_str) == Some("object")
        && schema.get("properties").is_none()
        && !is_usual(member.key())
        && looks_like_a_schema(member)
}

/// Where the schema seems to be, if `root` is a wrapper or an OpenAPI file.
pub(super) fn likely_place(root: Value) -> Option<String> {
    if let Some(schemas) = openapi_schemas(root) {
        let example = schemas.children().next().unwrap_or(schemas).pointer();
        return Some(format!(
            "this is an OpenAPI file, so give one of its schemas, such as {example}"
        ));
    }
    let place = wrapped(root)?.pointer();
    // A wrapper that a reference leads to is never opened.
    let remedy = if root.pointer().is_empty() { ", which the option `lenient` reads" } else { "" };
    Some(format!("the schema seems to be at {place}{remedy}"))
}

impl SchemaReader<'_> {
    #[cold]
    pub(super) fn warn_if_misspelled(&mut self, schema: Value, member: Value) {
        if let Some(keyword) = intended(schema, member) {
            let key = member.key();
            self.warn(member, || format!("`{key}` is ignored; did you mean `{keyword}`?"));
        } else if is_stray_property(schema, member) {
            let key = member.key();
            self.warn(member, || {
                format!("`{key}` is ignored; if it is a property, put it under `properties`")
            });
        }
    }

    /// Is called when the root allows any value, for the root or for a `schema` that it refers to.
    pub(super) fn warn_if_idle(&mut self, schema: Value) {
        let is_unknown = |key| Keyword::named(key).is_none() && !is_usual(key);
        let unknown = || schema.children().filter(|member| is_unknown(member.key()));
        // A key that seems to hold a misplaced schema makes the most helpful warning.
        let misplaced = unknown().find(|&member| looks_like_a_schema(member));
        let Some(example) = misplaced.or_else(|| unknown().next()) else { return };
        self.warn(schema, || {
            let key: String = example.key().chars().take(80).collect();
            let advice = likely_place(schema).unwrap_or_else(|| match misplaced {
                Some(_) => "if it is a property, put it under `properties`".into(),
                None => "a schema describes its value with `type`, `properties` and such".into(),
            });
            format!("this schema allows any value, since `{key}` is no keyword; {advice}")
        });
    }
}
