//! Compares the items of an array by value, for `uniqueItems` and for its negation.
//!
//! Each value inside such an array has a *place*, which is its path from the outermost of them,
//! without the indexes. A *fact* says that some key, scalar, whole container or beginning of an array
//! has stood at some place. It is kept as a 128-bit keyed hash of a canonical form, in which `1.0`
//! is `1` and the order of keys is lost. An item is a repeat if the fact of its whole value is known.
//!
//! Refusing a repeat at its last byte would leave dead ends. So an item is in *doubt* from the
//! comma before it until its first new fact, and while it is, a thread survives an event only if
//! a `search` finds a way on that differs from all earlier items. After that the item costs no
//! more than its hashes.
//!
//! # Example
//!
//! Let each item have exactly a string `a` and a Boolean `b`, after `[{"a":"x","b":true},`.
//!
//! | Text | |
//! | --- | --- |
//! | `{"a":"y"` | No `a` has been `"y"`, so the doubt is over |
//! | `{"a":"x"` | Still in doubt. The search finds that `b` can be `false` |
//! | `{"a":"x","b":t` | Refused, since the search finds only the earlier item |
//!
//! # Invariants
//!
//! - The facts depend on the text alone, so all threads share them.
//! - Whatever depends on a fact calls [`Values::consult_items`], so that no mask is stored under an
//!   identity that lacks it.

mod facts;
mod notes;
mod search;

use super::history::History;
use super::{Chars, FrameId, Head, IndexRange, Shape, Stage, TOP, Thread, Values, range};
use crate::automata::number::{NumberSet, PLENTY_OF_DIGITS};
use crate::error::Error;
use crate::support::work;
use crate::syntax::schema::UNBOUNDED;
use crate::syntax::schema::shapes::{Comparison, Items};
pub(super) use facts::Facts;
pub(super) use search::{Output, Search};

