//! The syntax tree that all regex dialects are parsed into.

use std::collections::HashMap;

use regex_syntax::hir::ClassUnicode;

use super::UNBOUNDED;
use super::chars::class_of;
use crate::support::stack::deeper;

/// The index of an expression in its [`Exprs`].
pub(super) type ExprId = usize;

#[derive(Clone, Debug)]
pub(super) enum Expr {
    /// One character of a set in [`Exprs::sets`].
    Set(u32),
    /// The items, one after the other.
    Concat(Vec<ExprId>),
    /// Any one of the branches. With none, it matches nothing.
    Either(Vec<ExprId>),
    /// From `min` to `max` matches of `body`.
    Repeat { body: ExprId, min: u64, max: u64 },
    /// A repeat that tries the fewest matches first. That matters only inside [`Expr::Atomic`].
    Lazy { body: ExprId, min: u64, max: u64 },
    /// The match that a backtracking engine finds first. Its branches are tried in their order.
    Atomic(ExprId),
    /// The start of the text.
    Start,
    /// The end of the text.
    End,
    /// A lookahead or a lookbehind.
    Look { body: ExprId, side: Side, negated: bool },
    /// The strings that lead from the first state to an accepting one.
    Automaton(Vec<AutomatonState>),
}

#[derive(Clone, Debug)]
pub(super) struct AutomatonState {
    /// What is read, and the index of the state after it.
    pub edges: Vec<(ExprId, u32)>,
    pub is_accepting: bool,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Side {
    Behind,
    Ahead,
}

struct Entry {
    expr: Expr,
    width: Option<u64>,
    min_width: u64,
    size: u64,
}

/// An arena of expressions. Dropping a tree of boxes would recurse as deep as the pattern is
/// nested.
pub(super) struct Exprs {
    entries: Vec<Entry>,
    pub sets: Vec<Vec<(char, char)>>,
    set_exprs: HashMap<Vec<(char, char)>, ExprId>,
    ascii_exprs: [Option<ExprId>; 128],
}

pub(super) const ASCII_WORD: &[(char, char)] = &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];

impl Exprs {
    /// Any one character. Its set has the index 0.
    pub const ANY: ExprId = 0;

    pub fn new() -> Self {
        let mut exprs = Exprs {
            entries: Vec::with_capacity(32),
            sets: Vec::new(),
            set_exprs: HashMap::new(),
            ascii_exprs: [None; 128],
        };
        exprs.ranges(vec![('\0', char::MAX)]);
        exprs
    }

    pub fn get(&self, id: ExprId) -> &Expr {
        &self.entries[id].expr
    }

    /// The length of every match, if they all have the same.
    pub fn width(&self, id: ExprId) -> Option<u64> {
        self.entries[id].width
    }

    /// No match is shorter than this.
    pub fn min_width(&self, id: ExprId) -> u64 {
        self.entries[id].min_width
    }

    /// The number of leaves once repeats are unrolled.
    pub fn size(&self, id: ExprId) -> u64 {
        self.entries[id].size
    }

    pub fn push(&mut self, expr: Expr) -> ExprId {
        let total = |items: &[ExprId]| {
            items.iter().fold(0, |sum: u64, &item| sum.saturating_add(self.size(item))).max(1)
        };
        let (width, size) = match expr {
            Expr::Set(_) => (Some(1), 1),
            Expr::Start | Expr::End => (Some(0), 1),
            Expr::Automaton(ref states) => (None, states.len() as u64),
            Expr::Look { body, .. } => (Some(0), self.size(body)),
            Expr::Concat(ref items) => (self.total_width(items.iter().copied()), total(items)),
            Expr::Either(ref items) => {
                let first = items.first().and_then(|&item| self.width(item));
                let is_fixed = items.iter().all(|&item| self.width(item) == first);
                (first.filter(|_| is_fixed), total(items))
            }
            Expr::Atomic(body) => (self.width(body), self.size(body)),
            Expr::Repeat { body, min, max } | Expr::Lazy { body, min, max } => {
                let width = self.width(body).filter(|_| min == max);
                let copies = if max == UNBOUNDED { min } else { max }.max(1);
                (width.and_then(|w| w.checked_mul(min)), self.size(body).saturating_mul(copies))
            }
        };
        let min_width = match expr {
            Expr::Concat(ref items) => {
                items.iter().map(|&item| self.min_width(item)).fold(0, u64::saturating_add)
            }
            Expr::Either(ref items) => {
                items.iter().map(|&item| self.min_width(item)).min().unwrap_or(0)
            }
            Expr::Repeat { body, min, .. } | Expr::Lazy { body, min, .. } => {
                self.min_width(body).saturating_mul(min)
            }
            Expr::Atomic(body) => self.min_width(body),
            _ => width.unwrap_or(0),
        };
        self.entries.push(Entry { expr, width, min_width, size });
        self.entries.len() - 1
    }

