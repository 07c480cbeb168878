//! Reading an output back.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ops::Range;

use maskwright::{Event, EventKind, Parser, ValueType};

use crate::arguments::{array, bytes, given};
use crate::compiled::mw_compiled;
use crate::matcher_options::mw_matcher_options;
use crate::status::{Failure, Result, free, handle, mw_status, status, value};

/// Reads one output back, with the grammar that made its masks. All that its functions point to
/// belongs to it, and lasts until the next call that reads, finishes, rolls back or frees it.
pub struct mw_parser {
    parser: Parser,
    /// Those of the last call that read.
    events: Vec<Event>,
    lent: Lent,
}

/// What the caller has been given pointers to. Each entry is a block of the heap, which does not move.
#[derive(Default)]
struct Lent {
    texts: Vec<Vec<u8>>,
    events: Vec<Vec<mw_event>>,
    captures: Vec<Vec<mw_capture>>,
}

impl Lent {
    fn text(&mut self, text: &str) -> mw_text {
        let copy = [text.as_bytes(), b"\0"].concat();
        let start = copy.as_ptr().cast();
        self.texts.push(copy);
        mw_text { start, length: text.len() }
    }
}

/// What an event reports. Later versions may add values.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[repr(i32)]
pub enum mw_event_kind {
    /// More of a turn's reasoning.
    MW_EVENT_REASONING = 0,
    /// More of a turn's free text.
    MW_EVENT_CONTENT = 1,
    /// A call begins. The text is the tool's name.
    MW_EVENT_CALL_BEGIN = 2,
    /// The model has written an id for the call. The text is that id.
    MW_EVENT_CALL_ID = 3,
    /// A call ends.
    MW_EVENT_CALL_END = 4,
    /// A JSON value begins, at any depth.
    MW_EVENT_VALUE_BEGIN = 5,
    /// More of a string, decoded.
    MW_EVENT_STRING_DELTA = 6,
    /// A JSON value ends. For a number, a Boolean or null, the text is its JSON.
    MW_EVENT_VALUE_END = 7,
}

/// The type of a JSON value.
#[derive(Clone, Copy)]
#[repr(i32)]
#[expect(missing_docs, reason = "these are JSON's own names")]
pub enum mw_value_type {
    /// The event is not one of a value.
    MW_VALUE_NONE = 0,
    MW_VALUE_NULL = 1,
    MW_VALUE_BOOLEAN = 2,
    MW_VALUE_NUMBER = 3,
    MW_VALUE_STRING = 4,
    MW_VALUE_ARRAY = 5,
    MW_VALUE_OBJECT = 6,
}

/// UTF-8 with a NUL after it. A decoded string can also hold one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct mw_text {
    /// NULL if there is no such text.
    pub start: *const c_char,
    /// In bytes, without the last NUL.
    pub length: usize,
}

impl Default for mw_text {
    fn default() -> Self {
        mw_text { start: std::ptr::null(), length: 0 }
    }
}

/// Some bytes of the output, or some of its tokens.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct mw_span {
    /// The position of the first.
    pub start: usize,
    /// The position after the last.
    pub end: usize,
}

impl From<Range<usize>> for mw_span {
    fn from(Range { start, end }: Range<usize>) -> Self {
        mw_span { start, end }
    }
}

/// One thing that a parser has found. Later versions may add fields at its end.
#[repr(C)]
pub struct mw_event {
    /// What it reports.
    pub kind: mw_event_kind,
    /// The type of its value.
    pub value_type: mw_value_type,
    /// Its text, as its kind describes it, or "".
    pub text: mw_text,
    /// What it adds to its value's compact JSON. Joined over a call, these are the call's arguments.
    pub json: mw_text,
    /// The position among the turn's calls of the call that it belongs to, or -1.
    pub call: isize,
    /// That of an end is the whole value or call, and that of a beginning is empty.
    pub bytes: mw_span,
    /// The tokens that hold those bytes.
    pub tokens: mw_span,
}

