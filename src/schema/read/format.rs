//! The `format` keyword.

use super::json::Value;
use super::reader::Reader;
use crate::error::{Error, ErrorKind, Result};
use crate::number::Decimal;
use crate::regular::Language;
use crate::schema::term::{Node, Term, Types};

/// The shortest decimal that reads as the largest finite `f32`.
const LARGEST_F32: &str = "3.4028235e38";

impl<'a> Reader<'a> {
    pub(super) fn format(&mut self, value: Value<'a>) -> Result<Term> {
        let name = value.as_str().ok_or_else(|| value.expected("the name of a format"))?;
        self.budget.spend_on_text(name)?;
        let term = match self.formats.get(name) {
            Some(&known) => known,
            None => {
                let term = self.named_format(name).map_err(|error| error.at(value.place()))?;
                *self.formats.entry(name).or_insert(term)
            }
        };
        Ok(term.unwrap_or_else(|| {
            let name = || value.brief().unwrap_or_default();
            self.warn(value, || format!("the format {} is unknown, so it is not enforced", name()));
            Term::ANY
        }))
    }

    fn named_format(&mut self, name: &str) -> Result<Option<Term>> {
        if let Some((_, regex)) = self.options.formats.iter().rfind(|(bound, _)| bound == name) {
            let language = Language::from_regex(regex, &self.options.limits)?;
            return Ok(Some(self.terms.add(Node::Matches(language))));
        }
        if STANDARD.split(' ').any(|standard| standard == name) {
            return Err(Error::new(ErrorKind::Unsupported, format!("the format `{name}`")));
        }
        let (types, min, max) = match (name, integer_range(name)) {
            // Every number that is written is a finite `f64`.
            ("double" | "float64", _) => return Ok(Some(Term::ANY)),
            ("float" | "float32", _) => {
                let max = Decimal::parse(LARGEST_F32)?;
                (Types::ALL, -max.clone(), max)
            }
            (_, Some((min, max))) => {
                let max = match i128::try_from(max) {
                    Ok(max) => Decimal::from(max),
                    Err(_) => Decimal::parse(&max.to_string())?,
                };
                (Types::FRACTION.complement(), Decimal::from(min), max)
            }
            _ => return Ok(None),
        };
        let parts = [
            self.terms.types(types),
            self.terms.add(Node::Minimum { bound: min, exclusive: false }),
            self.terms.add(Node::Maximum { bound: max, exclusive: false }),
        ];
        let range = self.terms.all(parts);
        Ok(Some(self.terms.add(Node::Narrowing(range))))
    }
}

const STANDARD: &str = "date-time date time duration email idn-email hostname idn-hostname ipv4 ipv6 uri uri-reference iri iri-reference uuid uri-template json-pointer relative-json-pointer regex";

/// The least and greatest value of `int32`, `uint8` and their kin. With no width they have 64 bits.
fn integer_range(name: &str) -> Option<(i128, u128)> {
    let unsigned = name.strip_prefix('u');
    let bits = match unsigned.unwrap_or(name).strip_prefix("int")? {
        "8" => 8,
        "16" => 16,
        "32" => 32,
        "64" | "" => 64,
        "128" => 128,
        _ => return None,
    };
    let unused = 128 - bits;
    Some(match unsigned {
        Some(_) => (0, u128::MAX >> unused),
        None => (i128::MIN >> unused, u128::MAX >> 1 >> unused),
    })
}
