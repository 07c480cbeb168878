//! Judges the tokens of a JSON text a group at a time.
//!
//! Tokens that stay in the lexeme under way are most of a mask, and they need no plans. The lexeme can
//! be finished in so many bytes whatever they are, and the rest of the completion is the same for all.
//! In `{"mail":"a`, under a pattern that never needs more than 5 bytes, they all fit if those 5 and the
//! tokens of `"}` do. That is an upper bound, so tokens that it does not admit are still *unsettled*.
//!
//! The other tokens differ mostly in whitespace, or in what they put before a closing quote. The first
//! of each [group](crate::engine::token_groups) is judged for them all.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::plans::Planner;
use crate::engine::completion::{JsonPlace, Within};
use crate::engine::progress::Progress;
use crate::engine::token_groups::{ESCAPE_BYTES, GroupId, TokenGroups, stay_of};
use crate::vocab::{TokenId, bits};

/// Up to this many tokens are judged one by one sooner than by the classes that they lead to.
const FEW_TOKENS: u32 = 512;

/// The verdicts of one step.
pub(super) struct Groups {
    table: Arc<TokenGroups>,
    place: JsonPlace,
    room: usize,
    /// Whether the tokens of a group fit. `None` if each has to be judged alone.
    verdicts: FxHashMap<GroupId, Option<bool>>,
}

impl Groups {
    /// `None` unless the recogniser is in a JSON text.
    pub fn new(progress: &mut Progress, room: usize) -> Option<Self> {
        let place = progress.recognizer.json_place(progress.state)?;
        let table = progress.vocabulary.table(TokenGroups::new);
        Some(Groups { table, place, room, verdicts: FxHashMap::default() })
    }

    /// Takes the tokens that stay in the string under way out of `unsettled`, if they surely fit.
    /// Returns whether few such tokens are left.
    pub fn admit_staying(
        &self,
        progress: &mut Progress,
        planner: &mut Planner,
        unsettled: &mut [u32],
    ) -> bool {
        let half_written = [(ESCAPE_BYTES, &self.table.without_quote)];
        let staying = self.table.staying.each_ref().map(|(bytes, tokens)| (*bytes, tokens));
        let kinds = match self.place.within {
            Within::Structure => return true,
            Within::String => &staying[..],
            Within::Character => &half_written[..],
        };
        let bound = planner.lexeme_bound(progress, b"");
        let mut left = 0;
        for &(unfinished, tokens) in kinds {
            let bound = bound.as_ref().filter(|bound| bound.tokens + unfinished <= self.room);
            let exceptions = bound.and_then(|bound| match bound.hazard {
                None => Some(Vec::new()),
                Some(hazard) => progress.bans.as_ref().filter(|_| unfinished == 0)?.hazards(hazard),
            });
            let Some(mut exceptions) = exceptions else {
                let both = unsettled.iter().zip(tokens).map(|(a, b)| (a & b).count_ones());
                left += both.sum::<u32>();
                continue;
            };
            exceptions.retain(|&token| bits::get(unsettled, token));
            bits::subtract(unsettled, tokens);
            bits::set_all(unsettled, &exceptions);
        }
        left <= FEW_TOKENS
    }

    /// Whether `token` fits, if its group can tell.
    #[inline]
    pub fn fits(
        &mut self,
        progress: &mut Progress,
        planner: &mut Planner,
        token: TokenId,
    ) -> Option<bool> {
        let in_string = self.place.within != Within::Structure;
        let group = self.table.group(token, in_string)?;
        let telling = self.place.telling_bytes;
        if !telling.is_empty() && telling.contains(*progress.vocabulary.text(token)?.first()?) {
            return None;
        }
        self.verdicts.get(&group).copied().unwrap_or_else(|| {
            let verdict = self.judge(progress, planner, token, in_string);
            self.verdicts.insert(group, verdict);
            verdict
        })
    }

    fn judge(
        &self,
        progress: &mut Progress,
        planner: &mut Planner,
        token: TokenId,
        in_string: bool,
    ) -> Option<bool> {
        let vocabulary = progress.vocabulary.clone();
        let text = vocabulary.text(token)?;
        if let Some(stay) = stay_of(text, in_string) {
            let bound = planner.lexeme_bound(progress, &text[..stay.start])?;
            let fits = bound.hazard.is_none() && bound.tokens + stay.unfinished <= self.room;
            return fits.then_some(true);
        }
        self.place.ignores_whitespace.then_some(())?;
        let search = planner.plan_after(progress, token).filter(|search| !search.is_particular)?;
        Some(search.length().is_some_and(|length| length <= self.room))
    }
}
