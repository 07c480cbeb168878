//! The automaton of a list of strings.

use std::collections::BTreeSet;

use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, StateId, Table};
use super::lists::Lists;
use crate::error::Result;
use crate::limits::Limits;
use crate::work;

/// Stands among a state's transitions to say that it accepts.
const ACCEPTS: (Class, StateId) = (Class::MAX, DEAD);

/// A trie whose equal subtrees are joined as soon as they are complete.
struct Joined {
    states: Lists<(Class, StateId)>,
    /// The transitions of the states along the latest string, and where each state's begin.
    open: Vec<(Class, StateId)>,
    path: Vec<(Class, usize)>,
}

impl Joined {
    fn close_down_to(&mut self, depth: usize) {
        for (class, start) in self.path.drain(depth..).rev() {
            let state = self.states.intern(&self.open[start..]);
            self.open.truncate(start);
            self.open.push((class, state));
        }
    }
}

pub(super) fn table(mut strings: Vec<&str>, limits: &Limits) -> Result<Table> {
    strings.sort_unstable();
    strings.dedup();
    work::spend(strings.iter().map(|string| string.len()).sum())?;
    let chars = strings.iter().flat_map(|string| string.chars());
    let chars = chars.fold(BTreeSet::new(), |mut set, c| {
        set.insert(c);
        set
    });
    let sets: Vec<_> = chars.into_iter().map(|c| vec![(c, c)]).collect();
    let (alphabet, _) = Alphabet::separating(&sets)?;

    let mut trie = Joined { states: Lists::new(), open: Vec::new(), path: Vec::new() };
    let mut previous = "";
    for string in strings {
        let shared = previous.chars().zip(string.chars()).take_while(|(a, b)| a == b).count();
        trie.close_down_to(shared);
        let start = trie.open.len();
        trie.path.extend(string.chars().skip(shared).map(|c| (alphabet.class(c), start)));
        trie.open.push(ACCEPTS);
        limits.allow_states(trie.states.count().max(trie.path.len()) as u64)?;
        previous = string;
    }
    trie.close_down_to(0);
    // The root is the last state to be made, and must be the first in the table.
    let root = trie.states.intern(&trie.open);
    let (states, width) = (trie.states.count(), alphabet.count());
    limits.allow_states(states as u64)?;
    work::spend(states.saturating_mul(width) / 2)?;
    let (mut next, mut accepting) = (vec![DEAD; states * width], vec![false; states]);
    for (row, state) in (0..=root).rev().enumerate() {
        for &(class, target) in trie.states.get(state) {
            match (class, target) {
                ACCEPTS => accepting[row] = true,
                _ => next[row * width + class as usize] = root - target,
            }
        }
    }
    Ok(Table { alphabet, next, accepting })
}
