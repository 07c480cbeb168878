//! Numbers and lists from Python, with errors that name the argument and say what to pass.

use maskwright::TokenId;
use pyo3::exceptions::{PyIndexError, PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyIterator, PyString};

use crate::errors::argument_error;

#[cold]
pub fn wrong_type(value: &Bound<'_, PyAny>, name: &str, wanted: &str) -> PyErr {
    let found = match value.get_type().name() {
        Ok(kind) if !value.is_none() => format!("a {kind}"),
        _ => "None".into(),
    };
    PyTypeError::new_err(format!("{name} must be {wanted}, not {found}"))
}

/// `None` if `value` is a whole number that no `T` holds.
#[inline]
fn fitted<T: TryFrom<u64>>(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<T>> {
    match value.extract::<u64>() {
        Ok(number) => Ok(number.try_into().ok()),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => Ok(None),
        Err(error) if error.is_instance_of::<PyTypeError>(value.py()) => {
            Err(wrong_type(value, name, "an integer"))
        }
        Err(error) => Err(error),
    }
}

pub fn real(value: &Bound<'_, PyAny>, name: &str) -> PyResult<f32> {
    value.extract().map_err(|_| wrong_type(value, name, "a number"))
}

/// The items of a list or the like. A string would give its characters.
#[inline]
pub fn items<'py>(
    values: &Bound<'py, PyAny>,
    name: &str,
    wanted: &str,
) -> PyResult<Bound<'py, PyIterator>> {
    let items = values.try_iter().ok().filter(|_| !values.is_instance_of::<PyString>());
    items.ok_or_else(|| wrong_type(values, name, wanted))
}

#[inline]
pub fn natural<T: TryFrom<u64>>(value: &Bound<'_, PyAny>, name: &str) -> PyResult<T> {
    fitted(value, name)?.ok_or_else(|| {
        let bits = size_of::<T>() * 8;
        argument_error(format!("{name} must be at least 0 and below 2**{bits}, but is {value}"))
    })
}

pub fn optional<T: TryFrom<u64>>(
    value: Option<&Bound<'_, PyAny>>,
    name: &str,
) -> PyResult<Option<T>> {
    value.map(|value| natural(value, name)).transpose()
}

#[inline]
pub fn token_id(value: &Bound<'_, PyAny>) -> PyResult<TokenId> {
    natural(value, "a token id")
}

pub fn token_ids(values: &Bound<'_, PyAny>) -> PyResult<Vec<TokenId>> {
    items(values, "token ids", "a list of integers")?.map(|value| token_id(&value?)).collect()
}

pub fn token_count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    natural(value, "a number of tokens")
}

#[inline]
pub fn within(token: TokenId, vocabulary: &maskwright::Vocabulary) -> PyResult<TokenId> {
    let size = vocabulary.size();
    if token as usize >= size {
        return Err(argument_error(format!("token id {token} is past the {size} tokens")));
    }
    Ok(token)
}

#[inline]
pub fn row_index(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    fitted(value, "row")?
        .ok_or_else(|| PyIndexError::new_err(format!("row {value} is out of range")))
}

pub fn row_indices(values: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    let read = |value: Bound<'_, PyAny>| match value.is_instance_of::<PyBool>() {
        true => Err(PyTypeError::new_err("rows must be indices, not bool")),
        false => row_index(&value),
    };
    items(values, "rows", "a list of integers")?.map(|value| read(value?)).collect()
}
