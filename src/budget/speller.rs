//! Spells one completion after another in the fewest tokens.
//!
//! The completions of one step differ in their first few bytes, and then close the same containers.
//! So the shortest path is found from the end backwards, and what is known of the end that a text
//! shares with the one before is kept. After `ame":""}`, the text `e":""}` costs nothing.

use crate::engine::progress::Progress;
use crate::vocab::{TokenId, Trie};

/// The best spelling of one suffix of the text.
#[derive(Clone, Copy)]
struct Spelling {
    tokens: u32,
    first: TokenId,
    /// The length of the suffix that is left after the first token.
    rest: u32,
}

#[derive(Default)]
pub(super) struct Speller {
    text: Vec<u8>,
    /// For each suffix of `text`, by its length. `None` if it cannot be spelled.
    spellings: Vec<Option<Spelling>>,
}

impl Speller {
    /// Appends the fewest tokens that spell `text`, of those that the request can use.
    pub fn spell(
        &mut self,
        progress: &Progress,
        text: &[u8],
        out: &mut Vec<TokenId>,
    ) -> Option<()> {
        let first = self.solve(progress, text)?;
        let all = std::iter::successors(Some(first), |way| self.spellings[way.rest as usize]);
        out.extend(all.take(first.tokens as usize).map(|way| way.first));
        Some(())
    }

    /// How many tokens that would be.
    pub fn count(&mut self, progress: &Progress, text: &[u8]) -> Option<usize> {
        Some(self.solve(progress, text)?.tokens as usize)
    }

    fn solve(&mut self, progress: &Progress, text: &[u8]) -> Option<Spelling> {
        let pairs = self.text.iter().rev().zip(text.iter().rev());
        let shared = pairs.take_while(|(old, new)| old == new).count();
        if self.spellings.is_empty() {
            self.spellings.push(Some(Spelling { tokens: 0, first: 0, rest: 0 }));
        }
        if shared < text.len() {
            self.spellings.truncate(shared + 1);
            text.clone_into(&mut self.text);
            for start in (0..text.len() - shared).rev() {
                self.spellings.push(self.best(progress, &text[start..]));
            }
        }
        self.spellings[text.len()]
    }

    /// The spelling of `suffix`, once those of all shorter ones are known.
    fn best(&self, progress: &Progress, suffix: &[u8]) -> Option<Spelling> {
        let trie = progress.vocabulary.trie();
        let (mut node, mut best) = (Trie::ROOT, None::<Spelling>);
        for (rest, &byte) in (0..suffix.len() as u32).rev().zip(suffix) {
            let Some(child) = trie.child(node, byte) else { break };
            node = child;
            // Of several tokens with the same bytes, the last is taken, because the lower id is
            // SentencePiece's byte fallback.
            if let Some(Spelling { tokens, .. }) = self.spellings[rest as usize]
                && best.is_none_or(|best| tokens < best.tokens)
                && let Some(&first) =
                    trie.tokens(trie.own(node)).iter().rfind(|&&id| progress.is_usable(id))
            {
                best = Some(Spelling { tokens: tokens + 1, first, rest });
            }
        }
        best
    }
}
