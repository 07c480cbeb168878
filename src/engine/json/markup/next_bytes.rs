//! What can come next in a style's text, found without trying each byte.

use super::notation::{CLOSE, CONTROLS, KEY_CLOSE, LEAVE, TextKind, Unit, each};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use crate::engine::json::spelling::{Cursor, Expect};
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;

fn add(bytes: &mut ByteSet, unit: Option<&Unit>) {
    if let Some(Ok(byte)) = unit.map(|&unit| u8::try_from(unit)) {
        bytes.insert(byte);
    }
}

impl MarkupReader<'_> {
    /// The kind of string that the next byte can be a part of.
    pub fn span(&self, at: &MarkupCursor) -> Option<TextKind> {
        match (at.phase, at.json.expect) {
            (Phase::Raw(_), _) => Some(TextKind::Raw),
            (Phase::Key { .. }, _) | (Phase::Braced, Expect::Key | Expect::KeyOrClose) => {
                Some(TextKind::Key)
            }
            (Phase::Marker { alive, read }, _) => {
                self.may_begin_key(alive, read).then_some(TextKind::Key)
            }
            (Phase::Json { .. }, _) => at.json.in_string().then_some(TextKind::Quoted),
            _ => None,
        }
    }

    /// The JSON reader's place in that string.
    pub fn in_span(&mut self, at: &MarkupCursor) -> Option<Cursor> {
        self.span(at)?;
        match at.phase {
            Phase::Raw(pending) => self.flushed(at.json, pending),
            Phase::Marker { .. } => self.begin_key(at.json),
            Phase::Braced => self.json.step(&at.json, b'"'),
            _ => Some(at.json),
        }
    }

    /// The bytes that go on with a constant, a named key, a forbidden string or a stop.
    pub fn known_bytes(&mut self, at: &MarkupCursor) -> ByteSet {
        let mut bytes = match self.in_span(at) {
            None => ByteSet::EMPTY,
            Some(json) if !json.partial.is_none() => return ByteSet::ALL,
            Some(json) => self.json.values(&json).next_known_bytes(true),
        };
        match at.phase {
            Phase::Raw(pending) => bytes |= self.stop_bytes(pending),
            Phase::Json { .. } if bytes != ByteSet::EMPTY => bytes.insert(b'\\'),
            Phase::Key { .. } if !self.notation.markup.entities.is_empty() => bytes.insert(b'&'),
            _ => {}
        }
        bytes
    }

    /// A superset of the bytes that can come next.
    pub fn next_bytes(&mut self, at: &MarkupCursor) -> ByteSet {
        let (notation, mut bytes) = (self.notation, ByteSet::EMPTY);
        if matches!(self.span(at), Some(TextKind::Raw | TextKind::Key)) {
            bytes = self.known_bytes(at);
            if let Some(json) = self.in_span(at) {
                bytes |= self.json.values(&json).next_text_bytes();
            }
        }
        match at.phase {
            Phase::Marker { alive, read } => {
                each(alive).for_each(|marker| {
                    add(&mut bytes, notation.units(marker).get(usize::from(read)))
                });
                bytes |= if read == 0 { SPACES } else { ByteSet::EMPTY };
                if self.may_begin_key(alive, read) {
                    add(&mut bytes, notation.units(KEY_CLOSE).first());
                }
            }
            Phase::Name => add(&mut bytes, self.units.get(at.names.start as usize)),
            Phase::Key { .. } => {
                add(&mut bytes, notation.units(KEY_CLOSE).first());
                bytes |= SPACES;
            }
            Phase::Entity { alive, read } => {
                each(alive).for_each(|one| add(&mut bytes, self.rest_of_entity(one, read).first()));
            }
            Phase::Raw(_) => {
                add(&mut bytes, notation.stop.first());
                bytes.insert(b'\n');
            }
            Phase::Json { .. } | Phase::Braced => {
                bytes |= self.json.next_bytes(&at.json);
                if at.json.expect == Expect::Value {
                    bytes |= const { ByteSet::of(b"TF") };
                }
                add(&mut bytes, notation.stop.first());
                add(&mut bytes, notation.units(KEY_CLOSE).first());
            }
            Phase::Undecided(_) => return ByteSet::ALL,
        }
        bytes
    }

    /// How many units of an element's end must still come before the text can be complete. `None`
    /// if one of them is a control token.
    pub fn closing_bytes(&mut self, at: MarkupCursor) -> Option<usize> {
        let close = self.notation.units(CLOSE);
        let read = match at.phase {
            Phase::Marker { alive, read } if alive & (CLOSE | LEAVE) != 0 => read.into(),
            Phase::Raw(pending) => pending.read.into(),
            Phase::Name => close.len(),
            Phase::Undecided(openers) => {
                let left = |opener| self.replay(at, opener).and_then(|at| self.closing_bytes(at));
                return each(openers).filter_map(left).min();
            }
            _ => 0,
        };
        close[read..].iter().all(|&unit| unit < CONTROLS).then_some(close.len() - read)
    }
}
