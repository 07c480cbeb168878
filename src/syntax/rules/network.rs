//! A grammar as the parser reads it: an automaton over terminals and rules for each rule.
//!
//! No symbol matches the empty text: where it could, an edge without text goes around it. The
//! [marks](super::label) in a parser's network are the exception.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::label::Labels;
use super::tokens::NamedTokens;
use crate::automata::regular::Language;
use crate::support::{ByteSet, memory};
use crate::syntax::schema::JsonSource;

pub(crate) type StateId = u32;
/// From a state, over a symbol or no text, to a state.
pub(crate) type Edge = (StateId, Option<Symbol>, StateId);

/// The byte that can always follow a terminal with a veto, and after which the veto is over.
pub(crate) const SEPARATOR: u8 = b' ';

/// A set of bytes that cannot come right after some terminal, as an index into its network.
#[derive(Clone, Copy, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct VetoId(u32);

impl VetoId {
    pub const NONE: VetoId = VetoId(0);
}

/// A terminal or a rule.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Symbol(u32);

impl Symbol {
    /// The terminal that is complete before any text.
    pub const BEGIN: Symbol = Symbol::terminal(0);

    pub const fn terminal(index: u32) -> Self {
        Symbol(index << 1)
    }

    pub const fn rule(index: u32) -> Self {
        Symbol(index << 1 | 1)
    }

    pub fn is_rule(self) -> bool {
        self.0 & 1 != 0
    }

    /// Its index among the terminals, or among the rules.
    pub fn index(self) -> usize {
        self.0 as usize >> 1
    }
}

#[derive(Clone)]
pub(crate) enum Terminal {
    Literal(Box<[u8]>),
    Text { language: Language, max_tokens: Option<u32> },
    Tokens(u32),
    Guest(u32),
}

impl Terminal {
    fn heap_bytes(&self) -> usize {
        match self {
            Terminal::Literal(text) => memory::of_slice(text),
            Terminal::Text { language, .. } => language.memory_bytes(),
            Terminal::Tokens(_) | Terminal::Guest(_) => 0,
        }
    }
}

/// What comes next in a text.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    Byte(u8),
    /// A token that is matched whole.
    Token,
    End,
}

/// A set of [`Next`].
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Lookahead {
    pub bytes: ByteSet,
    token: bool,
    end: bool,
}

impl Lookahead {
    const END: Self = Lookahead { bytes: ByteSet::EMPTY, token: false, end: true };

    #[inline]
    pub fn contains(&self, next: Next) -> bool {
        match next {
            Next::Byte(byte) => self.bytes.contains(byte),
            Next::Token => self.token,
            Next::End => self.end,
        }
    }

    fn with(mut self, other: Lookahead) -> Self {
        self.bytes |= other.bytes;
        Lookahead { bytes: self.bytes, token: self.token | other.token, end: self.end | other.end }
    }
}

/// The automata before their tables are worked out. Rule 0 is the whole text.
#[derive(Default)]
pub(crate) struct Draft {
    pub terminals: Vec<Terminal>,
    pub edges: Vec<Edge>,
    /// The first and the last state of each rule.
    pub bounds: Vec<(StateId, StateId)>,
    pub rule_of: Vec<u32>,
    /// The bytes that cannot come right after some of the terminals.
    pub vetoes: Vec<(Symbol, ByteSet)>,
    pub labels: Labels,
}

pub(crate) struct State {
    pub rule: Symbol,
    /// Whether the rule can end here.
    pub ends: bool,
    /// What can come next within the rule.
    pub first: Lookahead,
    expansion: OnceLock<Expansion>,
}

/// Where a symbol leads if it began in some state.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Move {
    pub symbol: Symbol,
    pub target: StateId,
    /// Whether the symbol is the first of another rule, which so turns out to have begun there.
    pub is_call: bool,
}

/// All that can begin in a state, through any depth of rules. With it the parser predicts nothing:
/// it enters a rule once that rule's first symbol is complete.
pub(crate) struct Expansion {
    pub moves: Box<[Move]>,
    pub terminals: Box<[Symbol]>,
}

impl Expansion {
    #[inline]
    pub fn on(&self, symbol: Symbol) -> impl Iterator<Item = &Move> {
        self.moves[self.moves_before(symbol)..].iter().take_while(move |step| step.symbol == symbol)
    }

    /// The index of the first move over `symbol`.
    pub fn first_move(&self, symbol: Symbol) -> Option<usize> {
        let first = self.moves_before(symbol);
        self.moves.get(first).filter(|step| step.symbol == symbol).map(|_| first)
    }

    #[inline]
    fn moves_before(&self, symbol: Symbol) -> usize {
        self.moves.partition_point(|step| step.symbol < symbol)
    }
}

