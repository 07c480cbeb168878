//! Texts of a context-free grammar as trees, which are edited with no recogniser.
//!
//! `chart` finds how a text derives from the network, and `draft` writes from the tables in this
//! file. `edits` puts the two together.
//!
//! # Why an edit is valid
//!
//! A text is valid if each rule's children are a path through that rule's automaton, each terminal
//! has a text of its own language, and no byte follows a terminal that vetoes it. An edit only
//! follows edges, or swaps parts of one symbol. So all that it can break is a veto at one of its
//! seams, and there it writes the space that always gets around one.

mod chart;
mod draft;
mod edits;

use std::sync::{Arc, OnceLock};

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::outline::Part;
use crate::automata::regular::{ByteLimits, Language};
use crate::engine::ShortestLengths;
use crate::engine::proposal::may_be_padding;
use crate::support::ByteSet;
use crate::support::chooser::{Chooser, Seeded};
use crate::syntax::rules::network::{Network, StateId, Symbol, Terminal};
pub(super) use chart::Chart;

/// The texts that are kept for each terminal, and the bytes that each may have.
const SAMPLES: usize = 32;
const SAMPLE_LIMITS: ByteLimits = ByteLimits { spare: 12, most: 64 };
/// A single space is looked for through this many levels of rules.
const BLANK_DEPTH: usize = 3;

/// What is needed to write a network's texts. Most of it is worked out on first use.
pub(super) struct Tables {
    network: Arc<Network>,
    lengths: ShortestLengths,
    /// The state of the whole text's rule before any text.
    begun: StateId,
    /// What optional spaces, and the comments among them, can begin with.
    padding_bytes: ByteSet,
    choices: Vec<OnceLock<Choices>>,
    samples: Vec<OnceLock<Samples>>,
}

/// A way to go on inside a rule.
#[derive(Clone, Copy)]
struct Step {
    symbol: Symbol,
    target: StateId,
    /// The fewest bytes to the end of the rule.
    length: usize,
}

/// The steps from one state.
struct Choices {
    /// The shortest comes first.
    steps: Vec<Step>,
    /// Optional spaces and comments, which would otherwise be most of a text.
    padding: Vec<Step>,
    /// The terminal of an optional single space, and the state after it.
    blank: Option<(Symbol, StateId)>,
}

struct Samples {
    /// The shortest comes first.
    texts: Vec<String>,
    /// Whether they differ in more than their case and their spaces.
    are_varied: bool,
}

impl Tables {
    /// Whether all the network's terminals are plain text.
    pub fn can_hold(network: &Network) -> bool {
        network.terminals.iter().all(|terminal| {
            matches!(terminal, Terminal::Literal(_) | Terminal::Text { max_tokens: None, .. })
        })
    }

    pub fn new(network: Arc<Network>, lengths: ShortestLengths) -> Option<Self> {
        let begun = network.expansion(Network::START).on(Symbol::BEGIN).next()?.target;
        let choices = network.states.iter().map(|_| OnceLock::new()).collect();
        let samples = network.terminals.iter().map(|_| OnceLock::new()).collect();
        let padding_bytes = ByteSet::EMPTY;
        let mut tables = Tables { network, lengths, begun, padding_bytes, choices, samples };
        let terminals = (0..tables.network.terminals.len() as u32).map(Symbol::terminal);
        for symbol in terminals.chain((1..tables.network.starts.len() as u32).map(Symbol::rule)) {
            if tables.blank(symbol, BLANK_DEPTH).is_some() {
                tables.padding_bytes |= tables.first_bytes(symbol);
            }
        }
        Some(tables)
    }

    fn start(&self, rule: Symbol) -> StateId {
        if rule.index() == 0 { self.begun } else { self.network.starts[rule.index()] }
    }

    fn length(&self, symbol: Symbol) -> usize {
        match symbol.is_rule() {
            true => self.lengths.states[self.start(symbol) as usize],
            false => self.lengths.terminals[symbol.index()],
        }
    }

    fn first_bytes(&self, symbol: Symbol) -> ByteSet {
        match symbol.is_rule() {
            true => self.network.state(self.start(symbol)).first.bytes,
            false => self.network.first(symbol).bytes,
        }
    }

