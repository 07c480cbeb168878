//! The tokens that bans let through.
//!
//! Where no ban is begun, the mask is that of the texts without a banned regex, less the few tokens
//! that a search singles out. Any other state differs from that only until the ban that it has begun
//! is finished or left, so its walk of the trie is short.

use std::sync::OnceLock;

use super::Shared;
use super::hazards::TokenEnds;
use super::watch::{Region, Watch};
use crate::automata::regular::Partial;
use crate::engine::masks::{StateCache, TextMasks};
use crate::vocab::{TokenId, Trie, Vocabulary, bits};

pub(super) struct BanMasks {
    /// For each region, the mask where no ban is begun.
    at_rest: [OnceLock<Vec<u32>>; 4],
    /// For a state, each word in which its mask differs from that one, after the word's index.
    changes: StateCache,
    pub token_ends: OnceLock<TokenEnds>,
    /// For a state and the bytes of a completion, the tokens after which those could finish a ban.
    pub hazards: StateCache,
}

impl BanMasks {
    pub fn new(cache_bytes: usize) -> Self {
        let (at_rest, token_ends) = Default::default();
        let [changes, hazards] = [cache_bytes / 4 * 3, cache_bytes / 4].map(StateCache::new);
        BanMasks { at_rest, changes, token_ends, hazards }
    }
}

/// A vocabulary's tokens that are more than a run of whole characters.
struct Irregular {
    with_quote_or_backslash: Vec<TokenId>,
    ending_inside_a_character: Vec<TokenId>,
}

impl Irregular {
    fn new(vocabulary: &Vocabulary) -> Self {
        let tokens = |test: fn(&[u8]) -> bool| {
            vocabulary.texts().filter(|(_, text)| test(text)).map(|(token, _)| token).collect()
        };
        Irregular {
            with_quote_or_backslash: tokens(|text| text.iter().any(|byte| b"\"\\".contains(byte))),
            ending_inside_a_character: tokens(|text| str::from_utf8(text).is_err()),
        }
    }
}

/// Builds the tables that bans need of a vocabulary.
pub(crate) fn prepare(vocabulary: &Vocabulary) {
    vocabulary.table(Irregular::new);
}

impl Shared {
    /// Clears the tokens of `mask` that are banned at `watch`.
    pub(super) fn subtract(&self, watch: Watch, mask: &mut [u32], changes: &mut Vec<u32>) {
        let rest = Watch::at_rest(&self.screen, watch.region);
        let usual = self.usual_mask(watch.region);
        changes.clear();
        if watch != rest && !self.masks.changes.read(&watch.identity(), changes) {
            let mut allowed = usual.to_vec();
            self.correct(watch, rest, &mut allowed);
            let differing = (0..).zip(&allowed).filter(|&(at, &word)| word != usual[at as usize]);
            changes.extend(differing.flat_map(|(at, &word)| [at, word]));
            self.masks.changes.insert(&watch.identity(), changes);
        }
        let (changes, _) = changes.as_chunks_mut();
        changes.iter_mut().for_each(|[at, word]| *word &= mask[*at as usize]);
        bits::intersect(mask, usual);
        changes.iter().for_each(|&[at, word]| mask[at as usize] = word);
    }

    /// The mask where no ban is begun.
    #[inline]
    pub(super) fn usual_mask(&self, region: Region) -> &[u32] {
        self.masks.at_rest[region as usize].get_or_init(|| self.at_rest(region))
    }

    fn at_rest(&self, region: Region) -> Vec<u32> {
        let Shared { screen, vocabulary, .. } = self;
        let rest = Watch::at_rest(screen, region);
        let mut allowed = vec![0; vocabulary.mask_words()];
        if let Some(start) = screen.clean.start() {
            let at = (start, Partial::NONE);
            TextMasks::of(vocabulary).fill_utf8(vocabulary, &screen.clean, at, &mut allowed);
        }
        vocabulary.controls().for_each(|(token, _)| bits::set(&mut allowed, token));
        let irregular = vocabulary.table(Irregular::new);
        let mut suspects = match screen.hints.patterns_len() {
            0 => Vec::new(),
            _ => vocabulary.tokens_with(|bytes| Some(screen.hints.find(bytes)?.start())),
        };
        if rest.region != Region::Plain {
            suspects.extend(&irregular.with_quote_or_backslash);
        }
        if !screen.has_ascii_strings {
            suspects.extend(&irregular.ending_inside_a_character);
        }
        for token in suspects {
            if rest.read(screen, vocabulary.text(token).unwrap_or_default()).is_none() {
                bits::clear(&mut allowed, token);
            }
        }
        bits::subtract(&mut allowed, &self.tokens);
        allowed
    }

    /// Turns the mask of `known` into that of `wanted`.
    fn correct(&self, wanted: Watch, known: Watch, allowed: &mut [u32]) {
        let trie = self.vocabulary.trie();
        trie.walk(Trie::ROOT, (wanted, Some(known)), |(wanted, known), node| {
            let step = |watch: Watch| watch.step(&self.screen, trie.label(node));
            let (Some(wanted), known) = (step(wanted), known.and_then(step)) else {
                bits::clear_all(allowed, trie.tokens(trie.subtree(node)));
                return None;
            };
            if known == Some(wanted) {
                return None;
            }
            for &token in trie.tokens(trie.own(node)) {
                bits::set_if(allowed, token, !bits::get(&self.tokens, token));
            }
            Some((wanted, known))
        });
    }
}
