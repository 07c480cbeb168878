//! Stopping a compile from another thread, or at a deadline.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::argument_error;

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
