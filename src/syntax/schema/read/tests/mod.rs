mod input;
mod keywords;
mod references;
mod unevaluated;

use super::evaluate::Evaluator;
use super::{Reading, read, read_with_places};
use crate::error::{Error, Place};
use crate::syntax::options::GrammarOptions;

const DRAFT_4: &str = r#""$schema": "http://json-schema.org/draft-04/schema#""#;
const DRAFT_7: &str = r#""$schema": "https://json-schema.org/draft-07/schema""#;
const DRAFT_2019: &str = r#""$schema": "https://json-schema.org/draft/2019-09/schema#""#;

fn reading(schema: &str) -> Reading {
    read(schema, &GrammarOptions::new()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn check(schema: &str, valid: &[&str], invalid: &[&str]) {
    check_with(&GrammarOptions::new(), schema, valid, invalid);
}

#[track_caller]
fn check_with(options: &GrammarOptions, schema: &str, valid: &[&str], invalid: &[&str]) {
    let Reading { terms, root, .. } = read(schema, options).unwrap();
    let evaluator = Evaluator::new(&terms, true);
    for text in valid.iter().chain(invalid) {
        serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(evaluator.accepts(root, text), valid.contains(text), "{text}");
    }
}

#[track_caller]
fn refusal(schema: &str) -> Error {
    read(schema, &GrammarOptions::new()).err().expect("the schema was read")
}

fn pointer(text: &str) -> Place {
    Place::Pointer(text.into())
}

fn warned_places(schema: &str) -> Vec<String> {
    let warnings = read_with_places(schema, &GrammarOptions::new()).unwrap().warnings;
    warnings.iter().map(|warning| warning.place().to_string()).collect()
}
