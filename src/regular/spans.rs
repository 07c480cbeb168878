//! The suffix automaton of a text, which has at most two states for each character.

use std::collections::BTreeSet;

use super::alphabet::Alphabet;
use super::dfa::{DEAD, StateId, Table};
use crate::error::Result;
use crate::limits::Limits;
use crate::work;

#[derive(Clone, Copy)]
struct Node {
    /// The length of the longest span that leads here.
    longest: usize,
    /// The state of the longest suffix of that span which leads elsewhere.
    link: StateId,
}

/// Accepts the spans of `text` that are not empty.
pub(super) fn table(text: &str, limits: &Limits) -> Result<Table> {
    let length = text.chars().count();
    limits.allow_states(length as u64)?;
    let sets: Vec<_> =
        BTreeSet::from_iter(text.chars()).into_iter().map(|c| vec![(c, c)]).collect();
    let (alphabet, _) = Alphabet::separating(&sets)?;
    let width = alphabet.count();
    work::spend(length.saturating_mul(width))?;

    let (mut nodes, mut next) = (vec![Node { longest: 0, link: DEAD }], vec![DEAD; width]);
    let mut whole = 0;
    for c in text.chars() {
        let class = alphabet.class(c) as usize;
        let edge = |state: StateId| state as usize * width + class;
        let mut suffix = std::mem::replace(&mut whole, nodes.len() as StateId);
        nodes.push(Node { longest: nodes[suffix as usize].longest + 1, link: 0 });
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
        nodes.push(Node { longest, ..nodes[known as usize] });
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
