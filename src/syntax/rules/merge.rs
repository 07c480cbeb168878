//! Chooses the parts of a grammar that become single terminals, and compiles them.
//!
//! A regular part of moderate size is merged, except around a loop that several parts use. That
//! stays a terminal of its own, so that its wide masks are worked out once.

use regex_syntax::hir::HirKind;

use super::arena::{Expr, Node, Rules};
use super::network::Terminal;
use crate::automata::regular::Language;
use crate::error::{ErrorKind, Result};
use crate::limits::Limits;
use crate::support::work;

/// The most characters and classes in a merged part, once its repeats are unrolled.
const LARGEST: u32 = 4000;
/// A repeat with more copies than this counts as a loop.
const FEW_COPIES: u64 = 16;
/// Bounds on an attempt to compile a part. The parser follows the pieces of one that passes them.
const MOST_STATES: usize = 20_000;
const MOST_WORK: u64 = 1_000_000;
/// The work of compiling one part, beside what its automaton spends.
const ATTEMPT_WORK: usize = 300;

#[derive(Clone, Copy)]
struct Facts {
    /// `u32::MAX` if it is not made of characters alone.
    size: u32,
    loops: bool,
    /// A long counted run of one class, whose count a language of its own keeps for free.
    is_counted: bool,
}

pub(super) struct Merger {
    pub rules: Rules,
    facts: Vec<Facts>,
    uses: Vec<u32>,
    is_nullable: Vec<bool>,
    limits: Limits,
}

impl Merger {
    pub fn new(rules: Rules, root: Expr, limits: &Limits) -> Self {
        let mut uses = vec![0; rules.nodes.len()];
        for user in rules.reachable(root) {
            rules.parts(user).iter().for_each(|part| uses[part.index()] += 1);
        }
        let is_nullable = rules.derives(|leaf| match leaf {
            Node::Text { language, .. } => language.matches(""),
            Node::Embedded(index) => rules.embeds[*index as usize].matches_empty(),
            _ => false,
        });
        let mut merger =
            Merger { rules, facts: Vec::new(), uses, is_nullable, limits: limits.clone() };
        merger.make(|_| Expr::EMPTY);
        merger
    }

    /// Adds an expression to the rules, and learns its facts.
    pub fn make(&mut self, build: impl FnOnce(&mut Rules) -> Expr) -> Expr {
        let made = build(&mut self.rules);
        self.uses.resize(self.rules.nodes.len(), 1);
        for expr in (self.is_nullable.len() as u32..self.rules.nodes.len() as u32).map(Expr) {
            let mut parts = self.rules.parts(expr).iter().map(|&part| self.is_nullable(part));
            let is_nullable = match self.rules.node(expr) {
                Node::Sequence(_) => parts.all(|is_nullable| is_nullable),
                Node::Repeat { min: 0, .. } => true,
                _ => parts.any(|is_nullable| is_nullable),
            };
            self.is_nullable.push(is_nullable);
        }
        for expr in (self.facts.len() as u32..self.rules.nodes.len() as u32).map(Expr) {
            self.facts.push(self.learn(expr));
        }
        made
    }

    fn learn(&self, expr: Expr) -> Facts {
        let leaf = |size| Facts { size, loops: false, is_counted: false };
        match self.rules.node(expr) {
            Node::Literal(text) => leaf(text.len().min(LARGEST as usize + 1) as u32),
            Node::Chars(_) => leaf(1),
            Node::Sequence(parts) | Node::Choice(parts) => Facts {
                size: parts
                    .iter()
                    .fold(0, |sum, &part| self.size_as_part(part).saturating_add(sum)),
                loops: parts.iter().any(|part| self.facts[part.index()].loops),
                is_counted: false,
            },
            &Node::Repeat { body, min, max } => {
                let copies = max.unwrap_or(min).max(1);
                let is_class = matches!(self.rules.node(body), Node::Chars(_));
                let is_counted = is_class && copies > FEW_COPIES && copies <= u32::MAX.into();
                let size = u64::from(self.size_as_part(body)).saturating_mul(copies);
                Facts {
                    size: if is_counted { 1 } else { size.try_into().unwrap_or(u32::MAX) },
                    loops: max.is_none() || copies > FEW_COPIES || self.facts[body.index()].loops,
                    is_counted,
                }
            }
            _ => leaf(u32::MAX),
        }
    }

    fn size_as_part(&self, expr: Expr) -> u32 {
        let Facts { size, loops, is_counted } = self.facts[expr.index()];
        if is_counted || (loops && self.is_shared(expr)) { u32::MAX } else { size }
    }

    pub fn is_shared(&self, expr: Expr) -> bool {
        self.uses[expr.index()] > 1
    }

    pub fn is_nullable(&self, expr: Expr) -> bool {
        self.is_nullable[expr.index()]
    }

    /// Whether `expr` may share a terminal with its neighbours.
    pub fn joins(&self, expr: Expr) -> bool {
        self.size_as_part(expr) <= LARGEST
    }

    /// The terminal for `expr`, unless the parser is to follow its parts.
    pub fn terminal(&mut self, expr: Expr) -> Result<Option<Terminal>> {
        let must_merge = match self.rules.node(expr).clone() {
            Node::Literal(text) => return Ok(Some(Terminal::Literal(text.as_bytes().into()))),
            Node::Text { language, max_tokens } => {
                return Ok(Some(Terminal::Text { language, max_tokens }));
            }
            Node::Vetoing { language, .. } => {
                return Ok(Some(match language.only_text() {
                    Some(text) => Terminal::Literal(text.into_bytes().into()),
                    None => Terminal::Text { language, max_tokens: None },
                }));
            }
            Node::Mark(_) => return Ok(Some(Terminal::Literal(Box::default()))),
            Node::Tokens(set) => return Ok(Some(Terminal::Tokens(set))),
            Node::Embedded(index) => return Ok(Some(Terminal::Guest(index))),
            Node::Chars(_) => true,
            _ => false,
        };
        let Facts { size, is_counted, .. } = self.facts[expr.index()];
        // The second half of the allowance is kept for what cannot be left out.
        let can_afford = is_counted || work::left() > self.limits.compile_work / 2;
        if !must_merge && (size > LARGEST || !can_afford) {
            return Ok(None);
        }
        let whole_room = if must_merge { usize::MAX } else { 16 * LARGEST as usize };
        let mut room = whole_room;
        let hir = self.rules.to_hir(expr, &mut room);
        work::spend(4 * (whole_room - room))?;
        let Some(hir) = hir else { return Ok(None) };
        if let HirKind::Literal(text) = hir.kind() {
            return Ok(Some(Terminal::Literal(text.0.clone())));
        }
        let mut limits = self.limits.clone();
        limits.automaton_states = limits.automaton_states.min(MOST_STATES);
        limits.compile_work = limits.compile_work.min(MOST_WORK);
        match Language::from_hir(&hir, if must_merge { &self.limits } else { &limits }) {
            Ok(language) => {
                work::spend(ATTEMPT_WORK)?;
                Ok(Some(Terminal::Text { language, max_tokens: None }))
            }
            Err(error) if error.kind() == ErrorKind::Limit && !must_merge => Ok(None),
            Err(error) => Err(error),
        }
    }
}
