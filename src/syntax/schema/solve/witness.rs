//! Example values.

use super::{KINDS, Proof, Solver, Verdict};
use crate::automata::regular::first_outside;
use crate::error::{Error, ErrorKind, Result};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::read::constant;
use crate::syntax::schema::term::{Name, Term, Types};

impl Solver {
    /// Up to `most` different values of `term`, as JSON.
    pub(super) fn examples(&mut self, mut term: Term, most: u64) -> Result<Vec<String>> {
        let mut examples = Vec::new();
        while (examples.len() as u64) < most && !self.is_empty(term)? {
            let example = self.example(term)?;
            let taken = constant(&mut self.terms, &example)?;
            term = self.terms.all([term, taken.not()]);
            examples.push(example);
        }
        Ok(examples)
    }

    /// The term for one value of `term`, which is not empty.
    pub(super) fn example_constant(&mut self, term: Term) -> Result<Term> {
        let example = self.example(term)?;
        constant(&mut self.terms, &example)
    }

    /// One string of `term`, if it has any.
    pub(super) fn string_example(&mut self, term: Term) -> Result<Option<Name>> {
        let shapes = self.string_shapes(term)?;
        let Some(set) = shapes.sets.first() else { return Ok(shapes.constants.first().copied()) };
        work::spend(set.language.completion_work())?;
        let mut excluded: Vec<&str> = set.excluded.iter().map(|&n| self.terms.text(n)).collect();
        excluded.sort_unstable();
        let example = first_outside(&set.language, &excluded);
        work::spend(excluded.len() * 2 + example.as_ref().map_or(0, |text| 2 * text.len()))?;
        Ok(example.map(|text| self.terms.name(&text)))
    }

    /// One value of `term`, which is not empty, as JSON. It is the same on every call.
    fn example(&mut self, term: Term) -> Result<String> {
        let certain = self.certain_types(term);
        let simple = KINDS.into_iter().find(|kind| kind.meets(certain)).map(Proof::Simple);
        let proof = match (simple, self.verdicts.get(&term)) {
            (Some(proof), _) => proof,
            (None, Some(Verdict::Proven(proof))) => proof.clone(),
            _ => return Err(no_example()),
        };
        let example = deeper(|| self.write_proof(term, proof))?;
        work::spend(16 + example.len())?;
        Ok(example)
    }

    fn write_proof(&mut self, term: Term, proof: Proof) -> Result<String> {
        let mut parts = Vec::new();
        Ok(match proof {
            Proof::Simple(kind) => self.simple_example(term, kind)?.ok_or_else(no_example)?,
            Proof::Object { members, others } => {
                for (name, value) in members {
                    parts.push(format!("{}:{}", self.quoted(name), self.example(value)?));
                }
                for (keys, value, count) in others {
                    for key in self.examples(keys, count)? {
                        parts.push(format!("{key}:{}", self.example(value)?));
                    }
                }
                format!("{{{}}}", parts.join(","))
            }
            Proof::Array { runs, unique } => {
                for (item, count) in runs {
                    if unique {
                        parts.extend(self.examples(item, count)?);
                        continue;
                    }
                    for _ in 0..count {
                        parts.push(self.example(item)?);
                    }
                }
                format!("[{}]", parts.join(","))
            }
            Proof::Items { first, rest } => {
                let (first, rest) = (self.example(first)?, self.example(rest)?);
                format!("[{first}{}{}", if rest == "[]" { "" } else { "," }, &rest[1..])
            }
        })
    }

    fn simple_example(&mut self, term: Term, kind: Types) -> Result<Option<String>> {
        let text = match kind {
            Types::STRING => return Ok(self.string_example(term)?.map(|name| self.quoted(name))),
            Types::NUMBER => {
                let shapes = self.number_shapes(term)?;
                let constant = shapes.constants.first().map(|number| number.value.clone());
                let number = constant.or_else(|| shapes.sets.first().map(|set| set.example()));
                return Ok(number.map(|number| number.to_string()));
            }
            Types::NULL => "null",
            Types::TRUE => "true",
            Types::FALSE => "false",
            Types::ARRAY => "[]",
            _ => "{}",
        };
        Ok(Some(text.into()))
    }

    fn quoted(&self, name: Name) -> String {
        serde_json::Value::from(self.terms.text(name)).to_string()
    }
}

fn no_example() -> Error {
    Error::new(ErrorKind::Unsupported, "no example of a value could be built")
}
