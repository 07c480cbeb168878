//! Speculative decoding: tokens that are tried and then taken back.

use super::Matcher;
use crate::error::{Error, ErrorKind, Result};
use crate::support::work;
use crate::vocab::TokenId;

impl Matcher {
    /// How many tokens from the start of `draft` are allowed, one after the other. The matcher
    /// stays where it is. It fails as [`accept_token`](Self::accept_token) does.
    ///
    /// ```
    /// # use maskwright::{Grammar, Token, Vocabulary};
    /// # let tokens = ["a", "b", "ab", "<eos>"].map(|text| Token::Text(text.into()));
    /// # let vocabulary = Vocabulary::new(tokens, &[3])?;
    /// let mut matcher = Grammar::from_regex("a+b")?.compile(&vocabulary)?.matcher();
    /// assert_eq!(matcher.count_allowed(&[0, 1, 0])?, 2); // nothing follows `ab`
    /// # Ok::<(), maskwright::Error>(())
    /// ```
    pub fn count_allowed(&mut self, draft: &[TokenId]) -> Result<usize> {
        self.on_trial(|matcher| {
            for (count, &token) in draft.iter().enumerate() {
                if !matcher.try_token(token)? {
                    return Ok(count);
                }
            }
            Ok(draft.len())
        })
    }

    /// Fills `draft.len() + 1` masks of equal length, laid end to end: row `i` is the mask after `i`
    /// tokens of the draft. Returns how many are allowed; the rows past those are cleared. The
    /// matcher stays where it is.
    ///
    /// # Errors
    ///
    /// [`Argument`](ErrorKind::Argument) if `masks` is not that many rows of at least
    /// [`mask_words`](crate::Vocabulary::mask_words), and those of [`fill_mask`](Self::fill_mask).
    pub fn fill_draft_masks(&mut self, draft: &[TokenId], masks: &mut [u32]) -> Result<usize> {
        let width = self.row_width(draft.len() + 1, masks)?;
        self.on_trial(|matcher| {
            matcher.fill_mask(&mut masks[..width])?;
            for (count, &token) in draft.iter().enumerate() {
                let rest = &mut masks[(count + 1) * width..];
                if !matcher.try_token(token)? {
                    rest.fill(0);
                    return Ok(count);
                }
                matcher.fill_mask(&mut rest[..width])?;
            }
            Ok(draft.len())
        })
    }

    /// Like [`fill_draft_masks`](Self::fill_draft_masks), for a tree. `parents[i]` is the earlier
    /// node that `tokens[i]` follows, or `None` if it comes first. Row 0 is the mask before any
    /// node, and row `i + 1` that after node `i`.
    ///
    /// Returns whether each node is allowed, with all that lead to it; the others' rows are cleared.
    pub fn fill_tree_masks(
        &mut self,
        tokens: &[TokenId],
        parents: &[Option<usize>],
        masks: &mut [u32],
    ) -> Result<Vec<bool>> {
        let children = children_by_row(tokens, parents)?;
        let width = self.row_width(tokens.len() + 1, masks)?;
        let mut allowed = vec![false; tokens.len()];
        self.on_trial(|matcher| {
            matcher.fill_mask(&mut masks[..width])?;
            let start = matcher.accepted_tokens();
            let mut pending = Vec::from_iter(children[0].iter().map(|&node| (node, start)));
            while let Some((node, position)) = pending.pop() {
                matcher.truncate(position);
                allowed[node] = matcher.try_token(tokens[node])?;
                if allowed[node] {
                    matcher.fill_mask(&mut masks[(node + 1) * width..][..width])?;
                    pending.extend(children[node + 1].iter().map(|&child| (child, position + 1)));
                }
            }
            Ok(())
        })?;
        let rows = masks.chunks_exact_mut(width).skip(1).zip(&allowed);
        rows.filter(|&(_, &allowed)| !allowed).for_each(|(row, _)| row.fill(0));
        Ok(allowed)
    }

    /// Accepts a token that is about to be taken back.
    fn try_token(&mut self, token: TokenId) -> Result<bool> {
        work::step(|| match &mut self.steering {
            None => self.progress.accept(token),
            Some(steering) => steering.accept(&mut self.progress, token, true),
        })
    }

    /// Takes back the tokens that `run` accepts, even if it fails.
    fn on_trial<T>(&mut self, run: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = self.accepted_tokens();
        let result = run(self);
        self.truncate(start);
        result
    }

    fn row_width(&self, rows: usize, masks: &[u32]) -> Result<usize> {
        let (words, given) = (self.vocabulary().mask_words(), masks.len());
        if !given.is_multiple_of(rows) || given / rows < words {
            let cause =
                format!("{given} words are not {rows} masks of at least {words} words each");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        Ok(given / rows)
    }
}

fn children_by_row(tokens: &[TokenId], parents: &[Option<usize>]) -> Result<Vec<Vec<usize>>> {
    if tokens.len() != parents.len() {
        let cause = format!("the tree has {} tokens but {} parents", tokens.len(), parents.len());
        return Err(Error::new(ErrorKind::Argument, cause));
    }
    let mut children = vec![Vec::new(); tokens.len() + 1];
    for (node, &parent) in parents.iter().enumerate() {
        if let Some(parent) = parent.filter(|&parent| parent >= node) {
            let cause =
                format!("the parent of node {node} is {parent}, which is not an earlier node");
            return Err(Error::new(ErrorKind::Argument, cause));
        }
        children[parent.map_or(0, |parent| parent + 1)].push(node);
    }
    Ok(children)
}
