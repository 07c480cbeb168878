//! The keywords for objects.

use smallvec::SmallVec;

use super::json::{Kind, Value};
use super::keywords::Parts;
use super::reader::{Schema, SchemaReader};
use super::spend_on_text;
use crate::error::Result;
use crate::syntax::schema::term::{Name, Node, Term, Types};

pub(super) type Names = SmallVec<[Name; 16]>;

impl<'a> SchemaReader<'a> {
    pub(super) fn name(&mut self, text: &str) -> Result<Name> {
        spend_on_text(text)?;
        Ok(self.terms.name(text))
    }

    pub(super) fn properties(&mut self, schema: Schema<'a>, map: Value<'a>) -> Result<Term> {
        let entries = map.children_of(Kind::Object, "an object of schemas")?;
        let required = if self.is_lenient { self.required_in_place(map)? } else { Term::ANY };
        let mut declared = Vec::with_capacity(entries.len());
        for value in entries {
            let (name, property) = (self.name(value.key())?, self.child(schema, value)?);
            self.record(schema, |subschema| subschema.properties.push((name, property.index)));
            declared.push((name, self.term(property)?));
        }
        if declared.is_empty() && self.options.closed_objects {
            // This term constrains nothing, but it marks the object as one to close.
            return Ok(self.terms.add(Node::Properties(Default::default())));
        }
        let properties = self.terms.properties(declared);
        Ok(if required == Term::ANY { properties } else { self.terms.all([properties, required]) })
    }

    pub(super) fn pattern_properties(
        &mut self,
        schema: Schema<'a>,
        map: Value<'a>,
    ) -> Result<Term> {
        let mut parts = Parts::new();
        for value in map.children_of(Kind::Object, "an object of schemas")? {
            let term = self.nested(schema, value)?;
            if !self.is_idle(term) {
                let keys = self.pattern(value.key(), value)?;
                parts.push(self.terms.members([], keys, term));
            }
        }
        Ok(self.terms.all(parts))
    }

    pub(super) fn additional_properties(
        &mut self,
        schema: Schema<'a>,
        value: Value<'a>,
    ) -> Result<Term> {
        let term = self.nested(schema, value)?;
        if self.is_idle(term) {
            return Ok(Term::ANY);
        }
        let (declared, patterns) = (self.declared_names(schema)?, self.key_patterns(schema)?);
        let keys = self.terms.any_of(patterns).not();
        Ok(self.terms.members(declared, keys, term))
    }

    /// Whether a schema for undeclared keys' values changes nothing. Where objects are closed, even
    /// `true` keeps one open.
    pub(super) fn is_idle(&self, value: Term) -> bool {
        value == Term::ANY && !self.options.closed_objects
    }

    pub(super) fn declared_names(&mut self, schema: Schema) -> Result<Names> {
        let entries = schema.value.get("properties").into_iter().flat_map(Value::children);
        entries.map(|value| self.name(value.key())).collect()
    }

    pub(super) fn key_patterns(&mut self, schema: Schema<'a>) -> Result<Parts> {
        let entries = schema.value.get("patternProperties").into_iter().flat_map(Value::children);
        entries.map(|value| self.pattern(value.key(), value)).collect()
    }

    pub(super) fn property_names(&mut self, schema: Schema<'a>, value: Value<'a>) -> Result<Term> {
        let allowed = self.nested(schema, value)?;
        if allowed == Term::ANY || allowed == self.terms.types(Types::STRING) {
            return Ok(Term::ANY);
        }
        Ok(self.terms.members([], allowed.not(), Term::NEVER).meant())
    }

    pub(super) fn required(&mut self, list: Value) -> Result<Term> {
        match list.kind() {
            Kind::False => return Ok(Term::ANY),
            Kind::True | Kind::String if self.is_lenient => return self.repaired_required(list),
            Kind::True => {
                let cause = "`required: true` is draft 3's spelling; \
                             list the key in the `required` array of the enclosing schema";
                return Err(list.invalid(cause));
            }
            _ => {}
        }
        let mut names = Names::new();
        for key in list.children_of(Kind::Array, "an array of keys")? {
            names.push(self.name(key.as_str().ok_or_else(|| key.expected("a string"))?)?);
        }
        Ok(self.terms.required(names))
    }

    pub(super) fn dependencies(&mut self, schema: Schema<'a>, map: Value<'a>) -> Result<Term> {
        let mut parts = Parts::new();
        for value in map.children_of(Kind::Object, "an object")? {
            let then = match (map.key(), value.kind()) {
                ("dependentRequired", Kind::Array) | ("dependencies", Kind::Array) => {
                    self.required(value)?
                }
                // Draft 3 names a single key this way.
                ("dependentRequired" | "dependencies", Kind::String) if self.is_lenient => {
                    self.required(value)?
                }
                ("dependentRequired", _) => return Err(value.expected("an array of keys")),
                _ => self.applied(schema, value)?,
            };
            let present = self.has_key(value.key())?;
            parts.push(self.terms.if_then_else(present, then, Term::ANY));
        }
        Ok(self.terms.all(parts))
    }

    /// The objects that have this key.
    pub(super) fn has_key(&mut self, key: &str) -> Result<Term> {
        let name = self.name(key)?;
        let parts = [self.terms.types(Types::OBJECT), self.terms.required([name])];
        Ok(self.terms.all(parts))
    }
}
