//! Quotes from a document, and the named groups of a regex.

use maskwright::Limits;
use pyo3::prelude::*;

use crate::errors::{detached, guarded};
use crate::grammar::Grammar;
use crate::options::read_limits;

#[pyclass(frozen, module = "maskwright._native")]
pub struct Quotes(pub maskwright::Quotes);

#[pymethods]
impl Quotes {
    #[new]
    fn new(
        py: Python<'_>,
        document: &str,
        regex: Option<&str>,
        #[pyo3(from_py_with = read_limits)] limits: Limits,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Quotes::with_limits(document, regex, &limits)).map(Self)
    }

    fn grammar(&self) -> Grammar {
        Grammar(self.0.grammar().clone())
    }

    fn has(&self, quote: &str) -> PyResult<bool> {
        Ok(guarded(|| Ok(self.0.locate(quote).is_some()))?)
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Pattern(maskwright::Pattern);

type Groups = Vec<(String, Option<String>)>;

#[pymethods]
impl Pattern {
    #[new]
    fn new(
        py: Python<'_>,
        regex: &str,
        #[pyo3(from_py_with = read_limits)] limits: Limits,
    ) -> PyResult<Self> {
        detached(py, || maskwright::Pattern::with_limits(regex, &limits)).map(Self)
    }

    fn groups(&self, py: Python<'_>, text: &str) -> PyResult<Option<Groups>> {
        detached(py, || Ok(self.0.whole_match(text).map(|found| found.groups)))
    }
}
