//! Makes one grammar's rules a part of another's.

use super::arena::{Expr, Node, Rules};
use crate::error::Result;

impl Rules {
    /// `root` in rules of its own, without any recursion that a repeat can replace.
    pub(super) fn alone(&self, root: Expr) -> Result<(Rules, Expr)> {
        let mut exprs = self.reachable(root);
        exprs.sort_unstable();
        let mut rules = Rules::new();
        let root = self.copy_some(exprs, root, &mut rules, Rules::literal);
        rules.without_rules(root).map(|root| (rules, root))
    }

    /// Writes every node into `rules`, and returns `root` there. `literal` writes the literals.
    pub(super) fn copy_into(
        &self,
        root: Expr,
        rules: &mut Rules,
        literal: impl Fn(&mut Rules, &str) -> Expr,
    ) -> Expr {
        self.copy_some((0..self.nodes.len() as u32).map(Expr), root, rules, literal)
    }

    /// `exprs` are in ascending order, and have all that `root` is made of.
    fn copy_some(
        &self,
        exprs: impl IntoIterator<Item = Expr>,
        root: Expr,
        rules: &mut Rules,
        literal: impl Fn(&mut Rules, &str) -> Expr,
    ) -> Expr {
        let (mut copies, mut declared) = (vec![Expr::NOTHING; self.nodes.len()], Vec::new());
        for expr in exprs {
            let node = self.node(expr);
            let copy = |part: &Expr| copies[part.index()];
            let made = match node {
                Node::Literal(text) => literal(rules, text),
                Node::Chars(_) | Node::Text { .. } | Node::Vetoing { .. } => {
                    rules.intern(node.clone())
                }
                Node::Placeholder(_) => Expr::NOTHING,
                // Only a parser's rules have marks, and those are never copied.
                Node::Mark(_) => Expr::EMPTY,
                Node::Captured { capture, body } => {
                    rules.captured(&self.captures[*capture as usize], copy(body))
                }
                &Node::Tokens(set) => rules.token(self.token_sets[set as usize].clone()),
                &Node::Embedded(source) => rules.value(self.embeds[source as usize].clone()),
                Node::Sequence(parts) => rules.sequence(parts.iter().map(copy)),
                Node::Choice(branches) => rules.choice(branches.iter().map(copy)),
                Node::Repeat { body, min, max } => rules.repeat(copy(body), *min, *max),
                &Node::Rule(rule) => {
                    let made = rules.declare();
                    declared.push((made, self.bodies[rule as usize]));
                    made
                }
            };
            copies[expr.index()] = made;
        }
        declared.into_iter().for_each(|(rule, body)| rules.define(rule, copies[body.index()]));
        copies[root.index()]
    }
}
