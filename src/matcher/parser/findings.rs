//! What a parser has found so far: the events that are still to be returned, the JSON of the values,
//! and the parts of the message.
//!
//! All of it only grows along one text, so a [`Progress`] is enough to go back.

use std::ops::Range;
use std::sync::Arc;

use super::event::{Event, EventKind, ValuePath, ValueType};
use super::message::{AssistantMessage, ToolCall};
use super::transcript::Transcript;
use crate::engine::report::ValueSink;

/// What becomes known of the latest call.
#[derive(Clone)]
enum CallFact {
    Name(String),
    Id(String),
    /// Its arguments have ended, and are this part of the JSON.
    Arguments(Range<usize>),
}

/// Where the findings stand.
#[derive(Clone, Default)]
struct Place {
    /// The innermost value that is open, and how many members or items it has had.
    open: Option<Arc<ValuePath>>,
    children: usize,
    key: Option<Arc<str>>,
    /// Where the latest value begins in the JSON.
    value_start: Option<usize>,
    calls: usize,
    is_in_call: bool,
    is_response: bool,
    events: usize,
}

/// A place, and the lengths of all that leads to it.
#[derive(Clone)]
pub(super) struct Progress(Place, [usize; 4]);

#[derive(Clone, Default)]
pub(super) struct Findings {
    at: Place,
    /// The number of events that have been returned, and the events after those.
    returned: usize,
    pending: Vec<Event>,
    /// The compact JSON of all values, one after the other.
    json: String,
    content: String,
    reasoning: String,
    facts: Vec<CallFact>,
}

impl Findings {
    pub fn progress(&self) -> Progress {
        Progress(
            self.at.clone(),
            [self.json.len(), self.content.len(), self.reasoning.len(), self.facts.len()],
        )
    }

    /// An event that has been returned is not returned again when it is found again.
    pub fn restore(&mut self, Progress(at, [json, content, reasoning, facts]): &Progress) {
        self.pending.truncate(at.events.saturating_sub(self.returned));
        self.json.truncate(*json);
        self.content.truncate(*content);
        self.reasoning.truncate(*reasoning);
        self.facts.truncate(*facts);
        self.at = at.clone();
    }

    /// Ends a rollback: from here on, all events are new.
    pub fn forget_later_events(&mut self) {
        self.returned = self.returned.min(self.at.events);
    }

    pub fn stored_bytes(&self) -> usize {
        self.json.len() + self.content.len() + self.reasoning.len()
    }

    /// The events that have not been returned yet, with adjacent deltas joined.
    #[inline]
    pub fn take_events(&mut self, transcript: &Transcript) -> Vec<Event> {
        self.returned = self.at.events;
        let mut events = std::mem::take(&mut self.pending);
        events.dedup_by(|next, event| event.join(next));
        events.iter_mut().for_each(|event| event.tokens = transcript.tokens_of(&event.bytes));
        events
    }

    #[inline]
    fn push(
        &mut self,
        kind: EventKind,
        text: &str,
        value: Option<Arc<ValuePath>>,
        bytes: Range<usize>,
    ) {
        let call = self.at.is_in_call.then(|| self.at.calls - 1);
        let event = Event { kind, text: text.into(), value, call, bytes, tokens: 0..0 };
        let length = self.json.len();
        event.write_json(&mut self.json);
        if self.at.is_response {
            self.content.push_str(&self.json[length..]);
        }
        if self.at.events >= self.returned {
            self.pending.push(event);
        }
        self.at.events += 1;
    }

    pub fn content(&mut self, text: &str, bytes: Range<usize>) {
        self.content.push_str(text);
        self.push(EventKind::Content, text, None, bytes);
    }

    pub fn reasoning(&mut self, text: &str, bytes: Range<usize>) {
        self.reasoning.push_str(text);
        self.push(EventKind::Reasoning, text, None, bytes);
    }

    /// Whether the values from here on are the message's content.
    pub fn set_response(&mut self, is_response: bool) {
        self.at.is_response = is_response;
    }

    pub fn begin_call(&mut self, name: &str, start: usize) {
        (self.at.calls, self.at.is_in_call, self.at.value_start) = (self.at.calls + 1, true, None);
        self.facts.push(CallFact::Name(name.into()));
        self.push(EventKind::CallBegin, name, None, start..start);
    }

