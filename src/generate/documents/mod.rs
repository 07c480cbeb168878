//! From documents to typed values, each field with a confidence.
//!
//! | File | Job |
//! | --- | --- |
//! | `schema`, `describe` | What the schema says of its fields, and their list for the prompt |
//! | `questions` | The grammars of one document's generations |
//! | `rows` | Runs those in a batch |
//! | `answer` | Their values and confidences, and which of them are absent |
//! | `wording` | The messages of the prompt |
//! | `windows` | The parts of a long document |
//! | `job` | Takes documents through all that, and checks each answer against the caller's schema |

mod answer;
mod describe;
mod job;
mod options;
mod questions;
mod rows;
mod schema;
mod windows;
mod wording;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::extract::{for_a_model, typed};
use super::{ChatMessage, Extractor, LanguageModel, ModelError};
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::options::GrammarOptions;
pub use answer::Field;
pub use describe::describe_fields;
use job::{Job, Request};
pub use options::ExtractOptions;
use windows::Reading;

/// What was found in one document.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extraction<T> {
    /// The value.
    pub value: T,
    /// The same, as compact JSON.
    pub json: String,
    /// Each string, number, Boolean and `null` in it, in their order.
    pub fields: Vec<Field>,
    /// Whether the budget narrowed a mask.
    pub budget_shaped: bool,
    /// Whether the model repeated itself, and was led to an end.
    pub repetition_ended: bool,
    /// What the model wrote under [`reasoning_tokens`](ExtractOptions::reasoning_tokens).
    pub reasoning: Option<String>,
}

impl<T> Extraction<T> {
    /// The field at a JSON pointer, such as `/address/city`.
    pub fn field(&self, pointer: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.pointer == pointer)
    }

    fn new(value: T, json: String, reading: Reading) -> Self {
        let Reading { answer, budget_shaped, repetition_ended, reasoning } = reading;
        let mut fields = Vec::new();
        answer.list_fields(String::new(), &mut fields);
        Extraction { value, json, fields, budget_shaped, repetition_ended, reasoning }
    }
}

impl<M: LanguageModel> Extractor<M> {
    /// A `T` for each document. The prompt is written from the type's fields and their doc comments.
    ///
    /// # Errors
    ///
    /// The whole call fails for a fault in the type or the options. A document has its own error:
    ///
    /// | Kind | When |
    /// | --- | --- |
    /// | [`Argument`](ErrorKind::Argument) | It is blank |
    /// | [`Unsatisfiable`](ErrorKind::Unsatisfiable) | None of its spans fits a required, grounded field |
    /// | [`Unsupported`](ErrorKind::Unsupported) | The type has refused each try |
    ///
    /// It also fails as [`generate`](crate::generate()) does.
    ///
    /// ```
    /// # use maskwright::*;
    /// # fn ask(extractor: &mut Extractor<impl LanguageModel>) -> Result<()> {
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Booking {
    ///     city: Option<String>,
    ///     guests: Option<u8>,
    /// }
    ///
    /// let options = ExtractOptions::new().grounded(true);
    /// for found in extractor.extract_from::<Booking>(&["A room in Oslo, please."], &options)? {
    ///     let found = found?;
    ///     println!("{:?} {:?}", found.value.city, found.field("/city"));
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn extract_from<T: JsonSchema + DeserializeOwned>(
        &mut self,
        documents: &[impl AsRef<str>],
        options: &ExtractOptions,
    ) -> Result<Vec<Result<Extraction<T>>>> {
        let schema = typed::schema_of::<T>().to_string();
        let grammar_options = self.grammar_options.clone().closed_objects(true);
        let read = |json: &str| Ok(typed::parse(json)?);
        self.extract_from_schema(&schema, &grammar_options, documents, options, read)
    }

    /// Like [`extract_from`](Self::extract_from), for a JSON Schema, which is best given
    /// [`closed_objects`](GrammarOptions::closed_objects). `read` turns valid JSON into a value. If it
    /// fails, the model is shown the message and asked again, and the last failure is the
    /// [`source`](std::error::Error::source) of the document's error.
    pub fn extract_from_schema<T>(
        &mut self,
        schema: &str,
        grammar_options: &GrammarOptions,
        documents: &[impl AsRef<str>],
        options: &ExtractOptions,
        mut read: impl FnMut(&str) -> Result<T, ModelError>,
    ) -> Result<Vec<Result<Extraction<T>>>> {
        self.last_output = None;
        if !(0.0..=1.0).contains(&options.min_confidence) {
            let cause =
                format!("min_confidence must be from 0 to 1, not {}", options.min_confidence);
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        let mut job = Job::new(self, schema, &for_a_model(grammar_options), options)?;
        let requests =
            documents.iter().map(|it| Request { document: it.as_ref(), history: Vec::new() });
        let (mut pending, mut results) = (Vec::from_iter(requests.enumerate()), Vec::new());
        let mut retries_left = options.retries;
        while !pending.is_empty() {
            let readings = job.read(&Vec::from_iter(pending.iter().map(|(_, request)| request)));
            for ((index, mut request), reading) in
                std::mem::take(&mut pending).into_iter().zip(readings)
            {
                let result = match reading.map(|reading| (reading.answer.json(), reading)) {
                    Err(error) => Err(error),
                    Ok((json, reading)) => match read(&json) {
                        Ok(value) => Ok(Extraction::new(value, json, reading)),
                        Err(objection) if retries_left > 0 => {
                            let again = format!("That is not valid: {objection}\nCorrect it.");
                            let refused = ChatMessage::assistant(reading.answer.spaced());
                            request.history.extend([refused, ChatMessage::user(again)]);
                            pending.push((index, request));
                            continue;
                        }
                        Err(objection) => {
                            Err(Error::from_source(ErrorKind::Unsupported, objection))
                        }
                    },
                };
                results.push((index, result));
            }
            retries_left = retries_left.saturating_sub(1);
        }
        results.sort_by_key(|&(index, _)| index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
