//! Random ways for a text in a style to go on: JSON's own, spelled as the style spells them.

use super::MarkupMachine;
use super::completion::unescaped;
use super::notation::{CLOSE, END, KEY_CLOSE, KEY_OPEN, Unit, each};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use super::strings::Pending;
use crate::engine::json::spelling::{Cursor, Expect};
use crate::engine::proposal::{CutKind, CutPoint, Proposal, Proposer};

impl Proposer for MarkupMachine {
    fn propose(&mut self, at: MarkupCursor, out: &mut Proposal) {
        self.reader().propose(at, out);
    }

    fn cut_point(&mut self, at: MarkupCursor) -> CutPoint {
        self.reader().cut_point(&at)
    }
}

impl MarkupReader<'_> {
    /// For a vocabulary without control tokens, in which every unit is a byte.
    pub fn propose(&mut self, at: MarkupCursor, out: &mut Proposal) {
        let units = self.random_piece(at, out).unwrap_or_default();
        out.text.extend(units.into_iter().filter_map(|unit| u8::try_from(unit).ok()));
    }

    /// What JSON would write at `json`.
    fn guide(&mut self, json: Cursor, out: &mut Proposal) -> Vec<u8> {
        let (start, breaks) = (out.text.len(), out.breaks.len());
        self.json.propose(&json, out);
        out.breaks.truncate(breaks);
        out.text.split_off(start)
    }

    fn random_piece(&mut self, at: MarkupCursor, out: &mut Proposal) -> Option<Vec<Unit>> {
        let notation = self.notation;
        let bytes = |text: &[u8]| text.iter().map(|&byte| byte.into()).collect::<Vec<Unit>>();
        Some(match at.phase {
            Phase::Name => vec![self.units[at.names.start as usize]],
            Phase::Marker { alive, read } => {
                let marker = match alive.is_power_of_two() {
                    true => alive,
                    false => match *self.guide(at.json, out).first()? {
                        b'}' if alive & END != 0 => END,
                        byte => self.marker_for(alive, byte),
                    },
                };
                out.is_last = marker == END;
                let mut units = notation.units(marker).get(read.into()..)?.to_vec();
                if marker == KEY_OPEN {
                    let key = self.after_marker(at, KEY_OPEN)?;
                    units.extend(self.random_piece(key, out)?);
                }
                units
            }
            Phase::Undecided(mut openers) => {
                if at.held.is_empty() {
                    let byte = *self.guide(at.json, out).first()?;
                    openers = self.marker_for(openers, byte);
                }
                let reading = each(openers).find_map(|opener| self.replay(at, opener))?;
                return self.random_piece(reading, out);
            }
            Phase::Key { .. } => {
                let key = Some(self.guide(at.json, out)).filter(|key| !key.is_empty())?;
                [&self.spelled_key(&key), notation.units(KEY_CLOSE)].concat()
            }
            Phase::Entity { alive, read } => self.rest_of_entity(alive, read),
            Phase::Raw(Pending { read: 0, .. }) => {
                let rest = Some(self.guide(at.json, out)).filter(|rest| !rest.is_empty())?;
                [unescaped(&rest), notation.stop.clone()].concat()
            }
            Phase::Raw(_) => return None,
            Phase::Json { floor, .. }
                if at.json.depth() == floor && at.json.expect == Expect::Word =>
            {
                notation.units(CLOSE).to_vec()
            }
            Phase::Json { .. } => bytes(&self.guide(at.json, out)),
            Phase::Braced => {
                let piece = self.guide(at.json, out);
                let Some(quote) = piece.iter().position(|&byte| byte == b'"') else {
                    return Some(bytes(&piece));
                };
                let (before, text) = (bytes(&piece[..quote]), unescaped(&piece[quote + 1..]));
                match piece.last() {
                    Some(b':') => [before, text, bytes(b":")].concat(),
                    _ => [notation.stop.clone(), text, notation.stop.clone()].concat(),
                }
            }
        })
    }

    pub fn cut_point(&mut self, at: &MarkupCursor) -> CutPoint {
        let json = self.json.cut_point(&at.json);
        let cut_kind = match at.phase {
            Phase::Marker { read: 0, .. } => CutKind::BetweenParts,
            Phase::Undecided(_) if at.held.is_empty() => CutKind::BetweenParts,
            Phase::Raw(Pending { read: 0, .. }) | Phase::Json { .. } | Phase::Braced => {
                json.cut_kind
            }
            _ => CutKind::Never,
        };
        CutPoint { cut_kind, ..json }
    }
}
