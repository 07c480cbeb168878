//! Matchers, alone and in batches.

use maskwright::TokenId;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::array::Rows;
use crate::errors::{argument_error, detached, guarded, whole_batch};
use crate::exclusive::Exclusive;
use crate::numbers::{
    self, items, optional, row_index, row_indices, token_count, token_ids, within, wrong_type,
};
use crate::threads;

/// Follows one output token by token, and says which tokens may come next.
///
/// `CompiledGrammar.matcher` makes one. It serves one thread at a time.
#[pyclass(frozen, module = "maskwright")]
pub struct Matcher {
    pub state: Exclusive<maskwright::Matcher>,
    /// The vocabulary that the masks are for.
    #[pyo3(get)]
    vocabulary: Py<PyAny>,
}

impl Matcher {
    pub fn new(matcher: maskwright::Matcher, vocabulary: Py<PyAny>) -> Self {
        Matcher { state: Exclusive::new("matcher", matcher), vocabulary }
    }

    /// Keeps the GIL: a step takes microseconds, and getting the GIL back can take milliseconds.
    #[inline]
    fn run<T>(
        &self,
        work: impl FnOnce(&mut maskwright::Matcher) -> maskwright::Result<T>,
    ) -> PyResult<T> {
        let mut matcher = self.state.take()?;
        Ok(guarded(|| work(&mut matcher))?)
    }
}

#[inline]
pub fn check_width(bitmask: &Rows<u32>, matcher: &maskwright::Matcher) -> PyResult<()> {
    let (given, needed) = (bitmask.width(), matcher.vocabulary().mask_words());
    if given < needed {
        return Err(argument_error(format!(
            "bitmask has the wrong shape: a row has {given} words, but this vocabulary needs {needed}"
        )));
    }
    Ok(())
}

fn read_parents(parents: &Bound<'_, PyAny>) -> PyResult<Vec<Option<usize>>> {
    let read = |parent: Bound<'_, PyAny>| {
        let is_first = parent.is_none() || parent.eq(-1)?;
        optional((!is_first).then_some(&parent), "a parent")
    };
    items(parents, "parents", "a list of integers")?.map(|parent| read(parent?)).collect()
}

#[pymethods]
impl Matcher {
    /// Writes the allowed tokens into one row of an int32 array or CPU tensor.
    ///
    /// Token `t` is bit `t % 32` of word `t // 32`. Words past the vocabulary's are cleared.
    #[pyo3(signature = (bitmask, row=0))]
    fn fill_bitmask(
        &self,
        bitmask: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<()> {
        let (mut bitmask, mut matcher) = (Rows::bitmask(bitmask)?, self.state.take()?);
        check_width(&bitmask, &matcher)?;
        let mask = bitmask.row_mut(row)?;
        Ok(guarded(|| matcher.fill_mask(mask))?)
    }

    /// The allowed tokens, in ascending order.
    fn allowed_tokens(&self) -> PyResult<Vec<TokenId>> {
        self.run(|matcher| Ok(matcher.mask()?.allowed().collect()))
    }

    /// Steps over a token. Returns False, and changes nothing, if it is not allowed.
    ///
    /// An id that is negative or past the vocabulary raises `ArgumentError`.
    fn accept_token(
        &self,
        #[pyo3(from_py_with = numbers::token_id)] token_id: TokenId,
    ) -> PyResult<bool> {
        let mut matcher = self.state.take()?;
        let token = within(token_id, matcher.vocabulary())?;
        Ok(guarded(|| matcher.accept_token(token))?)
    }

    /// Takes back the last `tokens` accepted tokens.
    #[pyo3(signature = (tokens=1))]
    fn rollback(&self, #[pyo3(from_py_with = token_count)] tokens: usize) -> PyResult<()> {
        self.run(|matcher| matcher.rollback(tokens))
    }

    /// Goes back to the start.
    fn reset(&self) -> PyResult<()> {
        self.run(|matcher| {
            matcher.reset();
            Ok(())
        })
    }

    /// An independent matcher at the same point, with the same tokens to roll back.
    fn fork(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Matcher::new(self.run(|matcher| Ok(matcher.fork()))?, self.vocabulary.clone_ref(py)))
    }

    fn __copy__(&self, py: Python<'_>) -> PyResult<Self> {
        self.fork(py)
    }