/// The text of a rule with `[capture]`, of a tag's content, or of a regex's named group.
#[repr(C)]
pub struct mw_capture {
    /// That of a tag is the marker that it begins with.
    pub name: mw_text,
    /// Where its text lies in that of mw_parser_text.
    pub bytes: mw_span,
    /// The tokens that hold those bytes.
    pub tokens: mw_span,
}

impl mw_parser {
    fn new(parser: Parser) -> Self {
        mw_parser { parser, events: Vec::new(), lent: Lent::default() }
    }

    fn read(
        &mut self,
        read: impl FnOnce(&mut Parser) -> maskwright::Result<Vec<Event>>,
    ) -> Result<()> {
        self.lent = Lent::default();
        let done = read(&mut self.parser).map(|events| self.events = events);
        Ok(done.inspect_err(|_| self.events = self.parser.take_events())?)
    }
}

fn event_at(events: &[Event], index: usize) -> Result<&Event> {
    let past =
        || Failure::argument(format!("index is {index}, but there are {} events", events.len()));
    events.get(index).ok_or_else(past)
}

/// A parser at the start of a new output. Of the options it takes the stop tokens and the leading space.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_new(
    compiled: Option<&mw_compiled>,
    options: Option<&mw_matcher_options>,
) -> Option<Box<mw_parser>> {
    handle(|| {
        let defaults = mw_matcher_options::default();
        let options = &options.unwrap_or(&defaults).0;
        Ok(mw_parser::new(given(compiled, "compiled")?.0.parser_with(options)?))
    })
}

/// Reads tokens, each of which is one step. End-of-sequence or a stop token ends the text. After
/// MW_REFUSED, mw_last_error_offset says where, and all before that is read and has its events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_parser_feed(
    parser: Option<&mut mw_parser>,
    tokens: *const u32,
    count: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the array.
        let tokens = unsafe { array(tokens, count, "tokens") }?;
        given(parser, "parser")?.read(|parser| parser.feed(tokens))
    })
}

/// Reads text in one step. It may end inside a character. A control token's name is that token
/// wherever the grammar takes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mw_parser_feed_text(
    parser: Option<&mut mw_parser>,
    text: *const c_char,
    length: usize,
) -> mw_status {
    status(|| {
        // SAFETY: the caller vouches for the text. It is copied, since it may be one that was lent.
        let text = unsafe { bytes(text, length, "text") }?.to_vec();
        given(parser, "parser")?.read(|parser| parser.feed_text(text))
    })
}

/// Ends the text as end-of-sequence does, in one step. Returns MW_REFUSED if it is not complete.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_finish(parser: Option<&mut mw_parser>) -> mw_status {
    status(|| given(parser, "parser")?.read(Parser::finish))
}

/// The number of events of the last call that read or finished.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_event_count(parser: Option<&mw_parser>) -> usize {
    value(|| Ok(given(parser, "parser")?.events.len()))
}

/// One of those events.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_event(
    parser: Option<&mut mw_parser>,
    index: usize,
) -> Option<&mw_event> {
    value(|| {
        let mw_parser { events, lent, .. } = given(parser, "parser")?;
        let event = event_at(events, index)?;
        let kind = match event.kind() {
            EventKind::Reasoning => mw_event_kind::MW_EVENT_REASONING,
            EventKind::Content => mw_event_kind::MW_EVENT_CONTENT,
            EventKind::CallBegin => mw_event_kind::MW_EVENT_CALL_BEGIN,
            EventKind::CallId => mw_event_kind::MW_EVENT_CALL_ID,
            EventKind::CallEnd => mw_event_kind::MW_EVENT_CALL_END,
            EventKind::ValueBegin => mw_event_kind::MW_EVENT_VALUE_BEGIN,
            EventKind::StringDelta => mw_event_kind::MW_EVENT_STRING_DELTA,
            EventKind::ValueEnd => mw_event_kind::MW_EVENT_VALUE_END,
            _ => {
                return Err(Failure::new(
                    mw_status::MW_ERROR_INTERNAL,
                    "an event of no known kind",
                ));
            }
        };
        let value_type = match event.value_type() {
            None => mw_value_type::MW_VALUE_NONE,
            Some(ValueType::Null) => mw_value_type::MW_VALUE_NULL,
            Some(ValueType::Boolean) => mw_value_type::MW_VALUE_BOOLEAN,
            Some(ValueType::Number) => mw_value_type::MW_VALUE_NUMBER,
            Some(ValueType::String) => mw_value_type::MW_VALUE_STRING,
            Some(ValueType::Array) => mw_value_type::MW_VALUE_ARRAY,
            Some(ValueType::Object) => mw_value_type::MW_VALUE_OBJECT,
        };
        let (text, json) = (lent.text(event.text()), lent.text(&event.json()));
        let (bytes, tokens) = (event.bytes().into(), event.tokens().into());
        let call = event.call().map_or(-1, |call| call as isize);
        lent.events.push(vec![mw_event { kind, value_type, text, json, call, bytes, tokens }]);
        Ok(lent.events.last().and_then(|only| only.first()))
    })
}

