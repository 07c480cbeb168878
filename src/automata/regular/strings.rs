//! Counting a language's strings, and finding a short one.

use super::UNBOUNDED;
use super::dfa::ENDLESS;
use super::language::{Inner, Language};
use super::walk::TextState;
use crate::error::Result;
use crate::support::work;

/// The width of the beam search that pads a completion up to the minimum length.
const BEAM: usize = 64;
/// The most units of work that [`Language::has_at_least`] spends.
const SHORT_COUNT: usize = 1 << 16;

impl Language {
    /// The number of strings, or `cap` if there are more. The work counts against the current
    /// limit.
    pub fn count(&self, cap: u64) -> Result<u64> {
        self.count_while(cap, work::spend)
    }

    /// Whether there are at least `least` strings. It is also `false` if that takes long to find
    /// out.
    pub fn has_at_least(&self, least: u64) -> bool {
        let mut left = SHORT_COUNT;
        let spend = |units| left.checked_sub(units).map(|less| left = less).ok_or(());
        let count = self.count_while(least, spend);
        work::charge(SHORT_COUNT - left);
        count == Ok(least)
    }

    /// Counts the paths through the automaton one length at a time, until `spend` fails.
    fn count_while<E>(
        &self,
        cap: u64,
        mut spend: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<u64, E> {
        let Some(state) = self.start() else { return Ok(0) };
        let Inner { dfa, window, .. } = &*self.0;
        // If the start can reach a loop, the gaps between the lengths of strings are at most the
        // number of states, so a window that wide holds a string.
        let runs = (window.max - window.min) / dfa.table.states() as u64;
        if dfa.longest[state.node() as usize] == ENDLESS && (window.max == UNBOUNDED || runs >= cap)
        {
            return Ok(cap);
        }
        let sizes = dfa.table.alphabet.sizes();
        let (settled, period) = window.cycle(dfa);
        // The states after some number of characters, each with the number of ways to it.
        let mut level = vec![(state.node(), 1u64)];
        let (mut length, mut total) = (state.length(), 0u64);
        let mut earlier = (length, level.clone());
        while !level.is_empty() {
            // Each path can be completed, and different paths give different strings.
            if level.iter().fold(total, |sum, &(_, ways)| sum.saturating_add(ways)) >= cap {
                return Ok(cap);
            }
            spend(4 + level.len() * sizes.len() / 2)?;
            let mut next = Vec::new();
            for &(node, ways) in &level {
                total +=
                    if length >= window.min && dfa.shortest[node as usize] == 0 { ways } else { 0 };
                for (class, &size) in (0..).zip(&sizes) {
                    let target = dfa.table.target(node, class);
                    if target != super::dfa::DEAD && window.fits(dfa, target, length + 1) {
                        next.push((target, ways.saturating_mul(size)));
                    }
                }
            }
            next.sort_unstable();
            next.dedup_by(|later, kept| {
                kept.1 = kept.1.saturating_add(if later.0 == kept.0 { later.1 } else { 0 });
                later.0 == kept.0
            });
            (level, length) = (next, length.saturating_add(1));
            // Far below the minimum, levels that repeat can be skipped.
            let ahead = window.min.saturating_sub(length).saturating_sub(settled + 1);
            let span = length - earlier.0;
            if ahead > 0 && span % period == 0 && level == earlier.1 {
                length += ahead - ahead % span;
                earlier.0 = length;
            } else if ahead > 0 && (length - state.length()).is_power_of_two() {
                earlier = (length, level.clone());
            }
        }
        Ok(total)
    }

    /// The most work that a [`shortest_completion`](Self::shortest_completion) takes.
    pub fn completion_work(&self) -> usize {
        let steps = self.table().states().min(BEAM) * self.table().alphabet.count();
        usize::try_from(self.0.window.min).unwrap_or(usize::MAX).saturating_mul(4 + steps)
    }

    /// Appends a shortest text that completes `state`, of letters and digits where it can be.
    pub fn shortest_completion(&self, state: TextState, text: &mut String) {
        let samples = self.table().alphabet.samples();
        let shortest = |state: TextState| self.0.dfa.shortest[state.node() as usize];
        let steps = |from| samples.iter().filter_map(move |&c| Some((self.step(from, c)?, c)));
        // Each entry is a state, the character that led to it, and the entry that it came from.
        let mut trail = vec![(state, '\0', 0)];
        let mut level = 0..1;
        for _ in state.length()..self.0.window.min {
            let mut next: Vec<(TextState, char, usize)> = Vec::new();
            for from in level {
                for (to, c) in steps(trail[from].0) {
                    if next.iter().all(|known| known.0 != to) {
                        next.push((to, c, from));
                    }
                }
            }
            next.sort_by_key(|entry| shortest(entry.0));
            next.truncate(BEAM);
            level = trail.len()..trail.len() + next.len();
            trail.append(&mut next);
        }
        let back = std::iter::successors(Some(level.start), |&at| Some(trail[at].2));
        let chars: Vec<char> = back.take_while(|&at| at != 0).map(|at| trail[at].1).collect();
        text.extend(chars.iter().rev());
        let mut at = trail[level.start].0;
        while let Some((to, c)) = steps(at).find(|&(to, _)| shortest(to) < shortest(at)) {
            text.push(c);
            at = to;
        }
    }
}
