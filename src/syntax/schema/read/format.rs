//! The `format` keyword.

use super::draft::Draft;
use super::json::Value;
use super::reader::SchemaReader;
use super::spend_on_text;
use crate::automata::number::Decimal;
use crate::automata::regular::{Format, Language, format, format_before_draft_7};
use crate::error::Result;
use crate::syntax::schema::term::{Node, Term, Types};

/// The shortest decimal that reads as the largest finite `f32`.
const LARGEST_F32: &str = "3.4028235e38";

impl<'a> SchemaReader<'a> {
    pub(super) fn format(&mut self, draft: Draft, value: Value<'a>) -> Result<Term> {
        let name = value.as_str().ok_or_else(|| value.expected("the name of a format"))?;
        if self.options.ignores_formats {
            return Ok(Term::ANY);
        }
        spend_on_text(name)?;
        let is_early = draft < Draft::V7;
        let term = match self.formats.get(&(name, is_early)) {
            Some(&known) => known,
            None => {
                let term =
                    self.named_format(name, is_early).map_err(|error| error.at(value.place()))?;
                *self.formats.entry((name, is_early)).or_insert(term)
            }
        };
        Ok(term.unwrap_or_else(|| {
            let name = || value.brief().unwrap_or_default();
            self.warn(value, || format!("the format {} is unknown, so it is not enforced", name()));
            Term::ANY
        }))
    }

    fn named_format(&mut self, name: &str, is_early: bool) -> Result<Option<Term>> {
        let quotes = self.options.quote_formats.iter().rfind(|(bound, _)| bound == name);
        if let Some((_, spans)) = quotes {
            return Ok(Some(self.terms.add(Node::Matches(spans.clone()))));
        }
        if let Some((_, regex)) = self.options.formats.iter().rfind(|(bound, _)| bound == name) {
            let (regex, _) = crate::syntax::regex::parse(regex, self.options)?;
            let languages = Language::union_from_hir(&regex, &self.options.limits)?;
            return Ok(Some(self.matching_any(languages)));
        }
        let standard = if is_early { format_before_draft_7(name) } else { format(name) };
        if let Some(Format { inner, outer }) = standard {
            let [inner, outer] =
                [inner, outer].map(|one| self.terms.add(Node::Matches(one.clone())));
            return Ok(Some(if inner == outer {
                inner
            } else {
                self.terms.add(Node::Between { inner, outer })
            }));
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
