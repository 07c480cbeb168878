//! Screens an output twice: as its bytes spell it, and as its JSON strings decode.

use super::screen::{Screen, Track};
use crate::automata::regular::{Fed, Partial};

/// An escape that this many steps cannot finish is refused, which only ever loses a spelling.
const ESCAPE_STEPS: usize = 4096;
const ESCAPE_BYTES: &[u8] = b"nrtbf/\"\\u0123456789acdeABCDEF";

/// Where a grammar's texts have JSON strings, in which bans also hold on the decoded text.
#[derive(Clone, Copy)]
pub(crate) enum JsonStrings {
    None,
    /// The text is JSON, so each quote that is not escaped opens or closes one.
    AtEachQuote,
    Anywhere,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Region {
    /// Text that has no escapes.
    Plain,
    BetweenStrings,
    InString,
    /// Text that may have JSON strings anywhere, so whatever reads as an escape is decoded.
    Mixed,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Watch {
    pub(super) region: Region,
    written: Track,
    /// At the screen's start in a region without escapes.
    decoded: Track,
    partial: Partial,
}

impl Watch {
    pub(super) fn start(screen: &Screen, strings: JsonStrings) -> Self {
        let region = match strings {
            JsonStrings::None => Region::Plain,
            JsonStrings::AtEachQuote => Region::BetweenStrings,
            JsonStrings::Anywhere => Region::Mixed,
        };
        Self::at_rest(screen, region)
    }

    /// With no ban begun.
    pub(super) fn at_rest(screen: &Screen, region: Region) -> Self {
        Watch { region, written: screen.start, decoded: screen.start, partial: Partial::NONE }
    }

    pub(super) fn identity(self) -> [u32; 6] {
        let ([a, b], [c, d]) = (self.written.identity(), self.decoded.identity());
        [a, b, c, d, self.region as u32, self.partial.to_bits()]
    }

    /// Like its identity, but half-written characters that no ban has are told apart only by their shape.
    pub(super) fn class(self, screen: &Screen) -> [u32; 7] {
        let is_harmless = self.after_any_character(screen).is_some();
        let [a, b, c, d, region, partial] = self.identity();
        [
            a,
            b,
            c,
            d,
            region,
            if is_harmless { self.partial.shape() } else { partial },
            is_harmless.into(),
        ]
    }

    /// With no banned string begun.
    pub(super) fn without_strings(self, screen: &Screen) -> Self {
        let [written, decoded] =
            [self.written, self.decoded].map(|t| t.with_strings_of(screen.start));
        Watch { written, decoded, ..self }
    }

    fn decodes(self) -> bool {
        matches!(self.region, Region::InString | Region::Mixed)
    }

    pub(super) fn is_between_characters(self) -> bool {
        self.partial.is_none()
    }

    /// Whether the next byte has to go on with a UTF-8 character. An escape may turn out to be none.
    pub(super) fn is_inside_a_character(self) -> bool {
        !self.partial.is_none() && !self.partial.is_escape()
    }

    pub(super) fn can_end(self, screen: &Screen) -> bool {
        !self.is_inside_a_character()
            && screen.can_end(self.written)
            && (self.partial.is_escape() || !self.decodes() || screen.can_end(self.decoded))
    }

    /// `None` if `byte` finishes a ban, or begins a character that could only do so.
    #[inline]
    pub(super) fn step(self, screen: &Screen, byte: u8) -> Option<Self> {
        let (next, mut steps) = (self.feed(screen, byte)?, ESCAPE_STEPS);
        (next.partial.is_none() || next.can_finish(screen, &mut steps)).then_some(next)
    }

    /// [`step`](Self::step) on each byte of `text`.
    #[inline]
    pub(super) fn read(self, screen: &Screen, text: &[u8]) -> Option<Self> {
        text.iter().try_fold(self, |watch, &byte| watch.step(screen, byte))
    }

    /// Whether the output may go on with `text`, which ends between characters, and then end.
    pub(super) fn can_end_with(self, screen: &Screen, text: &[u8]) -> bool {
        // After an inert byte, a search for the strings is enough, and much faster than stepping.
        let inert = text.iter().position(|&byte| screen.inert.contains(byte));
        if let Some((head, tail)) = inert.map(|at| text.split_at(at + 1))
            && !screen.has_regexes
            && !text.contains(&b'\\')
            && !screen.hints.is_match(tail)
            && self.read(screen, head).is_some_and(|end| end == Watch::at_rest(screen, end.region))
        {
            return true;
        }
        self.read(screen, text).is_some_and(|end| end.can_end(screen))
    }

    /// The state that any way to finish a half-written UTF-8 character leads to, if no ban has one of
    /// those characters.
    pub(super) fn after_any_character(self, screen: &Screen) -> Option<Self> {
        (self.is_inside_a_character() && screen.is_reset_by(self.partial))
            .then(|| Self::at_rest(screen, self.region))
    }

    fn can_finish(self, screen: &Screen, steps: &mut usize) -> bool {
        if !self.partial.is_escape() {
            let tracks = &[self.written, self.decoded][..1 + usize::from(self.decodes())];
            return self.partial.is_none() || screen.can_finish(tracks, self.partial);
        }
        // The escape's own bytes are screened too, so they have to be tried.
        let mut valid = ESCAPE_BYTES.iter().filter(|&&b| self.partial.feed_json(b) != Fed::Invalid);
        screen.can_finish(&[self.decoded], self.partial)
            && valid.any(|&byte| {
                *steps = steps.saturating_sub(1);
                *steps > 0 && self.feed(screen, byte).is_some_and(|w| w.can_finish(screen, steps))
            })
    }

    #[inline]
    fn feed(mut self, screen: &Screen, byte: u8) -> Option<Self> {
        let mut partial = std::mem::take(&mut self.partial);
        if partial.is_escape() {
            match partial.feed_json(byte) {
                Fed::Char(c, _) => self.decoded = screen.step(self.decoded, c)?,
                Fed::Pending(next) => self.partial = next,
                // It was no escape after all, and reads as it was written.
                Fed::Close | Fed::Invalid => {
                    (self.decoded, partial) = (self.written, Partial::NONE)
                }
            }
            if partial.is_escape() {
                return Some(Watch { written: screen.step(self.written, byte.into())?, ..self });
            }
        }
        let c = match partial.feed_utf8(byte) {
            Fed::Char(c, _) => c,
            // Forgetting a begun ban at once keeps the states inside characters few.
            Fed::Pending(partial) if screen.is_reset_by(partial) => {
                return Some(Watch { partial, ..Self::at_rest(screen, self.region) });
            }
            Fed::Pending(partial) => return Some(Watch { partial, ..self }),
            Fed::Close | Fed::Invalid => return None,
        };
        self.written = screen.step(self.written, c)?;
        match (self.region, Partial::NONE.feed_json(byte)) {
            (Region::BetweenStrings, Fed::Close) => self.region = Region::InString,
            (Region::Plain | Region::BetweenStrings, _) => {}
            (Region::InString, Fed::Close) if !screen.can_end(self.decoded) => return None,
            (Region::InString, Fed::Close) => {
                (self.region, self.decoded) = (Region::BetweenStrings, screen.start);
            }
            (_, Fed::Pending(escape)) if c == '\\' => self.partial = escape,
            _ => self.decoded = screen.step(self.decoded, c)?,
        }
        Some(self)
    }
}
