//! Cuts a long document into windows, and joins their answers.

use std::ops::Range;

use super::answer::Answer;
use crate::error::{Error, ErrorKind, Result};

/// The bytes that each half takes from the other, so that a value on the cut is whole in one.
const OVERLAP: usize = 128;

/// A valid answer for a window or a document.
#[derive(Clone)]
pub(super) struct Reading {
    pub answer: Answer,
    pub budget_shaped: bool,
    pub repetition_ended: bool,
    pub reasoning: Option<String>,
}

/// Two shorter windows that overlap, and are cut at whitespace where there is some near.
pub(super) fn halves(document: &str, window: &Range<usize>) -> [Range<usize>; 2] {
    let (middle, overlap) = (window.start + window.len() / 2, OVERLAP.min(window.len() / 8));
    let cut = |from: usize| {
        let mut near = (from..window.end).take(overlap);
        let space = near.find(|&at| document.as_bytes()[at].is_ascii_whitespace());
        space.or((from..window.end).find(|&at| document.is_char_boundary(at))).unwrap_or(window.end)
    };
    [window.start..cut(middle + overlap), cut(middle - overlap)..window.end]
}

/// The answer for a document, from each window's start and answer. If their merge is not valid, it
/// is that of the surest window.
pub(super) fn join(
    mut windows: Vec<(usize, Result<Reading>)>,
    is_valid: impl Fn(&Answer) -> bool,
) -> Result<Reading> {
    windows.sort_by_key(|&(start, _)| start);
    let mut failure = Error::new(ErrorKind::Argument, "the document is empty");
    let mut readings = Vec::new();
    for (_, reading) in windows {
        match reading {
            Ok(reading) => readings.push(reading),
            // Another window may have the span that a required field needs.
            Err(error) if error.kind() == ErrorKind::Unsatisfiable => failure = error,
            Err(error) => return Err(error),
        }
    }
    let is_surer =
        |one: &Reading, other: &Reading| one.answer.confidence() > other.answer.confidence();
    let surest = readings.iter().reduce(|best, it| if is_surer(it, best) { it } else { best });
    let surest = surest.ok_or(failure)?.clone();
    let merged = readings.into_iter().reduce(|mut all, one| {
        all.answer.merge(one.answer);
        all.budget_shaped |= one.budget_shaped;
        all.repetition_ended |= one.repetition_ended;
        all.reasoning = all.reasoning.zip(one.reasoning).map(|(all, one)| all + "\n\n" + &one);
        all
    });
    Ok(merged.filter(|merged| is_valid(&merged.answer)).unwrap_or(surest))
}
