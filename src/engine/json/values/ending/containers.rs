//! The members and items that a container still needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{MadeUp, Stage, Threads, Writer};
use crate::engine::json::values::{FrameId, Head, Shape, Thread};
use crate::support::work;
use crate::syntax::schema::shapes::{
    ArrayId, Comparison, IndexRange, MOST_MEMBERS, NeededKeys, Object, ObjectId,
};

/// A guess at a member's bytes besides its name, to compare sets of keys by.
const MEMBER_BYTES: usize = 6;
/// No member is shorter than `"":0`.
const LEAST_MEMBER_BYTES: usize = 4;
/// The cost of one needed member in an estimate. It outweighs any likely value, so the writer
/// prefers a member that brings the end nearer.
const NEEDED_MEMBER: usize = 4096;
/// The cost of a member or item that leaves a residual as it was.
const NO_PROGRESS: usize = usize::MAX / 2;
/// Trying a member takes about as long as writing this many bytes.
const MEMBER_WORK: usize = 4;
/// Finding a key that is not taken, and remembering it, takes about this much more.
const NEW_KEY_WORK: usize = 16;
/// The most residuals that are visited to find the way to an array's end.
const MOST_VISITS: usize = 128;

impl Writer<'_> {
    /// Writes the rest of a container, and its closing bracket.
    pub(super) fn container(&mut self, mut frame: FrameId, mut stage: Stage) -> Option<()> {
        self.last_made_up = MadeUp::default();
        loop {
            self.avoid_repeat(frame)?;
            let bare = self.bare(frame)?;
            // After a comma some member has to come, even if none is required.
            if stage != Stage::BeforeKey || self.values.frame(bare).missing > 0 {
                frame = bare;
            }
            let count = u64::from(self.values.frame(frame).count);
            frame = match self.values.frame(frame).shape {
                Shape::Object(_) => {
                    let object = self.values.object_of(frame)?;
                    let can_close = object.can_close(self.values.store.progress(frame));
                    if can_close && stage != Stage::BeforeKey {
                        return self.close(b"}");
                    }
                    if object.min.saturating_sub(count) > (self.room() / LEAST_MEMBER_BYTES) as u64
                    {
                        return None;
                    }
                    if stage == Stage::Value {
                        self.comma()?;
                    }
                    self.new_member(frame)?
                }
                Shape::Array(id) => match self.values.shapes.array(id).min.saturating_sub(count) {
                    0 if !self.values.lacks_repeat(frame) => return self.close(b"]"),
                    missing if missing > self.room() as u64 / 2 => return None,
                    _ => self.item(frame, stage == Stage::Value)?,
                },
            };
            stage = Stage::Value;
        }
    }

    /// If the required keys are all that an object with a residual needs, a frame that has only
    /// those. Otherwise `frame` itself.
    fn bare(&mut self, id: FrameId) -> Option<FrameId> {
        let frame = *self.values.frame(id);
        let Shape::Object(object) = frame.shape else { return Some(id) };
        let bare = work::or_fail(self.values.shapes.bare_object(object))?;
        Some(bare.map_or(id, |bare| self.values.with_object(frame, bare)))
    }

    fn close(&mut self, bracket: &[u8]) -> Option<()> {
        self.values.note_close();
        self.write(bracket)
    }

    fn new_member(&mut self, frame: FrameId) -> Option<FrameId> {
        self.write(b"\"")?;
        self.values.begin_lexeme();
        let all = self.values.names_of(frame)?.all();
        let mut keys = self.needed_keys(frame, all)?;
        if keys.is_empty() {
            work::charge(NEW_KEY_WORK);
            self.values.store.consult(self.values.frame(frame).history);
            // Keys without a name are short, so trying them first cuts the other trials short.
            keys = self.spawned(|values| values.spawn_keys(frame, false));
            keys.retain(|key| matches!(key.head, Head::Text { .. }));
            keys.extend(self.allowed_keys(frame, all)?);
        }
        self.cheapest(&keys, Self::member).map(|(frame, _)| frame)
    }

    pub(super) fn member_under_way(&mut self, thread: Thread) -> Option<FrameId> {
        let mut keys = Threads::from_slice(&[thread]);
        if let Head::NamedKey { span } = thread.head {
            keys = self.needed_keys(thread.frame, span)?;
            if keys.is_empty() {
                keys = self.allowed_keys(thread.frame, span)?;
            }
        }
        self.cheapest(&keys, Self::member).map(|(frame, _)| frame)
    }

    fn allowed_keys(&mut self, frame: FrameId, span: IndexRange) -> Option<Threads> {
        let allowed =
            self.values.object_of(frame)?.allowed(self.values.store.progress(frame), span);
        Some(allowed.map(|rank| named(rank, frame)).collect())
    }

    /// The keys of `span` that can come next and that bring the object nearer to its end.
    fn needed_keys(&mut self, frame: FrameId, span: IndexRange) -> Option<Threads> {
        let (object, shape) = (self.values.object_of(frame)?, self.values.frame(frame).shape);
        let needs = match shape {
            Shape::Object(id) if object.residual.is_some() => Some(self.needs(id, object)?),
            _ => None,
        };
        let progress = self.values.store.progress(frame);
        let is_next = |&position: &u32| {
            span.indexes().contains(&object.keys[position as usize].rank)
                && object.allows_key(progress, position)
        };
        let later =
            progress.position..if progress.missing > 0 { object.keys.len() as u32 } else { 0 };
        let is_required = |&position: &u32| object.keys[position as usize].required;
        // A wide object skips its written keys in blocks, and a scan from the start would not.
        let required = if object.wide.is_some() && progress.missing > 0 {
            let allowed = object.allowed(progress, span);
            allowed.map(|rank| object.positions[rank as usize]).find(is_required)
        } else {
            later.filter(is_required).find(is_next)
        };
        let firsts = needs.iter().flat_map(|needs| &needs.key_sets).filter_map(|set| {
            let turns = set.iter().position(|&at| at < object.ordered).map_or(set.len(), |_| 1);
            set[..turns].iter().copied().find(is_next)
        });
        Some(firsts.chain(required).map(|at| named(object.keys[at as usize].rank, frame)).collect())
    }

    fn needs(&mut self, id: ObjectId, object: &Object) -> Option<Arc<NeededKeys>> {
        let known = self.endings.needs.read().get(&id).cloned();
        known.or_else(|| {
            let needs = work::or_fail(self.values.shapes.needs(object))?;
            Some(self.endings.needs.write().entry(id).or_insert(needs.into()).clone())
        })
    }

    /// Writes the rest of a key and its value. Gives the frame after them, and a guess at what a
    /// residual then still needs.
    fn member(&mut self, key: Thread) -> Option<(FrameId, usize)> {
        work::charge(MEMBER_WORK);
        self.end_string(key)?;
        let classes = self.spawned(|values| values.finish_key(key, false));
        self.values.note_key(false);
        self.colon()?;
        self.cheapest(&classes, |writer, Thread { head, frame }| {
            let Head::Value(value) = head else { return None };
            Some((writer.value(value, frame)?, writer.members_to_come(key.frame, frame)?))
        })
    }

    /// An estimate of the bytes that an object with a residual still needs, after a member has led
    /// from `before` to `frame`.
    fn members_to_come(&mut self, before: FrameId, frame: FrameId) -> Option<usize> {
        if self.values.object_of(before)?.residual.is_none() {
            return Some(0);
        }
        let is_unchanged = self.values.frame(frame).shape == self.values.frame(before).shape;
        let frame = self.bare(frame)?;
        let (object, shape) = (self.values.object_of(frame)?, self.values.frame(frame).shape);
        let Shape::Object(id) = shape else { return None };
        if object.can_close(self.values.store.progress(frame)) {
            return Some(0);
        }
        if is_unchanged {
            return Some(NO_PROGRESS);
        }
        if self.looks_ahead {
            let (mark, start) = (self.checkpoint(), self.text.len());
            self.looks_ahead = false;
            let rest = self.container(frame, Stage::Value).map(|()| self.text.len() - start);
            self.looks_ahead = true;
            self.restore(mark);
            return rest;
        }
        let names = self.values.shapes.literals(object.names);
        let bytes = |&at: &u32| names.get(object.keys[at as usize].rank).len() + MEMBER_BYTES;
        if object.residual.is_none() {
            let required = (0..).zip(&object.keys).filter(|(_, key)| key.required);
            let members = object.min.max(object.required.into()).min(MOST_MEMBERS as u64) as usize;
            return Some(
                members * NEEDED_MEMBER + required.map(|(at, _)| bytes(&at)).sum::<usize>(),
            );
        }
        let needs = self.needs(id, object)?;
        let names_bytes =
            needs.key_sets.iter().map(|set| set.iter().map(bytes).sum::<usize>()).min()?;
        Some(needs.members * NEEDED_MEMBER + names_bytes)
    }

    fn item(&mut self, frame: FrameId, after_another: bool) -> Option<FrameId> {
        if self.values.comparison(frame) != Comparison::None {
            self.values.consult_items();
        }
        self.values.follow_only(Thread { head: Head::Between, frame });
        self.values.unchecked(|values| values.expect_item(after_another))?;
        let classes = Threads::from_slice(self.values.threads());
        if after_another {
            self.comma()?;
        }
        let before = (self.array_of(frame)?, self.values.lacks_repeat(frame));
        let written = self.cheapest(&classes, |writer, class| {
            let start = writer.text.len();
            let after = match writer.values.is_item_in_doubt() {
                true => {
                    writer.distinct_item(class, Stage::Value, writer.values.store.facts.depth())?
                }
                false => writer.part_under_way(class, Stage::Value)?,
            };
            let (rest, lacks_repeat) = (writer.array_of(after)?, writer.values.lacks_repeat(after));
            let again = if lacks_repeat { writer.text.len() - start + 1 } else { 0 };
            match classes.len() {
                1 => Some((after, 0)),
                _ if (rest, lacks_repeat) == before => Some((after, NO_PROGRESS)),
                _ => Some((after, writer.items_to_come(rest)? + again)),
            }
        });
        written.map(|(frame, _)| frame)
    }

    fn array_of(&self, frame: FrameId) -> Option<ArrayId> {
        self.values.frame(frame).shape.array()
    }

    /// The fewest bytes of items that satisfy a residual, as if items could repeat.
    fn items_to_come(&mut self, start: ArrayId) -> Option<usize> {
        let shapes = self.values.shapes;
        let (mut pending, mut seen) =
            (BinaryHeap::from([Reverse((0, start))]), FxHashSet::default());
        while let Some(Reverse((bytes, id))) = pending.pop() {
            if shapes.array(id).min == 0 || seen.len() == MOST_VISITS {
                return Some(bytes);
            }
            if !seen.insert(id) {
                continue;
            }
            work::spend(MEMBER_WORK).ok()?;
            for &(value, next) in work::or_fail(shapes.item_edges(id))? {
                let item = self.shortest(value, self.room().saturating_sub(bytes));
                pending.extend(item.map(|item| Reverse((bytes + item.len() + 1, next))));
            }
        }
        None
    }
}

fn named(rank: u32, frame: FrameId) -> Thread {
    Thread { head: Head::NamedKey { span: IndexRange { start: rank, end: rank + 1 } }, frame }
}
