//! Thompson NFAs with lookaround.
//!
//! An expression is compiled from right to left, so each node is built with its successor known.
//! The body of a lookaround is a separate piece of the same NFA, which `subset` runs beside the
//! main piece.

mod atomic;

use rustc_hash::FxHashMap;

use super::UNBOUNDED;
use super::expr::{AutomatonState, Expr, ExprId, Exprs, Side};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

pub(super) type NfaId = u32;

/// The match is over, and any text may follow.
pub(super) const MATCHED: NfaId = 0;
/// The match is over and must read no more, because the text or a lookbehind ends here.
pub(super) const FINAL: NfaId = 1;
const FAILED: NfaId = 2;
/// Matches any text that is not empty. `$` in mid-pattern is a negative lookahead for it.
const ONE_MORE: NfaId = 3;

#[derive(Clone, Copy, Debug)]
pub(super) enum NfaNode {
    /// Reads one character of `set`.
    ///
    /// The optional copies of a repeat such as `a{0,9}` share a `family`. The one with the higher id
    /// has more copies left, so it matches all that the other does, and `subset` keeps only that one.
    Char { set: u32, next: NfaId, family: NfaId },
    /// Goes on to both nodes.
    Split(NfaId, NfaId),
    /// Goes on only at the start of the text.
    Start { next: NfaId },
    /// A lookahead, whose body begins at the node `body`.
    Ahead { body: NfaId, negated: bool, next: NfaId },
    /// A lookbehind, whose body begins at `Nfa::behinds[index]`.
    Behind { index: u32, negated: bool, next: NfaId },
    /// The node [`FINAL`].
    Final,
    /// Matches nothing.
    Failed,
}

pub(super) struct Nfa {
    pub nodes: Vec<NfaNode>,
    pub start: NfaId,
    /// The first node of each lookbehind's body, inner ones before those around them.
    pub behinds: Vec<NfaId>,
    pub looks_around: bool,
    /// For each node of an atomic group that reads, its twin in the probe. See `atomic`.
    pub probes: FxHashMap<NfaId, NfaId>,
}

impl Nfa {
    /// The automaton of the texts that begin with a match of `root`.
    pub fn new(exprs: &Exprs, root: ExprId, limits: &Limits) -> Result<Self> {
        limits.allow_states(exprs.size(root))?;
        let any = |family| NfaNode::Char { set: 0, next: MATCHED, family };
        let nodes = vec![any(MATCHED), NfaNode::Final, NfaNode::Failed, any(ONE_MORE)];
        let (behinds, probes) = Default::default();
        let nfa = Nfa { nodes, start: FAILED, behinds, looks_around: false, probes };
        let mut builder = Builder { exprs, nfa, bodies: FxHashMap::default() };
        builder.nfa.start = builder.compile(root, MATCHED)?;
        Ok(builder.nfa)
    }
}

struct Builder<'a> {
    exprs: &'a Exprs,
    nfa: Nfa,
    /// The lookarounds that are compiled already, by body and by whether they look ahead. The value
    /// is a lookahead's first node, or a lookbehind's index.
    bodies: FxHashMap<(ExprId, bool), u32>,
}

impl Builder<'_> {
    fn next_id(&self) -> NfaId {
        self.nfa.nodes.len() as NfaId
    }

    fn push(&mut self, node: NfaNode) -> NfaId {
        self.nfa.looks_around |= matches!(node, NfaNode::Ahead { .. } | NfaNode::Behind { .. });
        self.nfa.nodes.push(node);
        self.next_id() - 1
    }

    /// The node that matches `id` and goes on to `next`.
    fn compile(&mut self, id: ExprId, next: NfaId) -> Result<NfaId> {
        work::spend(1)?;
        Ok(match *self.exprs.get(id) {
            Expr::Set(set) => self.push(NfaNode::Char { set, next, family: self.next_id() }),
            Expr::Start => self.push(NfaNode::Start { next }),
            Expr::End if next == MATCHED => FINAL,
            Expr::End => self.push(NfaNode::Ahead { body: ONE_MORE, negated: true, next }),
            Expr::Concat(ref items) => {
                deeper(|| items.iter().try_rfold(next, |next, &item| self.compile(item, next)))?
            }
            Expr::Either(ref branches) => deeper(|| {
                branches.iter().try_fold(FAILED, |others, &branch| {
                    let first = self.compile(branch, next)?;
                    Ok(if others == FAILED {
                        first
                    } else {
                        self.push(NfaNode::Split(first, others))
                    })
                })
            })?,
            Expr::Repeat { body, min, max } | Expr::Lazy { body, min, max } => {
                deeper(|| self.repeat(body, min, max, next))?
            }
            Expr::Atomic(body) => self.atomic(body, next)?,
            Expr::Automaton(ref states) => self.automaton(states, next)?,
            Expr::Look { body, side, negated } => {
                let body = deeper(|| self.look_body(body, side))?;
                self.push(match side {
                    Side::Ahead => NfaNode::Ahead { body, negated, next },
                    Side::Behind => NfaNode::Behind { index: body, negated, next },
                })
            }
        })
    }

    fn automaton(&mut self, states: &[AutomatonState], exit: NfaId) -> Result<NfaId> {
        let first = self.next_id();
        self.nfa.nodes.extend(states.iter().map(|_| NfaNode::Failed));
        for (id, state) in (first as usize..).zip(states) {
            let mut ways = if state.is_accepting { exit } else { FAILED };
            for &(set, target) in &state.edges {
                let read = self.compile(set, first + target)?;
                ways = self.push(NfaNode::Split(read, ways));
            }
            self.nfa.nodes[id] = NfaNode::Split(ways, FAILED);
        }
        Ok(first)
    }

    fn look_body(&mut self, body: ExprId, side: Side) -> Result<u32> {
        let key = (body, side == Side::Ahead);
        if let Some(&known) = self.bodies.get(&key) {
            return Ok(known);
        }
        let compiled = if side == Side::Ahead {
            self.compile(body, MATCHED)?
        } else {
            let first = self.compile(body, FINAL)?;
            self.nfa.behinds.push(first);
            self.nfa.behinds.len() as u32 - 1
        };
        self.bodies.insert(key, compiled);
        Ok(compiled)
    }

    fn repeat(&mut self, body: ExprId, mut min: u64, max: u64, exit: NfaId) -> Result<NfaId> {
        let mut first = exit;
        if max == UNBOUNDED {
            let again = self.push(NfaNode::Failed);
            let entry = self.compile(body, again)?;
            self.nfa.nodes[again as usize] = NfaNode::Split(entry, exit);
            first = if min == 0 { again } else { entry };
            min = min.saturating_sub(1);
        } else {
            let family = self.next_id();
            for _ in min..max {
                let entry = match *self.exprs.get(body) {
                    Expr::Set(set) => self.push(NfaNode::Char { set, next: first, family }),
                    _ => self.compile(body, first)?,
                };
                first = self.push(NfaNode::Split(entry, exit));
            }
        }
        (0..min).try_fold(first, |next, _| self.compile(body, next))
    }
}
