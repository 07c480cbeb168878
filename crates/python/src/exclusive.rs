//! State that one call at a time may use.

use parking_lot::{Mutex, MutexGuard};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// A second user gets an exception. Waiting would deadlock, since it would hold the GIL.
pub struct Exclusive<T> {
    name: &'static str,
    value: Mutex<T>,
}

impl<T> Exclusive<T> {
    pub fn new(name: &'static str, value: T) -> Self {
        Exclusive { name, value: Mutex::new(value) }
    }

    #[inline]
    pub fn take(&self) -> PyResult<MutexGuard<'_, T>> {
        self.value.try_lock().ok_or_else(|| {
            let name = self.name;
            PyRuntimeError::new_err(format!(
                "the {name} is in use: it stands twice in one batch, or another thread has it"
            ))
        })
    }
}
