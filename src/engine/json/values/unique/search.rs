//! The search for a way on in which an item differs from all earlier ones.
//!
//! It is a depth-first search over the machine's own events, and it ends at the first new fact.
//! The rest can then be anything, and no thread is a dead end. At each value it tries a scalar that
//! has not stood there before, and only then those that have.
//!
//! # Why it is short
//!
//! It writes each value in one spelling, with unordered keys in one order. So each path that fails
//! is a different earlier item, and one that the item under way could still equal.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::automata::regular::avoid_forbidden;
use crate::engine::json::values::ending::escaped;
use crate::engine::json::values::words::keyword;
use crate::engine::json::values::{
    Chars, Frame, FrameId, Head, IndexRange, Shape, Stage, Thread, Values, range,
};
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::schema::shapes::{NumberId, ValueId};

/// The work of one event, and of looking up one number.
const EVENT_WORK: usize = 12;
/// Until a place may have had this many values, a new one is looked for among the shortest.
const FEW_FACTS: usize = 64;

/// Where the search has ended.
type Found = Option<(Thread, Stage)>;
type Threads = SmallVec<[Thread; 4]>;

/// The text of a search, for a completion.
pub(in crate::engine::json::values) struct Output<'s> {
    pub text: &'s mut Vec<u8>,
    pub limit: usize,
    /// A comma and a colon, each with the whitespace that must follow it.
    pub separators: &'s [Box<[u8]>; 2],
}

/// The last unordered key that the search has chosen in an object. Later ones must come after it.
#[derive(Clone, Copy)]
enum LastKey {
    /// By its position.
    Named(u32),
    /// A range of the store's decoded text.
    Other(IndexRange),
}

/// Which scalars are tried.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Pass {
    New,
    Known,
}

pub(in crate::engine::json::values) struct Search<'s, 'a> {
    values: &'s mut Values<'a>,
    /// The items of the arrays at this depth and below have to differ.
    depth: u32,
    /// Absent if the question is only whether there is a way.
    output: Option<Output<'s>>,
    /// Each with the id of its object's level.
    last_keys: Vec<(u32, LastKey)>,
    /// Set once the text has passed its limit. Trying all shorter ways instead would have no end.
    is_too_long: bool,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Whether there is a way. It leaves the machine as it was.
    pub fn succeeds(
        values: &mut Values,
        thread: Thread,
        stage: Stage,
        next: Option<Chars>,
    ) -> bool {
        let mark = values.mark();
        let found = Search::run(values, 1, None, |search| match next {
            Some(_) => search
                .text(thread, Pass::New, next)
                .or_else(|| search.text(thread, Pass::Known, next)),
            None => search.go_on(thread, stage),
        });
        values.rewind(mark);
        found.is_some()
    }

    /// Writes a way up to where the items at `depth` and below are sure to differ, and leaves the
    /// machine there.
    pub fn write(
        values: &mut Values,
        thread: Thread,
        stage: Stage,
        depth: u32,
        output: Output,
    ) -> Found {
        values.consult_items();
        Search::run(values, depth, Some(output), |search| search.go_on(thread, stage))
    }

    fn run(
        values: &mut Values,
        depth: u32,
        output: Option<Output>,
        start: impl FnOnce(&mut Search) -> Found,
    ) -> Found {
        let (found, spent) = work::expansion(&values.shapes.limits, || {
            let before = work::left();
            let found = values.unchecked(|values| {
                let output = output.map(|Output { text, limit, separators }| Output {
                    text,
                    limit,
                    separators,
                });
                start(&mut Search {
                    values,
                    depth,
                    output,
                    last_keys: Vec::new(),
                    is_too_long: false,
                })
            });
            (found, before - work::left())
        });
        // Unlike an expansion, a search is done again on every visit, so it also counts in a budget's
        // work on plans, whose units are larger.
        work::charge(spent as usize / 4);
        found
    }

    fn put(&mut self, bytes: &[u8]) -> Option<()> {
        let Some(Output { text, limit, .. }) = &mut self.output else { return Some(()) };
        text.extend_from_slice(bytes);
        self.is_too_long |= text.len() > *limit;
        (!self.is_too_long).then_some(())
    }

    /// Fails if the search is not to go on.
    fn spend(&self, units: usize) -> Option<()> {
        (!self.is_too_long).then(|| work::or_fail(work::spend(units)))?
    }

    fn put_separator(&mut self, index: usize) -> Option<()> {
        let Some(Output { separators, .. }) = self.output else { return Some(()) };
        self.put(&separators[index])
    }

