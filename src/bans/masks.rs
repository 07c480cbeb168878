//! The tokens that bans let through.
//!
//! One walk of the whole trie finds the tokens that hold a ban by themselves. Any other state differs
//! from that only until the ban that it has begun is finished or left, so its walk is short.

use std::sync::OnceLock;

use super::Shared;
use super::watch::Watch;
use crate::mask::{StateCache, bits};
use crate::vocab::Trie;

pub(super) struct BanMasks {
    /// For each region, the mask where no ban is begun.
    at_rest: [OnceLock<Vec<u32>>; 4],
    /// For a state, each word in which its mask differs from that one, after the word's index.
    changes: StateCache,
}

impl BanMasks {
    pub fn new(cache_bytes: usize) -> Self {
        BanMasks { at_rest: Default::default(), changes: StateCache::new(cache_bytes) }
    }
}

impl Shared {
    /// Clears the tokens of `mask` that are banned at `watch`.
    pub(super) fn subtract(&self, watch: Watch, mask: &mut [u32], changes: &mut Vec<u32>) {
        let rest = Watch::at_rest(&self.screen, watch.region);
        let usual = self.masks.at_rest[watch.region as usize].get_or_init(|| {
            let mut allowed: Vec<u32> = self.tokens.iter().map(|banned| !banned).collect();
            self.correct(rest, None, &mut allowed);
            allowed
        });
        changes.clear();
        if watch != rest && !self.masks.changes.read(&watch.identity(), changes) {
            let mut allowed = usual.clone();
            self.correct(watch, Some(rest), &mut allowed);
            let differing = (0..).zip(&allowed).filter(|&(at, &word)| word != usual[at as usize]);
            changes.extend(differing.flat_map(|(at, &word)| [at, word]));
            self.masks.changes.insert(&watch.identity(), changes);
        }
        let (changes, _) = changes.as_chunks_mut();
        changes.iter_mut().for_each(|[at, word]| *word &= mask[*at as usize]);
        mask.iter_mut().zip(usual).for_each(|(word, usual)| *word &= usual);
        changes.iter().for_each(|&[at, word]| mask[at as usize] = word);
    }

    /// Turns the mask of `known` into that of `wanted`.
    fn correct(&self, wanted: Watch, known: Option<Watch>, allowed: &mut [u32]) {
        let trie = self.vocabulary.trie();
        let mut pending = vec![(Trie::ROOT, wanted, known)];
        while let Some((parent, wanted, known)) = pending.pop() {
            for node in trie.children(parent) {
                let step = |watch: Watch| watch.step(&self.screen, trie.label(node));
                match (step(wanted), known.and_then(step)) {
                    (None, _) => trie
                        .tokens(trie.subtree(node))
                        .iter()
                        .for_each(|&t| bits::clear(allowed, t)),
                    (wanted, known) if wanted == known => {}
                    (Some(wanted), known) => {
                        for &token in trie.tokens(trie.own(node)) {
                            bits::set_if(allowed, token, !bits::get(&self.tokens, token));
                        }
                        pending.push((node, wanted, known));
                    }
                }
            }
        }
    }
}
