//! Whether a text can be written byte by byte, and in how few tokens.

use super::{ByteSet, Vocabulary};

/// What a budget has to know of a vocabulary before it trusts a bound.
#[derive(Clone, Copy)]
pub(crate) struct Coverage {
    pub longest_token: usize,
    /// Whether bytes can stand in for tokens in any bound. This leaves out the control characters and
    /// the planes past the third, which real vocabularies lack and real grammars do not require.
    pub has_common_bytes: bool,
    singles: ByteSet,
    has_whole_characters_only: bool,
}

impl Vocabulary {
    pub(crate) fn coverage(&self) -> Coverage {
        *self.table(|vocabulary| {
            let mut singles = ByteSet::EMPTY;
            let bytes = vocabulary.texts().filter(|(_, text)| text.len() == 1);
            bytes.for_each(|(_, text)| singles.insert(text[0]));
            let mut common =
                b"\t\n\r".iter().copied().chain(b' '..=b'~').chain(0x80..=0xbf).chain(0xc2..=0xf0);
            Coverage {
                longest_token: vocabulary.longest_token(),
                has_common_bytes: common.all(|byte| singles.contains(byte)),
                singles,
                has_whole_characters_only: (vocabulary.texts())
                    .all(|(_, text)| str::from_utf8(text).is_ok()),
            }
        })
    }

    /// Whether what is left of a text of `chars`, after any token, takes at most a token for each byte.
    pub(crate) fn covers(&self, mut chars: impl Iterator<Item = char>) -> bool {
        let Coverage { has_common_bytes, singles, has_whole_characters_only, .. } = self.coverage();
        has_common_bytes
            || chars.all(|c| {
                let buffer = &mut [0; 4];
                let bytes = c.encode_utf8(buffer).as_bytes();
                bytes.iter().all(|&byte| singles.contains(byte))
                    || (has_whole_characters_only && self.longest_match(bytes) == bytes.len())
            })
    }

    /// Whether a token can end inside a character that no tokens can then finish.
    pub(crate) fn strands_characters(&self) -> bool {
        let Coverage { singles, has_whole_characters_only, .. } = self.coverage();
        !has_whole_characters_only && !(0x80..=0xbf).all(|byte| singles.contains(byte))
    }

    /// The tokens of `text` if each is as long as it can be. A byte that has none counts as one.
    pub(crate) fn greedy_tokens(&self, mut text: &[u8]) -> usize {
        let mut tokens = 0;
        while !text.is_empty() {
            text = &text[self.longest_match(text).max(1)..];
            tokens += 1;
        }
        tokens
    }

    /// The length of the longest token that `text` starts with.
    fn longest_match(&self, text: &[u8]) -> usize {
        self.trie().longest_prefix(text).map_or(0, |(length, _)| length)
    }
}
