//! Atomic groups: only the match that a backtracking engine finds first.
//!
//! Such an engine takes its second choice only if the first cannot finish the group. That is a
//! negative lookahead, so `(?>(a|ab)c?)` is `ac?|(?!ac?)abc?`. The group is therefore compiled twice
//! over. The *probe* is the plain automaton up to the group's end. The *main* copy goes on to what
//! follows the group, and enters each second choice behind a lookahead into the probe.
//!
//! A whole regex in one such group is what Python's `re.match` finds: `".*?"` ends at its second quote.

use rustc_hash::FxHashMap;

use super::{Builder, FAILED, MATCHED, NfaId, NfaNode};
use crate::automata::regular::UNBOUNDED;
use crate::automata::regular::expr::{Expr, ExprId};
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;

/// One place in both copies.
#[derive(Clone, Copy)]
struct Place {
    main: NfaId,
    probe: NfaId,
}

impl Builder<'_> {
    pub(super) fn atomic(&mut self, body: ExprId, next: NfaId) -> Result<NfaId> {
        Ok(self.ordered(body, Place { main: next, probe: MATCHED })?.main)
    }

    fn ordered(&mut self, id: ExprId, next: Place) -> Result<Place> {
        work::spend(2)?;
        let exprs = self.exprs;
        deeper(|| match *exprs.get(id) {
            Expr::Concat(ref items) => {
                items.iter().try_rfold(next, |next, &item| self.ordered(item, next))
            }
            Expr::Either(ref branches) => {
                let none = Place { main: FAILED, probe: FAILED };
                branches.iter().try_rfold(none, |later, &branch| {
                    let first = self.ordered(branch, next)?;
                    Ok(if later.main == FAILED { first } else { self.prefer(first, later) })
                })
            }
            Expr::Repeat { body, min, max } => self.ordered_repeat(body, (min, max), true, next),
            Expr::Lazy { body, min, max } => self.ordered_repeat(body, (min, max), false, next),
            ref leaf => {
                let (main, probe) = (self.compile(id, next.main)?, self.compile(id, next.probe)?);
                if matches!(leaf, Expr::Set(_)) {
                    self.nfa.probes.insert(main, probe);
                }
                Ok(Place { main, probe })
            }
        })
    }

    fn prefer(&mut self, first: Place, second: Place) -> Place {
        let otherwise = NfaNode::Ahead { body: first.probe, negated: true, next: second.main };
        let otherwise = self.push(otherwise);
        Place {
            main: self.push(NfaNode::Split(first.main, otherwise)),
            probe: self.push(NfaNode::Split(first.probe, second.probe)),
        }
    }

    fn ordered_repeat(
        &mut self,
        body: ExprId,
        (min, max): (u64, u64),
        is_greedy: bool,
        exit: Place,
    ) -> Result<Place> {
        let optional_copy = |builder: &mut Self, next: Place| -> Result<Place> {
            let mut entry = builder.ordered(body, next)?;
            if is_greedy && builder.exprs.min_width(body) == 0 {
                // A copy that reads nothing ends the repeat.
                let copies = [(next.main, exit.main), (next.probe, exit.probe)];
                let copies = &mut FxHashMap::from_iter(copies);
                entry.main = builder.redirect(entry.main, copies)?;
                entry.probe = builder.redirect(entry.probe, copies)?;
            }
            Ok(if is_greedy { builder.prefer(entry, exit) } else { builder.prefer(exit, entry) })
        };
        let mut first = exit;
        if max == UNBOUNDED {
            first = Place { main: self.push(NfaNode::Failed), probe: self.push(NfaNode::Failed) };
            let again = optional_copy(self, first)?;
            self.nfa.nodes[first.main as usize] = NfaNode::Split(again.main, FAILED);
            self.nfa.nodes[first.probe as usize] = NfaNode::Split(again.probe, FAILED);
        } else {
            first = (min..max).try_fold(first, |next, _| optional_copy(self, next))?;
        }
        (0..min).try_fold(first, |next, _| self.ordered(body, next))
    }

    /// Copies all that `node` reaches without reading. `copies` has the nodes that are replaced.
    fn redirect(&mut self, node: NfaId, copies: &mut FxHashMap<NfaId, NfaId>) -> Result<NfaId> {
        let original = self.nfa.nodes[node as usize];
        if let Some(&copy) = copies.get(&node) {
            return Ok(copy);
        } else if matches!(original, NfaNode::Char { .. } | NfaNode::Final | NfaNode::Failed) {
            return Ok(node);
        }
        work::spend(4)?;
        let copy = self.push(NfaNode::Failed);
        copies.insert(node, copy);
        let mut to = |node| deeper(|| self.redirect(node, copies));
        self.nfa.nodes[copy as usize] = match original {
            NfaNode::Split(a, b) => NfaNode::Split(to(a)?, to(b)?),
            NfaNode::Start { next } => NfaNode::Start { next: to(next)? },
            NfaNode::Ahead { body, negated, next } => {
                NfaNode::Ahead { body: to(body)?, negated, next: to(next)? }
            }
            NfaNode::Behind { index, negated, next } => {
                NfaNode::Behind { index, negated, next: to(next)? }
            }
            leaf => leaf,
        };
        Ok(copy)
    }
}
