//! A regex whose automaton is too large, as a union of several small ones.
//!
//! `[\w-]+_\w{20}` has to remember which of the last 21 characters were `_`, and that takes two million
//! states. Let one language take only the matches whose `_` is at a position that is a multiple of
//! four, the next those where it is one more, and so on. Each then remembers six places, in a few
//! hundred states, and together they have exactly the regex's texts. A recogniser follows all four
//! at once, as it does the branches of any union.
//!
//! The position is tested by a *gate*: a lookbehind at the start of the longest run of fixed width
//! that follows a part of varying width. A match passes it at most once, as it is in no loop.

use super::UNBOUNDED;
use super::expr::{Expr, ExprId, Exprs, Side};
use super::language::Language;
use crate::error::{ErrorKind, Result};
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

/// A narrower run has few enough subsets, and a wider one would need too many languages.
const WIDTHS: std::ops::RangeInclusive<u64> = 15..=96;
/// The places in a run that one language remembers.
const PLACES: u64 = 6;
/// The states of a whole automaton that is preferred to any other form of its regex.
const MOST_STATES: usize = 20_000;

/// Runs `build` with a share of the states and of the work. `None` if it passes those.
pub(crate) fn if_small<T>(
    limits: &Limits,
    build: impl FnOnce(&Limits) -> Result<T>,
) -> Result<Option<T>> {
    let mut share = limits.clone();
    share.automaton_states = limits.automaton_states.min(MOST_STATES);
    match work::part(work::left() / 4, || build(&share)) {
        Err(error) if error.kind() == ErrorKind::Limit => Ok(None),
        built => built.map(Some),
    }
}

/// Languages whose union is the strings that begin with a match of `root`. Mostly there is one.
pub(super) fn languages(exprs: &mut Exprs, root: ExprId, limits: &Limits) -> Result<Vec<Language>> {
    let width = widest_run(exprs, root);
    if WIDTHS.contains(&width) {
        if let Some(whole) = if_small(limits, |limits| Language::from_expr(exprs, root, limits))? {
            return Ok(vec![whole]);
        }
        let count = width.div_ceil(PLACES);
        let split = |limits: &Limits| {
            let part = |remainder| {
                let gate = gate(exprs, count, remainder);
                let root = with_gate(exprs, root, gate);
                Language::from_expr(exprs, root, limits)
            };
            (0..count).map(part).collect::<Result<Vec<_>>>()
        };
        if let Some(mut parts) = if_small(limits, split)? {
            parts.retain(|part| !part.is_empty());
            return Ok(parts);
        }
    }
    Ok(vec![Language::from_expr(exprs, root, limits)?])
}

/// Holds at the positions that leave `remainder` when divided by `count`.
fn gate(exprs: &mut Exprs, count: u64, remainder: u64) -> ExprId {
    let round = exprs.repeat(Exprs::ANY, count, count);
    let before = [
        exprs.push(Expr::Start),
        exprs.repeat(round, 0, UNBOUNDED),
        exprs.repeat(Exprs::ANY, remainder, remainder),
    ];
    let before = exprs.concat(&before);
    exprs.look(before, Side::Behind, false)
}

/// The width of the widest run among `items` that follows a part of varying width, and its index.
/// The least width of the part that ends a run counts too.
fn widest_in(exprs: &Exprs, items: &[ExprId]) -> (u64, usize) {
    let (mut widest, mut run) = ((0, 0), None);
    for (index, &item) in items.iter().enumerate() {
        if let Some((width, start)) = &mut run {
            *width = exprs.min_width(item).saturating_add(*width);
            widest = widest.max((*width, *start));
        }
        if exprs.width(item).is_none() {
            run = Some((0, index + 1));
        }
    }
    widest
}

fn widest_run(exprs: &Exprs, id: ExprId) -> u64 {
    let inner = |items: &[ExprId]| {
        deeper(|| items.iter().map(|&item| widest_run(exprs, item)).max().unwrap_or(0))
    };
    match exprs.get(id) {
        Expr::Concat(items) => inner(items).max(widest_in(exprs, items).0),
        Expr::Either(branches) => inner(branches),
        &Expr::Repeat { body, max: 1, .. } => inner(&[body]),
        _ => 0,
    }
}

/// `id` with `gate` before its widest run, if that is wide. Each branch of a choice has its own.
fn with_gate(exprs: &mut Exprs, id: ExprId, gate: ExprId) -> ExprId {
    let width = widest_run(exprs, id);
    deeper(|| match exprs.get(id).clone() {
        _ if width < *WIDTHS.start() => id,
        Expr::Concat(mut items) => {
            match items.iter().position(|&item| widest_run(exprs, item) == width) {
                Some(index) => items[index] = with_gate(exprs, items[index], gate),
                None => items.insert(widest_in(exprs, &items).1, gate),
            }
            exprs.concat(&items)
        }
        Expr::Either(branches) => {
            let branches = branches.iter().map(|&branch| with_gate(exprs, branch, gate)).collect();
            exprs.push(Expr::Either(branches))
        }
        Expr::Repeat { body, min, max } => {
            let body = with_gate(exprs, body, gate);
            exprs.repeat(body, min, max)
        }
        _ => id,
    })
}
