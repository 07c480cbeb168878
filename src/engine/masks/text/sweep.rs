//! Runs many tokens through an automaton, at a cost that does not depend on the automaton.
//!
//! It serves the states that the sieve can say little about, such as those of a pattern that forbids
//! a word. Tokens are kept decoded and sorted by their length, so the loop over a token's characters
//! has no branch that is hard to predict, and the processor works on several tokens at once.
//!
//! A bound on length is checked only after a token's last character. If the text can be completed from
//! there, it could be from every point before.

use std::array;

use super::tables::SHORT;
use crate::automata::regular::{Class, DEAD, Language, TextState};
use crate::vocab::{TokenId, bits};

/// This many tokens are read side by side, since each step of one has to wait for the last.
const LANES: usize = 4;

#[derive(Clone, Copy)]
struct Automaton<'a> {
    rows: &'a [u32],
    width: usize,
    /// The column for each symbol.
    classes: &'a [Class],
}

impl Automaton<'_> {
    /// The state after each of `texts`, which have one length, or [`DEAD`].
    #[inline(never)]
    fn read(self, from: u32, texts: [&[u16]; LANES]) -> [u32; LANES] {
        let Automaton { rows, width, classes } = self;
        let length = texts[0].len();
        let texts = texts.map(|text| &text[..length]);
        let (mut nodes, mut deaths) = ([from; LANES], [0; LANES]);
        for at in 0..length {
            for ((node, death), text) in nodes.iter_mut().zip(&mut deaths).zip(texts) {
                let next = rows[*node as usize * width + classes[usize::from(text[at])] as usize];
                // Only `DEAD` has its top bit set. A text that meets it goes on in state 0.
                let dead = (next.cast_signed() >> 31).cast_unsigned();
                (*node, *death) = (next & !dead, *death | dead);
            }
        }
        array::from_fn(|lane| nodes[lane] | deaths[lane])
    }
}

/// The tokens of one length, and their symbols one token after another.
#[derive(Clone, Default)]
struct Group {
    tokens: Vec<TokenId>,
    symbols: Vec<u16>,
}

pub(super) struct Sweep {
    /// By length.
    groups: Vec<Group>,
    /// The mask of all their tokens.
    covered: Vec<u32>,
}

impl Sweep {
    /// It leaves out the few tokens that are long, or that have a symbol of more than 16 bits.
    pub fn new<'a>(words: usize, tokens: impl Iterator<Item = (TokenId, &'a [u32])>) -> Self {
        let (mut groups, mut covered) =
            (vec![Group::default(); SHORT as usize + 1], vec![0; words]);
        for (token, symbols) in tokens {
            if let Some(group) = groups.get_mut(symbols.len())
                && symbols.iter().all(|&symbol| symbol <= u16::MAX.into())
            {
                group.tokens.push(token);
                group.symbols.extend(symbols.iter().map(|&symbol| symbol as u16));
                bits::set(&mut covered, token);
            }
        }
        groups.iter_mut().for_each(|group| group.symbols.shrink_to_fit());
        Sweep { groups, covered }
    }

    /// Takes the tokens that it covers out of `doubtful`, and adds to `allowed` those of them that can
    /// follow `state`. `classes` has the language's class for each symbol.
    pub fn decide(
        &self,
        language: &Language,
        state: TextState,
        classes: &[Class],
        doubtful: &mut [u32],
        allowed: &mut [u32],
    ) {
        const BATCH: usize = 1024;
        let (table, is_bounded) = (language.table(), language.lengths() != (0, u64::MAX));
        let automaton = Automaton { rows: table.rows(), width: table.alphabet.count(), classes };
        let mut picked = [0; BATCH];
        // For each state of the automaton: the last length that it was asked about, and whether it fits.
        let mut fitting = vec![(0u8, false); if is_bounded { table.states() } else { 0 }];
        for (length, group) in self.groups.iter().enumerate().skip(1) {
            let batches = group.tokens.chunks(BATCH).zip(group.symbols.chunks(BATCH * length));
            for (tokens, symbols) in batches {
                let mut count = 0;
                for (index, &token) in (0u16..).zip(tokens) {
                    picked[count] = index;
                    count += usize::from(bits::get(doubtful, token));
                }
                for indexes in picked[..count].chunks(LANES) {
                    let index = |lane| usize::from(*indexes.get(lane).unwrap_or(&indexes[0]));
                    let texts = array::from_fn(|lane| &symbols[index(lane) * length..][..length]);
                    for (&index, node) in indexes.iter().zip(automaton.read(state.node(), texts)) {
                        let fits = fitting.get_mut(node as usize).is_none_or(|known| {
                            if known.0 != length as u8 {
                                let fits = language.fits_after(state, length as u64, node);
                                *known = (length as u8, fits);
                            }
                            known.1
                        });
                        bits::set_if(allowed, tokens[usize::from(index)], fits & (node != DEAD));
                    }
                }
            }
        }
        bits::subtract(doubtful, &self.covered);
    }
}
