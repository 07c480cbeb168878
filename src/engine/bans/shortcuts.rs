//! The shortcuts of a JSON grammar that still hold under bans.
//!
//! They need JSON's punctuation to be *inert*: a part of no ban. A lexeme then cannot finish a ban that
//! an earlier one has begun, so the grammar's fixed texts can be tested by themselves.

use super::Hazard;
use super::recognizer::{Banned, State};
use super::screen::Screen;
use super::watch::{Region, Watch};
use crate::engine::completion::{Completer, Completion};
use crate::engine::recognizer::Recognizer;
use crate::engine::shortcuts::{JsonPlace, Letters, LexemeBound, Shortcuts, TextScreen, Unbanned};
use crate::engine::token_groups::PUNCTUATION;
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;

/// A way around a ban may write a new key, which has to differ from the one under way.
const NEW_KEY_BYTES: usize = 2;

impl TextScreen for Screen {
    fn allows(&self, json: &[u8]) -> bool {
        Watch::at_rest(self, Region::BetweenStrings).can_end_with(self, json)
    }

    fn inert(&self) -> ByteSet {
        self.inert
    }
}

impl Banned {
    /// Whether the grammar's own completion is allowed after any one token.
    pub(super) fn needs_no_detour(&mut self, (at, _): State) -> bool {
        let shared = &*self.bans.0;
        [PUNCTUATION, SPACES].iter().all(|marks| marks.without(shared.screen.inert).is_empty())
            && shared.bytes_of_tokens.is_empty()
            && self.inner.shortcuts().is_some_and(|json| json.is_bound_clear(at, &shared.screen))
    }

    /// What a completion writes in place of `rest`, which closes the string under way and is banned.
    fn around_bans(&mut self, at: State, rest: &[u8], most_bytes: usize) -> Option<Vec<u8>> {
        let anchored = || Completion { is_anchored: true, ..Completion::new(most_bytes) };
        let (mut own, mut after) = (anchored(), anchored());
        (rest.starts_with(b"\"") && self.inner.complete(at.0, &mut own)).then_some(())?;
        let mut closing = own.text.strip_suffix(rest)?.iter().chain(b"\"");
        let closed = closing.try_fold(at, |at, &byte| self.step(at, byte))?;
        self.complete(closed, &mut after).then(|| [b"\"", &after.text[..]].concat())
    }
}

impl Shortcuts for Banned {
    fn place(&mut self, (at, _): State) -> Option<JsonPlace> {
        let mut place = self.inner.shortcuts()?.place(at)?;
        place.ignores_whitespace &= SPACES.without(self.bans.0.screen.inert).is_empty();
        Some(place)
    }

    /// What follows a lexeme begins with an inert mark, so it is allowed after every token or after none.
    fn lexeme_bound(&mut self, (at, watch): State, most_bytes: usize) -> Option<LexemeBound> {
        let mut bound = self.inner.shortcuts()?.lexeme_bound(at, most_bytes)?;
        let screen = &self.bans.0.screen;
        let is_safe = bound.letters.bytes.without(screen.inert).is_empty();
        (self.bans.0.bytes_of_tokens.is_empty() && (is_safe || watch.region == Region::InString))
            .then_some(())?;
        bound.hazard = (!is_safe).then(|| Hazard { watch, letters: bound.letters.clone() });
        let rest = Watch::at_rest(screen, watch.region);
        if !bound.endings.iter().all(|(_, text)| rest.can_end_with(screen, text)) {
            let [(bytes, text)] = &mut bound.endings[..] else { return None };
            *text = self.around_bans((at, watch), text, most_bytes)?;
            *bytes += NEW_KEY_BYTES;
        }
        Some(bound)
    }

    fn string_letters(&mut self, (at, _): State) -> Option<Letters> {
        self.inner.shortcuts()?.string_letters(at)
    }

    fn is_bound_clear(&mut self, _: State, _: &dyn TextScreen) -> bool {
        false
    }

    fn without_bans(&mut self, (state, watch): State) -> Option<Unbanned> {
        (watch.region == Region::InString && self.bans.0.bytes_of_tokens.is_empty()).then(|| {
            let hazard = Hazard { watch, letters: Letters::default() };
            Unbanned { recognizer: self.inner.clone(), state, hazard }
        })
    }
}
