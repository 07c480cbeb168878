//! From text to tokens.

use super::{TokenId, Trie, Vocabulary};

pub(super) type Encoder = dyn Fn(&str) -> Vec<TokenId> + Send + Sync;

impl Vocabulary {
    /// Gives this vocabulary and its clones the tokenizer's own encoding, which
    /// [`Matcher::forced_tokens`](crate::Matcher::forced_tokens) then uses.
    ///
    /// `encode` gets a part of an output, so it should add no control token and no leading space.
    /// An answer that does not spell the text is not used.
    pub fn set_encoder(&self, encode: impl Fn(&str) -> Vec<TokenId> + Send + Sync + 'static) {
        *self.0.encoder.write() = Some(std::sync::Arc::new(encode));
    }

    pub(crate) fn longest_token(&self) -> usize {
        self.0.starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize).max().unwrap_or(0)
    }

    /// Tokens for as much of `text` as can be spelled. They are the first of these that exists: the
    /// tokenizer's own for `text` after `before`, its own for `text` alone, and the fewest.
    pub(crate) fn encode(&self, before: &[u8], text: &[u8]) -> Vec<TokenId> {
        let encoder = self.0.encoder.read().clone();
        let start = before.iter().position(|byte| !(0x80..0xc0).contains(byte));
        let before = &before[start.unwrap_or(before.len())..];
        let own = encoder.and_then(|encode| {
            let alone = || self.encode_after(&*encode, b"", text).filter(|_| !before.is_empty());
            self.encode_after(&*encode, before, text).or_else(alone)
        });
        own.unwrap_or_else(|| {
            let mut tokens = Vec::new();
            self.spell(text, &mut tokens);
            tokens
        })
    }

    /// Encodes `before` and `text` together, and returns the tokens of the whole characters of
    /// `text`. `None` if a token crosses the border between the two, or if the tokens do not spell
    /// the text.
    fn encode_after(&self, encode: &Encoder, before: &[u8], text: &[u8]) -> Option<Vec<TokenId>> {
        let both = [before, text].concat();
        let whole = both.utf8_chunks().next()?.valid();
        let (mut tokens, mut rest) = (encode(whole), whole.as_bytes());
        let wanted = rest.len().checked_sub(before.len()).filter(|&bytes| bytes > 0)?;
        let earlier = tokens.iter().position(|&token| {
            let is_wanted = rest.len() == wanted;
            rest = self.text(token).and_then(|text| rest.strip_prefix(text)).unwrap_or_default();
            is_wanted
        });
        tokens.drain(..earlier?);
        let spelled = tokens.iter().map(|&token| self.text(token)).collect::<Option<Vec<_>>>()?;
        (spelled.concat() == text[..wanted]).then_some(tokens)
    }

    /// Appends the fewest tokens for the longest start of `text` that tokens can spell, and returns
    /// its length.
    pub(crate) fn spell(&self, text: &[u8], tokens: &mut Vec<TokenId>) -> usize {
        #[derive(Clone, Copy)]
        struct Spelling {
            count: usize,
            last: TokenId,
            from: usize,
        }
        let trie = self.trie();
        // A shortest path: `best[i]` ends the spelling of `text[..i]` that has the fewest tokens.
        let mut best = vec![None; text.len() + 1];
        best[0] = Some(Spelling { count: 0, last: 0, from: 0 });
        let mut reached = 0;
        for from in 0..=text.len() {
            let Some(Spelling { count, .. }) = best[from] else { continue };
            reached = from;
            let mut node = Trie::ROOT;
            for (way, &byte) in best[from + 1..].iter_mut().zip(&text[from..]) {
                let Some(child) = trie.child(node, byte) else { break };
                node = child;
                // Of several tokens with the same bytes, the last is taken, because the lower id is
                // SentencePiece's byte fallback.
                if let Some(&last) = trie.tokens(trie.own(node)).last()
                    && way.is_none_or(|known| count < known.count)
                {
                    *way = Some(Spelling { count: count + 1, last, from });
                }
            }
        }
        let start = tokens.len();
        let back = std::iter::successors(best[reached], |way| best[way.from]);
        tokens.extend(back.take_while(|way| way.count > 0).map(|way| way.last));
        tokens[start..].reverse();
        reached
    }
}