    fn language(&self, terminal: Symbol) -> Option<&Language> {
        let Terminal::Text { language, .. } = self.network.terminal(terminal) else { return None };
        Some(language)
    }

    fn steps(&self, state: StateId) -> impl Iterator<Item = Step> {
        let moves = self.network.expansion(state).moves.iter().filter(|step| !step.is_call);
        moves.map(|step| {
            let rest = self.lengths.states[step.target as usize];
            let length = self.length(step.symbol).saturating_add(rest);
            Step { symbol: step.symbol, target: step.target, length }
        })
    }

    /// Whether `part` can come in `state`, and then lead to where it does in its own text.
    fn can_take(&self, state: StateId, part: Part) -> bool {
        let mut moves = self.network.expansion(state).on(symbol_of(part));
        moves.any(|step| !step.is_call && step.target == part.detail)
    }

    /// The terminal by which `symbol` can be a single space.
    fn blank(&self, symbol: Symbol, depth: usize) -> Option<Symbol> {
        if !may_be_padding(&self.network, symbol) || self.length(symbol) > 1 {
            return None;
        }
        if !symbol.is_rule() {
            let is_space = self.language(symbol).is_none_or(|language| language.matches(" "));
            return is_space.then_some(symbol);
        }
        let depth = depth.checked_sub(1)?;
        let steps = self.steps(self.start(symbol));
        steps
            .filter(|step| self.network.state(step.target).ends)
            .find_map(|step| self.blank(step.symbol, depth))
    }

    fn choices(&self, state: StateId) -> &Choices {
        self.choices[state as usize].get_or_init(|| {
            let blank = |step: &Step| Some((self.blank(step.symbol, BLANK_DEPTH)?, step.target));
            let is_padding = |step: &Step| {
                let lengths = &self.lengths.states;
                let is_literal = !step.symbol.is_rule() && self.language(step.symbol).is_none();
                let is_alike = self.first_bytes(step.symbol).without(self.padding_bytes);
                lengths[step.target as usize] == lengths[state as usize]
                    && (blank(step).is_some() || (!is_literal && is_alike == ByteSet::EMPTY))
            };
            let (padding, mut steps): (Vec<_>, Vec<_>) = self.steps(state).partition(is_padding);
            steps.sort_by_key(|step| step.length);
            Choices { steps, blank: padding.iter().find_map(blank), padding }
        })
    }

    fn samples(&self, terminal: Symbol, language: &Language) -> &Samples {
        self.samples[terminal.index()].get_or_init(|| {
            let entropy = &mut Seeded(Xoshiro256PlusPlus::seed_from_u64(terminal.index() as u64));
            let rng = &mut Chooser::new(entropy);
            let sample = |_| language.random_completion(language.start()?, rng, SAMPLE_LIMITS);
            let mut texts: Vec<_> = (0..SAMPLES).filter_map(sample).collect();
            texts.sort_by_key(String::len);
            let differ = |pair: &[String]| !looks_the_same(pair[0].as_bytes(), pair[1].as_bytes());
            let is_padding =
                self.first_bytes(terminal).without(self.padding_bytes) == ByteSet::EMPTY;
            let are_varied = texts.is_empty() || (!is_padding && texts.windows(2).any(differ));
            Samples { texts, are_varied }
        })
    }

    /// Whether a terminal is a name, a string or a number, as opposed to a keyword or a space.
    fn is_varied(&self, terminal: Symbol) -> bool {
        self.language(terminal).is_some_and(|it| self.samples(terminal, it).are_varied)
    }
}

fn kind_of(symbol: Symbol) -> u32 {
    (symbol.index() as u32) << 1 | u32::from(symbol.is_rule())
}

fn symbol_of(part: Part) -> Symbol {
    if part.kind & 1 == 1 { Symbol::rule(part.kind >> 1) } else { Symbol::terminal(part.kind >> 1) }
}

/// Whether two texts differ only in their case and their whitespace.
fn looks_the_same(a: &[u8], b: &[u8]) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase)
    }
    letters(a).eq(letters(b))
}
