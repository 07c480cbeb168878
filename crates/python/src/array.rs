//! Checked views of the caller's arrays.
//!
//! They read NumPy's own header. The buffer protocol is slower, and not in Python 3.10's stable ABI.
//! As in NumPy itself, a thread must not write or resize an array while another one's call uses it.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::argument_error;

/// A type for which every pattern of bits is a value.
pub trait Element: Copy + Send + Sync {}

impl Element for u16 {}
impl Element for u32 {}
impl Element for f32 {}

/// NumPy's letter for a kind of number, and its name at the size of `T`.
pub struct Dtype<T>(u8, &'static str, PhantomData<T>);

pub const INT16: Dtype<u16> = Dtype(b'i', "int16", PhantomData);
pub const INT32: Dtype<u32> = Dtype(b'i', "int32", PhantomData);
pub const FLOAT16: Dtype<u16> = Dtype(b'f', "float16", PhantomData);
pub const FLOAT32: Dtype<f32> = Dtype(b'f', "float32", PhantomData);

/// `value` if it is a NumPy array, or else a torch tensor's memory as one.
#[inline]
fn as_array<'py>(value: &Bound<'py, PyAny>, name: &str) -> PyResult<Bound<'py, PyUntypedArray>> {
    if let Ok(array) = value.cast::<PyUntypedArray>() {
        return Ok(array.clone());
    }
    let wrong = |reason: String| {
        let wanted = "a NumPy array or a torch tensor on the CPU";
        PyTypeError::new_err(format!("{name} must be {wanted}: {reason}"))
    };
    let Some(to_numpy) = value.getattr_opt(intern!(value.py(), "numpy"))? else {
        return Err(wrong(format!("it is a {}", value.get_type().name()?)));
    };
    let array = to_numpy.call0().map_err(|error| wrong(error.value(value.py()).to_string()))?;
    Ok(array.cast_into()?)
}

/// An array as rows that are contiguous, aligned and apart. With one dimension it is one row.
pub struct Rows<'py, T> {
    /// Keeps the memory alive.
    _array: Bound<'py, PyUntypedArray>,
    name: &'static str,
    start: *mut T,
    count: usize,
    width: usize,
    /// In bytes.
    stride: isize,
    is_writable: bool,
}

impl<'py> Rows<'py, u32> {
    #[inline]
    pub fn bitmask(value: &Bound<'py, PyAny>) -> PyResult<Self> {
        Rows::new(value, "bitmask", INT32)
    }
}

impl<'py, T: Element> Rows<'py, T> {
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>, name: &'static str, wanted: Dtype<T>) -> PyResult<Self> {
        let array = as_array(value, name)?;
        let (dtype, size) = (array.dtype(), size_of::<T>());
        if dtype.kind() != wanted.0
            || dtype.itemsize() != size
            || dtype.is_native_byteorder() == Some(false)
        {
            let message = format!("{name} must have dtype {}, but has {dtype}", wanted.1);
            return Err(PyTypeError::new_err(message));
        }
        let (count, width, stride, step) = match (array.shape(), array.strides()) {
            (&[width], &[step]) => (1, width, 0, step),
            (&[count, width], &[stride, step]) => (count, width, stride, step),
            (shape, _) => {
                let message =
                    format!("{name} must have 1 or 2 dimensions, but has shape {shape:?}");
                return Err(argument_error(message));
            }
        };
        // SAFETY: `array` is a live NumPy array, and the GIL keeps its header from changing.
        let header = unsafe { &(*array.as_array_ptr()).fields };
        let (start, is_writable) =
            (header.data.cast::<T>(), header.flags & NPY_ARRAY_WRITEABLE != 0);
        if width == 0 {
            return Err(argument_error(format!(
                "{name} has shape {:?}, with empty rows",
                array.shape()
            )));
        }
        if count > 0 && width > 1 && step != size as isize {
            return Err(argument_error(format!(
                "each row of {name} must be contiguous, but its stride is {step} bytes, not {size}"
            )));
        }
        if count > 1 && stride.unsigned_abs() < width * size && is_writable {
            let message = format!("the rows of {name} overlap: their stride is {stride} bytes");
            return Err(argument_error(message));
        }
        if !array.is_aligned() {
            return Err(argument_error(format!("{name} is not aligned to {size} bytes")));
        }
        Ok(Rows { _array: array, name, start, count, width, stride, is_writable })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    fn start_of(&self, row: usize) -> PyResult<*mut T> {
        let Rows { name, count, .. } = *self;
        if row >= count {
            let message = format!("row {row} is out of range: {name} has {count} rows");
            return Err(PyIndexError::new_err(message));
        }
        Ok(self.start.wrapping_byte_offset(row as isize * self.stride))
    }

    #[inline]
    pub fn check_writable(&self) -> PyResult<()> {
        if !self.is_writable {
            return Err(argument_error(format!("{} is read-only", self.name)));
        }
        Ok(())
    }

    #[inline]
    fn start_to_write(&self, row: usize) -> PyResult<*mut T> {
        self.check_writable().and_then(|()| self.start_of(row))
    }

    /// The addresses from the lowest row to the end of the highest.
    pub fn addresses(&self) -> Range<usize> {
        let Some(last) = self.count.checked_sub(1) else { return 0..0 };
        let last = self.start.wrapping_byte_offset(last as isize * self.stride);
        self.start.min(last).addr()..self.start.max(last).wrapping_add(self.width).addr()
    }

    #[inline]
    pub fn row(&self, row: usize) -> PyResult<&[T]> {
        let start = self.start_of(row)?;
        // SAFETY: the row is in the array, and `new` found it aligned and contiguous.
        Ok(unsafe { slice::from_raw_parts(start, self.width) })
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> PyResult<&mut [T]> {
        let start = self.start_to_write(row)?;
        // SAFETY: as for `row`, and the array is writable.
        Ok(unsafe { slice::from_raw_parts_mut(start, self.width) })
    }

    /// `count` rows from `first`, laid end to end.
    pub fn run_mut(&mut self, first: usize, count: usize) -> PyResult<&mut [T]> {
        let start = self.start_to_write(first)?;
        self.start_of(first + count.saturating_sub(1))?;
        let Rows { name, stride, .. } = *self;
        if count > 1 && stride != (self.width * size_of::<T>()) as isize {
            return Err(argument_error(format!(
                "the rows of {name} must follow each other, but their stride is {stride} bytes"
            )));
        }
        // SAFETY: as for `row_mut`: the first and last rows are in the array, with no gap between.
        Ok(unsafe { slice::from_raw_parts_mut(start, self.width * count) })
    }

    /// The rows of these indices, none of which may stand twice.
    pub fn rows_mut(&mut self, rows: &[usize]) -> PyResult<Vec<&mut [T]>> {
        let mut sorted = rows.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(argument_error(format!("row {} stands twice in rows", pair[0])));
        }
        let slices = rows.iter().map(|&row| {
            let start = self.start_to_write(row)?;
            // SAFETY: as for `row_mut`. The indices differ, and `new` found writable rows apart.
            Ok(unsafe { slice::from_raw_parts_mut(start, self.width) })
        });
        slices.collect()
    }
}
