//! Turns recursion at either end of a rule into repeats.
//!
//! By Arden's rule, `a = p a | b` is `p* b`, and `a = a s | b` is `b s*`. So lists cost the parser
//! no depth, rules that only loop become regular, and `a = a "+" a | b` is no longer ambiguous.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::arena::{Expr, Node, Rules};
use super::simplify::NODE_WORK;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;

pub(super) fn replace_recursion(rules: &mut Rules, root: Expr) -> Result<()> {
    let reachable = rules.reachable(root).into_iter();
    let recursive: Vec<_> = reachable.filter(|&e| matches!(rules.node(e), Node::Rule(_))).collect();
    let mut solver = RecursionRewriter { rules, status: FxHashMap::default() };
    recursive.into_iter().try_for_each(|rule| solver.solve(rule).map(drop))
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Open,
    /// Its body ends in rules that were open when it was solved.
    InCycle,
    Closed,
}

/// An expression as the choice of `rest` and of some text before each of the open rules.
#[derive(Clone)]
struct Tails {
    before: BTreeMap<Expr, Expr>,
    rest: Expr,
}

struct RecursionRewriter<'a> {
    rules: &'a mut Rules,
    status: FxHashMap<Expr, Status>,
}

impl RecursionRewriter<'_> {
    fn solve(&mut self, rule: Expr) -> Result<Status> {
        if let Some(&status) = self.status.get(&rule) {
            return Ok(status);
        }
        self.status.insert(rule, Status::Open);
        let body = self.rules.parts(rule)[0];
        let Tails { mut before, rest } = self.tails(body, &mut FxHashMap::default())?;
        let prefix = before.remove(&rule).unwrap_or(Expr::NOTHING);
        let status = if before.is_empty() { Status::Closed } else { Status::InCycle };
        let solved = if status == Status::InCycle {
            let tails = before.into_iter().map(|(tail, text)| self.rules.sequence([text, tail]));
            let branches: Vec<_> = tails.chain([rest]).collect();
            let parts = [self.rules.repeat(prefix, 0, None), self.rules.choice(branches)];
            self.rules.sequence(parts)
        } else {
            let known = &mut FxHashMap::default();
            let (infix, prefix) = self.heads(prefix, rule, known)?;
            let (suffix, atom) = self.heads(rest, rule, known)?;
            let rules = &mut *self.rules;
            let prefixes = rules.repeat(prefix, 0, None);
            let operand = rules.sequence([prefixes, atom]);
            let operation = rules.sequence([infix, operand]);
            let more = rules.choice([suffix, operation]);
            let more = rules.repeat(more, 0, None);
            rules.sequence([operand, more])
        };
        self.rules.define(rule, solved);
        self.status.insert(rule, status);
        Ok(status)
    }

    fn tails(&mut self, expr: Expr, known: &mut FxHashMap<Expr, Tails>) -> Result<Tails> {
        if let Some(tails) = known.get(&expr) {
            return Ok(tails.clone());
        }
        let whole = Tails { before: BTreeMap::new(), rest: expr };
        let tails = deeper(|| -> Result<_> {
            Ok(match self.rules.node(expr).clone() {
                Node::Rule(_) => match self.solve(expr)? {
                    Status::Open => {
                        Tails { before: [(expr, Expr::EMPTY)].into(), rest: Expr::NOTHING }
                    }
                    Status::InCycle => {
                        // Its body may still end in it, before a part that was empty.
                        known.insert(expr, whole.clone());
                        self.tails(self.rules.parts(expr)[0], known)?
                    }
                    Status::Closed => whole.clone(),
                },
                Node::Sequence(parts) if expr != Expr::EMPTY => {
                    let (&last, first) = parts.split_last().expect("the sequence is not empty");
                    let mut tails = self.tails(last, known)?;
                    if !tails.before.is_empty() {
                        for text in tails.before.values_mut().chain([&mut tails.rest]) {
                            work::spend(parts.len())?;
                            *text = self.rules.sequence(first.iter().copied().chain([*text]));
                        }
                    }
                    tails
                }
                Node::Choice(branches) => self.tails_of_choice(&branches, known)?,
                _ => whole.clone(),
            })
        })?;
        work::spend(NODE_WORK * (1 + tails.before.len()))?;
        let tails = if tails.before.is_empty() { whole } else { tails };
        known.insert(expr, tails.clone());
        Ok(tails)
    }

    fn tails_of_choice(
        &mut self,
        branches: &[Expr],
        known: &mut FxHashMap<Expr, Tails>,
    ) -> Result<Tails> {
        let (mut before, mut rests) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for &branch in branches {
            let tails = self.tails(branch, known)?;
            work::spend(1 + tails.before.len())?;
            rests.push(tails.rest);
            tails
                .before
                .into_iter()
                .for_each(|(rule, text)| before.entry(rule).or_default().push(text));
        }
        let before = before.into_iter().map(|(rule, texts)| (rule, self.rules.choice(texts)));
        Ok(Tails { before: before.collect(), rest: self.rules.choice(rests) })
    }

    /// Splits `expr` into what follows `rule` where it begins with that, and its other branches.
    fn heads(
        &mut self,
        expr: Expr,
        rule: Expr,
        known: &mut FxHashMap<Expr, (Expr, Expr)>,
    ) -> Result<(Expr, Expr)> {
        if let Some(&split) = known.get(&expr) {
            return Ok(split);
        }
        work::spend(NODE_WORK + self.rules.parts(expr).len())?;
        let (after, others) = match self.rules.node(expr).clone() {
            _ if expr == rule => (Expr::EMPTY, Expr::NOTHING),
            Node::Sequence(parts) if expr != Expr::EMPTY => {
                let (after, others) = deeper(|| self.heads(parts[0], rule, known))?;
                let mut then_rest = |first| {
                    self.rules.sequence([first].into_iter().chain(parts[1..].iter().copied()))
                };
                (then_rest(after), then_rest(others))
            }
            Node::Choice(branches) => {
                let splits = branches.iter().map(|&b| deeper(|| self.heads(b, rule, known)));
                let (after, others): (Vec<_>, Vec<_>) = splits.collect::<Result<_>>()?;
                (self.rules.choice(after), self.rules.choice(others))
            }
            _ => (Expr::NOTHING, expr),
        };
        known.insert(expr, (after, others));
        Ok((after, others))
    }
}
