//! The compile cache.

use pyo3::prelude::*;

use crate::cancellation::interruptible;
use crate::compiled::CompiledGrammar;
use crate::errors::detached;
use crate::grammar::ToolFormat;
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
        interruptible(py, || self.0.compile(kind, text, &options.0, &vocabulary.0))
            .map(CompiledGrammar)
    }

    fn choices(
        &self,
        py: Python<'_>,
        vocabulary: &Vocabulary,
        texts: Vec<String>,
        options: &Options,
    ) -> PyResult<CompiledGrammar> {
        let compile = || self.0.compile_choices(&texts, &options.0, &vocabulary.0);
        interruptible(py, compile).map(CompiledGrammar)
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
        interruptible(py, compile).map(CompiledGrammar)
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
