//! Fills the memo with the answers that texts can need.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Masks;
use super::memo::{Cuts, Question};
use super::solve::AnswerSolver;
use crate::automata::regular::Language;
use crate::engine::cfg::thread::{InText, Position};
use crate::error::Result;
use crate::support::work;
use crate::syntax::rules::network::{Network, StateId, Symbol, Terminal};

/// The most states of one terminal that are visited.
const MOST_STATES: usize = 1024;
/// This many of each text's states come before all else. Their walks are the dearest answers.
const FIRST_STATES: usize = 4;
/// The points inside a character are visited only for a state that has at most this many.
const MOST_PARTIALS: usize = 16;
/// The warm-up stops growing at a network of this many states.
const LARGE: usize = 2048;

impl Masks {
    /// Works out the first mask, which every request needs, and then does the first few milliseconds
    /// of [`precompute`](Self::precompute). For a small grammar that is all of it. A first visit
    /// costs more in a larger vocabulary and in a larger grammar, so this work grows with both.
    ///
    /// A grammar with guests is usually one request's list of tools, which has few answers of its own.
    pub fn warm_up(&self) {
        let (network, tokens) = (&*self.shared.network, self.shared.vocabulary.size());
        if !network.embeds.is_empty() {
            return;
        }
        _ = work::apart(8 * tokens as u64, || {
            let memo = self.memo();
            let mut solver = AnswerSolver::new(self, &memo);
            let cuts = solver.within(Symbol::BEGIN, Position::Done)?.exits;
            solver.ask(Question::After(Network::START, Symbol::BEGIN, cuts))
        });
        let units = tokens / 2 + tokens * network.states.len().min(LARGE) / (LARGE / 2);
        work::apart(units as u64, || self.precompute());
    }

    /// Stops quietly once the work of a compile is done, or the memo is nearly full.
    pub fn precompute(&self) {
        _ = self.visit(&mut AnswerSolver::new(self, &self.memo()));
    }

    fn visit(&self, solver: &mut AnswerSolver) -> Result<()> {
        let network = &*self.shared.network;
        let memo = solver.memo;
        let has_room = || memo.bytes() < self.shared.limits.cache_bytes / 4 * 3;
        for (symbol, terminal) in (0..).map(Symbol::terminal).zip(&network.terminals) {
            work::spend(1)?;
            if matches!(terminal, Terminal::Text { .. }) && has_room() {
                positions(terminal)
                    .take(FIRST_STATES)
                    .try_for_each(|at| solver.within(symbol, at).map(drop))?;
            }
        }
        let mut begins_in = FxHashMap::<Symbol, Vec<StateId>>::default();
        let targets = network.edges.iter().filter_map(|&(_, symbol, to)| symbol.map(|_| to));
        for state in targets.chain([Network::START]) {
            let moves = &network.expansion(state).moves;
            work::spend(4 * moves.len())?;
            for moves in moves.chunk_by(|a, b| a.symbol == b.symbol) {
                begins_in.entry(moves[0].symbol).or_default().push(state);
            }
        }
        // The terminals take turns, so that one with many states does not use up the work.
        let mut turns = VecDeque::new();
        for (symbol, terminal) in (0..).map(Symbol::terminal).zip(&network.terminals) {
            work::spend(4)?;
            turns.push_back((symbol, positions(terminal)));
        }
        let mut seen = FxHashSet::default();
        while let Some((symbol, mut positions)) = turns.pop_front().filter(|_| has_room()) {
            let Some(at) = positions.next() else { continue };
            turns.push_back((symbol, positions));
            if let &Terminal::Guest(source) = network.terminal(symbol) {
                work::look_ahead(|| self.shared.prototype(source).precompute());
            }
            work::spend(4)?;
            let mut pending = vec![(symbol, solver.within(symbol, at)?.exits)];
            while let Some((symbol, cuts)) = pending.pop().filter(|_| has_room()) {
                if cuts == Cuts::NONE || !seen.insert((symbol, cuts)) {
                    continue;
                }
                for &state in
                    begins_in.get(&symbol).into_iter().flatten().take_while(|_| has_room())
                {
                    let answer = solver.ask(Question::After(state, symbol, cuts))?;
                    pending.push((network.state(state).rule, answer.exits));
                }
            }
        }
        Ok(())
    }
}

fn positions(terminal: &Terminal) -> Box<dyn Iterator<Item = Position> + '_> {
    let done = std::iter::once(Position::Done);
    match terminal {
        Terminal::Literal(text) => {
            Box::new(done.chain((1..text.len()).map(Position::Literal).take(MOST_STATES)))
        }
        Terminal::Text { language, .. } => Box::new(text_positions(language).take(MOST_STATES)),
        Terminal::Tokens(_) | Terminal::Guest(_) => Box::new(done),
    }
}

/// The nearest states first.
fn text_positions(language: &Language) -> impl Iterator<Item = Position> {
    let (mut pending, mut seen) = (VecDeque::from_iter(language.start()), FxHashSet::default());
    let states = std::iter::from_fn(move || {
        let (state, classes) = (pending.pop_front()?, language.table().alphabet.count());
        work::charge(classes / 4);
        let next = (0..classes as u32).filter_map(|class| language.step_class(state, class));
        pending.extend(next.filter(|&next| seen.insert(next)));
        Some(InText::new(state, InText::UNCAPPED))
    });
    states.flat_map(|at| with_partials(language, at)).map(Position::Text)
}

/// `at`, and the points inside the next character if they are few, as under a range of emoji.
fn with_partials(language: &Language, at: InText) -> Vec<InText> {
    let (mut points, mut done) = (vec![at], 0);
    while let Some(&from) = points.get(done).filter(|_| !language.is_ascii()) {
        work::charge(32);
        let steps = (0x80..=u8::MAX).filter_map(|byte| from.step(language, byte));
        points.extend(steps.filter(|next| !next.partial().is_none()).take(MOST_PARTIALS + 1));
        if points.len() > MOST_PARTIALS + 1 {
            return vec![at];
        }
        done += 1;
    }
    points
}
