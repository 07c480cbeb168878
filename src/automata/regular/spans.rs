//! The suffix automaton of a text: the DFA of all its spans (substrings).
//!
//! Two spans lead to the same state if they end at the same places in the text. In `abab`, `b` and
//! `ab` share a state. The automaton is built one character at a time by the usual online
//! algorithm, and has at most two states for each character.

use super::alphabet::Alphabet;
use super::dfa::{DEAD, StateId, Table};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::work;

#[derive(Clone, Copy)]
struct SuffixState {
    /// The length of the longest span that leads here.
    longest: usize,
    /// The state of the longest suffix of that span which leads elsewhere.
    link: StateId,
}

/// Accepts the spans of `text` that are not empty.
pub(super) fn table(text: &str, limits: &Limits) -> Result<Table> {
    let length = text.chars().count();
    limits.allow_states(length as u64)?;
    let alphabet = Alphabet::of_chars(text.chars())?;
    let width = alphabet.count();
    work::spend(length.saturating_mul(width))?;

    let (mut nodes, mut next) = (vec![SuffixState { longest: 0, link: DEAD }], vec![DEAD; width]);
    let mut whole = 0;
    for c in text.chars() {
        let class = alphabet.class(c) as usize;
        let edge = |state: StateId| state as usize * width + class;
        let mut suffix = std::mem::replace(&mut whole, nodes.len() as StateId);
        nodes.push(SuffixState { longest: nodes[suffix as usize].longest + 1, link: 0 });
        next.resize(next.len() + width, DEAD);
        while suffix != DEAD && next[edge(suffix)] == DEAD {
            next[edge(suffix)] = whole;
            suffix = nodes[suffix as usize].link;
        }
        if suffix == DEAD {
            continue;
        }
        let (known, longest) = (next[edge(suffix)], nodes[suffix as usize].longest + 1);
        if nodes[known as usize].longest == longest {
            nodes[whole as usize].link = known;
            continue;
        }
        // Only the shorter spans of `known` also end here, so they get a state of their own.
        let split = nodes.len() as StateId;
        nodes.push(SuffixState { longest, ..nodes[known as usize] });
        next.extend_from_within(known as usize * width..(known as usize + 1) * width);
        while suffix != DEAD && next[edge(suffix)] == known {
            next[edge(suffix)] = split;
            suffix = nodes[suffix as usize].link;
        }
        nodes[known as usize].link = split;
        nodes[whole as usize].link = split;
    }
    limits.allow_states(nodes.len() as u64)?;
    Ok(Table { alphabet, next, accepting: (0..nodes.len()).map(|state| state > 0).collect() })
}
