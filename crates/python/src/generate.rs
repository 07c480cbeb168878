//! The generation loop over a model that is written in Python.

use std::ops::ControlFlow;
use std::sync::Arc;

use maskwright::{ChatTemplate, LanguageModel, ModelError, Output, Step, TokenId};
use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::array::{FLOAT32, Rows};
use crate::chat::Template;
use crate::compiled::{Bans, CompiledGrammar};
use crate::drafter::Drafter;
use crate::errors::{Failure, detached};
use crate::numbers::{natural, optional, token_ids};
use crate::sampler::SamplerOptions;
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "maskwright._native")]
pub struct Generation(pub maskwright::Generation);

#[pymethods]
impl Generation {
    #[new]
    fn new(
        grammar: &CompiledGrammar,
        #[pyo3(from_py_with = token_ids)] prompt: Vec<TokenId>,
        options: &GenerateOptions,
    ) -> Self {
        Self(maskwright::Generation::new(&grammar.0, &prompt, &options.0))
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct GenerateOptions(pub maskwright::GenerateOptions);

#[pymethods]
impl GenerateOptions {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        sampling: &SamplerOptions,
        bans: Option<&Bans>,
        max_tokens: &Bound<'_, PyAny>,
        min_tokens: &Bound<'_, PyAny>,
        budget: bool,
        forced_tokens: bool,
        explain: bool,
        drafter: Option<&Drafter>,
        end_repetition: Option<bool>,
    ) -> PyResult<Self> {
        let options = maskwright::GenerateOptions::new()
            .sampling(sampling.0.clone())
            .max_tokens(natural(max_tokens, "max_tokens")?)
            .min_tokens(natural(min_tokens, "min_tokens")?)
            .budget(budget)
            .forced_tokens(forced_tokens)
            .explain(explain);
        let options = bans.into_iter().fold(options, |options, bans| options.bans(bans.0.clone()));
        let options = drafter
            .map(|it| it.native.clone())
            .into_iter()
            .fold(options, maskwright::GenerateOptions::drafter);
        Ok(Self(
            end_repetition.into_iter().fold(options, maskwright::GenerateOptions::end_repetition),
        ))
    }
}

/// The first exception of a callback. It stops every row, and is then raised as it is.
#[derive(Default)]
pub struct Raised(Mutex<Option<PyErr>>);

impl Raised {
    pub fn call<T>(&self, callback: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        if self.0.lock().is_some() {
            return None;
        }
        Python::attach(callback).map_err(|error| *self.0.lock() = Some(error)).ok()
    }

    /// Raises it.
    pub fn take(&self) -> PyResult<()> {
        self.0.lock().take().map_or(Ok(()), Err)
    }
}

/// One of Python's `LanguageModel`s.
pub struct Model {
    object: Py<PyAny>,
    vocabulary: maskwright::Vocabulary,
    context_tokens: usize,
    template: Option<Template>,
    pub raised: Arc<Raised>,
}

impl Model {
    pub fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let vocabulary = object.getattr("vocabulary")?.getattr("_native")?;
        let vocabulary = vocabulary.cast::<Vocabulary>()?.get().0.clone();
        let context_tokens = Some(object.getattr("context_tokens")?).filter(|it| !it.is_none());
        let context_tokens =
            optional(context_tokens.as_ref(), "context_tokens")?.unwrap_or(usize::MAX);
        let raised = Arc::default();
        let template = Template::of(object, &raised)?;
        Ok(Model { object: object.clone().unbind(), vocabulary, context_tokens, template, raised })
    }

    /// Calls a method that the model may lack, since it need not derive from `LanguageModel`.
    fn offered<T>(
        &self,
        name: &str,
        call: impl FnOnce(Bound<'_, PyAny>) -> PyResult<Option<T>>,
    ) -> Option<T> {
        self.raised.call(|py| self.object.bind(py).getattr_opt(name)?.map_or(Ok(None), call))?
    }

    /// Calls a method that answers each row of a batch with some rows of logits.
    fn ask<R>(&self, method: &str, rows: Vec<R>) -> Vec<Result<Vec<Vec<f32>>, ModelError>>
    where
        R: for<'py> IntoPyObject<'py>,
    {
        let answers = self.raised.call(|py| {
            let answers = self.object.bind(py).call_method1(method, (rows,))?;
            answers.try_iter()?.map(|row| read_logits(&row?)).collect()
        });
        answers.unwrap_or_default()
    }
}

type Logits = Result<Vec<f32>, ModelError>;

/// An exception in place of a row fails that row alone.
fn read_logits(row: &Bound<'_, PyAny>) -> PyResult<Result<Vec<Vec<f32>>, ModelError>> {
    if row.is_instance_of::<PyException>() {
        return Ok(Err(format!("{}: {row}", row.get_type().name()?).into()));
    }
    let logits = Rows::new(row, "logits", FLOAT32)?;
    (0..logits.count()).map(|row| Ok(logits.row(row)?.to_vec())).collect::<PyResult<_>>().map(Ok)
}

impl LanguageModel for Model {
    type Context = Option<Py<PyAny>>;

    fn vocabulary(&self) -> &maskwright::Vocabulary {
        &self.vocabulary
    }

    fn context_tokens(&self) -> usize {
        self.context_tokens
    }

