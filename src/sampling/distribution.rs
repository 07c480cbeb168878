//! The probabilities that a draw follows.

use crate::vocab::TokenId;

/// The tokens that are left after the mask and every setting, with their final probabilities.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution {
    /// Tokens and their log-probabilities, sorted by token.
    pub(super) entries: Vec<(TokenId, f32)>,
}

impl Distribution {
    /// The probability of `token`, which is 0 if it is not left.
    pub fn probability(&self, token: TokenId) -> f32 {
        self.log_probability(token).exp()
    }

    /// The natural logarithm of the probability of `token`, which is -inf if it is not left.
    pub fn log_probability(&self, token: TokenId) -> f32 {
        let found = self.entries.binary_search_by_key(&token, |&(token, _)| token);
        found.map_or(f32::NEG_INFINITY, |at| self.entries[at].1)
    }

    /// The tokens that are left, in ascending order, with their log-probabilities.
    pub fn log_probabilities(&self) -> impl ExactSizeIterator<Item = (TokenId, f32)> {
        self.entries.iter().copied()
    }

    /// The `n` likeliest tokens with their log-probabilities, likeliest first.
    pub fn top(&self, n: usize) -> Vec<(TokenId, f32)> {
        let order =
            |a: &(TokenId, f32), b: &(TokenId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let mut entries = self.entries.clone();
        if n < entries.len() {
            entries.select_nth_unstable_by(n, order);
            entries.truncate(n);
            entries.shrink_to_fit();
        }
        entries.sort_unstable_by(order);
        entries
    }
}
