//! The shortest way from each state to the end of its rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::automata::regular::{Language, Partial};
use crate::engine::cfg::shared::CompiledNetwork;
use crate::engine::completion::{Completion, LengthBound};
use crate::engine::recognizer::Checkpoint;
use crate::syntax::rules::network::{Network, SEPARATOR, StateId, Symbol, Terminal};
use crate::vocab::bits;

/// The length of what cannot be written.
pub(super) const NEVER: usize = usize::MAX;

pub(in crate::engine::cfg) struct ShortestEndings {
    /// A shortest text of each terminal.
    terminals: Vec<Option<Completion>>,
    /// For each state, the length of the rest of its rule and the edge that starts it.
    ways: Vec<(usize, Option<usize>)>,
    /// No terminal that is under way needs more, if that is known.
    pub(super) longest_terminal: Option<LengthBound>,
    /// No frame needs more for the rules that lead to recursion: the shortest way through it ends each
    /// rule once at most.
    pub(super) longest_frame: usize,
    /// No stack needs more for the other rules, which are on top of those.
    pub(super) longest_chain: usize,
    pub(super) longest_token: usize,
}

impl ShortestEndings {
    pub fn new(shared: &CompiledNetwork) -> Self {
        let network = &*shared.network;
        let (terminals, mosts): (Vec<_>, Vec<_>) =
            network.terminals.iter().map(|terminal| measure(shared, terminal)).unzip();
        let ways = shortest_ways(network, &terminals);
        let mut longest = vec![0; network.starts.len()];
        // A rule is open only once one of its symbols has begun, and that symbol is counted apart.
        for &(_, symbol, target) in &network.edges {
            if symbol.is_some_and(|symbol| symbol != Symbol::BEGIN) {
                let rule = network.state(target).rule.index();
                longest[rule] = longest[rule].max(ways[target as usize].0);
            }
        }
        let (longest_chain, longest_frame) = split_by_recursion(network, longest);
        ShortestEndings {
            terminals,
            ways,
            longest_terminal: mosts
                .into_iter()
                .try_fold(LengthBound::default(), |most, next| Some(next?.max(most))),
            longest_frame,
            longest_chain,
            longest_token: shared.vocabulary.coverage().longest_token,
        }
    }

    pub fn length(&self, state: StateId) -> usize {
        self.ways[state as usize].0
    }

    /// The length of a shortest text of a terminal or a rule.
    #[cfg(feature = "fuzz")]
    pub fn symbol_length(&self, network: &Network, symbol: Symbol) -> usize {
        match symbol.is_rule() {
            true => self.length(network.starts[symbol.index()]),
            false => self.terminals[symbol.index()].as_ref().map_or(NEVER, Completion::length),
        }
    }

    /// Appends the rest of the rule of `state`, after the terminal `last`, and updates that.
    pub(super) fn write(
        &self,
        network: &Network,
        state: StateId,
        last: &mut Symbol,
        out: &mut Completion,
    ) {
        let mut pending = vec![state];
        while let Some(state) = pending.pop() {
            let Some(edge) = self.ways[state as usize].1 else { continue };
            let (_, symbol, target) = network.edges[edge];
            pending.push(target);
            match symbol {
                Some(rule) if rule.is_rule() => pending.push(network.starts[rule.index()]),
                Some(terminal) => {
                    let Some(text) = &self.terminals[terminal.index()] else { continue };
                    if network.must_separate(std::mem::replace(last, terminal), &text.text) {
                        out.text.push(SEPARATOR);
                    }
                    out.append(text);
                }
                None => {}
            }
        }
    }
}

/// Given what each rule can need: the most for one chain of calls among the rules that lead to no
/// recursion, and the sum for the others.
fn split_by_recursion(network: &Network, mut needs: Vec<usize>) -> (usize, usize) {
    let (mut callers, mut waiting) = (vec![Vec::new(); needs.len()], vec![0usize; needs.len()]);
    for &(from, symbol, _) in &network.edges {
        if let Some(callee) = symbol.filter(|symbol| symbol.is_rule()) {
            let caller = network.state(from).rule.index();
            callers[callee.index()].push(caller);
            waiting[caller] += 1;
        }
    }
    let mut ready: Vec<usize> = (0..needs.len()).filter(|&rule| waiting[rule] == 0).collect();
    let (mut below, mut longest_chain) = (vec![0; needs.len()], 0);
    while let Some(rule) = ready.pop() {
        let chain = std::mem::take(&mut needs[rule]).saturating_add(below[rule]);
        longest_chain = longest_chain.max(chain);
        for &caller in &callers[rule] {
            below[caller] = below[caller].max(chain);
            waiting[caller] -= 1;
            ready.extend((waiting[caller] == 0).then_some(caller));
        }
    }
    (longest_chain, needs.into_iter().fold(0, usize::saturating_add))
}

