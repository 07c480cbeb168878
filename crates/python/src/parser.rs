//! Parsers, and what they return.

use std::ops::Range;

use maskwright::{AssistantMessage, ErrorKind, EventKind, ValueType};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyInt, PyList, PyString};

use crate::errors::{Failure, guarded};
use crate::exclusive::Exclusive;
use crate::numbers::{natural, token_id, token_ids};

fn loads<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    LOADS.import(py, "json", "loads")?.call1((json,))
}

/// The parser's value so far, as `json.loads` reads it.
pub fn value_of<'py>(
    py: Python<'py>,
    parser: &maskwright::Parser,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    parser.json().map(|json| loads(py, &json)).transpose()
}

/// OpenAI's form of a message.
pub fn message_dict<'py>(
    py: Python<'py>,
    message: &AssistantMessage,
) -> PyResult<Bound<'py, PyAny>> {
    loads(py, &message.json())
}

fn span(range: Range<usize>) -> (usize, usize) {
    (range.start, range.end)
}

/// One thing that a `Parser` has found in the output.
#[pyclass(frozen, eq, module = "maskwright")]
#[derive(PartialEq)]
pub struct Event(pub maskwright::Event);

#[pymethods]
impl Event {
    /// "reasoning", "content", "call_begin", "call_id", "call_end", "value_begin", "string_delta" or
    /// "value_end".
    #[getter]
    fn kind(&self) -> &'static str {
        match self.0.kind() {
            EventKind::Reasoning => "reasoning",
            EventKind::Content => "content",
            EventKind::CallBegin => "call_begin",
            EventKind::CallId => "call_id",
            EventKind::CallEnd => "call_end",
            EventKind::ValueBegin => "value_begin",
            EventKind::StringDelta => "string_delta",
            EventKind::ValueEnd => "value_end",
            _ => "other",
        }
    }

    /// The delta, the tool's name, the call's id, or the JSON of a number, Boolean or null that ends.
    #[getter]
    fn text(&self) -> &str {
        self.0.text()
    }

    /// What an event of a value adds to its compact JSON. Joined over a call, these are its arguments.
    #[getter]
    fn json(&self) -> std::borrow::Cow<'_, str> {
        self.0.json()
    }

    /// The JSON pointer of its value, if it is an event of one.
    #[getter]
    fn pointer(&self) -> Option<String> {
        self.0.pointer()
    }

    /// JSON Schema's name for the type of its value, if it is an event of one.
    #[getter]
    fn value_type(&self) -> Option<&'static str> {
        Some(match self.0.value_type()? {
            ValueType::Null => "null",
            ValueType::Boolean => "boolean",
            ValueType::Number => "number",
            ValueType::String => "string",
            ValueType::Array => "array",
            ValueType::Object => "object",
        })
    }

    /// The position among the turn's calls of the call that it belongs to, if it belongs to one.
    #[getter]
    fn call(&self) -> Option<usize> {
        self.0.call()
    }

    /// Its start and end in the bytes of `Parser.text()`. An end spans the whole value or call.
    #[getter]
    fn bytes(&self) -> (usize, usize) {
        span(self.0.bytes())
    }

    /// The start and end of the tokens that hold those bytes.
    #[getter]
    fn tokens(&self) -> (usize, usize) {
        span(self.0.tokens())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let mut repr = format!("Event('{}'", self.kind());
        if !self.text().is_empty() {
            repr += &format!(", {}", PyString::new(py, self.text()).repr()?);
        }
        if let Some(pointer) = self.pointer() {
            repr += &format!(", pointer={}", PyString::new(py, &pointer).repr()?);
        }
        if let Some(call) = self.call() {
            repr += &format!(", call={call}");
        }
        Ok(format!("{repr}, bytes={:?})", self.bytes()))
    }
}

/// Reads one output back, with the grammar that made its masks.
///
/// `CompiledGrammar.parser` makes one. It serves one thread at a time. Text that the grammar does not
/// allow raises `RefusedError`, and all that comes before it stays read.
#[pyclass(frozen, module = "maskwright")]
pub struct Parser(Exclusive<maskwright::Parser>);

type Events = maskwright::Result<Vec<maskwright::Event>>;

impl Parser {
    pub fn new(parser: maskwright::Parser) -> Self {
        Parser(Exclusive::new("parser", parser))
    }

