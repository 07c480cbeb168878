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
    /// Stops quietly once the work of a compile is done, or the memo is nearly full.
    pub fn precompute(&self) {
        _ = self.visit(&mut AnswerSolver { masks: self, memo: &self.memo() });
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
        let mut seen = FxHashSet::default();
        for (symbol, terminal) in (0..).map(Symbol::terminal).zip(&network.terminals) {
            if let &Terminal::Guest(source) = terminal {
                work::look_ahead(|| self.shared.prototype(source).precompute());
            }
            for at in positions(terminal).into_iter().take_while(|_| has_room()) {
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
        }
        Ok(())
    }
}

fn positions(terminal: &Terminal) -> Vec<Position> {
    match terminal {
        Terminal::Literal(text) => (1..text.len())
            .map(Position::Literal)
            .take(MOST_STATES)
            .chain([Position::Done])
            .collect(),
        Terminal::Text { language, .. } => text_positions(language),
        Terminal::Tokens(_) | Terminal::Guest(_) => vec![Position::Done],
    }
}

/// The states between characters, nearest first.
fn text_positions(language: &Language) -> Vec<Position> {
    let (mut pending, mut seen) = (VecDeque::from_iter(language.start()), FxHashSet::default());
    let mut positions = Vec::new();
    while let Some(state) = pending.pop_front().filter(|_| positions.len() < MOST_STATES) {
        positions.push(Position::Text(InText::new(state, InText::UNCAPPED)));
        let classes = 0..language.table().alphabet.count() as u32;
        let next = classes.filter_map(|class| language.step_class(state, class));
        pending.extend(next.filter(|&next| seen.insert(next)));
    }
    positions
}
