//! Items that must differ from the earlier items of their array.
//!
//! The writer first finishes an item as it would any value. Only if that repeats an item does it
//! take a *detour*: the machine's [`Search`] writes up to a point at which the item is sure to
//! differ, and the writer goes on from there. After `[{"a":""},{` it tries `"a":""}`, and then
//! writes `"a":"a"` and `}`.

use super::Writer;
use crate::engine::json::values::unique::{Output, Search};
use crate::engine::json::values::{FrameId, Stage, Thread, range};
use crate::support::work;
use crate::syntax::schema::shapes::ValueId;

/// Finding that one number is taken takes about as long as writing this many bytes.
const NUMBER_WORK: usize = 2;

impl Writer<'_> {
    /// Finishes the item under way in the compared array at `depth`, and gives the frame after it.
    pub(super) fn distinct_item(
        &mut self,
        thread: Thread,
        stage: Stage,
        depth: u32,
    ) -> Option<FrameId> {
        let (start, had_collided) = (self.checkpoint(), std::mem::take(&mut self.has_collided));
        let usual = self.rest_of_item(thread, stage, depth);
        if !std::mem::replace(&mut self.has_collided, had_collided) || usual.is_some() {
            return usual;
        }
        self.restore(start);
        // A detour opens containers, so that one range of words can hold different parents in turn.
        self.parents.clear();
        let length = self.text.len();
        let output = Output {
            text: &mut self.text,
            limit: self.limit,
            separators: &self.endings.separators,
        };
        let (thread, stage) = Search::write(&mut self.values, thread, stage, depth, output)?;
        work::charge(self.text.len() - length);
        let frame = self.rest_of_item(thread, stage, depth);
        self.parents.clear();
        frame
    }

    fn rest_of_item(&mut self, thread: Thread, stage: Stage, depth: u32) -> Option<FrameId> {
        // The containers inside the item start lists of their own.
        let last_made_up = self.last_made_up;
        let mut frame = self.part_under_way(thread, stage)?;
        while self.values.store.facts.depth() > depth {
            self.container(frame, Stage::Value)?;
            (frame, self.last_made_up) = (self.parent(frame)?, last_made_up);
        }
        self.avoid_repeat(frame).map(|()| frame)
    }

    /// Fails if the array of `frame` has an item twice that it must not.
    pub(super) fn avoid_repeat(&mut self, frame: FrameId) -> Option<()> {
        let is_repeat = self.values.has_forbidden_repeat(frame);
        self.has_collided |= is_repeat;
        (!is_repeat).then_some(())
    }

    /// Writes a string or a number that the array of `frame` does not have, if that is the type of
    /// the value's `shortest` text and one is left. The inner result is the frame after it.
    pub(super) fn unused_scalar(
        &mut self,
        id: ValueId,
        shortest: &[u8],
        frame: FrameId,
    ) -> Option<Option<FrameId>> {
        self.values.begin_lexeme();
        if !shortest.starts_with(b"\"") {
            shortest.last().filter(|last| last.is_ascii_digit())?;
            return self.unused_number(id).map(|written| written.map(|()| frame));
        }
        self.values.store.consult(self.values.frame(frame).history);
        let strings = self.spawned(|values| values.spawn_strings(id, frame));
        self.has_collided |= strings.is_empty();
        let written = self.write(b"\"").and_then(|()| {
            self.cheapest(&strings, |writer, thread| Some((writer.end_string(thread)?, 0)))
        });
        Some(written.map(|_| self.after_string(frame)))
    }

    fn unused_number(&mut self, id: ValueId) -> Option<Option<()>> {
        let (shapes, values) = (self.values.shapes, &self.values);
        let unused = shapes.value(id).numbers.iter().filter_map(|&id| {
            let last = self.last_made_up.number.filter(|&(set, _)| set == id);
            let last = last.map(|(_, text)| &values.store.decoded[range(text)]);
            let numbers = shapes.number(id);
            let mut word = numbers.next_spelling(b"", last)?;
            while values.has_item(&word) {
                work::charge(NUMBER_WORK);
                word = numbers.next_spelling(b"", Some(&word))?;
            }
            Some((id, word))
        });
        let (id, word) = unused.min_by_key(|(_, word)| word.len())?;
        let written = self.write_word(&word);
        self.last_made_up.number = Some((id, self.values.at.lexeme));
        Some(written)
    }
}