/// The JSON pointer of that event's value, if it is an event of one.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_event_pointer(parser: Option<&mut mw_parser>, index: usize) -> mw_text {
    value(|| {
        let mw_parser { events, lent, .. } = given(parser, "parser")?;
        Ok(event_at(events, index)?
            .pointer()
            .map(|pointer| lent.text(&pointer))
            .unwrap_or_default())
    })
}

/// The text that has been read, which is what spans count. A control token is written as its name.
/// It has no NUL after it.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_text(
    parser: Option<&mw_parser>,
    length: Option<&mut MaybeUninit<usize>>,
) -> *const c_char {
    value(|| {
        let text = given(parser, "parser")?.parser.text();
        given(length, "length")?.write(text.len());
        Ok(if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() })
    })
}

/// The latest value so far as compact JSON, if one has begun. It holds a growing string, but never half
/// a number, key or constant.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_value(parser: Option<&mut mw_parser>) -> mw_text {
    value(|| {
        let mw_parser { parser, lent, .. } = given(parser, "parser")?;
        Ok(parser.json().map(|json| lent.text(&json)).unwrap_or_default())
    })
}

/// The turn so far, as the JSON of OpenAI's assistant message.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_message(parser: Option<&mut mw_parser>) -> mw_text {
    value(|| given(parser, "parser").map(|it| it.lent.text(&it.parser.message().json())))
}

/// The captures in the order in which they begin, each before those inside it.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_captures(
    parser: Option<&mut mw_parser>,
    captures: Option<&mut MaybeUninit<*const mw_capture>>,
    count: Option<&mut MaybeUninit<usize>>,
) -> mw_status {
    status(|| {
        let mw_parser { parser, lent, .. } = given(parser, "parser")?;
        let (captures, count) = (given(captures, "captures")?, given(count, "count")?);
        let found = Vec::from_iter(parser.captures()?.into_iter().map(|capture| {
            let (bytes, tokens) = (capture.bytes().into(), capture.tokens().into());
            mw_capture { name: lent.text(capture.name()), bytes, tokens }
        }));
        captures.write(found.as_ptr());
        count.write(found.len());
        lent.captures.push(found);
        Ok(())
    })
}

/// Takes back the last `steps`: tokens, and calls of mw_parser_feed_text or mw_parser_finish.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_rollback(parser: Option<&mut mw_parser>, steps: usize) -> mw_status {
    status(|| given(parser, "parser")?.read(|parser| parser.rollback(steps).map(|()| Vec::new())))
}

/// The number of steps that can be taken back.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_steps(parser: Option<&mw_parser>) -> usize {
    value(|| Ok(given(parser, "parser")?.parser.steps()))
}

/// Whether the text has ended.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_is_finished(parser: Option<&mw_parser>) -> bool {
    value(|| Ok(given(parser, "parser")?.parser.is_finished()))
}

/// An independent parser at the same point, with the same steps to roll back.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_fork(parser: Option<&mw_parser>) -> Option<Box<mw_parser>> {
    handle(|| Ok(mw_parser::new(given(parser, "parser")?.parser.fork())))
}

/// Frees a parser.
#[unsafe(no_mangle)]
pub extern "C" fn mw_parser_free(parser: Option<Box<mw_parser>>) {
    free(parser)
}