    /// Runs `choice`, and undoes it if it finds nothing.
    fn attempt(&mut self, choice: impl FnOnce(&mut Self) -> Found) -> Found {
        self.spend(EVENT_WORK)?;
        let (mark, keys) = (self.values.mark(), self.last_keys.len());
        let length = self.output.as_ref().map_or(0, |output| output.text.len());
        let found = deeper(|| choice(self));
        if found.is_none() {
            self.values.rewind(mark);
            self.last_keys.truncate(keys);
            if let Some(output) = &mut self.output {
                output.text.truncate(length);
            }
        }
        found
    }

    /// The threads that `event` leads to from `thread` alone.
    fn after(
        &mut self,
        thread: Thread,
        event: impl FnOnce(&mut Values<'a>) -> Option<()>,
    ) -> Option<Threads> {
        self.values.follow_only(thread);
        event(self.values)?;
        Some(Threads::from_slice(self.values.threads()))
    }

    fn go_on_with_any(&mut self, threads: Threads, stage: Stage) -> Found {
        threads.into_iter().find_map(|thread| self.go_on(thread, stage))
    }

    fn is_done(&self, thread: Thread) -> bool {
        self.values.store.facts.doubt().depth < self.depth
            || (self.output.is_none() && self.values.has_plenty_ahead(thread))
    }

    fn go_on(&mut self, thread: Thread, stage: Stage) -> Found {
        if self.is_done(thread) {
            return Some((thread, stage));
        }
        match thread.head {
            Head::Between => self.attempt(|search| search.container(thread.frame, stage)),
            Head::Value(id) => self.value(id, thread.frame),
            _ => self.scalar(thread, Pass::New).or_else(|| self.scalar(thread, Pass::Known)),
        }
    }

    fn value(&mut self, id: ValueId, frame: FrameId) -> Found {
        let (shapes, before) = (self.values.shapes, Thread { head: Head::Value(id), frame });
        let value = shapes.value(id);
        let numbers = value.numbers.iter().map(|&number| Head::Number(number));
        let numerals =
            value.numerals.map(|list| Head::Numeral { list, span: shapes.literals(list).all() });
        let is_allowed =
            |&first: &u8| keyword(first).is_some() && value.first_bytes.contains(first);
        let keywords = (*b"ntf").into_iter().filter(is_allowed).map(Head::Keyword);
        let words: SmallVec<[Head; 8]> = numbers.chain(numerals).chain(keywords).collect();
        let scalars = |search: &mut Self, pass| {
            let word = search.attempt(|search| {
                search.values.begin_lexeme();
                words.iter().find_map(|&head| search.scalar(Thread { head, frame }, pass))
            });
            word.or_else(|| {
                value.first_bytes.contains(b'"').then_some(())?;
                search.attempt(|search| {
                    let strings = search.after(before, Values::begin_string)?;
                    search.put(b"\"")?;
                    strings.into_iter().find_map(|thread| match search.is_done(thread) {
                        true => Some((thread, Stage::Value)),
                        false => search.scalar(thread, pass),
                    })
                })
            })
        };
        let found = scalars(self, Pass::New).or_else(|| scalars(self, Pass::Known));
        found.or_else(|| {
            (*b"[{").into_iter().filter(|&first| value.first_bytes.contains(first)).find_map(
                |first| {
                    self.attempt(|search| {
                        let opened = search.after(before, |values| values.open(first == b'{'))?;
                        search.put(&[first])?;
                        search.go_on_with_any(opened, Stage::Opened)
                    })
                },
            )
        })
    }

    /// Finishes the scalar or key under way. A list of constants is short, and is tried whole.
    fn scalar(&mut self, thread: Thread, pass: Pass) -> Found {
        let (shapes, frame, length) = (self.values.shapes, thread.frame, self.values.lexeme_len());
        match thread.head {
            Head::Text { .. } => self.text(thread, pass, None),
            Head::Number(id) if pass == Pass::New => self.new_number(id, frame),
            Head::Number(id) => self.any_number(id, frame),
            _ if pass == Pass::New => None,
            Head::Keyword(first) => self.end_word(frame, &keyword(first)?.1[length..]),
            Head::Numeral { list, span } => span.indexes().find_map(|index| {
                self.end_word(frame, &shapes.literals(list).get(index)[length..])
            }),
            Head::Constant { list, span } => span.indexes().find_map(|index| {
                self.end_string(thread, &shapes.literals(list).get(index)[length..])
            }),
            Head::NamedKey { span } => {
                let object = self.values.object_of(frame)?;
                let ranks: Vec<u32> =
                    object.allowed(self.values.store.progress(frame), span).collect();
                ranks.into_iter().find_map(|rank| self.end_named_key(frame, rank))
            }
            Head::Between | Head::Value(_) => None,
        }
    }

    fn new_number(&mut self, id: NumberId, frame: FrameId) -> Found {
        let (numbers, prefix) = (self.values.shapes.number(id), self.values.lexeme().to_vec());
        let facts = self.values.store.facts.count();
        // Outputs take the short numbers first, so a long one is the best guess.
        let guess = match self.output {
            None => Some(numbers.long_spelling(&prefix)),
            Some(_) if prefix.is_empty() && facts > FEW_FACTS => {
                Some(facts.to_string().into_bytes())
            }
            Some(_) => None,
        };
        let mut word =
            guess.filter(|guess| numbers.allows(guess) && self.values.is_new_word(guess));
        if word.is_none() && self.output.is_some() {
            word = numbers.next_spelling(&prefix, None);
            while let Some(known) = word.as_ref().filter(|word| !self.values.is_new_word(word)) {
                self.spend(EVENT_WORK)?;
                word = numbers.next_spelling(&prefix, Some(known));
            }
        }
        self.end_word(frame, &word?[prefix.len()..])
    }

    fn any_number(&mut self, id: NumberId, frame: FrameId) -> Found {
        let (numbers, prefix) = (self.values.shapes.number(id), self.values.lexeme().to_vec());
        let (mut word, mut tried) = (numbers.next_spelling(&prefix, None)?, FxHashSet::default());
        let is_item = self.values.is_item_in_doubt() && self.values.set_history(frame).is_some();
        loop {
            self.spend(EVENT_WORK)?;
            let is_ruled_out = match is_item {
                true => self.values.has_item(&word),
                false => !tried.insert(self.values.word_fact(&word).0),
            };
            if !is_ruled_out && let Some(found) = self.end_word(frame, &word[prefix.len()..]) {
                return Some(found);
            }
            word = numbers.next_spelling(&prefix, Some(&word))?;
        }
    }

    fn end_word(&mut self, frame: FrameId, rest: &[u8]) -> Found {
        self.attempt(|search| {
            search.put(rest)?;
            search.values.extend_lexeme(rest);
            search.values.note_word();
            search.after_value(frame)
        })
    }

    fn after_value(&mut self, frame: FrameId) -> Found {
        (!self.values.has_forbidden_repeat(frame))
            .then(|| self.go_on(Thread { head: Head::Between, frame }, Stage::Value))?
    }

    fn text(&mut self, thread: Thread, pass: Pass, next: Option<Chars>) -> Found {
        let Head::Text { text: id, state, other, .. } = thread.head else { return None };
        let (shapes, known) = (self.values.shapes, self.values.known_strings(thread));
        let text = shapes.text(id);
        let excluded = text.excluded.map(|list| shapes.literals(list));
        if pass == Pass::New {
            let store = &self.values.store;
            let Some(output) = &self.output else {
                let mut whole = String::from_utf8_lossy(self.values.lexeme()).into_owned();
                let first_known = |text: &[u8]| store.first_forbidden(excluded, known, text);
                avoid_forbidden(&text.language, state, &mut whole, next, first_known)?;
                return Some((thread, Stage::Value));
            };
            let facts = store.facts.count();
            let is_crowded = facts > FEW_FACTS && other.is_none() && self.values.lexeme_len() == 0;
            let first = if is_crowded && text.language.is_any() { facts } else { 0 };
            let room = output.limit.saturating_sub(output.text.len());
            let (rest, _) = self.values.unused_string(id, state, known, first, room)?;
            return self.end_string(thread, rest.as_bytes());
        }
        let (prefix, history) = (self.values.lexeme().to_vec(), self.values.history_of(thread));
        let mut from = prefix.clone();
        if let Some(LastKey::Other(last)) = self.last_key().filter(|_| other.is_some()) {
            from = from.max(self.values.store.decoded[range(last)].to_vec());
        }
        loop {
            self.spend(EVENT_WORK + from.len() / 4)?;
            from = self.values.store.lower_bound(known, &from)?.to_vec();
            let rest = std::str::from_utf8(from.strip_prefix(&prefix[..])?).ok()?;
            let first = rest.chars().next().map(u32::from);
            let end = rest.chars().try_fold(state, |state, c| text.language.step(state, c));
            if next.is_none_or(|(low, high)| first.is_some_and(|c| (low..=high).contains(&c)))
                && end.is_some_and(|end| text.language.is_accepting(end))
                && self.values.store.first_forbidden(excluded, history, &from) != Some(&from)
                && let Some(found) = self.end_string(thread, rest.as_bytes())
            {
                return Some(found);
            }
            from.push(0);
        }
    }

    fn end_named_key(&mut self, frame: FrameId, rank: u32) -> Found {
        let rest = &self.values.names_of(frame)?.get(rank)[self.values.lexeme_len()..];
        let head = Head::NamedKey { span: IndexRange { start: rank, end: rank + 1 } };
        self.end_string(Thread { head, frame }, rest)
    }

    fn end_string(&mut self, thread: Thread, rest: &[u8]) -> Found {
        self.attempt(|search| {
            let is_whole = search.values.lexeme_len() == 0;
            if search.output.is_some() {
                search.put(&escaped(rest))?;
                search.put(b"\"")?;
            }
            search.values.extend_lexeme(rest);
            match thread.head {
                Head::NamedKey { .. } => {}
                Head::Text { other: Some(_), .. } if is_whole && search.is_choosing_key() => {
                    search.set_last_key(LastKey::Other(search.values.at.lexeme));
                }
                Head::Text { other: Some(_), .. } => {}
                _ => {
                    search.values.note_string(false);
                    let frame = search.values.remember_item(thread.frame, false);
                    return search.after_value(frame);
                }
            }
            let classes = search.after(thread, |values| {
                values.advance(|values, key| values.finish_key(key, false))
            })?;
            search.values.note_key(false);
            search.put_separator(1)?;
            search.go_on_with_any(classes, Stage::Value)
        })
    }

    fn level_id(&self) -> u32 {
        self.values.store.facts.level().map_or(0, |level| level.id)
    }

    fn last_key(&self) -> Option<LastKey> {
        let id = self.level_id();
        let mut keys = self.last_keys.iter().rev();
        keys.find(|(level, _)| *level <= id).filter(|(level, _)| *level == id).map(|&(_, key)| key)
    }

    /// Whether the search has begun the key under way itself. A key that the output has begun may
    /// be followed by any other.
    fn is_choosing_key(&self) -> bool {
        self.last_key().is_some()
    }

    fn set_last_key(&mut self, key: LastKey) {
        self.last_keys.push((self.level_id(), key));
    }

    /// Closes the container, or else goes on to a further member or item.
    fn container(&mut self, frame: FrameId, stage: Stage) -> Found {
        let (between, shape) =
            (Thread { head: Head::Between, frame }, self.values.frame(frame).shape);
        let closed = self.attempt(|search| {
            (stage != Stage::BeforeKey).then_some(())?;
            let parents = search.after(between, Values::close)?;
            search.put(if let Shape::Object(_) = shape { b"}" } else { b"]" })?;
            search.go_on_with_any(parents, Stage::Value)
        });
        if closed.is_some() {
            return closed;
        }
        if stage == Stage::Value {
            self.put_separator(0)?;
        }
        let Shape::Object(id) = shape else {
            let classes =
                self.after(between, |values| values.expect_item(stage == Stage::Value))?;
            return self.go_on_with_any(classes, Stage::Value);
        };
        let shape = Shape::Object(work::or_fail(self.values.shapes.in_order(id))?);
        let frame = self.values.add_frame(Frame { shape, ..*self.values.frame(frame) });
        self.put(b"\"")?;
        self.values.begin_lexeme();
        self.member(frame)
    }

    /// Tries the next required key, or else keys without a name, and then the optional keys.
    fn member(&mut self, frame: FrameId) -> Found {
        let object = self.values.object_of(frame)?;
        let progress = self.values.store.progress(frame);
        let (missing, count) = (progress.missing, u64::from(progress.count));
        let first_unordered = match self.last_key() {
            _ if missing > 0 => u32::MAX,
            Some(LastKey::Other(_)) => u32::MAX,
            Some(LastKey::Named(position)) => position,
            None => 0,
        };
        let later = progress.position..object.keys.len() as u32;
        self.spend(later.len() / 4)?;
        let allowed: Vec<u32> = later.filter(|&at| object.allows_key(progress, at)).collect();
        let key = |position: u32| &object.keys[position as usize];
        if let Some(&required) = allowed.iter().find(|&&at| key(at).required)
            && let Some(found) = self.end_named_key(frame, key(required).rank)
        {
            return Some(found);
        }
        let others = |search: &mut Self, pass| {
            search.attempt(|search| {
                (missing == 0).then_some(())?;
                let mut keys =
                    search.after(Thread { head: Head::Between, frame }, Values::begin_key)?;
                keys.retain(|key| matches!(key.head, Head::Text { .. }));
                if !search.is_choosing_key() {
                    search.set_last_key(LastKey::Named(0));
                }
                keys.into_iter().find_map(|key| search.text(key, pass, None))
            })
        };
        // Without keys that have no name, the keys after this one must be enough for the minimum.
        let leaves_enough = |position: u32| {
            !object.others.is_empty()
                || count + object.keys.len() as u64 - u64::from(position) >= object.min
        };
        let mut optional = allowed.into_iter().filter(|&at| {
            !key(at).required
                && (at < object.ordered || (at >= first_unordered && leaves_enough(at)))
        });
        let found = others(self, Pass::New).or_else(|| {
            optional.find_map(|position| {
                self.attempt(|search| {
                    if position >= object.ordered {
                        search.set_last_key(LastKey::Named(position));
                    }
                    search.end_named_key(frame, key(position).rank)
                })
            })
        });
        found.or_else(|| others(self, Pass::Known))
    }
}