    pub fn total_width(&self, mut items: impl Iterator<Item = ExprId>) -> Option<u64> {
        items.try_fold(0, |sum: u64, item| sum.checked_add(self.width(item)?))
    }

    fn ranges(&mut self, ranges: Vec<(char, char)>) -> ExprId {
        if let Some(&id) = self.set_exprs.get(&ranges) {
            return id;
        }
        let id = self.push(Expr::Set(self.sets.len() as u32));
        self.sets.push(ranges.clone());
        self.set_exprs.insert(ranges, id);
        id
    }

    pub fn class(&mut self, class: &ClassUnicode) -> ExprId {
        self.ranges(class.iter().map(|range| (range.start(), range.end())).collect())
    }

    pub fn char(&mut self, c: char) -> ExprId {
        if let Some(&Some(id)) = self.ascii_exprs.get(c as usize) {
            return id;
        }
        let id = self.ranges(vec![(c, c)]);
        if let Some(slot) = self.ascii_exprs.get_mut(c as usize) {
            *slot = Some(id);
        }
        id
    }

    /// The items of `id` if it is a sequence, or else `id` alone.
    pub fn items<'a>(&'a self, id: &'a ExprId) -> &'a [ExprId] {
        match self.get(*id) {
            Expr::Concat(items) => items,
            _ => std::slice::from_ref(id),
        }
    }

    pub fn concat(&mut self, parts: &[ExprId]) -> ExprId {
        if let [only] = parts {
            return *only;
        }
        let items = parts.iter().flat_map(|part| self.items(part)).copied().collect();
        self.push(Expr::Concat(items))
    }

    /// A choice among `branches`. Common prefixes are factored out, so that a search for many words
    /// keeps few NFA threads alive.
    pub fn either(&mut self, branches: Vec<ExprId>) -> ExprId {
        if let [only] = branches[..] {
            return only;
        }
        let mut sequences: Vec<_> =
            branches.iter().map(|branch| self.items(branch).to_vec()).collect();
        sequences.sort_unstable();
        sequences.dedup();
        self.factor(&sequences, 0)
    }

    /// The choice among sorted `sequences`, without the `done` items that they all begin with.
    fn factor(&mut self, sequences: &[Vec<ExprId>], done: usize) -> ExprId {
        let groups = sequences.chunk_by(|a, b| a.get(done) == b.get(done));
        let branches = groups.map(|group| match group {
            [first, .., last] => {
                let shared = first[done..].iter().zip(&last[done..]).take_while(|(a, b)| a == b);
                let end = done + shared.count();
                let rest = deeper(|| self.factor(group, end));
                self.concat(&[&first[done..end], &[rest]].concat())
            }
            _ => self.concat(&group[0][done..]),
        });
        let branches: Vec<_> = branches.collect();
        if let [only] = branches[..] { only } else { self.push(Expr::Either(branches)) }
    }

    pub fn repeat(&mut self, body: ExprId, min: u64, max: u64) -> ExprId {
        if (min, max) == (1, 1) { body } else { self.push(Expr::Repeat { body, min, max }) }
    }

    pub fn look(&mut self, body: ExprId, side: Side, negated: bool) -> ExprId {
        self.push(Expr::Look { body, side, negated })
    }

    /// Matches the empty string where a character of `set` does or does not lie `before` and
    /// `after`.
    pub fn between(&mut self, set: ExprId, before: bool, after: bool) -> ExprId {
        let looks = [self.look(set, Side::Behind, !before), self.look(set, Side::Ahead, !after)];
        self.concat(&looks)
    }

    /// `\b`, or `\B` if `negated`.
    pub fn boundary(&mut self, word: ExprId, negated: bool) -> ExprId {
        let branches = vec![self.between(word, true, negated), self.between(word, false, !negated)];
        self.either(branches)
    }

    /// The start or the end of a line: on that `side` lies a terminator or the edge of the text.
    pub fn line_edge(&mut self, terminators: &[(char, char)], side: Side) -> ExprId {
        let mut others = class_of(terminators);
        others.negate();
        let others = self.class(&others);
        self.look(others, side, true)
    }
}
