//! The repairs of [`GrammarOptions::lenient`](crate::GrammarOptions::lenient).
//!
//! Each one applies only where the schema is not valid, so a valid schema keeps its meaning. They
//! are made as the reader meets the fault, and each is a warning at its place.
//!
//! A root whose `type` is not JSON Schema's, such as Gemini's `OBJECT`, makes the whole text
//! *foreign*. There, spellings that would be valid but idle, such as `max_items`, count as well.

use super::draft::Keyword;
use super::json::{Kind, Value};
use super::keywords::{Parts, standard_type};
use super::reader::{Schema, SchemaReader};
use super::{constant, spend_on_text};
use crate::automata::number::Decimal;
use crate::error::Result;
use crate::syntax::schema::term::{Term, Types};

/// What the name of a type in Python, Java, JavaScript or Gemini stands for.
fn foreign_type(name: &str) -> Option<(Types, &'static str)> {
    Some(match name.trim().to_ascii_lowercase().as_str() {
        "string" | "str" | "text" | "char" => (Types::STRING, "a string"),
        "integer" | "int" | "long" | "short" | "byte" | "bigint" | "int32" | "int64" => {
            (Types::INTEGER, "an integer")
        }
        "number" | "float" | "double" | "decimal" | "float32" | "float64" => {
            (Types::NUMBER, "a number")
        }
        "boolean" | "bool" => (Types::BOOLEAN, "a boolean"),
        "null" | "none" | "nonetype" => (Types::NULL, "null"),
        "array" | "list" | "tuple" | "set" | "arraylist" | "queue" | "stack" => {
            (Types::ARRAY, "an array")
        }
        "object" | "dict" | "dictionary" | "map" | "hashmap" | "hashtable" => {
            (Types::OBJECT, "an object")
        }
        "any" | "type_unspecified" => (Types::ALL, "any value"),
        _ => return None,
    })
}

/// Whether `name` is a type's, in JSON Schema or in a language that clients write their schemas in.
pub(crate) fn is_type_name(name: &str) -> bool {
    foreign_type(name).is_some()
}

pub(super) fn is_foreign(root: Value) -> bool {
    let name = root.get("type").and_then(Value::as_str);
    name.is_some_and(|name| standard_type(name).is_none() && foreign_type(name).is_some())
}

/// The keyword that Gemini's clients spell as `key`.
pub(super) fn foreign_keyword(key: &str) -> Option<&'static str> {
    Some(match key {
        "any_of" => "anyOf",
        "min_items" => "minItems",
        "max_items" => "maxItems",
        "min_length" => "minLength",
        "max_length" => "maxLength",
        "min_properties" => "minProperties",
        "max_properties" => "maxProperties",
        "additional_properties" => "additionalProperties",
        "ref" => "$ref",
        _ => return None,
    })
}

/// The number that a string holds.
fn quoted_number<'a>(value: Value<'a>) -> Option<&'a str> {
    let text = value.as_str()?.trim();
    serde_json::from_str::<serde_json::Number>(text).is_ok().then_some(text)
}

impl<'a> SchemaReader<'a> {
    /// Warns that `value` is taken for something else.
    fn read_as(&mut self, value: Value, meaning: &str) {
        let found = || value.brief().unwrap_or_else(|| "this".into());
        self.warn(value, || format!("{} is read as {meaning}", found()));
    }

    /// Whether a keyword holds only what a serialiser writes for a missing value. PHP and Lua
    /// cannot tell an empty array from an empty object.
    pub(super) fn is_blank(&mut self, keyword: Keyword, value: Value) -> bool {
        use Keyword::*;
        let is_blank = match (keyword, value.kind()) {
            (Const, _) => false,
            (_, Kind::Null) => true,
            (Properties | PatternProperties | Dependencies, Kind::Array)
            | (DependentRequired | DependentSchemas, Kind::Array)
            | (Required, Kind::Object) => value.children().len() == 0,
            _ => false,
        };
        if is_blank {
            self.warn(value, || format!("`{}` holds nothing, so it is ignored", value.key()));
        }
        is_blank
    }

    /// The types for a name that JSON Schema does not have.
    #[cold]
    pub(super) fn repaired_type(&mut self, name: Value) -> Option<Types> {
        let (types, meaning) = match name.kind() {
            _ if !self.is_lenient => return None,
            Kind::Null => (Types::NULL, "the type \"null\""),
            _ => foreign_type(name.as_str()?)?,
        };
        self.read_as(name, meaning);
        Some(types)
    }

