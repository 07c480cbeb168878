//! A stored set of tokens, in the form that is quickest to put into a mask.

use super::{TokenId, TokenMask, TrieRuns, Vocabulary, bits};

pub(crate) enum TokenSet {
    Dense(TokenMask),
    Sparse(Box<[TokenId]>),
}

/// A [`TokenSet`], or a part of a larger table, by reference.
#[derive(Clone, Copy)]
pub(crate) enum TokenSlice<'a> {
    Dense(&'a [u32]),
    Sparse(&'a [TokenId]),
}

/// A list is quicker to apply than a copy until it has about one token for 16 words.
fn is_short(tokens: usize, size: usize) -> bool {
    tokens <= 16 + size / (16 * 32)
}

impl TokenSet {
    /// Some of a vocabulary's `size` tokens.
    pub fn new(tokens: &[TokenId], size: usize) -> Self {
        if is_short(tokens.len(), size) {
            return TokenSet::Sparse(tokens.into());
        }
        let mut mask = TokenMask::new(size);
        bits::set_all(mask.words_mut(), tokens);
        TokenSet::Dense(mask)
    }

    /// Some runs of the vocabulary's own trie.
    pub fn of_runs(runs: &TrieRuns, vocabulary: &Vocabulary) -> Self {
        if is_short(runs.count(), vocabulary.size()) {
            return TokenSet::Sparse(runs.tokens(vocabulary.trie()).collect());
        }
        let mut mask = TokenMask::new(vocabulary.size());
        runs.add_to(vocabulary.trie(), mask.words_mut());
        TokenSet::Dense(mask)
    }

    #[inline]
    pub fn as_slice(&self) -> TokenSlice<'_> {
        match self {
            TokenSet::Dense(mask) => TokenSlice::Dense(mask.words()),
            TokenSet::Sparse(tokens) => TokenSlice::Sparse(tokens),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        let (TokenSlice::Dense(words) | TokenSlice::Sparse(words)) = self.as_slice();
        size_of_val(words)
    }

    /// The first answer that `ask` gives for one of its tokens.
    pub fn find_map<T>(&self, ask: impl FnMut(TokenId) -> Option<T>) -> Option<T> {
        match self {
            TokenSet::Dense(mask) => mask.allowed().find_map(ask),
            TokenSet::Sparse(tokens) => tokens.iter().copied().find_map(ask),
        }
    }
}

impl TokenSlice<'_> {
    #[inline]
    pub fn add_to(self, mask: &mut [u32]) {
        match self {
            TokenSlice::Dense(words) => bits::unite(mask, words),
            TokenSlice::Sparse(tokens) => bits::set_all(mask, tokens),
        }
    }

    pub fn remove_from(self, mask: &mut [u32]) {
        match self {
            TokenSlice::Dense(words) => bits::subtract(mask, words),
            TokenSlice::Sparse(tokens) => bits::clear_all(mask, tokens),
        }
    }

    /// What either of those costs, in units of setting one bit.
    pub fn cost(&self) -> usize {
        match self {
            TokenSlice::Dense(words) => words.len() / 6,
            TokenSlice::Sparse(tokens) => tokens.len(),
        }
    }
}
