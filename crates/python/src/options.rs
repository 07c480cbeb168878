//! Limits and grammar options.

use maskwright::{GrammarOptions, KeyOrder, Limits, Whitespace};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::errors::argument_error;
use crate::grammar::Quotes;
use crate::numbers::natural;

macro_rules! limit_fields {
    ($($field:ident),*) => {
        #[pyfunction]
        pub fn default_limits(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
            let (limits, fields) = (Limits::default(), PyDict::new(py));
            $(fields.set_item(stringify!($field), limits.$field)?;)*
            Ok(fields)
        }

        /// Python's `Limits`, or the defaults for `None`.
        pub fn read_limits(given: &Bound<'_, PyAny>) -> PyResult<Limits> {
            let mut limits = Limits::default();
            if !given.is_none() {
                $(limits.$field = natural(&given.getattr(stringify!($field))?, stringify!($field))?;)*
            }
            Ok(limits)
        }
    };
}

limit_fields!(
    grammar_bytes,
    nesting,
    automaton_states,
    compile_work,
    step_work,
    parser_items,
    compared_items,
    cache_bytes
);

pub fn read_key_order(name: &str) -> PyResult<KeyOrder> {
    match name {
        "declared" => Ok(KeyOrder::Declared),
        "any" => Ok(KeyOrder::Any),
        _ => Err(argument_error(format!(r#"a key order is "declared" or "any", not {name:?}"#))),
    }
}

fn read_whitespace(given: &Bound<'_, PyAny>) -> PyResult<Whitespace> {
    if given.is_instance_of::<PyString>() && given.eq("compact")? {
        Ok(Whitespace::Compact)
    } else if let Ok([comma, colon]) = given.extract::<[String; 2]>()
        && !given.is_instance_of::<PyString>()
    {
        Ok(Whitespace::Separators { comma, colon })
    } else if given.hasattr("__index__")? && !given.is_instance_of::<PyBool>() {
        natural(given, "whitespace").map(Whitespace::UpTo)
    } else {
        let wanted = r#"a number of bytes, "compact", or a comma and a colon such as (", ", ": ")"#;
        Err(argument_error(format!("whitespace must be {wanted}, not {given:?}")))
    }
}

#[pyclass(frozen, module = "maskwright._native")]
pub struct Options(pub GrammarOptions);

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, key_order=None, whitespace=None, closed_objects=false, escaped_constants=false,
        nullable=false, formats=None, documents=None, limits=None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        key_order: Option<&str>,
        whitespace: Option<&Bound<'_, PyAny>>,
        closed_objects: bool,
        escaped_constants: bool,
        nullable: bool,
        formats: Option<&Bound<'_, PyDict>>,
        documents: Option<&Bound<'_, PyDict>>,
        limits: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut options = GrammarOptions::new()
            .key_order(key_order.map(read_key_order).transpose()?.unwrap_or_default())
            .whitespace(whitespace.map(read_whitespace).transpose()?.unwrap_or_default())
            .closed_objects(closed_objects)
            .escaped_constants(escaped_constants)
            .nullable(nullable)
            .limits(limits.map(read_limits).transpose()?.unwrap_or_default());
        for (name, format) in formats.into_iter().flatten() {
            let name: String = name.extract()?;
            options = match format.cast::<Quotes>() {
                Ok(quotes) => options.quote_format(name, &quotes.get().0),
                Err(_) => options.format(name, format.extract::<String>()?),
            };
        }
        for (uri, json) in documents.into_iter().flatten() {
            options = options.document(uri.extract::<String>()?, json.extract::<String>()?);
        }
        Ok(Options(options))
    }
}