pub(crate) struct Network {
    pub terminals: Vec<Terminal>,
    pub states: Vec<State>,
    pub token_sets: Vec<NamedTokens>,
    pub embeds: Vec<JsonSource>,
    pub labels: Labels,
    /// Sorted, so that the edges of a state are together.
    pub edges: Vec<Edge>,
    /// The first state of each rule.
    pub starts: Vec<StateId>,
    first: Vec<Lookahead>,
    /// What can come after each terminal, and after each rule.
    follow: [Vec<Lookahead>; 2],
    /// The veto of each terminal, and the bytes of each veto.
    vetoes: (Vec<VetoId>, Vec<ByteSet>),
    /// What the terminals and the expansions hold on the heap.
    held_bytes: AtomicUsize,
}

impl Network {
    /// The state in which [`Symbol::BEGIN`] begins.
    pub const START: StateId = 0;

    pub fn new(draft: Draft, token_sets: Vec<NamedTokens>, embeds: Vec<JsonSource>) -> Self {
        let Draft { terminals, mut edges, bounds, rule_of, vetoes, labels } = draft;
        edges.sort_unstable();
        let first: Vec<_> = terminals.iter().map(|terminal| first_of(terminal, &embeds)).collect();
        let count = rule_of.len();
        let skips = edges
            .iter()
            .filter(|edge| edge.1.is_none())
            .map(|&(from, _, to)| (to as usize, from as usize));
        let reads = edges
            .iter()
            .filter_map(|&(from, symbol, to)| Some((from as usize, symbol?, to as usize)));

        let mut ends = vec![Lookahead::default(); count];
        bounds.iter().for_each(|&(_, end)| ends[end as usize] = Lookahead::END);
        propagate(&mut ends, skips.clone().collect());

        let (mut within, mut flows) =
            (vec![Lookahead::default(); count], Vec::from_iter(skips.clone()));
        for (from, symbol, _) in reads.clone() {
            if symbol.is_rule() {
                flows.push((bounds[symbol.index()].0 as usize, from));
            } else {
                within[from] = within[from].with(first[symbol.index()]);
            }
        }
        propagate(&mut within, flows);

        // The terminals' sets come first, then the rules'.
        let rules_at = terminals.len();
        let (mut follow, mut flows) =
            (vec![Lookahead::default(); rules_at + bounds.len()], Vec::new());
        follow[rules_at] = Lookahead::END;
        for (_, symbol, to) in reads.clone() {
            let at = symbol.index() + if symbol.is_rule() { rules_at } else { 0 };
            follow[at] = follow[at].with(within[to]);
            flows.extend(ends[to].end.then_some((rules_at + rule_of[to] as usize, at)));
        }
        propagate(&mut follow, flows);
        if labels.has_marks() {
            // What can come after a mark can come where it stands, so the two kinds of set now
            // depend on each other. The states' sets come first.
            let after = |symbol: Symbol| {
                count + symbol.index() + if symbol.is_rule() { rules_at } else { 0 }
            };
            let mut flows = Vec::from_iter(skips);
            for (from, symbol, to) in reads {
                let rule = ends[to].end.then(|| after(Symbol::rule(rule_of[to])));
                for source in [to].into_iter().chain(rule) {
                    flows.push((source, after(symbol)));
                    flows.extend(labels.mark(symbol).map(|_| (source, from)));
                }
                flows.extend(symbol.is_rule().then(|| (bounds[symbol.index()].0 as usize, from)));
            }
            within.append(&mut follow);
            propagate(&mut within, flows);
            follow = within.split_off(count);
        }
        let rules_follow = follow.split_off(rules_at);

        let (mut veto_ids, mut known) = (vec![VetoId::NONE; rules_at], FxHashMap::default());
        let mut veto_bytes = vec![ByteSet::EMPTY];
        for (terminal, bytes) in vetoes {
            follow[terminal.index()].bytes = follow[terminal.index()].bytes.without(bytes);
            veto_ids[terminal.index()] = *known.entry(bytes).or_insert_with(|| {
                veto_bytes.push(bytes);
                VetoId(veto_bytes.len() as u32 - 1)
            });
        }

        let states = (0..count).map(|at| State {
            rule: Symbol::rule(rule_of[at]),
            ends: ends[at].end,
            first: within[at],
            expansion: OnceLock::new(),
        });
        let (states, starts) = (states.collect(), bounds.iter().map(|&(start, _)| start).collect());
        Network {
            held_bytes: AtomicUsize::new(terminals.iter().map(Terminal::heap_bytes).sum()),
            terminals,
            states,
            token_sets,
            embeds,
            labels,
            edges,
            starts,
            first,
            follow: [follow, rules_follow],
            vetoes: (veto_ids, veto_bytes),
        }
    }

    /// A copy in which no state is expanded yet.
    pub fn unexpanded(&self) -> Self {
        let states = self.states.iter().map(|state| State { expansion: OnceLock::new(), ..*state });
        Network {
            terminals: self.terminals.clone(),
            states: states.collect(),
            token_sets: self.token_sets.clone(),
            embeds: self.embeds.clone(),
            labels: self.labels.clone(),
            edges: self.edges.clone(),
            starts: self.starts.clone(),
            first: self.first.clone(),
            follow: self.follow.clone(),
            vetoes: self.vetoes.clone(),
            held_bytes: AtomicUsize::new(self.terminals.iter().map(Terminal::heap_bytes).sum()),
        }
    }

