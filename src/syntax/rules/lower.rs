//! Turns expressions into a network of automata, one for each rule.

use rustc_hash::FxHashMap;

use super::arena::{Expr, Node, Rules};
use super::label::{Capture, CaptureId};
use super::merge::Merger;
use super::network::{Draft, Network, StateId, Symbol, Terminal};
use crate::error::Result;
use crate::limits::Limits;
use crate::support::stack::deeper;
use crate::support::work;

/// The work of one state, with its share of the network's tables.
const STATE_WORK: usize = 32;
/// More copies than this are counted in pairs.
const MOST_UNROLLED: u64 = 16;

pub(super) fn lower(rules: Rules, root: Expr, limits: &Limits) -> Result<Network> {
    let mut lowering = Lowering {
        merger: Merger::new(rules, root, limits),
        draft: Draft::default(),
        rule: 0,
        terminals: FxHashMap::default(),
        calls: FxHashMap::default(),
        bodies: vec![Body::Root(root)],
        targets: FxHashMap::default(),
        empty_captures: FxHashMap::default(),
    };
    lowering.draft.terminals.push(Terminal::Literal(Box::default()));
    while let Some(&body) = lowering.bodies.get(lowering.rule as usize) {
        lowering.emit_rule(body)?;
        lowering.rule += 1;
    }
    let Lowering { mut draft, merger, .. } = lowering;
    if merger.rules.keeps_labels {
        draft.labels.captures = merger.rules.captures;
        draft.labels.last_states = draft.bounds.iter().map(|&(_, last)| last).collect();
    }
    Ok(Network::new(draft, merger.rules.token_sets, merger.rules.embeds))
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
enum Body {
    Root(Expr),
    Parts(Expr),
    Pair(Symbol),
}

/// Each method returns the state after what it emits. No way into that state is added later, so
/// branches that begin alike can share their states.
struct Lowering {
    merger: Merger,
    draft: Draft,
    /// The rule that is being emitted.
    rule: u32,
    terminals: FxHashMap<Expr, Option<Symbol>>,
    calls: FxHashMap<Body, Symbol>,
    bodies: Vec<Body>,
    targets: FxHashMap<(StateId, Symbol), StateId>,
    /// `None` while they are being found.
    empty_captures: FxHashMap<Expr, Option<Vec<CaptureId>>>,
}

impl Lowering {
    fn emit_rule(&mut self, body: Body) -> Result<()> {
        let start = self.join(&[])?;
        let end = match body {
            Body::Root(root) => {
                let begun = self.read(start, Symbol::BEGIN)?;
                self.emit(root, begun)?
            }
            Body::Parts(expr) => {
                if let &Node::Captured { capture, .. } = self.merger.rules.node(expr) {
                    self.draft.labels.rules.resize(self.rule as usize, None);
                    self.draft.labels.rules.push(Some(capture));
                }
                self.emit_parts(expr, start)?
            }
            Body::Pair(half) => self.exactly(half, 2, start)?,
        };
        self.draft.bounds.push((start, end));
        Ok(())
    }

    /// A new state that each of `sources` leads to without any text.
    fn join(&mut self, sources: &[StateId]) -> Result<StateId> {
        work::spend(STATE_WORK + sources.len())?;
        let state = self.draft.rule_of.len() as StateId;
        self.draft.rule_of.push(self.rule);
        self.draft.edges.extend(sources.iter().map(|&source| (source, None, state)));
        Ok(state)
    }

    fn read(&mut self, from: StateId, symbol: Symbol) -> Result<StateId> {
        if let Some(&known) = self.targets.get(&(from, symbol)) {
            return Ok(known);
        }
        let to = self.join(&[])?;
        self.draft.edges.push((from, Some(symbol), to));
        self.targets.insert((from, symbol), to);
        Ok(to)
    }

    fn terminal(&mut self, expr: Expr) -> Result<Option<Symbol>> {
        if let Some(&known) = self.terminals.get(&expr) {
            return Ok(known);
        }
        let symbol = self.merger.terminal(expr)?.map(|terminal| {
            self.draft.terminals.push(terminal);
            Symbol::terminal(self.draft.terminals.len() as u32 - 1)
        });
        match (symbol, self.merger.rules.node(expr)) {
            (Some(symbol), &Node::Vetoing { veto, .. }) => self.draft.vetoes.push((symbol, veto)),
            (Some(symbol), Node::Mark(mark)) => {
                self.draft.labels.marks.resize(symbol.index(), None);
                self.draft.labels.marks.push(Some(mark.clone()));
            }
            _ => {}
        }
        self.terminals.insert(expr, symbol);
        Ok(symbol)
    }

    fn call(&mut self, body: Body) -> Symbol {
        *self.calls.entry(body).or_insert_with(|| {
            self.bodies.push(body);
            Symbol::rule(self.bodies.len() as u32 - 1)
        })
    }

    /// The symbol for the texts of `expr` that are not empty.
    fn symbol(&mut self, expr: Expr) -> Result<Symbol> {
        Ok(self.terminal(expr)?.unwrap_or_else(|| self.call(Body::Parts(expr))))
    }

    fn emit(&mut self, expr: Expr, from: StateId) -> Result<StateId> {
        if expr == Expr::EMPTY {
            return Ok(from);
        }
        let is_rule = matches!(self.merger.rules.node(expr), Node::Rule(_) | Node::Captured { .. });
        if !is_rule && !self.merger.is_shared(expr) && self.terminal(expr)?.is_none() {
            return deeper(|| self.emit_parts(expr, from));
        }
        let symbol = self.symbol(expr)?;
        let to = self.read(from, symbol)?;
        if !self.merger.is_nullable(expr) {
            return Ok(to);
        }
        let after = self.join(&[from, to])?;
        if self.merger.rules.keeps_labels
            && let Some(captures) = self.empty_captures(expr).filter(|all| !all.is_empty())
        {
            self.draft.labels.skipped.insert((from, after), captures);
        }
        Ok(after)
    }

    /// The captures on one way in which `expr` matches the empty text, outermost first.
    fn empty_captures(&mut self, expr: Expr) -> Option<Vec<CaptureId>> {
        if !self.merger.is_nullable(expr) {
            return None;
        } else if let Some(known) = self.empty_captures.get(&expr) {
            return known.clone();
        }
        self.empty_captures.insert(expr, None);
        let rules = &self.merger.rules;
        let (node, parts) = (rules.node(expr).clone(), rules.parts(expr).to_vec());
        let mut captures = match node {
            Node::Captured { capture, .. }
                if rules.captures[capture as usize] != Capture::Ignored =>
            {
                vec![capture]
            }
            _ => Vec::new(),
        };
        let mut of_parts = parts.into_iter().map(|part| deeper(|| self.empty_captures(part)));
        let inner = match node {
            Node::Repeat { min: 0, .. } => Vec::new(),
            Node::Choice(_) => of_parts.find_map(|found| found).unwrap_or_default(),
            _ => of_parts.flatten().flatten().collect(),
        };
        for capture in inner {
            work::charge(captures.len());
            if !captures.contains(&capture) {
                captures.push(capture);
            }
        }
        self.empty_captures.insert(expr, Some(captures.clone()));
        Some(captures)
    }

    /// `parts`, or the one expression that `combine` makes of them if that is a terminal.
    fn merged(
        &mut self,
        parts: &[Expr],
        combine: fn(&mut Rules, Vec<Expr>) -> Expr,
    ) -> Result<Vec<Expr>> {
        if parts.len() < 2 {
            return Ok(parts.to_vec());
        }
        let whole = self.merger.make(|rules| combine(rules, parts.to_vec()));
        Ok(if self.terminal(whole)?.is_some() { vec![whole] } else { parts.to_vec() })
    }

    fn emit_parts(&mut self, expr: Expr, from: StateId) -> Result<StateId> {
        match self.merger.rules.node(expr).clone() {
            Node::Sequence(parts) => {
                let joins = |part: &Expr| self.merger.joins(*part);
                let runs: Vec<_> = parts.chunk_by(|a, b| joins(a) && joins(b)).collect();
                runs.into_iter().try_fold(from, |at, run| {
                    let run = self.merged(run, Rules::sequence)?;
                    run.into_iter().try_fold(at, |at, part| self.emit(part, at))
                })
            }
            Node::Choice(branches) => {
                let joins = |branch: &Expr| *branch != Expr::EMPTY && self.merger.joins(*branch);
                let (regular, others): (Vec<_>, Vec<_>) = branches.iter().copied().partition(joins);
                let branches = self.merged(&regular, Rules::choice)?.into_iter().chain(others);
                let ends: Result<Vec<_>> = branches.map(|branch| self.emit(branch, from)).collect();
                self.join(&ends?)
            }
            Node::Repeat { body, min, max } => {
                let min = if self.merger.is_nullable(body) { 0 } else { min };
                self.emit_repeat(body, min, max, from)
            }
            _ => self.emit(self.merger.rules.parts(expr)[0], from),
        }
    }

    fn emit_repeat(
        &mut self,
        body: Expr,
        min: u64,
        max: Option<u64>,
        from: StateId,
    ) -> Result<StateId> {
        if max.is_none() && min <= 1 {
            let (body, entry) = (self.with_runs(body), self.join(&[from])?);
            let end = self.emit(body, entry)?;
            self.draft.edges.push((end, None, entry));
            return Ok(if min == 0 { entry } else { end });
        }
        let symbol = self.symbol(body)?;
        let enough = self.exactly(symbol, min, from)?;
        if let Some(max) = max {
            return self.at_most(symbol, max - min, enough);
        }
        let entry = self.join(&[enough])?;
        self.draft.edges.push((entry, Some(symbol), entry));
        Ok(entry)
    }

    /// A loop's body in which the regular branches repeat by themselves, so that the parser does
    /// not run for each character of `([^()] | group)*`.
    fn with_runs(&mut self, body: Expr) -> Expr {
        let Node::Choice(branches) = self.merger.rules.node(body) else { return body };
        let (regular, mut others): (Vec<_>, Vec<_>) =
            branches.iter().copied().partition(|&branch| self.merger.joins(branch));
        if others.is_empty() || regular.is_empty() {
            return body;
        }
        self.merger.make(|rules| {
            let one = rules.choice(regular);
            others.push(rules.repeat(one, 1, None));
            rules.choice(others)
        })
    }

    fn exactly(&mut self, symbol: Symbol, count: u64, from: StateId) -> Result<StateId> {
        if count <= MOST_UNROLLED {
            return (0..count).try_fold(from, |at, _| self.read(at, symbol));
        }
        let pair = self.call(Body::Pair(symbol));
        let paired = self.exactly(pair, count / 2, from)?;
        self.exactly(symbol, count % 2, paired)
    }

    /// The larger blocks come first, so that each can begin only at a multiple of its length.
    fn at_most(&mut self, symbol: Symbol, count: u64, from: StateId) -> Result<StateId> {
        if count > MOST_UNROLLED {
            let (pair, pairs) = (self.call(Body::Pair(symbol)), (count - 1) / 2);
            let paired = self.at_most(pair, pairs, from)?;
            return self.at_most(symbol, count - 2 * pairs, paired);
        }
        let mut ends = vec![from];
        for copy in 0..count as usize {
            ends.push(self.read(ends[copy], symbol)?);
        }
        self.join(&ends)
    }
}
