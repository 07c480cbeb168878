//! Whether a text can be written byte by byte, and in how few tokens.

use super::Vocabulary;
use crate::automata::regular::Language;
use crate::support::ByteSet;

/// Which bytes a vocabulary has as tokens. A budget bounds a completion's tokens by its bytes,
/// which is sound only if each byte can be written by itself.
#[derive(Clone, Copy)]
pub(crate) struct Coverage {
    pub longest_token: usize,
    /// Whether every common byte is a token, so that any bound in bytes is also one in tokens. Most
    /// control characters and the code points above U+3FFFF are not counted, because real
    /// vocabularies lack them and real grammars do not require them.
    pub has_common_bytes: bool,
    /// The bytes that are tokens by themselves.
    singles: ByteSet,
    has_whole_characters_only: bool,
}

impl Vocabulary {
    pub(crate) fn coverage(&self) -> Coverage {
        *self.table(|vocabulary| {
            let mut singles = ByteSet::EMPTY;
            for (_, text) in vocabulary.texts().filter(|(_, text)| text.len() == 1) {
                singles.insert(text[0]);
            }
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

    /// Whether a text made of `chars` can be finished from any token boundary with at most one
    /// token for each byte.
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

    /// The most bytes that [`Language::end_utf8`] writes from any state. `None` if it may write what
    /// this vocabulary cannot spell.
    pub(crate) fn longest_ending(&self, language: &Language) -> Option<usize> {
        /// The rest of a half-read character.
        const CONTINUATIONS: u64 = 3;
        let chars = || language.completion_chars().take_while(|_| language.most_chars() > 0);
        let width = chars().map(char::len_utf8).max().unwrap_or(0) as u64;
        let rest = if language.is_ascii() { 0 } else { CONTINUATIONS };
        let is_spelled = self.covers(chars()) && (rest == 0 || !self.strands_characters());
        let bytes = language.most_chars().checked_mul(width)?.checked_add(rest)?;
        bytes.try_into().ok().filter(|_| is_spelled)
    }

    /// Whether a token can end inside a character that no tokens can then finish.
    pub(crate) fn strands_characters(&self) -> bool {
        let Coverage { singles, has_whole_characters_only, .. } = self.coverage();
        !has_whole_characters_only && !(0x80..=0xbf).all(|byte| singles.contains(byte))
    }

    /// The number of tokens in `text` if the longest match is always taken. A byte that begins no
    /// token counts as one.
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
