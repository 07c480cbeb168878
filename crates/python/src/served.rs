//! The masks of a server's whole batch, drafts included, in one call without the GIL.
//!
//! A server's rules differ from a matcher's own. A row at which the grammar has no say allows every
//! token: that is so after the end of the text, and after a draft's token that is refused. A step
//! that fails must not stop the other requests, so its row allows end-of-sequence alone.

use std::time::{Duration, Instant};

use maskwright::TokenId;
use pyo3::prelude::*;

use crate::array::Rows;
use crate::errors::{Failure, argument_error, detached, guarded};
use crate::matcher::{Matcher, check_width};
use crate::threads;

/// A batch gets no other thread before it has taken this long. The first rows after a forward pass
/// find the caches cold and overstate the rest, and on a busy server a new thread waits for a core.
const ALONE: Duration = Duration::from_millis(1);

/// For each node of a draft, its first child and its next sibling. A negative number is none.
type Links = (Vec<i64>, Vec<i64>);

/// One request. Node 0 of its draft is the text so far, and node `i` has the token `draft[i - 1]`.
struct Job<'a, 'b> {
    matcher: &'a mut maskwright::Matcher,
    draft: &'a [i64],
    /// Without them, the draft is a chain.
    links: Option<&'a Links>,
    /// One for each node.
    rows: &'a mut [&'b mut [u32]],
    failure: Option<Failure>,
}

impl Job<'_, '_> {
    fn run(&mut self, repeats_refusal: bool) {
        match self.links {
            None => self.fill_chain(repeats_refusal),
            Some(links) => self.fill_tree(links),
        }
    }

    /// Fills the row of the point that the matcher is at, and says whether the text can go on.
    fn fill(&mut self, node: usize) -> bool {
        let (matcher, row) = (&mut *self.matcher, &mut *self.rows[node]);
        if matcher.is_finished() {
            row.fill(u32::MAX);
        } else if let Err(failure) = guarded(|| matcher.fill_mask(row)) {
            matcher.vocabulary().fill_eos_mask(row);
            self.failure.get_or_insert(failure);
        }
        !matcher.is_finished()
    }

    /// Padding and a step past a limit are refused. The request may never come there.
    fn accepts(&mut self, node: usize) -> bool {
        let token = node.checked_sub(1).and_then(|index| TokenId::try_from(self.draft[index]).ok());
        token.is_some_and(|token| guarded(|| self.matcher.accept_token(token)).unwrap_or(false))
    }

    fn go_back_to(&mut self, position: usize) {
        // It cannot fail, since the matcher is at or past `position`.
        let _ = self.matcher.rollback(self.matcher.accepted_tokens() - position);
    }

    fn fill_chain(&mut self, repeats_refusal: bool) {
        let (start, mut last) = (self.matcher.accepted_tokens(), 0);
        while self.fill(last) && last < self.draft.len() && self.accepts(last + 1) {
            last += 1;
        }
        self.go_back_to(start);
        let repeats = repeats_refusal && self.draft.get(last).is_some_and(|&token| token >= 0);
        let (filled, rest) = self.rows.split_at_mut(last + 1);
        for row in rest {
            if repeats { row.copy_from_slice(filled[last]) } else { row.fill(u32::MAX) }
        }
    }

    /// The rows of the nodes that are not reached allow every token.
    fn fill_tree(&mut self, (children, siblings): &Links) {
        let (start, nodes) = (self.matcher.accepted_tokens(), self.rows.len());
        let (mut is_seen, mut is_filled) = (vec![false; nodes], vec![false; nodes]);
        let mut pending = Vec::from_iter(self.fill(0).then_some((children[0], start)));
        while let Some((link, position)) = pending.pop() {
            let Ok(node) = usize::try_from(link) else { continue };
            if is_seen.get_mut(node).is_none_or(|is_seen| std::mem::replace(is_seen, true)) {
                continue;
            }
            pending.push((siblings[node], position));
            self.go_back_to(position);
            is_filled[node] = self.accepts(node);
            if is_filled[node] && self.fill(node) {
                pending.push((children[node], position + 1));
            }
        }
        self.go_back_to(start);
        (1..nodes).filter(|&node| !is_filled[node]).for_each(|node| self.rows[node].fill(u32::MAX));
    }
}

/// Fills `len(drafts[i]) + 1` rows from `first_rows[i]` on for each matcher, or one if there are no
/// drafts. Returns the errors of the steps that failed.
///
/// With `repeats_refusal`, the rows after a refused token are copies of the row that refused it.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, first_rows, drafts=None, trees=None, repeats_refusal=false))]
pub fn fill_served_bitmasks<'py>(
    matchers: Vec<Bound<'py, Matcher>>,
    bitmask: &Bound<'py, PyAny>,
    first_rows: Vec<usize>,
    drafts: Option<Vec<Vec<i64>>>,
    trees: Option<Vec<Links>>,
    repeats_refusal: bool,
) -> PyResult<Vec<PyErr>> {
    let (py, count) = (bitmask.py(), matchers.len());
    let drafts = drafts.unwrap_or_else(|| vec![Vec::new(); count]);
    let fits = |trees: &Vec<Links>| {
        let nodes = drafts.iter().map(|draft| [draft.len() + 1; 2]);
        trees.iter().map(|(children, siblings)| [children.len(), siblings.len()]).eq(nodes)
    };
    if first_rows.len() != count || drafts.len() != count || !trees.as_ref().is_none_or(fits) {
        return Err(argument_error("the matchers, rows, drafts and trees differ in length".into()));
    }
    let mut bitmask = Rows::bitmask(bitmask)?;
    let taken = matchers.iter().map(|matcher| matcher.get().state.take());
    let mut taken = taken.collect::<PyResult<Vec<_>>>()?;
    taken.iter().try_for_each(|matcher| check_width(&bitmask, matcher))?;
    let nodes = first_rows.iter().zip(&drafts);
    let rows = nodes.flat_map(|(&first, draft)| first..=first.saturating_add(draft.len()));
    let mut rows = bitmask.rows_mut(&Vec::from_iter(rows))?;
    let mut rows = &mut rows[..];
    let mut jobs = Vec::from_iter(taken.iter_mut().zip(&drafts).enumerate().map(
        |(index, (matcher, draft))| Job {
            matcher,
            draft,
            links: trees.as_ref().map(|trees| &trees[index]),
            rows: rows.split_off_mut(..=draft.len()).unwrap_or_default(),
            failure: None,
        },
    ));
    detached(py, || {
        let (began, mut rest) = (Instant::now(), &mut jobs[..]);
        while began.elapsed() < ALONE
            && let Some(job) = rest.split_off_first_mut()
        {
            job.run(repeats_refusal);
        }
        threads::for_each(rest, None, |job| job.run(repeats_refusal));
        Ok(())
    })?;
    Ok(jobs.into_iter().filter_map(|job| job.failure).map(PyErr::from).collect())
}
