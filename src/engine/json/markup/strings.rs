//! Keys and strings that are written without quotes or escapes.

use smallvec::SmallVec;

use super::completion::unescaped;
use super::notation::{CLOSE, KEY_CLOSE, Markers, Unit, each, is_space};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use crate::engine::json::spelling::Cursor;
use crate::support::ByteSet;

const NEWLINE: Unit = b'\n' as Unit;

/// The end of a raw string's text, which the JSON reader is not given while it could be the
/// beginning of the string's stop.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Pending {
    /// Nothing has been read, and a line feed would be trimmed.
    pub is_fresh: bool,
    /// A line feed is pending, which is trimmed if the stop follows it.
    pub has_newline: bool,
    /// The units of the stop so far.
    pub read: u8,
}

impl Pending {
    pub const NONE: Pending = Pending { is_fresh: false, has_newline: false, read: 0 };
}

impl MarkupReader<'_> {
    /// Adds one byte to the string that the JSON reader is in.
    #[inline]
    fn push(&mut self, json: Cursor, unit: Unit) -> Option<Cursor> {
        const HEX: &[u8; 16] = b"0123456789abcdef";
        let escape = match u8::try_from(unit).ok()? {
            byte @ (b'"' | b'\\') => byte,
            b'\n' => b'n',
            b'\r' => b'r',
            b'\t' => b't',
            0x08 => b'b',
            0x0c => b'f',
            byte @ ..b' ' => {
                let [high, low] = [byte / 16, byte % 16].map(|digit| HEX[usize::from(digit)]);
                return self.emit(json, &[b'\\', b'u', b'0', b'0', high, low]);
            }
            byte => return self.json.step(&json, byte),
        };
        self.emit(json, &[b'\\', escape])
    }

    pub fn in_key(
        &mut self,
        mut at: MarkupCursor,
        is_empty: bool,
        unit: Unit,
    ) -> Option<MarkupCursor> {
        let (notation, byte) = (self.notation, u8::try_from(unit).ok());
        let markup = notation.markup;
        if byte == Some(b'&') && !markup.entities.is_empty() {
            return self.begin_entity(at);
        }
        if byte.is_none_or(|byte| notation.not_in_keys.contains(byte)) {
            let mut values = self.json.values(&at.json);
            let plain = byte.filter(|&byte| markup.entity(byte).is_none());
            let goes_on = plain.is_some_and(|byte| values.next_known_bytes(false).contains(byte));
            let closes =
                unit == notation.units(KEY_CLOSE)[0] || (markup.is_braced && is_space(unit));
            if closes
                && (!(goes_on || is_empty) || values.is_known_string())
                && let Some(json) = self.emit(at.json, b"\"")
            {
                at.json = json;
                if markup.is_braced {
                    return self.in_braces(at, unit);
                }
                let at = if markup.repeats_name { self.push_name(at) } else { at };
                return self.in_marker(at, KEY_CLOSE, 0, unit);
            }
            plain?;
            at.json = self.only_declared(at.json)?;
        }
        let json = self.push(at.json, unit)?;
        let at = MarkupCursor { json, phase: Phase::Key { is_empty: false }, ..at };
        Some(if markup.repeats_name { self.hold(at, unit) } else { at })
    }

    /// The same place, from which only declared keys can go on.
    fn only_declared(&mut self, json: Cursor) -> Option<Cursor> {
        let mut values = self.json.values(&json);
        values.drop_texts()?;
        Some(Cursor { position: values.suspend(), ..json })
    }

    fn begin_entity(&mut self, at: MarkupCursor) -> Option<MarkupCursor> {
        let (json, entities) = (self.only_declared(at.json)?, self.notation.markup.entities);
        let fitting =
            (0..).zip(entities).filter(|(_, entity)| self.push(json, entity.0.into()).is_some());
        let alive = fitting.map(|(index, _): (u32, _)| 1 << index).sum();
        (alive != 0).then_some(MarkupCursor { json, phase: Phase::Entity { alive, read: 1 }, ..at })
    }

    /// What is left to read of the first of some entities.
    pub fn rest_of_entity(&self, alive: Markers, read: u8) -> Vec<Unit> {
        let (_, entity) = self.notation.markup.entities[alive.trailing_zeros() as usize];
        entity.bytes().skip(read.into()).map(Unit::from).collect()
    }

    pub fn in_entity(
        &mut self,
        at: MarkupCursor,
        alive: Markers,
        read: u8,
        unit: Unit,
    ) -> Option<MarkupCursor> {
        // No two entities have the same letter after their ampersand.
        let only = each(alive).find(|&entity| self.rest_of_entity(entity, read)[0] == unit)?;
        let (byte, entity) = self.notation.markup.entities[only.trailing_zeros() as usize];
        if usize::from(read) + 1 < entity.len() {
            return Some(MarkupCursor {
                phase: Phase::Entity { alive: only, read: read + 1 },
                ..at
            });
        }
        let json = self.push(at.json, byte.into())?;
        Some(MarkupCursor { json, phase: Phase::Key { is_empty: false }, ..at })
    }

    /// The rest of a key in JSON, as the style writes it.
    pub fn spelled_key(&self, json: &[u8]) -> Vec<Unit> {
        let spell = |unit: Unit| match self.notation.markup.entity(unit as u8) {
            Some(entity) => entity.bytes().map(Unit::from).collect(),
            None => vec![unit],
        };
        unescaped(json).into_iter().flat_map(spell).collect()
    }

    /// The units that are pending.
    fn text_of(&self, pending: Pending) -> SmallVec<[Unit; 32]> {
        let stop = self.notation.stop[..pending.read.into()].iter().copied();
        pending.has_newline.then_some(NEWLINE).into_iter().chain(stop).collect()
    }

    /// The JSON reader's place if what is pending turns out to be part of the string.
    pub fn flushed(&mut self, json: Cursor, pending: Pending) -> Option<Cursor> {
        self.text_of(pending).into_iter().try_fold(json, |json, unit| self.push(json, unit))
    }

    /// The bytes that carry on a stop which began in what is pending.
    pub fn stop_bytes(&self, pending: Pending) -> ByteSet {
        let (stop, mut bytes) = (&self.notation.stop, ByteSet::EMPTY);
        let read = &stop[..pending.read.into()];
        for length in usize::from(!pending.has_newline)..=read.len() {
            if let (true, Ok(byte)) = (read.ends_with(&stop[..length]), u8::try_from(stop[length]))
            {
                bytes.insert(byte);
            }
        }
        bytes
    }

    pub fn in_raw(
        &mut self,
        at: MarkupCursor,
        pending: Pending,
        unit: Unit,
    ) -> Option<MarkupCursor> {
        let (stop, trims) = (&self.notation.stop, self.notation.markup.trims_newline);
        let place = |json, pending| MarkupCursor { json, phase: Phase::Raw(pending), ..at };
        if pending.is_fresh && unit == NEWLINE {
            return Some(place(at.json, Pending::NONE));
        }
        if pending.read == 0 && !pending.has_newline && unit != stop[0] && unit != NEWLINE {
            return Some(place(self.push(at.json, unit)?, Pending::NONE));
        }
        let mut text = self.text_of(pending);
        text.push(unit);
        // The longest ending that could be a stop stays pending. The step is allowed if the string
        // can end before some such ending, or can take all of the text.
        let (mut json, mut kept, mut is_trimmed) = (at.json, None, false);
        for start in 0..text.len() {
            let has_newline = trims && text[start] == NEWLINE;
            let ending = &text[start + usize::from(has_newline)..];
            if stop.starts_with(ending) && !is_trimmed {
                let closed = self.emit(json, b"\"");
                if ending.len() == stop.len() {
                    return self.after_raw(MarkupCursor { json: closed?, ..at });
                }
                let pending = Pending { is_fresh: false, has_newline, read: ending.len() as u8 };
                kept.get_or_insert(place(json, pending));
                if closed.is_some() {
                    return kept;
                }
            }
            is_trimmed = has_newline && !text[start + 1..].starts_with(&[NEWLINE]);
            json = self.push(json, text[start])?;
        }
        kept.or(Some(place(json, Pending::NONE)))
    }

    fn after_raw(&mut self, at: MarkupCursor) -> Option<MarkupCursor> {
        let markup = self.notation.markup;
        if markup.is_braced {
            Some(MarkupCursor { phase: Phase::Braced, ..at })
        } else if markup.after_stop.is_empty() {
            self.after_marker(at, CLOSE)
        } else {
            let read = self.notation.stop.len() as u8;
            Some(MarkupCursor { phase: Phase::Marker { alive: CLOSE, read }, ..at })
        }
    }
}
