//! Bounds on a text's length, kept beside the automaton instead of in it.
//!
//! A reader counts its characters, and takes a transition only if the text can then still end at an
//! allowed length. That keeps the invariant that every state it reaches can be completed.
//! [`Window::fits`] has three cases:
//!
//! | Case | The test |
//! | --- | --- |
//! | The text has reached `min` | The state's shortest completion stays within `max` |
//! | It has not, and there is no `max` | The state's longest completion reaches `min` |
//! | It has not, and there is a `max` | A look-up in [`ShortOfMin`] |
//!
//! The last case needs a table, because the lengths of a state's completions can have gaps. Row 0
//! has the states that can end within `max - min` characters, and row `n + 1` the states with a
//! transition into row `n`. Each row depends only on the one before, so the rows soon repeat, and
//! one cycle of them serves a `min` of any size.
//!
//! # Example
//!
//! `(ab)*` has the states *even* and *odd*. With `min = max = 5`, row 0 is {even}, row 1 is {odd},
//! and row 2 is row 0 again. At the start the text is 5 short, which is row 1. That row lacks
//! *even*, so the language is empty.

use super::UNBOUNDED;
use super::dfa::{DEAD, Dfa, ENDLESS, StateId};
use super::lists::Lists;
use crate::error::Result;
use crate::support::work;

pub(super) struct Window {
    pub min: u64,
    pub max: u64,
    /// Whether every state has completions that are long enough for `min`. If so, only `max` ever
    /// refuses a character.
    pub min_is_free: bool,
    /// Present if there are both bounds.
    short: Option<ShortOfMin>,
}

/// Row `n` has the states that can end within the window when the text is `n` short of `min`.
struct ShortOfMin {
    rows: Lists<u64>,
    /// The rows from this one on repeat without end.
    cycle_start: u64,
}

impl ShortOfMin {
    fn new(dfa: &Dfa, min: u64, max: u64) -> Result<Self> {
        debug_assert!(0 < min && min <= max && max != UNBOUNDED);
        let states = dfa.table.states();
        let row_of = |has: &dyn Fn(usize) -> bool| {
            let mut row = vec![0u64; states.div_ceil(64)];
            (0..states).for_each(|state| row[state / 64] |= u64::from(has(state)) << (state % 64));
            row
        };
        let mut rows = Lists::new();
        let mut row = row_of(&|state| u64::from(dfa.shortest[state]) <= max - min);
        loop {
            let count = rows.count() as u64;
            let id = u64::from(rows.intern(&row));
            if id < count || id == min {
                return Ok(ShortOfMin { rows, cycle_start: id });
            }
            work::spend(4 + dfa.table.next.len() / 8)?;
            let leads_on = |&target: &StateId| target != DEAD && has(&row, target);
            row = row_of(&|state| dfa.table.row(state as StateId).iter().any(leads_on));
        }
    }

    fn period(&self) -> u64 {
        self.rows.count() as u64 - self.cycle_start
    }

    fn row(&self, missing: u64) -> &[u64] {
        let index = match missing.checked_sub(self.cycle_start) {
            Some(past) => self.cycle_start + past % self.period(),
            None => missing,
        };
        self.rows.get(index as u32)
    }
}

fn has(row: &[u64], state: StateId) -> bool {
    row[state as usize / 64] >> (state % 64) & 1 != 0
}

impl Window {
    pub const OPEN: Window = Window { min: 0, max: UNBOUNDED, min_is_free: true, short: None };

    pub fn heap_bytes(&self) -> usize {
        self.short.as_ref().map_or(0, |short| short.rows.heap_bytes())
    }

    /// The window `min..=max`, without any bound that all strings of `dfa` meet anyway. `None` if
    /// no string of `dfa` fits.
    pub fn new(dfa: &Dfa, min: u64, max: u64) -> Result<Option<Self>> {
        if min > max || dfa.table.states() == 0 {
            return Ok(None);
        }
        let min = if min <= dfa.shortest[0].into() { 0 } else { min };
        let is_slack = dfa.longest[0] != ENDLESS && max >= dfa.longest[0].into();
        let max = if is_slack { UNBOUNDED } else { max };
        let mut window = Window { min, max, ..Window::OPEN };
        if min > 0 && max == UNBOUNDED {
            window.min_is_free = min == 1 || dfa.longest_finite.is_none();
        } else if min > 0 {
            let short = ShortOfMin::new(dfa, min, max)?;
            let size = |missing| short.row(missing).iter().map(|w| w.count_ones()).sum::<u32>();
            let mut after_a_character = 1..min.min(short.rows.count() as u64 + 1);
            window.min_is_free = after_a_character.all(|n| size(n) as usize == dfa.table.states());
            window.short = Some(short);
        }
        Ok(window.fits(dfa, 0, 0).then_some(window))
    }

    /// Whether a text that is in `state` after `length` characters can end within the window.
    #[inline]
    pub fn fits(&self, dfa: &Dfa, state: StateId, length: u64) -> bool {
        if length >= self.min {
            return length.saturating_add(dfa.shortest[state as usize].into()) <= self.max;
        }
        match (&self.short, dfa.longest[state as usize]) {
            (Some(short), _) => has(short.row(self.min - length), state),
            (None, longest) => longest == ENDLESS || u64::from(longest) >= self.min - length,
        }
    }

    /// Returns `(settled, period)`. While a text is more than `settled` characters short of `min`,
    /// two lengths that differ by `period` allow the same transitions.
    pub fn cycle(&self, dfa: &Dfa) -> (u64, u64) {
        match &self.short {
            Some(short) => (short.cycle_start, short.period()),
            None => (dfa.longest_finite.unwrap_or(0).into(), 1),
        }
    }
}
