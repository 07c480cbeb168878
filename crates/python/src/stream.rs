//! A generation that Python takes one event at a time.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::chat::ChatTurn;
use crate::errors::{detached, guarded};
use crate::exclusive::Exclusive;
use crate::generate::{Generation, Model, OutputFields, Raised, output_fields};
use crate::parser::Event;

type Engine = maskwright::Stream<Box<Model>>;

#[pyclass(frozen, module = "maskwright._native")]
pub struct Stream {
    stream: Exclusive<Engine>,
    raised: Arc<Raised>,
}

impl Stream {
    /// Lets the model run, and raises what it raised.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Engine) -> maskwright::Result<T> + Send,
    ) -> PyResult<T> {
        let mut stream = self.stream.take()?;
        let stream = &mut *stream;
        let result = detached(py, || work(stream));
        self.raised.take()?;
        result
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(
        model: &Bound<'_, PyAny>,
        generation: &Generation,
        turn: Option<&ChatTurn>,
    ) -> PyResult<Self> {
        let (py, model) = (model.py(), Box::new(Model::new(model)?));
        let raised = model.raised.clone();
        let stream = detached(py, || Engine::new(model, generation.0.clone()))?;
        raised.take()?;
        let stream = turn.into_iter().fold(stream, |stream, turn| stream.of_turn(turn.0.clone()));
        Ok(Stream { stream: Exclusive::new("stream", stream), raised })
    }

    fn next_event(&self, py: Python<'_>) -> PyResult<Option<Event>> {
        Ok(self.run(py, |stream| stream.next().transpose())?.map(Event))
    }

    /// Goes on until the value changes. `false` if it does not again.
    fn next_partial(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.run(py, |stream| stream.partials().next().transpose())?.is_some())
    }

    fn json(&self) -> PyResult<Option<String>> {
        let mut stream = self.stream.take()?;
        Ok(guarded(|| Ok(stream.parser().json()))?)
    }

    fn message(&self) -> PyResult<String> {
        let stream = self.stream.take()?;
        Ok(guarded(|| Ok(serde_json::json!(stream.message()).to_string()))?)
    }

    fn finish(&self, py: Python<'_>) -> PyResult<OutputFields> {
        self.run(py, |stream| stream.finish().cloned()).map(output_fields)
    }
}
