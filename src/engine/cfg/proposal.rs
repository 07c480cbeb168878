//! Random ways for a context-free grammar's text to go on: the rest of a terminal, and then the rest
//! of each rule down one stack.

use smallvec::SmallVec;

use super::ending::ParsePoint;
use super::machine::{CfgMachine, Cursor};
use super::shared::CompiledNetwork;
use super::stacks::OUTSIDE;
use super::thread::{InText, Position, Thread};
use crate::automata::regular::{ByteLimits, Language};
use crate::engine::proposal::{
    CutKind, CutPoint, Fullness, Goal, Proposal, Proposer, may_be_padding,
};
use crate::engine::recognizer::Checkpoint;
use crate::error::Result;
use crate::syntax::rules::CfgSource;
use crate::syntax::rules::network::{Edge, Move, SEPARATOR, StateId, Symbol, Terminal};
use crate::vocab::Vocabulary;

/// The most edges in a row without any text, since rules can loop without writing.
const MOST_IDLE_STEPS: usize = 4096;

/// The weights of the edges that a random text can take.
const RARE: usize = 1;
const USUAL: usize = 8;
const FAVOURED: usize = 32;

impl Proposer for CfgMachine {
    fn propose(&mut self, at: Cursor, out: &mut Proposal) {
        self.point(at).propose(out);
    }

    fn cut_point(&mut self, at: Cursor) -> CutPoint {
        self.point(at).cut_point()
    }
}

