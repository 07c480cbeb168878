//! The tokens after which the rest of a string's completion could finish a ban.
//!
//! A budget admits all tokens that stay in a string by one bound, which holds only for the grammar's
//! own completion. So it has to know the few tokens after which that completion may be banned. If
//! `florida` is banned and a pattern's completions are made of `a` and `@`, they are `florid`,
//! ` Florid` and their kin, and also `id` if the output ends with `flor`.
//!
//! The state in which each token ends is listed once, for a string in which no ban is begun. From any
//! other state, only the tokens that end before the begun ban is left have to be read again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::screen::Screen;
use super::watch::{Region, Watch};
use super::{Bans, Shared};
use crate::engine::shortcuts::Letters;
use crate::vocab::{TokenId, Trie};

/// With more such tokens than this, the bound is of no use.
const MOST_TOKENS: usize = 2048;
/// A state from which a completion can reach more states than this is taken to be unsafe.
const MOST_VISITS: usize = 2048;

/// The bans' state in a JSON string, and the letters with which a completion may finish that string.
pub(crate) struct Hazard {
    pub(super) watch: Watch,
    pub(super) letters: Letters,
}

/// The tokens that stay in a string, by the state in which they end.
pub(super) type TokenEnds = Vec<(Watch, Vec<TokenId>)>;

/// Finds the states from which no text of some letters finishes a ban.
pub(super) struct Safety<'a> {
    screen: &'a Screen,
    letters: &'a Letters,
    /// Each is a state, and the letter that has led to it.
    safe: FxHashSet<([u32; 6], Option<u8>)>,
}

impl<'a> Safety<'a> {
    pub fn new(screen: &'a Screen, letters: &'a Letters) -> Self {
        Safety { screen, letters, safe: FxHashSet::default() }
    }

    pub fn is_safe(&mut self, start: Watch) -> bool {
        if self.safe.contains(&(start.identity(), None)) {
            return true;
        } else if !start.is_between_characters() {
            return start.after_any_character(self.screen).is_some_and(|end| self.is_safe(end));
        }
        let rest = Watch::at_rest(self.screen, start.region);
        for texts in self.letters.texts.chunk_by(|a, b| a[0] == b[0]) {
            let [from_here, from_rest] = [start, rest].map(|it| it.step(self.screen, texts[0][0]));
            if from_here != from_rest && !texts.iter().all(|it| self.allows(start, rest, it)) {
                return false;
            }
        }
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(start, None)]);
        while let Some((watch, last)) = pending.pop() {
            let key = (watch.identity(), last);
            if self.safe.contains(&key) || !seen.insert(key) {
                continue;
            }
            for byte in self.letters.after(last).iter() {
                let Some(next) = watch.step(self.screen, byte) else { return false };
                pending.push((next, Some(byte)));
            }
            if seen.len() > MOST_VISITS {
                return false;
            }
        }
        self.safe.extend(seen);
        true
    }

    /// `text` is known to be allowed from `rest`, where no ban is begun. So it is read from `start` only
    /// until the two readings meet.
    fn allows(&self, mut start: Watch, rest: Watch, text: &[u8]) -> bool {
        let mut known = Some(rest);
        for &byte in text {
            let Some(next) = start.step(self.screen, byte) else { return false };
            (start, known) = (next, known.and_then(|known| known.step(self.screen, byte)));
            if known == Some(start) {
                break;
            }
        }
        true
    }
}

impl Bans {
    /// Builds the table that [`hazards`](Self::hazards) reads, so that no step has to.
    pub(crate) fn prepare_hazards(&self) {
        self.0.token_ends();
    }

    /// Whether the completion is allowed where no ban is begun.
    pub(crate) fn is_safe_at_rest(&self, hazard: &Hazard) -> bool {
        let screen = &self.0.screen;
        Safety::new(screen, &hazard.letters).is_safe(Watch::at_rest(screen, Region::InString))
    }

