//! The events of objects and arrays.

use super::history::History;
use super::{Frame, FrameId, Head, IndexRange, Shape, Stage, Store, TOP, Thread, Values};

use crate::support::work;
use crate::syntax::schema::UNBOUNDED;
use crate::syntax::schema::shapes::{
    ArrayId, Comparison, Items, Member, Object, ObjectId, ObjectProgress, Written,
};

impl Store {
    #[inline]
    pub(super) fn progress(&self, frame: FrameId) -> ObjectProgress<'_> {
        let &Frame { position, count, missing, written, .. } = &self.frames[frame.0 as usize];
        let written = Written { words: &self.words, span: written };
        ObjectProgress { position, count, missing, written }
    }
}

/// One more, unless nothing changes past `last`.
#[inline]
fn counted(count: u32, last: u64, max: u64) -> u32 {
    count + u32::from(max != UNBOUNDED || u64::from(count) < last)
}

impl<'a> Values<'a> {
    /// Whether the innermost open container is an object.
    #[inline]
    pub fn in_object(&self) -> bool {
        let frame = self.threads()[0].frame;
        frame != TOP && matches!(self.frame(frame).shape, Shape::Object(_))
    }

    #[inline]
    pub(super) fn object_of(&mut self, frame: FrameId) -> Option<&'a Object> {
        let Shape::Object(id) = self.frame(frame).shape else { return None };
        work::or_fail(self.shapes.object(id))
    }

    pub fn open(&mut self, object: bool) -> Option<()> {
        let mut opened = std::mem::take(&mut self.store.scratch);
        opened.clear();
        for &Thread { head, frame } in self.threads() {
            let Head::Value(value) = head else { continue };
            let value = self.shapes.value(value);
            if object {
                opened.extend(value.objects.iter().map(|&id| (Shape::Object(id), frame)));
            } else {
                opened.extend(value.arrays.iter().map(|&id| (Shape::Array(id), frame)));
            }
        }
        // Alternatives with the same shape share a frame, or nested unions would multiply.
        if opened.len() > 1 {
            opened.sort_unstable();
            opened.dedup();
        }
        for alike in opened.chunk_by(|a, b| a.0 == b.0) {
            let (shape, start) = (alike[0].0, self.store.words.len() as u32);
            self.store.words.extend(alike.iter().map(|&(_, parent)| parent.0));
            let parents = IndexRange { start, end: self.store.words.len() as u32 };
            let missing = match shape {
                Shape::Object(id) => self.shapes.required_keys(id),
                _ => 0,
            };
            let (written, history) = (IndexRange::default(), History::EMPTY);
            let frame = Frame { shape, position: 0, count: 0, missing, written, history, parents };
            let frame = self.add_frame(frame);
            self.spawn(Head::Between, frame);
        }
        if self.shapes.compares_items && !opened.is_empty() {
            let wants = |wanted| {
                let mut arrays = opened.iter().filter_map(|(shape, _)| shape.array());
                arrays.any(|id| self.shapes.array(id).comparison == wanted)
            };
            self.note_open(object, wants(Comparison::Distinct), wants(Comparison::Repeated));
        }
        self.store.scratch = opened;
        self.at.depth += 1;
        self.advance(|_, _| None)?;
        self.keep_differing(Stage::Opened, IndexRange::default())
    }

    pub fn close(&mut self) -> Option<()> {
        debug_assert!(self.threads().iter().all(|thread| thread.frame != TOP));
        self.at.depth -= 1;
        self.advance(|values, Thread { frame, .. }| {
            let Frame { shape, count, parents, .. } = *values.frame(frame);
            let can_close = match shape {
                Shape::Object(_) => {
                    values.object_of(frame)?.can_close(values.store.progress(frame))
                }
                Shape::Array(id) => {
                    u64::from(count) >= values.shapes.array(id).min && !values.lacks_repeat(frame)
                }
            };
            for index in parents.indexes().filter(|_| can_close) {
                values.finish_value(FrameId(values.store.words[index as usize]));
            }
            None
        })?;
        self.note_close();
        self.keep_distinct()
    }

    /// Keeps the objects that can take another member.
    pub fn expect_key(&mut self) -> Option<()> {
        self.advance(|values, thread| {
            let mark = values.store.threads.len();
            values.spawn_keys(thread.frame, true);
            let any = values.store.threads.len() > mark;
            values.store.threads.truncate(mark);
            any.then(|| values.store.threads.push(thread))
        })?;
        self.keep_differing(Stage::BeforeKey, IndexRange::default())
    }

    /// Goes on to the value of a key that has just closed.
    pub(super) fn after_key(&mut self, id: FrameId, member: Member, unread: bool) -> Option<()> {
        let object = self.object_of(id)?;
        let mut frame = *self.frame(id);
        if let Member::Other(..) = member {
            frame.history = self.with_lexeme(frame.history, unread);
        }
        if let (Some(_), Shape::Object(shape)) = (&object.residual, frame.shape) {
            for &(value, next) in work::or_fail(self.shapes.member_edges(shape, member))?.iter() {
                let next = self.with_object(frame, next);
                self.spawn(Head::Value(value), next);
            }
            return Some(());
        }
        frame.count = counted(frame.count, object.min, object.max);
        let value = match member {
            Member::Other(index, _) => {
                frame.position = object.ordered;
                &object.others[index as usize].value
            }
            Member::Named(position) => {
                let key = &object.keys[position as usize];
                frame.missing -= u32::from(key.required);
                frame.position = object.ordered.min(position + 1);
                if position >= object.ordered {
                    frame.written =
                        object.write_key(&mut self.store.words, frame.written, position);
                }
                key.value.as_ref()?
            }
        };
        let value = work::or_fail(self.shapes.resolve(value))?;
        let frame = self.add_frame(frame);
        self.spawn(Head::Value(value), frame)
    }

    /// A copy of the frame of an object with a residual, of which `rest` is what is left.
    pub(super) fn with_object(&mut self, frame: Frame, rest: ObjectId) -> FrameId {
        let missing = self.shapes.required_keys(rest);
        self.add_frame(Frame { shape: Shape::Object(rest), missing, ..frame })
    }

    /// Goes on to the next item of the arrays that can take one.
    pub fn expect_item(&mut self, after_comma: bool) -> Option<()> {
        self.advance(|values, Thread { frame: id, .. }| {
            let mut frame = *values.frame(id);
            let shape = frame.shape.array()?;
            let (array, position) = (values.shapes.array(shape), frame.count as usize);
            if u64::from(frame.count) >= array.max {
                return None;
            }
            let Items::Positions { prefix, rest } = &array.items else {
                return values.follow_items(id, shape);
            };
            let item = work::or_fail(values.shapes.resolve(prefix.get(position).unwrap_or(rest)))?;
            if array.comparison != Comparison::None && !values.shapes.value(item).is_integer {
                values.check_compared_items()?;
            }
            frame.count = counted(frame.count, array.last_count(), array.max);
            let id = if frame.count as usize == position { id } else { values.add_frame(frame) };
            values.spawn(Head::Value(item), id)
        })?;
        if after_comma {
            self.note_comma();
        }
        self.keep_differing(Stage::Value, IndexRange::default())
    }

    /// Spawns a thread for each class of items of an array with a residual.
    fn follow_items(&mut self, id: FrameId, shape: ArrayId) -> Option<()> {
        let (shapes, frame) = (self.shapes, *self.frame(id));
        let comparison = shapes.array(shape).comparison;
        if comparison != Comparison::None {
            self.check_compared_items()?;
        }
        let must_repeat_soon = comparison == Comparison::Repeated
            && !work::or_fail(shapes.can_repeat_later(shape))?
            && self.lacks_repeat(id);
        let repeating;
        let edges = if must_repeat_soon {
            (!self.store.notes.has_unread).then_some(())?;
            repeating = work::or_fail(shapes.repeating_edges(shape, &self.earlier_items()))?;
            &repeating
        } else {
            work::or_fail(shapes.item_edges(shape))?
        };
        for &(value, next) in edges {
            let shape = Shape::Array(next);
            let next =
                if shape == frame.shape { id } else { self.add_frame(Frame { shape, ..frame }) };
            self.spawn(Head::Value(value), next);
        }
        Some(())
    }

    /// The strings that a string value in `frame` must differ from, if its items must be distinct.
    #[inline]
    pub(super) fn set_history(&self, frame: FrameId) -> Option<History> {
        (self.comparison(frame) == Comparison::Distinct).then(|| self.frame(frame).history)
    }

    /// Goes on in `id` after a string, which an array of distinct items remembers.
    pub(super) fn remember_item(&mut self, id: FrameId, unread: bool) -> FrameId {
        let Some(history) = self.set_history(id) else { return id };
        let history = self.with_lexeme(history, unread);
        self.add_frame(Frame { history, ..*self.frame(id) })
    }

    /// `history` with the string that has just ended.
    #[inline]
    fn with_lexeme(&mut self, history: History, unread: bool) -> History {
        if unread { History::UNREAD } else { self.store.remember(history, self.at.lexeme) }
    }
}
