//! Labels for texts, and values from documents.

use std::error::Error as _;
use std::fmt;

use maskwright::{ClassifyOptions, ExtractOptions, Extraction, Extractor, Labels, ModelError};
use pyo3::prelude::*;

use crate::errors::{Failure, detached, guarded};
use crate::generate::{GenerateOptions, Model};
use crate::numbers::natural;
use crate::options::Options;

/// One input's fields, or its error.
#[derive(IntoPyObject)]
pub enum Outcome<T> {
    Found(T),
    Failed(PyErr),
}

type ClassificationFields = (String, Vec<f64>, bool);

fn extractor(model: Model, system: Option<String>) -> Extractor<Model> {
    Extractor::new(model)
        .chat(system.into_iter().fold(Default::default(), maskwright::Chat::system))
}

#[pyfunction]
pub fn classify(
    model: &Bound<'_, PyAny>,
    system: Option<String>,
    labels: Vec<(String, String)>,
    texts: Vec<String>,
    instruction: Option<String>,
    independent: bool,
) -> PyResult<Vec<Outcome<ClassificationFields>>> {
    let (py, model) = (model.py(), Model::new(model)?);
    let (raised, options) = (model.raised.clone(), ClassifyOptions::new().independent(independent));
    let options = instruction.into_iter().fold(options, ClassifyOptions::instruction);
    let results = detached(py, || {
        extractor(model, system).classify(&Labels::described(labels)?, &texts, &options)
    });
    raised.take()?;
    let outcomes = results?.into_iter().map(|result| match result {
        Ok(it) => Outcome::Found((it.label, it.probabilities, it.depends_on_batch)),
        Err(error) => Outcome::Failed(Failure::Engine(error).into()),
    });
    Ok(outcomes.collect())
}

/// A validator's message for the model, and its exception for the caller.
#[derive(Debug)]
struct Objection(String, Py<PyAny>);

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Objection {}

type FieldFields = (String, f64, bool, Option<(usize, usize)>);
type ExtractionFields = (Py<PyAny>, String, Vec<FieldFields>, bool, bool, Option<String>);

/// Python counts a span in characters.
fn extraction_fields(found: Extraction<Py<PyAny>>, document: &str) -> ExtractionFields {
    let fields = found.fields.into_iter().map(|field| {
        let span = field.span.map(|span| {
            let start = document[..span.start].chars().count();
            (start, start + document[span].chars().count())
        });
        (field.pointer, field.confidence, field.is_steered, span)
    });
    let Extraction { value, json, budget_shaped, repetition_ended, reasoning, .. } = found;
    (value, json, fields.collect(), budget_shaped, repetition_ended, reasoning)
}

/// `read` gives a value and None, or a validator's exception and its message.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn extract_from(
    model: &Bound<'_, PyAny>,
    system: Option<String>,
    generate_options: &GenerateOptions,
    schema: &str,
    grammar_options: &Options,
    documents: Vec<String>,
    read: Py<PyAny>,
    instruction: Option<String>,
    examples: Vec<(String, String)>,
    grounded: bool,
    min_confidence: Option<f64>,
    reasoning_tokens: &Bound<'_, PyAny>,
    retries: &Bound<'_, PyAny>,
) -> PyResult<Vec<Outcome<ExtractionFields>>> {
    let options = ExtractOptions::new()
        .grounded(grounded)
        .reasoning_tokens(natural(reasoning_tokens, "reasoning_tokens")?)
        .retries(natural(retries, "retries")?);
    let options = instruction.into_iter().fold(options, ExtractOptions::instruction);
    let options = min_confidence.into_iter().fold(options, ExtractOptions::min_confidence);
    let options = examples.into_iter().fold(options, |all, (text, json)| all.example(text, json));
    let (py, model) = (model.py(), Model::new(model)?);
    let raised = model.raised.clone();
    let read = |json: &str| -> Result<Py<PyAny>, ModelError> {
        match raised.call(|py| read.call1(py, (json,))?.extract(py)).ok_or("interrupted")? {
            (value, None) => Ok(value),
            (exception, Some(message)) => Err(Objection(message, exception).into()),
        }
    };
    let results = detached(py, || {
        let mut extractor = extractor(model, system).options(generate_options.0.clone());
        extractor.extract_from_schema(schema, &grammar_options.0, &documents, &options, read)
    });
    raised.take()?;
    let outcomes = results?.into_iter().zip(&documents).map(|(result, document)| match result {
        Ok(found) => Outcome::Found(extraction_fields(found, document)),
        Err(error) => Outcome::Failed(match error.source().and_then(|it| it.downcast_ref()) {
            Some(Objection(_, exception)) => PyErr::from_value(exception.bind(py).clone()),
            None => Failure::Engine(error).into(),
        }),
    });
    Ok(outcomes.collect())
}

#[pyfunction]
pub fn describe_fields(schema: &str, options: &Options) -> PyResult<String> {
    Ok(guarded(|| maskwright::describe_fields(schema, &options.0))?)
}
