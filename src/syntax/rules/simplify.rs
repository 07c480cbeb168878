//! Rewrites that keep a grammar's texts and make it cheaper to follow.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::arena::{Expr, Node, Rules};
use super::loops;
use crate::error::Result;
use crate::support::stack::deeper;
use crate::support::work;

/// The work of making one node.
pub(super) const NODE_WORK: usize = 4;
/// A choice with fewer branches is not worth factoring.
const MANY_BRANCHES: usize = 8;

/// An equal expression in which every part matches some text, and only recursion needs rules.
pub(super) fn simplify(rules: &mut Rules, root: Expr) -> Result<Expr> {
    work::spend(rules.nodes.len())?;
    let is_productive = rules.derives(|_| true);
    if !is_productive[root.index()] {
        return Ok(Expr::NOTHING);
    }
    let root = Inliner::new(rules, &is_productive).rewrite(root)?;
    loops::replace_recursion(rules, root)?;
    Inliner::new(rules, &[]).rewrite(root)
}

impl Rules {
    /// For each expression, whether it derives a run of leaves that all pass `test`.
    pub(super) fn derives(&self, test: impl Fn(&Node) -> bool) -> Vec<bool> {
        let all = (0..self.nodes.len() as u32).map(Expr);
        let mut uses: Vec<(Expr, Expr)> =
            all.flat_map(|user| self.parts(user).iter().map(move |&part| (part, user))).collect();
        uses.sort_unstable();
        let needed = |node: &Node| match node {
            Node::Sequence(parts) => parts.len() as isize,
            Node::Repeat { min: 0, .. } => 0,
            Node::Choice(_) | Node::Repeat { .. } | Node::Rule(_) | Node::Captured { .. } => 1,
            leaf => isize::from(!test(leaf)),
        };
        let mut waiting: Vec<_> = self.nodes.iter().map(needed).collect();
        let mut ready: Vec<_> = (0..waiting.len()).filter(|&at| waiting[at] == 0).collect();
        while let Some(done) = ready.pop() {
            let users = &uses[uses.partition_point(|(part, _)| part.index() < done)..];
            for (_, user) in users.iter().take_while(|(part, _)| part.index() == done) {
                waiting[user.index()] -= 1;
                ready.extend((waiting[user.index()] == 0).then_some(user.index()));
            }
        }
        waiting.into_iter().map(|count| count <= 0).collect()
    }

    /// The literal that `expr` begins with.
    fn head(&self, mut expr: Expr) -> Option<Arc<str>> {
        const DEEPEST: usize = 8;
        for _ in 0..DEEPEST {
            match self.node(expr) {
                Node::Literal(text) => return Some(text.clone()),
                Node::Sequence(parts) => expr = *parts.first()?,
                _ => break,
            }
        }
        None
    }

    /// `expr` without the first `length` bytes of its [`head`](Self::head).
    fn behead(&mut self, expr: Expr, length: usize) -> Expr {
        match self.node(expr).clone() {
            Node::Literal(text) => self.literal(&text[length..]),
            Node::Sequence(parts) => {
                let first = self.behead(parts[0], length);
                self.sequence([first].into_iter().chain(parts[1..].iter().copied()))
            }
            _ => expr,
        }
    }

    /// A choice in which many branches with the same beginning read it once.
    fn factored(&mut self, branches: Vec<Expr>) -> Result<Expr> {
        if branches.len() < MANY_BRANCHES {
            return Ok(self.choice(branches));
        }
        work::spend(branches.len() * NODE_WORK)?;
        let (mut groups, mut joined) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for branch in branches {
            match self.head(branch) {
                Some(head) => groups.entry(head.chars().next()).or_default().push((head, branch)),
                None => joined.push(branch),
            }
        }
        for group in groups.into_values() {
            if let [(_, only)] = group[..] {
                joined.push(only);
                continue;
            }
            let prefix = group.iter().fold(&*group[0].0, |prefix, (head, _)| {
                let shared = prefix.chars().zip(head.chars()).take_while(|(a, b)| a == b);
                &prefix[..shared.map(|(c, _)| c.len_utf8()).sum()]
            });
            work::spend(group.iter().map(|(head, _)| head.len() / 16).sum())?;
            let rests =
                group.iter().map(|&(_, branch)| self.behead(branch, prefix.len())).collect();
            let parts = [self.literal(prefix), deeper(|| self.factored(rests))?];
            joined.push(self.sequence(parts));
        }
        Ok(self.choice(joined))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Done(Expr),
}

/// Drops what matches nothing, and puts their bodies in place of the rules that close no cycle.
struct Inliner<'a> {
    rules: &'a mut Rules,
    /// What it does not cover is productive.
    is_productive: &'a [bool],
    progress: Vec<Visit>,
}

impl<'a> Inliner<'a> {
    fn new(rules: &'a mut Rules, is_productive: &'a [bool]) -> Self {
        Inliner { progress: vec![Visit::Unseen; rules.nodes.len()], rules, is_productive }
    }

    fn rewrite(&mut self, expr: Expr) -> Result<Expr> {
        if self.is_productive.get(expr.index()) == Some(&false) {
            return Ok(Expr::NOTHING);
        }
        let node = self.rules.node(expr).clone();
        match (self.progress[expr.index()], &node) {
            (Visit::Done(known), _) => return Ok(known),
            (Visit::Open, Node::Rule(_)) => {
                self.progress[expr.index()] = Visit::Done(expr);
                return Ok(expr);
            }
            _ => self.progress[expr.index()] = Visit::Open,
        }
        let mut parts = self.rules.parts(expr).to_vec();
        work::spend(NODE_WORK + parts.len())?;
        for part in &mut parts {
            *part = deeper(|| self.rewrite(*part))?;
        }
        let rewritten = match node {
            Node::Sequence(_) => self.rules.sequence(parts),
            Node::Choice(_) => self.rules.factored(parts)?,
            Node::Repeat { min, max, .. } => self.rules.repeat(parts[0], min, max),
            Node::Captured { capture, .. } => self.rules.recaptured(capture, parts[0]),
            Node::Rule(_) if self.progress[expr.index()] == Visit::Open => parts[0],
            Node::Rule(_) => {
                self.rules.define(expr, parts[0]);
                expr
            }
            _ => expr,
        };
        self.progress[expr.index()] = Visit::Done(rewritten);
        Ok(rewritten)
    }
}
