//! Says where and why a schema, or a property of it, has no value.
//!
//! These read the schema again with its places, so that a compile that succeeds never pays for them.

use rustc_hash::FxHashSet;

use super::read::{Subschema, read_with_places};
use super::solve::Solver;
use super::term::{Name, Term, Terms, Types};
use crate::error::{Error, ErrorKind, Place, Result, Warning};
use crate::support::work;
use crate::syntax::options::GrammarOptions;

struct Explainer {
    solver: Solver,
    subschemas: Vec<Subschema>,
    closed_objects: bool,
}

/// The error for a schema that has no value.
pub(crate) fn unsatisfiable(text: &str, options: &GrammarOptions) -> Error {
    let explained = read_with_places(text, options).and_then(|reading| {
        Explainer::new(reading.terms, reading.subschemas, options).conflict(reading.root_subschema)
    });
    let (pointer, cause) =
        explained.unwrap_or_else(|_| (String::new(), "its keywords conflict".into()));
    Error::new(ErrorKind::Unsatisfiable, cause).at(Place::Pointer(pointer))
}

/// The reader's warnings, and one for each property that can never be written.
pub(crate) fn warnings(text: &str, options: &GrammarOptions) -> Vec<Warning> {
    work::compile(&options.limits, || Ok(find_warnings(text, options))).unwrap_or_default()
}

fn find_warnings(text: &str, options: &GrammarOptions) -> Vec<Warning> {
    let Ok(reading) = read_with_places(text, options) else { return Vec::new() };
    let mut warnings = reading.warnings;
    let mut explainer = Explainer::new(reading.terms, reading.subschemas, options);
    if let Err(error) = explainer.unwritable_properties(&mut warnings) {
        let cause = format!("not every property was checked: {}", error.cause());
        warnings.push(Warning::new(Place::Pointer(String::new()), cause));
    }
    warnings
}

impl Explainer {
    fn new(terms: Terms, subschemas: Vec<Subschema>, options: &GrammarOptions) -> Self {
        let solver = Solver::new(terms, options);
        Explainer { solver, subschemas, closed_objects: options.closed_objects }
    }

    fn unwritable_properties(&mut self, warnings: &mut Vec<Warning>) -> Result<()> {
        for index in 0..self.subschemas.len() {
            let object = self.solver.terms.types(Types::OBJECT);
            let object = self.solver.terms.all([object, self.subschemas[index].term]).meant();
            if self.subschemas[index].properties.is_empty() || self.solver.is_empty(object)? {
                continue;
            }
            for (name, property) in self.subschemas[index].properties.clone() {
                let Subschema { term, ref keywords, .. } = self.subschemas[property];
                // `false` forbids a property on purpose.
                if term == Term::NEVER && keywords.len() <= 1 {
                    continue;
                }
                let with_it = self.with_key(object, name);
                let (pointer, reason) = if self.solver.is_empty(term)? {
                    self.conflict(property)?
                } else if self.solver.is_empty(with_it)? {
                    let pointer = self.subschemas[property].pointer.clone();
                    (pointer, "the object's other keywords rule it out".into())
                } else {
                    continue;
                };
                let name = self.solver.terms.text(name);
                let cause = format!("property {name:?} can never be written: {reason}");
                warnings.push(Warning::new(Place::Pointer(pointer), cause));
            }
        }
        Ok(())
    }

    fn with_key(&mut self, object: Term, name: Name) -> Term {
        let present = self.solver.terms.required([name]).meant();
        self.solver.terms.all([object, present])
    }

    /// The pointer to the innermost cause of an empty subschema, and the reason.
    fn conflict(&mut self, mut index: usize) -> Result<(String, String)> {
        let mut visited = FxHashSet::default();
        while visited.insert(index) {
            let Some(inner) = self.empty_part(index)? else {
                return Ok((
                    self.subschemas[index].pointer.clone(),
                    self.conflicting_keywords(index)?,
                ));
            };
            index = inner;
        }
        let cause = "it must contain itself, so no value is finite";
        Ok((self.subschemas[index].pointer.clone(), cause.into()))
    }

    /// An empty subschema that the one at `index` cannot do without.
    fn empty_part(&mut self, index: usize) -> Result<Option<usize>> {
        let subschema = &self.subschemas[index];
        let mut needed = subschema.in_place.clone();
        let (properties, items) = (subschema.properties.clone(), subschema.items.clone());
        let labelled = |word: &str| {
            let keywords = subschema.keywords.iter().filter(|(label, _)| label.starts_with(word));
            keywords.map(|&(_, term)| term).collect::<Vec<_>>()
        };
        let (required, needs_items) = (labelled("required"), !labelled("minItems").is_empty());
        let object = self.solver.terms.types(Types::OBJECT);
        let required = self.solver.terms.all(required.into_iter().chain([object]));
        for (name, property) in properties {
            let absent = self.solver.absent([name]);
            let without_it = self.solver.terms.all([required, absent]);
            if self.solver.is_empty(without_it)? {
                needed.push(property);
            }
        }
        needed.extend(
            items
                .into_iter()
                .filter(|&item| needs_items && self.subschemas[item].term != Term::NEVER),
        );
        for part in needed {
            if self.solver.is_empty(self.subschemas[part].term)? {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    /// Names a set of keywords that conflict, of which none can be left out.
    fn conflicting_keywords(&mut self, index: usize) -> Result<String> {
        let mut keywords = self.subschemas[index].keywords.clone();
        for candidate in (0..keywords.len()).rev() {
            let left_out = keywords.remove(candidate);
            let rest = self.solver.terms.all(keywords.iter().map(|&(_, term)| term));
            if !self.solver.is_empty(rest)? {
                keywords.insert(candidate, left_out);
            }
        }
        let labels: Vec<&str> = keywords.iter().map(|(label, _)| label.as_str()).collect();
        let mut cause = match labels.as_slice() {
            [] => "the schema is false".to_owned(),
            [only] => format!("{only} allows no value"),
            [first @ .., last] => format!("{} and {last} cannot hold together", first.join(", ")),
        };
        if self.closed_objects && !self.solver.is_empty(self.subschemas[index].term.meant())? {
            cause.push_str(" once objects are closed to their declared keys; turn closed objects off, or require a key that tells the cases apart");
        }
        Ok(cause)
    }
}
