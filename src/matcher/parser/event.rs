//! What a parser reports.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use crate::automata::regular::is_plain;

/// What an [`Event`] reports.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum EventKind {
    /// More of a turn's reasoning.
    Reasoning,
    /// More of a turn's free text.
    Content,
    /// A call begins. The text is the tool's name.
    CallBegin,
    /// The model has written an id for the call. The text is that id.
    CallId,
    /// A call ends.
    CallEnd,
    /// A JSON value begins, at any depth.
    ValueBegin,
    /// More of a string, decoded.
    StringDelta,
    /// A JSON value ends. For a number, a Boolean or null, the text is its JSON.
    ValueEnd,
}

impl EventKind {
    /// Whether events of this kind are pieces of a longer text.
    pub fn is_delta(self) -> bool {
        matches!(self, EventKind::Reasoning | EventKind::Content | EventKind::StringDelta)
    }
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[expect(missing_docs, reason = "these are JSON's own names")]
pub enum ValueType {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl ValueType {
    /// What its JSON begins and ends with.
    pub(super) fn delimiters(self) -> [&'static str; 2] {
        match self {
            ValueType::String => ["\"", "\""],
            ValueType::Array => ["[", "]"],
            ValueType::Object => ["{", "}"],
            ValueType::Null | ValueType::Boolean | ValueType::Number => ["", ""],
        }
    }
}

/// A value, and the way to it from the top. Events share these, so a long pointer costs them nothing.
pub(super) struct ValuePath {
    pub container: Option<Arc<ValuePath>>,
    /// Its position among the members or items of its container.
    pub index: usize,
    pub key: Option<Arc<str>>,
    pub value_type: ValueType,
    /// Where it begins in the output.
    pub start: usize,
}

impl ValuePath {
    /// It and its containers, innermost first.
    pub fn upwards(&self) -> impl Iterator<Item = &ValuePath> {
        std::iter::successors(Some(self), |path| path.container.as_deref())
    }
}

impl Drop for ValuePath {
    /// A path may be as long as a caller's `nesting` allows, so this does not recur.
    fn drop(&mut self) {
        let mut container = self.container.take();
        while let Some(mut path) = container.and_then(Arc::into_inner) {
            container = path.container.take();
        }
    }
}

/// One thing that a [`Parser`](crate::Parser) has found in the output.
#[derive(Clone)]
pub struct Event {
    pub(super) kind: EventKind,
    pub(super) text: String,
    pub(super) value: Option<Arc<ValuePath>>,
    pub(super) call: Option<usize>,
    pub(super) bytes: Range<usize>,
    pub(super) tokens: Range<usize>,
}

impl Event {
    /// What it reports.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// Its text, as its [kind](EventKind) describes it. Other events have none.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What an event of a value adds to that value's compact JSON, whatever style the model wrote it in.
    /// Joined over the events of one [call](Self::call), these are its arguments.
    pub fn json(&self) -> Cow<'_, str> {
        if self.kind == EventKind::StringDelta && self.text.bytes().all(is_plain) {
            return Cow::Borrowed(&self.text);
        }
        let mut json = String::new();
        self.write_json(&mut json);
        Cow::Owned(json)
    }

    pub(super) fn write_json(&self, json: &mut String) {
        let Some(value) = &self.value else { return };
        let [opening, closing] = value.value_type.delimiters();
        match self.kind {
            EventKind::ValueBegin => {
                json.push_str(if value.index > 0 { "," } else { "" });
                if let Some(key) = &value.key {
                    json.push('"');
                    write_escaped(key, json);
                    json.push_str("\":");
                }
                json.push_str(opening);
            }
            EventKind::StringDelta => write_escaped(&self.text, json),
            _ => json.extend([&self.text, closing]),
        }
    }

    /// The JSON pointer of its value, if it is an event of one. That of a whole value is empty.
    pub fn pointer(&self) -> Option<String> {
        let inner = self.value.as_ref()?.upwards().filter(|path| path.container.is_some());
        let mut pointer = String::new();
        for path in Vec::from_iter(inner).into_iter().rev() {
            _ = match &path.key {
                Some(key) => write!(pointer, "/{}", key.replace('~', "~0").replace('/', "~1")),
                None => write!(pointer, "/{}", path.index),
            };
        }
        Some(pointer)
    }

    /// The type of its value, if it is an event of one.
    pub fn value_type(&self) -> Option<ValueType> {
        Some(self.value.as_ref()?.value_type)
    }

    /// The position among the turn's calls of the call that it belongs to, if it belongs to one.
    pub fn call(&self) -> Option<usize> {
        self.call
    }

    /// Its span in the [text](crate::Parser::text). That of an end is the whole value or call, and that
    /// of a beginning is empty.
    pub fn bytes(&self) -> Range<usize> {
        self.bytes.clone()
    }

    /// The positions of the tokens that hold those bytes. Text that was fed as text has no tokens.
    pub fn tokens(&self) -> Range<usize> {
        self.tokens.clone()
    }

    /// Appends `next`, and returns `true`, if the two are adjacent pieces of the same text.
    pub fn join(&mut self, next: &Event) -> bool {
        let is_adjacent =
            self.kind.is_delta() && self.kind == next.kind && self.bytes.end == next.bytes.start;
        if is_adjacent {
            self.text.push_str(&next.text);
            (self.bytes.end, self.tokens.end) = (next.bytes.end, next.tokens.end);
        }
        is_adjacent
    }
}

fn write_escaped(text: &str, json: &mut String) {
    if text.bytes().all(is_plain) {
        return json.push_str(text);
    }
    let quoted = serde_json::Value::from(text).to_string();
    json.push_str(&quoted[1..quoted.len() - 1]);
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        let Event { kind, text, call, bytes, tokens, .. } = other;
        (&self.kind, &self.text, &self.call, &self.bytes, &self.tokens)
            == (kind, text, call, bytes, tokens)
            && self.value_type() == other.value_type()
            && self.pointer() == other.pointer()
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("kind", &self.kind)
            .field("text", &self.text)
            .field("pointer", &self.pointer())
            .field("value_type", &self.value_type())
            .field("call", &self.call)
            .field("bytes", &self.bytes)
            .field("tokens", &self.tokens)
            .finish()
    }
}