    pub fn call_id(&mut self, id: String, bytes: Range<usize>) {
        self.push(EventKind::CallId, &id, None, bytes);
        self.facts.push(CallFact::Id(id));
    }

    pub fn end_call(&mut self, bytes: Range<usize>) {
        self.push(EventKind::CallEnd, "", None, bytes);
        self.at.is_in_call = false;
    }

    fn begin_value(&mut self, value_type: ValueType, start: usize) {
        let (container, key) = (self.at.open.take(), self.at.key.take());
        let is_member = container.as_ref().is_some_and(|it| it.value_type == ValueType::Object);
        if container.is_none() {
            (self.at.value_start, self.at.children) = (Some(self.json.len()), 0);
        }
        let (index, key) =
            (std::mem::take(&mut self.at.children), is_member.then(|| key.unwrap_or_default()));
        self.at.open = Some(Arc::new(ValuePath { container, index, key, value_type, start }));
        self.push(EventKind::ValueBegin, "", self.at.open.clone(), start..start);
    }

    fn end_value(&mut self, text: &str, end: usize) {
        let Some(value) = self.at.open.take() else { return };
        (self.at.open, self.at.children) = (value.container.clone(), value.index + 1);
        let bytes = value.start..end;
        self.push(EventKind::ValueEnd, text, Some(value), bytes);
        if let (None, true, Some(start)) = (&self.at.open, self.at.is_in_call, self.at.value_start)
        {
            self.facts.push(CallFact::Arguments(start..self.json.len()));
        }
    }

    /// The latest value, with all that is open in it closed.
    pub fn json(&self) -> Option<String> {
        let open = self.at.open.iter().flat_map(|value| value.upwards());
        let mut json = self.json[self.at.value_start?..].to_owned();
        json.extend(open.map(|value| value.value_type.delimiters()[1]));
        Some(json)
    }

    pub fn message(&self) -> AssistantMessage {
        let mut tool_calls: Vec<ToolCall> = Vec::new();
        for fact in &self.facts {
            match (fact, tool_calls.last_mut()) {
                (CallFact::Name(name), _) => {
                    let id = format!("call{:05}", tool_calls.len());
                    tool_calls.push(ToolCall { id, name: name.clone(), ..ToolCall::default() });
                }
                (CallFact::Id(id), Some(call)) => call.id.clone_from(id),
                (CallFact::Arguments(json), Some(call)) => {
                    (call.arguments, call.is_complete) = (self.json[json.clone()].into(), true);
                }
                (_, None) => {}
            }
        }
        if let Some(call) = tool_calls.last_mut().filter(|call| !call.is_complete) {
            call.arguments = self.json().unwrap_or_else(|| "{}".into());
        }
        // The line feeds that a template writes between calls are free text to the grammar.
        let shown = if tool_calls.is_empty() { &self.content } else { self.content.trim() };
        let content = (!shown.is_empty()).then(|| self.content.clone());
        let reasoning = (!self.reasoning.is_empty()).then(|| self.reasoning.clone());
        AssistantMessage { content, reasoning, tool_calls }
    }
}

impl ValueSink for Findings {
    fn key(&mut self, key: &str) {
        self.at.key = Some(key.into());
    }

    fn begin_container(&mut self, is_object: bool, start: usize) {
        self.begin_value(if is_object { ValueType::Object } else { ValueType::Array }, start);
    }

    fn begin_string(&mut self, start: usize) {
        self.begin_value(ValueType::String, start);
    }

    fn chars(&mut self, text: &str, bytes: Range<usize>) {
        self.push(EventKind::StringDelta, text, self.at.open.clone(), bytes);
    }

    fn end(&mut self, end: usize) {
        self.end_value("", end);
    }

    fn word(&mut self, json: &str, bytes: Range<usize>) {
        let value_type = match json {
            "null" => ValueType::Null,
            "true" | "false" => ValueType::Boolean,
            _ => ValueType::Number,
        };
        self.begin_value(value_type, bytes.start);
        self.end_value(json, bytes.end);
    }
}
