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

impl Masks {
    /// Does the first few milliseconds of [`precompute`](Self::precompute), which is all of it for a
    /// small grammar. A first visit costs in proportion to the vocabulary, so this work does too.
    ///
    /// A grammar with guests is usually one request's list of tools, which has few answers of its own.
    pub fn warm_up(&self) {
        if self.shared.network.embeds.is_empty() {
            work::apart(self.shared.vocabulary.size() as u64 / 2, || self.precompute());
        }
    }

    /// Stops quietly once the work of a compile is done, or the memo is nearly full.
    pub fn precompute(&self) {
        _ = self.visit(&mut AnswerSolver::new(self, &self.memo()));
    }

    fn visit(&self, solver: &mut AnswerSolver) -> Result<()> {
        let network = &*self.shared.network;
        let memo = solver.memo;
        let has_room = || memo.bytes() < self.shared.limits.cache_bytes / 4 * 3;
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

/// The states between characters, nearest first.
fn text_positions(language: &Language) -> impl Iterator<Item = Position> {
    let (mut pending, mut seen) = (VecDeque::from_iter(language.start()), FxHashSet::default());
    std::iter::from_fn(move || {
        let (state, classes) = (pending.pop_front()?, language.table().alphabet.count());
        work::charge(classes / 4);
        let next = (0..classes as u32).filter_map(|class| language.step_class(state, class));
        pending.extend(next.filter(|&next| seen.insert(next)));
        Some(Position::Text(InText::new(state, InText::UNCAPPED)))
    })
}
