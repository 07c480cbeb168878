//! The most that the open rules can still need after any one token, for a budget's upper bound.
//!
//! Each token of a mask ends inside some answer, and an answer says where in its rule that can be. So
//! the answers' *rests* bound every token at once, and the memo keeps them as it keeps the answers.
//!
//! Take `list: "[" (list | NUMBER) "]"` after the text `[1`, with the tokens `2`, `]` and `[[`. After
//! `2` the rest is `]`, and after `]` it is empty, so the bound is 1. One step earlier, `[[` is allowed
//! too, and makes it 3. A rest is counted in bytes, from the end of the terminal that is under way.

use super::memo::{Cuts, Question, TokenSetId};
use super::solve::{AnswerSolver, Source};
use super::{Masks, Scratch};
use crate::engine::cfg::embed::Guest;
use crate::engine::cfg::stacks::{FrameId, Frames, OUTSIDE};
use crate::engine::cfg::thread::Thread;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;
use crate::syntax::rules::network::{Move, StateId, Symbol};
use crate::vocab::Trie;

/// The rest of what cannot be finished.
const NEVER: u32 = u32::MAX;

/// The shortest rest of the text after the rule of each frame, in the order of the frames.
struct Stacks<'a> {
    frames: &'a Frames,
    rests: smallvec::SmallVec<[(FrameId, u32); 32]>,
}

impl Stacks<'_> {
    fn below(&self, frame: FrameId) -> u32 {
        let known = self.rests.binary_search_by_key(&frame, |&(frame, _)| frame);
        known.map_or(NEVER, |at| self.rests[at].1)
    }

    /// The shortest rest of the text after `symbol`, which began in `frame`.
    fn after(&self, solver: &AnswerSolver, symbol: Symbol, frame: FrameId) -> Result<u32> {
        if frame == OUTSIDE {
            return Ok(0);
        }
        Ok(solver.rest_after(self.frames.state(frame), symbol)?.saturating_add(self.below(frame)))
    }
}

impl Masks {
    /// After each allowed token, some stack has a rest that is no longer than this. `open` has the
    /// frames of all the threads' stacks, the newest first.
    pub fn longest_rest(
        &self,
        threads: &[Thread],
        (frames, open): (&Frames, &[FrameId]),
        guests: &mut [Box<dyn Guest>],
        scratch: &mut Scratch,
    ) -> Result<usize> {
        let (network, memo) = (&*self.shared.network, &*self.memo());
        let solver = &mut AnswerSolver::new(self, memo);
        let mut stacks = Stacks { frames, rests: Default::default() };
        for &frame in open.iter().rev() {
            let (rule, mut shortest) = (network.state(frames.state(frame)).rule, NEVER);
            for &caller in frames.callers(frame) {
                shortest = shortest.min(stacks.after(solver, rule, caller)?);
            }
            stacks.rests.push((frame, shortest));
        }

        self.ask_terminals(threads, guests, solver, scratch)?;
        let mut longest = 0;
        for thread in threads {
            longest = longest.max(stacks.after(solver, thread.terminal, thread.frame)?);
            if thread.terminal == Symbol::BEGIN {
                // A first token may be read without its leading space.
                let trie = self.shared.vocabulary.trie();
                let nodes = trie.child(Trie::ROOT, b' ').map_or(0..0, |space| trie.children(space));
                scratch.pending.push((
                    Symbol::BEGIN,
                    thread.frame,
                    memo.cuts(&Vec::from_iter(nodes)),
                ));
            }
        }
        self.ask_frames(frames, solver, scratch, |solver, frame, (symbol, cuts), tokens| {
            if tokens != TokenSetId::default() {
                let within = solver.longest_rest(frames.state(frame), Some(symbol), cuts)?;
                longest = longest.max(within.saturating_add(stacks.below(frame)));
            }
            Ok(())
        })?;
        Ok(if longest == NEVER { usize::MAX } else { longest as usize })
    }
}

impl AnswerSolver<'_> {
    /// The longest rest of the rule of `state`, among the tokens that end in that rule when it goes
    /// on at `cuts`. It does so after `symbol`, or else from `state` itself.
    fn longest_rest(&mut self, state: StateId, symbol: Option<Symbol>, cuts: Cuts) -> Result<u32> {
        let question = Question::LongestRest(state, symbol, cuts);
        if let Some(&[known]) = self.memo.known_list(question) {
            return Ok(known);
        }
        let (network, mut longest) = (&*self.masks.shared.network, 0);
        for piece in self.pieces(state, symbol, cuts)? {
            let rest = match piece.source {
                _ if piece.answer.tokens == TokenSetId::default() => 0,
                Source::Terminal(symbol) => self.rest_after(state, symbol)?,
                Source::Move(Move { target, is_call, .. }, cuts) => {
                    let rule = network.state(target).rule;
                    let outer = if is_call { self.rest_after(state, rule)? } else { 0 };
                    deeper(|| self.longest_rest(target, None, cuts))?.saturating_add(outer)
                }
            };
            longest = longest.max(rest);
        }
        work::take_failure()?;
        self.memo.list_for(question, || vec![longest]);
        Ok(longest)
    }

    /// The shortest rest of the rule of `state` after `symbol`, which began in it through any depth
    /// of rules.
    fn rest_after(&self, state: StateId, symbol: Symbol) -> Result<u32> {
        let rests = match self.memo.known_list(Question::ShortestRests(state)) {
            Some(known) => known,
            None => {
                let rests = self.shortest_rests(state)?;
                self.memo.list_for(Question::ShortestRests(state), || rests)
            }
        };
        let expansion = self.masks.shared.network.expansion(state);
        Ok(expansion.first_move(symbol).map_or(NEVER, |at| rests[at]))
    }

    /// For each symbol that can begin in `state`, its rest at the index of its first move.
    fn shortest_rests(&self, state: StateId) -> Result<Vec<u32>> {
        let (network, endings) = (&*self.masks.shared.network, self.masks.shared.endings());
        let expansion = network.expansion(state);
        let moves = &expansion.moves;
        // Dijkstra's algorithm, from the moves that stay in the rule out to the rules that they read.
        let mut calls_into = vec![Vec::new(); moves.len()];
        let mut pending = std::collections::BinaryHeap::new();
        work::spend(4 * moves.len())?;
        for step in moves {
            let Some(own) = expansion.first_move(step.symbol) else { continue };
            let length = endings.length(step.target).try_into().unwrap_or(NEVER);
            if !step.is_call {
                pending.push(std::cmp::Reverse((length, own)));
            } else if let Some(rule) = expansion.first_move(network.state(step.target).rule) {
                calls_into[rule].push((length, own));
            }
        }
        let mut rests = vec![NEVER; moves.len()];
        while let Some(std::cmp::Reverse((rest, at))) = pending.pop() {
            if rest < rests[at] {
                rests[at] = rest;
                let inner = calls_into[at].iter();
                pending.extend(
                    inner.map(|&(length, own)| {
                        std::cmp::Reverse((rest.saturating_add(length), own))
                    }),
                );
            }
        }
        Ok(rests)
    }
}
