//! Reads a style's text, and hands the JSON reader the same value in JSON's spelling.

use super::notation::{
    CLOSE, END, FIRST_OPENER, ITEM_OPEN, KEY_CLOSE, KEY_OPEN, LEAVE, Markers, Notation, QUOTE,
    Unit, each, is_space,
};
use super::strings::Pending;
use crate::automata::regular::Language;
use crate::engine::json::spelling::{Cursor, Expect, JsonReader, WORD_BYTES};
use crate::engine::json::values::{Head, Thread};
use crate::support::ByteSet;
use crate::syntax::schema::shapes::IndexRange;
use crate::syntax::styles::Content;

/// A value that still fits several openers after this many units is read as the first of them.
const LONGEST_UNDECIDED: u32 = 64;
/// Follows each name in [`MarkupCursor::names`].
const NAME_END: Unit = Unit::MAX;

/// Which part of the style's text comes next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// `read` units into a marker, which can still be any of those that are `alive`.
    Marker {
        alive: Markers,
        read: u8,
    },
    /// In the name that ends an element.
    Name,
    Key {
        is_empty: bool,
    },
    /// In a key, `read` bytes into each of some of the style's entities, which have a bit each.
    Entity {
        alive: Markers,
        read: u8,
    },
    /// In a raw string.
    Raw(Pending),
    /// In an element's JSON, whose container is at depth `floor`.
    Json {
        floor: u32,
        opener: Markers,
    },
    /// In a braced style, outside keys and strings.
    Braced,
    /// In a value that fits several openers so far. Its text is held back from the JSON reader.
    Undecided(Markers),
}

impl Phase {
    /// The words that tell it from any other phase.
    pub fn identity(self) -> [u32; 3] {
        match self {
            Phase::Marker { alive, read } => [0, alive.into(), read.into()],
            Phase::Name => [1, 0, 0],
            Phase::Key { is_empty } => [2, is_empty.into(), 0],
            Phase::Raw(raw) => {
                [3, 2 * u32::from(raw.is_fresh) + u32::from(raw.has_newline), raw.read.into()]
            }
            Phase::Json { floor, opener } => [4, floor, opener.into()],
            Phase::Braced => [5, 0, 0],
            Phase::Undecided(openers) => [6, openers.into(), 0],
            Phase::Entity { alive, read } => [7, alive.into(), read.into()],
        }
    }
}

/// A point in the text: the JSON reader's, and what only the style knows.
#[derive(Clone, Copy)]
pub(crate) struct MarkupCursor {
    pub(super) json: Cursor,
    pub(super) phase: Phase,
    /// The length of the whitespace so far before a marker or an element's JSON.
    pub(super) run: u16,
    /// The number of elements that have ended, wrapping around.
    pub(super) closed: u8,
    /// In `units`: the names of the open elements, innermost first, if the style repeats them.
    pub(super) names: IndexRange,
    /// In `units`, at their end: the text of an undecided value, or of a key that will be a name.
    pub(super) held: IndexRange,
}

pub(super) struct MarkupReader<'a> {
    pub json: JsonReader<'a>,
    pub notation: &'a Notation,
    /// The strings that the style can write.
    pub strings: &'a Language,
    pub longest_gap: u16,
    pub units: &'a mut Vec<Unit>,
}