    /// The term for what stands in the place of a schema, and is neither an object nor a boolean.
    #[cold]
    pub(super) fn repaired_schema(&mut self, value: Value) -> Option<Term> {
        let is_empty_array = value.kind() == Kind::Array && value.children().len() == 0;
        if self.is_lenient && (value.kind() == Kind::Null || is_empty_array) {
            self.read_as(value, "any value");
            return Some(Term::ANY);
        }
        match self.flag(value) {
            Some(allows) => Some(if allows { Term::ANY } else { Term::NEVER }),
            None => self.repaired_type(value).map(|types| self.terms.types(types)),
        }
    }

    /// The term for a branch `{"type": null}`, which is how YAML reads an unquoted `null`. To
    /// ignore that keyword would let the whole union take any value.
    pub(super) fn null_branch(&mut self, branch: Value) -> Option<Term> {
        let name = branch.get("type").filter(|name| name.kind() == Kind::Null)?;
        let types = (branch.children().len() == 1).then(|| self.repaired_type(name))??;
        Some(self.terms.types(types))
    }

    /// A boolean, which may be in quotes.
    pub(super) fn flag(&mut self, value: Value) -> Option<bool> {
        let Some(text) = value.as_str().filter(|_| self.is_lenient) else { return value.as_bool() };
        let flag = text.eq_ignore_ascii_case("true");
        (flag || text.eq_ignore_ascii_case("false")).then(|| self.read_as(value, "a boolean"))?;
        Some(flag)
    }

    /// A number, which may be in quotes.
    #[inline]
    pub(super) fn number(&mut self, value: Value) -> Result<Decimal> {
        let Some(text) = self.is_lenient.then(|| quoted_number(value)).flatten() else {
            return value.to_decimal();
        };
        self.read_as(value, "a number");
        Decimal::parse(text).map_err(|error| error.at(value.place()))
    }

    /// Draft 3's `required: true` on the entries of `properties`.
    pub(super) fn required_in_place(&mut self, properties: Value) -> Result<Term> {
        let mut names = Vec::new();
        for property in properties.children() {
            if let Some(required) = property.get("required")
                && self.flag(required) == Some(true)
            {
                self.read_as(required, "in draft 3: the enclosing object requires this property");
                names.push(self.name(property.key())?);
            }
        }
        Ok(if names.is_empty() { Term::ANY } else { self.terms.required(names) })
    }

    /// The term for a `required` that is `true` or a single key.
    pub(super) fn repaired_required(&mut self, value: Value) -> Result<Term> {
        if self.flag(value).is_some() {
            // A `required` on a property has been warned about already.
            self.warn(value, || "this is not in a property, so `required` is ignored".into());
            return Ok(Term::ANY);
        }
        self.read_as(value, "a list of one key");
        let name = self.name(value.as_str().unwrap_or_default())?;
        Ok(self.terms.required([name]))
    }

    /// The term for a foreign `enum` of numbers, which Gemini writes in quotes.
    pub(super) fn quoted_enum(&mut self, schema: Schema, list: Value) -> Result<Option<Term>> {
        let types = schema.value.get("type").and_then(Value::as_str).and_then(foreign_type);
        let is_numeric = matches!(types, Some((Types::INTEGER | Types::NUMBER, _)));
        let numbers: Option<Vec<&str>> = list.children().map(quoted_number).collect();
        let Some(numbers) = numbers.filter(|_| is_numeric) else { return Ok(None) };
        self.read_as(list, "a list of numbers");
        let terms = numbers.into_iter().map(|number| constant(&mut self.terms, number));
        let terms: Parts = terms.collect::<Result<_>>()?;
        Ok(Some(self.terms.any_of(terms)))
    }

    /// `term`, or else null if the foreign `schema` is `nullable`.
    pub(super) fn or_null(&mut self, schema: Schema, term: Term) -> Term {
        let nullable = schema.value.get("nullable").filter(|it| it.as_bool() == Some(true));
        let Some(nullable) = nullable else { return term };
        self.read_as(nullable, "in OpenAPI: the value may be null");
        let null = self.terms.types(Types::NULL);
        self.terms.any_of([term, null])
    }
}

/// The nearest definition around `reference` that has the name which it asks for. A schema that
/// was pasted into another takes its `$defs` along, but its references still start at the root.
pub(super) fn nearby_definition<'a>(
    reference: Value<'a>,
    pointer: &str,
) -> Result<Option<Value<'a>>> {
    const HOMES: [&str; 4] = ["/$defs/", "/definitions/", "/defs/", "/components/schemas/"];
    let Some(name) = HOMES.iter().find_map(|home| pointer.strip_prefix(home)) else {
        return Ok(None);
    };
    for around in reference.ancestors() {
        spend_on_text(pointer)?;
        let at_home = |home: &&str| around.find(home.trim_matches('/'))?.find(name);
        if let Some(found) = HOMES.iter().find_map(at_home) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}