    /// Keeps the GIL, as a matcher's step does.
    #[inline]
    fn read<'py>(
        &self,
        py: Python<'py>,
        read: impl FnOnce(&mut maskwright::Parser) -> Events,
    ) -> PyResult<Bound<'py, PyList>> {
        let list = |events: Vec<_>| PyList::new(py, events.into_iter().map(Event));
        let mut parser = self.0.take()?;
        match guarded(|| read(&mut parser)) {
            Ok(events) => list(events),
            Err(Failure::Engine(error)) if error.kind() == ErrorKind::Refused => {
                let (offset, raised) = (error.offset(), PyErr::from(Failure::Engine(error)));
                raised.value(py).setattr("offset", offset)?;
                raised.value(py).setattr("events", list(parser.take_events())?)?;
                Err(raised)
            }
            Err(failure) => Err(failure.into()),
        }
    }
}

#[pymethods]
impl Parser {
    /// Reads one token or several, each of which is a step, and returns their events.
    ///
    /// End-of-sequence or a stop token ends the text.
    fn feed<'py>(&self, token_ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let py = token_ids.py();
        if token_ids.is_instance_of::<PyString>() || token_ids.is_instance_of::<PyBytes>() {
            return Err(PyTypeError::new_err("feed takes token ids: pass a text to feed_text"));
        } else if token_ids.is_instance_of::<PyInt>() || token_ids.try_iter().is_err() {
            let token = token_id(token_ids)?;
            return self.read(py, |parser| parser.feed(&[token]));
        }
        let tokens = self::token_ids(token_ids)?;
        self.read(py, |parser| parser.feed(&tokens))
    }

    /// Reads a str or UTF-8 bytes in one step, and returns the events. Call `finish` at the end.
    ///
    /// A control token's name is that token wherever the grammar takes it.
    fn feed_text<'py>(&self, text: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let bytes = match (text.cast::<PyString>(), text.cast::<PyBytes>()) {
            (Ok(text), _) => text.to_str()?.as_bytes(),
            (_, Ok(bytes)) => bytes.as_bytes(),
            _ => {
                let given = text.get_type().name()?;
                let message =
                    format!("feed_text takes a str or bytes, not {given}: pass token ids to feed");
                return Err(PyTypeError::new_err(message));
            }
        };
        self.read(text.py(), |parser| parser.feed_text(bytes))
    }

    /// Ends the text as end-of-sequence does, in one step, and returns the last events.
    fn finish<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        self.read(py, maskwright::Parser::finish)
    }

    /// Takes back the last `steps`, and with them their events.
    #[pyo3(signature = (steps=1))]
    fn rollback(&self, #[pyo3(from_py_with = step_count)] steps: usize) -> PyResult<()> {
        let mut parser = self.0.take()?;
        Ok(guarded(|| parser.rollback(steps))?)
    }

    /// An independent parser at the same point, with the same steps to roll back.
    fn fork(&self) -> PyResult<Self> {
        Ok(Parser::new(self.0.take()?.fork()))
    }

    fn __copy__(&self) -> PyResult<Self> {
        self.fork()
    }

    #[pyo3(signature = (memo, /))]
    #[expect(unused_variables, reason = "the name is part of Python's protocol")]
    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.fork()
    }

    /// The number of steps: one for each token, and for each call of `feed_text` or `finish`.
    fn steps(&self) -> PyResult<usize> {
        Ok(self.0.take()?.steps())
    }

    /// Whether the text has ended.
    fn is_finished(&self) -> PyResult<bool> {
        Ok(self.0.take()?.is_finished())
    }

    /// The text that has been read, which is what spans count. A control token is its name.
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, self.0.take()?.text()))
    }

    /// The latest value so far as compact JSON, or None if none has begun.
    fn json(&self) -> PyResult<Option<String>> {
        Ok(self.0.take()?.json())
    }

    /// The latest value so far, or None if none has begun. In a turn that is the response, or the
    /// arguments of the latest call.
    ///
    /// It holds a growing string, but never half a number, key or constant.
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        value_of(py, &*self.0.take()?)
    }

    /// The turn so far, as OpenAI's assistant message. It has `tool_calls` only if there are any.
    fn message<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        message_dict(py, &self.0.take()?.message())
    }

    /// The captures in the order in which they begin, each before those inside it.
    fn captures<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        static CAPTURE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (class, mut parser) =
            (CAPTURE.import(py, "maskwright._parser", "Capture")?, self.0.take()?);
        let parser = &mut *parser;
        let captures = guarded(move || parser.captures())?.into_iter();
        captures
            .map(|it| class.call1((it.name(), it.text(), span(it.bytes()), span(it.tokens()))))
            .collect()
    }

    fn __repr__(&self) -> PyResult<String> {
        let parser = self.0.take()?;
        let finished = if parser.is_finished() { "True" } else { "False" };
        Ok(format!("Parser(steps={}, finished={finished})", parser.steps()))
    }
}

fn step_count(value: &Bound<'_, PyAny>) -> PyResult<usize> {
    natural(value, "a number of steps")
}
