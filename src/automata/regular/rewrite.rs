//! Rewrites that keep large repeat counts out of the automaton.
//!
//! Unrolled, `^[a-z]{1,5000}$` would need 5,001 states. [`lift_lengths`] turns it into `^[a-z]*$`,
//! which has one, and a length from 1 to 5,000. In a pattern that may match anywhere, [`anywhere`]
//! reduces `a{2,5000}` to `aa`, because a text that holds the one also holds the other.

use super::UNBOUNDED;
use super::expr::{Expr, ExprId, Exprs, Side};
use crate::support::stack::deeper;

/// Counts up to this are cheap to unroll.
const SMALL_COUNT: u64 = 16;

/// An expression that matches at the start of a text exactly when `root` matches anywhere in it.
pub(super) fn anywhere(exprs: &mut Exprs, root: ExprId) -> ExprId {
    let root = drop_slack(exprs, root, Side::Ahead);
    let root = drop_slack(exprs, root, Side::Behind);
    if is_anchored(exprs, root) {
        return root;
    }
    let skipped = exprs.repeat(Exprs::ANY, 0, UNBOUNDED);
    exprs.concat(&[skipped, root])
}

fn is_anchored(exprs: &Exprs, id: ExprId) -> bool {
    deeper(|| match exprs.get(id) {
        Expr::Start => true,
        Expr::Concat(items) => items.first().is_some_and(|&first| is_anchored(exprs, first)),
        Expr::Either(branches) => branches.iter().all(|&branch| is_anchored(exprs, branch)),
        _ => false,
    })
}

/// Cuts the repeats at one edge of `id` down to their minimum. That is sound where any text may lie
/// beyond that edge, since the extra copies can then count as a part of that text.
fn drop_slack(exprs: &mut Exprs, id: ExprId, side: Side) -> ExprId {
    deeper(|| match exprs.get(id).clone() {
        Expr::Repeat { min: 0, .. } => exprs.concat(&[]),
        Expr::Repeat { body, min: 1, .. } => drop_slack(exprs, body, side),
        Expr::Repeat { body, min, .. } => exprs.repeat(body, min, min),
        Expr::Either(branches) => {
            let branches = branches.iter().map(|&branch| drop_slack(exprs, branch, side)).collect();
            exprs.either(branches)
        }
        Expr::Concat(items) => {
            let mut items = std::collections::VecDeque::from(items);
            while !items.is_empty() {
                let edge = if side == Side::Behind { 0 } else { items.len() - 1 };
                items[edge] = drop_slack(exprs, items[edge], side);
                if !exprs.items(&items[edge]).is_empty() {
                    break;
                }
                items.remove(edge);
            }
            exprs.concat(items.make_contiguous())
        }
        _ => id,
    })
}

/// Replaces repeat counts by bounds on the whole text's length where the two mean the same, and
/// narrows `lengths` to those bounds. `root` is matched at the start of the text. So are its
/// leading lookaheads, which lets `^(?=.{1,253}$)` become a bound too.
pub(super) fn lift_lengths(exprs: &mut Exprs, root: ExprId, lengths: &mut (u64, u64)) -> ExprId {
    let mut items = exprs.items(&root).to_vec();
    for item in &mut items {
        match *exprs.get(*item) {
            Expr::Look { body, side: Side::Ahead, negated: false } => {
                let body = deeper(|| lift_lengths(exprs, body, lengths));
                *item = exprs.look(body, Side::Ahead, false);
            }
            _ if exprs.width(*item) == Some(0) => {}
            _ => break,
        }
    }
    for item in &mut items {
        // A count that the length rules out anyway need not be counted.
        if let Expr::Repeat { body, min, max } = *exprs.get(*item)
            && (SMALL_COUNT..UNBOUNDED).contains(&max)
            && exprs.min_width(body).saturating_mul(max + 1) > lengths.1
        {
            *item = exprs.repeat(body, min, UNBOUNDED);
        }
    }
    if let Some((index, body, (min, max))) = lone_repeat(exprs, &items) {
        items[index] = exprs.repeat(body, 0, UNBOUNDED);
        *lengths = (lengths.0.max(min), lengths.1.min(max));
    }
    exprs.concat(&items)
}

/// Finds a repeat whose count alone decides the text's length: `items` end with `$`, and all the
/// others have a fixed width. Returns its index, its body, and the text's least and greatest
/// length.
fn lone_repeat(exprs: &Exprs, items: &[ExprId]) -> Option<(usize, ExprId, (u64, u64))> {
    if !matches!(exprs.get(*items.last()?), Expr::End) {
        return None;
    }
    let rank = |&index: &usize| exprs.width(items[index]).unwrap_or(UNBOUNDED);
    let index = (0..items.len()).max_by_key(rank)?;
    let Expr::Repeat { body, min, max } = *exprs.get(items[index]) else { return None };
    let rest = exprs.total_width(items[..index].iter().chain(&items[index + 1..]).copied())?;
    let width = exprs.width(body).filter(|&width| width > 0)?;
    // A bare repeat is lifted even if it is small, so that all its counts share one automaton.
    let count = if max == UNBOUNDED { min } else { max };
    if count <= if rest == 0 { 1 } else { SMALL_COUNT } {
        return None;
    }
    let length = |count: u64| count.saturating_mul(width).saturating_add(rest);
    Some((index, body, (length(min), length(max))))
}
