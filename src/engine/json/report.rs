//! Reports a value by watching the value machine.
//!
//! Nothing here reads text. The JSON reader or a style's reader takes each byte, and an [`Observer`]
//! then looks at what has changed: the depth, whether a key, a string or a word is under way, and the
//! decoded text. One byte ends at most one of those three, and opens or closes at most one container.
//!
//! # Example
//!
//! | Byte of `[12,"a` | Depth | Under way | Reported |
//! | --- | --- | --- | --- |
//! | `[` | 1 | | An array begins |
//! | `1`, `2` | 1 | A word | |
//! | `,` | 1 | | The word `12` |
//! | `"`, `a` | 1 | A string | A string begins, and has `a`. Under an `enum`, that waits for its end |

use std::ops::Range;

use super::JsonMachine;
use super::spelling::{Cursor, Expect};
use super::values::{Head, Values};
use crate::automata::regular::is_plain;
use crate::engine::recognizer::Recognizer;
use crate::engine::report::{Input, Reporter, ValueSink};

/// How a string or a container that begins with some byte is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// As in JSON, so that byte is its quote or bracket.
    Json,
    /// Between markers, from this offset on.
    Raw(usize),
    /// Between markers, from an offset that later bytes decide.
    Unplaced,
}

#[derive(Clone, Copy, PartialEq)]
enum Lexeme {
    None,
    Key,
    Word,
    String,
}

/// What has been seen and reported of a value.
#[derive(Clone, Copy)]
pub(crate) struct Observer {
    /// The bytes of the output that have been read.
    pub(super) offset: usize,
    depth: u32,
    lexeme: Lexeme,
    form: Form,
    /// Where the lexeme begins in the output, and in the machine's decoded text.
    start: usize,
    decoded_start: usize,
    /// How far a string has been reported in the same two, once its beginning has been.
    reported: Option<(usize, usize)>,
    /// Where the last whole character of a JSON string ends in the output.
    chars_end: usize,
}

/// Some of the decoded text, which holds only whole characters.
fn text<'v>(values: &'v Values, range: Range<usize>) -> &'v str {
    str::from_utf8(&values.decoded()[range]).unwrap_or_default()
}

impl Observer {
    pub(super) fn new(offset: usize) -> Self {
        Observer {
            offset,
            depth: 0,
            lexeme: Lexeme::None,
            form: Form::Json,
            start: offset,
            decoded_start: 0,
            reported: None,
            chars_end: offset,
        }
    }

    /// Looks at the machine after the next `length` bytes. Only a run inside a string may be more
    /// than one byte or control token.
    #[inline]
    pub(super) fn see(
        &mut self,
        at: &Cursor,
        values: &Values,
        length: usize,
        form: Form,
        out: &mut dyn ValueSink,
    ) {
        let start = self.offset;
        self.offset += length;
        if self.form == Form::Unplaced {
            self.place(form, start);
        }
        let lexeme = match at.expect {
            Expect::KeyChar => Lexeme::Key,
            Expect::Word => Lexeme::Word,
            Expect::StringChar => Lexeme::String,
            _ => Lexeme::None,
        };
        if lexeme != self.lexeme {
            self.end_lexeme(values, out);
            (self.lexeme, self.decoded_start) = (lexeme, values.lexeme_range().start);
            self.reported = None;
            self.place(if lexeme == Lexeme::String { form } else { Form::Json }, start);
        }
        if at.partial.is_none() {
            self.chars_end = self.offset;
        }
        if at.depth() > self.depth {
            let start = if form == Form::Json { start } else { self.offset };
            out.begin_container(values.in_object(), start);
        } else if at.depth() < self.depth {
            out.end(self.offset);
        }
        self.depth = at.depth();
    }

    fn place(&mut self, form: Form, byte: usize) {
        self.form = form;
        self.start = if let Form::Raw(start) = form { start } else { byte };
    }

    fn end_lexeme(&mut self, values: &Values, out: &mut dyn ValueSink) {
        // The same byte may have begun the next lexeme.
        let Range { start, end } = values.lexeme_range();
        let decoded = self.decoded_start..if start == self.decoded_start { end } else { start };
        let raw_end = self.start + decoded.len();
        match self.lexeme {
            Lexeme::None => {}
            Lexeme::Key => out.key(text(values, decoded)),
            Lexeme::Word => out.word(text(values, decoded), self.start..raw_end),
            Lexeme::String => {
                self.report_chars(values, decoded.end, out);
                out.end(if self.form == Form::Json { self.offset } else { raw_end });
            }
        }
    }

    fn report_chars(&mut self, values: &Values, decoded_end: usize, out: &mut dyn ValueSink) {
        let is_json = self.form == Form::Json;
        let (start, decoded_start) = self.reported.unwrap_or_else(|| {
            out.begin_string(self.start);
            (self.start + usize::from(is_json), self.decoded_start)
        });
        let end = if is_json { self.chars_end } else { start + decoded_end - decoded_start };
        if decoded_start < decoded_end {
            out.chars(text(values, decoded_start..decoded_end), start..end);
        }
        self.reported = Some((end, decoded_end));
    }

    /// Reports the string so far, unless it may be part of a constant.
    #[inline]
    pub(super) fn pause(&mut self, values: &Values, out: &mut dyn ValueSink) {
        if self.lexeme == Lexeme::String
            && self.form != Form::Unplaced
            && !values.threads().iter().any(|thread| matches!(thread.head, Head::Constant { .. }))
        {
            self.report_chars(values, values.lexeme_range().end, out);
        }
    }

    /// Ends what no byte does: a word at the top level, or the object around a style's elements.
    pub(super) fn finish(&mut self, values: &Values, out: &mut dyn ValueSink) {
        self.end_lexeme(values, out);
        (0..self.depth).for_each(|_| out.end(self.offset));
        (self.lexeme, self.depth) = (Lexeme::None, 0);
    }
}

impl Reporter for JsonMachine {
    type Watch = (Cursor, Observer);

    fn watch(&mut self, offset: usize, _: &mut dyn ValueSink) -> Self::Watch {
        (self.start(), Observer::new(offset))
    }

    fn report(
        &mut self,
        (from, mut observer): Self::Watch,
        input: Input,
        out: &mut dyn ValueSink,
    ) -> Option<Self::Watch> {
        let (mut reader, mut at) = (self.reader(), from);
        let mut text = match input {
            Input::Token { text, .. } | Input::Text(text) => text,
            Input::Control(_) => return None,
            Input::End => {
                observer.finish(&reader.values(&at), out);
                return Some((at, observer));
            }
        };
        while !text.is_empty() {
            let in_string = at.in_string() && at.partial.is_none();
            let plain =
                text.iter().take_while(|&&byte| in_string && byte.is_ascii() && is_plain(byte));
            let run;
            (run, text) = text.split_at(plain.count().max(1));
            at = reader.read(&at, run)?;
            observer.see(&at, &reader.values(&at), run.len(), Form::Json, out);
        }
        observer.pause(&reader.values(&at), out);
        Some((self.end_token(from, at), observer))
    }
}
