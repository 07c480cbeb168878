//! The shortcuts of a JSON grammar that still hold under bans.
//!
//! They need JSON's punctuation to be *inert*: a part of no ban. A lexeme then cannot finish a ban that
//! an earlier one has begun, so the grammar's fixed texts can be tested by themselves.

use super::Hazard;
use super::recognizer::{Banned, State};
use super::screen::Screen;
use super::watch::{Region, Watch};
use crate::engine::shortcuts::{JsonPlace, Letters, LexemeBound, Shortcuts, TextScreen, Unbanned};
use crate::engine::token_groups::PUNCTUATION;
use crate::support::ByteSet;
use crate::syntax::layout::SPACES;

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
}

impl Shortcuts for Banned {
    fn place(&mut self, (at, _): State) -> Option<JsonPlace> {
        let mut place = self.inner.shortcuts()?.place(at)?;
        place.ignores_whitespace &= SPACES.without(self.bans.0.screen.inert).is_empty();
        Some(place)
    }

    /// What follows a lexeme begins with an inert mark, so it is allowed after every token or after none.
    fn lexeme_bound(&mut self, (at, watch): State, most_bytes: usize) -> Option<LexemeBound> {
        let bound = self.inner.shortcuts()?.lexeme_bound(at, most_bytes)?;
        let screen = &self.bans.0.screen;
        let is_safe = bound.letters.bytes.without(screen.inert).is_empty();
        let hazard = (!is_safe).then(|| Hazard { watch, letters: bound.letters.clone() });
        let rest = Watch::at_rest(screen, watch.region);
        let is_usable = self.bans.0.bytes_of_tokens.is_empty()
            && (is_safe || watch.region == Region::InString)
            && bound.endings.iter().all(|(_, text)| rest.can_end_with(screen, text));
        is_usable.then_some(LexemeBound { hazard, ..bound })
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
