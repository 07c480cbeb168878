//! A position's *class*: words that two positions share only if the same completions finish both.
//!
//! The budget stores a completion under its class. Inside a free string, `{"name":"Al` and
//! `{"name":"Bob` are one class, so one search serves both. Unlike the identity of a mask, a class
//! covers the whole stack, because a completion closes every container.

use smallvec::SmallVec;

use crate::automata::regular::Partial;
use crate::engine::json::values::history::History;
use crate::engine::json::values::{FrameId, Head, Shape, TOP, Thread, Values, range};

/// A position has no class if its forbidden strings take more words than this.
const MOST_WORDS: usize = 1 << 16;

type Level = SmallVec<[FrameId; 4]>;

/// The place of `frame` in `level`, which it joins if it is new.
fn place(level: &mut Level, frame: FrameId) -> u32 {
    level.iter().position(|&known| known == frame).unwrap_or_else(|| {
        level.push(frame);
        level.len() - 1
    }) as u32
}

/// Whether `partial` can become the first character of `text`.
fn can_begin(partial: Partial, text: &[u8]) -> bool {
    let chunk = text[..text.len().min(4)].utf8_chunks().next();
    let first = chunk.and_then(|chunk| chunk.valid().chars().next());
    first.is_some_and(|c| {
        partial.ranges().iter().any(|&(low, high)| (low..=high).contains(&c.into()))
    })
}

impl Values<'_> {
    /// Appends the class of this position. Of earlier keys and items it holds only those that the
    /// current string could still become.
    pub fn classify(&self, partial: Partial, words: &mut Vec<u32>) -> Option<()> {
        let mut level = Level::new();
        words.push(self.threads().len() as u32);
        self.identify_doubt(words);
        for &thread in self.threads() {
            self.classify_head(thread, partial, words)?;
            words.push(place(&mut level, thread.frame));
        }
        while level[0] != TOP {
            let mut above = Level::new();
            for frame in level.iter().map(|&id| self.frame(id)) {
                let (kind, shape) = match frame.shape {
                    Shape::Object(id) => (0, id.0),
                    Shape::Array(id) => (1, id.0),
                };
                let (written, parents) =
                    (&self.store.words[range(frame.written)], self.parents(frame));
                let flags = kind
                    | u32::from(frame.history != History::EMPTY) << 2
                    | (parents.len() as u32) << 3;
                words.extend([flags, shape, frame.position, frame.count, written.len() as u32]);
                words.extend_from_slice(written);
                words.extend(parents.map(|parent| place(&mut above, parent)));
            }
            level = above;
        }
        Some(())
    }

    /// Whether this is a string in which only the number of further characters matters.
    pub fn counts_chars(&self) -> bool {
        self.threads().iter().all(|&thread| {
            let Head::Text { text, excluded, .. } = thread.head else { return false };
            let taken = self.store.lower_bound(self.known_strings(thread), self.lexeme());
            self.shapes.text(text).language.bounds_only_length()
                && !self.shapes.text(text).is_plain()
                && excluded.is_empty()
                && !self.may_need_copy(thread.frame)
                && taken.is_none_or(|taken| !taken.starts_with(self.lexeme()))
        })
    }

    fn classify_head(&self, thread: Thread, partial: Partial, words: &mut Vec<u32>) -> Option<()> {
        let (length, half_read) = (self.lexeme_len() as u32, partial.to_bits());
        self.head_words(thread.head, None, words);
        match thread.head {
            Head::NamedKey { .. } => words.push(half_read),
            Head::Constant { .. } => {
                words.push(half_read);
                self.classify_forbidden(thread, partial, words)?;
            }
            Head::Text { .. } if self.may_need_copy(thread.frame) => return None,
            Head::Text { text, state, excluded, .. } => {
                words.extend(self.shapes.text(text).language.position_class(state, partial));
                let goes_on = |list| {
                    let (list, depth) = (self.shapes.literals(list), self.lexeme_len());
                    let mut ranges = partial.ranges().into_iter().filter(|(low, high)| low <= high);
                    ranges.any(|(low, high)| {
                        !list.with_char_in(excluded, depth, low, high).is_empty()
                    })
                };
                let is_excluded = !excluded.is_empty()
                    && (partial.is_none() || self.shapes.text(text).excluded.is_some_and(goes_on));
                let has_forbidden = self.classify_forbidden(thread, partial, words)? || is_excluded;
                let is_narrowed = self.shapes.text(text).encoding.narrows(partial);
                words.push(if has_forbidden || is_narrowed { half_read } else { u32::MAX });
                words.extend(if is_excluded { [excluded.start, length] } else { [u32::MAX, 0] });
            }
            _ => {}
        }
        Some(())
    }

    /// Appends the rest of each earlier string that starts with the string under way, and says
    /// whether there is any.
    fn classify_forbidden(
        &self,
        thread: Thread,
        partial: Partial,
        words: &mut Vec<u32>,
    ) -> Option<bool> {
        let (history, so_far, start) = (self.known_strings(thread), self.lexeme(), words.len());
        let mut next = self.store.lower_bound(history, so_far);
        while let Some(rest) = next.and_then(|taken| taken.strip_prefix(so_far)) {
            if words.len() > MOST_WORDS {
                return None;
            }
            if partial.is_none() || can_begin(partial, rest) {
                words.push(rest.len() as u32);
                words.extend(rest.iter().map(|&byte| u32::from(byte)));
            }
            next = self.store.lower_bound(history, &[so_far, rest, &[0]].concat());
        }
        let has_any = words.len() > start;
        words.push(u32::MAX);
        // What may follow a string that an earlier item has too depends on which string it is.
        if has_any && self.compares_with_earlier() {
            words.push(so_far.len() as u32);
            words.extend(so_far.iter().map(|&byte| u32::from(byte)));
        }
        Some(has_any)
    }
}
