//! The engine's errors and panics, as the exceptions of `maskwright._errors`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use maskwright::Place;
use pyo3::IntoPyObjectExt;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::PyList;

/// Why a call into the engine gave no answer. It can be made without the GIL.
pub enum Failure {
    Engine(maskwright::Error),
    Panic(String),
}

/// Runs a call into the engine. PyO3 would raise a panic as a `BaseException`, which passes a
/// server's `except Exception` and ends it.
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> maskwright::Result<T>) -> Result<T, Failure> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(Failure::Engine),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or(payload.downcast_ref::<&str>().copied());
            Err(Failure::Panic(text.unwrap_or("a panic").into()))
        }
    }
}

/// Like [`guarded`], while other Python threads run.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> maskwright::Result<T> + Send,
) -> PyResult<T> {
    Ok(py.detach(|| guarded(work))?)
}

/// Panics inside the guard, for the test of that.
#[pyfunction]
pub fn panic(py: Python<'_>, message: String) -> PyResult<()> {
    detached(py, || panic!("{message}"))
}

/// The fields of Python's `Place`.
pub type PlaceFields = (Option<String>, Option<usize>, Option<usize>);

pub fn place_fields(place: &Place) -> PlaceFields {
    match *place {
        Place::Text { line, column } => (None, Some(line), Some(column)),
        Place::Pointer(ref pointer) => (Some(pointer.clone()), None, None),
        _ => (Some(place.to_string()), None, None),
    }
}

#[cold]
fn exception<'py>(py: Python<'py>, maker: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    let made = py.import("maskwright._errors").and_then(|all| all.call_method1(maker, arguments));
    made.map_or_else(|error| error, PyErr::from_value)
}

#[cold]
pub fn argument_error(message: String) -> PyErr {
    Python::attach(|py| exception(py, "ArgumentError", (message,)))
}

impl From<Failure> for PyErr {
    #[cold]
    fn from(failure: Failure) -> Self {
        Python::attach(|py| match failure {
            Failure::Panic(text) => {
                exception(py, "InternalError", (format!("a fault in Maskwright: {text}"),))
            }
            Failure::Engine(error) => {
                let (kind, place) =
                    (format!("{:?}", error.kind()), error.place().map(place_fields));
                let (limit, needed) = (error.limit(), error.needed_tokens());
                let fields = (kind, error.to_string(), error.cause(), place, limit, needed);
                exception(py, "from_native", fields)
            }
        })
    }
}

/// Every row's answer, or a `BatchError` that holds them beside the failures.
pub fn whole_batch<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    rows: Vec<Result<T, Failure>>,
) -> PyResult<Bound<'py, PyList>> {
    let has_failed = rows.iter().any(Result::is_err);
    let rows = rows.into_iter().map(|row| match row {
        Ok(answer) => answer.into_bound_py_any(py),
        Err(failure) => PyErr::from(failure).into_bound_py_any(py),
    });
    let rows = PyList::new(py, rows.collect::<PyResult<Vec<_>>>()?)?;
    if has_failed { Err(exception(py, "BatchError", (rows,))) } else { Ok(rows) }
}
