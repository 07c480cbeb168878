//! Finishes a text in a style, by spelling out the JSON reader's own completion piece by piece.

use super::notation::{
    CLOSE, CONTROLS, FIRST_OPENER, ITEM_OPEN, KEY_CLOSE, KEY_OPEN, LEAVE, Markers, Notation, QUOTE,
    Unit, each,
};
use super::reader::{MarkupCursor, MarkupReader, Phase};
use super::strings::Pending;
use crate::automata::regular::{Fed, Partial};
use crate::engine::completion::{ClassKind, Completion, LengthBound};
use crate::engine::json::spelling::{Cursor, Expect};
use crate::engine::json::values::{self, Endings, TextSizer};
use crate::support::work;
use crate::syntax::styles::Content;
use crate::vocab::Vocabulary;

/// What is tried where a style cannot spell JSON's choice, such as an empty key.
const OTHER_BYTES: &[u8] = b"0tnf[{a\n";
/// The most work for one completion. Each piece takes a JSON completion of all the rest, so the work
/// grows with the square of the length.
pub(super) const COMPLETION_WORK: u64 = 1 << 24;

/// The work of choosing a piece, and of reading each of its units.
const PIECE_WORK: usize = 32;
const UNIT_WORK: usize = 4;

/// Whether the pieces bring the end nearer, which they may not where a style departs from JSON.
struct Headway {
    /// The length of the shortest JSON completion so far, and how many have come since.
    shortest: usize,
    idle: usize,
}

impl Headway {
    fn note(&mut self, length: usize) -> Option<()> {
        const MOST_IDLE: usize = 1024;
        self.idle = if length < self.shortest { 0 } else { self.idle + 1 };
        self.shortest = self.shortest.min(length);
        (self.idle <= MOST_IDLE).then_some(())
    }
}

/// The bytes of a JSON string up to its closing quote, with the escapes decoded.
pub(super) fn unescaped(json: &[u8]) -> Vec<Unit> {
    let (mut text, mut escape) = (Vec::new(), Partial::NONE);
    for &byte in json {
        if escape.is_none() && !byte.is_ascii() {
            text.push(byte);
            continue;
        }
        match std::mem::take(&mut escape).feed_json(byte) {
            Fed::Char(c, _) => text.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Fed::Pending(next) => escape = next,
            Fed::Close | Fed::Invalid => break,
        }
    }
    text.into_iter().map(Unit::from).collect()
}

impl Notation {
    /// The most that the style's markers add to each piece of JSON.
    fn measure_markers(&self, vocabulary: &Vocabulary) -> values::Markers {
        let markup = self.markup;
        let size = |marker: Markers| {
            let units = self.units(marker);
            let runs = units.split(|&unit| unit >= CONTROLS);
            let texts = runs.map(|run| Vec::from_iter(run.iter().map(|&byte| byte as u8)));
            // A control token stands between each two runs.
            let tokens = texts.map(|text| vocabulary.greedy_tokens(&text) + 1).sum::<usize>() - 1;
            LengthBound { bytes: units.len(), tokens }
        };
        let openers =
            (0..markup.openers.len() as u32).map(|index| size(1 << (FIRST_OPENER + index)));
        let opener = openers.fold(LengthBound::default(), LengthBound::max);
        let open = size(KEY_OPEN).max(size(ITEM_OPEN));
        let name = if markup.repeats_name { "item".len() + markup.key_close.len() } else { 0 };
        // A line feed on each side may keep a string from being read as something else.
        let (opening, closing) =
            ((open + size(KEY_CLOSE) + opener).and(1), size(CLOSE).and(name + 1));
        let longest = [open, opener, size(KEY_CLOSE), size(CLOSE)].iter().map(|it| it.bytes).max();
        let (longest, none) = (longest.unwrap_or(0), LengthBound::default());
        if markup.is_braced {
            let (opening, closing, quote) = (none, none, size(QUOTE));
            return values::Markers {
                opening,
                closing,
                quote,
                longest,
                has_brackets: true,
                marked_openings: 0,
            };
        }
        let has_brackets = markup.openers.iter().any(|(_, content)| match content {
            Content::Json(firsts) => firsts.contains(b'[') || firsts.contains(b'{'),
            _ => false,
        });
        // A token can finish one marker and begin another. Any more would stand whole in it.
        let whole = (self.longest_tagged / markup.key_open.len().max(1)) as u32;
        values::Markers {
            opening,
            closing,
            quote: none,
            longest,
            has_brackets,
            marked_openings: 2 + whole,
        }
    }
}

