//! Writes short JSON texts that finish a value, for a request with a token budget.
//!
//! The [`Writer`] finishes what is under way with the machine's own events, one thread at a time,
//! and then closes each open container with only the members and items that it requires. No thread
//! is a dead end, so each choice is only about length. After `{"a":[tr`, in an object that also
//! requires an integer `b`, it writes `ue],"b":0}`.
//!
//! The shortest text of a whole value is searched for once, under a limit on its length that
//! doubles, so that the search ends in a recursive schema. Another alternative replaces that text
//! if it takes fewer tokens. The text then never changes, which the upper bounds rely on.

mod bound;
mod class;
mod containers;
mod distinct;
mod distinct_bounds;
mod lexeme;
mod scalars;
mod screening;
mod shape_bounds;
mod sizer;

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{FrameId, Head, IndexRange, Position, Store, TOP, Thread, Values};
use crate::engine::completion::Completion;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::shapes::{Items, NeededKeys, NumberId, ObjectId, TextId, ValueId};
use crate::vocab::Vocabulary;
pub(super) use scalars::escaped;
pub(crate) use screening::Screened;
use shape_bounds::{ShapeBound, ShapeRef};
pub(crate) use sizer::{Markers, TextSizer};

type Threads = SmallVec<[Thread; 4]>;

/// What is known of a schema's short texts, shared by its matchers.
pub(crate) struct Endings {
    /// A comma and a colon, each with the whitespace that must follow it.
    separators: [Box<[u8]>; 2],
    nesting: usize,
    /// Absent if the output does not spell the texts as JSON does.
    vocabulary: Option<Vocabulary>,
    texts: RwLock<FxHashMap<ValueId, Shortest>>,
    needs: RwLock<FxHashMap<ObjectId, Arc<NeededKeys>>>,
    bounds: RwLock<FxHashMap<ShapeRef, ShapeBound>>,
    sizer: OnceLock<Option<TextSizer>>,
}

#[derive(Clone)]
enum Shortest {
    Text(Arc<[u8]>),
    LongerThan(usize),
}

impl Endings {
    pub fn new(gaps: &[Box<[u8]>; 2], nesting: usize, vocabulary: Option<&Vocabulary>) -> Self {
        Endings {
            separators: [[b",", &*gaps[0]].concat().into(), [b":", &*gaps[1]].concat().into()],
            nesting,
            vocabulary: vocabulary.cloned(),
            texts: RwLock::default(),
            needs: RwLock::default(),
            bounds: RwLock::default(),
            sizer: OnceLock::new(),
        }
    }

    /// The tokens of a value between two keys, where its ends can share tokens with theirs.
    fn tokens_as_member(&self, value: &[u8]) -> Option<usize> {
        let [comma, colon] = &self.separators;
        let (text, mut tokens) = ([&b"\""[..], colon, value, comma, b"\""].concat(), Vec::new());
        (self.vocabulary.as_ref()?.spell(&text, &mut tokens) == text.len()).then_some(tokens.len())
    }

    pub fn memory_bytes(&self) -> usize {
        /// A typical text or list of needs, with its entry.
        const ENTRY: usize = 128;
        let entries = self.texts.read().len() + self.needs.read().len();
        entries * ENTRY + crate::support::memory::of_map(&self.bounds.read())
    }
}

/// Which punctuation has been written. The threads do not record that.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Stage {
    /// After an opening bracket.
    Opened,
    /// After an object's comma.
    BeforeKey,
    InKey,
    BeforeColon,
    /// Before, in or after a value.
    Value,
}

impl Values<'_> {
    /// Appends a short text that finishes the top-level value.
    pub fn complete(self, endings: &Endings, stage: Stage, out: &mut Completion) -> Option<()> {
        self.store.notes.read_history = false;
        let anchors = out.is_anchored.then(|| self.anchors()).filter(|all| !all.is_empty());
        let threads = anchors.unwrap_or_else(|| self.threads().into());
        let levels_left = endings.nesting.saturating_sub(self.at.depth as usize);
        let mut writer = Writer::new(self, endings, out.most_bytes.checked_sub(out.text.len())?);
        let done =
            writer.cheapest(&threads, |writer, thread| Some((writer.finish(thread, stage)?, 0)));
        out.is_particular |= writer.values.store.notes.read_history;
        let brackets = || writer.text.iter().filter(|byte| b"[{".contains(byte)).count();
        out.is_certain = writer.text.len() <= levels_left || brackets() <= levels_left;
        out.text.append(&mut writer.text);
        done.map(|((), _)| ())
    }
}