    #[pyo3(signature = (memo, /))]
    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.fork(memo.py())
    }

    /// Whether the text so far is valid, so that end-of-sequence is allowed.
    fn is_complete(&self) -> PyResult<bool> {
        self.run(maskwright::Matcher::try_is_complete)
    }

    /// Whether end-of-sequence has been accepted.
    fn is_finished(&self) -> PyResult<bool> {
        self.run(|matcher| Ok(matcher.is_finished()))
    }

    /// The number of tokens accepted, end-of-sequence included.
    fn accepted_tokens(&self) -> PyResult<usize> {
        self.run(|matcher| Ok(matcher.accepted_tokens()))
    }

    /// Whether some accepted token was chosen from a mask that `max_tokens` had narrowed.
    fn budget_shaped(&self) -> PyResult<bool> {
        self.run(|matcher| Ok(matcher.budget_shaped()))
    }

    /// Whether `end_repetition` has led the text out of a loop.
    fn repetition_ended(&self) -> PyResult<bool> {
        self.run(|matcher| Ok(matcher.repetition_ended()))
    }

    /// The bytes that every valid text has next, up to 4,096. They may stop inside a character.
    fn forced_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.run(maskwright::Matcher::forced_bytes)?))
    }

    /// The forced bytes as tokens, less a tail that could merge with what follows.
    ///
    /// The caller still has to accept them.
    fn forced_tokens(&self) -> PyResult<Vec<TokenId>> {
        self.run(maskwright::Matcher::forced_tokens)
    }

    /// How many tokens from the start of `draft` are allowed. The matcher stays where it is.
    ///
    /// A draft model may propose an id past the vocabulary, so that is simply not allowed.
    fn count_allowed(
        &self,
        #[pyo3(from_py_with = token_ids)] draft: Vec<TokenId>,
    ) -> PyResult<usize> {
        self.run(|matcher| matcher.count_allowed(&draft))
    }

    /// Fills `len(draft) + 1` rows from `row` on: the mask now, then that after each token.
    ///
    /// Returns how many tokens are allowed; the later rows are cleared. The matcher stays where it is.
    #[pyo3(signature = (draft, bitmask, row=0))]
    fn fill_draft_bitmasks(
        &self,
        #[pyo3(from_py_with = token_ids)] draft: Vec<TokenId>,
        bitmask: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<usize> {
        let (mut bitmask, mut matcher) = (Rows::bitmask(bitmask)?, self.state.take()?);
        check_width(&bitmask, &matcher)?;
        let masks = bitmask.run_mut(row, draft.len() + 1)?;
        Ok(guarded(|| matcher.fill_draft_masks(&draft, masks))?)
    }

    /// Like `fill_draft_bitmasks`, for a tree. Returns whether each node is allowed.
    ///
    /// `parents[i]` is the earlier node that `tokens[i]` follows, or None or -1 if it comes first.
    #[pyo3(signature = (tokens, parents, bitmask, row=0))]
    fn fill_tree_bitmasks(
        &self,
        #[pyo3(from_py_with = token_ids)] tokens: Vec<TokenId>,
        #[pyo3(from_py_with = read_parents)] parents: Vec<Option<usize>>,
        bitmask: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = row_index)] row: usize,
    ) -> PyResult<Vec<bool>> {
        let (mut bitmask, mut matcher) = (Rows::bitmask(bitmask)?, self.state.take()?);
        check_width(&bitmask, &matcher)?;
        let masks = bitmask.run_mut(row, tokens.len() + 1)?;
        Ok(guarded(|| matcher.fill_tree_masks(&tokens, &parents, masks))?)
    }

    fn __repr__(&self) -> String {
        self.state.take().map_or("<Matcher in use>".into(), |matcher| format!("<{:?}>", *matcher))
    }
}

/// Each entry of `matchers`, which is a matcher or None.
pub fn read_matchers<'py>(
    matchers: &Bound<'py, PyAny>,
) -> PyResult<Vec<Option<Bound<'py, Matcher>>>> {
    let read = |one: Bound<'py, PyAny>| {
        one.extract().map_err(|_| wrong_type(&one, "each of matchers", "a Matcher or None"))
    };
    items(matchers, "matchers", "a list of Matchers")?.map(|one| read(one?)).collect()
}

/// Fills row `rows[i]`, or else row `i`, from `matchers[i]`. None allows every token.
///
/// It releases the GIL, and starts up to `threads` threads if the batch proves slow enough.
/// If some rows fail, they are cleared, the others are filled, and it raises `BatchError`.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, rows=None, *, threads=None))]
pub fn fill_bitmasks<'py>(
    #[pyo3(from_py_with = read_matchers)] matchers: Vec<Option<Bound<'py, Matcher>>>,
    bitmask: &Bound<'py, PyAny>,
    rows: Option<&Bound<'py, PyAny>>,
    threads: Option<&Bound<'py, PyAny>>,
) -> PyResult<()> {
    let (py, count, threads) = (bitmask.py(), matchers.len(), optional(threads, "threads")?);
    let rows = rows.map_or_else(|| Ok((0..count).collect()), row_indices)?;
    if rows.len() != count {
        return Err(argument_error(format!("there are {count} matchers but {} rows", rows.len())));
    }
    let mut bitmask = Rows::bitmask(bitmask)?;
    let taken =
        matchers.iter().map(|one| one.as_ref().map(|one| one.get().state.take()).transpose());
    let mut taken = taken.collect::<PyResult<Vec<_>>>()?;
    taken.iter().flatten().try_for_each(|matcher| check_width(&bitmask, matcher))?;
    let jobs = taken.iter_mut().zip(bitmask.rows_mut(&rows)?);
    let mut jobs =
        Vec::from_iter(jobs.map(|(one, mask)| (one.as_deref_mut(), mask, Ok(None::<u8>))));
    detached(py, || {
        threads::for_each(&mut jobs, threads, |(matcher, mask, result)| {
            let Some(matcher) = matcher else { return mask.fill(u32::MAX) };
            if let Err(failure) = guarded(|| matcher.fill_mask(mask)) {
                mask.fill(0);
                *result = Err(failure);
            }
        });
        Ok(())
    })?;
    if jobs.iter().any(|(.., result)| result.is_err()) {
        whole_batch(py, jobs.into_iter().map(|(.., result)| result).collect())?;
    }
    Ok(())
}
