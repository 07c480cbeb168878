//! What can be said of the completion after any token that stays in the string or number under way.
//!
//! A token that leaves all *known strings*, which are the constants, named keys and forbidden strings,
//! keeps only threads of a text alive. These are the *anchors*. An anchor's completion is the rest of
//! the lexeme, whose length has a bound, and then a text that no such token changes.
//!
//! A thread that takes any string, as an object's undeclared keys do, is alive after every token. It is
//! then the only anchor, and known strings are no exception: a letter or two more makes the string new.

use super::Threads;
use super::scalars::{escaped, numbered};
use crate::engine::json::values::history::History;
use crate::engine::json::values::{Head, IndexRange, Position, Thread, Values};
use crate::engine::shortcuts::Letters;
use crate::support::ByteSet;

impl Values<'_> {
    fn takes_any_string(&self, thread: Thread) -> bool {
        let Head::Text { text, .. } = thread.head else { return false };
        self.shapes.text(text).language.is_any() && !self.shapes.text(text).is_plain()
    }

    pub fn anchors(&self) -> Threads {
        let threads = self.threads().iter().copied();
        if let Some(any) = threads.clone().find(|&thread| self.takes_any_string(thread)) {
            return Threads::from_elem(any, 1);
        }
        let is_number = |thread: &Thread| matches!(thread.head, Head::Number(_));
        let only_numbers = self.threads().iter().all(is_number);
        threads.filter(|thread| only_numbers || matches!(thread.head, Head::Text { .. })).collect()
    }

    /// Whether the anchors' bounds also hold after the tokens that go on with a known string.
    pub fn covers_known_strings(&self) -> bool {
        !self.may_repeat_item() && self.threads().iter().any(|&it| self.takes_any_string(it))
    }

    /// Whether the string so far begins a known string.
    pub fn begins_known_string(&self) -> bool {
        self.threads().iter().any(|&thread| {
            let Head::Text { excluded, .. } = thread.head else { return true };
            let earlier = self.store.lower_bound(self.known_strings(thread), self.lexeme());
            !excluded.is_empty() || earlier.is_some_and(|it| it.starts_with(self.lexeme()))
        })
    }

    /// Whether the string may yet be the one that an earlier item has here, which changes all the rest
    /// of the completion.
    pub fn may_repeat_item(&self) -> bool {
        self.compares_with_earlier() && self.begins_known_string()
    }

    /// This position with no thread but `thread`.
    pub fn with_only(mut self, thread: Thread) -> Position {
        let start = self.store.threads.len() as u32;
        self.store.threads.push(thread);
        self.at.threads = IndexRange { start, end: start + 1 };
        self.suspend()
    }

    /// The most bytes that an anchor needs to finish its lexeme after at least one more character. It
    /// adds them to `letters`, but for those that only make a string new, since any will do for that.
    pub fn lexeme_bound(&mut self, anchor: Thread, letters: &mut Letters) -> Option<usize> {
        (!self.is_told_by_its_text(anchor)).then_some(())?;
        let (language, state, excluded) = match anchor.head {
            Head::Text { text, state, excluded, .. } => {
                (&self.shapes.text(text).language, state, excluded)
            }
            Head::Number(id) if self.shapes.number(id).stays_member(self.lexeme()) => {
                return Some(0);
            }
            Head::Number(id) => {
                letters.bytes |= NUMBER_BYTES;
                return Some(self.shapes.number(id).most_bytes());
            }
            _ => return None,
        };
        if self.takes_any_string(anchor) {
            let has_earlier = self.history_of(anchor) != History::EMPTY;
            let earlier = if has_earlier { self.frame(anchor.frame).count } else { 0 };
            let forbidden = excluded.indexes().len() + earlier as usize;
            // A ban on one letter may take a second to get around.
            return Some(numbered(forbidden).len() + usize::from(forbidden > 0));
        }
        let (most_chars, mut pairs) = language.endings_ahead(state);
        pairs.sort_unstable();
        pairs.dedup();
        let (mut widest, mut text) = (0, String::new());
        for (c, next) in pairs {
            text.clear();
            text.push(c);
            widest = widest.max(escaped(text.as_bytes()).len());
            text.extend(next);
            letters.add(&escaped(text.as_bytes()));
        }
        widest.checked_mul(most_chars.try_into().ok()?)
    }

    /// Whether the threads after this one's lexeme may depend on which text it has, even if that is no
    /// known string.
    fn is_told_by_its_text(&mut self, thread: Thread) -> bool {
        let Head::Text { text, other, .. } = thread.head else {
            return self.compares_with_earlier();
        };
        if self.may_need_copy(thread.frame) {
            return true;
        }
        other.is_some()
            && !self.shapes.text(text).plentiful
            && self.object_of(thread.frame).is_none_or(|object| object.residual.is_some())
    }

    /// Whether later keys or items may have to differ from the lexeme under way.
    pub fn is_remembered(&self) -> bool {
        let is_key = |thread: &Thread| matches!(thread.head, Head::Text { other: Some(_), .. });
        self.store.facts.depth() > 0 || self.threads().iter().any(is_key)
    }

    /// In a string, the first bytes of the tokens for which it may matter what they put before the
    /// closing quote. All other closing tokens end the same thread.
    pub fn telling_bytes(&mut self) -> ByteSet {
        let is_text = |thread: &Thread| matches!(thread.head, Head::Text { .. });
        let texts: Threads = self.threads().iter().copied().filter(is_text).collect();
        if texts.len() > 1 || texts.iter().any(|&thread| self.is_told_by_its_text(thread)) {
            return ByteSet::ALL;
        }
        let mut bytes = self.next_known_bytes(self.may_repeat_item());
        // A token that closes the string at once is in a group with no other kind.
        bytes.remove(b'"');
        if self.threads().len() > texts.len() || self.may_repeat_item() {
            bytes.insert(b'\\');
        }
        bytes
    }
}

/// The bytes with which a completion can go on in a number.
pub(super) const NUMBER_BYTES: ByteSet = ByteSet::of(b"0123456789.-");
