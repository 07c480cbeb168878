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
    let next = suffix_automaton(text.chars().map(|c| alphabet.class(c) as usize), width);
    let states = next.len() / width;
    limits.allow_states(states as u64)?;
    Ok(Table { alphabet, next, accepting: (0..states).map(|state| state > 0).collect() })
}

/// A row of `width` targets for each state.
fn suffix_automaton(text: impl Iterator<Item = usize>, width: usize) -> Vec<StateId> {
    let (mut nodes, mut next) = (vec![SuffixState { longest: 0, link: DEAD }], vec![DEAD; width]);
    let mut whole = 0;
    for class in text {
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
    next
}

/// Whether a span of whole words may begin or end between two characters. Scripts that are written
/// without spaces have a boundary at each character.
#[cfg(feature = "generate")]
fn is_boundary(before: Option<char>, after: Option<char>) -> bool {
    let joins = |c: char| {
        let is_unspaced = matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
            | '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}');
        regex_syntax::is_word_character(c) && !is_unspaced
    };
    !(before.is_some_and(joins) && after.is_some_and(joins))
}

/// Where `span` first stands in `text` as whole words.
#[cfg(feature = "generate")]
pub(crate) fn find_words(text: &str, span: &str) -> Option<usize> {
    let is_edge = |at| is_boundary(text[..at].chars().next_back(), text[at..].chars().next());
    let (step, mut from) = (span.chars().next()?.len_utf8(), 0);
    loop {
        let start = from + text[from..].find(span)?;
        if is_edge(start) && is_edge(start + span.len()) {
            return Some(start);
        }
        from = start + step;
    }
}

/// Accepts the spans of `text` that begin and end at a word boundary, and not with whitespace.
///
/// It is the suffix automaton of the text with a mark at each boundary, which starts after a mark and
/// accepts before one. The two characters around a place decide whether it has a mark, so a step can
/// pass over the mark without a choice.
#[cfg(feature = "generate")]
pub(super) fn word_table(text: &str, limits: &Limits) -> Result<Table> {
    let (text, length) = (text.trim(), text.chars().count());
    limits.allow_states(length as u64)?;
    let alphabet = Alphabet::of_chars(text.chars())?;
    let (mark, width) = (alphabet.count(), alphabet.count() + 1);
    work::spend(length.saturating_mul(2 * width))?;
    let (mut symbols, mut is_space, mut before) = (Vec::new(), vec![false; mark], None);
    for c in text.chars() {
        symbols.extend(is_boundary(before.replace(c), Some(c)).then_some(mark));
        symbols.push(alphabet.class(c) as usize);
        is_space[alphabet.class(c) as usize] = c.is_whitespace();
    }
    let marked = suffix_automaton(symbols.into_iter().chain([mark]), width);
    let target = |state: StateId, symbol: usize| {
        Some(marked[state as usize * width + symbol]).filter(|&target| target != DEAD)
    };

    let (mut states, mut ids) = (Vec::from_iter(target(0, mark)), vec![DEAD; marked.len() / width]);
    let (mut next, mut accepting, mut done) = (Vec::new(), vec![false], 0);
    while let Some(&state) = states.get(done) {
        let after_mark = target(state, mark);
        for (class, &is_space) in is_space.iter().enumerate() {
            let found = target(state, class).or_else(|| target(after_mark?, class));
            next.push(found.filter(|_| done > 0 || !is_space).map_or(DEAD, |found| {
                if ids[found as usize] == DEAD {
                    ids[found as usize] = states.len() as StateId;
                    states.push(found);
                    accepting.push(!is_space && target(found, mark).is_some());
                }
                ids[found as usize]
            }));
        }
        done += 1;
    }
    limits.allow_states(states.len() as u64)?;
    Ok(Table { alphabet, next, accepting })
}
