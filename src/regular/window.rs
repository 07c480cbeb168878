//! Bounds on a text's length, kept beside the automaton instead of in it.

use super::UNBOUNDED;
use super::dfa::{DEAD, Dfa, ENDLESS, StateId};
use super::lists::Lists;
use crate::error::Result;
use crate::work;

pub(super) struct Window {
    pub min: u64,
    pub max: u64,
    /// Whether every state can put off its end for as long as `min` asks, so that only `max` ever
    /// refuses a character.
    pub min_is_free: bool,
    /// Present if there are both bounds. A state's completions may skip the lengths between them.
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

    /// Drops the bounds that `dfa` keeps by itself. `None` if no string of it fits.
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

    /// While the text is more than `.0` short of `min`, lengths that are `.1` apart fit alike.
    pub fn cycle(&self, dfa: &Dfa) -> (u64, u64) {
        match &self.short {
            Some(short) => (short.cycle_start, short.period()),
            None => (dfa.longest_finite.unwrap_or(0).into(), 1),
        }
    }
}