/// A terminal's shortest text that is not empty, and the most that it needs once it has begun.
fn measure(
    shared: &CompiledNetwork,
    terminal: &Terminal,
) -> (Option<Completion>, Option<LengthBound>) {
    let vocabulary = &shared.vocabulary;
    let mut out = Completion::new(Completion::MOST_BYTES);
    let (found, most) = match terminal {
        Terminal::Literal(text) => {
            out.text.extend_from_slice(text);
            (Some(()), Some(LengthBound::of(text.len())))
        }
        Terminal::Text { language, .. } => {
            let most = vocabulary.longest_ending(language);
            (shortest_text(language, &mut out), most.map(LengthBound::of))
        }
        &Terminal::Tokens(set) => {
            let tokens = bits::ones(&shared.token_masks[set as usize]);
            // A stop id would end the text there.
            let token = tokens.min_by_key(|token| vocabulary.eos_ids().contains(token));
            (token.map(|token| out.tokens.push((0, token))), Some(LengthBound::default()))
        }
        &Terminal::Guest(source) => {
            let mut guest = shared.guest(source);
            let most = guest.completion_bound(Checkpoint::START);
            let mut start = Some(Checkpoint::START);
            if guest.is_complete(Checkpoint::START) {
                let bytes = guest.next_bytes(Checkpoint::START);
                start = bytes.iter().find_map(|byte| {
                    guest.step(Checkpoint::START, byte).inspect(|_| out.text.push(byte))
                });
            }
            (start.filter(|&mark| guest.complete(mark, &mut out)).map(drop), most)
        }
    };
    let is_spelled = vocabulary.covers(String::from_utf8_lossy(&out.text).chars());
    (found.map(|()| out), most.filter(|_| is_spelled))
}

fn shortest_text(language: &Language, out: &mut Completion) -> Option<()> {
    let mut state = language.start()?;
    if language.is_accepting(state) {
        let steps = language.completion_chars().filter_map(|c| Some((c, language.step(state, c)?)));
        let first;
        (first, state) = steps.min_by_key(|&(_, next)| language.fewest_chars(next))?;
        out.text.extend(first.encode_utf8(&mut [0; 4]).bytes());
    }
    language.end_utf8(state, Partial::NONE, &mut out.text, out.most_bytes)
}

/// Dijkstra's algorithm as Knuth extends it to grammars: an edge counts once both its target and the
/// start of its rule are settled.
fn shortest_ways(
    network: &Network,
    terminals: &[Option<Completion>],
) -> Vec<(usize, Option<usize>)> {
    let start_of = |symbol: Option<Symbol>| {
        symbol.filter(|s| s.is_rule()).map(|rule| network.starts[rule.index()])
    };
    let mut waiting = vec![Vec::new(); network.states.len()];
    for (edge, &(_, symbol, target)) in network.edges.iter().enumerate() {
        start_of(symbol)
            .into_iter()
            .chain([target])
            .for_each(|state| waiting[state as usize].push(edge));
    }
    let ends = (0..).zip(&network.states).filter(|(_, state)| state.ends);
    let mut pending =
        BinaryHeap::from_iter(ends.map(|(id, _): (StateId, _)| Reverse((0, None, id))));
    let mut ways = vec![(NEVER, None); network.states.len()];
    while let Some(Reverse((length, edge, state))) = pending.pop() {
        if ways[state as usize].0 != NEVER {
            continue;
        }
        ways[state as usize] = (length, edge);
        for &edge in &waiting[state as usize] {
            let (from, symbol, target) = network.edges[edge];
            let own = match (start_of(symbol), symbol) {
                (Some(start), _) => ways[start as usize].0,
                (None, Some(terminal)) => {
                    terminals[terminal.index()].as_ref().map_or(NEVER, Completion::length)
                }
                (None, None) => 0,
            };
            let length = own.saturating_add(ways[target as usize].0);
            pending.extend((length <= Completion::MOST_BYTES).then_some(Reverse((
                length,
                Some(edge),
                from,
            ))));
        }
    }
    ways
}
