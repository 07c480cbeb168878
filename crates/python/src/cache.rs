//! The compile cache, and stopping a compile.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::{argument_error, detached};
use crate::grammar::{CompiledGrammar, ToolFormat};
use crate::numbers::natural;
use crate::options::{Options, Turn, read_kind};
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "maskwright._native")]
pub struct CompileCache(maskwright::CompileCache);

#[pymethods]
impl CompileCache {
    #[new]
    fn new(max_bytes: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(maskwright::CompileCache::new(natural(max_bytes, "max_bytes")?)))
    }

    fn text(
        &self,
        py: Python<'_>,
        vocabulary: &Vocabulary,
        kind: &str,
        text: &str,
        options: &Options,
    ) -> PyResult<CompiledGrammar> {
        let kind = read_kind(kind)?;
        detached(py, || self.0.compile(kind, text, &options.0, &vocabulary.0)).map(CompiledGrammar)
    }

    fn choices(
        &self,
        py: Python<'_>,
        vocabulary: &Vocabulary,
        texts: Vec<String>,
        options: &Options,
    ) -> PyResult<CompiledGrammar> {
        let compile = || self.0.compile_choices(&texts, &options.0, &vocabulary.0);
        detached(py, compile).map(CompiledGrammar)
    }

    fn tools(
        &self,
        py: Python<'_>,
        vocabulary: &Vocabulary,
        list: &str,
        format: &ToolFormat,
        turn: Turn,
        options: &Options,
    ) -> PyResult<CompiledGrammar> {
        let tools = turn.with_list(list)?;
        let compile = || self.0.compile_tools(&tools, &format.0, &options.0, &vocabulary.0);
        detached(py, compile).map(CompiledGrammar)
    }

    fn stats(&self, py: Python<'_>) -> PyResult<(usize, usize, u64, u64, u64)> {
        let stats = detached(py, || Ok(self.0.stats()))?;
        Ok((stats.entries, stats.bytes, stats.hits, stats.misses, stats.evictions))
    }

    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            self.0.clear();
            Ok(())
        })
    }
}

/// Stops compiles on request, from any thread, or when `timeout` seconds have passed from now.
#[pyclass(frozen, module = "maskwright")]
pub struct Cancellation(maskwright::Cancellation);

#[pymethods]
impl Cancellation {
    #[new]
    #[pyo3(signature = (timeout=None))]
    fn new(timeout: Option<f64>) -> PyResult<Self> {
        let Some(seconds) = timeout else { return Ok(Self(maskwright::Cancellation::new())) };
        if seconds.is_nan() {
            return Err(argument_error("timeout must be a number of seconds, but is nan".into()));
        }
        let timeout = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        Ok(Self(maskwright::Cancellation::with_timeout(timeout)))
    }

    /// Stops the compiles that run under it, now and later.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether it was cancelled, or its time has passed.
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Calls `function` on this thread. Once this is cancelled, the calls in it that make, compile
    /// or precompute a grammar raise `CancelledError`. No step of a matcher is affected.
    #[pyo3(signature = (function, /, *args, **kwargs))]
    fn run<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.0.run(|| function.call(args, kwargs))
    }
}
