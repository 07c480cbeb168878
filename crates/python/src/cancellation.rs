//! Stopping a compile from another thread, at a deadline, or by Ctrl-C.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::errors::{argument_error, detached};

/// The time between two looks for a signal, each of which has to wait for the GIL.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// What a compile knows of Python's signals.
enum Signals {
    /// They were last looked for at this time.
    None(Instant),
    /// Python runs its handlers on the main thread, and this is another.
    Elsewhere,
    /// A handler has raised this.
    Raised(PyErr),
}

impl Signals {
    fn look(py: Python<'_>) -> PyResult<Signals> {
        py.check_signals()?;
        let threading = py.import("threading")?;
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        let is_main = main.eq(threading.call_method0("get_ident")?)?;
        Ok(if is_main { Signals::None(Instant::now()) } else { Signals::Elsewhere })
    }
}

/// Like [`detached`], for a compile. It runs Python's signal handlers now and then, and ends with
/// the exception that one of them raises, such as `KeyboardInterrupt`.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    compile: impl FnOnce() -> maskwright::Result<T> + Send,
) -> PyResult<T> {
    let signals = Arc::new(Mutex::new(Signals::None(Instant::now())));
    let watched = signals.clone();
    let interruption = maskwright::Cancellation::when(move || {
        // It is taken while a handler runs, which may compile something itself.
        let Ok(mut signals) = watched.try_lock() else { return false };
        if matches!(*signals, Signals::None(last) if last.elapsed() >= SIGNAL_INTERVAL) {
            *signals = Python::attach(Signals::look).unwrap_or_else(Signals::Raised);
        }
        matches!(*signals, Signals::Raised(_))
    });
    let result = detached(py, || interruption.run(compile));
    let Ok(mut signals) = signals.lock() else { return result };
    match std::mem::replace(&mut *signals, Signals::Elsewhere) {
        Signals::Raised(error) => Err(error),
        _ => result,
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
    /// or precompute a grammar, or make a matcher with a budget, raise `CancelledError`. No step of a
    /// matcher is affected.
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
