//! The meaning of each keyword, and in full of those for logic, numbers and strings.

use smallvec::SmallVec;

use super::draft::{Draft, Keyword, is_before_draft_4};
use super::json::{Kind, Value};
use super::reader::{Schema, SchemaReader};
use super::{constant, spend_on_text};
use crate::automata::regular::Language;
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::syntax::schema::term::{Node, Term, Types, UNBOUNDED};

pub(super) type Parts = SmallVec<[Term; 8]>;

impl<'a> SchemaReader<'a> {
    pub(super) fn keyword(
        &mut self,
        schema: Schema<'a>,
        keyword: Keyword,
        value: Value<'a>,
    ) -> Result<Term> {
        use Keyword::*;
        work::spend(2 * value.children().len())?;
        match keyword {
            Type => self.types(schema, value),
            Enum => {
                let values = value.children_of(Kind::Array, "an array of values")?;
                if self.is_foreign
                    && let Some(numbers) = self.quoted_enum(schema, value)?
                {
                    return Ok(numbers);
                }
                constant::any_of(&mut self.terms, values)
            }
            Const => constant::any_of(&mut self.terms, [value]),
            Ref | DynamicRef | RecursiveRef => {
                let target = self.target(schema, keyword, value)?;
                self.merged(schema, target)
            }
            AllOf | AnyOf | OneOf => self.combination(schema, keyword, value),
            Not => Ok(self.applied(schema, value)?.not()),
            If => self.conditional(schema, value),

            Minimum | Maximum | ExclusiveMinimum | ExclusiveMaximum => {
                self.bound(schema, keyword, value)
            }
            MultipleOf => self.multiple_of(value),
            MinLength | MaxLength | MinItems | MaxItems | MinProperties | MaxProperties => {
                self.size(keyword, value)
            }
            Pattern => {
                self.pattern(value.as_str().ok_or_else(|| value.expected("a regex"))?, value)
            }
            Format => self.format(schema.draft, value),

            Properties => self.properties(schema, value),
            PatternProperties => self.pattern_properties(schema, value),
            AdditionalProperties => self.additional_properties(schema, value),
            UnevaluatedProperties => self.unevaluated_properties(schema, value),
            PropertyNames => self.property_names(schema, value),
            Required => self.required(value),
            Dependencies | DependentRequired | DependentSchemas => self.dependencies(schema, value),

            PrefixItems => self.tuple(schema, value),
            Items => self.items(schema, value),
            AdditionalItems => self.additional_items(schema, value),
            UnevaluatedItems => self.unevaluated_items(schema, value),
            Contains => self.contains(schema, value),
            ContainsCount => Ok(Term::ANY),
            UniqueItems => match self.flag(value).ok_or_else(|| value.expected("a boolean"))? {
                true => Ok(self.terms.add(Node::Unique)),
                false => Ok(Term::ANY),
            },
            Retired => self.retired(schema, value),
        }
    }

    fn types(&mut self, schema: Schema, value: Value) -> Result<Term> {
        let mut types = match value.kind() {
            Kind::Array => value
                .children()
                .try_fold(Types::NONE, |all, name| self.named_type(name).map(|one| all.or(one)))?,
            _ => self.named_type(value)?,
        };
        self.terms.has_strict_integer |= schema.draft == Draft::V4;
        let nullable = || schema.value.get("nullable").and_then(Value::as_bool);
        if self.options.nullable && nullable() == Some(true) {
            types = types.or(Types::NULL);
        }
        Ok(self.terms.types(types))
    }

    fn named_type(&mut self, name: Value) -> Result<Types> {
        let names = r#""string", "number", "integer", "boolean", "null", "array" or "object""#;
        let types = name.as_str().and_then(standard_type);
        types.or_else(|| self.repaired_type(name)).ok_or_else(|| name.expected(names))
    }

    fn combination(
        &mut self,
        schema: Schema<'a>,
        keyword: Keyword,
        list: Value<'a>,
    ) -> Result<Term> {
        let mut parts = Parts::new();
        for value in list.children_of(Kind::Array, "an array of schemas")? {
            parts.push(if keyword == Keyword::AllOf {
                let part = self.child(schema, value)?;
                self.merged(schema, part)?
            } else if let Some(null) = self.is_lenient.then(|| self.null_branch(value)).flatten() {
                null
            } else {
                self.applied(schema, value)?
            });
        }
        Ok(match keyword {
            Keyword::AllOf => self.terms.all(parts),
            Keyword::AnyOf => self.terms.any_of(parts),
            _ => self.terms.one_of(parts),
        })
    }

