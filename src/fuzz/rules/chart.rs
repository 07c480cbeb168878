//! Finds one derivation of a whole text.
//!
//! The engine's parser merges readings that differ only in their past, since a mask needs no past.
//! This one keeps it. It is an Earley parser over whole terminals, which enters a rule once that
//! rule's first symbol is complete, as the engine does. Each item points to the item before it in
//! its rule and to the symbol between them, so the tree is read backwards from the last item.

use std::ops::Range;

use super::{Tables, kind_of};
use crate::fuzz::outline::{Outline, Part};
use crate::syntax::rules::network::{Network, Next, StateId, Symbol, Terminal};

/// An ambiguous text that takes more work than this for each byte gets no outline.
const WORK_PER_BYTE: usize = 400;
const LEAST_WORK: usize = 1 << 16;
const NONE: u32 = u32::MAX;

/// A symbol that ends at the current offset.
#[derive(Clone, Copy)]
struct Match {
    symbol: Symbol,
    start: u32,
    /// The last item of a rule, or `NONE` for a terminal.
    item: u32,
}

/// A rule that began at `origin`, and has come to `state`.
#[derive(Clone, Copy)]
struct Item {
    state: StateId,
    origin: u32,
    previous: u32,
    child: Match,
}

/// Its vectors are kept between texts.
#[derive(Default)]
pub(in crate::fuzz) struct Chart {
    items: Vec<Item>,
    /// The items that can read on, and for each offset those that wait there.
    waiting: Vec<u32>,
    waiting_at: Vec<Range<u32>>,
    /// The terminals that have been scanned, as a linked list for each offset at which some end.
    scanned: Vec<(Match, u32)>,
    last_scanned: Vec<u32>,
    complete: Vec<Match>,
    /// For each terminal, the value of `scans` when it was last scanned.
    stamps: Vec<u64>,
    scans: u64,
    work: usize,
}

fn next_at(text: &str, offset: usize) -> Next {
    text.as_bytes().get(offset).map_or(Next::End, |&byte| Next::Byte(byte))
}

impl Chart {
    /// `None` if the text is invalid, or too ambiguous.
    pub fn outline(&mut self, tables: &Tables, text: &[u8]) -> Option<Outline> {
        let last = self.parse(tables, str::from_utf8(text).ok()?)?;
        let (mut parts, mut leaves) = (Vec::new(), Vec::new());
        let whole = Match { symbol: Symbol::rule(0), start: 0, item: last };
        let mut pending = vec![(whole, text.len() as u32, 0, 0)];
        while let Some((Match { symbol, start, mut item }, mut end, parent, detail)) = pending.pop()
        {
            let index = parts.len() as u32;
            parts.push(Part { start, end, parent, next: 0, kind: kind_of(symbol), detail });
            if !symbol.is_rule() && tables.is_varied(symbol) {
                leaves.push(index);
            }
            // Item 0 is the state before any text, and has no child.
            while item != NONE && item != 0 {
                let Item { state, previous, child, .. } = self.items[item as usize];
                pending.push((child, end, index, state));
                (item, end) = (previous, child.start);
            }
        }
        Some(Outline::new(text, parts, leaves))
    }

    /// The last item of the whole text.
    fn parse(&mut self, tables: &Tables, text: &str) -> Option<u32> {
        let network = &*tables.network;
        let child = Match { symbol: Symbol::BEGIN, start: 0, item: NONE };
        self.items.splice(.., [Item { state: tables.begun, origin: 0, previous: NONE, child }]);
        if text.is_empty() {
            return network.state(tables.begun).ends.then_some(0);
        }
        self.waiting.splice(.., [0]);
        self.waiting_at.clear();
        self.waiting_at.push(0..1);
        self.scanned.clear();
        self.last_scanned.clear();
        self.last_scanned.resize(text.len() + 1, NONE);
        self.stamps.resize(network.terminals.len(), 0);
        self.work = 0;
        let most_work = LEAST_WORK + WORK_PER_BYTE * text.len();
        let mut last = None;
        for offset in 0..text.len() {
            self.scan(network, text, offset);
            last = self.reduce(network, offset + 1, next_at(text, offset + 1), most_work);
            if self.work > most_work {
                return None;
            }
        }
        last
    }

    /// Finds the terminals that begin at `start`, with each end that the next byte can follow.
    fn scan(&mut self, network: &Network, text: &str, start: usize) {
        self.scans += 1;
        let first = next_at(text, start);
        for index in self.waiting_at[start].clone() {
            let state = self.items[self.waiting[index as usize] as usize].state;
            for &symbol in &network.expansion(state).terminals {
                if !network.first(symbol).contains(first)
                    || std::mem::replace(&mut self.stamps[symbol.index()], self.scans) == self.scans
                {
                    continue;
                }
                let mut ends_at = |end: usize| {
                    if network.follow(symbol).contains(next_at(text, end)) {
                        let last = &mut self.last_scanned[end];
                        let earlier = std::mem::replace(last, self.scanned.len() as u32);
                        let found = Match { symbol, start: start as u32, item: NONE };
                        self.scanned.push((found, earlier));
                    }
                };
                match network.terminal(symbol) {
                    Terminal::Literal(bytes) if text.as_bytes()[start..].starts_with(bytes) => {
                        ends_at(start + bytes.len())
                    }
                    Terminal::Text { language, .. } => {
                        let (mut state, mut end) = (language.start(), start);
                        for c in text.get(start..).unwrap_or_default().chars() {
                            state = state.and_then(|state| language.step(state, c));
                            let Some(state) = state else { break };
                            end += c.len_utf8();
                            if language.is_accepting(state) {
                                ends_at(end);
                            }
                        }
                        self.work += end - start;
                    }
                    _ => {}
                }
            }
        }
    }

    /// Makes the items at `offset`. Returns the one that ends the whole text, if `next` is its end.
    fn reduce(&mut self, network: &Network, offset: usize, next: Next, most: usize) -> Option<u32> {
        let (first_item, first_waiting) = (self.items.len(), self.waiting.len() as u32);
        self.complete.clear();
        let mut link = self.last_scanned[offset];
        while let Some(&(terminal, earlier)) = self.scanned.get(link as usize) {
            self.complete.push(terminal);
            link = earlier;
        }
        while let Some(child) = self.complete.pop().filter(|_| self.work <= most) {
            for index in self.waiting_at[child.start as usize].clone() {
                let before = self.waiting[index as usize];
                let Item { state, origin, .. } = self.items[before as usize];
                self.work += 1;
                for step in network.expansion(state).on(child.symbol) {
                    let target = network.state(step.target);
                    let goes_on = target.first.contains(next);
                    let ends = target.ends && network.follow(target.rule).contains(next);
                    if !goes_on && !ends {
                        continue;
                    }
                    let (origin, previous) =
                        if step.is_call { (child.start, NONE) } else { (origin, before) };
                    let (state, known) = (step.target, &self.items[first_item..]);
                    self.work += 1 + known.len() / 4;
                    if known.iter().any(|item| item.state == state && item.origin == origin) {
                        continue;
                    }
                    let item = self.items.len() as u32;
                    self.items.push(Item { state, origin, previous, child });
                    if goes_on {
                        self.waiting.push(item);
                    } else if target.rule.index() == 0 {
                        // Nothing but the end can follow the whole text.
                        return Some(item);
                    }
                    if ends {
                        self.complete.push(Match { symbol: target.rule, start: origin, item });
                    }
                }
            }
        }
        self.waiting_at.push(first_waiting..self.waiting.len() as u32);
        None
    }
}
