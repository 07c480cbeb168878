//! Random texts of a grammar.

use arbitrary::Unstructured;
use pyo3::prelude::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::errors::detached;
use crate::grammar::Grammar;
use crate::numbers::optional;

#[pyclass(frozen, module = "maskwright._native")]
pub struct TextGenerator(maskwright::TextGenerator);

fn seeded(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

#[pymethods]
impl TextGenerator {
    #[new]
    fn new(
        py: Python<'_>,
        grammar: &Grammar,
        max_bytes: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let max_bytes = optional(max_bytes, "max_bytes")?;
        let generator = detached(py, || maskwright::TextGenerator::new(&grammar.0))?;
        Ok(Self(max_bytes.into_iter().fold(generator, maskwright::TextGenerator::max_bytes)))
    }

    fn sample(&self, py: Python<'_>, seed: u64) -> PyResult<String> {
        detached(py, || self.0.sample(&mut seeded(seed)))
    }

    fn arbitrary(&self, py: Python<'_>, data: &[u8]) -> PyResult<String> {
        detached(py, || self.0.arbitrary(&mut Unstructured::new(data)))
    }

    fn mutate(&self, py: Python<'_>, text: &[u8], seed: u64) -> PyResult<String> {
        detached(py, || self.0.mutate(text, &mut seeded(seed)))
    }

    fn near_miss(&self, py: Python<'_>, seed: u64) -> PyResult<String> {
        detached(py, || self.0.near_miss(&mut seeded(seed)))
    }

    /// After an exception in `still_fails`, it is not called again.
    fn shrink(&self, py: Python<'_>, text: &[u8], still_fails: Py<PyAny>) -> PyResult<String> {
        let mut raised = None;
        let shrunk = detached(py, || {
            self.0.try_shrink(text, |shorter| {
                let answer = Python::attach(|py| still_fails.call1(py, (shorter,))?.is_truthy(py));
                answer.map_err(|error| raised = Some(error)).ok()
            })
        });
        raised.map_or(shrunk, Err)
    }

    fn fuzz_mutate(
        &self,
        py: Python<'_>,
        data: &[u8],
        max_size: u32,
        seed: u32,
    ) -> PyResult<Vec<u8>> {
        let (mut out, max_size) = (data.to_vec(), max_size as usize);
        out.resize(max_size.max(data.len()), 0);
        let size = detached(py, || Ok(self.0.fuzz_mutate(&mut out, data.len(), max_size, seed)))?;
        out.truncate(size);
        Ok(out)
    }

    fn fuzz_crossover(
        &self,
        py: Python<'_>,
        first: &[u8],
        second: &[u8],
        max_size: u32,
        seed: u32,
    ) -> PyResult<Vec<u8>> {
        let mut out = vec![0; max_size as usize];
        let size = detached(py, || Ok(self.0.fuzz_crossover(first, second, &mut out, seed)))?;
        out.truncate(size);
        Ok(out)
    }
}