impl Values<'_> {
    /// Notes that an answer depends on earlier items.
    pub(super) fn consult_items(&mut self) {
        let notes = &mut self.store.notes;
        notes.needed_unread |= notes.has_unread;
        notes.read_history |= !notes.has_unread;
    }

    #[inline]
    pub(super) fn comparison(&self, frame: FrameId) -> Comparison {
        match self.store.frames.get(frame.0 as usize).map(|frame| frame.shape) {
            Some(Shape::Array(id)) => self.shapes.array(id).comparison,
            _ => Comparison::None,
        }
    }

    /// Whether the innermost array, as `frame` reads it, has an item twice that it must not.
    #[inline]
    pub(super) fn has_forbidden_repeat(&self, frame: FrameId) -> bool {
        self.store.facts.level().is_some_and(|level| level.has_near_repeat)
            && self.comparison(frame) == Comparison::Distinct
    }

    /// Whether the innermost array, as `frame` reads it, has yet to repeat an item.
    #[inline]
    pub(super) fn lacks_repeat(&mut self, frame: FrameId) -> bool {
        self.comparison(frame) == Comparison::Repeated && {
            self.consult_items();
            self.store.facts.level().is_none_or(|level| !level.has_exact_repeat)
        }
    }

    /// Fails the call if the innermost array has more items than may be compared.
    pub(super) fn check_compared_items(&mut self) -> Option<()> {
        let most = self.shapes.limits.compared_items;
        let count = self.store.facts.level().map_or(0, |level| level.other_items as usize);
        if count > most {
            let subject = "a uniqueItems array has too many items to compare";
            work::fail(Error::past_limit("compared_items", most, subject));
        }
        (count <= most).then_some(())
    }

    /// The number of levels down to the outermost array whose item is in doubt.
    pub(super) fn outermost_doubt(&self) -> Option<u32> {
        let facts = &self.store.facts;
        let doubts = std::iter::successors(Some(facts.doubt()), |&it| Some(facts.outer_doubt(it)));
        doubts.take_while(|doubt| doubt.depth != 0).last().map(|doubt| doubt.depth)
    }

    /// Whether the value that comes next is an item that must differ from earlier ones.
    pub(super) fn is_item_in_doubt(&self) -> bool {
        let facts = &self.store.facts;
        facts.has_doubt() && facts.doubt().depth == facts.depth()
    }

    /// Appends what a mask's identity and a completion's class hold of the doubt.
    #[inline]
    pub(super) fn identify_doubt(&self, words: &mut Vec<u32>) {
        if self.shapes.compares_items {
            let (facts, doubt) = (&self.store.facts, self.store.facts.doubt());
            let inside = if facts.has_doubt() { facts.depth() - doubt.depth + 1 } else { 0 };
            words.push(inside << 1 | u32::from(doubt.has_outer));
        }
    }

    /// Runs events that do not look for a way past the earlier items.
    pub(super) fn unchecked<T>(&mut self, events: impl FnOnce(&mut Self) -> T) -> T {
        let was_unchecked = std::mem::replace(&mut self.store.facts.is_unchecked, true);
        let result = events(self);
        self.store.facts.is_unchecked = was_unchecked;
        result
    }

    /// Drops the threads that a value which has just ended leaves with a repeat, or with only
    /// repeats ahead.
    #[inline]
    pub(super) fn keep_distinct(&mut self) -> Option<()> {
        if self.store.facts.level().is_some_and(|level| level.has_near_repeat) {
            self.advance(|values, Thread { head, frame }| {
                (!values.has_forbidden_repeat(frame)).then(|| values.spawn(head, frame))?
            })?;
        }
        self.keep_differing(Stage::Value, IndexRange::default())
    }

    /// Drops the threads whose item can only end as a repeat. `before` is the threads before the
    /// last byte of the same string or word, if there was one.
    #[inline]
    pub(super) fn keep_differing(&mut self, stage: Stage, before: IndexRange) -> Option<()> {
        if self.store.facts.has_doubt() { self.filter_threads(stage, before) } else { Some(()) }
    }

    #[cold]
    fn filter_threads(&mut self, stage: Stage, before: IndexRange) -> Option<()> {
        if self.store.facts.is_unchecked {
            return Some(());
        }
        self.advance(|values, thread| {
            // A list of constants that the byte has not narrowed has the same ways on.
            let is_unchanged = !matches!(thread.head, Head::Text { .. } | Head::Number(_))
                && values.store.threads[range(before)].contains(&thread);
            (is_unchanged || values.can_differ(thread, stage, None))
                .then(|| values.spawn(thread.head, thread.frame))?
        })
    }

    /// Whether the thread can go on so that no item under way is a repeat. If `next` is given, the
    /// next character of its text must be in it.
    #[inline]
    pub(super) fn can_differ(&mut self, thread: Thread, stage: Stage, next: Option<Chars>) -> bool {
        if !self.store.facts.has_doubt() || self.has_plenty_ahead(thread) {
            return true;
        }
        self.consult_items();
        // A mask tries a thousand numbers, and most are new as they stand.
        if let Head::Number(id) = thread.head
            && self.shapes.number(id).allows(self.lexeme())
            && self.is_new_word(self.lexeme())
        {
            return true;
        }
        let can_differ = Search::succeeds(self, thread, stage, next);
        self.store.notes.exhausted |= !can_differ;
        can_differ
    }

    /// Whether the item in doubt has more ways on from this thread than any output could use up.
    /// It reads only the thread's head and frame, which a mask's identity holds.
    fn has_plenty_ahead(&self, Thread { head, frame }: Thread) -> bool {
        let shapes = self.shapes;
        let in_value = match head {
            Head::Value(value) => shapes.value(value).has_plentiful_scalar,
            Head::Text { text, .. } => shapes.text(text).language.is_open_ended(),
            Head::Number(id) => shapes.number(id).telling_digits(self.lexeme()) >= PLENTY_OF_DIGITS,
            _ => false,
        };
        in_value || self.has_plenty_in(frame)
    }

    /// Whether `frame` lies inside the item in doubt, and can take plenty of further parts.
    fn has_plenty_in(&self, frame: FrameId) -> bool {
        if frame == TOP || self.is_item_in_doubt() {
            return false;
        }
        match self.frame(frame).shape {
            Shape::Object(id) => self.shapes.table_object(id).is_some_and(|object| {
                object.max == UNBOUNDED
                    && object.others.iter().any(|others| self.shapes.text(others.text).plentiful)
            }),
            Shape::Array(id) => {
                let array = self.shapes.array(id);
                array.max == UNBOUNDED
                    && array.comparison == Comparison::None
                    && matches!(array.items, Items::Positions { .. })
            }
        }
    }

    /// How many of `sure` arbitrary digits can follow the number so far and leave it a way to
    /// differ.
    #[inline]
    pub(super) fn digits_that_differ(
        &mut self,
        numbers: &NumberSet,
        frame: FrameId,
        sure: u32,
    ) -> u32 {
        /// Few tokens have more digits than this.
        const USUAL_DIGITS: u32 = 3;
        if !self.store.facts.has_doubt() || self.has_plenty_in(frame) {
            return sure;
        }
        let telling = numbers.telling_digits(self.lexeme());
        if telling >= PLENTY_OF_DIGITS + USUAL_DIGITS {
            return telling - PLENTY_OF_DIGITS;
        }
        // This is not a step, so its answer cannot be left open for an unread string.
        self.store.notes.read_history = true;
        telling.saturating_sub((self.store.facts.count() + 1).ilog10() + 1)
    }

    /// Whether it can matter that the item under way equals an earlier one.
    #[inline]
    pub(super) fn compares_with_earlier(&self) -> bool {
        self.store.facts.has_doubt() || self.store.facts.level().is_some_and(|it| it.keeps_text)
    }

    /// Whether a completion may have to write the item under way a second time, because an array
    /// around it cannot leave its repeat to two later items.
    pub(super) fn may_need_copy(&self, frame: FrameId) -> bool {
        if self.store.facts.level().is_none_or(|level| !level.keeps_text) {
            return false;
        }
        let mut frames = vec![frame];
        for level in self.store.facts.levels().iter().rev() {
            let cannot_wait = |&frame: &FrameId| {
                let array = self.frame(frame).shape.array();
                self.comparison(frame) == Comparison::Repeated
                    && array.is_some_and(|id| !self.shapes.can_repeat_later(id).unwrap_or(false))
            };
            if !level.has_exact_repeat && frames.iter().any(cannot_wait) {
                return true;
            }
            frames = frames.iter().flat_map(|&frame| self.parents(self.frame(frame))).collect();
            frames.sort_unstable();
            frames.dedup();
        }
        false
    }

    /// The strings with which the thread's string may be refused, or may make its item a repeat.
    #[inline]
    pub(super) fn known_strings(&self, thread: Thread) -> History {
        if !self.compares_with_earlier() {
            return self.history_of(thread);
        }
        self.earlier_strings(matches!(thread.head, Head::Text { other: Some(_), .. }))
    }
}
