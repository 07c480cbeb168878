//! The ways to make a grammar.

use maskwright::Grammar as Engine;
use pyo3::prelude::*;

use crate::cancellation::interruptible;
use crate::compiled::CompiledGrammar;
use crate::errors::{PlaceFields, detached, guarded, place_fields};
use crate::numbers::{natural, optional};
use crate::options::{Options, Turn, read_kind};
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "maskwright._native")]
pub struct Grammar(pub Engine);

fn parts(grammars: &[PyRef<Grammar>]) -> Vec<Engine> {
    grammars.iter().map(|grammar| grammar.0.clone()).collect()
}

#[pymethods]
impl Grammar {
    #[staticmethod]
    fn text(py: Python<'_>, kind: &str, text: &str, options: &Options) -> PyResult<Self> {
        let kind = read_kind(kind)?;
        interruptible(py, || Engine::from_text(kind, text, &options.0)).map(Self)
    }

    #[staticmethod]
    fn choices(py: Python<'_>, texts: Vec<String>, options: &Options) -> PyResult<Self> {
        interruptible(py, || Engine::from_choices_with(texts, &options.0)).map(Self)
    }

    #[staticmethod]
    fn tools(
        py: Python<'_>,
        list: &str,
        format: &ToolFormat,
        turn: Turn,
        options: &Options,
    ) -> PyResult<Self> {
        let tools = turn.with_list(list)?;
        interruptible(py, || Engine::from_tools_with(&tools, &format.0, &options.0)).map(Self)
    }

    #[staticmethod]
    fn literal(py: Python<'_>, text: &str) -> PyResult<Self> {
        detached(py, || Ok(Engine::literal(text))).map(Self)
    }

    #[staticmethod]
    fn control_token(py: Python<'_>, name: &str) -> PyResult<Self> {
        detached(py, || Ok(Engine::control_token(name))).map(Self)
    }

    #[staticmethod]
    fn text_until(py: Python<'_>, marker: &str) -> PyResult<Self> {
        interruptible(py, || Engine::text_until(marker)).map(Self)
    }

    #[staticmethod]
    fn triggered(py: Python<'_>, triggers: Vec<String>, rests: Vec<PyRef<Self>>) -> PyResult<Self> {
        let spans = triggers.into_iter().zip(parts(&rests));
        interruptible(py, || Engine::triggered(spans)).map(Self)
    }

    #[staticmethod]
    fn sequence(py: Python<'_>, grammars: Vec<PyRef<Self>>) -> PyResult<Self> {
        let grammars = parts(&grammars);
        interruptible(py, || Engine::sequence(grammars)).map(Self)
    }

    #[staticmethod]
    fn choice(py: Python<'_>, grammars: Vec<PyRef<Self>>) -> PyResult<Self> {
        let grammars = parts(&grammars);
        interruptible(py, || Engine::choice(grammars)).map(Self)
    }

    fn repeat(&self, min: &Bound<'_, PyAny>, max: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let (py, min, max) = (min.py(), natural(min, "min")?, optional(max, "max")?);
        interruptible(py, || self.0.repeat(min, max)).map(Self)
    }

    fn intersection(&self, py: Python<'_>, other: &Self) -> PyResult<Self> {
        interruptible(py, || self.0.intersection(&other.0)).map(Self)
    }

    fn complement(&self, py: Python<'_>) -> PyResult<Self> {
        interruptible(py, || self.0.complement()).map(Self)
    }

    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<(PlaceFields, String)>> {
        let warnings = detached(py, || Ok(self.0.warnings()))?;
        Ok(warnings.iter().map(|one| (place_fields(one.place()), one.cause().into())).collect())
    }

    fn compile(&self, py: Python<'_>, vocabulary: &Vocabulary) -> PyResult<CompiledGrammar> {
        interruptible(py, || self.0.compile(&vocabulary.0)).map(CompiledGrammar)
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct ToolFormat(pub maskwright::ToolFormat);

#[pymethods]
impl ToolFormat {
    #[staticmethod]
    fn names() -> Vec<&'static str> {
        maskwright::ToolFormat::names().collect()
    }

    #[staticmethod]
    fn named(name: &str) -> PyResult<Self> {
        Ok(Self(guarded(|| maskwright::ToolFormat::named(name))?))
    }

    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        Ok(Self(guarded(|| maskwright::ToolFormat::from_json(text))?))
    }

    fn name(&self) -> Option<&'static str> {
        self.0.name()
    }

    fn json(&self) -> &str {
        self.0.json()
    }
}
