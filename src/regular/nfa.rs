//! Thompson automata with assertions.

use rustc_hash::FxHashMap;

use super::UNBOUNDED;
use super::expr::{Expr, ExprId, Exprs, Side, State};
use crate::error::Result;
use crate::limits::Limits;
use crate::stack::deeper;
use crate::work;

pub(super) type NodeId = u32;

/// The match is over, and any text may follow.
pub(super) const MATCHED: NodeId = 0;
/// The match is over, and reads no more: the text ends here, or a lookbehind does.
pub(super) const FINAL: NodeId = 1;
const FAILED: NodeId = 2;
const ONE_MORE: NodeId = 3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Node {
    /// Of two nodes with the same `family`, the later one matches all that the earlier one does.
    Char {
        set: u32,
        next: NodeId,
        family: NodeId,
    },
    Split(NodeId, NodeId),
    Start {
        next: NodeId,
    },
    Ahead {
        body: NodeId,
        negated: bool,
        next: NodeId,
    },
    Behind {
        index: u32,
        negated: bool,
        next: NodeId,
    },
    Final,
    Failed,
}

pub(super) struct Nfa {
    pub nodes: Vec<Node>,
    pub start: NodeId,
    /// The first node of each lookbehind's body, inner ones before those around them.
    pub behinds: Vec<NodeId>,
    pub looks_around: bool,
}

impl Nfa {
    /// The automaton of the texts that begin with a match of `root`.
    pub fn new(exprs: &Exprs, root: ExprId, limits: &Limits) -> Result<Self> {
        limits.allow_states(exprs.size(root))?;
        let any = |family| Node::Char { set: 0, next: MATCHED, family };
        let nodes = vec![any(MATCHED), Node::Final, Node::Failed, any(ONE_MORE)];
        let nfa = Nfa { nodes, start: FAILED, behinds: Vec::new(), looks_around: false };
        let mut builder = Builder { exprs, nfa, bodies: FxHashMap::default() };
        builder.nfa.start = builder.compile(root, MATCHED)?;
        Ok(builder.nfa)
    }
}

struct Builder<'a> {
    exprs: &'a Exprs,
    nfa: Nfa,
    /// A lookahead's first node, or a lookbehind's index.
    bodies: FxHashMap<(ExprId, bool), u32>,
}

impl Builder<'_> {
    fn next_id(&self) -> NodeId {
        self.nfa.nodes.len() as NodeId
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nfa.looks_around |= matches!(node, Node::Ahead { .. } | Node::Behind { .. });
        self.nfa.nodes.push(node);
        self.next_id() - 1
    }

    /// The node that matches `id` and goes on to `next`.
    fn compile(&mut self, id: ExprId, next: NodeId) -> Result<NodeId> {
        work::spend(1)?;
        Ok(match *self.exprs.get(id) {
            Expr::Set(set) => self.push(Node::Char { set, next, family: self.next_id() }),
            Expr::Start => self.push(Node::Start { next }),
            Expr::End if next == MATCHED => FINAL,
            Expr::End => self.push(Node::Ahead { body: ONE_MORE, negated: true, next }),
            Expr::Concat(ref items) => {
                deeper(|| items.iter().try_rfold(next, |next, &item| self.compile(item, next)))?
            }
            Expr::Either(ref branches) => deeper(|| {
                branches.iter().try_fold(FAILED, |others, &branch| {
                    let first = self.compile(branch, next)?;
                    Ok(if others == FAILED { first } else { self.push(Node::Split(first, others)) })
                })
            })?,
            Expr::Repeat { body, min, max } => deeper(|| self.repeat(body, min, max, next))?,
            Expr::Automaton(ref states) => self.automaton(states, next)?,
            Expr::Look { body, side, negated } => {
                let body = deeper(|| self.look_body(body, side))?;
                self.push(match side {
                    Side::Ahead => Node::Ahead { body, negated, next },
                    Side::Behind => Node::Behind { index: body, negated, next },
                })
            }
        })
    }

    fn automaton(&mut self, states: &[State], exit: NodeId) -> Result<NodeId> {
        let first = self.next_id();
        self.nfa.nodes.extend(states.iter().map(|_| Node::Failed));
        for (id, state) in (first as usize..).zip(states) {
            let mut ways = if state.is_accepting { exit } else { FAILED };
            for &(set, target) in &state.edges {
                let read = self.compile(set, first + target)?;
                ways = self.push(Node::Split(read, ways));
            }
            self.nfa.nodes[id] = Node::Split(ways, FAILED);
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

    fn repeat(&mut self, body: ExprId, mut min: u64, max: u64, exit: NodeId) -> Result<NodeId> {
        let mut first = exit;
        if max == UNBOUNDED {
            let again = self.push(Node::Failed);
            let entry = self.compile(body, again)?;
            self.nfa.nodes[again as usize] = Node::Split(entry, exit);
            first = if min == 0 { again } else { entry };
            min = min.saturating_sub(1);
        } else {
            let family = self.next_id();
            for _ in min..max {
                let entry = match *self.exprs.get(body) {
                    Expr::Set(set) => self.push(Node::Char { set, next: first, family }),
                    _ => self.compile(body, first)?,
                };
                first = self.push(Node::Split(entry, exit));
            }
        }
        (0..min).try_fold(first, |next, _| self.compile(body, next))
    }
}
