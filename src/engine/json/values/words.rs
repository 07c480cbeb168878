//! The events of numbers, null, true and false.

use super::{FrameId, Head, Thread, Values};
use crate::support::ByteSet;
use crate::syntax::schema::Types;
use crate::syntax::schema::shapes::NumberId;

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
                if values.allows_number(number, frame) {
                    values.spawn(Head::Number(number), frame);
                }
            }
            let list = value.numerals?;
            let numerals = values.shapes.literals(list);
            let span = numerals.with_byte(numerals.all(), 0, byte);
            (!span.is_empty()).then(|| values.spawn(Head::Numeral { list, span }, frame))?
        })
    }

    #[inline]
    pub fn extend_word(&mut self, byte: u8) -> Option<()> {
        let depth = self.lexeme_len();
        self.extend_lexeme(&[byte]);
        self.advance(|values, Thread { mut head, frame }| {
            let alive = match &mut head {
                Head::Keyword(first) => keyword(*first)?.1.get(depth) == Some(&byte),
                Head::Number(number) => values.allows_number(*number, frame),
                Head::Numeral { list, span } => {
                    *span = values.shapes.literals(*list).with_byte(*span, depth, byte);
                    !span.is_empty()
                }
                _ => false,
            };
            alive.then(|| values.spawn(head, frame))?
        })
    }

    #[inline]
    fn allows_number(&mut self, number: NumberId, frame: FrameId) -> bool {
        let numbers = self.shapes.number(number);
        numbers.allows_prefix(self.lexeme()) && self.can_become_new(numbers, frame)
    }

    pub fn end_word(&mut self) -> Option<()> {
        self.advance(|values, thread| {
            values.word_is_whole(thread).then(|| values.finish_value(thread.frame))?
        })?;
        for index in self.at.threads.indexes().filter(|_| self.shapes.compares_items) {
            let frame = self.store.threads[index as usize].frame;
            self.store.threads[index as usize].frame = self.after_word(frame);
        }
        Some(())
    }

    /// Goes on in `frame` after a word, which a set of integers remembers.
    pub(super) fn after_word(&mut self, frame: FrameId) -> FrameId {
        self.integer_history(frame).map_or(frame, |_| self.remember_item(frame, false))
    }

    pub fn can_end_word(&mut self) -> bool {
        self.at.threads.indexes().any(|at| self.word_is_whole(self.store.threads[at as usize]))
    }

    fn word_is_whole(&mut self, Thread { head, frame }: Thread) -> bool {
        match head {
            Head::Keyword(first) => {
                keyword(first).is_some_and(|(_, word)| word.len() == self.lexeme_len())
            }
            Head::Number(number) => {
                self.shapes.number(number).allows(self.lexeme()) && !self.is_repeat(frame)
            }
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
            let run = self.shapes.number(number).digit_run(self.lexeme());
            (if self.may_run_out(run.0, frame) { sure } else { sure.max(run.0) }, most.max(run.1))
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