impl MarkupReader<'_> {
    pub fn completion_bound(
        &mut self,
        endings: &Endings,
        vocabulary: &Vocabulary,
        at: MarkupCursor,
    ) -> Option<LengthBound> {
        if let Phase::Undecided(openers) = at.phase {
            return each(openers).try_fold(LengthBound::default(), |most, opener| {
                let Some(reading) = self.replay(at, opener) else { return Some(most) };
                Some(most.max(self.completion_bound(endings, vocabulary, reading)?))
            });
        }
        let notation = self.notation;
        let sizer = || TextSizer::new(vocabulary, Some(notation.measure_markers(vocabulary)));
        let bound = self.json.values(&at.json).completion_bound(endings, sizer)?;
        // The names that are open, or that the token opens, are written again.
        let names = at.names.indexes().len() + at.held.indexes().len();
        let new_names =
            LengthBound { bytes: notation.reach.chars as usize, tokens: notation.name_tokens };
        Some(if notation.markup.repeats_name { bound + new_names } else { bound }.and(names))
    }

    pub fn complete(
        &mut self,
        endings: &Endings,
        mut at: MarkupCursor,
        out: &mut Completion,
    ) -> Option<()> {
        let mut headway = Headway { shortest: usize::MAX, idle: 0 };
        while !self.is_complete(at) {
            let units;
            (at, units) = self.next_piece(endings, at, &mut headway, out)?;
            work::charge(PIECE_WORK + UNIT_WORK * units.len());
            let start = out.length();
            for unit in units {
                let Some(next) = self.step(at, unit) else { break };
                let is_new_phase =
                    std::mem::discriminant(&at.phase) != std::mem::discriminant(&next.phase);
                match u8::try_from(unit) {
                    Ok(byte) => out.text.push(byte),
                    Err(_) => out.tokens.push((out.text.len(), unit - CONTROLS)),
                }
                at = next;
                // Half a character would be finished as any that fits, and not as the one meant.
                if is_new_phase && at.json.partial.is_none() {
                    break;
                }
            }
            if out.length() == start && !self.is_complete(at) {
                let mut bytes = OTHER_BYTES.iter().copied().chain(0..=u8::MAX);
                let byte;
                (byte, at) = bytes.find_map(|byte| Some((byte, self.step(at, byte.into())?)))?;
                out.text.push(byte);
            }
            (out.length() <= out.most_bytes && work::left() > 0).then_some(())?;
        }
        Some(())
    }

    /// The units to write next, and a place that reads them as `at` would.
    fn next_piece(
        &mut self,
        endings: &Endings,
        at: MarkupCursor,
        headway: &mut Headway,
        out: &mut Completion,
    ) -> Option<(MarkupCursor, Vec<Unit>)> {
        let notation = self.notation;
        let mut guide = |reader: &mut Self, json: Cursor| {
            let mut rest = Completion::new(out.most_bytes);
            let found = reader.json.complete(endings, &json, &mut rest);
            out.is_particular |= rest.is_particular;
            found.and_then(|()| headway.note(rest.text.len())).map(|()| rest.text)
        };
        let or_else =
            |units: Vec<Unit>, end: &[Unit]| if units.is_empty() { end.to_vec() } else { units };
        let units = match at.phase {
            Phase::Name => vec![self.units[at.names.start as usize]],
            Phase::Marker { alive, read } => {
                let marker = match alive.is_power_of_two() {
                    true => alive,
                    false => {
                        guide(self, at.json)?.first().map(|&byte| self.marker_for(alive, byte))?
                    }
                };
                if marker == KEY_OPEN && self.may_begin_key(alive, read) {
                    let key = self.after_marker(at, KEY_OPEN)?;
                    return self.next_piece(endings, key, headway, out);
                }
                notation.units(marker)[read.into()..].to_vec()
            }
            Phase::Undecided(mut openers) => {
                if at.held.is_empty() {
                    let byte = *guide(self, at.json)?.first()?;
                    openers = self.marker_for(openers, byte);
                }
                let reading = each(openers).find_map(|opener| self.replay(at, opener))?;
                return self.next_piece(endings, reading, headway, out);
            }
            Phase::Key { .. } => {
                let rest = guide(self, at.json)?;
                or_else(self.spelled_key(&rest), &notation.units(KEY_CLOSE)[..1])
            }
            Phase::Entity { alive, read } => self.rest_of_entity(alive, read),
            Phase::Raw(pending) => {
                let stop = &notation.stop[pending.read.into()..];
                // A string that can end may still have to go on, for the sake of its container.
                if self.emit(at.json, b"\"").is_some()
                    && (pending.read > 0 || guide(self, at.json)?.starts_with(b"\""))
                {
                    stop.to_vec()
                } else {
                    let json = self.flushed(at.json, pending).unwrap_or(at.json);
                    let rest = unescaped(&guide(self, json)?);
                    or_else(rest, if pending == Pending::NONE { stop } else { &notation.stop })
                }
            }
            Phase::Json { floor, .. } => {
                let rest = guide(self, at.json)?;
                let is_word = at.json.position.depth == floor && at.json.expect == Expect::Word;
                match rest.first() {
                    Some(b',' | b']' | b'}') if is_word => notation.units(CLOSE)[..1].to_vec(),
                    _ => rest.into_iter().map(Unit::from).collect(),
                }
            }
            Phase::Braced => {
                let rest = guide(self, at.json)?;
                let bare = rest.iter().take_while(|&&byte| byte != b'"').map(|&byte| byte.into());
                match (rest.first(), at.json.expect) {
                    (Some(b'"'), Expect::Key | Expect::KeyOrClose) => {
                        or_else(unescaped(&rest[1..]), &notation.units(KEY_CLOSE)[..1])
                    }
                    _ => or_else(bare.collect(), &notation.stop[..1]),
                }
            }
        };
        Some((at, units))
    }

    /// The one of several markers that stands for this next byte of JSON, or else the first.
    pub(super) fn marker_for(&self, markers: Markers, byte: u8) -> Markers {
        let stands_for = |&marker: &Markers| match marker.trailing_zeros().checked_sub(FIRST_OPENER)
        {
            None => (marker == LEAVE) == matches!(byte, b']' | b'}'),
            Some(index) => match self.notation.markup.openers[index as usize].1 {
                Content::Raw => byte == b'"',
                Content::Json(firsts) => firsts.contains(byte),
                Content::Members => byte == b'{',
                Content::Items => byte == b'[',
            },
        };
        each(markers).find(stands_for).unwrap_or(1 << markers.trailing_zeros())
    }

    pub fn classify(&mut self, at: &MarkupCursor, words: &mut Vec<u32>) -> ClassKind {
        words.extend(at.phase.identity());
        for span in [at.names, at.held] {
            words.push(span.end - span.start);
            words.extend(&self.units[span.start as usize..span.end as usize]);
        }
        // A number that can end shares its JSON class with what follows it, but not its next unit.
        words.push(at.json.expect as u32);
        self.json.classify(&at.json, words)
    }
}
