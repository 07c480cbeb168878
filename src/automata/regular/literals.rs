//! The automaton of a list of strings, built without an NFA.
//!
//! The strings are added to a trie in sorted order, so a subtree is complete as soon as a string
//! branches off above it. Each complete subtree is interned at once, which merges equal ones:
//! `cats` and `rats` share the states of `ats`. Only the path of the latest string is ever kept
//! unmerged.

use super::alphabet::{Alphabet, Class};
use super::dfa::{DEAD, StateId, Table};
use super::lists::Lists;
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

/// A marker in a state's list of transitions, which says that the state accepts.
const ACCEPTS: (Class, StateId) = (Class::MAX, DEAD);

/// A trie whose equal subtrees are joined as soon as they are complete.
struct MinimalTrie {
    states: Lists<(Class, StateId)>,
    /// The transitions of the unfinished states, which lie along the latest string.
    open: Vec<(Class, StateId)>,
    /// For each character of that string: its class, and where the next state's transitions begin
    /// in `open`.
    path: Vec<(Class, usize)>,
}

impl MinimalTrie {
    /// Interns the unfinished states that lie more than `depth` characters deep.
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
    let alphabet = Alphabet::of_chars(strings.iter().flat_map(|string| string.chars()))?;

    let mut trie = MinimalTrie { states: Lists::new(), open: Vec::new(), path: Vec::new() };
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
