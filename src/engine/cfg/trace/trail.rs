//! The captures that a reading has completed, as a rope.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::syntax::rules::label::CaptureId;
use crate::syntax::rules::network::{Network, StateId, Symbol};

/// A sequence of captures, each of which may have others inside it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Trail(u32);

impl Trail {
    pub const EMPTY: Trail = Trail(u32::MAX);
}

#[derive(Clone)]
enum Node {
    Captured { capture: CaptureId, bytes: Range<usize>, inside: Trail },
    Both(Trail, Trail),
}

/// Where a way without text leads.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(super) enum Goal {
    /// To an edge over this symbol into this state.
    Edge(Symbol, StateId),
    State(StateId),
}

#[derive(Clone, Default)]
pub(super) struct Trails {
    nodes: Vec<Node>,
    /// The captures that each way without text goes around.
    skipped: FxHashMap<(StateId, Goal), Vec<CaptureId>>,
}

impl Trails {
    pub const NODE_BYTES: usize = size_of::<Node>();

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn truncate(&mut self, count: usize) {
        self.nodes.truncate(count);
    }

    fn push(&mut self, node: Node) -> Trail {
        self.nodes.push(node);
        Trail(self.nodes.len() as u32 - 1)
    }

    #[inline]
    pub fn join(&mut self, first: Trail, second: Trail) -> Trail {
        match (first, second) {
            (Trail::EMPTY, only) | (only, Trail::EMPTY) => only,
            _ => self.push(Node::Both(first, second)),
        }
    }

    pub fn captured(&mut self, capture: CaptureId, bytes: Range<usize>, inside: Trail) -> Trail {
        self.push(Node::Captured { capture, bytes, inside })
    }

    /// The captures that are empty at `offset`, on a way without text from a state to a goal.
    pub fn empty_on_way(
        &mut self,
        network: &Network,
        way: (StateId, Goal),
        offset: usize,
    ) -> Trail {
        let captures = self.skipped.entry(way).or_insert_with(|| skipped_on(network, way));
        captures.clone().into_iter().fold(Trail::EMPTY, |trail, capture| {
            let empty = self.captured(capture, offset..offset, Trail::EMPTY);
            self.join(trail, empty)
        })
    }

    /// The captures of `trail` in the order of the text, each before those inside it.
    pub fn list(&self, trail: Trail) -> Vec<(CaptureId, Range<usize>)> {
        let (mut pending, mut found) = (vec![trail], Vec::new());
        while let Some(trail) = pending.pop() {
            match self.nodes.get(trail.0 as usize) {
                Some(Node::Captured { capture, bytes, inside }) => {
                    found.push((*capture, bytes.clone()));
                    pending.push(*inside);
                }
                Some(&Node::Both(first, second)) => pending.extend([second, first]),
                None => {}
            }
        }
        found
    }
}

/// The captures that a shortest way without text goes around.
fn skipped_on(network: &Network, (start, goal): (StateId, Goal)) -> Vec<CaptureId> {
    let (mut pending, mut sources) = (VecDeque::from([start]), FxHashMap::default());
    let is_goal = |state: StateId| match goal {
        Goal::State(last) => state == last,
        Goal::Edge(symbol, target) => {
            network.edges.binary_search(&(state, Some(symbol), target)).is_ok()
        }
    };
    while let Some(mut state) = pending.pop_front() {
        if is_goal(state) {
            let mut captures = Vec::new();
            while let Some(&source) = sources.get(&state) {
                captures.extend(
                    network.labels.skipped.get(&(source, state)).into_iter().flatten().rev(),
                );
                state = source;
            }
            captures.reverse();
            return captures;
        }
        for &(_, _, target) in network.edges_from(state).take_while(|edge| edge.1.is_none()) {
            if target != start && !sources.contains_key(&target) {
                sources.insert(target, state);
                pending.push_back(target);
            }
        }
    }
    Vec::new()
}
