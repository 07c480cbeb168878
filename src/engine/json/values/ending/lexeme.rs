//! What can be said of the completion after any token that stays in the string or number under way.
//!
//! That needs an *anchor*: a thread that every such token leaves alive. It is the only thread, or one
//! that takes any string, as an object's undeclared keys do. The anchor's completion is the rest of the
//! lexeme, whose length has a bound, and then a text that no such token changes.

use super::scalars::{escaped, numbered};
use crate::engine::json::values::history::History;
use crate::engine::json::values::{Head, Thread, Values};
use crate::support::ByteSet;

impl Values<'_> {
    pub(super) fn anchor(&self) -> Option<Thread> {
        let takes_any = |thread: &Thread| {
            let Head::Text { text, .. } = thread.head else { return false };
            self.shapes.text(text).language.is_any() && !self.shapes.text(text).is_plain()
        };
        match *self.threads() {
            [only] => Some(only),
            ref threads => threads.iter().copied().find(takes_any),
        }
    }

    /// The most bytes that the anchor needs to finish its lexeme after at least one more character, and
    /// which bytes those can be. Letters that only make a string new are not listed, since any will do.
    pub fn lexeme_bound(&mut self) -> Option<(usize, ByteSet)> {
        let thread = self.anchor().filter(|&thread| !self.is_told_by_its_text(thread))?;
        let (text, state, excluded) = match thread.head {
            Head::Text { text, state, excluded, .. } => (self.shapes.text(text), state, excluded),
            Head::Number(number) => {
                let numbers = self.shapes.number(number);
                return Some((numbers.most_bytes(), ByteSet::of(b"0123456789.-")));
            }
            _ => return None,
        };
        let (language, history) = (&text.language, self.history_of(thread));
        if language.is_any() {
            let earlier =
                if history == History::EMPTY { 0 } else { self.frame(thread.frame).count };
            let forbidden = excluded.indexes().len() + earlier as usize;
            // A ban on one letter may take a second to get around.
            return Some((numbered(forbidden).len() + usize::from(forbidden > 0), ByteSet::EMPTY));
        }
        self.forbids_nothing(thread).then_some(())?;
        let chars = match language.bounds_only_length() {
            true => language.fewest_chars(state).saturating_sub(1),
            false if language.can_end_anywhere() => 0,
            false => language.most_chars(),
        };
        let (mut widest, mut written) = (0, ByteSet::EMPTY);
        for c in language.completion_chars().take_while(|_| chars > 0) {
            let buffer = &mut [0; 4];
            let bytes = escaped(c.encode_utf8(buffer).as_bytes());
            bytes.iter().for_each(|&byte| written.insert(byte));
            widest = widest.max(bytes.len());
        }
        Some((widest.checked_mul(chars.try_into().ok()?)?, written))
    }

    /// Whether what follows the thread's lexeme depends on which text it has.
    fn is_told_by_its_text(&mut self, Thread { head, frame }: Thread) -> bool {
        match head {
            Head::Text { text, other: Some(_), .. } if !self.shapes.text(text).plentiful => {
                self.object_of(frame).is_none_or(|object| object.residual.is_some())
            }
            _ => self.store.facts.has_doubt(),
        }
    }

    /// In a string, the first bytes of the tokens for which it may matter what they put before the
    /// closing quote. All other closing tokens end the same thread.
    pub fn telling_bytes(&mut self) -> ByteSet {
        let is_text = |thread: &&Thread| matches!(thread.head, Head::Text { .. });
        let mut texts = self.threads().iter().filter(is_text).copied();
        let (first, second) = (texts.next(), texts.next());
        drop(texts);
        if second.is_some() || first.is_some_and(|thread| self.is_told_by_its_text(thread)) {
            return ByteSet::ALL;
        }
        let mut bytes = self.next_known_bytes(false);
        // A token that closes the string at once is in a group with no other kind.
        bytes.remove(b'"');
        if self.threads().len() > usize::from(first.is_some()) {
            bytes.insert(b'\\');
        }
        bytes
    }
}
