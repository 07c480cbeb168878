//! The events of numbers, null, true and false.

use super::{Head, IndexRange, Stage, Thread, Values};
use crate::support::ByteSet;
use crate::syntax::schema::Types;

const NUMBER_BYTES: ByteSet = ByteSet::of(b"0123456789.eE+-");

#[inline]
pub(super) fn keyword(first: u8) -> Option<(Types, &'static [u8])> {
    match first {
        b'n' => Some((Types::NULL, b"null")),
        b't' => Some((Types::TRUE, b"true")),
        b'f' => Some((Types::FALSE, b"false")),
        _ => None,
    }
}

impl Values<'_> {
    pub fn begin_word(&mut self, byte: u8) -> Option<()> {
        self.begin_lexeme();
        self.extend_lexeme(&[byte]);
        self.advance(|values, Thread { head, frame }| {
            let Head::Value(value) = head else { return None };
            let value = values.shapes.value(value);
            if let Some((kind, _)) = keyword(byte) {
                let is_allowed = value.keywords?.meets(kind);
                return is_allowed.then(|| values.spawn(Head::Keyword(byte), frame))?;
            }
            for &number in &value.numbers {
                if values.shapes.number(number).allows_prefix(&[byte]) {
                    values.spawn(Head::Number(number), frame);
                }
            }
            let list = value.numerals?;
            let numerals = values.shapes.literals(list);
            let span = numerals.with_byte(numerals.all(), 0, byte);
            (!span.is_empty()).then(|| values.spawn(Head::Numeral { list, span }, frame))?
        })?;
        self.keep_differing(Stage::Value, IndexRange::default())
    }

    #[inline]
    pub fn extend_word(&mut self, byte: u8) -> Option<()> {
        let (depth, before) = (self.lexeme_len(), self.at.threads);
        self.extend_lexeme(&[byte]);
        self.advance(|values, Thread { mut head, frame }| {
            let alive = match &mut head {
                Head::Keyword(first) => keyword(*first)?.1.get(depth) == Some(&byte),
                Head::Number(number) => {
                    values.shapes.number(*number).allows_prefix(values.lexeme())
                }
                Head::Numeral { list, span } => {
                    *span = values.shapes.literals(*list).with_byte(*span, depth, byte);
                    !span.is_empty()
                }
                _ => false,
            };
            alive.then(|| values.spawn(head, frame))?
        })?;
        self.keep_differing(Stage::Value, before)
    }

    pub fn end_word(&mut self) -> Option<()> {
        self.advance(|values, Thread { head, frame }| {
            values.word_is_whole(head).then(|| values.finish_value(frame))?
        })?;
        self.note_word();
        self.keep_distinct()
    }

    pub fn can_end_word(&mut self) -> bool {
        if !self.store.facts.has_doubt() {
            return self.threads().iter().any(|thread| self.word_is_whole(thread.head));
        }
        let mark = self.mark();
        let can_end = self.end_word().is_some();
        self.rewind(mark);
        can_end
    }

    fn word_is_whole(&self, head: Head) -> bool {
        match head {
            Head::Keyword(first) => {
                keyword(first).is_some_and(|(_, word)| word.len() == self.lexeme_len())
            }
            Head::Number(number) => self.shapes.number(number).allows(self.lexeme()),
            Head::Numeral { list, span } => {
                self.shapes.literals(list).complete(span, self.lexeme_len()).is_some()
            }
            _ => false,
        }
    }

    /// A superset of the bytes that extend the word.
    #[inline]
    pub fn next_word_bytes(&self) -> ByteSet {
        let (mut bytes, depth) = (ByteSet::EMPTY, self.lexeme_len());
        for thread in self.threads() {
            match thread.head {
                Head::Keyword(first) => {
                    if let Some(&byte) = keyword(first).and_then(|(_, word)| word.get(depth)) {
                        bytes.insert(byte);
                    }
                }
                Head::Numeral { list, span } => {
                    self.shapes
                        .literals(list)
                        .each_next_byte(span, depth, |byte| bytes.insert(byte));
                }
                _ => bytes |= NUMBER_BYTES,
            }
        }
        bytes
    }

    /// Any run of up to `.0` more digits is allowed, and none of more than `.1`.
    pub fn digit_run(&mut self) -> (u32, u32) {
        self.at.threads.indexes().fold((0, 0), |(sure, most), index| {
            let Thread { head, frame } = self.store.threads[index as usize];
            let Head::Number(number) = head else { return (sure, u32::MAX) };
            let numbers = self.shapes.number(number);
            let run = numbers.digit_run(self.lexeme());
            (sure.max(self.digits_that_differ(numbers, frame, run.0)), most.max(run.1))
        })
    }

    /// A superset of the first bytes of the values that can start here.
    #[inline]
    pub fn first_bytes(&self) -> ByteSet {
        let mut bytes = ByteSet::EMPTY;
        for thread in self.threads() {
            if let Head::Value(value) = thread.head {
                bytes |= self.shapes.value(value).first_bytes;
            }
        }
        bytes
    }
}