    fn conditional(&mut self, schema: Schema<'a>, condition: Value<'a>) -> Result<Term> {
        let condition = self.applied(schema, condition)?;
        let mut branch = |key| match schema.value.get(key) {
            Some(value) => self.applied(schema, value),
            None => Ok(Term::ANY),
        };
        let (then, otherwise) = (branch("then")?, branch("else")?);
        Ok(self.terms.if_then_else(condition, then, otherwise))
    }

    /// Either spelling of an exclusive bound has only one meaning, so every draft takes both.
    fn bound(&mut self, schema: Schema, keyword: Keyword, value: Value) -> Result<Term> {
        let mut is_set = |key| schema.value.get(key).and_then(|it| self.flag(it)) == Some(true);
        let exclusive = match keyword {
            Keyword::Minimum => is_set("exclusiveMinimum"),
            Keyword::Maximum => is_set("exclusiveMaximum"),
            _ if self.flag(value).is_some() => return Ok(Term::ANY),
            _ => true,
        };
        let bound = self.number(value)?;
        Ok(self.terms.add(match keyword {
            Keyword::Minimum | Keyword::ExclusiveMinimum => Node::Minimum { bound, exclusive },
            _ => Node::Maximum { bound, exclusive },
        }))
    }

    fn multiple_of(&mut self, value: Value) -> Result<Term> {
        let step = self.number(value)?;
        if !step.is_positive() {
            return Err(value.expected("a number above zero"));
        }
        Ok(self.terms.add(Node::MultipleOf(step)))
    }

    fn size(&mut self, keyword: Keyword, value: Value) -> Result<Term> {
        use Keyword::*;
        let (min, max) = match keyword {
            MinLength | MinItems | MinProperties => (self.count(value)?, UNBOUNDED),
            _ => (0, self.count(value)?),
        };
        Ok(match keyword {
            _ if (min, max) == (0, UNBOUNDED) => Term::ANY,
            MinLength | MaxLength => self.terms.add(Node::Length { min, max }),
            MinItems | MaxItems => self.terms.add(Node::ItemCount { min, max }),
            _ => self.terms.add(Node::MemberCount { min, max }),
        })
    }

    /// A length or a number of things. No text reaches one past `u64`, so those saturate.
    pub(super) fn count(&mut self, value: Value) -> Result<u64> {
        let fault = || value.expected("an integer that is not negative");
        let number = match value.as_number().map(str::parse) {
            Some(Ok(count)) => return Ok(count),
            Some(Err(_)) => value.to_decimal()?,
            None => self.number(value).map_err(|_| fault())?,
        };
        number.to_count().ok_or_else(fault)
    }

    /// The term for an ECMA-262 pattern that is written at `place`.
    pub(super) fn pattern(&mut self, pattern: &'a str, place: Value) -> Result<Term> {
        spend_on_text(pattern)?;
        if let Some(&term) = self.patterns.get(pattern) {
            return Ok(term);
        }
        work::spend(4 * pattern.len())?;
        let (languages, warning) = Language::union_from_ecma(pattern, &self.options.limits)
            .map_err(|error| error.at(place.place()))?;
        if let Some(cause) = warning {
            self.warn(place, || cause);
        }
        let term = self.matching_any(languages);
        self.patterns.insert(pattern, term);
        Ok(term)
    }

    /// The term for the strings of any of `languages`.
    pub(super) fn matching_any(&mut self, languages: Vec<Language>) -> Term {
        let all = languages.into_iter().map(|language| self.terms.add(Node::Matches(language)));
        match Vec::from_iter(all)[..] {
            [] => self.terms.add(Node::Matches(Language::none())),
            [only] => only,
            ref all => self.terms.any_of(all.iter().copied()),
        }
    }

    /// Only a schema that claims an older draft than any of ours means these to be enforced.
    fn retired(&mut self, schema: Schema, value: Value) -> Result<Term> {
        let stated = schema.value.document.root().get("$schema").and_then(Value::as_str);
        let cause = format!("`{}` belongs to draft 3, which is not supported", value.key());
        if stated.is_some_and(is_before_draft_4) {
            return Err(Error::new(ErrorKind::Unsupported, cause).at(value.place()));
        }
        self.warn(value, || cause + ", so it is ignored");
        Ok(Term::ANY)
    }
}

#[inline]
pub(super) fn standard_type(name: &str) -> Option<Types> {
    Some(match name {
        "string" => Types::STRING,
        "object" => Types::OBJECT,
        "integer" => Types::INTEGER,
        "number" => Types::NUMBER,
        "boolean" => Types::BOOLEAN,
        "array" => Types::ARRAY,
        "null" => Types::NULL,
        _ => return None,
    })
}
