//! Runs all tokens through an automaton, at a cost that does not depend on the automaton.
//!
//! It serves the states that the sieve can say little about, such as those of a pattern that forbids
//! a word.
//!
//! A bound on length is checked only after a token's last character. If the text can be completed from
//! there, it could be from every point before.

use super::tables::SHORT;
use crate::automata::regular::{Class, DEAD, Language, TextState};
use crate::vocab::{LevelTrie, TokenId, bits};

pub(super) struct Sweeper {
    /// Its labels are symbols.
    trie: LevelTrie,
    /// The mask of its tokens.
    covered: Vec<u32>,
}

impl Sweeper {
    /// The tokens should be sorted by their text. It leaves out the few that are long, or that have a
    /// symbol of more than 16 bits.
    pub fn new<'a>(words: usize, tokens: impl Iterator<Item = (TokenId, &'a [u32])>) -> Self {
        let mut covered = vec![0; words];
        let fitting = tokens.filter(|(_, symbols)| {
            (1..=SHORT as usize).contains(&symbols.len())
                && symbols.iter().all(|&symbol| symbol <= u16::MAX.into())
        });
        let trie = LevelTrie::new(fitting.map(|(token, symbols)| {
            bits::set(&mut covered, token);
            (token, symbols.iter().map(|&symbol| symbol as u16))
        }));
        Sweeper { trie, covered }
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
        let (table, is_bounded) = (language.table(), language.lengths() != (0, u64::MAX));
        let (rows, width) = (table.rows(), table.alphabet.count());
        let step = move |_, node: u32, symbol: u16| {
            // Only `DEAD` has its top bit set. It reads the row of state 0, and stays dead.
            let dead = (node.cast_signed() >> 31).cast_unsigned();
            rows[(node & !dead) as usize * width + classes[usize::from(symbol)] as usize] | dead
        };
        // For each state of the automaton: the last length that it was asked about, and whether it fits.
        let mut fitting = vec![(0u8, false); if is_bounded { table.states() } else { 0 }];
        let mut sweep = self.trie.sweep(state.node());
        while sweep.advance(step) {
            let length = sweep.depth() as u8;
            for (token, node) in sweep.ended() {
                let fits = !is_bounded
                    || fitting.get_mut(node as usize).is_some_and(|known| {
                        if known.0 != length {
                            *known = (length, language.fits_after(state, length.into(), node));
                        }
                        known.1
                    });
                bits::set_if(allowed, token, fits & (node != DEAD));
            }
        }
        bits::subtract(doubtful, &self.covered);
    }
}
