//! A position's *identity*: the words under which its mask is cached.
//!
//! Two positions get the same words only if no single token can tell them apart. Whatever lies
//! beyond a token's [`Reach`] is left out: outer containers that it cannot close, and counts that
//! it cannot bring to a bound. If no token has more than three commas, then an array of at most 100
//! items has one identity after 10 items and after 50.
//!
//! A completion's class (`ending/class.rs`) is also a list of words, and both start with
//! [`Values::head_words`]. Their frames are written apart. A class needs the whole stack, exact
//! counts and the forbidden strings, while an identity is built on every step and must stay short.

use super::history::History;
use super::{FrameId, Head, Shape, TOP, Thread, Values, range};
use crate::syntax::schema::UNBOUNDED;

/// The most closing brackets, commas, digits and characters that one token of a vocabulary holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reach {
    pub closing_brackets: u32,
    pub commas: u32,
    pub digits: u32,
    pub chars: u32,
}

/// Longer identities are not worth storing.
const MOST_WORDS: usize = 512;

impl Values<'_> {
    /// Appends the identity of all threads; `None` if it is too long. Earlier keys and items count
    /// only by whether there are any.
    #[inline]
    pub fn identify(&self, reach: Reach, words: &mut Vec<u32>) -> Option<()> {
        self.identify_doubt(words);
        for &Thread { head, frame } in self.threads() {
            self.head_words(head, Some(reach), words);
            if let Head::Text { text, state, excluded, .. } = head {
                let state = self.shapes.text(text).language.canonical(state, reach.chars).to_bits();
                let length = self.lexeme_len() as u32;
                let (start, length) =
                    if excluded.is_empty() { (u32::MAX, 0) } else { (excluded.start, length) };
                words.extend([state as u32, (state >> 32) as u32, start, length]);
            }
            self.identify_frame(frame, reach.closing_brackets, reach, words)?;
        }
        Some(())
    }

    /// Appends the words of a head that its identity and its completion class have in common. The
    /// caller adds the state of a text. With `reach`, numbers that one token cannot tell apart get
    /// the same words.
    #[inline(always)]
    pub(super) fn head_words(&self, head: Head, reach: Option<Reach>, words: &mut Vec<u32>) {
        let length = self.lexeme_len() as u32;
        match head {
            Head::Between => words.push(0),
            Head::Value(value) => words.extend([1, value.0]),
            Head::Keyword(first) => words.extend([2, first.into(), length]),
            Head::Numeral { list, span } => words.extend([3, list.0, span.start, length]),
            Head::Constant { list, span } => words.extend([4, list.0, span.start, length]),
            Head::NamedKey { span } => words.extend([5, span.start, length]),
            Head::Number(id) => {
                match reach
                    .and_then(|reach| self.shapes.number(id).class(self.lexeme(), reach.digits))
                {
                    Some(class) => words.extend([6, id.0, class]),
                    None => {
                        words.extend([7, id.0, length]);
                        words.extend(self.lexeme().iter().map(|&byte| u32::from(byte)));
                    }
                }
            }
            Head::Text { text, other, .. } => {
                words.extend([8, text.0, other.map_or(u32::MAX, u32::from)])
            }
        }
    }

    /// Appends the identity of what follows a text thread's string.
    #[inline]
    pub fn identify_after(&self, thread: Thread, reach: Reach, words: &mut Vec<u32>) -> Option<()> {
        let Head::Text { other, .. } = thread.head else { return None };
        words.push(other.map_or(u32::MAX, u32::from));
        self.identify_frame(thread.frame, reach.closing_brackets, reach, words)
    }

    /// Whether each thread's container is inside another of the same shape.
    pub fn recurs(&self) -> bool {
        let open = |id: FrameId| (id != TOP).then(|| self.frame(id));
        self.threads().iter().all(|thread| {
            let mut frames = std::iter::successors(open(thread.frame), |frame| {
                open(self.parents(frame).next()?)
            });
            frames.next().is_some_and(|top| frames.any(|outer| outer.shape == top.shape))
        })
    }

    fn identify_frame(
        &self,
        id: FrameId,
        levels: u32,
        reach: Reach,
        words: &mut Vec<u32>,
    ) -> Option<()> {
        if id == TOP {
            words.push(u32::MAX);
            return Some(());
        }
        let frame = self.frame(id);
        let (kind, shape, last, max) = match frame.shape {
            Shape::Object(id) => match self.shapes.built_object(id) {
                Some(object) => {
                    (0, id.0, object.min, object.max.saturating_sub(object.required.into()))
                }
                None => (0, id.0, u64::MAX, UNBOUNDED),
            },
            Shape::Array(id) => {
                let array = self.shapes.array(id);
                (1, id.0, array.last_count(), array.max)
            }
        };
        // All counts that have met the minimum, and that one token cannot bring to the maximum,
        // have the same mask.
        let count = u64::from(frame.count);
        let is_far = count >= last && count + u64::from(reach.commas) + 2 < max;
        let parents = if levels == 0 { &[] } else { &self.store.words[range(frame.parents)] };
        let flags = kind
            | u32::from(frame.history != History::EMPTY) << 2
            | u32::from(frame.written.is_empty()) << 3;
        let count = if is_far { u32::MAX } else { frame.count };
        words.extend([flags | (parents.len() as u32) << 4, shape, frame.position, count]);
        words.extend_from_slice(&self.store.words[range(frame.written)]);
        if words.len() > MOST_WORDS {
            return None;
        }
        for &parent in parents {
            self.identify_frame(FrameId(parent), levels - 1, reach, words)?;
        }
        Some(())
    }
}
