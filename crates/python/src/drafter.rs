//! Drafters, and the drafts of one request.

use maskwright::TokenId;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::errors::{detached, guarded};
use crate::exclusive::Exclusive;
use crate::matcher::Matcher;
use crate::numbers::{natural, optional, real, token_count, token_ids};

/// Guesses the next tokens of an output, so that a model can check several in one forward pass.
///
/// A draft has at most `max_tokens`. `token_cost` is what one more token adds to a pass, as a share
/// of a pass over one. One drafter serves any number of requests and threads. It learns their
/// whitespace and order of keys, and never a value.
#[pyclass(frozen, module = "maskwright")]
pub struct Drafter {
    pub native: maskwright::Drafter,
    settings: (usize, f32),
}

#[pymethods]
impl Drafter {
    #[new]
    #[pyo3(
        signature = (
            max_tokens=maskwright::Drafter::DEFAULT_MAX_TOKENS,
            token_cost=maskwright::Drafter::DEFAULT_TOKEN_COST
        ),
        text_signature = "(max_tokens=8, token_cost=0.1)"
    )]
    fn new(
        #[pyo3(from_py_with = token_count)] max_tokens: usize,
        #[pyo3(from_py_with = share)] token_cost: f32,
    ) -> PyResult<Self> {
        let native =
            guarded(|| maskwright::Drafter::new().max_tokens(max_tokens)?.token_cost(token_cost))?;
        Ok(Drafter { native, settings: (max_tokens, token_cost) })
    }

    /// The drafts of one request, whose output `matcher` follows. They copy from `prompt`.
    fn start(
        &self,
        py: Python<'_>,
        matcher: &Matcher,
        #[pyo3(from_py_with = token_ids)] prompt: Vec<TokenId>,
    ) -> PyResult<Drafts> {
        let matcher = &*matcher.state.take()?;
        let drafts = detached(py, || Ok(self.native.start(matcher, &prompt)))?;
        Ok(Drafts(Exclusive::new("Drafts object", drafts)))
    }

    /// The most tokens in a draft.
    #[getter]
    fn max_tokens(&self) -> usize {
        self.settings.0
    }

    /// A copy has the same settings, and has learned nothing.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (usize, f32)) {
        (py.get_type::<Self>(), self.settings)
    }

    fn __repr__(&self) -> String {
        format!("Drafter(max_tokens={}, token_cost={:?})", self.settings.0, self.settings.1)
    }
}

/// Proposes the drafts of one request. `Drafter.start` makes one.
///
/// It reads the accepted tokens from the matcher, so it need not be told of them.
#[pyclass(frozen, module = "maskwright")]
pub struct Drafts(Exclusive<maskwright::Drafts>);

#[pymethods]
impl Drafts {
    /// The tokens that are likely to come next. `matcher` allows them, and stays where it is.
    ///
    /// `rows` is the number of requests that share the forward pass.
    #[pyo3(signature = (matcher, max_tokens=None, rows=1))]
    fn propose(
        &self,
        matcher: &Matcher,
        max_tokens: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = row_count)] rows: usize,
    ) -> PyResult<Vec<TokenId>> {
        let most = optional(max_tokens, "max_tokens")?.unwrap_or(usize::MAX);
        let (mut drafts, mut matcher) = (self.0.take()?, matcher.state.take()?);
        Ok(guarded(|| drafts.propose_in_batch(&mut matcher, most, rows))?)
    }

    /// Learns from the tokens accepted since the last proposal. Call it at the end of the output.
    fn learn(&self, matcher: &Matcher) -> PyResult<()> {
        let (mut drafts, matcher) = (self.0.take()?, matcher.state.take()?);
        Ok(guarded(|| drafts.learn(&matcher))?)
    }
}

fn row_count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    natural(value, "rows")
}

fn share(value: &Bound<'_, PyAny>) -> PyResult<f32> {
    real(value, "token_cost")
}
