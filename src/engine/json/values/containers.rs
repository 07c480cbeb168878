//! The events of objects and arrays.

use super::history::History;
use super::{Frame, FrameId, Head, IndexRange, Shape, Store, TOP, Thread, Values};

use crate::support::work;
use crate::syntax::schema::UNBOUNDED;
use crate::syntax::schema::shapes::{ArrayId, Items, Member, Object, ObjectProgress, Written};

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
                Shape::Object(id) => {
                    self.shapes.built_object(id).map_or(0, |object| object.required)
                }
                _ => 0,
            };
            let (written, history) = (IndexRange::default(), History::EMPTY);
            let frame = Frame { shape, position: 0, count: 0, missing, written, history, parents };
            let frame = self.add_frame(frame);
            self.spawn(Head::Between, frame);
        }
        self.store.scratch = opened;
        self.at.depth += 1;
        self.advance(|_, _| None)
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
                Shape::Array(id) | Shape::AfterItem(id, _) => {
                    u64::from(count) >= values.shapes.array(id).min
                }
            };
            for index in parents.indexes().filter(|_| can_close) {
                values.finish_value(FrameId(values.store.words[index as usize]));
            }
            None
        })
    }

    /// Keeps the objects that can take another member.
    pub fn expect_key(&mut self) -> Option<()> {
        self.advance(|values, thread| {
            let mark = values.store.threads.len();
            values.spawn_keys(thread.frame, true);
            let any = values.store.threads.len() > mark;
            values.store.threads.truncate(mark);
            any.then(|| values.store.threads.push(thread))
        })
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
                let next = self.add_frame(Frame { shape: Shape::Object(next), ..frame });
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

    /// Goes on to the next item of the arrays that can take one. The item starts `gap` bytes on.
    pub fn expect_item(&mut self, gap: u32) -> Option<()> {
        self.advance(|values, Thread { frame: id, .. }| {
            let mut frame = *values.frame(id);
            let shape = frame.shape.array()?;
            if u64::from(frame.count) >= values.shapes.array(shape).max {
                return None;
            }
            let shape = match frame.shape {
                Shape::AfterItem(_, start) => values.account_for_item(shape, start)?,
                _ => shape,
            };
            let array = values.shapes.array(shape);
            if array.max == 0 {
                return None;
            }
            let start = values.store.text.len() as u32 + gap;
            let position = frame.count as usize;
            let item = match &array.items {
                Items::Positions { prefix, rest } => {
                    frame.shape = Shape::Array(shape);
                    prefix.get(position).unwrap_or(rest)
                }
                Items::Set(item) => {
                    frame.shape = Shape::AfterItem(shape, start);
                    item
                }
                Items::Residual { .. } => return values.follow_items(frame, shape, start),
            };
            let item = work::or_fail(values.shapes.resolve(item))?;
            frame.count = counted(frame.count, array.last_count(), array.max);
            let is_set = matches!(array.items, Items::Set(_));
            let unchanged =
                frame.shape == values.frame(id).shape && frame.count as usize == position;
            let id = if unchanged { id } else { values.add_frame(frame) };
            (!is_set || values.has_new_item(item, id))
                .then(|| values.spawn(Head::Value(item), id))?
        })
    }

    fn follow_items(&mut self, frame: Frame, shape: ArrayId, start: u32) -> Option<()> {
        for &(value, next) in work::or_fail(self.shapes.item_edges(shape))? {
            let shape = match self.shapes.array(next).items {
                Items::Residual { compares: true, .. } => Shape::AfterItem(next, start),
                _ => Shape::Array(next),
            };
            let next = self.add_frame(Frame { shape, ..frame });
            self.spawn(Head::Value(value), next);
        }
        Some(())
    }

    fn account_for_item(&mut self, shape: ArrayId, start: u32) -> Option<ArrayId> {
        if start < self.store.notes.unread_end {
            self.store.notes.needed_unread = true;
            return None;
        }
        self.store.notes.read_history = true;
        let item = std::str::from_utf8(&self.store.text[start as usize..]).ok()?;
        work::or_fail(self.shapes.after_item(shape, item))
    }

    /// The strings that a string value in `frame` must differ from, if it is an item of a set.
    #[inline]
    pub(super) fn set_history(&self, frame: FrameId) -> Option<History> {
        let frame = self.store.frames.get(frame.0 as usize)?;
        let Shape::AfterItem(array, _) = frame.shape else { return None };
        matches!(self.shapes.array(array).items, Items::Set(_)).then_some(frame.history)
    }

    /// Goes on in `id` after a value whose text is the lexeme, which a set remembers.
    pub(super) fn remember_item(&mut self, id: FrameId, unread: bool) -> FrameId {
        let Some(history) = self.set_history(id) else { return id };
        let mut frame = *self.frame(id);
        if let Shape::AfterItem(array, _) = frame.shape {
            frame.shape = Shape::Array(array);
        }
        frame.history = self.with_lexeme(history, unread);
        self.add_frame(frame)
    }

    /// `history` with the string or integer that has just ended.
    #[inline]
    fn with_lexeme(&mut self, history: History, unread: bool) -> History {
        if unread { History::UNREAD } else { self.store.remember(history, self.at.lexeme) }
    }
}
