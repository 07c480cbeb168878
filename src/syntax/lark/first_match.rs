//! What can be told from a terminal's regex about the match that Python finds for it.
//!
//! Lark runs `re.match`, which returns the first match in the order of backtracking. For most regexes
//! that is the longest one, and then they can stay plain expressions.

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, LookSet};

use crate::automata::regular::{Extension, Side, UNBOUNDED, class_of};
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;

/// The least and the most characters in a match.
pub(super) fn widths(hir: &Hir) -> (u64, u64) {
    work::charge(1);
    deeper(|| match (Extension::of(hir), hir.kind()) {
        (Some((Extension::Atomic, body)), _) => widths(body),
        (Some(_), _) | (_, HirKind::Empty | HirKind::Look(_)) => (0, 0),
        (_, HirKind::Literal(text)) => {
            let count = String::from_utf8_lossy(&text.0).chars().count() as u64;
            (count, count)
        }
        (_, HirKind::Class(_)) => (1, 1),
        (_, HirKind::Repetition(repeat)) => {
            let (min, max) = widths(&repeat.sub);
            let copies = repeat.max.map_or(UNBOUNDED, u64::from);
            (min.saturating_mul(repeat.min.into()), max.saturating_mul(copies))
        }
        (_, HirKind::Alternation(branches)) => {
            branches.iter().map(widths).fold((UNBOUNDED, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)))
        }
        (_, kind) => (kind.subs().iter().map(widths))
            .fold((0u64, 0u64), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))),
    })
}

/// Whether it has a lazy repeat outside lookarounds and atomic groups.
pub(super) fn has_lazy_repeat(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Repetition(repeat) if !repeat.greedy && repeat.max != Some(repeat.min) => true,
        kind => Extension::of(hir).is_none() && deeper(|| kind.subs().iter().any(has_lazy_repeat)),
    }
}

/// Whether a lookaround or a word boundary may read past an end of the match.
pub(super) fn looks_outside(hir: &Hir) -> bool {
    reads_past(hir, 0, 0)
}

/// At least `before` and `after` characters of the match lie on the two sides of `hir`.
fn reads_past(hir: &Hir, before: u64, after: u64) -> bool {
    if hir.properties().look_set().is_empty() {
        return false;
    }
    deeper(|| match (Extension::of(hir), hir.kind()) {
        (Some((Extension::Atomic, body)), _) => reads_past(body, before, after),
        (Some((Extension::Boundary { .. }, _)), _) => before == 0 || after == 0,
        (Some((Extension::Look { side, .. }, body)), _) => {
            let width = widths(body).1;
            match side {
                _ if body.properties().look_set_suffix().contains_anchor_haystack() => false,
                Side::Ahead => width > after || reads_past(body, before, after - width),
                Side::Behind => width > before || reads_past(body, before - width, after),
            }
        }
        (_, &HirKind::Look(look)) => {
            LookSet::singleton(look).contains_word() && (before == 0 || after == 0)
        }
        (_, HirKind::Concat(parts)) => {
            let least = Vec::from_iter(parts.iter().map(|part| widths(part).0));
            let (mut before, mut after) =
                (before, least.iter().fold(after, |a, &b| a.saturating_add(b)));
            parts.iter().zip(least).any(|(part, width)| {
                after = after.saturating_sub(width);
                let reads = reads_past(part, before, after);
                before = before.saturating_add(width);
                reads
            })
        }
        (_, kind) => kind.subs().iter().any(|part| reads_past(part, before, after)),
    })
}

/// False if the first match is surely the longest, because the next character decides each choice.
pub(super) fn order_matters(hir: &Hir) -> Result<bool> {
    is_decided(hir, &ClassUnicode::empty()).map(|is_decided| !is_decided)
}

/// `follow` has the characters that can come next in the match.
fn is_decided(hir: &Hir, follow: &ClassUnicode) -> Result<bool> {
    let meets = |a: &ClassUnicode, b: &ClassUnicode| {
        let mut both = a.clone();
        both.intersect(b);
        !both.ranges().is_empty()
    };
    work::spend(1 + follow.ranges().len() / 4)?;
    deeper(|| match hir.kind() {
        _ if !hir.properties().look_set().is_empty() => Ok(false),
        HirKind::Capture(group) => is_decided(&group.sub, follow),
        HirKind::Repetition(repeat) => {
            let (mut first, is_nullable) = first_chars(&repeat.sub)?;
            let may_stop = repeat.max != Some(repeat.min);
            if may_stop && (is_nullable || !repeat.greedy || meets(&first, follow)) {
                return Ok(false);
            }
            first.union(follow);
            is_decided(&repeat.sub, if repeat.max == Some(1) { follow } else { &first })
        }
        HirKind::Concat(parts) => {
            let mut follow = follow.clone();
            for part in parts.iter().rev() {
                if !is_decided(part, &follow)? {
                    return Ok(false);
                }
                let (first, is_nullable) = first_chars(part)?;
                if is_nullable { follow.union(&first) } else { follow = first }
            }
            Ok(true)
        }
        HirKind::Alternation(branches) => {
            let is_literal = |it: &Hir| matches!(it.kind(), HirKind::Literal(_));
            let lengths = branches.iter().map(|branch| widths(branch).0);
            if follow.ranges().is_empty()
                && branches.iter().all(is_literal)
                && lengths.is_sorted_by(|a, b| a >= b)
            {
                return Ok(true);
            }
            let mut seen = ClassUnicode::empty();
            for branch in branches {
                let (first, is_nullable) = first_chars(branch)?;
                work::spend(seen.ranges().len())?;
                if is_nullable || meets(&first, &seen) || !is_decided(branch, follow)? {
                    return Ok(false);
                }
                seen.union(&first);
            }
            Ok(true)
        }
        _ => Ok(true),
    })
}

/// The characters that a match can begin with, and whether it can be empty.
fn first_chars(hir: &Hir) -> Result<(ClassUnicode, bool)> {
    let mut first = ClassUnicode::empty();
    match hir.kind() {
        HirKind::Literal(text) => {
            let head = String::from_utf8_lossy(&text.0[..text.0.len().min(4)]);
            first = class_of(&Vec::from_iter(head.chars().take(1).map(|c| (c, c))));
        }
        HirKind::Class(Class::Unicode(class)) => first = class.clone(),
        HirKind::Class(Class::Bytes(_)) => first = class_of(&[('\0', '\x7F')]),
        kind => {
            for part in kind.subs() {
                let (more, is_nullable) = deeper(|| first_chars(part))?;
                first.union(&more);
                work::spend(first.ranges().len() / 4)?;
                if !is_nullable && matches!(kind, HirKind::Concat(_)) {
                    break;
                }
            }
        }
    }
    work::spend(1)?;
    Ok((first, hir.properties().minimum_len() == Some(0)))
}