/// Writes text and steps the machine along. Each method fails if the text would pass `limit`.
struct Writer<'a> {
    values: Values<'a>,
    endings: &'a Endings,
    text: Vec<u8>,
    limit: usize,
    /// How many searches for a shortest text enclose this one.
    depth: usize,
    /// Whether a choice of member under a residual is judged by writing the rest of the object.
    /// That is unset during such a trial, where choices are judged by an estimate.
    looks_ahead: bool,
    /// The cheapest of each list of parents, by where the list starts.
    parents: FxHashMap<u32, FrameId>,
    last_made_up: MadeUp,
    /// Whether a trial has failed because it repeated an item.
    has_collided: bool,
    /// The shortest texts of the values for which a search for fewer tokens is under way.
    provisional: Vec<(ValueId, Arc<[u8]>)>,
}

/// The last string and the last number that were made up for the current container. Those before
/// them are taken, so the next search starts there.
#[derive(Clone, Copy, Default)]
struct MadeUp {
    /// Its language, and its number in the list of short strings.
    string: Option<(TextId, usize)>,
    /// Its set, and its range of the store's decoded text.
    number: Option<(NumberId, IndexRange)>,
}

/// A writer's position, the length of its text and its `last_made_up`, for undoing a trial.
#[derive(Clone, Copy)]
struct Checkpoint(Position, usize, MadeUp);

impl<'a> Writer<'a> {
    fn new(values: Values<'a>, endings: &'a Endings, limit: usize) -> Self {
        Writer {
            values,
            endings,
            text: Vec::new(),
            limit,
            depth: 0,
            looks_ahead: true,
            parents: FxHashMap::default(),
            last_made_up: MadeUp::default(),
            has_collided: false,
            provisional: Vec::new(),
        }
    }

    fn room(&self) -> usize {
        self.limit.saturating_sub(self.text.len())
    }

    fn write(&mut self, bytes: &[u8]) -> Option<()> {
        work::spend(bytes.len()).ok()?;
        (bytes.len() <= self.room()).then(|| self.text.extend_from_slice(bytes))
    }

    fn comma(&mut self) -> Option<()> {
        self.write(&self.endings.separators[0])
    }

    fn colon(&mut self) -> Option<()> {
        self.write(&self.endings.separators[1])
    }

    fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.values.suspend(), self.text.len(), self.last_made_up)
    }

    fn restore(&mut self, Checkpoint(at, length, last_made_up): Checkpoint) {
        self.last_made_up = last_made_up;
        self.values.at = Values::resume(self.values.shapes, self.values.store, at).at;
        self.text.truncate(length);
    }

    /// The threads that `event` spawns.
    fn spawned<T>(&mut self, event: impl FnOnce(&mut Values<'a>) -> T) -> Threads {
        let start = self.values.store.threads.len();
        event(&mut self.values);
        self.values.store.threads.drain(start..).collect()
    }

    /// Tries `write` on each option, undoes it, and gives the cheapest. The cost is the bytes
    /// written, plus those that `write` expects to follow.
    fn best<O: Copy, T>(
        &mut self,
        options: &[O],
        write: impl Fn(&mut Self, O) -> Option<(T, usize)>,
    ) -> Option<O> {
        if let &[only] = options {
            return Some(only);
        }
        let (mark, limit, mut best) = (self.checkpoint(), self.limit, None);
        for &option in options {
            let cost = write(self, option).map(|(_, later)| self.text.len().saturating_add(later));
            if let Some(cost) = cost.filter(|&cost| best.is_none_or(|(_, least)| cost < least)) {
                best = Some((option, cost));
                self.limit = limit.min(cost.saturating_sub(1));
            }
            self.restore(mark);
        }
        self.limit = limit;
        best.map(|(option, _)| option)
    }

    /// Writes the [`best`](Self::best) option.
    fn cheapest<O: Copy, T>(
        &mut self,
        options: &[O],
        write: impl Fn(&mut Self, O) -> Option<(T, usize)>,
    ) -> Option<(T, usize)> {
        let best = self.best(options, &write)?;
        write(self, best)
    }

    fn finish(&mut self, thread: Thread, stage: Stage) -> Option<()> {
        if stage == Stage::BeforeColon {
            self.colon()?;
        }
        let frame = match self.values.outermost_doubt() {
            Some(depth) => self.distinct_item(thread, stage, depth)?,
            None => self.part_under_way(thread, stage)?,
        };
        self.close_all(frame)
    }

    /// Finishes the scalar, the member or the newly opened container that the thread is in, and
    /// gives the frame that goes on after it.
    fn part_under_way(&mut self, thread: Thread, stage: Stage) -> Option<FrameId> {
        Some(match thread.head {
            Head::Between if stage != Stage::Value => {
                self.container(thread.frame, stage)?;
                self.parent(thread.frame)?
            }
            Head::Between => thread.frame,
            Head::Value(value) => self.value(value, thread.frame)?,
            Head::Keyword(_) | Head::Numeral { .. } | Head::Number(_) => self.end_word(thread)?,
            _ if stage == Stage::InKey => self.member_under_way(thread)?,
            Head::Text { .. } if !self.values.may_need_copy(thread.frame) => {
                self.end_string(thread)?;
                self.values.note_first_string();
                self.values.remember_item(thread.frame, false)
            }
            _ => self.end_string(thread).map(|()| self.after_string(thread.frame))?,
        })
    }

    fn after_string(&mut self, frame: FrameId) -> FrameId {
        self.values.note_string(false);
        self.values.remember_item(frame, false)
    }

    /// Finishes every open container, from just after a value in `frame`.
    fn close_all(&mut self, mut frame: FrameId) -> Option<()> {
        while frame != TOP {
            self.container(frame, Stage::Value)?;
            frame = self.parent(frame)?;
        }
        Some(())
    }

    /// Of the frames that can go on after `frame` closes, the one with the shortest completion.
    fn parent(&mut self, frame: FrameId) -> Option<FrameId> {
        let span = self.values.frame(frame).parents;
        let parents: SmallVec<[_; 4]> = self.values.parents(self.values.frame(frame)).collect();
        if parents.len() == 1 {
            return parents.first().copied();
        }
        self.parents.get(&span.start).copied().or_else(|| {
            let best =
                deeper(|| self.best(&parents, |writer, up| Some((writer.close_all(up)?, 0))));
            Some(*self.parents.entry(span.start).or_insert(best.unwrap_or(*parents.first()?)))
        })
    }

    /// Writes a whole value, and gives the frame that goes on after it.
    fn value(&mut self, id: ValueId, frame: FrameId) -> Option<FrameId> {
        let text = self.shortest(id, self.room())?;
        if self.values.set_history(frame).is_some()
            && let Some(written) = self.unused_scalar(id, &text, frame)
        {
            return written;
        }
        self.write(&text)?;
        self.values.note_json(&text).map(|()| frame)
    }

    /// The text that every completion uses for this value, if it has at most `limit` bytes.
    fn shortest(&mut self, id: ValueId, limit: usize) -> Option<Arc<[u8]>> {
        loop {
            let provisional = self.provisional.iter().find(|(known, _)| *known == id);
            let known = provisional.map(|(_, text)| Shortest::Text(text.clone()));
            let known = known.or_else(|| self.endings.texts.read().get(&id).cloned());
            let tried = match known.unwrap_or(Shortest::LongerThan(0)) {
                Shortest::Text(text) => return Some(text).filter(|text| text.len() <= limit),
                Shortest::LongerThan(tried) => tried,
            };
            if tried >= limit || self.depth > self.endings.nesting {
                return None;
            }
            let cap = (2 * tried).max(64).min(limit);
            // The text is kept for all requests, so no cap on planning may cut it short.
            let found = work::search(&self.values.shapes.limits, || {
                deeper(|| {
                    let text = self.fewest_bytes(id, cap)?;
                    Some(self.fewer_tokens(id, &text).unwrap_or(text))
                })
            });
            if work::has_failed() || work::is_cancelled() {
                return None;
            }
            // The first text that is found stays, so that every request sees the same one.
            let mut texts = self.endings.texts.write();
            let known = texts.entry(id).or_insert(Shortest::LongerThan(0));
            if let Shortest::LongerThan(tried) = *known {
                *known = found.map_or(Shortest::LongerThan(cap.max(tried)), |text| {
                    Shortest::Text(text.into())
                });
            }
        }
    }

    fn fewest_bytes(&mut self, id: ValueId, limit: usize) -> Option<Vec<u8>> {
        let mut best = None;
        self.search(id, limit, |text| best.insert(text.to_vec()).len() - 1);
        best
    }

    /// The text of another alternative, up to about twice as long as `shortest`, that has fewer tokens.
    fn fewer_tokens(&mut self, id: ValueId, shortest: &[u8]) -> Option<Vec<u8>> {
        let (shapes, endings) = (self.values.shapes, self.endings);
        let value = shapes.value(id);
        let has_word =
            value.keywords.is_some() || value.numerals.is_some() || !value.numbers.is_empty();
        let alternatives = usize::from(has_word)
            + usize::from(value.constants.is_some())
            + value.texts.len()
            + value.arrays.len()
            + value.objects.len();
        // The bound of a value with a residual counts on its text having the fewest bytes.
        let is_table = |&id| shapes.table_object(id).is_some();
        let is_residual = |&id| matches!(shapes.array(id).items, Items::Residual { .. });
        if alternatives < 2
            || !value.objects.iter().all(is_table)
            || value.arrays.iter().any(is_residual)
        {
            return None;
        }
        let (mut fewest, mut best) = (endings.tokens_as_member(shortest)?, None);
        let limit = 2 * shortest.len() + 2;
        self.provisional.push((id, shortest.into()));
        // An alternative that passes a limit is no error until a step needs it.
        work::look_ahead(|| {
            self.search(id, limit, |text| {
                let tokens = endings.tokens_as_member(text).unwrap_or(usize::MAX);
                if tokens < fewest {
                    (fewest, best) = (tokens, Some(text.to_vec()));
                }
                limit
            })
        });
        self.provisional.pop();
        best
    }

    /// Tries each alternative of a value in a machine of its own. `visit` gets each text that is
    /// within the limit, and gives the next limit.
    fn search(&mut self, id: ValueId, limit: usize, mut visit: impl FnMut(&[u8]) -> usize) {
        let (shapes, mut store) = (self.values.shapes, Store::default());
        let values = Values::start(shapes, &mut store);
        values.store.threads[0].head = Head::Value(id);
        let (depth, provisional) = (self.depth + 1, self.provisional.clone());
        let mut writer = Writer { depth, provisional, ..Writer::new(values, self.endings, limit) };
        let start = writer.checkpoint();
        if writer.word(id).is_some() {
            writer.limit = visit(&writer.text);
        }
        let first_bytes = shapes.value(id).first_bytes;
        for first in *b"\"[{" {
            writer.restore(start);
            let begun = first_bytes.contains(first).then(|| match first {
                b'"' => writer.values.begin_string(),
                _ => writer.values.open(first == b'{'),
            });
            if begun.flatten().and_then(|()| writer.write(&[first])).is_none() {
                continue;
            }
            let opened = writer.checkpoint();
            for thread in Threads::from_slice(writer.values.threads()) {
                let written = match first {
                    b'"' => writer.end_string(thread),
                    _ => writer.container(thread.frame, Stage::Opened),
                };
                if written.is_some() {
                    writer.limit = visit(&writer.text);
                }
                writer.restore(opened);
            }
        }
    }
}