impl MarkupReader<'_> {
    pub fn start(&mut self) -> MarkupCursor {
        let (json, nothing) = (self.json.start(), IndexRange::default());
        let at = MarkupCursor {
            json,
            phase: Phase::Braced,
            run: 0,
            closed: 0,
            names: nothing,
            held: nothing,
        };
        if self.notation.markup.is_braced {
            return at;
        }
        // The schema has an object, so only a limit can stop this.
        let stuck = MarkupCursor { phase: Phase::Marker { alive: 0, read: 0 }, ..at };
        self.emit(json, b"{")
            .and_then(|json| self.between(MarkupCursor { json, ..at }))
            .unwrap_or(stuck)
    }

    pub fn is_complete(&mut self, at: MarkupCursor) -> bool {
        match at.phase {
            Phase::Marker { alive, .. } => alive & END != 0,
            Phase::Braced => self.json.is_complete(&at.json),
            Phase::Undecided(openers) => each(openers).any(|opener| {
                self.replay(at, opener).is_some_and(|reading| self.is_complete(reading))
            }),
            _ => false,
        }
    }

    pub fn step(&mut self, at: MarkupCursor, unit: Unit) -> Option<MarkupCursor> {
        match at.phase {
            Phase::Marker { alive, read } => self.in_marker(at, alive, read, unit),
            Phase::Name => self.in_name(at, unit),
            Phase::Key { is_empty } => self.in_key(at, is_empty, unit),
            Phase::Entity { alive, read } => self.in_entity(at, alive, read, unit),
            Phase::Raw(pending) => self.in_raw(at, pending, unit),
            Phase::Json { floor, opener } => self.in_json(at, floor, opener, unit),
            Phase::Braced => self.in_braces(at, unit),
            Phase::Undecided(openers) => {
                let at = self.hold(at, unit);
                let alive = each(openers).filter(|&opener| self.replay(at, opener).is_some());
                match alive.sum::<Markers>() {
                    0 => None,
                    only if only.is_power_of_two() => self.replay(at, only),
                    several => Some(MarkupCursor { phase: Phase::Undecided(several), ..at }),
                }
            }
        }
    }

    /// Between tokens, reads an undecided value as the first of its openers, if the value has ended or
    /// has been held for too long.
    pub fn settle(&mut self, at: MarkupCursor) -> MarkupCursor {
        let Phase::Undecided(openers) = at.phase else { return at };
        let first = 1 << openers.trailing_zeros();
        let settled = self.is_due(at, openers).then(|| self.replay(at, first)).flatten();
        settled.map_or(at, |reading| self.settle(reading))
    }

    /// Whether a value that fits all of `openers` is to be [settled](Self::settle).
    pub fn is_due(&mut self, at: MarkupCursor, openers: Markers) -> bool {
        at.held.end - at.held.start > LONGEST_UNDECIDED
            || each(openers).any(|opener| {
                self.replay(at, opener).is_some_and(|reading| {
                    reading.closed != at.closed || matches!(reading.phase, Phase::Undecided(_))
                })
            })
    }

    /// An undecided value, read as the content of one opener.
    pub fn replay(&mut self, at: MarkupCursor, opener: Markers) -> Option<MarkupCursor> {
        let held = IndexRange { start: at.held.end, ..at.held };
        let start = self.open(MarkupCursor { held, ..at }, opener)?;
        at.held.indexes().try_fold(start, |at, index| self.step(at, self.units[index as usize]))
    }

    /// Gives the JSON reader bytes that the text only implies, without the gaps between them.
    #[inline]
    pub fn emit(&mut self, json: Cursor, bytes: &[u8]) -> Option<Cursor> {
        bytes
            .iter()
            .try_fold(json, |json, &byte| Some(Cursor { run: 0, ..self.json.step(&json, byte)? }))
    }

    /// Adds `unit` to the held text.
    pub fn hold(&mut self, mut at: MarkupCursor, unit: Unit) -> MarkupCursor {
        self.units.truncate(at.held.end as usize);
        self.units.push(unit);
        at.held.end += 1;
        at
    }

    /// Makes the held text the name of the innermost element.
    pub fn push_name(&mut self, at: MarkupCursor) -> MarkupCursor {
        let ending = self.notation.units(KEY_CLOSE).iter().chain([&NAME_END]);
        let at = ending.fold(at, |at, &unit| self.hold(at, unit));
        self.units.extend_from_within(at.names.start as usize..at.names.end as usize);
        let end = self.units.len() as u32;
        MarkupCursor {
            names: IndexRange { end, ..at.held },
            held: IndexRange { start: end, end },
            ..at
        }
    }

    fn in_name(&mut self, mut at: MarkupCursor, unit: Unit) -> Option<MarkupCursor> {
        (self.units[at.names.start as usize] == unit).then(|| at.names.start += 1)?;
        if self.units[at.names.start as usize] != NAME_END {
            return Some(at);
        }
        at.names.start += 1;
        self.between(at)
    }

    fn in_gap(&self, at: MarkupCursor) -> Option<MarkupCursor> {
        (at.run < self.longest_gap).then(|| MarkupCursor { run: at.run + 1, ..at })
    }

    pub fn in_marker(
        &mut self,
        at: MarkupCursor,
        alive: Markers,
        read: u8,
        unit: Unit,
    ) -> Option<MarkupCursor> {
        let notation = self.notation;
        if read == 0 && is_space(unit) && alive & notation.after_gap != 0 {
            let needs_item = at.json.expect == Expect::ItemOrClose && !notation.markup.pads_content;
            let alive = alive & if needs_item { ITEM_OPEN } else { notation.after_gap };
            let at = MarkupCursor { phase: Phase::Marker { alive, read }, ..at };
            return self.in_gap(at).filter(|_| alive != 0);
        }
        let length = usize::from(read);
        let going = each(alive).filter(|&marker| notation.units(marker).get(length) == Some(&unit));
        let (going, at) = (going.sum::<Markers>(), MarkupCursor { run: 0, ..at });
        if going == 0 {
            let key =
                self.may_begin_key(alive, read).then(|| self.after_marker(at, KEY_OPEN))??;
            self.step(key, unit)
        } else if each(going).all(|marker| notation.units(marker).len() == length + 1) {
            self.after_marker(at, going)
        } else {
            Some(MarkupCursor { phase: Phase::Marker { alive: going, read: read + 1 }, ..at })
        }
    }

    /// Whether a key's opening is complete, though it is also the beginning of a longer marker.
    pub fn may_begin_key(&self, alive: Markers, read: u8) -> bool {
        alive & KEY_OPEN != 0 && self.notation.units(KEY_OPEN).len() == usize::from(read)
    }

    /// Acts on a marker that is complete. Only openers can be several at once.
    pub fn after_marker(&mut self, mut at: MarkupCursor, markers: Markers) -> Option<MarkupCursor> {
        let markup = self.notation.markup;
        match markers {
            KEY_OPEN => {
                let json = self.begin_key(at.json)?;
                Some(MarkupCursor { json, phase: Phase::Key { is_empty: true }, ..at })
            }
            KEY_CLOSE => {
                at.json = self.emit(at.json, b":")?;
                self.before_value(at)
            }
            ITEM_OPEN => {
                at.json = self.begin_item(at.json)?;
                if markup.repeats_name {
                    let name = &markup.item_open[markup.key_open.len()..];
                    let name = name.trim_end_matches(markup.key_close).bytes();
                    at = name.fold(at, |at, byte| self.hold(at, byte.into()));
                    at = self.push_name(at);
                }
                self.before_value(at)
            }
            LEAVE => {
                at.json = self.end_container(at.json)?;
                self.after_marker(at, CLOSE)
            }
            CLOSE => {
                at.closed = at.closed.wrapping_add(1);
                if markup.repeats_name {
                    Some(MarkupCursor { phase: Phase::Name, ..at })
                } else {
                    self.between(at)
                }
            }
            QUOTE => Some(MarkupCursor { phase: Phase::Raw(Pending::NONE), ..at }),
            openers => self.after_openers(at, openers),
        }
    }

    pub fn begin_key(&mut self, json: Cursor) -> Option<Cursor> {
        self.emit(json, if json.expect == Expect::CommaOrClose { b",\"" } else { b"\"" })
    }

    fn begin_item(&mut self, json: Cursor) -> Option<Cursor> {
        if json.expect == Expect::CommaOrClose {
            return self.emit(json, b",");
        }
        let mut values = self.json.values(&json);
        values.expect_item(false)?;
        Some(Cursor { position: values.suspend(), expect: Expect::Value, ..json })
    }

    fn end_container(&mut self, json: Cursor) -> Option<Cursor> {
        let in_object = self.json.values(&json).in_object();
        self.emit(json, if in_object { b"}" } else { b"]" })
    }

    /// Between the elements of a container, where only markers that lead somewhere may begin.
    fn between(&mut self, at: MarkupCursor) -> Option<MarkupCursor> {
        let more = match self.json.values(&at.json).in_object() {
            true => self.begin_key(at.json).map(|_| KEY_OPEN),
            false => self.begin_item(at.json).map(|_| ITEM_OPEN),
        };
        let end = if at.json.position.depth == 1 { END } else { LEAVE };
        let alive = more.unwrap_or(0) | self.end_container(at.json).map_or(0, |_| end);
        (alive != 0).then_some(MarkupCursor {
            phase: Phase::Marker { alive, read: 0 },
            run: 0,
            ..at
        })
    }

    fn content(&self, opener: Markers) -> Content {
        self.notation.markup.openers[(opener.trailing_zeros() - FIRST_OPENER) as usize].1
    }

    /// After a key or the start of an item, where the openers that some value fits can come.
    fn before_value(&mut self, at: MarkupCursor) -> Option<MarkupCursor> {
        let openers = self.notation.markup.openers;
        let firsts = self.json.values(&at.json).first_bytes();
        let meets = |bytes: ByteSet| bytes.0.iter().zip(firsts.0).any(|(a, b)| a & b != 0);
        let all = ((1 << openers.len()) - 1) << FIRST_OPENER;
        let fitting = each(all).filter(|&opener| match self.content(opener) {
            Content::Raw => self.emit(at.json, b"\"").is_some(),
            Content::Json(bytes) => meets(bytes),
            Content::Members => firsts.contains(b'{'),
            Content::Items => firsts.contains(b'['),
        });
        match fitting.sum() {
            0 => None,
            alive if openers[0].0.is_empty() => self.after_openers(at, alive),
            alive => Some(MarkupCursor { phase: Phase::Marker { alive, read: 0 }, ..at }),
        }
    }

    fn after_openers(&mut self, at: MarkupCursor, openers: Markers) -> Option<MarkupCursor> {
        if openers.is_power_of_two() {
            return self.open(at, openers);
        }
        // Where any string will do, every text without elements is one.
        let is_flat = self.notation.markup.item_open.is_empty();
        match each(openers).find(|&opener| self.content(opener) == Content::Raw) {
            Some(raw) if is_flat && self.takes_any_string(&at.json) => self.open(at, raw),
            _ => Some(MarkupCursor { phase: Phase::Undecided(openers), ..at }),
        }
    }

    fn takes_any_string(&mut self, json: &Cursor) -> bool {
        let (shapes, strings) = (self.json.shapes, self.strings);
        self.json.values(json).threads().iter().all(|&Thread { head, .. }| {
            let Head::Value(value) = head else { return false };
            let mut texts = shapes.value(value).texts.iter().map(|&text| shapes.text(text));
            texts.any(|text| text.excluded.is_none() && text.language == *strings)
        })
    }

    /// Begins a value as the content of one opener.
    pub fn open(&mut self, at: MarkupCursor, opener: Markers) -> Option<MarkupCursor> {
        let bracket = match self.content(opener) {
            Content::Raw => {
                let is_fresh = self.notation.markup.trims_newline;
                let phase = Phase::Raw(Pending { is_fresh, ..Pending::NONE });
                return Some(MarkupCursor { json: self.emit(at.json, b"\"")?, phase, ..at });
            }
            Content::Json(_) => {
                let floor = at.json.position.depth;
                return Some(MarkupCursor { phase: Phase::Json { floor, opener }, ..at });
            }
            Content::Members => b"{",
            Content::Items => b"[",
        };
        let json = self.emit(at.json, bracket)?;
        self.between(MarkupCursor { json, ..at })
    }

    fn in_json(
        &mut self,
        at: MarkupCursor,
        floor: u32,
        opener: Markers,
        unit: Unit,
    ) -> Option<MarkupCursor> {
        let mut byte = u8::try_from(unit).ok();
        if at.json.position.depth == floor && at.json.expect == Expect::Value {
            if is_space(unit) && self.notation.markup.pads_content {
                return self.in_gap(at);
            }
            let Content::Json(firsts) = self.content(opener) else { return None };
            let first = byte.filter(|&byte| firsts.contains(byte))?;
            byte = Some(first.to_ascii_lowercase());
        } else if at.json.position.depth == floor
            && !byte.is_some_and(|byte| WORD_BYTES.contains(byte))
        {
            let mut values = self.json.values(&at.json);
            values.end_word()?;
            let json =
                Cursor { position: values.suspend(), expect: Expect::CommaOrClose, ..at.json };
            return self.in_marker(MarkupCursor { json, ..at }, CLOSE, 0, unit);
        }
        let json = self.json.step(&at.json, byte?)?;
        let has_ended = json.position.depth == floor && json.expect == Expect::CommaOrClose;
        let phase = if has_ended { Phase::Marker { alive: CLOSE, read: 0 } } else { at.phase };
        Some(MarkupCursor { json, phase, run: 0, ..at })
    }

    pub fn in_braces(&mut self, at: MarkupCursor, unit: Unit) -> Option<MarkupCursor> {
        let (at, expect) = (MarkupCursor { phase: Phase::Braced, ..at }, at.json.expect);
        let is_key = matches!(expect, Expect::Key | Expect::KeyOrClose)
            && !is_space(unit)
            && unit != Unit::from(b'}');
        if is_key || unit == self.notation.stop[0] {
            let json = self.json.step(&at.json, b'"')?;
            let at = MarkupCursor { json, ..at };
            return if is_key {
                self.in_key(at, true, unit)
            } else {
                self.in_marker(at, QUOTE, 0, unit)
            };
        }
        let byte = u8::try_from(unit).ok().filter(|&byte| byte != b'"')?;
        Some(MarkupCursor { json: self.json.step(&at.json, byte)?, ..at })
    }
}
