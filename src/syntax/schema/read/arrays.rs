//! The keywords for arrays.

use super::json::{Kind, Value};
use super::keywords::Parts;
use super::reader::{Schema, SchemaReader};
use crate::error::Result;
use crate::syntax::schema::term::{Node, Term, UNBOUNDED};

impl<'a> Schema<'a> {
    /// The array of schemas for the first items, and the schema for the others.
    pub(super) fn item_schemas(self) -> (Option<Value<'a>>, Option<Value<'a>>) {
        match self.get("items") {
            Some(items) if items.kind() == Kind::Array => {
                (Some(items), self.get("additionalItems"))
            }
            items => (self.keyword("prefixItems"), items),
        }
    }
}

impl<'a> SchemaReader<'a> {
    fn item(&mut self, schema: Schema<'a>, value: Value<'a>) -> Result<Term> {
        let item = self.child(schema, value)?;
        self.record(schema, |subschema| subschema.items.push(item.index));
        self.term(item)
    }

    /// The term for `prefixItems` or an array of `items`, with the schema for the other items.
    pub(super) fn tuple(&mut self, schema: Schema<'a>, list: Value<'a>) -> Result<Term> {
        let values = list.children_of(Kind::Array, "an array of schemas")?;
        let prefix: Parts = values.map(|value| self.item(schema, value)).collect::<Result<_>>()?;
        let rest = match schema.item_schemas().1 {
            Some(value) => self.item(schema, value)?,
            None => Term::ANY,
        };
        Ok(self.terms.items(&prefix, rest))
    }

    pub(super) fn items(&mut self, schema: Schema<'a>, value: Value<'a>) -> Result<Term> {
        match (value.kind(), schema.keyword("prefixItems")) {
            (Kind::Array, Some(_)) => Err(value.expected("one schema beside `prefixItems`")),
            (Kind::Array, None) => self.tuple(schema, value),
            (_, Some(_)) => Ok(Term::ANY),
            (_, None) => {
                let item = self.item(schema, value)?;
                Ok(self.terms.items(&[], item))
            }
        }
    }

    /// `additionalItems` is read together with an array of `items`, and means nothing without one.
    pub(super) fn additional_items(&mut self, schema: Schema, value: Value) -> Result<Term> {
        if schema.keyword("prefixItems").is_some() {
            self.warn(value, || {
                "`additionalItems` is ignored beside `prefixItems`; use `items`".into()
            });
        }
        Ok(Term::ANY)
    }

    pub(super) fn contains(&mut self, schema: Schema<'a>, value: Value<'a>) -> Result<Term> {
        let item = self.nested(schema, value)?;
        let min = schema.keyword("minContains").map_or(Ok(1), |min| self.count(min))?;
        let max = schema.keyword("maxContains").map_or(Ok(UNBOUNDED), |max| self.count(max))?;
        if (min, max) == (0, UNBOUNDED) {
            return Ok(Term::ANY);
        }
        Ok(self.terms.add(Node::Contains { from: 0, item, min, max }))
    }
}