    fn prompt(&mut self, text: &str) -> Result<Vec<TokenId>, ModelError> {
        let ask =
            |py: Python<'_>| token_ids(&self.object.bind(py).call_method1("prompt", (text,))?);
        Ok(Python::attach(ask)?)
    }

    fn chat_template(&mut self) -> Option<&mut dyn ChatTemplate> {
        Some(self.template.as_mut()?)
    }

    fn new_context(&mut self) -> Self::Context {
        self.raised.call(|py| self.object.call_method0(py, "new_context"))
    }

    fn logits(&mut self, context: &mut Self::Context, tokens: &[TokenId]) -> Logits {
        self.batch_logits(vec![(context, tokens)]).pop().ok_or("the model left out a row")?
    }

    fn batch_logits(&mut self, rows: Vec<(&mut Self::Context, &[TokenId])>) -> Vec<Logits> {
        let rows = Vec::from_iter(rows.iter().map(|(context, tokens)| (context.as_ref(), *tokens)));
        let only = |mut logits: Vec<Vec<f32>>| match logits.len() {
            1 => Ok(logits.remove(0)),
            rows => Err(format!("the model gave {rows} rows of logits for one next token").into()),
        };
        self.ask("batch_logits", rows).into_iter().map(|logits| only(logits?)).collect()
    }

    fn draft_tokens(&self, rows: usize) -> usize {
        // A model need not derive from `LanguageModel`.
        let answer =
            self.raised.call(|py| match self.object.bind(py).getattr_opt("draft_tokens")? {
                Some(method) => natural(&method.call1((rows,))?, "draft_tokens"),
                None => Ok(0),
            });
        answer.unwrap_or(0)
    }

    fn draft_logits(
        &mut self,
        rows: Vec<(&mut Self::Context, &[TokenId], usize)>,
    ) -> Vec<Result<Vec<Vec<f32>>, ModelError>> {
        let rows = rows.iter().map(|(context, tokens, count)| (context.as_ref(), *tokens, *count));
        self.ask("draft_logits", rows.collect())
    }

    fn copy_context(&mut self, context: &Self::Context) -> Option<Self::Context> {
        self.offered("copy_context", |method| {
            let copy = method.call1((context.as_ref(),))?;
            Ok((!copy.is_none()).then(|| Some(copy.unbind())))
        })
    }

    fn tree_logits(
        &mut self,
        context: &mut Self::Context,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        count: usize,
    ) -> Option<Result<Vec<Vec<f32>>, ModelError>> {
        self.offered("tree_logits", |method| {
            let logits = method.call1((context.as_ref(), tokens, parents, count))?;
            (!logits.is_none()).then(|| read_logits(&logits)).transpose()
        })
    }

    fn forget(&mut self, context: &mut Self::Context, tokens: usize) -> Result<(), ModelError> {
        let forget =
            |py: Python<'_>| self.object.call_method1(py, "forget", (context.as_ref(), tokens));
        self.raised.call(forget).map(drop).ok_or_else(|| "the model raised an exception".into())
    }
}

/// Tells `stream` of a token. Its answer is whether that row stops.
fn stops(stream: &Bound<'_, PyAny>, row: usize, step: &Step) -> PyResult<bool> {
    let explanation = step
        .explanation
        .map(|it| (it.wanted, it.wanted_probability, it.is_overruled, it.removed, it.probability));
    stream.call1((row, step.token, step.text, step.is_forced, explanation))?.is_truthy()
}

pub type OutputFields =
    (String, Vec<TokenId>, String, bool, usize, f64, f64, f64, usize, usize, f64, bool);

pub fn output_fields(output: Output) -> OutputFields {
    let Output { text, tokens, stop, budget_shaped, forward_passes: passes, .. } = output;
    let Output {
        repetition_ended: ended,
        drafted_tokens: drafted,
        accepted_draft_tokens: accepted,
        ..
    } = output;
    let times = [output.model_time, output.mask_time, output.sampling_time, output.draft_time];
    let [model, mask, sampling, draft] = times.map(|time| time.as_secs_f64());
    let stop = format!("{stop:?}");
    (
        text,
        tokens,
        stop,
        budget_shaped,
        passes,
        model,
        mask,
        sampling,
        drafted,
        accepted,
        draft,
        ended,
    )
}

#[derive(IntoPyObject)]
pub enum Outcome {
    Output(OutputFields),
    Failed(PyErr),
}

#[pyfunction]
pub fn generate_batch(
    py: Python<'_>,
    model: &Bound<'_, PyAny>,
    generations: Vec<PyRef<Generation>>,
    stream: Option<Py<PyAny>>,
) -> PyResult<Vec<Outcome>> {
    let generations = Vec::from_iter(generations.iter().map(|generation| generation.0.clone()));
    let mut model = Model::new(model)?;
    let raised = model.raised.clone();
    let outputs = detached(py, || {
        Ok(maskwright::generate_batch(&mut model, generations, |row, step| {
            let Some(stream) = &stream else { return ControlFlow::Continue(()) };
            match raised.call(|py| stops(stream.bind(py), row, step)) {
                Some(false) => ControlFlow::Continue(()),
                Some(true) | None => ControlFlow::Break(()),
            }
        }))
    })?;
    raised.take()?;
    let outcome = |output| match output {
        Ok(output) => Outcome::Output(output_fields(output)),
        Err(error) => Outcome::Failed(Failure::Engine(error).into()),
    };
    Ok(outputs.into_iter().map(outcome).collect())
}