    /// Without the embedded sources.
    pub fn memory_bytes(&self) -> usize {
        let lookaheads = [&self.first, &self.follow[0], &self.follow[1]].map(memory::of_vec);
        size_of::<Self>()
            + self.held_bytes.load(Ordering::Relaxed)
            + memory::of_vec(&self.terminals)
            + memory::of_vec(&self.states)
            + memory::of_vec(&self.edges)
            + memory::of_vec(&self.vetoes.0)
            + lookaheads.iter().sum::<usize>()
    }

    #[inline]
    pub fn terminal(&self, symbol: Symbol) -> &Terminal {
        &self.terminals[symbol.index()]
    }

    #[inline]
    pub fn state(&self, state: StateId) -> &State {
        &self.states[state as usize]
    }

    pub fn edges_from(&self, state: StateId) -> impl Iterator<Item = &Edge> {
        let first = self.edges.partition_point(|edge| edge.0 < state);
        self.edges[first..].iter().take_while(move |edge| edge.0 == state)
    }

    /// What a terminal can begin with.
    #[inline]
    pub fn first(&self, terminal: Symbol) -> &Lookahead {
        &self.first[terminal.index()]
    }

    #[inline]
    pub fn veto(&self, terminal: Symbol) -> VetoId {
        self.vetoes.0[terminal.index()]
    }

    #[inline]
    pub fn vetoed(&self, veto: VetoId) -> &ByteSet {
        &self.vetoes.1[veto.0 as usize]
    }

    pub fn has_vetoes(&self) -> bool {
        self.vetoes.1.len() > 1
    }

    /// Whether a [`SEPARATOR`] must stand between `terminal` and `text`.
    pub fn must_separate(&self, terminal: Symbol, text: &[u8]) -> bool {
        text.first().is_some_and(|&byte| self.vetoed(self.veto(terminal)).contains(byte))
    }

    /// What can come after `symbol` anywhere in the grammar. That leaves out a terminal's veto.
    #[inline]
    pub fn follow(&self, symbol: Symbol) -> &Lookahead {
        &self.follow[usize::from(symbol.is_rule())][symbol.index()]
    }

    #[inline]
    pub fn expansion(&self, state: StateId) -> &Expansion {
        self.state(state).expansion.get_or_init(|| self.expand(state))
    }

    #[cold]
    fn expand(&self, state: StateId) -> Expansion {
        let (mut moves, mut pending) = (Vec::new(), vec![(state, false)]);
        let mut seen = FxHashSet::from_iter([(state, false)]);
        while let Some((from, is_call)) = pending.pop() {
            for &(_, symbol, target) in self.edges_from(from) {
                moves.extend(symbol.map(|symbol| Move { symbol, target, is_call }));
                let further = match symbol {
                    None => (target, is_call),
                    Some(rule) if rule.is_rule() => (self.starts[rule.index()], true),
                    Some(_) => continue,
                };
                pending.extend(seen.insert(further).then_some(further));
            }
        }
        moves.sort_unstable();
        let mut terminals: Vec<_> =
            moves.iter().map(|step| step.symbol).filter(|s| !s.is_rule()).collect();
        terminals.dedup();
        let bytes = memory::of_slice(&moves) + memory::of_slice(&terminals);
        self.held_bytes.fetch_add(bytes, Ordering::Relaxed);
        Expansion { moves: moves.into(), terminals: terminals.into() }
    }
}

fn first_of(terminal: &Terminal, embeds: &[JsonSource]) -> Lookahead {
    let (bytes, token) = match terminal {
        Terminal::Literal(text) => (ByteSet::of(&text[..text.len().min(1)]), false),
        Terminal::Text { language, .. } => {
            (language.start().map_or(ByteSet::EMPTY, |start| language.next_bytes(start)), false)
        }
        Terminal::Tokens(_) => (ByteSet::EMPTY, true),
        Terminal::Guest(index) => (embeds[*index as usize].first_bytes(), true),
    };
    Lookahead { bytes, token, end: false }
}

/// Grows the sets until the second of each flow holds all of the first.
fn propagate(sets: &mut [Lookahead], mut flows: Vec<(usize, usize)>) {
    flows.sort_unstable();
    let mut pending: Vec<_> =
        (0..sets.len()).filter(|&at| sets[at] != Lookahead::default()).collect();
    while let Some(source) = pending.pop() {
        let outgoing = &flows[flows.partition_point(|flow| flow.0 < source)..];
        for &(_, target) in outgoing.iter().take_while(|flow| flow.0 == source) {
            let grown = sets[target].with(sets[source]);
            if std::mem::replace(&mut sets[target], grown) != grown {
                pending.push(target);
            }
        }
    }
}