    /// The tokens after which one of `completions` could be banned. Each finishes the string under way
    /// and then the text. `None` if they are too many, or if one is banned in any case.
    pub(crate) fn hazards_of(
        &self,
        mut hazard: Hazard,
        completions: impl Iterator<Item = Vec<u8>>,
    ) -> Option<Vec<TokenId>> {
        let (screen, heads) = (&self.0.screen, &mut hazard.letters.texts);
        for text in completions {
            // A half-written character is judged apart.
            let text = &text[text.iter().take_while(|byte| (0x80..0xc0).contains(*byte)).count()..];
            Watch::at_rest(screen, Region::InString).can_end_with(screen, text).then_some(())?;
            let length = text.iter().position(|&byte| byte == b'"').map_or(0, |quote| quote + 1);
            // An escaped quote does not end the string.
            let length = if text[..length].ends_with(b"\\\"") { text.len() } else { length };
            heads.extend((length > 1).then(|| text[..length].to_vec()));
        }
        heads.sort_unstable();
        heads.dedup();
        self.hazards(&hazard)
    }

    /// `None` if they are too many.
    pub(crate) fn hazards(&self, Hazard { watch, letters }: &Hazard) -> Option<Vec<TokenId>> {
        let (shared, mut tokens) = (&*self.0, Vec::new());
        let rest = Watch::at_rest(&shared.screen, Region::InString);
        for from in [rest].into_iter().chain((*watch != rest).then_some(*watch)) {
            let mut key = from.identity().to_vec();
            key.extend(letters.firsts.iter().map(u32::from));
            key.extend(letters.pairs.iter().map(|&pair| u32::from(u16::from_be_bytes(pair))));
            for text in &letters.texts {
                key.extend(std::iter::once(u32::MAX).chain(text.iter().copied().map(u32::from)));
            }
            if !shared.masks.hazards.read(&key, &mut tokens) {
                let search = Safety::new(&shared.screen, letters);
                let mut found = shared.unsafe_tokens(search, from, rest);
                found.truncate(MOST_TOKENS + 1);
                shared.masks.hazards.insert(&key, &found);
                tokens.extend(found);
            }
            (tokens.len() <= MOST_TOKENS).then_some(())?;
        }
        Some(tokens)
    }
}

impl Shared {
    fn step_in_string(&self, watch: Watch, byte: u8) -> Option<Watch> {
        watch.step(&self.screen, byte).filter(|next| next.region == Region::InString)
    }

    fn token_ends(&self) -> &TokenEnds {
        self.masks.token_ends.get_or_init(|| {
            let (trie, mut ends) = (self.vocabulary.trie(), TokenEnds::new());
            let mut places = FxHashMap::default();
            trie.walk(Trie::ROOT, Watch::at_rest(&self.screen, Region::InString), |from, node| {
                let next = self.step_in_string(from, trie.label(node))?;
                if !trie.own(node).is_empty() {
                    let place = *places.entry(next.identity()).or_insert_with(|| {
                        ends.push((next, Vec::new()));
                        ends.len() - 1
                    });
                    ends[place].1.extend(trie.tokens(trie.own(node)));
                }
                Some(next)
            });
            ends
        })
    }

    /// For a state other than `rest`, it has only the tokens that end differently from there.
    fn unsafe_tokens(&self, mut search: Safety, from: Watch, rest: Watch) -> Vec<TokenId> {
        if from == rest {
            let ends = self.token_ends().iter().filter(|(end, _)| !search.is_safe(*end));
            return ends.flat_map(|(_, tokens)| tokens).copied().take(MOST_TOKENS + 1).collect();
        }
        let (trie, mut tokens) = (self.vocabulary.trie(), Vec::new());
        trie.walk(Trie::ROOT, (from, Some(rest)), |(wanted, known), node| {
            let step = |watch| self.step_in_string(watch, trie.label(node));
            let (wanted, known) = (step(wanted)?, known.and_then(step));
            (known != Some(wanted) && tokens.len() <= MOST_TOKENS).then_some(())?;
            let own = trie.tokens(trie.own(node));
            if !own.is_empty() && !search.is_safe(wanted) {
                tokens.extend(own);
            }
            Some((wanted, known))
        });
        tokens
    }
}