/// Each method gives `None` where the proposal stops short of the text's end.
impl ParsePoint<'_> {
    pub fn propose(&mut self, out: &mut Proposal) -> Option<()> {
        let (network, endings) = (&*self.shared.network, self.shared.endings());
        let in_guest = |thread: &&Thread| matches!(thread.at, Position::Guest { .. });
        let guests: SmallVec<[Thread; 4]> = self.threads.iter().filter(in_guest).copied().collect();
        let thread = out.rng.pick(if guests.is_empty() { self.threads } else { &guests })?;
        self.finish_terminal(thread, out)?;
        let (mut symbol, mut frame, mut last) = (thread.terminal, thread.frame, thread.terminal);
        for _ in 0..MOST_IDLE_STEPS {
            if frame == OUTSIDE {
                out.is_last = true;
                return Some(());
            }
            let moves = network.expansion(self.frames.state(frame)).on(symbol);
            let mut moves: SmallVec<[_; 4]> = moves.copied().collect();
            if out.spare(out.due) == 0 {
                let cost = |step: &Move| (step.is_call, endings.length(step.target));
                moves = moves.iter().copied().min_by_key(cost).into_iter().collect();
            }
            let step = out.rng.pick(&moves)?;
            if !step.is_call {
                frame = out.rng.pick(self.frames.callers(frame))?;
            }
            let goal = out.new_goal(out.spare(out.due));
            let goal = if frame == OUTSIDE { Goal { due: out.due, ..goal } } else { goal };
            self.finish_rule(step.target, goal, &mut last, out)?;
            symbol = network.state(step.target).rule;
        }
        None
    }

    fn finish_terminal(&mut self, thread: Thread, out: &mut Proposal) -> Option<()> {
        match (thread.at, self.shared.network.terminal(thread.terminal)) {
            (Position::Literal(offset), Terminal::Literal(text)) => out.write(&text[offset..]),
            (Position::Text(at), Terminal::Text { language, .. }) => {
                write_text(language, at, out.due, out)?
            }
            (Position::Guest { slot, mark }, _) => {
                self.guests[slot as usize].propose(mark, out);
                std::mem::take(&mut out.is_last).then_some(())?
            }
            _ => {}
        }
        out.end_part();
        Some(())
    }

    /// `last` is the last terminal that was written.
    fn finish_rule(
        &mut self,
        state: StateId,
        goal: Goal,
        last: &mut Symbol,
        out: &mut Proposal,
    ) -> Option<()> {
        let (network, endings) = (&*self.shared.network, self.shared.endings());
        let (mut pending, mut idle_steps) = (vec![(state, goal)], 0);
        while let Some((state, goal)) = pending.pop() {
            idle_steps += 1;
            if idle_steps > MOST_IDLE_STEPS || out.room() == 0 || out.rng.is_spent() {
                return None;
            }
            let Some((_, symbol, target)) = self.choose_edge(state, goal, out) else { continue };
            pending.push((target, goal));
            let Some(symbol) = symbol else { continue };
            let (due, length) = (goal.due.saturating_sub(endings.length(target)), out.text.len());
            if symbol.is_rule() {
                let inner = out.new_goal(out.spare(due));
                let start = network.starts[symbol.index()];
                let due = inner.due.saturating_add(endings.length(start)).min(due);
                pending.push((start, Goal { due, ..inner }));
                continue;
            }
            let written = self.write_terminal(network.terminal(symbol), due, out);
            if network.must_separate(*last, &out.text[length..]) {
                out.text.insert(length, SEPARATOR);
                out.breaks.iter_mut().rev().take_while(|at| **at > length).for_each(|at| *at += 1);
            }
            written?;
            if out.text.len() > length {
                *last = symbol;
                idle_steps = 0;
                out.end_part();
            }
        }
        Some(())
    }

    /// One of the edges after which the rule can still end in time, or `None` to end it here.
    fn choose_edge(&self, state: StateId, goal: Goal, out: &mut Proposal) -> Option<Edge> {
        let (network, endings) = (&*self.shared.network, self.shared.endings());
        let (can_end, shortest) = (network.state(state).ends, endings.length(state));
        let spare = out.spare(goal.due);
        if can_end && spare == 0 {
            return None;
        }
        let (mut options, mut ends_later) = (SmallVec::<[_; 8]>::new(), false);
        for &edge @ (_, symbol, target) in network.edges_from(state) {
            let own = symbol.map_or(0, |symbol| endings.symbol_length(network, symbol));
            let length = own.saturating_add(endings.length(target));
            ends_later |= symbol.is_none() && network.state(target).ends;
            let weight = match goal.fullness {
                // Optional spaces and comments would otherwise be most of a text.
                _ if symbol.is_some_and(|symbol| may_be_padding(network, symbol))
                    && endings.length(target) == shortest =>
                {
                    RARE
                }
                Fullness::Fewest if symbol.is_none() && length == shortest => FAVOURED,
                Fullness::Most if symbol.is_some() => FAVOURED,
                _ => USUAL,
            };
            options.extend((length <= spare.max(shortest)).then_some((weight, Some(edge))));
        }
        // A way to the end that has no text passes the later optional parts, and so is preferred.
        options.extend(can_end.then_some((if ends_later { RARE } else { USUAL }, None)));
        out.rng.weighted(&options)?
    }

    fn write_terminal(&self, terminal: &Terminal, due: usize, out: &mut Proposal) -> Option<()> {
        match (terminal, Position::start(terminal)) {
            (Terminal::Literal(text), _) => out.write(text),
            (Terminal::Text { language, .. }, Some(Position::Text(at))) => {
                write_text(language, at, due, out)?
            }
            // Once a guest has begun, it has a thread, and later proposals follow that.
            (&Terminal::Guest(source), _) => {
                out.forget_goals();
                self.shared.guest(source).propose(Checkpoint::START, out);
                std::mem::take(&mut out.is_last).then_some(())?
            }
            _ => return None,
        }
        Some(())
    }

    pub fn cut_point(&mut self) -> CutPoint {
        let mut cut_point = CutPoint::NEVER;
        for thread in self.threads {
            let cut_kind = match (thread.at, self.shared.network.terminal(thread.terminal)) {
                (Position::Guest { slot, mark }, _) => {
                    return self.guests[slot as usize].cut_point(mark);
                }
                (Position::Text(at), Terminal::Text { language, .. }) => {
                    match (at.partial().is_none(), language.longest_completion(at.state)) {
                        (false, _) => CutKind::Never,
                        (true, 0) => CutKind::BetweenParts,
                        (true, _) => CutKind::InsideValue,
                    }
                }
                (Position::Done, _) => CutKind::BetweenParts,
                _ => CutKind::Never,
            };
            cut_point.cut_kind = cut_point.cut_kind.max(cut_kind);
        }
        cut_point
    }
}

/// The fewest bytes from each state of a network to the end of its rule, and in each terminal.
pub(crate) struct ShortestLengths {
    pub states: Vec<usize>,
    pub terminals: Vec<usize>,
}

impl ShortestLengths {
    pub fn new(rules: &CfgSource, vocabulary: &Vocabulary) -> Result<Self> {
        let shared = CompiledNetwork::new(rules.network.clone(), vocabulary, &rules.limits)?;
        let (network, endings) = (&*shared.network, shared.endings());
        let terminals = (0..network.terminals.len() as u32).map(Symbol::terminal);
        Ok(ShortestLengths {
            states: (0..network.states.len() as u32).map(|state| endings.length(state)).collect(),
            terminals: terminals.map(|terminal| endings.symbol_length(network, terminal)).collect(),
        })
    }
}

fn write_text(language: &Language, at: InText, due: usize, out: &mut Proposal) -> Option<()> {
    let room = ByteLimits { spare: out.spare(due), most: out.room().min(at.tokens_left as usize) };
    let text =
        at.partial().is_none().then(|| language.random_completion(at.state, &mut out.rng, room));
    out.write(text??.as_bytes());
    Some(())
}
