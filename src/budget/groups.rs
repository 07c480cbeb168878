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
use crate::engine::progress::Progress;
use crate::engine::shortcuts::{JsonPlace, Within};
use crate::engine::token_groups::{ESCAPE_BYTES, GroupId, TokenGroups, stay_of};
use crate::vocab::{TokenId, bits};

/// Up to this many tokens are judged one by one sooner than by the classes that they lead to.
const FEW_TOKENS: u32 = 1536;

#[derive(Clone, Copy)]
enum Verdict {
    Fits,
    /// A token fits if it has begun no ban.
    FitsIfInert,
    TooLong,
}

/// The verdicts of one step.
pub(super) struct Groups {
    table: Arc<TokenGroups>,
    place: JsonPlace,
    room: usize,
    /// `None` for a group whose tokens have to be judged alone.
    verdicts: FxHashMap<GroupId, Option<Verdict>>,
}

impl Groups {
    /// `None` unless the recogniser is in a JSON text.
    pub fn new(progress: &mut Progress, room: usize) -> Option<Self> {
        let place = progress.recognizer.shortcuts()?.place(progress.state)?;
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
        let bound = planner.lexeme_bound(progress, b"").and_then(|mut bound| {
            if let Some(hazard) = &bound.hazard {
                bound.exceptions.extend(progress.bans.as_ref()?.hazards(hazard)?);
            }
            bound.exceptions.retain(|&token| bits::get(unsettled, token));
            Some(bound)
        });
        let mut left = 0;
        for &(unfinished, tokens) in kinds {
            if bound.as_ref().is_some_and(|bound| bound.tokens + unfinished <= self.room) {
                bits::subtract(unsettled, tokens);
            } else {
                left +=
                    unsettled.iter().zip(tokens).map(|(a, b)| (a & b).count_ones()).sum::<u32>();
            }
        }
        bound.iter().for_each(|bound| bits::set_all(unsettled, &bound.exceptions));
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
        let verdict = self.verdicts.get(&group).copied().unwrap_or_else(|| {
            let verdict = self.judge(progress, planner, token, in_string);
            self.verdicts.insert(group, verdict);
            verdict
        });
        match verdict? {
            Verdict::Fits => Some(true),
            Verdict::FitsIfInert => {
                let last = *progress.vocabulary.text(token)?.last()?;
                (last != b'\\' && progress.bans.as_ref()?.is_inert(last)).then_some(true)
            }
            Verdict::TooLong => Some(false),
        }
    }

    fn judge(
        &self,
        progress: &mut Progress,
        planner: &mut Planner,
        token: TokenId,
        in_string: bool,
    ) -> Option<Verdict> {
        let vocabulary = progress.vocabulary.clone();
        let text = vocabulary.text(token)?;
        if let Some(stay) = stay_of(text, in_string) {
            let bound = planner.lexeme_bound(progress, &text[..stay.start])?;
            let fits = bound.exceptions.is_empty() && bound.tokens + stay.unfinished <= self.room;
            let Some(hazard) = bound.hazard.filter(|_| fits) else {
                return fits.then_some(Verdict::Fits);
            };
            let is_safe = stay.unfinished == 0 && progress.bans.as_ref()?.is_safe_at_rest(&hazard);
            return is_safe.then_some(Verdict::FitsIfInert);
        }
        self.place.ignores_whitespace.then_some(())?;
        let search = planner.plan_after(progress, token)?;
        (!search.is_particular || !self.place.is_remembered).then_some(())?;
        let fits = search.length().is_some_and(|length| length <= self.room);
        Some(if fits { Verdict::Fits } else { Verdict::TooLong })
    }
}
